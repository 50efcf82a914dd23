"""Which partitions of each table a query reads, found from its own conditions.

The planner needs this to know what a period waits for, and which periods late data makes stale.
"Window" here is a stretch of the calendar, and has nothing to do with SQL's OVER. There are two steps:

1. `reads`, once for a task, pushes the conditions of WHERE and ON down to each scan, and keeps those
   that are about the partition columns which hold the date.
2. `Window.select`, for each period that the task builds, evaluates them over the table's periods.

A condition that cannot be pushed down or evaluated is left out, so the query is given more partitions
than it needs. If nothing limits the date, it is given all up to the end of its own period, and no later.

Take a daily table with partitions from 1 to 9 March, and a task that is building 5 March:

>>> from honeyhouse.hiveql import bind, expressions, tables, template, types
>>> from honeyhouse.periods import parse_period
>>> log = Table.by_period("log", (tables.Column("status", types.INT),), Grain.DAY)
>>> march = [parse_period(f"2024-03-0{day}") for day in range(1, 10)]
>>> def days_read(sql):
...     rendered, _ = template.render(sql, {})
...     query = bind.bind_sql(rendered.text, expressions.SqlCatalog({"log": log}, rendered.slots))
...     [read] = reads(query)
...     positions = Window(read, march).select(parse_period("2024-03-05"))
...     return [march[position].start.day for position in positions]

The condition on `ds` chooses the days. That on `status` says nothing about partitions:

>>> days_read("SELECT * FROM log WHERE ds BETWEEN date_sub('{{ ds }}', 2) AND '{{ ds }}' AND status = 200")
[3, 4, 5]

With OR, a row of any day may pass:

>>> days_read("SELECT * FROM log WHERE ds = '{{ ds }}' OR status = 500")
[1, 2, 3, 4, 5]

A condition is pushed into a subquery, but not past a LIMIT, where it would change which rows are kept:

>>> days_read("SELECT * FROM (SELECT ds, count(*) AS n FROM log GROUP BY ds) t WHERE ds = '{{ ds }}'")
[5]
>>> days_read("SELECT * FROM (SELECT ds FROM log LIMIT 10) t WHERE ds = '{{ ds }}'")
[1, 2, 3, 4, 5]

A query that does limit the date gets what it asks for, later days too:

>>> days_read("SELECT * FROM log WHERE ds > '{{ ds }}'")
[6, 7, 8, 9]
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from honeyhouse.hiveql import grouping, tree
from honeyhouse.hiveql.evaluate import COMPARISONS, Unknown, can_evaluate, evaluate, is_strict
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Body, Call, Expr, JoinKind, Query, Ref, Relation, Select, TreeNode
from honeyhouse.hiveql.types import BOOLEAN
from honeyhouse.periods import ALWAYS, Grain, Period

_FLIPPED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_Conditions = tuple[Expr, ...]
# The alias by which a condition refers to the outputs of whatever it is being pushed into.
_SELF = ""


@dataclass(frozen=True)
class Read:
    """One scan of a table, with the conditions that reach it.

    The scan needs a partition if all the conditions of any one of `cases` hold. There are several cases
    if the scan is in a CTE that is read in several places.
    """

    table: Table
    alias: str
    cases: tuple[_Conditions, ...] = ((),)
    own_period_only: bool = False
    # The table that the query names, where it is read through a script's slices.
    stands_for: Table | None = None
    # It sees no period that ends after the task's own, whatever its conditions ask for.
    as_of: bool = False


def same_period(table: Table) -> Read:
    """A dependency that no scan shows: on whatever of the table overlaps the task's period."""
    return Read(table, "", own_period_only=True)


@recursive
def reads(query: Query) -> tuple[Read, ...]:
    """Each scan of a query, with the conditions on its table's date columns that reach it."""
    pushdown = _Pushdown({cte.name: cte.body for cte in query.ctes})
    pushdown.body(query.body, ())
    return tuple(Read(scan.table, scan.alias, tuple(cases)) for scan, cases in pushdown.found.items())


class _Comparison(NamedTuple):
    """The `values` that one side has in each period, in order, an operator's `name`, and the other side."""

    values: list[Any]
    name: str
    other: Expr


class Window:
    """Answers which of a table's `periods`, given in order, a read needs."""

    def __init__(self, read: Read, periods: Sequence[Period]) -> None:
        self.read = read
        self.periods = periods
        # By the condition's id, as hashing it is slow. The read keeps it alive.
        self._comparisons: dict[int, _Comparison | None] = {}

    @cached_property
    def _columns(self) -> list[dict[str, str]]:
        return [self.read.table.values_of(period) for period in self.periods]

    @recursive
    def select(self, own: Period, *, earlier_only: bool = False) -> Sequence[int]:
        """The positions of the periods that a task reads when it builds `own`.

        `earlier_only` is for a task that reads its own table, and so can see only periods before `own`.
        """
        if self.read.own_period_only:
            first = bisect_right(self.periods, own.start, key=lambda period: period.end)
            return range(first, bisect_left(self.periods, own.end, key=lambda period: period.start))
        chosen = [self._positions(case, own, earlier_only) for case in self.read.cases]
        return chosen[0] if len(chosen) == 1 else sorted(set().union(*chosen))

    def _positions(self, conditions: _Conditions, own: Period, earlier_only: bool) -> Sequence[int]:
        """The positions at which all the conditions of one case hold.

        A comparison with the date narrows the range by bisection. Any other is tried on each period left.
        """
        limit = own.start if earlier_only else own.end
        until_own = bisect_left(self.periods, limit, key=lambda period: period.start)
        low = 0
        high = until_own if earlier_only else len(self.periods)
        if self.read.as_of and self.read.table.grain is not Grain.NONE:
            high = min(high, bisect_right(self.periods, own.end, key=lambda period: period.end))
        day = self.read.table.partition_by[0].name if conditions else ""
        limits_date = False
        tests = []
        for condition in conditions:
            try:
                if bounds := self._bounds(condition, own):
                    low = max(low, bounds[0])
                    high = min(high, bounds[1])
                    limits_date = True
                else:
                    tests.append(condition)
            except Unknown:
                continue
        positions: Sequence[int] = range(low, high)
        for test in tests:
            try:
                positions = [at for at in positions if evaluate(test, own, self._columns[at])]
                limits_date = limits_date or any(ref.name == day for ref in _refs(test))
            except Unknown:
                continue
        return positions if limits_date else positions[: bisect_left(positions, until_own)]

    def _bounds(self, condition: Expr, own: Period) -> tuple[int, int] | None:
        """The range in which a comparison holds, if one side of it rises with the calendar."""
        if id(condition) not in self._comparisons:
            self._comparisons[id(condition)] = self._comparison(condition)
        if (comparison := self._comparisons[id(condition)]) is None:
            return None
        values, name, right = comparison
        if (bound := evaluate(right, own, {})) is None:
            return 0, 0
        first = bisect_left(values, bound)
        after = bisect_right(values, bound)
        ranges = {
            "=": (first, after),
            "<": (0, first),
            "<=": (0, after),
            ">": (after, len(values)),
            ">=": (first, len(values)),
        }
        return ranges[name]

    def _comparison(self, condition: Expr) -> _Comparison | None:
        """A condition as a comparison that can be bisected, if it is one.

        `ds` and `year(ds)` never fall as time passes. `dayofweek(ds)` does.
        """
        if not isinstance(condition, Call) or condition.name not in COMPARISONS:
            return None
        left, right = condition.args
        name = condition.name
        if _refs(right):
            right, left = condition.args
            name = _FLIPPED[name]
        day = self.read.table.partition_by[0].name
        if _refs(right) or all(ref.name != day for ref in _refs(left)):
            return None
        if any(isinstance(node, tree.Param) for node in tree.walk(left)):
            return None
        try:
            values = [evaluate(left, ALWAYS, columns) for columns in self._columns]
        except Unknown:
            return None
        if None in values or any(one > following for one, following in pairwise(values)):
            return None
        return _Comparison(values, name, right)


class _Pushdown:
    """Carries conditions down to the scans, wherever that cannot change the query's rows."""

    def __init__(self, ctes: dict[str, Body]) -> None:
        self.ctes = ctes
        self.found: dict[tree.Scan, list[_Conditions]] = {}
        self._seen: set[tuple[str, _Conditions]] = set()

    def body(self, body: Body, conditions: _Conditions) -> None:
        """`conditions` are over the body's outputs, as columns of the source `_SELF`."""
        if isinstance(body, tree.SetOp):
            for part in body.parts:
                pairs = zip(body.columns, part.columns, strict=True)
                names: dict[Expr, Expr] = {
                    Ref(_SELF, a.name, a.type): Ref(_SELF, b.name, b.type) for a, b in pairs
                }
                self.body(part, tuple(_substitute(each, names) for each in conditions))
            return
        for node in (*body.outputs, body.where, *body.group_by, body.having, *body.order_by):
            self._subqueries(node)
        self.relation(body.source, [*_conjuncts(body.where), *_below_select(body, conditions)])

    def relation(self, relation: Relation | None, conditions: list[Expr]) -> None:
        """Push conditions into the relation, and note them at each scan below it."""
        match relation:
            case tree.Join():
                self._subqueries(relation.on)
                left, right = _across_join(relation, conditions)
                self.relation(relation.left, left)
                self.relation(relation.right, right)
            case tree.Lateral():
                self._subqueries(relation.call)
                self.relation(relation.left, conditions)
            case tree.Derived():
                self.body(relation.body, _conditions_on(relation.alias, conditions))
            case tree.CteRef():
                visit = (relation.name, _conditions_on(relation.alias, conditions))
                if visit not in self._seen:
                    self._seen.add(visit)
                    self.body(self.ctes[relation.name], visit[1])
            case tree.Scan():
                dated = {
                    column.name for column in relation.table.partition_by[: len(relation.table.patterns)]
                }
                usable = (
                    _implied_for_columns(each, dated) for each in _conditions_on(relation.alias, conditions)
                )
                self.found.setdefault(relation, []).append(tuple(filter(None, usable)))

    def _subqueries(self, node: TreeNode | None) -> None:
        """Visit the subqueries of an expression. No condition from outside is pushed into one."""
        if node is None:
            return
        for each in tree.walk(node, stop=tree.Subquery):
            if isinstance(each, tree.Subquery):
                self._subqueries(each.operand)
                self.body(each.body, ())


def _across_join(join: tree.Join, conditions: list[Expr]) -> tuple[list[Expr], list[Expr]]:
    """The conditions that may filter a join's left side, and its right side, before the join.

    ON may filter a side only if that side's unmatched rows are dropped anyway. And a side that the join
    pads with NULLs takes only strict conditions, which a NULL fails. In

        a LEFT JOIN b ON b.id = a.id AND a.ds = 'x' AND b.ds = 'y' WHERE b.ds IS NULL

    b is filtered by `b.ds = 'y'`. But a is read whole, and filtering b by `IS NULL` would add rows.
    """
    on = _conjuncts(join.on)
    strict = [each for each in conditions if is_strict(each)]
    match join.kind:
        case JoinKind.INNER | JoinKind.SEMI:
            return conditions + on, conditions + on
        case JoinKind.ANTI:
            return conditions, conditions + on
        case JoinKind.LEFT:
            return conditions, strict + on
        case JoinKind.RIGHT:
            return strict + on, conditions
        case JoinKind.FULL:
            return strict, strict


def _refs(value: TreeNode) -> list[Ref]:
    return [node for node in tree.walk(value) if isinstance(node, Ref)]


def _substitute(value: Expr, replacements: dict[Expr, Expr]) -> Expr:
    return tree.transform(value, lambda node: replacements.get(node, node) if isinstance(node, Ref) else node)


def _conjuncts(condition: Expr | None) -> list[Expr]:
    """The conditions that AND joins. BETWEEN counts as two comparisons."""
    if isinstance(condition, Call) and condition.name == "and":
        return [part for arg in condition.args for part in _conjuncts(arg)]
    if isinstance(condition, Call) and condition.name == "between":
        value, low, high = condition.args
        return [Call(">=", (value, low), BOOLEAN), Call("<=", (value, high), BOOLEAN)]
    return [condition] if condition else []


def _implied(condition: Expr, wanted: Callable[[Ref], bool]) -> Expr | None:
    """What a condition implies about the `wanted` columns alone, or None.

    If only `ds` is wanted, `ds = 'x' AND n > 0` implies `ds = 'x'`. `ds = 'x' OR n > 0` implies nothing.
    """
    if isinstance(condition, Call) and condition.name in ("and", "or"):
        parts = tuple(filter(None, (_implied(arg, wanted) for arg in condition.args)))
        if not parts or (condition.name == "or" and len(parts) < len(condition.args)):
            return None
        return Call(condition.name, parts, BOOLEAN)
    refs = _refs(condition)
    return condition if refs and can_evaluate(condition) and all(map(wanted, refs)) else None


def _implied_for_columns(condition: Expr, names: set[str]) -> Expr | None:
    return _implied(condition, lambda ref: ref.name in names)


def _conditions_on(alias: str, conditions: list[Expr]) -> _Conditions:
    """What the conditions say of one source, directly or through columns that equal its own.

    Of the source b, `a.ds = 'x'` and `b.ds = a.ds` say that its `ds` is 'x'.
    """
    own = _equal_columns(alias, conditions)
    kept = []
    for condition in conditions:
        swapped = _substitute(condition, own)
        if isinstance(swapped, Call) and swapped.name == "=" and swapped.args[0] == swapped.args[1]:
            continue
        if usable := _implied(swapped, lambda ref: ref.source == alias):
            kept.append(_substitute(usable, {ref: Ref(_SELF, ref.name, ref.type) for ref in _refs(usable)}))
    return tuple(kept)


def _equal_columns(alias: str, conditions: list[Expr]) -> dict[Expr, Expr]:
    """For each column of another source, the column of `alias` that the conditions make equal to it."""
    own: dict[Expr, Expr] = {}
    pairs = [each.args for each in conditions if isinstance(each, Call) and each.name == "="]
    both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
    # Each round follows a chain, such as a.ds = b.ds and b.ds = c.ds, one link further.
    for _ in pairs:
        for known, other in both_ways:
            if not (isinstance(known, Ref) and isinstance(other, Ref)):
                continue
            if other.source != alias and (known.source == alias or known in own):
                own.setdefault(other, own.get(known, known))
    return own


def _below_select(select: Select, conditions: _Conditions) -> Iterable[Expr]:
    """Conditions on a SELECT's outputs, as conditions on its input.

    Only those pass that remove whole groups and whole window partitions: they use no aggregate, and
    only outputs that every OVER is partitioned by. None pass a LIMIT or grouping sets.
    """
    if not conditions or select.limit is not None or select.grouping_sets:
        return ()
    windows = [node for output in select.outputs for node in tree.walk(output) if isinstance(node, tree.Over)]
    passing: dict[Expr, Expr] = {
        Ref(_SELF, output.name, output.value.type): output.value
        for output in select.outputs
        if not grouping.has_aggregate(output.value) and all(output.value in w.partition_by for w in windows)
    }
    usable = filter(None, (_implied(each, lambda ref: ref in passing) for each in conditions))
    return [_substitute(each, passing) for each in usable]
