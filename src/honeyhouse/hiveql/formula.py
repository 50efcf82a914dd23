"""HiveQL that is one value, as a file of metrics or a role has it."""

from __future__ import annotations

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax, tree
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.syntax import Syntax


def parse_formula(formula: str) -> Syntax:
    """One expression, which reads no other table."""
    match syntax.parse(f"SELECT {formula}"):
        case [exp.Select() as select] if len(select.expressions) == 1:
            syntax.only(select, "expressions")
            parsed: Syntax = select.expressions[0]
            if parsed.is_star:
                raise SqlError("* is not one value")
            if isinstance(parsed, exp.Alias):
                raise SqlError(f'"{parsed.alias}" is one word too many', remedy="A formula has no AS.")
            if parsed.find(exp.Select):
                raise SqlError("a formula cannot hold a query", remedy="Join the tables in a task.")
            if any(each.name.startswith("{{") for each in parsed.find_all(exp.Literal)):
                raise SqlError(
                    "a formula has no Jinja",
                    remedy="A question's range picks its days, and current_date is today.",
                )
            return parsed
    raise SqlError("this is not one formula")


def no_subquery(node: Syntax, scope: Scope) -> tree.Body:
    """What binds a formula's subqueries."""
    raise SqlError("a formula cannot hold a query")
