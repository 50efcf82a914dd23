"""Each table's CREATE TABLE, wherever among the files it stands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from honeyhouse.adopt.statements import NAME, Kind, Statement, only_words, parsed
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import template
from honeyhouse.hiveql.tables import Column
from honeyhouse.scripts import statements as s


@dataclass(frozen=True)
class Definition:
    """A table's CREATE TABLE, and any ADD COLUMNS after it. `like` is the table whose shape it takes."""

    name: str
    statements: tuple[Statement, ...]
    like: Definition | None = None

    @property
    def create(self) -> Statement:
        """The statement that has the table's columns and its row format."""
        return self.like.create if self.like else self.statements[0]

    @property
    def files(self) -> list[str]:
        """The files that have a part in it."""
        return [file for each in (self.create, *self.statements) for file in each.files]

    @property
    def is_partitioned(self) -> bool:
        """Whether it has PARTITIONED BY."""
        return re.search(r"(?i)partitioned\s+by", self.create.code) is not None

    def shape(self) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
        """Its columns, and its partition columns. Raises if Honeyhouse cannot read them."""
        columns: tuple[Column, ...] = ()
        partition_by: tuple[Column, ...] = ()
        for statement in (self.create, *self.statements[1:]):
            code = renamed(statement.code, "t")
            for each in s.read_statements(template.plain(code), {})[0]:
                if isinstance(each, s.Create | s.AddColumns):
                    columns += each.columns
                if isinstance(each, s.Create):
                    partition_by = each.partition_by
        if not columns:
            raise SqlError(f"the columns of {self.name} are not listed")
        return columns, partition_by

    @property
    def comment(self) -> str:
        """The table's COMMENT."""
        tree = parsed(self.create.code)
        found = tree.find(exp.SchemaCommentProperty) if tree else None
        return found.name if found else ""

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """For each column, its name as it was written, and its COMMENT."""
        tree = parsed(self.create.code)
        found = {}
        for column in tree.this.expressions if tree and tree.this else ():
            comments = [each.kind for each in column.args.get("constraints") or ()]
            texts = [each.name for each in comments if isinstance(each, exp.CommentColumnConstraint)]
            found[column.name.lower()] = (column.name, "".join(texts))
        return found


def renamed(ddl: str, name: str, *, if_absent: bool = False) -> str:
    """A CREATE TABLE or an ALTER TABLE, for the table of another name.

    >>> renamed("create external table `orders`(id int)", "shop.orders", if_absent=True)
    'create external table if not exists shop.orders(id int)'
    """
    found = re.search(rf"(?i)\b(table)\s+(if\s+not\s+exists\s+)?{NAME}", only_words(ddl))
    if not found:
        return ddl
    condition = found[2] or ""
    if if_absent and not condition and ddl.lower().startswith("create"):
        condition = "IF NOT EXISTS " if found[1].isupper() else "if not exists "
    if found[3].lower() == name or (re.sub("`", "", found[3].lower()) == name and "." not in name):
        name = found[3]
    return f"{ddl[: found.end(1)]} {condition}{name}{ddl[found.end() :]}"


class Catalog:
    """The tables that the files define, and those that they use."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._defined: dict[str, list[Statement]] = {}
        for each in statements:
            if each.kind is Kind.DEFINE and each.begins("create"):
                self._defined.setdefault(each.writes[0], [each])
        for each in statements:
            known = self._defined.get(each.writes[0]) if each.kind is Kind.DEFINE else None
            if known and each.begins("alter") and each.key not in (other.key for other in known):
                known.append(each)

    @property
    def names(self) -> list[str]:
        """The defined tables."""
        return list(self._defined)

    def definition(self, name: str, seen: tuple[str, ...] = ()) -> Definition | None:
        """A table's definition. A file of DDL often names no database, as it was run after a USE."""
        statements = self._defined.get(name) or self._defined.get(name.rpartition(".")[2])
        if not statements or name in seen:
            return None
        like = next((self.definition(other, (*seen, name)) for other in statements[0].reads), None)
        return Definition(name, tuple(statements), like)
