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
from honeyhouse.planning.snapshot import is_published
from honeyhouse.project.nodes import Node
from honeyhouse.state.leases import Lease
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import OTHER_CODE, Intent, Kept, Marks, StepRecord, StoredTable, Written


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
    # By table and partition, the versions that are known already. Any other partition gets a new one,
    # unless it turns out to have the rows that it had.
    kept: Mapping[tuple[str, str], Kept] = field(default_factory=dict)
    # More changes to the ledger, made with the commit.
    with_commit: Callable[[sa.Connection], None] = field(default=lambda _: None)
    # Its rows were taken over from an environment.
    is_reused: bool = False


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
    new: dict[Table, dict[str, Staged]] = {}
    dropped = []
    for product in products.values():
        if node.is_outside:
            continue  # Its owner has written it, and only the ledger is to learn of that.
        for table, writes in product.writes.items():
            for partition, _, staged in writes:
                if staged:
                    new.setdefault(table, {})[partition] = staged
                else:
                    dropped.append((table, partition))
    kept = _kept_versions(engine, ledger, new, previous, products)
    written: dict[Table, list[Written]] = {}
    for step, product in products.items():
        for table, writes in product.writes.items():
            written.setdefault(table, [])
            for partition, period, staged in writes:
                rows = staged.rows if staged else None
                written[table].append(
                    Written(
                        partition,
                        period,
                        rows,
                        step,
                        product.marks,
                        kept.get((table.name, partition), Kept()),
                    )
                )

    def record_steps(connection: sa.Connection) -> None:
        records = {}
        for step, product in products.items():
            if product.record:
                records[step] = replace(product.record, is_publishing=is_published(node, ledger))
            else:
                ledger.forget_step(connection, node.name, step)
        ledger.note_steps(connection, node.name, records, (time.monotonic() - started) / len(products))

    with ledger.leases.fenced(*leases) as connection:
        for table in written:
            if table in new:
                engine.commit_all(table, new[table])
            ledger.note_commit(connection, node, table, written[table])
        for product in products.values():
            product.with_commit(connection)
        if not dropped:
            record_steps(connection)
            return
    # Files go only once the ledger has ceased to name them, or a crash would leave the table unreadable.
    with ledger.leases.fenced(*leases) as connection:
        for table, partition in dropped:
            engine.drop(table, partition)
        record_steps(connection)


def _kept_versions(
    engine: Engine,
    ledger: Ledger,
    new: Mapping[Table, Mapping[str, Staged]],
    previous: Mapping[Period, StepRecord],
    products: Mapping[Period, Product],
) -> dict[tuple[str, str], Kept]:
    """The partitions that get no new version. If one has the rows that it had, nothing becomes stale."""
    kept = {key: each for product in products.values() for key, each in product.kept.items()}
    was_cut_short = any(previous[step].intent for step in products)
    for table, staged in new.items():
        stored = ledger.table(table.name)
        # After a commit that was cut short, the files may be newer than the versions that the ledger has.
        if stored is None or was_cut_short:
            continue
        # Those that come with the version which they have, or that must get a new one, are not compared.
        others = dict(staged)
        for name, old in stored.partitions.items():
            if (table.name, name) in kept and kept[table.name, name].version in (None, old.version):
                others.pop(name, None)
        for name in _unchanged(engine, stored, table, others):
            kept[table.name, name] = stored.as_it_is(stored.partitions[name])
    return kept


def _unchanged(engine: Engine, stored: StoredTable, table: Table, new: Mapping[str, Staged]) -> set[str]:
    """The partitions that already hold just these rows.

    Rows are compared only where the columns and the counts agree. So first builds and loads pay nothing.
    """
    if stored.table != table:
        return set()
    alike = {}
    for name, staged in new.items():
        old = stored.partitions.get(name)
        if old and old.rows == staged.rows and not stored.has_old_columns(old):
            alike[name] = staged
    return engine.same_rows(table, alike) if alike else set()
