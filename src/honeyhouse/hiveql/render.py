"""The typed tree as SQL. Engines subclass this for their own names, values and calls."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.tree import Body, Expr, JoinKind, Order, Query, Relation, Select


class Renderer(ABC):
    """Writes the clauses that all dialects share. A subclass supplies the abstract methods."""

    joins: ClassVar[dict[JoinKind, str]] = {
        JoinKind.INNER: "JOIN",
        JoinKind.LEFT: "LEFT JOIN",
        JoinKind.RIGHT: "RIGHT JOIN",
        JoinKind.FULL: "FULL JOIN",
    }

    @abstractmethod
    def name(self, name: str) -> str:
        """An identifier, quoted."""

    @abstractmethod
    def literal(self, literal: tree.Literal) -> str:
        """A constant, written so that the engine gives it the literal's type."""

    @abstractmethod
    def call(self, call: tree.Call, over: str = "") -> str:
        """A function or an operator. `over` is a window call's OVER clause, with a space before it."""

    @abstractmethod
    def scan(self, scan: tree.Scan) -> str:
        """The rows of a scan, without its alias."""

    @abstractmethod
    def lateral(self, lateral: tree.Lateral) -> str:
        """A LATERAL VIEW, together with the relation on its left."""

    @recursive
    def query(self, query: Query) -> str:
        """A whole statement, with its CTEs."""
        ctes = ",\n".join(f"{cte.name} AS ({self.body(cte.body)})" for cte in query.ctes)
        return (f"WITH {ctes}\n" if ctes else "") + self.body(query.body)

    def body(self, body: Body) -> str:
        """A SELECT, or a set operation over several."""
        if isinstance(body, tree.SetOp):
            return f"\n{body.operator} ".join(f"({self.body(part)})" for part in body.parts)
        return self.select(body)

    def select(self, select: Select) -> str:
        """One SELECT, with the clauses that it has."""
        outputs = ", ".join(f"{self.value(each.value)} AS {self.name(each.name)}" for each in select.outputs)
        clauses = {
            "SELECT DISTINCT" if select.distinct else "SELECT": outputs,
            "FROM": select.source and self.relation(select.source),
            "WHERE": select.where and self.value(select.where),
            "GROUP BY": self.grouping(select),
            "HAVING": select.having and self.value(select.having),
            "ORDER BY": self.orders(select.order_by),
            "LIMIT": select.limit is not None and str(select.limit),
            "OFFSET": select.offset and str(select.offset),
        }
        return "\n".join(f"{keyword} {text}" for keyword, text in clauses.items() if text)

    def grouping(self, select: Select) -> str:
        """What follows GROUP BY. Empty if there are no keys."""
        keys = [self.value(key) for key in select.group_by]
        if not select.grouping_sets:
            return ", ".join(keys)
        sets = (f"({', '.join(keys[at] for at in each)})" for each in select.grouping_sets)
        return f"GROUPING SETS ({', '.join(sets)})"

    def orders(self, orders: tuple[Order, ...]) -> str:
        """What follows ORDER BY. Engines differ on where NULLs go, so that is always said."""
        return ", ".join(
            f"{each.key if isinstance(each.key, int) else self.value(each.key)}"
            f"{' DESC' if each.descending else ''} NULLS {'FIRST' if each.nulls_first else 'LAST'}"
            for each in orders
        )

    def relation(self, relation: Relation) -> str:
        """What follows FROM."""
        match relation:
            case tree.Scan():
                return f"{self.scan(relation)} {relation.alias}"
            case tree.CteRef():
                return f"{relation.name} {relation.alias}"
            case tree.Derived():
                return f"({self.body(relation.body)}) {relation.alias}"
            case tree.Lateral():
                return self.lateral(relation)
            case tree.Join():
                on = self.value(relation.on) if relation.on else "TRUE"
                left = self.relation(relation.left)
                right = self.relation(relation.right)
                return f"{left}\n{self.joins[relation.kind]} {right} ON {on}"

    def value(self, value: Expr) -> str:
        """An expression that needs no parentheses around it."""
        match value:
            case tree.Ref():
                return f"{value.source}.{self.name(value.name)}"
            case tree.Literal():
                return self.literal(value)
            case tree.Call():
                try:
                    return self.call(value)
                except SqlError as error:
                    raise error.at(line=value.line) from None
            case tree.Over():
                return self.call(value.call, f" OVER ({self.window(value)})")
            case tree.Subquery():
                rows = f"({self.body(value.body)})"
                if value.operand:
                    return f"({self.value(value.operand)} IN {rows})"
                return f"(EXISTS {rows})" if value.kind == "exists" else rows
        raise AssertionError("a Param reached an engine: call tree.at_period first")

    def window(self, over: tree.Over) -> str:
        """What goes between the brackets of OVER."""
        keys = ", ".join(map(self.value, over.partition_by))
        orders = self.orders(over.order_by)
        parts = (keys and f"PARTITION BY {keys}", orders and f"ORDER BY {orders}", over.frame)
        return " ".join(filter(None, parts))
