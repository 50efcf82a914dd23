"""Making what some steps have produced the warehouse's: first the intent, then the files and the ledger."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.engines.writes import Writes, require_storable
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Period
from honeyhouse.project.nodes import Node
from honeyhouse.state.leases import Lease
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import OTHER_CODE, Intent, Marks, StepRecord, Written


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
    # No step that may still be built would see the change, so the partitions keep their versions.
    keeps_versions: bool = False


def note_intents(
    ledger: Ledger,
    node: Node,
    leases: Sequence[Lease],
    previous: Mapping[Period, StepRecord],
    products: Mapping[Period, Product],
) -> None:
    """Record which partitions are about to change, with any that a try which was cut short may have."""
    intents = {}
    for period, product in products.items():
        earlier = previous[period].intent
        touched = (
            {name: set(partitions) for name, partitions in earlier.partitions.items()} if earlier else {}
        )
        for table, writes in product.writes.items():
            # What cannot be committed must be found before anything is.
            if not node.is_outside:
                require_storable(table, writes)
            touched.setdefault(table.name, set()).update(write.partition for write in writes)
        code = OTHER_CODE if product.leaves_unfinished else node.code
        intents[period] = Intent(code, {name: sorted(partitions) for name, partitions in touched.items()})
    with ledger.leases.fenced(*leases) as connection:
        ledger.note_intents(connection, node.name, intents)
        for product in products.values():
            product.with_intent(connection)


def commit(
    engine: Engine,
    ledger: Ledger,
    node: Node,
    leases: Sequence[Lease],
    previous: Mapping[Period, StepRecord],
    products: Mapping[Period, Product],
    started: float,
) -> None:
    """Replace and drop the partitions, and record the steps, which began at a monotonic time."""
    written: dict[Table, list[Written]] = {}
    new: dict[Table, dict[str, Staged]] = {}
    dropped = []
    for step, product in products.items():
        for table, writes in product.writes.items():
            written.setdefault(table, [])
            for partition, period, staged in writes:
                written[table].append(
                    Written(partition, period, staged.rows if staged else None, step, product.marks)
                )
                if node.is_outside:
                    continue  # Its owner has written it, and only the ledger is to learn of that.
                if staged:
                    new.setdefault(table, {})[partition] = staged
                else:
                    dropped.append((table, partition))
    # After a commit that was cut short, the files may be newer than the versions that the ledger has.
    is_trusted = not any(previous[step].intent for step in products)
    unchanged: dict[Table, set[str]] = {}
    for table, staged_by_name in new.items():
        if all(product.keeps_versions for product in products.values()):
            unchanged[table] = set(staged_by_name)
        elif is_trusted:
            unchanged[table] = _unchanged(engine, ledger, table, staged_by_name)

    def record_steps(connection: sa.Connection) -> None:
        records = {}
        for step, product in products.items():
            if product.record:
                records[step] = replace(product.record, is_publishing=node.header.publish is not None)
            else:
                ledger.forget_step(connection, node.name, step)
        ledger.note_steps(connection, node.name, records, (time.monotonic() - started) / len(products))

    with ledger.leases.fenced(*leases) as connection:
        for table in written:
            if table in new:
                engine.commit_all(table, new[table])
            ledger.note_commit(connection, node, table, written[table], unchanged.get(table, ()))
        if not dropped:
            record_steps(connection)
            return
    # Files go only once the ledger has ceased to name them, or a crash would leave the table unreadable.
    with ledger.leases.fenced(*leases) as connection:
        for table, partition in dropped:
            engine.drop(table, partition)
        record_steps(connection)


def _unchanged(engine: Engine, ledger: Ledger, table: Table, new: Mapping[str, Staged]) -> set[str]:
    """The partitions that already hold just these rows. They keep their versions, so nothing becomes stale.

    Rows are compared only where the columns and the counts agree. So first builds and loads pay nothing.
    """
    stored = ledger.table(table.name)
    if stored is None or stored.table != table:
        return set()
    alike = {}
    for name, staged in new.items():
        old = stored.partitions.get(name)
        if old and old.rows == staged.rows and old.version >= stored.reshaped_at:
            alike[name] = staged
    return engine.same_rows(table, alike) if alike else set()
