"""The types of the functions on text and bytes."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.hiveql import types
from honeyhouse.hiveql.signatures import Function, Mismatch, Typed, cast, define, takes
from honeyhouse.hiveql.tree import Expr
from honeyhouse.hiveql.types import STRING, Type

_CONCAT = "string, string* -> string | binary, binary* -> binary"
_TEXTS = types.array(STRING)


def _concat(args: Sequence[Expr]) -> Typed:
    fitted, result = takes(_CONCAT)(args)
    if all(arg.type.name in ("char", "varchar") for arg in args):
        name = "char" if all(arg.type.name == "char" for arg in args) else "varchar"
        length = sum(arg.type.precision for arg in args)
        result = Type(name, length) if length <= (255 if name == "char" else 65535) else STRING
    return fitted, result


def _recase(args: Sequence[Expr]) -> Typed:
    if len(args) == 1 and args[0].type.is_text:
        return args, args[0].type
    return takes("string -> string")(args)


def _concat_ws(args: Sequence[Expr]) -> Typed:
    if len(args) < 2 or args[0].type.is_nested or any(arg.type.name in ("map", "struct") for arg in args):
        raise Mismatch("a separator, and then strings or arrays of strings")
    return [cast(arg, _TEXTS if arg.type.is_nested else STRING) for arg in args], STRING


def _of_text(forms: str) -> Function:
    """A function that Hive gives another meaning on numbers and dates, so they are not cast."""

    def resolve(args: Sequence[Expr]) -> Typed:
        if args and args[0].type not in (STRING, types.VOID):
            raise Mismatch("a string")
        return takes(forms)(args)

    return Function(forms, resolve)


STRINGS = define(
    {
        "length octet_length": "string -> int | binary -> int",
        "lower upper": Function("string -> string", _recase),
        "initcap reverse soundex quote": "string -> string",
        "trim ltrim rtrim": "string, string? -> string",
        "concat": Function(_CONCAT, _concat),
        "concat_ws": Function("string, string or array<string>* -> string", _concat_ws),
        "substr": "string, int, int? -> string | binary, int, int? -> binary",
        "substring_index": "string, string, int -> string",
        "instr find_in_set levenshtein": "string, string -> int",
        "locate": "string, string, int? -> int",
        "repeat": "string, int -> string",
        "space": "int -> string",
        "lpad rpad": "string, int, string -> string",
        "replace translate regexp_replace": "string, string, string -> string",
        "split": "string, string -> array<string>",
        "regexp_extract": "string, string, int? -> string",
        "str_to_map": "string, string?, string? -> map<string,string>",
        "ascii": "string -> int",
        "chr": "bigint -> string | double -> string",
        "elt": "int, string, string* -> string",
        "format_number": "number, int -> string | number, string -> string",
        "printf": "string, primitive* -> string",
    }
)

DOCUMENTS = define(
    {
        "get_json_object": "string, string -> string",
        "parse_url": "string, string, string? -> string",
    }
)

CODES = define(
    {
        "hash": "any, any* -> int",
        "md5 sha1": "string -> string | binary -> string",
        "sha2": "string, int! -> string | binary, int! -> string",
        "crc32": "string -> bigint | binary -> bigint",
        "hex": "bigint -> string | string -> string | binary -> string",
        "unhex unbase64": "string -> binary",
        "base64": "binary -> string",
        "encode": "string, string -> binary",
        "decode": "binary, string -> string",
        "uuid": "-> string",
        "mask": _of_text("string, string!?, string!?, string!? -> string"),
        "mask_first_n mask_last_n mask_show_first_n mask_show_last_n": _of_text(
            "string, int!?, string!?, string!?, string!? -> string"
        ),
        "mask_hash": _of_text("string -> string"),
    }
)
