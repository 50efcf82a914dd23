"""Changes to all the entries of a node at once, for renames and for tidying environments away."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from honeyhouse.periods import Period, from_key, utc_now
from honeyhouse.state.database import Database
from honeyhouse.state.environments import environment_of
from honeyhouse.state.reading import read_step
from honeyhouse.state.schema import files, partitions, reasons, steps, tables


def nodes_of(database: Database, environment: str) -> set[str]:
    """The nodes of which an environment has anything, under its own names for them."""
    named = sa.union(sa.select(steps.c.node), sa.select(tables.c.node))
    return {node for (node,) in database.rows(named) if environment_of(node) == environment}


def built_periods(database: Database, node: str) -> set[Period]:
    """The periods of a node that have been committed. It costs far less than to read their records."""
    found = sa.select(steps.c.period).filter_by(node=node).where(steps.c.code.is_not(None))
    return {from_key(key) for (key,) in database.rows(found)}


def give_tables(database: Database, names: Collection[str], node: str) -> None:
    """Record that some tables, which keep their names, are a node's."""
    with database.transaction() as connection:
        for name in names:
            change = sa.update(tables).filter_by(name=name)
            connection.execute(change.values(node=node, revision=tables.c.revision + 1))


def empty_node(database: Database, node: str) -> None:
    """Forget a node's steps, files and partitions. Its tables stay listed, until their storage is freed."""
    with database.transaction() as connection:
        written = connection.scalars(sa.select(tables.c.name).filter_by(node=node)).all()
        connection.execute(sa.update(tables).filter_by(node=node).values(revision=tables.c.revision + 1))
        connection.execute(sa.delete(partitions).where(partitions.c.table_name.in_(written)))
        connection.execute(sa.delete(steps).filter_by(node=node))
        connection.execute(sa.delete(files).filter_by(source=node))
        connection.execute(sa.delete(reasons).filter_by(source=node))


def rename_inputs(database: Database, new_names: Mapping[str, str]) -> None:
    """Have each step that read some tables know them by their new names, which are by their old ones."""
    as_text = sa.cast(steps.c.inputs, sa.Text)
    readers = sa.select(steps).where(sa.or_(*(as_text.contains(f'"{old}"') for old in new_names)))
    with database.transaction() as connection:
        for row in connection.execute(readers.with_for_update()).all():
            record = read_step(row).with_tables_renamed(new_names)
            values: dict[str, object] = {"inputs": record.inputs, "lacking": record.lacking}
            if record.oldest_read is not None:
                oldest = {name: period.key for name, period in record.oldest_read.items()}
                values["oldest_read"] = oldest
            connection.execute(sa.update(steps).filter_by(node=row.node, period=row.period).values(values))


def relabel(database: Database, node: str, built_by: str, code: str, logic: tuple[str, ...]) -> None:
    """Record that what some code built of a node is the work of its `code` of today."""
    with database.transaction() as connection:
        change = sa.update(steps).filter_by(node=node, code=built_by)
        connection.execute(change.values(code=code, logic=" ".join(logic)))


def note_current(database: Database, node: str, periods: Collection[Period]) -> None:
    """Record that some frozen steps miss nothing that has come so far."""
    records = {row.period: read_step(row) for row in database.rows(sa.select(steps).filter_by(node=node))}
    with database.transaction() as connection:
        for key in records.keys() & {period.key for period in periods}:
            # In format 1, the time itself tells whether a step is frozen.
            if records[key].oldest_read is not None:
                connection.execute(
                    sa.update(steps).filter_by(node=node, period=key).values(built_at=utc_now())
                )


def without_logic(database: Database) -> set[tuple[str, str]]:
    """The nodes, each with a code, that have steps from before the ledger kept their logic."""
    found = sa.select(steps.c.node, steps.c.code).where(steps.c.logic.is_(None)).distinct()
    return {(row.node, row.code) for row in database.rows(found)}
