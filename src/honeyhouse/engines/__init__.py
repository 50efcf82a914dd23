"""Engines run typed HiveQL trees and keep the tables. `protocol` says what each must do."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import ProjectError
from honeyhouse.project.settings import Target


def open_engine(target: Target, timezone: str) -> Engine:
    if target.engine != "duckdb":
        raise ProjectError(f'there is no engine "{target.engine.partition(":")[0]}"', remedy="Use duckdb.")
    if "://" in target.storage:
        raise ProjectError("the duckdb engine needs a local folder as its storage", file="warehouse.yaml")
    from honeyhouse.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(Path(target.storage), timezone)


@contextmanager
def scratch_engine(timezone: str) -> Iterator[Engine]:
    """An embedded engine with no tables, which leaves nothing behind."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_engine(Target("", "duckdb", folder, ""), timezone)) as engine,
    ):
        yield engine
