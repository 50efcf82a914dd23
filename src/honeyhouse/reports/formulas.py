"""A panel's formulas, bound and typed by the HiveQL binder. `formula_sql` makes SQL of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from sqlglot import exp

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import grouping, syntax, tree, types
from honeyhouse.hiveql.expressions import NULL, Expressions, SqlCatalog
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.scope import FromItem, Scope
from honeyhouse.hiveql.signatures import as_condition
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.tables import Column, Table

FUNCTIONS = ("sum", "avg", "min", "max", "count", "last", "if", "coalesce")
# True of the rows in the range's last period. `last(x)` is bound as `sum(if(IS_LATEST, x, NULL))`.
IS_LATEST = tree.Ref("range", "is_latest", types.BOOLEAN)
_TABLE_ALIAS = "published"


@lru_cache(maxsize=4096)
@recursive
def bind_value(formula: str, table: Table, withheld: frozenset[str] = frozenset()) -> tree.Expr:
    """A formula over the columns of a published table, as a typed tree."""
    columns = [as_published(column) for column in table.all_columns if not column.hidden]
    scope = Scope([FromItem.of("", table.name, _TABLE_ALIAS, columns, withheld)])
    binder = Expressions(SqlCatalog({}, functions={"last": _last}), scope, _no_subquery)
    value = binder.bind(_parse(formula))
    grouping.check_placement(value, "a report", ("aggregate",))
    return value


def bind_condition(formula: str, table: Table, withheld: frozenset[str] = frozenset()) -> tree.Expr:
    """A panel's `where`, as a typed tree."""
    condition = bind_value(formula, table, withheld)
    if grouping.has_aggregate(condition):
        raise ProjectError("where picks rows, so it cannot hold an aggregate")
    return as_condition(condition)


def require_combined(value: tree.Expr) -> None:
    """Refuse a column outside any aggregate, in a value that stands for several rows."""
    bare = grouping.ungrouped(value, (), [_TABLE_ALIAS])
    if bare:
        raise ProjectError(
            f'say how "{bare.name}" is combined over several rows',
            remedy=f"Write sum({bare.name}) if it adds up, or else avg, last, min or max.",
        )


def cannot_compute(what: str) -> ProjectError:
    """The error for HiveQL that is sound, and that a report does not have."""
    return ProjectError(f"a report cannot compute {what}", remedy="Make it a column of the task.")


def as_published(column: Column) -> Column:
    """To a formula, a column that is neither a number nor a boolean is text, as SQLite stores it."""
    if column.type.is_float:
        return Column(column.name, types.DOUBLE)
    if column.type.is_integer:
        return Column(column.name, types.BIGINT)
    if column.type.is_numeric or column.type == types.BOOLEAN:
        return column
    return Column(column.name, types.STRING)


def _parse(formula: str) -> Syntax:
    match syntax.parse(f"SELECT {formula}"):
        case [exp.Select() as select] if len(select.expressions) == 1:
            syntax.only(select, "expressions")
            parsed: Syntax = select.expressions[0]
            for node in parsed.walk():
                _screen(node)
            return parsed
    raise ProjectError("this is not one formula", remedy="Write several as a list, between [ and ].")


def _screen(node: Syntax) -> None:
    """Refuse what the typed tree would no longer show, or the binder would give the wrong advice on."""
    match node:
        case exp.Alias():
            raise ProjectError("a formula has no AS", remedy=f"Write values: {{{node.alias}: FORMULA}}.")
        case exp.Literal() if node.is_string and node.name.startswith("{{") and node.name.endswith("}}"):
            raise ProjectError("a report has no Jinja", remedy="The page's range picks the days.")
        case exp.Anonymous() if node.name.lower() not in FUNCTIONS:
            raise ProjectError(
                f'a report has no function "{node.name.lower()}"',
                remedy=f"It has {', '.join(FUNCTIONS)}. Make anything else a column of the task.",
            )
        case exp.Cast():
            raise cannot_compute(node.sql("hive"))


def _last(args: Sequence[tree.Expr], catalog: SqlCatalog) -> tree.Expr:
    if len(args) != 1:
        raise ProjectError(f"last does not take {len(args)} arguments")
    return call("sum", call("if", IS_LATEST, args[0], NULL))


def _no_subquery(node: Syntax, scope: Scope) -> tree.Body:
    raise cannot_compute("a subquery")
