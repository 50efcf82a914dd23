"""Turning a task's query for one period into one query for many, whose rows say which period they are of.

The periods are numbered from 0. Each table that is read by period is joined to a small table that says
which period reads which partition. The number then goes up through the query, so that no join, group,
window or LIMIT mixes two periods. For 1 and 2 March,

    SELECT who, count(*) AS n FROM events
    WHERE ds BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}' GROUP BY who

becomes, with `reads` holding (0, 29 February), (0, 1 March), (1, 1 March) and (1, 2 March),

    SELECT who, count(*) AS n, hh_period
    FROM (SELECT events.*, reads.hh_period FROM events JOIN reads ON reads.ds = events.ds) events
    GROUP BY who, hh_period

What does not depend on the period, such as a lookup table, is left as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import evaluate, grouping, tree
from honeyhouse.hiveql.functions import FUNCTIONS, call, is_volatile, kind_of
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.tables import Column, Table, partition_values
from honeyhouse.hiveql.tree import (
    Body,
    Call,
    Derived,
    Expr,
    Join,
    JoinKind,
    Literal,
    Order,
    Output,
    Query,
    Ref,
    Relation,
    Scan,
    Select,
    TreeNode,
)
from honeyhouse.hiveql.types import BIGINT, INT, STRING
from honeyhouse.periods import Period

PERIOD = Column("hh_period", INT)
# Stores some rows aside, and gives the table that reads them.
Upload = Callable[[tuple[Column, ...], list[tuple[int | str, ...]]], Table]
# These give the same result whatever the order of the list that they are given.
_ORDERLESS = ("sort_array", "size", "array_contains")


class Unbatchable(Exception):
    """A query might give other rows for many periods at once than for each alone. The text says why."""


@recursive
def for_periods(
    query: Query, periods: Sequence[Period], reads: Mapping[str, Sequence[Sequence[str]]], upload: Upload
) -> Query:
    """The query for all the periods, with `PERIOD` as its last column. Each period's rows keep their order.

    `reads` has, by the alias of each scan that depends on the period, the partitions that each period sees.
    A table that has the column `PERIOD` is taken to hold the rows of these periods already.
    """
    _require_repeatable(query)
    batcher = _Batcher(periods, reads, upload)
    ctes = []
    for cte in query.ctes:
        if batcher.varies(cte.body):
            cte = replace(cte, body=batcher.body(cte.body))
            batcher.varying_ctes.add(cte.name)
        ctes.append(cte)
    return Query(batcher.body(query.body, keeps_order=True), tuple(ctes))


def _require_repeatable(query: Query) -> None:
    """Refuse what depends on chance, on the clock, or on the order in which rows happen to come."""
    if is_volatile(query):
        raise Unbatchable("it uses chance or the clock")
    for node in tree.walk(query):
        if isinstance(node, Call) and node.name == "current_date":
            raise Unbatchable("it uses the clock")
        if (
            isinstance(node, tree.Over)
            and not node.order_by
            and (node.frame or kind_of(node.call) == "window")
        ):
            raise Unbatchable("a window depends on the order of rows, and has no ORDER BY")
        if not (isinstance(node, Call) and node.name in _ORDERLESS) and any(
            map(_collects, tree.children(node))
        ):
            raise Unbatchable("it collects rows into a list that it does not sort")


def _collects(node: TreeNode) -> bool:
    return isinstance(node, Call) and node.name.startswith("collect_")


class _Batcher:
    """Rewrites each part of a query to have the column `PERIOD`."""

    def __init__(
        self, periods: Sequence[Period], reads: Mapping[str, Sequence[Sequence[str]]], upload: Upload
    ) -> None:
        self.varying_ctes: set[str] = set()
        self._periods = periods
        self._reads = reads
        self._upload = upload
        self._aliases = (f"hh_b{number}" for number in count())
        self._numbers: Table | None = None

    def varies(self, part: TreeNode) -> bool:
        """Whether a part of the query depends on the period."""
        for node in tree.walk(part):
            if isinstance(node, tree.Param):
                return True
            if isinstance(node, Scan) and (node.alias in self._reads or PERIOD in node.table.columns):
                return True
            if isinstance(node, tree.CteRef) and node.name in self.varying_ctes:
                return True
        return False

    def body(self, body: Body, *, keeps_order: bool = False) -> Body:
        """A SELECT or a set operation, for every period."""
        if isinstance(body, tree.SetOp):
            return replace(body, parts=tuple(map(self.body, body.parts)))
        if body.grouping_sets:
            raise Unbatchable("it has grouping sets")
        if body.limit is not None and not body.order_by:
            raise Unbatchable("it has a LIMIT with no ORDER BY")
        select = self._select(body)
        if select.limit is not None or (select.order_by and keeps_order):
            return self._ranked(select, keeps_order)
        return replace(select, order_by=())

    def _select(self, select: Select) -> Select:
        where = self._undecided(select)
        source, period = self._relation(select.source)
        select = replace(select, source=None, where=where)
        if not select.group_by and any(map(grouping.has_aggregate, _results(select))):
            select, source, period = self._one_row_each(select, source, period)
        select = self._of_period(select, period)
        return replace(
            select,
            outputs=(*select.outputs, Output(PERIOD.name, period)),
            source=source,
            group_by=(*select.group_by, period) if select.group_by else (),
        )

    def _relation(self, relation: Relation | None) -> tuple[Relation, Expr]:
        """What follows FROM, for every period, and the value that says which period a row is of."""
        if relation is None:
            return self._all_periods()
        if not self.varies(relation):
            numbers, number = self._all_periods()
            return Join(JoinKind.INNER, relation, numbers, None), number
        match relation:
            case Scan() if relation.alias in self._reads:
                return Derived(self._scan(relation), relation.alias), _period_in(relation.alias)
            case Scan() | tree.CteRef():
                return relation, _period_in(relation.alias)
            case Derived():
                return replace(relation, body=self.body(relation.body)), _period_in(relation.alias)
            case tree.Lateral():
                left, period = self._relation(relation.left)
                return replace(relation, left=left, call=self._of_period(relation.call, period)), period
            case Join():
                return self._join(relation)

    def _join(self, join: Join) -> tuple[Relation, Expr]:
        keeps_right = join.kind in (JoinKind.RIGHT, JoinKind.FULL)
        if not self.varies(join.right):
            if keeps_right:
                raise Unbatchable("it keeps the unmatched rows of a table that has no periods")
            left, period = self._relation(join.left)
            return replace(join, left=left, on=join.on and self._of_period(join.on, period)), period
        if isinstance(join.right, tree.Lateral):
            raise Unbatchable("the right side of a join has a LATERAL VIEW")
        right, right_period = self._relation(join.right)
        if join.kind in (JoinKind.INNER, JoinKind.RIGHT) and not self.varies(join.left):
            on = join.on and self._of_period(join.on, right_period)
            return replace(join, right=right, on=on), right_period
        left, period = self._relation(join.left)
        conditions: list[Expr] = [call("=", period, right_period)]
        if join.on:
            conditions.append(self._of_period(join.on, period))
        if keeps_right:
            period = call("coalesce", period, right_period)
        return Join(join.kind, left, right, tree.all_of(conditions)), period

    def _all_periods(self) -> tuple[Scan, Ref]:
        """A table with one row for each period."""
        if self._numbers is None:
            self._numbers = self._upload((PERIOD,), [(number,) for number in range(len(self._periods))])
        alias = next(self._aliases)
        return Scan(self._numbers, alias), _period_in(alias)

    def _scan(self, scan: Scan) -> Select:
        """A table's rows, each once for every period that reads it."""
        keys = _period_columns(scan.table)
        pairs: set[tuple[Any, ...]] = {
            (number, *(partition_values(partition)[key.name] for key in keys))
            for number, partitions in enumerate(self._reads[scan.alias])
            for partition in partitions
        }
        texts = tuple(Column(key.name, STRING) for key in keys)
        reads = Scan(self._upload((PERIOD, *texts), sorted(pairs)), next(self._aliases))
        on = [
            call("=", Ref(scan.alias, key.name, key.type), cast(Ref(reads.alias, key.name, STRING), key.type))
            for key in keys
        ]
        outputs = (
            *tree.outputs_of(scan.alias, scan.table.all_columns),
            *tree.outputs_of(reads.alias, [PERIOD]),
        )
        return Select(outputs, Join(JoinKind.INNER, scan, reads, tree.all_of(on)))

    def _undecided(self, select: Select) -> Expr | None:
        """WHERE, less the conditions that the choice of partitions has already made true of every row."""
        first = select.source
        while isinstance(first, Join) and first.kind not in (JoinKind.RIGHT, JoinKind.FULL):
            first = first.left
        if not (isinstance(first, Scan) and first.alias in self._reads):
            return select.where
        return tree.all_of([each for each in tree.conjuncts(select.where) if not self._is_met(each, first)])

    def _is_met(self, condition: Expr, scan: Scan) -> bool:
        keys = {Ref(scan.alias, key.name, key.type) for key in _period_columns(scan.table)}
        used = {node for node in tree.walk(condition) if isinstance(node, Ref)}
        if not (used <= keys and evaluate.can_evaluate(condition)):
            return False
        try:
            return all(
                evaluate.evaluate(condition, period, partition_values(partition)) is True
                for period, partitions in zip(self._periods, self._reads[scan.alias], strict=True)
                for partition in partitions
            )
        except evaluate.Unknown:
            return False

    def _one_row_each(self, select: Select, source: Relation, period: Expr) -> tuple[Select, Relation, Expr]:
        """Aggregates with no GROUP BY give a row even from no rows. So every period is joined to them."""
        nodes = [node for result in _results(select) for node in tree.walk(result)]
        if any(isinstance(node, tree.Over | tree.Subquery) or _collects(node) for node in nodes):
            raise Unbatchable("it has a window, a subquery or a list beside aggregates with no GROUP BY")
        aggregates = dict.fromkeys(n for n in nodes if isinstance(n, Call) and kind_of(n) == "aggregate")
        outputs = tuple(Output(f"hh_{number}", each) for number, each in enumerate(aggregates))
        groups = self._of_period(Select(outputs, where=select.where), period)
        groups = replace(
            groups, outputs=(*groups.outputs, Output(PERIOD.name, period)), source=source, group_by=(period,)
        )
        alias = next(self._aliases)
        values: dict[TreeNode, Expr] = {}
        for aggregate, output in zip(aggregates, outputs, strict=True):
            value = Ref(alias, output.name, aggregate.type)
            # Of no rows, a count is 0, and every other aggregate NULL.
            is_count = aggregate.name in ("count", "regr_count")
            values[aggregate] = call("coalesce", value, Literal(0, BIGINT)) if is_count else value
        outer = replace(select, where=select.having, having=None)
        outer = tree.transform(outer, lambda node: values.get(node, node) if isinstance(node, Call) else node)
        numbers, number = self._all_periods()
        return (
            outer,
            Join(JoinKind.LEFT, numbers, Derived(groups, alias), call("=", number, _period_in(alias))),
            number,
        )

    def _ranked(self, select: Select, keeps_order: bool) -> Select:
        """ORDER BY and LIMIT, within each period."""
        keys = [
            select.outputs[each.key - 1].value if isinstance(each.key, int) else each.key
            for each in select.order_by
        ]
        outputs = (*select.outputs, *(Output("", key) for key in keys))
        unsorted = tree.numbered(replace(select, outputs=outputs, order_by=(), limit=None, offset=0))
        rows = Derived(unsorted, next(self._aliases))
        columns = tree.outputs_of(rows.alias, unsorted.columns)
        own = columns[: len(select.outputs)]
        order = tuple(
            replace(each, key=column.value)
            for each, column in zip(select.order_by, columns[len(own) :], strict=True)
        )
        numbering = Output("hh_rank", tree.Over(Call("row_number", (), INT), (own[-1].value,), order, None))
        ranked = Derived(Select((*own, numbering), rows), next(self._aliases))
        rank = Ref(ranked.alias, numbering.name, INT)
        limits: list[Expr] = []
        if select.offset:
            limits.append(call(">", rank, Literal(select.offset, BIGINT)))
        if select.limit is not None:
            limits.append(call("<=", rank, Literal(select.offset + select.limit, BIGINT)))
        named = tuple(
            Output(output.name, Ref(ranked.alias, column.name, column.value.type))
            for output, column in zip(select.outputs, own, strict=True)
        )
        if not keeps_order:
            return Select(named, ranked, tree.all_of(limits))
        return Select(named, ranked, tree.all_of(limits), order_by=(Order(rank, False, False),))

    def _of_period(self, part: tree.N, period: Expr) -> tree.N:
        """A part of one SELECT, with its windows kept within a period, and the period's values looked up."""

        def change(node: TreeNode) -> TreeNode:
            if isinstance(node, tree.Subquery):
                if self.varies(node.body):
                    raise Unbatchable("a subquery outside FROM depends on the period")
                return replace(node, operand=node.operand and self._of_period(node.operand, period))
            if isinstance(node, tree.Param | Call) and _is_fixed(node):
                if not self.varies(node):
                    return node
                values = tuple(tree.at_period(node, each) for each in self._periods)
                return cast(call("index", call("array", *values), period), node.type)
            changed = tree.with_children(node, map(change, tree.children(node)))
            if isinstance(changed, tree.Over):
                return replace(changed, partition_by=(*changed.partition_by, period))
            if isinstance(changed, Call) and changed != node:
                _require_no_constant_lost(changed)
            return changed

        return change(part)  # type: ignore[return-value]


def _period_in(alias: str) -> Ref:
    return Ref(alias, PERIOD.name, PERIOD.type)


def _period_columns(table: Table) -> tuple[Column, ...]:
    return table.partition_by[: len(table.patterns)]


def _results(select: Select) -> Iterator[TreeNode]:
    """The parts of a SELECT that are computed after grouping."""
    yield from select.outputs
    yield from select.order_by
    if select.having:
        yield select.having


def _is_fixed(value: TreeNode) -> bool:
    """Whether an expression is the same for all the rows of one period."""
    return all(
        isinstance(node, Literal | tree.Param)
        or (isinstance(node, Call) and (node.name == "cast" or kind_of(node) == "scalar"))
        for node in tree.walk(value)
    )


def _require_no_constant_lost(changed: Call) -> None:
    if changed.name in FUNCTIONS:
        try:
            call(changed.name, *changed.args)
        except SqlError:
            raise Unbatchable(f"{changed.name} needs a constant where the period is") from None
