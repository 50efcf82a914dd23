"""What a role leaves of a table. Every way to a table's rows comes through here, as its name is bound.

With the rule `rows: kind = 'shop'` and `hide: [ip]`, the table `log (ip, kind, path)` is read as

    SELECT if(kind = 'shop', kind, NULL) AS kind, if(kind = 'shop', path, NULL) AS path
    FROM log WHERE kind = 'shop'

Hive tests the reader's own conditions before that WHERE, and they then see only NULLs of the other rows.
Without the `if`, a condition that can fail, such as `'x' RLIKE path`, would tell of those rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from honeyhouse.errors import Forbidden, SqlError, suggest
from honeyhouse.hiveql import tree, types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.tables import STORE, Column, Table
from honeyhouse.hiveql.tree import Expr, Output, Ref, Relation

# Gives a condition on the rows of a table, which has an alias.
Condition = Callable[[Table, str], Expr]


class Rule(NamedTuple):
    """The rows that are left of a table, if not all, and the columns that are not."""

    rows: Condition | None = None
    hide: frozenset[str] = frozenset()


class Reading(NamedTuple):
    """A table as an item of FROM: the `columns` that it gives, and the names of those that it does not."""

    relation: Relation
    columns: tuple[Column, ...]
    withheld: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Restriction:
    """The `rules` of the tables that a role has, by name. `declared` has them as their files say."""

    role: str
    rules: Mapping[str, Rule]
    declared: Mapping[str, Table]

    def allows(self, name: str) -> bool:
        """Whether it has any of a table."""
        return name in self.rules or name.startswith(STORE)

    def require(self, name: str) -> Rule:
        """A table's rule. The refusal is the same whether or not there is such a table."""
        if not self.allows(name):
            raise Forbidden(f'your role has no table "{name}"', remedy=suggest(name, self.rules))
        return self.rules.get(name, Rule())

    def withheld(self, table: Table) -> frozenset[str]:
        """The columns that it hides, of a table as it is stored or published."""
        hide = self.require(table.name).hide
        stored = _names(table.all_columns)
        declared = _names(self.declared.get(table.name, table).all_columns)
        # The column may have been renamed, and would then be shown under its new name.
        if unknown := hide - stored - declared:
            raise self._fault(table, f'it hides "{min(unknown)}", which is no column of that table')
        if dates := hide & _names(_period_columns(table)):
            raise self._fault(table, f'it hides "{min(dates)}", which tells the period')
        # One that its task no longer has stays stored for a while, and `hide` will have ceased to name it.
        return frozenset((hide | (stored - declared)) & stored)

    def read(self, table: Table, alias: str) -> Reading:
        """What stands for a table in FROM."""
        withheld = self.withheld(table)
        columns = table.without(withheld).all_columns
        rows = self.require(table.name).rows
        if rows is None:
            return Reading(tree.Scan(table, alias), columns, withheld)
        inner = f"{alias}_all"
        try:
            condition = rows(table, inner)
        except SqlError as error:
            raise self._fault(table, "its condition on the rows is wrong") from error
        outputs = []
        for column in columns:
            value: Expr = Ref(inner, column.name, column.type)
            # The reader's conditions on the period must still choose the partitions.
            if column not in _period_columns(table):
                value = replace(call("if", condition, value, tree.Literal(None, types.VOID)), type=value.type)
            outputs.append(Output(column.name, value))
        select = tree.Select(tuple(outputs), tree.Scan(table, inner), condition)
        return Reading(tree.Derived(select, alias), columns, withheld)

    def _fault(self, table: Table, cause: str) -> Forbidden:
        return Forbidden(
            f"the role {self.role} cannot read {table.name}, as {cause}",
            remedy="`honeyhouse check` says what to mend.",
        )


def read(table: Table, alias: str, restriction: Restriction | None) -> Reading:
    """What stands for a table in FROM, under a restriction or none."""
    if restriction:
        return restriction.read(table, alias)
    return Reading(tree.Scan(table, alias), table.all_columns)


def _period_columns(table: Table) -> tuple[Column, ...]:
    return table.partition_by[: len(table.patterns)]


def _names(columns: Iterable[Column]) -> set[str]:
    return {each.name for each in columns}
