"""The columns that an expression can see, and how a name finds one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from honeyhouse.errors import Forbidden, SqlError, suggest
from honeyhouse.hiveql.tables import Column
from honeyhouse.hiveql.tree import Expr, Ref


@dataclass(frozen=True)
class FromItem:
    """One relation of a FROM clause. `name` qualifies its columns; `label` is for messages.

    `withheld` are the columns that a role keeps from it, and that are not among `columns`.
    """

    name: str
    label: str
    columns: dict[str, Expr]
    hidden: frozenset[str] = frozenset()
    withheld: frozenset[str] = frozenset()

    @staticmethod
    def of(
        name: str, label: str, alias: str, columns: Iterable[Column], withheld: frozenset[str] = frozenset()
    ) -> FromItem:
        """An item whose columns refer to the relation with `alias`. Refuses a repeated column name."""
        refs: dict[str, Expr] = {}
        hidden = set()
        for column in columns:
            if column.name in refs:
                raise SqlError(f'{label} has two columns named "{column.name}"', remedy="Rename one with AS.")
            refs[column.name] = Ref(alias, column.name, column.type)
            if column.hidden:
                hidden.add(column.name)
        return FromItem(name, label, refs, frozenset(hidden), withheld)


def withheld_column(table: str, column: str) -> Forbidden:
    """The error for a column that a role hides."""
    return Forbidden(f'your role may not read the column "{column}" of {table}')


@dataclass
class Scope:
    """The names that one SELECT can use. `outer` is the scope around a correlated subquery.

    `merged` holds the columns of USING; `fallback`, output names that a clause may use.
    """

    sources: list[FromItem] = field(default_factory=list)
    outer: Scope | None = None
    merged: dict[str, Expr] = field(default_factory=dict)
    fallback: dict[str, Expr] = field(default_factory=dict)

    def add(self, source: FromItem) -> None:
        """Bring an item of FROM into scope. Refuses a name that is taken."""
        if source.name and self.source(source.name):
            raise SqlError(f'two tables go by the name "{source.name}"', remedy="Give one an alias.")
        self.sources.append(source)

    def source(self, name: str) -> FromItem | None:
        """The item of FROM that a qualifier names."""
        return next((source for source in self.sources if source.name == name), None)

    def find(self, path: list[str]) -> tuple[Expr, list[str]] | None:
        """The column that a dotted name begins with, and the struct fields that follow it."""
        first, *rest = path
        if rest and (source := self.source(first)):
            if rest[0] in source.withheld:
                raise withheld_column(source.label, rest[0])
            if rest[0] in source.columns:
                return source.columns[rest[0]], rest[1:]
        if first in self.merged:
            return self.merged[first], rest
        # Passed over, it would let the name mean another table's column, and the query give another answer.
        for each in self.sources:
            if first in each.withheld:
                raise withheld_column(each.label, first)
        holders = [source for source in self.sources if first in source.columns]
        if len(holders) > 1:
            options = " or ".join(f"{holder.name}.{first}" for holder in holders)
            raise SqlError(f'column "{first}" is ambiguous', remedy=f"Write {options}.")
        if holders:
            return holders[0].columns[first], rest
        if first in self.fallback:
            return self.fallback[first], rest
        return self.outer.find(path) if self.outer else None

    def not_found(self, path: list[str]) -> SqlError:
        """The error for a name that `find` does not know, with the nearest one that it does."""
        sources = self.sources
        name = path[0]
        if len(path) > 1:
            if not (source := self.source(name)):
                names = [each.name for each in sources if each.name]
                return SqlError(f'no table here goes by the name "{name}"', remedy=suggest(name, names))
            sources = [source]
            name = path[1]
        if not sources:
            return SqlError(f'column "{name}" is unknown, as there is no FROM')
        where = " or ".join(source.label for source in sources)
        known = [column for source in sources for column in source.columns if column not in source.hidden]
        return SqlError(f'column "{name}" is not in {where}', remedy=suggest(name, [*known, *self.fallback]))

    def star(self, qualifier: str = "") -> Iterator[tuple[str, Expr]]:
        """What `*` or `qualifier.*` stands for."""
        if qualifier and not self.source(qualifier):
            raise self.not_found([qualifier, "*"])
        merged = {} if qualifier else self.merged
        yield from merged.items()
        for source in self.sources:
            if qualifier in ("", source.name):
                skipped = source.hidden | merged.keys()
                yield from (pair for pair in source.columns.items() if pair[0] not in skipped)
