"""What a task's step does between taking its lease and committing: recheck, produce, check."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.errors import CheckError, EngineError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Period
from honeyhouse.project.nodes import SelectTask, Task
from honeyhouse.project.tasks import located
from honeyhouse.runner.inputs import Reading, Shelves
from honeyhouse.runner.plan import Reason, Step, staleness
from honeyhouse.runner.step import Product, Site, Write
from honeyhouse.state.records import StepRecord

log = logging.getLogger(__name__)
_Writes = dict[Table, list[Write]]


def produce(site: Site, shelves: Shelves, step: Step, previous: StepRecord) -> Product | None:
    node, period = step.node, step.period
    if step.reason is Reason.DROP:
        return Product(_drops(site, node, period, previous), record=None)
    reading = shelves.reading(node, period)
    partial = reading.is_partial(site.project)
    if step.reason is not Reason.FORCED and not staleness(node, previous, reading, restate=step.restate):
        for table in node.outputs:
            site.ledger.note_partial(table.name, period, partial)
        return None
    assert isinstance(node, SelectTask)
    with _time_limit(site.engine, node):
        writes, warnings = _select(site.engine, node, reading)
    return Product(writes, StepRecord(node.code, reading.digests, step.pinned, warnings=warnings), partial)


def _drops(site: Site, node: Task, period: Period, previous: StepRecord) -> _Writes:
    """All that the step has written, or may have written before a crash."""
    writes = {}
    for table in node.outputs:
        stored = site.ledger.table(table.name)
        names = {each.name for each in stored.partitions.values() if each.step == period} if stored else set()
        names.update(previous.intent.partitions.get(table.name, ()) if previous.intent else ())
        if names:
            writes[stored.table if stored else table] = [Write(name, period, None) for name in sorted(names)]
    return writes


def _select(engine: Engine, node: SelectTask, reading: Reading) -> tuple[_Writes, tuple[str, ...]]:
    period, table = reading.period, node.table
    with located(node.file, node.rendered):
        staged = engine.stage(tree.at_period(node.query, period, reading.shown))
    warnings = run_checks(engine, node, period, staged)
    if staged.table.columns != table.columns:
        staged = engine.stage(tree.Query(tree.read(staged.table, columns=table.columns)))
    return {table: [Write(table.partition_of(period), period, staged)]}, warnings


def run_checks(engine: Engine, node: Task, period: Period, staged: Staged) -> tuple[str, ...]:
    """Raise if a check fails. Returns what failed among those that only warn."""

    def over_staged(each: tree.Node) -> tree.Node:
        return replace(each, table=staged.table) if isinstance(each, tree.Scan) else each

    failures: dict[bool, list[str]] = {True: [], False: []}
    for check in node.checks:
        if check.query is None:
            if staged.rows < check.min_rows:
                failures[check.fatal].append(f"{check.label} (it has {staged.rows:,})")
            continue
        query = tree.transform(tree.at_period(check.query, period), over_staged)
        if count := engine.query(query).read_all()[0][0].as_py():
            failures[check.fatal].append(f"{check.label} ({count:,} of {staged.rows:,} rows)")
    where = f"{node.name} {period.key}".strip()
    if failures[True]:
        raise CheckError(
            f"{where} fails the check {'; '.join(failures[True])}", remedy="What was there before is kept."
        )
    for failure in failures[False]:
        log.warning("%s: %s fails the warning %s.", node.file, where, failure)
    return tuple(failures[False])


@contextmanager
def _time_limit(engine: Engine, node: Task) -> Iterator[None]:
    if node.header.timeout is None:
        yield
        return
    done, expired = threading.Event(), threading.Event()

    def watch(seconds: float) -> None:
        # A cancel that falls between two statements stops neither, so it is repeated.
        while not done.wait(0.2 if expired.is_set() else seconds):
            expired.set()
            engine.cancel()

    threading.Thread(target=watch, args=(node.header.timeout.total_seconds(),), daemon=True).start()
    try:
        yield
    except EngineError:
        if expired.is_set():
            raise EngineError(f"{node.name} ran past its timeout of {node.header.timeout}") from None
        raise
    finally:
        done.set()
