"""Hashes, encodings and masks."""

from __future__ import annotations

from honeyhouse.engines.duckdb.fallbacks.codes import codec
from honeyhouse.engines.duckdb.rewrites.numbers import wrapped
from honeyhouse.engines.duckdb.sqltext import DuckDBCall, Rewrite, let
from honeyhouse.hiveql.types import BINARY, INT, Type

_LOW_BITS = 2**32 - 1


def _bytes(call: DuckDBCall) -> str:
    return "{0}" if call.types[0] == BINARY else "encode({0})"


def _folded(bits: str) -> str:
    return f"xor({bits} >> 32, {bits})"


def _combined(hashes: str) -> str:
    return f"list_reduce({hashes}, lambda total, each: (total * 31 + each) & {_LOW_BITS}, CAST(0 AS BIGINT))"


def _hash_code(call: DuckDBCall, value: str, kind: Type) -> str:
    """Java's hashCode as Hive defines it for each type, without a sign."""
    if kind.name == "array":
        code = _combined(f"list_transform({value}, lambda item: {_hash_code(call, 'item', kind.items[0])})")
    elif kind.name == "struct":
        fields = (
            _hash_code(call, f"struct_extract_at({value}, {n})", t) for n, t in enumerate(kind.items, 1)
        )
        code = _combined(f"[{', '.join(fields)}]")
    elif kind.name == "map":
        key, item = (
            _hash_code(call, f"entry.{n}", t) for n, t in zip(("key", "value"), kind.items, strict=True)
        )
        code = f"list_sum(list_transform(map_entries({value}), lambda entry: xor({key}, {item})))"
    else:
        codes = {
            **dict.fromkeys(("void", "boolean", "tinyint", "smallint", "int"), value),
            "bigint": _folded(value),
            "float": f"py_float_bits({value}, 32)",
            "double": let("bits", f"py_float_bits({value}, 64)", _folded("bits")),
            "string": f"py_hash(encode({value}), 0)",
            "varchar": f"py_hash(encode({value}), 1)",
            "char": f"py_hash(encode(rtrim({value}, ' ')), 1)",
            "binary": f"py_hash({value}, 1)",
            "decimal": f"py_hash_decimal(CAST({value} AS VARCHAR))",
            "timestamp": f"py_hash_timestamp(epoch_us({value}))",
            "date": f"{value} - DATE '1970-01-01'",
        }
        if kind.name not in codes:
            raise call.refusal(f"of an {kind.name}", "CAST it to STRING.")
        code = codes[kind.name]
    return f"(coalesce(CAST({code} AS BIGINT), 0) & {_LOW_BITS})"


def _hash(call: DuckDBCall) -> str:
    codes = [_hash_code(call, arg, kind) for arg, kind in zip(call.placeholders(), call.types, strict=True)]
    return wrapped(_combined(f"[{', '.join(codes)}]") if len(codes) > 1 else codes[0], INT)


def _sha2(call: DuckDBCall) -> str:
    bits = call.known(1)
    if bits in (0, 256):
        return "sha256({0})"
    return f"py_sha2({_bytes(call)}, {bits})" if bits in (1, 224, 384, 512) else "CAST(NULL AS VARCHAR)"


def _recode(call: DuckDBCall) -> str:
    if isinstance(charset := call.known(1), str):
        codec(charset)
    return f"py_{call.name}({{0}}, {{1}})"


def _mask(call: DuckDBCall) -> str:
    counted = call.name != "mask"
    count = "coalesce({1}, 4)" if counted and len(call.types) > 1 else "4"
    masks = [f"coalesce({arg}, '')" for arg in call.placeholders(2 if counted else 1)] + ["''"] * 3
    return f"py_mask('{call.name}', {{0}}, {count}, [{', '.join(masks[:3])}])"


REWRITES: dict[str, Rewrite] = {
    "hash": _hash,
    "md5": "md5({0})",
    "sha1": "sha1({0})",
    "sha2": _sha2,
    "crc32": lambda call: f"py_crc32({_bytes(call)})",
    "hex": "hex({0})",
    "unhex": "py_unhex({0})",
    "base64": "base64({0})",
    "unbase64": "py_unbase64({0})",
    "encode": _recode,
    "decode": _recode,
    "uuid": "CAST(uuid() AS VARCHAR)",
    **dict.fromkeys(("mask", "mask_first_n", "mask_last_n", "mask_show_first_n", "mask_show_last_n"), _mask),
    "mask_hash": "sha256({0})",
}
