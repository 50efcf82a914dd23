"""Which queries the first release joined wrongly, so that an upgrade rebuilds their tasks and no others.

That release applied joins in the order of their offsets in the text. A view's text lies in another
file, so a join to a view could come too early. Such a task gets `MARKER` in its code, which makes what
was stored stale. This is the only use of offsets, and it never decides a query's rows.
"""

from __future__ import annotations

from itertools import combinations

from sqlglot import exp

from honeyhouse.hiveql.syntax import Syntax

MARKER = "joins in written order"


def was_joined_wrongly(statement: Syntax) -> bool:
    """Whether a query, with its views written out, had another meaning in the first release."""
    return any(map(_has_changed, statement.find_all(exp.Select)))


def _has_changed(select: exp.Select) -> bool:
    steps = select.args.get("joins") or []
    if select.meta.get("from_first") and any(isinstance(step, exp.Join) for step in steps):
        # The joins of `FROM view JOIN ... SELECT` were left out altogether.
        return True
    # Other joins and lateral views treat each left row on its own, so they give the same rows in any
    # order. Only the order of the columns under `*` differs.
    has_star = any(isinstance(item, exp.Star) for item in select.expressions)
    ranked = [(_old_rank(step), step.text("side") in ("RIGHT", "FULL")) for step in steps]
    return any(
        later_rank < rank and (has_star or keeps_right or later_keeps_right)
        for (rank, keeps_right), (later_rank, later_keeps_right) in combinations(ranked, 2)
    )


def _old_rank(step: Syntax) -> tuple[int, bool]:
    offsets = (node.meta["start"] for node in step.dfs() if "start" in node.meta)
    return min(offsets, default=0), isinstance(step, exp.Join)
