"""Engines run typed HiveQL trees and keep the tables. `protocol` says what each must do."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import EngineError, ProjectError, install
from honeyhouse.hiveql.tree import Query
from honeyhouse.settings import Target


def open_engine(target: Target, timezone: str) -> Engine:
    """The engine that a target's settings name. A cluster is not contacted until it is first used."""
    kind = target.engine.partition(":")[0]
    if kind in ("hive", "hive+http", "hive+https"):
        try:
            from honeyhouse.engines.hive.engine import HiveEngine
        except ModuleNotFoundError as error:
            raise EngineError(
                f"the Hive engine needs the package {error.name}",
                remedy=install("hive"),
            ) from None
        return HiveEngine(target.engine, target.storage, timezone, target.neighbours)
    if target.engine != "duckdb":
        raise ProjectError(
            f'there is no engine "{kind}"', remedy="Use duckdb, or hive://user@host:10000/database."
        )
    if "://" in target.storage:
        raise ProjectError("the duckdb engine needs a local folder as its storage", file="warehouse.yaml")
    from honeyhouse.engines.duckdb.engine import DuckDBEngine

    return DuckDBEngine(Path(target.storage), timezone, target.memory)


def open_embedded(target: Target, timezone: str, memory: int, folder: Path) -> tuple[Engine, bool]:
    """An embedded engine over a target's tables or, if it cannot read those, over copies in a `folder`.

    The second value says whether it needs the copies.
    """
    needs_copies = target.engine != "duckdb"
    storage = str(folder) if needs_copies else target.storage
    return open_engine(Target(target.name, "duckdb", storage, "", memory), timezone), needs_copies


def hive_views(name: str, query: Query, timezone: str) -> list[str]:
    """The DDL for a compiled descriptor as a view in Apache Hive. Needs no server, and no extra."""
    from honeyhouse.engines.hive.renderer import ViewRenderer

    return ViewRenderer(timezone, lambda _: set()).views(name, query)


@contextmanager
def scratch_engine(timezone: str, parent: Path | None = None) -> Iterator[Engine]:
    """An embedded engine with no tables, which leaves nothing behind in a `parent` folder or the system's."""
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        closing(open_engine(Target("", "duckdb", folder, ""), timezone)) as engine,
    ):
        yield engine
