"""Listing environments, and dropping them: on request, or because they are idle."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from honeyhouse.building.discarding import discard_node
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Engine
from honeyhouse.hiveql.tables import INTERNAL
from honeyhouse.periods import to_local
from honeyhouse.project.nodes import Node
from honeyhouse.retention.partitions import drop_partitions
from honeyhouse.state import upkeep
from honeyhouse.state.environments import environment_of, plain_name
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.overlay import EnvironmentLedger

log = logging.getLogger(__name__)


class Summary(NamedTuple):
    """One row of `honeyhouse env list`. It counts only what the environment itself has built."""

    name: str
    tables: list[str]
    partitions: int
    rows: int
    created_at: datetime
    used_at: datetime


def summaries(ledger: Ledger, zone: ZoneInfo) -> list[Summary]:
    """The target's environments, by name. Times are local."""
    found = []
    for name, created_at, used_at in sorted(ledger.environments.all()):
        seen = EnvironmentLedger(ledger, name)
        names = [plain_name(each) for each in ledger.table_names() if environment_of(each) == name]
        tables = [each for each in names if not each.startswith(INTERNAL)]
        own = (seen.own_table(each) for each in tables)
        partitions = [partition for each in own if each for partition in each.partitions.values()]
        rows = sum(each.rows for each in partitions)
        times = (to_local(each, zone).replace(microsecond=0) for each in (created_at, used_at))
        found.append(Summary(name, tables, len(partitions), rows, *times))
    return found


def hold_environment(ledger: Ledger, name: str) -> AbstractContextManager[object]:
    """The lease of a whole environment. Its runs and its drop take turns."""
    return ledger.target.leases.hold(f"the environment {name}")


def drop_environment(engine: Engine, ledger: Ledger, name: str) -> None:
    """Remove an environment and its tables. It leaves the list last, so a drop that fails can be repeated."""
    with hold_environment(ledger, name):
        for node in sorted(upkeep.nodes_of(ledger.database, name)):
            discard_node(engine, ledger, node)
        ledger.environments.forget(name)


def tidy(context: RunContext, now: datetime, drop: Callable[[str], None], *, dry_run: bool) -> None:
    """Drop the idle environments, and apply the target's retention to the others."""
    ledger = context.ledger
    kept = context.project.settings.environments.keep
    for name, _, used_at in ledger.environments.all():
        if now - used_at > kept:
            verb = "Would drop" if dry_run else "Dropping"
            log.info("%s the environment %s, which was last run on %s.", verb, name, used_at.date())
            if not dry_run:
                drop(name)
    if not dry_run:
        for name in filter(environment_of, ledger.table_names()):
            _drop_expired(context, name)


def _drop_expired(context: RunContext, own_name: str) -> None:
    own = context.ledger.table(own_name)
    theirs = context.ledger.table(plain_name(own_name))
    if own and theirs:
        going = [each for each in own.partitions.values() if theirs.has_expired(each.period)]
        drop_partitions(context, Node(name=own.node, file=""), own_name, going)
