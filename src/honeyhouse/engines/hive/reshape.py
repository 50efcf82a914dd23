"""Changes to a tree's shape that leave its meaning, for what the servers' grammars lack."""

from __future__ import annotations

from dataclasses import replace

from honeyhouse.hiveql import signatures, tree, types
from honeyhouse.hiveql.tree import (
    Call,
    Derived,
    Join,
    JoinKind,
    Lateral,
    Literal,
    Output,
    Query,
    Ref,
    Relation,
    Select,
)


def for_servers(query: Query) -> Query:
    """The query in a form that both Hive and Spark accept."""
    return tree.transform(query, _reshaped)


def without_anti_joins(query: Query) -> Query:
    """Each anti join as a left join whose matches are dropped, since Hive 4.0 has no syntax for one."""
    return tree.transform(query, lambda node: _unmatched(node) if isinstance(node, Select) else node)


def renamed(query: Query, cte: str, name: str) -> Query:
    """The query with a view of some name read in place of a CTE."""
    return tree.transform(
        query,
        lambda node: replace(node, name=name) if isinstance(node, tree.CteRef) and node.name == cte else node,
    )


def _reshaped(node: tree.TreeNode) -> tree.TreeNode:
    if isinstance(node, Call) and node.name == "cast" and node.type.is_nested:
        return _cast_inside(node)
    while isinstance(node, Select) and (inner := _mixed(node.source)):
        node = _enclosed(node, inner)
    if isinstance(node, Select) and node.order_by and isinstance(node.source, Join | Lateral):
        return _sorted_apart(node)
    return node


def _unmatched(select: Select) -> Select:
    join = select.source
    while isinstance(join, Join) and join.kind is not JoinKind.ANTI:
        join = join.left
    if not isinstance(join, Join):
        return select
    # The matches must go before any later join sees them, so the anti join gets a SELECT of its own.
    if join is not select.source:
        return without_anti_joins(Query(_enclosed(select, join))).body  # type: ignore[return-value]
    [alias] = aliases(join.right)
    used = {each for each in tree.walk(join.on) if isinstance(each, Ref)} if join.on else set()
    keys = sorted((Output(ref.name, ref) for ref in used if ref.source == alias), key=lambda key: key.name)
    matched = Output("hh_matched", Literal(1, types.INT))
    marked = Derived(Select((*keys, matched), join.right), alias)
    is_unmatched = Call("isnull", (Ref(alias, matched.name, types.INT),), types.BOOLEAN)
    where = tree.all_of([select.where, is_unmatched] if select.where else [is_unmatched])
    return _unmatched(replace(select, source=replace(join, kind=JoinKind.LEFT, right=marked), where=where))


def _sorted_apart(select: Select) -> tree.Body:
    """Hive refuses to sort by an output that has the name of a column on both sides of a join."""
    inner = tree.numbered(select)
    if inner.columns == select.columns:
        return select
    pairs = zip(select.columns, inner.columns, strict=True)
    outputs = tuple(Output(own.name, Ref("sorted", each.name, each.type)) for own, each in pairs)
    return Select(outputs, Derived(inner, "sorted"))


def _cast_inside(cast: Call) -> tree.TreeNode:
    """A cast of `array(...)`, `map(...)` or `named_struct(...)` as casts of its arguments."""
    built = cast.args[0]
    to = cast.type
    if not isinstance(built, Call) or built.name not in ("array", "map", "named_struct") or not built.args:
        return cast
    if built.name == "named_struct":
        wanted = [each for item in to.items for each in (types.STRING, item)]
    else:
        wanted = list(to.items) * len(built.args)
    args = (_reshaped(signatures.cast(arg, kind)) for arg, kind in zip(built.args, wanted, strict=False))
    return replace(built, args=tuple(args), type=to)  # type: ignore[arg-type]


def _mixed(relation: Relation | None) -> Relation | None:
    """A join under a LATERAL VIEW, which Hive cannot say, or the reverse, which Spark cannot."""
    if not isinstance(relation, Join | Lateral):
        return None
    sides = (relation.left, relation.right) if isinstance(relation, Join) else (relation.left,)
    for side in sides:
        if found := _mixed(side):
            return found
        if isinstance(side, Join | Lateral) and type(side) is not type(relation):
            return side
    return None


def aliases(relation: Relation | None) -> list[str]:
    """The names by which a FROM's columns are known."""
    if isinstance(relation, Join):
        if relation.kind.only_filters:
            return aliases(relation.left)
        return aliases(relation.left) + aliases(relation.right)
    if isinstance(relation, Lateral):
        return [*aliases(relation.left), relation.alias]
    return [relation.alias] if relation else []


def _enclosed(select: Select, inner: Relation) -> Select:
    """The SELECT with part of its FROM as a subquery, which gives the columns that are used outside it."""
    inside = aliases(inner)
    alias = f"{inside[-1]}_all"
    hole = tree.CteRef("", alias)
    outputs: dict[Ref, Output] = {}

    def outside(node: tree.TreeNode) -> tree.TreeNode:
        if not (isinstance(node, Ref) and node.source in inside):
            return node
        return Ref(alias, outputs.setdefault(node, Output(f"c{len(outputs)}", node)).name, node.type)

    select = tree.transform(tree.transform(select, lambda node: hole if node == inner else node), outside)
    body = Select(tuple(outputs.values()) or (Output("c0", Literal(1, types.INT)),), inner)
    return tree.transform(select, lambda node: Derived(body, alias) if node is hole else node)
