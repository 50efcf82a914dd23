"""Binding of a call with OVER: its window, named or written out, and its frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from sqlglot import exp

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import functions, types
from honeyhouse.hiveql.syntax import Syntax, only
from honeyhouse.hiveql.tree import Call, Expr, Order, Over


def bind_over(
    node: exp.Window,
    named: Mapping[str, Syntax],
    bind: Callable[[Syntax], Expr],
    bind_key: Callable[[Syntax], Order],
) -> Over:
    """`named` are the windows of the SELECT's WINDOW clause."""
    only(node, "this", "partition_by", "order", "spec", "alias", "over")
    function = bind(node.this)
    if not isinstance(function, Call) or functions.kind_of(function) not in ("aggregate", "window"):
        raise SqlError("OVER goes after an aggregate or a window function")
    clauses = _clauses(node, named, ())
    order = clauses["order"].expressions if "order" in clauses else []
    keys = tuple(map(bind_key, order))
    frame = _frame(clauses["spec"]) if "spec" in clauses else None
    if frame and re.match(r"RANGE.*\d", frame):
        kinds = [key.key.type for key in keys if not isinstance(key.key, int)]
        if len(kinds) != 1 or not (kinds[0].is_numeric or kinds[0] == types.DATE):
            raise SqlError(
                "RANGE with a distance needs one ORDER BY key, a number or a date",
                remedy="Order by to_date(...) for days, or by unix_timestamp(...) for seconds.",
            )
    return Over(function, tuple(map(bind, clauses.get("partition_by", []))), keys, frame)


def _clauses(node: Syntax, named: Mapping[str, Syntax], seen: tuple[str, ...]) -> dict[str, Any]:
    own = {key: value for key, value in node.args.items() if value}
    if not (name := node.alias.lower()):
        return own
    if name not in named or name in seen:
        raise SqlError(f'the window "{name}" is not defined', remedy=suggest(name, named))
    return _clauses(named[name], named, (*seen, name)) | own


def _frame(spec: exp.WindowSpec) -> str:
    only(spec, "kind", "start", "start_side", "end", "end_side")
    bounds = []
    for edge in ("start", "end"):
        bound = spec.args.get(edge) or "CURRENT ROW"
        if not isinstance(bound, str) and not bound.is_int:
            raise SqlError("a window's bounds must be whole numbers")
        bounds.append(
            f"{bound if isinstance(bound, str) else bound.name} {spec.text(f'{edge}_side')}".strip()
        )
    return f"{spec.text('kind')} BETWEEN {bounds[0]} AND {bounds[1]}".upper()
