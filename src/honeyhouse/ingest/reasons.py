"""Counting a source's rejects by reason, for the Health page."""

from __future__ import annotations

from collections.abc import Iterable

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.state.files import RejectReason

# While a tally has every reason, a load can add to it without reading the older rejects.
_MOST_REASONS = 200
# Reasons that differ only in the value that they quote are one.
_COMMONEST = f"""
    SELECT kind, count(*) AS records, min(example) AS example
    FROM (
      SELECT regexp_replace(reason, '(?s)^([^"]*): ".*" ', '$1: "..." ') AS kind,
        concat(file, ':', line_no, ': ', reason) AS example
      FROM rejects
    ) kinds
    GROUP BY kind ORDER BY records DESC, kind LIMIT {_MOST_REASONS}
"""


def tally(engine: Engine, rejects: Staged | None) -> list[RejectReason]:
    """The reasons of some rejects, the commonest first."""
    if rejects is None:
        return []
    found = engine.query(bind_sql(_COMMONEST, SqlCatalog({"rejects": rejects.table})))
    return [RejectReason(*row) for row in plain.rows(found)]


def added(first: Iterable[RejectReason], second: Iterable[RejectReason]) -> list[RejectReason]:
    """The tally of two sets of rejects together."""
    by_kind = {each.kind: each for each in first}
    for each in second:
        if other := by_kind.get(each.kind):
            each = RejectReason(each.kind, each.records + other.records, min(each.example, other.example))
        by_kind[each.kind] = each
    return sorted(by_kind.values(), key=lambda each: (-each.records, each.kind))[:_MOST_REASONS]
