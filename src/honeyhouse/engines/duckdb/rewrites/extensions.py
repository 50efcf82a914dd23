"""The functions of `hiveql.functions.extensions`."""

from __future__ import annotations

from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, let, text
from honeyhouse.hiveql.functions.extensions import ESCAPED_CHARACTER


def _url_decode(call: DuckDBCall) -> str:
    """DuckDB's own fails on bytes that are not UTF-8. Such a text is decoded a character at a time."""
    pieces = f"regexp_extract_all(url, {text(f'{ESCAPED_CHARACTER}|[^%]+|%')})"
    piece_by_piece = f"array_to_string(list_transform({pieces}, lambda piece: url_decode(piece)), '')"
    # The argument stays outside `try`, which takes no aggregate or subquery.
    return let("url", "{0}", f"coalesce(try(url_decode(url)), {piece_by_piece})")


REWRITES: dict[str, Rewrite] = {
    "url_decode": _url_decode,
}
