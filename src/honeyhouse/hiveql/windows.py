"""Which partitions a query reads: the conditions that reach each scan, over the calendar."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from honeyhouse.hiveql import grouping, tree
from honeyhouse.hiveql.evaluate import COMPARISONS, Unknown, can_evaluate, evaluate, is_strict
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Body, Call, Expr, JoinKind, Query, Ref, Relation, Select, TreeNode
from honeyhouse.hiveql.types import BOOLEAN
from honeyhouse.periods import ALWAYS, Period

_FLIPPED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_Conditions = tuple[Expr, ...]
_SELF = ""


@dataclass(frozen=True)
class Read:
    """One scan of a table. It needs a partition if all conditions of any one `case` hold."""

    table: Table
    alias: str
    cases: tuple[_Conditions, ...] = ((),)
    own_period_only: bool = False
    # The table that the query names, where it is read through a script's slices.
    stands_for: Table | None = None


def same_period(table: Table) -> Read:
    """A dependency that no scan shows: on whatever of the table overlaps the task's period."""
    return Read(table, "", own_period_only=True)


@recursive
def reads(query: Query) -> tuple[Read, ...]:
    finder = _Finder({cte.name: cte.body for cte in query.ctes})
    finder.body(query.body, ())
    return tuple(Read(scan.table, scan.alias, tuple(cases)) for scan, cases in finder.found.items())


class Window:
    """A read laid over the periods of its table, in order."""

    def __init__(self, read: Read, periods: Sequence[Period]) -> None:
        self.read = read
        self.periods = periods
        self._rising: dict[Expr, list[Any] | None] = {}

    @cached_property
    def _columns(self) -> list[dict[str, str]]:
        return [self.read.table.values_of(period) for period in self.periods]

    @recursive
    def select(self, own: Period, *, earlier_only: bool = False) -> Sequence[int]:
        """The positions of the periods that a task reads when it builds `own`."""
        if self.read.own_period_only:
            first = bisect_right(self.periods, own.start, key=lambda period: period.end)
            return range(first, bisect_left(self.periods, own.end, key=lambda period: period.start))
        chosen = [self._case(case, own, earlier_only) for case in self.read.cases]
        return chosen[0] if len(chosen) == 1 else sorted(set().union(*chosen))

    def _case(self, conditions: _Conditions, own: Period, earlier_only: bool) -> Sequence[int]:
        limit = own.start if earlier_only else own.end
        until_own = bisect_left(self.periods, limit, key=lambda period: period.start)
        low, high = 0, until_own if earlier_only else len(self.periods)
        day = self.read.table.partition_by[0].name if conditions else ""
        bounded, tests = False, []
        for condition in conditions:
            try:
                if bounds := self._bounds(condition, own):
                    low, high, bounded = max(low, bounds[0]), min(high, bounds[1]), True
                else:
                    tests.append(condition)
            except Unknown:
                continue
        positions: Sequence[int] = range(low, high)
        for test in tests:
            try:
                positions = [at for at in positions if evaluate(test, own, self._columns[at])]
                bounded = bounded or any(ref.name == day for ref in _refs(test))
            except Unknown:
                continue
        return positions if bounded else positions[: bisect_left(positions, until_own)]

    def _bounds(self, condition: Expr, own: Period) -> tuple[int, int] | None:
        """The range in which a comparison holds, if one side of it rises with the calendar."""
        if not isinstance(condition, Call) or condition.name not in COMPARISONS:
            return None
        (left, right), name = condition.args, condition.name
        if _refs(right):
            left, right, name = right, left, _FLIPPED[name]
        day = self.read.table.partition_by[0].name
        if (
            _refs(right)
            or all(ref.name != day for ref in _refs(left))
            or (values := self._values(left)) is None
        ):
            return None
        if (bound := evaluate(right, own, {})) is None:
            return 0, 0
        first, after = bisect_left(values, bound), bisect_right(values, bound)
        ranges = {"=": (first, after), "<": (0, first), "<=": (0, after), ">": (after, len(values))}
        return ranges.get(name, (first, len(values)))

    def _values(self, side: Expr) -> list[Any] | None:
        if side not in self._rising:
            self._rising[side] = None
            if not any(isinstance(node, tree.Param) for node in tree.walk(side)):
                values = [evaluate(side, ALWAYS, columns) for columns in self._columns]
                if None not in values and all(a <= b for a, b in pairwise(values)):
                    self._rising[side] = values
        return self._rising[side]


class _Finder:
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
                self.body(part, tuple(_swap(each, names) for each in conditions))
            return
        for node in (*body.outputs, body.where, *body.group_by, body.having, *body.order_by):
            self._subqueries(node)
        self.relation(body.source, [*_conjuncts(body.where), *_through(body, conditions)])

    def relation(self, relation: Relation | None, conditions: list[Expr]) -> None:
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
                self.body(relation.body, _about(relation.alias, conditions))
            case tree.CteRef():
                visit = (relation.name, _about(relation.alias, conditions))
                if visit not in self._seen:
                    self._seen.add(visit)
                    self.body(self.ctes[relation.name], visit[1])
            case tree.Scan():
                dated = {
                    column.name for column in relation.table.partition_by[: len(relation.table.patterns)]
                }
                usable = (_restricted(each, dated) for each in _about(relation.alias, conditions))
                self.found.setdefault(relation, []).append(tuple(filter(None, usable)))

    def _subqueries(self, node: TreeNode | None) -> None:
        for each in tree.walk(node, stop=tree.Subquery) if node else ():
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


def _swap(value: Expr, replacements: dict[Expr, Expr]) -> Expr:
    return tree.transform(value, lambda node: replacements.get(node, node) if isinstance(node, Ref) else node)


def _conjuncts(condition: Expr | None) -> list[Expr]:
    if isinstance(condition, Call) and condition.name == "and":
        return [part for arg in condition.args for part in _conjuncts(arg)]
    if isinstance(condition, Call) and condition.name == "between":
        value, low, high = condition.args
        return [Call(">=", (value, low), BOOLEAN), Call("<=", (value, high), BOOLEAN)]
    return [condition] if condition else []


def _keep(condition: Expr, wanted: Any) -> Expr | None:
    """The strongest consequence of a condition that is made of `wanted` parts alone."""
    if isinstance(condition, Call) and condition.name in ("and", "or"):
        parts = tuple(filter(None, (_keep(arg, wanted) for arg in condition.args)))
        if not parts or (condition.name == "or" and len(parts) < len(condition.args)):
            return None
        return Call(condition.name, parts, BOOLEAN)
    refs = _refs(condition)
    return condition if refs and can_evaluate(condition) and all(map(wanted, refs)) else None


def _restricted(condition: Expr, names: set[str]) -> Expr | None:
    return _keep(condition, lambda ref: ref.name in names)


def _about(alias: str, conditions: list[Expr]) -> _Conditions:
    """What the conditions say of one source, directly or through columns that equal its own."""
    own: dict[Expr, Expr] = {}
    pairs = [each.args for each in conditions if isinstance(each, Call) and each.name == "="]
    for _ in pairs:
        for a, b in [*pairs, *(pair[::-1] for pair in pairs)]:
            if (
                isinstance(a, Ref)
                and isinstance(b, Ref)
                and b.source != alias
                and (a.source == alias or a in own)
            ):
                own.setdefault(b, own.get(a, a))
    kept = []
    for condition in conditions:
        swapped = _swap(condition, own)
        if isinstance(swapped, Call) and swapped.name == "=" and swapped.args[0] == swapped.args[1]:
            continue
        if usable := _keep(swapped, lambda ref: ref.source == alias):
            kept.append(_swap(usable, {ref: Ref(_SELF, ref.name, ref.type) for ref in _refs(usable)}))
    return tuple(kept)


def _through(select: Select, conditions: _Conditions) -> Iterable[Expr]:
    """Conditions on a SELECT's outputs, as conditions on its input."""
    if not conditions or select.limit is not None or select.grouping_sets:
        return ()
    windows = [node for output in select.outputs for node in tree.walk(output) if isinstance(node, tree.Over)]
    passing: dict[Expr, Expr] = {
        Ref(_SELF, output.name, output.value.type): output.value
        for output in select.outputs
        if not grouping.has_aggregate(output.value) and all(output.value in w.partition_by for w in windows)
    }
    usable = filter(None, (_keep(each, passing.__contains__) for each in conditions))
    return [_swap(each, passing) for each in usable]
