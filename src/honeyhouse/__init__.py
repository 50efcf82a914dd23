"""Honeyhouse, a log warehouse. The names below are its whole public Python API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from honeyhouse.authoring import function, task
from honeyhouse.errors import (
    CheckError,
    EngineError,
    HoneyhouseError,
    LoadError,
    MultipleErrors,
    ProjectError,
    PublishError,
    SqlError,
    TransientError,
    UsageError,
)

if TYPE_CHECKING:
    from honeyhouse.warehouse import Warehouse

__all__ = [
    "CheckError",
    "EngineError",
    "HoneyhouseError",
    "LoadError",
    "MultipleErrors",
    "ProjectError",
    "PublishError",
    "SqlError",
    "TransientError",
    "UsageError",
    "Warehouse",
    "function",
    "task",
]


def __getattr__(name: str) -> object:
    if name != "Warehouse":
        raise AttributeError(f"module 'honeyhouse' has no attribute '{name}'")
    from honeyhouse.warehouse import Warehouse

    return Warehouse
