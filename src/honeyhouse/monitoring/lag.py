"""Which origins keep a source's periods from being complete, and what a person can do about it."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods, to_local
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger

_ORIGINS_SHOWN = 5


class Lag(NamedTuple):
    """An origin of a source, the local time that it has `reached`, and the source's periods that it owes."""

    reached: datetime
    source: str
    origin: str
    owed: tuple[Period, ...]


def lags_of(project: Project, ledger: Ledger, nodes: Iterable[Node]) -> list[Lag]:
    """Every origin of the dated sources among some nodes, the furthest behind first."""
    found = []
    for node in nodes:
        stored = ledger.table(node.name) if node.name in project.sources else None
        if stored and stored.table.grain is not Grain.NONE:
            for origin, instant in ledger.files.reached(node.name).items():
                reached = to_local(instant, project.zone)
                owed = tuple(each.period for each in stored.partitions.values() if each.period.end > reached)
                found.append(Lag(reached, node.name, origin, owed))
    return sorted(found)


def explain_partial(periods: Collection[Period], lags: Sequence[Lag]) -> str:
    """Why some periods are partial, and what to do. A table without periods has `ALWAYS` for them."""
    if ALWAYS in periods:
        periods = {period for lag in lags for period in lag.owed}
    until = max((period.end for period in periods), default=datetime.min)
    behind = [lag for lag in lags if lag.reached < until]
    text = f"Input is not complete for {describe_periods(periods)}." if periods else "Input was not complete."
    if not lags:
        return text  # Its task has gone, or reads only tables that someone else fills.
    if not behind:
        return f"{text} No origin lags now, so `honeyhouse run` takes in what has come since."
    for lag in behind[:_ORIGINS_SHOWN]:
        who = f"Origin {lag.origin} of {lag.source}" if lag.origin else lag.source
        text += f" {who} is loaded only up to {lag.reached:%Y-%m-%d %H:%M}."
    if len(behind) > _ORIGINS_SHOWN:
        text += f" {len(behind) - _ORIGINS_SHOWN:,} more origins lag too."
    furthest = behind[0]
    return (
        f"{text} Load the later files, and run again. If {furthest.origin or furthest.source} will send"
        f" nothing more, say so with `{_declaration(furthest, until)}`."
    )


def _declaration(lag: Lag, until: datetime) -> str:
    """The command which declares that an origin is complete up to a local time."""
    words = ["honeyhouse", "load", lag.source]
    if lag.origin:
        words += ["--origin", lag.origin]
    last = Period.holding(until - datetime.resolution, Grain.HOUR if until.hour else Grain.DAY)
    return shlex.join([*words, "--complete-through", last.key])
