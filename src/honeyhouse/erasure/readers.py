"""Erasing people from the recommender's stores: RocksDB on this machine, Redis and HBase.

A running recommender has its RocksDB to itself. It follows the log of erasures, here or on any other machine.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from honeyhouse.erasure.report import Report
from honeyhouse.errors import EngineError, HoneyhouseError, install
from honeyhouse.profiles import forgetting
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.state.erased import Erased

_PATIENCE_SECONDS = 30


def erase_from_stores(home: Path, erased: Erased, report: Report) -> Iterator[Path]:
    """Go through the stores in a target's folder. Gives those that a recommender has open."""
    for folder in sorted(each.parent for each in home.glob("recommend*/CURRENT")):
        if report.is_dry_run:
            report.add("recommender", folder.name, "searched", 1, "stores")
            continue
        try:
            from honeyhouse.profiles.store import Store
        except ModuleNotFoundError as error:
            raise HoneyhouseError(
                f"{folder} needs the package {error.name}", remedy=install("recommend")
            ) from None
        try:
            store = Store(folder)
        except EngineError as error:
            if "LOCK" not in error.cause:
                raise
            yield folder
            continue
        with closing(store):
            report.add("recommender", folder.name, "removed", forgetting.from_store(store, erased), "keys")
            store.compact()


def await_recommender(folder: Path, erasure_id: int, report: Report) -> None:
    """Wait until a running recommender has applied an erasure that is finished."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while forgetting.last_applied(folder) < erasure_id:
        if time.monotonic() > deadline:
            report.note(
                f"The recommender of {folder} is behind. It erases them once it has the newest profiles."
            )
            return
        time.sleep(0.1)
    report.add("recommender", folder.name, "compacted", 1, "stores")


def erase_from_redis(url: str, erased: Erased, report: Report) -> None:
    """Delete their profiles, of each recommender and each push."""
    count = forgetting.from_redis(url, erased, dry_run=report.is_dry_run)
    report.add("recommender", "Redis", "removed", count, "profiles")


def erase_from_hbase(hbase: HBaseTable, erased: Erased, report: Report) -> None:
    """Delete their profiles, sessions and increments."""
    count = forgetting.from_hbase(hbase, erased, dry_run=report.is_dry_run)
    report.add("recommender", "HBase", "removed", count, "cells")
