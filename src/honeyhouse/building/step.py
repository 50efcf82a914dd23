"""The one way in which any step is taken, whoever asks and whatever the kind of node.

lease, recheck, produce, check, note the intent, commit, record, publish
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.errors import HoneyhouseError, LoadError, UsageError
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Period
from honeyhouse.project.nodes import Node, Project, Task
from honeyhouse.publish.publisher import publish
from honeyhouse.state.leases import Lease
from honeyhouse.state.ledger import Ledger, Written
from honeyhouse.state.records import Intent, StepRecord


@dataclass(frozen=True)
class RunContext:
    """A project, and the engine and ledger of one of its targets."""

    project: Project
    engine: Engine
    ledger: Ledger
    # Told the name of each table that a step has published. Its failure is the step's.
    after_publish: Callable[[str], None] = field(default=lambda _: None)


class Write(NamedTuple):
    """A partition to replace with `staged` rows or, without any, to drop."""

    partition: str
    period: Period
    staged: Staged | None


@dataclass
class Product:
    """What a step has produced and checked, and not yet committed.

    With no `record`, the step itself is to be forgotten. `with_intent` makes further changes to
    the ledger, which from then on a later run will carry through.
    """

    writes: Mapping[Table, list[Write]]
    record: StepRecord | None
    partial: bool = False
    with_intent: Callable[[sa.Connection], None] = field(default=lambda _: None)


class Built(NamedTuple):
    table: str
    partition: str
    rows: int | None
    seconds: float | None


# Given the step's record, read under its lease: the product, or None if nothing is to be done.
Producer = Callable[[StepRecord], Product | None]


def execute(
    context: RunContext,
    node: Node,
    period: Period,
    produce: Producer,
    on_built: Callable[[Built], None] = lambda _: None,
) -> None:
    """Take a step. `on_built` hears of each partition once it is committed; `rows` is None for a drop."""
    ledger = context.ledger
    # Periods that write the same partitions take turns.
    is_shared = len(node.tables) < len(node.outputs)
    with ledger.leases.hold_step(node.name, ALWAYS if is_shared else period) as lease:
        started, previous = time.monotonic(), ledger.step(node.name, period)
        try:
            if product := produce(previous):
                _commit(context, node, period, lease, previous, product, started)
                seconds = round(time.monotonic() - started, 3)
                for table, writes in product.writes.items():
                    for partition, _, staged in () if table.is_internal else writes:
                        on_built(Built(table.name, partition, staged.rows if staged else None, seconds))
            if isinstance(node, Task) and node.header.publish:
                for table in node.tables:
                    publish(context.engine, ledger, table.name, node.header.publish, period)
                    context.after_publish(node.header.publish.target(table.name))
            if previous.error and not product:
                ledger.note_failure(node.name, period, None)
        except (LoadError, UsageError):
            raise  # What was asked for was refused, and the step is as good as it was.
        except HoneyhouseError as error:
            with suppress(HoneyhouseError):
                ledger.note_failure(node.name, period, str(error.at(node.file)))
            raise
        finally:
            context.engine.discard()


def _commit(
    context: RunContext,
    node: Node,
    period: Period,
    lease: Lease,
    previous: StepRecord,
    product: Product,
    started: float,
) -> None:
    ledger = context.ledger
    touched = {
        name: set(parts) for name, parts in (previous.intent.partitions if previous.intent else {}).items()
    }
    for table, writes in product.writes.items():
        touched.setdefault(table.name, set()).update(write.partition for write in writes)
    with ledger.leases.fenced(lease) as connection:
        ledger.note_intent(
            connection,
            node.name,
            period,
            Intent(node.code, {name: sorted(parts) for name, parts in touched.items()}),
        )
        product.with_intent(connection)

    def finish(connection: sa.Connection) -> None:
        if product.record:
            ledger.note_step(connection, node.name, period, product.record, time.monotonic() - started)
        else:
            ledger.forget_step(connection, node.name, period)

    dropped = []
    with ledger.leases.fenced(lease) as connection:
        for table, writes in product.writes.items():
            for partition, _, staged in writes:
                if staged:
                    context.engine.commit(table, partition, staged)
                else:
                    dropped.append((table, partition))
            written = [
                Written(name, covers, staged.rows if staged else None) for name, covers, staged in writes
            ]
            ledger.note_commit(connection, node.name, period, table, written, partial=product.partial)
        if not dropped:
            finish(connection)
            return
    # Files go only once the ledger has ceased to name them, or a crash would leave the table unreadable.
    with ledger.leases.fenced(lease) as connection:
        for table, partition in dropped:
            context.engine.drop(table, partition)
        finish(connection)
