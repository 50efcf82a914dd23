"""How a table would change: its columns, and the rows of each partition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from honeyhouse.engines.digests import digest_of
from honeyhouse.engines.protocol import Engine
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.phrases import counted
from honeyhouse.planning.renames import former_table
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable
from honeyhouse.testing import rows
from honeyhouse.testing.rows import Difference, Row

# Below this many rows, a look at their digests would take longer than it could save.
_MANY_ROWS = 10_000


@dataclass
class TableDiff:
    """How one table would change. Rows are compared in the `columns` that both shapes have.

    `shape` says in words how the columns change, and `altered` are those in which values differ.
    """

    name: str
    columns: list[str]
    shape: list[str]
    compared: int = 0
    partitions: dict[str, Difference] = field(default_factory=dict)
    altered: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """A line for each change of shape, and one for the rows."""
        lines = [f"{self.name} {change}." for change in self.shape]
        compared = counted(self.compared, "partition")
        if not self.partitions:
            return "\n".join([*lines, f"{self.name}: no row changes, in {compared}."])
        removed = counted(sum(each.removed for each in self.partitions.values()), "row")
        added = sum(each.added for each in self.partitions.values())
        lines.append(
            f"{self.name}: {removed} removed and {added:,} added, in {len(self.partitions):,} of {compared}."
        )
        if self.altered:
            lines[-1] += f" Values change in: {', '.join(self.altered)}."
        return "\n".join(lines)

    def note(self, partition: str, difference: Difference) -> None:
        """Keep how a partition differs, if it does."""
        if not difference:
            return
        self.partitions[partition] = difference
        if difference.removed != difference.added:
            return
        for at, name in enumerate(self.columns):
            before = sorted(rows.key(row[at]) for row in difference.removed_rows)
            after = sorted(rows.key(row[at]) for row in difference.added_rows)
            if before != after and name not in self.altered:
                self.altered.append(name)


class ColumnChanges(NamedTuple):
    """How a table's columns differ from those that it had. Each is a name, and then its types or new name."""

    added: list[tuple[str, str]]
    removed: list[tuple[str, str]]
    retyped: list[tuple[str, str, str]]
    renamed: list[tuple[str, str]]


class Before(NamedTuple):
    """A table as the target has it, if it has. By their new names, `old_names` are its renamed columns'."""

    stored: StoredTable | None
    old_names: Mapping[str, str]
    engine: Engine

    @staticmethod
    def of(node: Node, table: Table, target: Ledger, engine: Engine) -> Before:
        """What comes before one of a node's tables, under any name that it had."""
        stored = target.table(table.name) or former_table(node, table, target)
        was = node.former_names.get(table.name)
        had = {column.name for column in stored.table.columns} if stored else set()
        renames = was.columns.items() if was else ()
        return Before(stored, {new: old for new, old in renames if old in had}, engine)

    def column_changes(self, table: Table) -> ColumnChanges:
        """From its columns to those of a `table`. All of a new table's are added."""
        new_names = {old: new for new, old in self.old_names.items()}
        had = self.stored.table.columns if self.stored else ()
        old = {new_names.get(column.name, column.name): str(column.type) for column in had}
        new = {column.name: str(column.type) for column in table.columns}
        return ColumnChanges(
            added=[(name, kind) for name, kind in new.items() if name not in old],
            removed=[(name, kind) for name, kind in old.items() if name not in new],
            retyped=[(name, old[name], kind) for name, kind in new.items() if old.get(name, kind) != kind],
            renamed=list(new_names.items()),
        )

    def diff_of_shape(self, table: Table) -> TableDiff:
        """A diff that has yet to compare any rows."""
        if self.stored is None:
            return TableDiff(table.name, [column.name for column in table.columns], ["is a new table"])
        changes = self.column_changes(table)
        shape = [
            *(f"adds the column {name} ({kind})" for name, kind in changes.added),
            *(f"removes the column {name}" for name, _ in changes.removed),
            *(f"changes {name} from {old} to {new}" for name, old, new in changes.retyped),
            *(f"renames {old} to {new}" for old, new in changes.renamed),
        ]
        if self.stored.table.name != table.name:
            shape.insert(0, f"is renamed from {self.stored.table.name}")
        added = dict(changes.added)
        return TableDiff(table.name, [each.name for each in table.columns if each.name not in added], shape)

    def compare(self, found: TableDiff, partition: str, engine: Engine, new: Table | None) -> None:
        """Note how a partition differs in the `new` table, which `engine` reads. With none, it goes."""
        found.compared += 1
        old = self.stored.partitions.get(partition) if self.stored else None
        before = None
        if self.stored and old:
            names = [self.old_names.get(name, name) for name in found.columns]
            before = _reading(self.stored.table, partition, names)
        after = _reading(new, partition, found.columns) if new else None
        if before and after and old and old.rows > _MANY_ROWS:
            digest = digest_of(engine.query(after), after.columns)
            if digest is not None and digest == digest_of(self.engine.query(before), before.columns):
                return
        found.note(
            partition, rows.compare(partial(_rows, self.engine, before), partial(_rows, engine, after))
        )


def _reading(table: Table, partition: str, names: list[str]) -> tree.Query | None:
    by_name = {column.name: column for column in table.columns}
    columns = tuple(by_name[name] for name in names)
    return tree.Query(tree.read(table, (partition,), columns)) if columns else None


def _rows(engine: Engine, query: tree.Query | None) -> Iterator[Row]:
    if query:
        yield from plain.rows(engine.query(query))
