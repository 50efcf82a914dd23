"""Arrays, maps and structs, and the table functions over them, which give a struct for each row."""

from __future__ import annotations

from honeyhouse.engines.duckdb.rewrites.casts import conversion
from honeyhouse.engines.duckdb.rewrites.strings import joined
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, compose, let, name
from honeyhouse.hiveql.tree import Literal
from honeyhouse.hiveql.types import BOOLEAN, STRING


def distinct(items: str) -> str:
    """A list's distinct items, in the order in which they first come. list_distinct keeps none."""
    ranked = f"list_sort(list_transform({items}, lambda item, n: struct_pack(item := item, n := n)))"
    firsts = "list_filter(ranked, lambda each, n: n = 1 OR ranked[n - 1].item IS DISTINCT FROM each.item)"
    in_order = (
        f"list_sort(list_transform({firsts}, lambda each: struct_pack(n := each.n, item := each.item)))"
    )
    return let("ranked", ranked, f"list_transform({in_order}, lambda each: each.item)")


def _index(call: DuckDBCall) -> str:
    if call.types[0].name == "map":
        return "map_extract_value({0}, {1})"
    return "list_extract({0}, CASE WHEN {1} >= 0 THEN CAST({1} AS BIGINT) + 1 END)"


def _field(call: DuckDBCall) -> str:
    given = call.types[0]
    if given.name == "struct":
        return f"struct_extract_at({{0}}, {given.fields.index(call.constant(1)) + 1})"
    position = given.items[0].fields.index(call.constant(1)) + 1
    return f"list_transform({{0}}, lambda item: struct_extract_at(item, {position}))"


def _map(call: DuckDBCall) -> str:
    keys, values = (f"[{', '.join(call.placeholders()[at::2])}]" for at in (0, 1))
    given = call.node.args[::2]
    if not all(isinstance(key, Literal) for key in given) or len(set(given)) < len(given):
        # A repeated key keeps its first place and its last value.
        last = f"list_reverse({values})[list_position(list_reverse({keys}), key)]"
        keys = distinct(keys)
        values = f"list_transform({keys}, lambda key: {last})"
    return f"CAST(map({keys}, {values}) AS {call.sql_type})"


def _packed(fields: tuple[str, ...], values: list[str]) -> str:
    return (
        f"struct_pack({', '.join(f'{name(f)} := {value}' for f, value in zip(fields, values, strict=True))})"
    )


def _array_join(call: DuckDBCall) -> str:
    kind = call.types[0].items[0]
    item = "CAST(item AS VARCHAR)" if kind == BOOLEAN else compose(conversion(kind, STRING), "item")
    items = (
        f"list_transform({{0}}, lambda item: coalesce({item}, {'{2}' if len(call.types) > 2 else 'NULL'}))"
    )
    return f"CASE WHEN len({{0}}) > 0 THEN {joined(items, call, 1)} END"


def _sort_array_by(call: DuckDBCall) -> str:
    names = [call.constant(at).lower() for at in range(1, len(call.types))]
    order = names.pop() if len(names) > 1 and names[-1] in ("asc", "desc") else "asc"
    # Equal items stay in their order. DuckDB sorts a struct's NULLs last, and Hive first.
    keys = ", ".join(f"item.{name(field)} IS NOT NULL, item.{name(field)}" for field in names)
    position = "-n" if order == "desc" else "n"
    keyed = f"list_transform({{0}}, lambda item, n: row({keys}, {position}))"
    return f"list_select({{0}}, list_grade_up({keyed}, '{order}'))"


def _filtered_by_membership(keep: str) -> str:
    kept = distinct(f"list_filter({{0}}, lambda other: list_position({{1}}, other) IS {keep})")
    return f"CASE WHEN {{1}} IS NOT NULL THEN {kept} END"


def _explode(call: DuckDBCall) -> str:
    if call.types[0].name == "map":
        return "map_entries({0})"
    return "list_transform({0}, lambda item: struct_pack(col := item))"


def _stack(call: DuckDBCall) -> str:
    fields = call.type.fields
    values = call.placeholders(1)
    rows = (_packed(fields, values[at : at + len(fields)]) for at in range(0, len(values), len(fields)))
    return f"[{', '.join(rows)}]"


REWRITES: dict[str, Rewrite] = {
    "index": _index,
    "field": _field,
    "size": lambda call: (
        f"CAST(coalesce({'len' if call.types[0].name == 'array' else 'cardinality'}({{0}}), -1) AS INT)"
    ),
    "array": lambda call: f"CAST([{', '.join(call.placeholders())}] AS {call.sql_type})",
    "map": _map,
    "struct": lambda call: _packed(call.type.fields, call.placeholders()),
    "named_struct": lambda call: _packed(call.type.fields, call.placeholders()[1::2]),
    "map_keys": "coalesce(map_keys({0}), [])",
    "map_values": "coalesce(map_values({0}), [])",
    "array_contains": "coalesce(list_contains({0}, {1}), FALSE)",
    "array_remove": (
        "CASE WHEN len({0}) = 0 OR {1} IS NOT NULL THEN list_filter({0},"
        " lambda item: item IS DISTINCT FROM {1}) END"
    ),
    "sort_array": "list_sort({0}, 'ASC', 'NULLS FIRST')",
    "sort_array_by": _sort_array_by,
    "array_distinct": distinct("{0}"),
    "array_min": "list_min({0})",
    "array_max": "list_max({0})",
    "array_slice": (
        "CASE WHEN {1} + {2} > len({0}) OR len({0}) = 0 THEN {0}[:0]"
        " WHEN {0} IS NOT NULL AND least({1}, {2}) < 0 THEN error('Hive:"
        " array_slice takes no negative number')"
        " ELSE {0}[{1} + 1 : {1} + {2}] END"
    ),
    "array_join": _array_join,
    "array_union": (
        f"CASE WHEN {{0}} IS NOT NULL AND {{1}} IS NOT NULL THEN {distinct('list_concat({0}, {1})')} END"
    ),
    "array_intersect": _filtered_by_membership("NOT NULL"),
    "array_except": _filtered_by_membership("NULL"),
    "explode": _explode,
    "posexplode": "list_transform({0}, lambda item, n: struct_pack(pos := CAST(n - 1 AS INT), val := item))",
    "inline": "{0}",
    "stack": _stack,
}
