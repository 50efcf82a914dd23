"""Arrays, maps and structs, and the table functions over them."""

from __future__ import annotations

from honeyhouse.engines.duckdb.spelling import Rewrite, Site, name


def _index(site: Site) -> str:
    if site.types[0].name == "map":
        return "map_extract_value({0}, {1})"
    return "list_extract({0}, CASE WHEN {1} >= 0 THEN CAST({1} AS BIGINT) + 1 END)"


def _map(site: Site) -> str:
    keys, values = ", ".join(site.each()[::2]), ", ".join(site.each()[1::2])
    return f"CAST(map([{keys}], [{values}]) AS {site.result})"


def _named_struct(site: Site) -> str:
    pairs = zip(site.call.type.fields, site.each()[1::2], strict=True)
    return f"struct_pack({', '.join(f'{name(field)} := {value}' for field, value in pairs)})"


def _explode(site: Site) -> str:
    if site.types[0].name == "map":
        return "map_entries({0})"
    return "list_transform({0}, lambda item: struct_pack(col := item))"


REWRITES: dict[str, Rewrite] = {
    "index": _index,
    "field": lambda site: f"struct_extract_at({{0}}, {site.types[0].fields.index(site.constant(1)) + 1})",
    "size": lambda site: (
        f"CAST(coalesce({'len' if site.types[0].name == 'array' else 'cardinality'}({{0}}), -1) AS INT)"
    ),
    "array": lambda site: f"CAST([{', '.join(site.each())}] AS {site.result})",
    "map": _map,
    "named_struct": _named_struct,
    "sort_array": "list_sort({0}, 'ASC', 'NULLS FIRST')",
    "explode": _explode,
}
