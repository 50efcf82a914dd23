"""The typed tree that binding makes of a query, and that engines render.

Every name in it is resolved, every expression has its Hive type, and every implicit cast is
written out. Nodes are frozen and compare by value.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum
from typing import Any, TypeVar

from honeyhouse.hiveql.slots import Slot
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import BOOLEAN, Type, storable
from honeyhouse.periods import Period


class TreeNode:
    """Base class of the nodes. `children` finds a node's children through its slots."""

    __slots__: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Literal(TreeNode):
    """A constant of a Hive type. The value None is NULL."""

    value: str | int | float | Decimal | bool | None
    type: Type


@dataclass(frozen=True, slots=True)
class Param(TreeNode):
    """A literal that depends on the period. `at_period` turns it into a `Literal`."""

    parts: tuple[str | Slot, ...]
    type: Type

    def at(self, period: Period) -> Literal:
        text = "".join(part if isinstance(part, str) else part.at(period) for part in self.parts)
        return Literal(int(text) if self.type.is_integer else text, self.type)


@dataclass(frozen=True, slots=True)
class Ref(TreeNode):
    """A column of the relation with the alias `source`. Aliases are unique in a query."""

    source: str
    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class Call(TreeNode):
    """A function or an operator, by its name in `functions.FUNCTIONS`, or `cast`."""

    name: str
    args: tuple[Expr, ...]
    type: Type
    distinct: bool = False
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Order(TreeNode):
    """A sort key: an expression, or the position of an output column, counted from 1."""

    key: Expr | int
    descending: bool
    nulls_first: bool


@dataclass(frozen=True, slots=True)
class Over(TreeNode):
    """A window call. `frame` is standard SQL, such as `ROWS BETWEEN 1 PRECEDING AND CURRENT ROW`."""

    call: Call
    partition_by: tuple[Expr, ...]
    order_by: tuple[Order, ...]
    frame: str | None

    @property
    def type(self) -> Type:
        return self.call.type


@dataclass(frozen=True, slots=True)
class Subquery(TreeNode):
    """A query used as a value. `kind` is `scalar`, `exists` or `in`; only the last has an operand."""

    kind: str
    body: Body
    type: Type
    operand: Expr | None = None


Expr = Literal | Param | Ref | Call | Over | Subquery


@dataclass(frozen=True, slots=True)
class Scan(TreeNode):
    """A read of a table. It sees the `partitions` named, which are filled in before it runs."""

    table: Table
    alias: str
    partitions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CteRef(TreeNode):
    """A read, in FROM, of one of the query's `ctes`."""

    name: str
    alias: str


@dataclass(frozen=True, slots=True)
class Derived(TreeNode):
    """A subquery in FROM, which SQL calls a derived table."""

    body: Body
    alias: str


class JoinKind(Enum):
    """Which rows a join keeps. A cross join is an inner join with no condition."""

    INNER = "inner"
    LEFT = "left"
    RIGHT = "right"
    FULL = "full"
    SEMI = "semi"
    ANTI = "anti"

    @property
    def only_filters(self) -> bool:
        """Whether the join chooses among its left rows, and adds no columns."""
        return self in (JoinKind.SEMI, JoinKind.ANTI)


@dataclass(frozen=True, slots=True)
class Join(TreeNode):
    """Two relations, joined. A chain of joins nests on its left, in the order written."""

    kind: JoinKind
    left: Relation
    right: Relation
    on: Expr | None


@dataclass(frozen=True, slots=True)
class Lateral(TreeNode):
    """LATERAL VIEW. The call's type is a struct of the columns that it generates."""

    left: Relation | None
    call: Call
    alias: str
    names: tuple[str, ...]
    outer: bool


Relation = Scan | CteRef | Derived | Join | Lateral


@dataclass(frozen=True, slots=True)
class Output(TreeNode):
    """One item of a SELECT list, with its column's name."""

    name: str
    value: Expr


@dataclass(frozen=True, slots=True)
class Select(TreeNode):
    """One SELECT. `grouping_sets` hold positions in `group_by`, counted from 0."""

    outputs: tuple[Output, ...]
    source: Relation | None = None
    where: Expr | None = None
    group_by: tuple[Expr, ...] = ()
    grouping_sets: tuple[tuple[int, ...], ...] = ()
    having: Expr | None = None
    distinct: bool = False
    order_by: tuple[Order, ...] = ()
    limit: int | None = None
    offset: int = 0

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(Column(output.name, output.value.type) for output in self.outputs)


@dataclass(frozen=True, slots=True)
class SetOp(TreeNode):
    """UNION, INTERSECT or EXCEPT, with or without ALL, over parts whose types are equal."""

    operator: str
    parts: tuple[Body, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.parts[0].columns


Body = Select | SetOp


@dataclass(frozen=True, slots=True)
class Cte(TreeNode):
    """One query of a WITH clause. Binding gives it a name that no other has."""

    name: str
    body: Body


@dataclass(frozen=True, slots=True)
class Query(TreeNode):
    """A whole query. Its CTEs, wherever they were written, come first and in order of use."""

    body: Body
    ctes: tuple[Cte, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.body.columns

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        return tuple(Column(each.name, storable(each.type)) for each in self.columns)


N = TypeVar("N", bound=TreeNode)


def children(node: TreeNode) -> list[TreeNode]:
    """The nodes directly below a node, in the order of its fields."""
    found = []
    for name in node.__slots__:
        value = getattr(node, name)
        if isinstance(value, TreeNode):
            found.append(value)
        elif value and isinstance(value, tuple):
            found += [item for item in value if isinstance(item, TreeNode)]
    return found


def walk(node: TreeNode, stop: type | tuple[type, ...] = ()) -> Iterator[TreeNode]:
    """The node and all below it, without entering nodes of the types in `stop`."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if not isinstance(current, stop):
            pending.extend(children(current))


def transform(node: N, change: Callable[[Any], TreeNode]) -> N:
    """Rebuild a tree from the leaves up. `change` returns each node, or what replaces it.

    It does not recurse, so it takes a tree of any depth and calls `change` once for each node.
    """
    parents_first = []
    pending: list[TreeNode] = [node]
    while pending:
        current = pending.pop()
        below = children(current)
        parents_first.append((current, below))
        pending += below
    # Each node's new children are the last ones here when its turn comes.
    done: list[Any] = []
    for current, below in reversed(parents_first):
        if below:
            changed = done[-len(below) :]
            del done[-len(below) :]
            if not all(map(operator.is_, changed, below)):
                current = with_children(current, iter(changed))
        done.append(change(current))
    result: N = done.pop()
    return result


def with_children(node: TreeNode, new: Iterator[TreeNode]) -> TreeNode:
    """The node with other children, which come in the order of `children`."""
    changed: dict[str, Any] = {}
    for name in node.__slots__:
        old = getattr(node, name)
        if isinstance(old, TreeNode):
            changed[name] = next(new)
        elif isinstance(old, tuple):
            changed[name] = tuple(next(new) if isinstance(item, TreeNode) else item for item in old)
    return replace(node, **changed)  # type: ignore[type-var]


def scans(node: TreeNode) -> list[Scan]:
    """Every read of a table in a tree, those in subqueries and CTEs too."""
    return [each for each in walk(node) if isinstance(each, Scan)]


def at_period(node: N, period: Period) -> N:
    """The tree with its period filled in."""
    return transform(node, lambda each: each.at(period) if isinstance(each, Param) else each)


def showing(node: N, partitions: tuple[str, ...]) -> N:
    """The tree with these partitions given to each scan of a stored table."""

    def fill(each: TreeNode) -> TreeNode:
        is_stored = isinstance(each, Scan) and not each.table.staged
        return replace(each, partitions=partitions) if is_stored else each  # type: ignore[type-var]

    return transform(node, fill)


def outputs_of(alias: str, columns: Iterable[Column]) -> tuple[Output, ...]:
    """A SELECT list that passes on these columns of the relation with `alias`."""
    return tuple(Output(each.name, Ref(alias, each.name, each.type)) for each in columns)


def outputs_for(values: Iterable[Expr]) -> tuple[Output, ...]:
    """A SELECT list of some values, for a reader who takes them by position."""
    return tuple(Output(f"hh_{n}", value) for n, value in enumerate(values))


def read(table: Table, partitions: tuple[str, ...] = (), columns: tuple[Column, ...] = ()) -> Select:
    """A SELECT of some columns of a table; by default, of all but the partition columns."""
    return Select(outputs_of("t", columns or table.columns), Scan(table, "t", partitions))


def renamed(body: Body, names: Sequence[str]) -> Body:
    """The same rows, with the columns named by position."""
    if isinstance(body, SetOp):
        return replace(body, parts=tuple(renamed(part, names) for part in body.parts))
    pairs = zip(names, body.outputs, strict=True)
    return replace(body, outputs=tuple(Output(name, output.value) for name, output in pairs))


def numbered(body: Body) -> Body:
    """For taking columns by position. Their own names may repeat, or be more than a server allows."""
    return renamed(body, [f"hh_{n}" for n in range(len(body.columns))])


def all_of(conditions: Sequence[Expr]) -> Expr | None:
    """The AND of some conditions. None if there are none."""
    if len(conditions) > 1:
        return Call("and", tuple(conditions), BOOLEAN)
    return conditions[0] if conditions else None


def conjuncts(condition: Expr | None) -> list[Expr]:
    """The inverse of `all_of`: the conditions that AND joins."""
    if isinstance(condition, Call) and condition.name == "and":
        return [part for arg in condition.args for part in conjuncts(arg)]
    return [condition] if condition else []
