"""The one way in which any step is taken, whoever asks and whatever the kind of node.

lease, recheck, produce, check, note the intent, commit, record, publish
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine
from honeyhouse.engines.writes import Writes, require_storable
from honeyhouse.errors import HoneyhouseError, LoadError, UsageError
from honeyhouse.periods import ALWAYS, Period
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.publish.publisher import publish
from honeyhouse.state.leases import Lease
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import OTHER_CODE, Intent, Marks, StepRecord, Written


@dataclass(frozen=True)
class RunContext:
    """A project, and the engine and ledger of one of its targets."""

    project: Project
    engine: Engine
    ledger: Ledger
    # Told the name of each table that a step has published. Its failure is the step's.
    after_publish: Callable[[str], None] = field(default=lambda _: None)


@dataclass(frozen=True)
class Product:
    """What a step has produced and checked, and not yet committed."""

    writes: Writes
    # With none, the step itself is forgotten.
    record: StepRecord | None
    marks: Marks = field(default_factory=Marks)
    # More changes to the ledger, made with the intent. From then on, a later run carries them through.
    with_intent: Callable[[sa.Connection], None] = field(default=lambda _: None)
    # Only those changes are made, and the step is left to be built again from the start.
    leaves_unfinished: bool = False


class Built(NamedTuple):
    """A partition that was committed with so many `rows`, or with None, dropped."""

    table: str
    partition: str
    rows: int | None
    seconds: float | None


# Given the step's record, read under its lease: the product, or None if nothing is to be done.
Produce = Callable[[StepRecord], Product | None]


def lease_period(node: Node, period: Period) -> Period:
    """The period whose lease a step takes. Periods that write the same partitions take turns."""
    return ALWAYS if node.periods_share_partitions else period


def execute(
    context: RunContext,
    node: Node,
    period: Period,
    produce: Produce,
    on_built: Callable[[Built], None] = lambda _: None,
) -> None:
    """Take a step. `on_built` hears of each partition that users see, once it is committed."""
    ledger = context.ledger
    with ledger.leases.hold_step(node.name, lease_period(node, period)) as lease:
        started = time.monotonic()
        previous = ledger.step(node.name, period)
        try:
            product = produce(previous)
            if product:
                _note_intent(ledger, node, period, lease, previous, product)
                if product.leaves_unfinished:
                    return
                _commit(context, node, period, lease, product, started)
                _announce(node, product.writes, round(time.monotonic() - started, 3), on_built)
            if node.header.publish:
                if not (product and product.record):
                    ledger.note_publishing(node.name, period)
                for table in node.tables:
                    publish(context.engine, ledger, table.name, node.header.publish, period)
                    context.after_publish(node.header.publish.name_of(table.name))
            if node.header.publish or (not product and (previous.error or previous.is_publishing)):
                ledger.note_done(node.name, period)
        except (LoadError, UsageError):
            raise  # What was asked for was refused, and the step is as good as it was.
        except HoneyhouseError as error:
            with suppress(HoneyhouseError):
                ledger.note_failure(node.name, period, str(error.at(node.file)))
            raise
        finally:
            context.engine.discard()


def _note_intent(
    ledger: Ledger, node: Node, period: Period, lease: Lease, previous: StepRecord, product: Product
) -> None:
    """Record which partitions are about to change, with any that a try which was cut short may have."""
    touched: dict[str, set[str]] = {}
    if previous.intent:
        touched = {name: set(partitions) for name, partitions in previous.intent.partitions.items()}
    for table, writes in product.writes.items():
        # What cannot be committed must be found before anything is.
        if not node.is_outside:
            require_storable(table, writes)
        touched.setdefault(table.name, set()).update(write.partition for write in writes)
    code = OTHER_CODE if product.leaves_unfinished else node.code
    intent = Intent(code, {name: sorted(partitions) for name, partitions in touched.items()})
    with ledger.leases.fenced(lease) as connection:
        ledger.note_intent(connection, node.name, period, intent)
        product.with_intent(connection)


def _commit(
    context: RunContext, node: Node, period: Period, lease: Lease, product: Product, started: float
) -> None:
    ledger = context.ledger

    def finish(connection: sa.Connection) -> None:
        if product.record:
            record = replace(product.record, is_publishing=node.header.publish is not None)
            ledger.note_step(connection, node.name, period, record, time.monotonic() - started)
        else:
            ledger.forget_step(connection, node.name, period)

    dropped = []
    with ledger.leases.fenced(lease) as connection:
        for table, writes in product.writes.items():
            written = []
            for partition, covers, staged in writes:
                written.append(Written(partition, covers, staged.rows if staged else None))
                if node.is_outside:
                    continue  # Its owner has written it, and only the ledger is to learn of that.
                if staged:
                    context.engine.commit(table, partition, staged)
                else:
                    dropped.append((table, partition))
            ledger.note_commit(
                connection, node.name, period, table, written, product.marks, is_outside=node.is_outside
            )
        if not dropped:
            finish(connection)
            return
    # Files go only once the ledger has ceased to name them, or a crash would leave the table unreadable.
    with ledger.leases.fenced(lease) as connection:
        for table, partition in dropped:
            context.engine.drop(table, partition)
        finish(connection)


def _announce(node: Node, writes: Writes, seconds: float, on_built: Callable[[Built], None]) -> None:
    private = {table.name for table in node.private_tables}
    for table in writes:
        if table.name not in private:
            for partition, _, staged in writes[table]:
                on_built(Built(table.name, partition, staged.rows if staged else None, seconds))
