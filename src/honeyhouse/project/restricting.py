"""A role's rules for tables, in the form that the binder applies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import grouping, tree, types
from honeyhouse.hiveql.expressions import Expressions, SqlCatalog
from honeyhouse.hiveql.formula import no_subquery, parse_formula
from honeyhouse.hiveql.functions import is_volatile
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.restriction import Restriction, Rule
from honeyhouse.hiveql.scope import FromItem, Scope
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Call, Expr
from honeyhouse.roles import Role
from honeyhouse.scripts.library import Library, Macro, PythonFunction


@dataclass(frozen=True)
class RowCondition:
    """A rule's `rows`. It may call the project's `functions`, and none that the reader's script defines."""

    text: str
    user: str
    functions: Mapping[str, Macro | PythonFunction]

    @recursive
    def __call__(self, table: Table, alias: str) -> Expr:
        catalog = SqlCatalog({}, functions={**self.functions, "current_user": self._current_user})
        scope = Scope([FromItem.of(table.name.rpartition(".")[2], table.name, alias, table.all_columns)])
        condition = Expressions(catalog, scope, no_subquery).bind(parse_formula(self.text))
        grouping.check_placement(condition, "a condition on rows")
        if condition.type != types.BOOLEAN:
            raise SqlError("this is not a condition", remedy="Write it as brand = 'north'.")
        if is_volatile(condition):
            raise SqlError("a random value or the time of day cannot choose rows", remedy="Use current_date.")
        # Its lines are not those of the reader's SQL.
        return tree.transform(
            condition, lambda node: replace(node, line=None) if isinstance(node, Call) else node
        )

    def _current_user(self, args: Sequence[Expr], catalog: SqlCatalog) -> Expr:
        if args:
            raise SqlError("current_user takes no arguments")
        # With nobody signed in, as for a mailed report, it equals nothing.
        return tree.Literal(self.user or None, types.STRING)


def restricted(library: Library, role: Role, own_tables: Iterable[str]) -> Library:
    """A branch of a project's library, in which only a role's tables can be read, and its `own_tables`."""
    rules = {name: Rule() for name in own_tables}
    for name, rule in role.allowed.tables.items():
        rows = RowCondition(rule.rows, role.user, library.functions) if rule.rows else None
        rules[name] = Rule(rows, frozenset(rule.hide))
    return replace(library.branch(), restriction=Restriction(role.name, rules, library.tables))
