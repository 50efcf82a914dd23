"""Nested SELECTs in which each value is computed once, and later values refer to it by name."""

from __future__ import annotations

import re
from collections.abc import Iterable

from honeyhouse.descriptors.records import RECORDS

_NAME = re.compile(r"'[^']*'|\b(v\d+)\b")


class Layers:
    """Collects named expressions, and writes the SELECTs that compute each before it is used."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._depths: dict[str, int] = {}

    def let(self, sql: str) -> str:
        """A name for a HiveQL expression over `RECORDS` and earlier names."""
        if re.fullmatch(r"\w+", sql):
            return sql
        if sql not in self._names:
            name = self._names[sql] = f"v{len(self._names)}"
            self._depths[name] = 1 + max((self._depths[used] for used in _used([sql])), default=0)
        return self._names[sql]

    def select(self, outputs: dict[str, str]) -> str:
        """The SELECT of the outputs. Each layer passes on only what later ones need."""
        definitions = {name: sql for sql, name in self._names.items()}
        plain = ", ".join(column.name for column in RECORDS.columns)
        needed = _used(outputs.values())
        selects = [", ".join(f"{sql} AS `{name}`" for name, sql in outputs.items())]
        for depth in range(max((self._depths[name] for name in needed), default=0), 0, -1):
            here = {name for name in needed if self._depths[name] == depth}
            items = [f"{definitions[name]} AS {name}" if name in here else name for name in sorted(needed)]
            selects.append(", ".join([plain, *items]))
            needed = needed - here | _used(definitions[name] for name in here)
        *inner, last = reversed(selects)
        names = [RECORDS.name, *(f"layer{n}" for n in range(len(inner)))]
        ctes = ",\n".join(
            f"{names[n + 1]} AS (SELECT {items} FROM {names[n]})" for n, items in enumerate(inner)
        )
        return (f"WITH {ctes}\n" if ctes else "") + f"SELECT {last} FROM {names[-1]}"


def _used(expressions: Iterable[str]) -> set[str]:
    return {name for sql in expressions for name in _NAME.findall(sql) if name}


def first(values: Iterable[str]) -> str:
    """The first of the expressions that is not NULL."""
    present = [value for value in values if value != "NULL"] or ["NULL"]
    return present[0] if len(present) == 1 else f"coalesce({', '.join(present)})"
