"""One measure, split by one dimension as a top list, or by two as a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from honeyhouse.metrics.asking import Asker, Row
from honeyhouse.metrics.binding import ROW_COUNT
from honeyhouse.metrics.model import PERIOD
from honeyhouse.metrics.question import Filter, Question, Sort
from honeyhouse.metrics.spans import Span
from honeyhouse.metrics.values import filter_text
from honeyhouse.periods import Grain, Period, parse_period
from honeyhouse.reports import wording
from honeyhouse.reports.figures import Comparison, change
from honeyhouse.reports.metric_requests import measure_field, totals

TABLE_ROWS = 25
TABLE_COLUMNS = 12
# So many values contend for each place of a top list. It pays only if there are several times as many in all.
_CONTENDERS_A_PLACE = 3
_VALUES_A_CONTENDER = 4


class ListRow(NamedTuple):
    """A value of a dimension. `share` is of the whole, and `width` of the list's longest bar."""

    filter: Filter
    text: str
    share: float | None
    width: float
    comparison: Comparison | None


class TopList(NamedTuple):
    """The first `rows` among `total` values. It `is_blank` if every row of the table lacks a value."""

    rows: Sequence[ListRow]
    total: int
    is_by_change: bool
    is_blank: bool


def top_list(asker: Asker, question: Question, order: str, whole: Any) -> TopList:
    """`order` is `top`, `rise` or `fall`. With nothing earlier to compare with, the list is by size."""
    [dimension] = question.by
    field = measure_field(asker.bound, question.measures[0], 1)
    question = replace(question, is_counted=True)
    pairing = asker.coverage.pairing(question.span) if order != "top" else None
    if pairing:
        paired = replace(question, left_out=pairing.left_out)
        found = asker.changes(paired, pairing.earlier, falling=order == "fall")
    else:
        found = _top_rows(asker, question)
    longest = _largest([row[1] for row in found])
    rows = []
    for key, value, *rest in found:
        comparison = None
        if pairing:
            # The list is in order of the difference, so that is what it shows.
            comparison = change(
                rest[0], value, field, f"from {wording.written(rest[0], field)}", as_share=False
            )
        rows.append(
            ListRow(
                Filter(dimension, filter_text(key)),
                wording.written(value, field),
                float(value) / float(whole) if whole and value is not None else None,
                _part(value, longest),
                comparison,
            )
        )
    is_blank = len(found) == 1 and found[0][0] is None
    return TopList(rows, found[0][-1] if found else 0, pairing is not None, is_blank)


def _top_rows(asker: Asker, question: Question) -> list[Row]:
    """The answer to a counted question by one dimension, with a limit.

    To count distinct values costs ten times as much as to count rows, and never gives more. So they are
    first counted for just the values with the most rows. If the last of the list then has more than any other
    value has rows, no other can belong in it.
    """
    [dimension] = question.by
    assert question.limit
    if not asker.bound.is_distinct_count(question.measures[0]):
        return asker.rows(question)
    most = _CONTENDERS_A_PLACE * question.limit
    by_rows = asker.rows(replace(question, measures=(ROW_COUNT,), limit=most + 1))
    if by_rows and by_rows[0][-1] >= _VALUES_A_CONTENDER * most:
        _, rows_of_next, all_values = by_rows.pop()
        filters = _only(question.filters, dimension, [row[0] for row in by_rows])
        found = asker.rows(replace(question, filters=filters, is_counted=False))
        if len(found) == question.limit and found[-1][1] > rows_of_next:
            return [(*row, all_values) for row in found]
    return asker.rows(question)


class Heading(NamedTuple):
    """A row or a column of a two-way table, with its exact total. It is a dimension's value, or a period."""

    label: str
    text: str
    filter: Filter | None = None
    span: Span | None = None


class Cell(NamedTuple):
    """A figure, and its share of the table's largest. The text is empty where there are no rows."""

    text: str
    weight: float


class TwoWayTable(NamedTuple):
    """The first rows and columns, among `all_rows` and `all_columns`."""

    rows: Sequence[Heading]
    columns: Sequence[Heading]
    cells: Sequence[Sequence[Cell]]
    total: str
    all_rows: int
    all_columns: int


def two_way_table(
    asker: Asker, question: Question, down: str, across: str, grain: Grain | None
) -> TwoWayTable:
    """The largest values of each dimension, or the latest periods. No total is a sum of cells."""
    field = measure_field(asker.bound, question.measures[0], 0)
    counted = replace(question, is_counted=True)
    rows = asker.rows(replace(counted, by=(down,), limit=TABLE_ROWS))
    filters = _only(question.filters, down, [row[0] for row in rows])
    if across == PERIOD:
        latest = replace(counted, grain=grain, sort=Sort(PERIOD, descending=True), limit=TABLE_COLUMNS)
        columns = [row for row in reversed(asker.rows(latest)) if row[0]]
        span = question.span.widened(asker.coverage.finest)
        headings = [
            _period_heading(row[0], wording.written(row[1], field), latest.grain, span) for row in columns
        ]
        if headings and headings[0].span:
            span = Span(headings[0].span.start, span.end)
        found = asker.rows(replace(question, by=(down,), grain=grain, span=span, filters=filters))
    else:
        columns = asker.rows(replace(counted, by=(across,), limit=TABLE_COLUMNS))
        headings = [_heading(across, row[0], wording.written(row[1], field)) for row in columns]
        filters = _only(filters, across, [row[0] for row in columns])
        found = asker.rows(replace(question, by=(across, down), filters=filters))
    values = {(row[0], row[1]): row[2] for row in found}
    largest = _largest(list(values.values()))
    cells = []
    for row in rows:
        own = (values.get((column[0], row[0])) for column in columns)
        cells.append(
            [Cell("" if each is None else wording.written(each, field), _part(each, largest)) for each in own]
        )
    return TwoWayTable(
        [_heading(down, row[0], wording.written(row[1], field)) for row in rows],
        headings,
        cells,
        wording.written(totals(asker, question)[0], field),
        rows[0][-1] if rows else 0,
        columns[0][-1] if columns else 0,
    )


def _only(filters: Sequence[Filter], dimension: str, values: Sequence[Any]) -> tuple[Filter, ...]:
    """Some filters, narrowed to values of a dimension that they let through."""
    if not values:
        return tuple(filters)
    others = [each for each in filters if each.dimension != dimension]
    return (*others, *(Filter(dimension, filter_text(value)) for value in values))


def _heading(dimension: str, value: Any, text: str) -> Heading:
    chosen = Filter(dimension, filter_text(value))
    return Heading(wording.filter_label(chosen), text, chosen)


def _period_heading(key: str, text: str, grain: Grain | None, span: Span) -> Heading:
    assert grain
    period = Period.holding(parse_period(key).start, grain)
    shown = Span.of(period).within(span)
    return Heading(wording.period(period, shown), text, span=shown)


def _largest(values: Sequence[Any]) -> float:
    return max((abs(float(value)) for value in values if wording.is_finite(value)), default=0)


def _part(value: Any, largest: float) -> float:
    return abs(float(value)) / largest if largest and wording.is_finite(value) else 0
