"""A question as one query over the table's rows. It is never a sum of smaller answers, so it is exact."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from honeyhouse.errors import UsageError
from honeyhouse.hiveql import tree, types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tree import Expr, Literal, Order, Output, Query, Ref, Select
from honeyhouse.metrics.binding import BoundMetrics
from honeyhouse.metrics.model import PERIOD
from honeyhouse.metrics.question import NULL_TEXT, Filter, Question, Sort
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.metrics.values import filter_literal, text_literal
from honeyhouse.periods import Grain

_NULL = Literal(None, types.VOID)
_FALSE = Literal(False, types.BOOLEAN)
_GROUPS = "hh_groups"


def answer_query(bound: BoundMetrics, question: Question) -> Query:
    """The period, the dimensions and the measures. The order is by period, then by the first measure."""
    keys = [bound.dimension(name) for name in question.by]
    if question.grain:
        keys.insert(0, call(f"floor_{question.grain}", _time(bound, question.grain)))
    groups = _grouped(bound, question, keys)
    names = [*question.keys, *question.measures]
    values = dict(zip(names, _columns(groups), strict=True))
    orders = [Order(values[sort.column], sort.descending, nulls_first=False) for sort in _sorts(question)]
    if question.grain:
        pattern = "yyyy-MM-dd'T'HH" if question.grain is Grain.HOUR else "yyyy-MM-dd"
        values[PERIOD] = call("date_format", values[PERIOD], text_literal(pattern))
    outputs = [Output(name, value) for name, value in values.items()]
    return _cut(
        bound, question, Select(tuple(outputs), tree.Derived(groups, _GROUPS), order_by=tuple(orders))
    )


def change_query(bound: BoundMetrics, question: Question, earlier: Span, *, falling: bool) -> Query:
    """One dimension, with one measure in the question's span and in an `earlier` one, by their difference.

    A value that is in only one of the spans is there too.
    """
    [dimension] = question.by
    [measure] = question.measures
    time = _time(bound)
    is_now = call(">=", time, _moment(question.span.start))
    between = Span(earlier.end, question.span.start)
    both = replace(
        question, span=Span(earlier.start, question.span.end), left_out=(*question.left_out, between)
    )
    groups = _grouped(bound, both, [bound.dimension(dimension), is_now])
    key, side, figure = _columns(groups)
    now: Expr = call("max", call("if", side, figure, _NULL))
    before: Expr = call("max", call("if", side, _NULL, figure))
    if bound.is_total(measure):
        now = call("coalesce", now, Literal(0, types.INT))
        before = call("coalesce", before, Literal(0, types.INT))
    select = Select(
        (Output(dimension, key), Output(measure, now), Output("hh_before", before)),
        tree.Derived(groups, _GROUPS),
        group_by=(key,),
        order_by=(Order(call("-", now, before), not falling, False), Order(key, False, False)),
    )
    return _cut(bound, question, select)


def rows_query(bound: BoundMetrics, question: Question) -> Query:
    """The latest rows behind an answer: their time, their dimensions, and the columns that measures read."""
    values = {name: bound.dimension(name) for name in bound.offered.dimensions}
    for name in question.measures:
        for node in tree.walk(bound.measure(name)):
            if isinstance(node, Ref) and node not in values.values():
                values.setdefault(f"{node.name}_column" if node.name in values else node.name, node)
    orders: tuple[Order, ...] = ()
    if bound.time is not None:
        is_timed = Grain.HOUR in bound.grains
        values = {PERIOD: bound.time if is_timed else cast(bound.time, types.DATE), **values}
        orders = (Order(1, descending=True, nulls_first=False),)
    outputs = [Output(name, value) for name, value in values.items()] or [
        Output("row", Literal(1, types.INT))
    ]
    where = tree.all_of(list(_conditions(bound, question)))
    return _cut(bound, question, Select(tuple(outputs), bound.source, where, order_by=orders))


def extremes_query(bound: BoundMetrics, within: Span) -> Query:
    """A row for each period of the table, which begins with its partition columns.

    Then come the first and last of its rows' times `within` a span, and how many rows have no such time.
    """
    keys = list(bound.period_columns.values())
    time = _time(bound)
    is_within = call("between", time, _moment(within.start), _moment(within.end))
    inside = call("if", is_within, time, _NULL)
    others = call("-", call("count"), call("count", inside))
    values = [*keys, call("min", inside), call("max", inside), others]
    return Query(Select(tree.outputs_for(values), bound.source, group_by=tuple(keys)), bound.ctes)


def _grouped(bound: BoundMetrics, question: Question, keys: Sequence[Expr]) -> Select:
    values = [*keys, *map(bound.measure, question.measures)]
    where = tree.all_of(list(_conditions(bound, question)))
    return Select(tree.outputs_for(values), bound.source, where, group_by=tuple(dict.fromkeys(keys)))


def _columns(groups: Select) -> list[Expr]:
    return [Ref(_GROUPS, each.name, each.type) for each in groups.columns]


def _cut(bound: BoundMetrics, question: Question, select: Select) -> Query:
    outputs = select.outputs
    if question.is_counted:
        outputs += (Output("hh_rows", tree.Over(call("count"), (), (), None)),)
    return Query(replace(select, outputs=outputs, limit=question.limit, offset=question.offset), bound.ctes)


def _sorts(question: Question) -> list[Sort]:
    """Ties go by the dimensions, so that the same question always gets the same rows."""
    if question.sort:
        first = [question.sort]
    else:
        first = [Sort(PERIOD)] if question.grain else []
        first.append(Sort(question.measures[0], descending=True))
    taken = {sort.column for sort in first}
    return [*first, *(Sort(name) for name in question.keys if name not in taken)]


def _time(bound: BoundMetrics, grain: Grain | None = None) -> Expr:
    name = bound.file.name
    if bound.time is None:
        raise UsageError(
            f"the rows of {name} have no time, so it takes no range and no grain",
            remedy=f"Name a column of dates as `time` in {bound.file.file}.",
        )
    if grain and grain not in bound.grains:
        remedy = f"Choose from: {', '.join(bound.grains)}."
        if grain is Grain.HOUR:
            remedy += f" For hours, name a timestamp as `time` in {bound.file.file}."
        raise UsageError(f"{name} cannot be asked by {grain}", remedy=remedy)
    return bound.time


def _moment(moment: datetime) -> Expr:
    return cast(text_literal(str(moment)), types.TIMESTAMP)


def _conditions(bound: BoundMetrics, question: Question) -> Iterator[Expr]:
    if bound.where:
        yield bound.where
    span = question.span
    if span != ALL_TIME:
        time = _time(bound, None if span.is_whole_days else Grain.HOUR)
        # Where a row's time is its partition's, the choice of partitions has done this.
        if bound.own_time is not None:
            if span.start != ALL_TIME.start:
                yield call(">=", time, _moment(span.start))
            if span.end != ALL_TIME.end:
                yield call("<", time, _moment(span.end))
    for each in question.left_out:
        time = _time(bound)
        yield call("or", call("<", time, _moment(each.start)), call(">=", time, _moment(each.end)))
    groups: dict[tuple[str, bool], list[Filter]] = {}
    for chosen in question.filters:
        groups.setdefault((chosen.dimension, chosen.excludes), []).append(chosen)
    for (dimension, excludes), filters in groups.items():
        is_among = _is_among(dimension, bound.dimension(dimension), [each.text for each in filters])
        # To leave out one value keeps the rows that have none.
        yield call("not", call("coalesce", is_among, _FALSE)) if excludes else is_among
    if question.holding:
        text = call("lower", cast(bound.dimension(question.by[0]), types.STRING))
        position = call("instr", text, call("lower", text_literal(question.holding)))
        yield call(">", position, Literal(0, types.INT))


def _is_among(dimension: str, value: Expr, texts: Sequence[str]) -> Expr:
    null_texts = (NULL_TEXT,) if value.type.is_text else (NULL_TEXT, "")
    literals = [filter_literal(dimension, text, value.type) for text in texts if text not in null_texts]
    if not literals:
        return call("isnull", value)
    is_listed = call("in", value, *literals)
    return is_listed if len(literals) == len(texts) else call("or", is_listed, call("isnull", value))
