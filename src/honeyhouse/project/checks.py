"""A header's `checks` and `warn`, as queries over the rows that a task has produced."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import functions, quoting, syntax
from honeyhouse.hiveql.slots import Slot, Slots
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.project.header import Checks, Header
from honeyhouse.project.nodes import Check
from honeyhouse.scripts.library import Library

# What the queries call the rows. A step puts the staged rows in its place.
PRODUCED = "produced"


def bind_checks(
    header: Header, produced: Table, period_columns: Iterable[str], library: Library, slots: Slots
) -> tuple[Check, ...]:
    """`period_columns` are those of `ds` and `hr` that a check may use although the rows lack them."""
    added = "".join(f", '{slots.marker(Slot(name))}' AS {name}" for name in period_columns)
    rows = f"(SELECT *{added} FROM {PRODUCED}) {quoting.name(produced.name)}"
    alone = Library(
        {PRODUCED: Table(PRODUCED, produced.columns)}, functions=library.functions, used=library.used
    )
    found = []
    key = Checks.model_validate({"unique": list(header.publish.key) if header.publish else []})
    for checks, fatal in ((key, True), (header.checks, True), (header.warn, False)):
        if checks.min_rows:
            found.append(Check((f"min_rows: {checks.min_rows}",), min_rows=checks.min_rows, fatal=fatal))
        for counts, source in _counts(checks, rows):
            found.append(Check(tuple(counts), _bind(counts, source, alone, slots), fatal=fatal))
    return tuple(found)


def _bind(counts: dict[str, str], source: str, library: Library, slots: Slots) -> Query:
    try:
        return library.bind(syntax.parse(f"SELECT {', '.join(counts.values())} FROM {source}")[0], slots)
    except SqlError as error:
        if len(counts) == 1:
            raise SqlError(f"{min(counts)}: {error.cause}", remedy=error.remedy) from None
        # The one that fails alone gives its name to the error.
        for label, count in counts.items():
            _bind({label: count}, source, library, slots)
        raise


def _counts(checks: Checks, rows: str) -> Iterator[tuple[dict[str, str], str]]:
    """Counts by label, and what they are selected from. A query costs seconds on a cluster, so they share."""
    counts = {
        f"not_null: {name}": f"count(if({quoting.name(name)} IS NULL, 1, NULL))" for name in checks.not_null
    }
    for condition in checks.assertions:
        counts[f"assert: {condition}"] = (
            f"if(NOT ({condition}), greatest(count(*), 1), 0)"
            if _is_aggregate(condition)
            else f"count(if(NOT ({condition}), 1, NULL))"
        )
    if counts:
        yield counts, rows
    for key in checks.unique:
        repeats = f"SELECT count(*) AS n FROM {rows} GROUP BY {', '.join(map(quoting.name, key))}"
        yield {f"unique: {', '.join(key)}": "sum(n)"}, f"({repeats}) repeats WHERE n > 1"


def _is_aggregate(condition: str) -> bool:
    try:
        calls = [
            call.name.lower() for each in syntax.parse(condition) for call in each.find_all(exp.Anonymous)
        ]
    except SqlError:
        return False  # Binding reports it, with the check's name.
    return any(map(functions.is_aggregate, calls))
