"""What a scheduler must know of a project, cached for as long as no file changes.

Airflow parses its DAG file twice a minute and before every task. So with a warm cache, this
module imports nothing heavy and only hashes the files.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from honeyhouse.project.cache import cached


class NodeOutline(NamedTuple):
    """A node. A source has no `schedule`. `error` says why the node cannot run."""

    name: str
    file: str
    folder: str
    schedule: str | None
    parents: list[str]
    inputs: list[str]
    outputs: list[str]
    description: str = ""
    code: str = ""
    owner: str | None = None
    retries: int | None = None
    is_taken_in: bool = False
    error: str | None = None


class Outline(NamedTuple):
    timezone: str
    notifies: bool
    entries: list[NodeOutline]


def read_outline(root: Path, cache: Path) -> Outline:
    def make() -> Outline:
        from honeyhouse.project.outlining import make_outline

        return make_outline(root)

    file = cache / f"outline-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    return cached(root, file, make, key=os.environ.get("HONEYHOUSE_TIMEZONE", ""))
