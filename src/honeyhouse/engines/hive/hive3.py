"""The typed tree as Hive 3.1's SQL, with Hive 4's answers. What cannot be given those is refused by name."""

from __future__ import annotations

import re
from dataclasses import replace

from honeyhouse.engines.hive import calls, intrinsics, jsontext, reshape, times
from honeyhouse.engines.hive.renderer import HiveRenderer
from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, replaced
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import datepatterns, tree
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.types import Type

LACKING = frozenset(
    """
    sinh cosh tanh quote percentile_cont percentile_disc array_distinct array_except array_intersect
    array_join array_max array_min array_remove array_slice array_union
    """.split()  # noqa: SIM905
)

# The fields of a date pattern that Java's old formatter prints as its new one does.
_SHOWN = re.compile("y{1,4}|YYYY|M{1,4}|[dHhKkmsw]{1,2}|W|D{1,3}|E{1,4}|a|SSS|Z|X{1,3}")
_NO_SUCH_DAY = rf"(?s)\A\s*(?!{jsontext.DATE}(?!\d))\d{{4}}-\d\d?-\d\d?(?!\d).*"
_BLANK_ENDS = r"\A[\x00- ]+|[\x00- ]+\z"
_LINE_ENDS = "\n\r\x85\u2028\u2029"
_STAND_INS = "\uf8f0\uf8f1\uf8f2\uf8f3\uf8f4"


def refusal(what: str) -> SqlError:
    """The error for something that Hive 3.1 lacks, or answers differently."""
    return SqlError(f"{what} is not supported on Hive 3.1", remedy="Say it another way, or use Hive 4.")


def _if_day_exists(value: str) -> str:
    """A text, or none of it if it begins with a day such as 30 February, which would be read as in March."""
    return replaced(value, (_NO_SUCH_DAY, ""))


def _parse_time(call: HiveCall) -> str:
    return times.TimeParser(call.args[0], call.constant(1), checked=_if_day_exists).timestamp


def _hash(call: HiveCall) -> str:
    if any("timestamp" in str(kind) for kind in call.types):
        raise refusal('"hash" of a timestamp')
    return calls.hash_of(call)


def _cast(call: HiveCall) -> str:
    value = call.args[0]
    source = call.types[0]
    to = call.type
    if source.is_interval and to.is_text:
        raise refusal(f"a cast from {source} to {to}")
    if source.is_text and to.is_temporal:
        return times.from_text(_if_day_exists(value), to)
    if source.is_text and to.name == "decimal":
        value = replaced(value, (_BLANK_ENDS, ""))
    elif source.name == "decimal" and to.is_text:
        # Its cast holds only 20 whole digits, and it leaves out the zeros at the end.
        padded = f"concat({value}, '.{'0' * source.scale}')"
        value = replaced(padded, (r"(\.\d+)\.", "$1"), (rf"(\.\d{{{source.scale}}})\d*", "$1"), (r"\.$", ""))
    return calls.hive_cast(replace(call, args=[value]))


def _like(call: HiveCall) -> str:
    """Here _ and % match no line end, unless the pattern is plain."""
    sides = call.args
    if not calls.is_plain_pattern(call.node.args[1]):
        sides = [f"translate({side}, {text(_LINE_ENDS)}, {text(_STAND_INS)})" for side in sides]
    return f"({sides[0]} LIKE {sides[1]})"


def _unless_padded(call: HiveCall) -> str:
    if call.type.name == "char":
        raise refusal(f'"{call.name}" of a char')
    return call.as_written


def _trim(call: HiveCall) -> str:
    if len(call.args) > 1:
        raise refusal(f'"{call.name}" of other characters than spaces')
    return call.as_written


def _is_null(value: str, kind: Type) -> str:
    """Its optimizer believes that no array, map or struct is ever NULL."""
    if kind.name == "struct":
        if "map<" in str(kind):
            raise refusal("asking whether a struct that holds a map is NULL")
        # No array contains a NULL.
        return f"(NOT array_contains(array({value}), {value}))"
    return f"(size({value}) < 0)" if kind.is_nested else f"({value} IS NULL)"


def _is_not_null(call: HiveCall) -> str:
    [value] = call.args
    [kind] = call.types
    return f"(NOT {_is_null(value, kind)})" if kind.is_nested else f"({value} IS NOT NULL)"


def _coalesce(call: HiveCall) -> str:
    if not call.type.is_nested or len(call.args) == 1:
        return call.as_written
    *firsts, last = call.args
    choices = (f"WHEN NOT {_is_null(value, call.type)} THEN {value}" for value in firsts)
    return f"CASE {' '.join(choices)} ELSE {last} END"


def _count(call: HiveCall) -> str:
    if not call.node.distinct and len(call.args) == 1 and call.types[0].is_nested:
        return f"count(CASE WHEN NOT {_is_null(call.args[0], call.types[0])} THEN 1 END){call.over}"
    return calls.count(call)


def _average(call: HiveCall) -> str:
    """Its mean of decimals has more digits, and its optimizer would drop a cast of that."""
    if call.type.name != "decimal":
        return call.as_written
    rest = call.as_written.removeprefix("avg")
    return f"CAST(sum{rest} / count{rest} AS {call.type})"


def _shown(call: HiveCall, at: int = 1) -> HiveCall:
    for piece, is_field in datepatterns.pieces(call.constant(at, "")):
        if is_field and not _SHOWN.fullmatch(piece):
            raise refusal(f'"{piece}" in a date pattern')
    return call


def _refuse_json(document: str, to: Type) -> str:
    raise SqlError(
        f"a descriptor cannot read a value of type {to} on Hive 3.1, which lacks json_read",
        remedy="Give that field the type string and take it apart in a task, or use Hive 4.",
    )


def _example(kind: Type) -> str:
    """Some value of a type."""
    if not kind.is_nested:
        return f"CAST(NULL AS {kind})"
    items = [_example(item) for item in kind.items]
    if kind.name == "struct":
        pairs = zip(kind.fields, items, strict=True)
        return f"named_struct({', '.join(f'{text(name)}, {item}' for name, item in pairs)})"
    return f"{kind.name}({', '.join(items)})"


def _require_both_sides(join: tree.Join) -> None:
    """A row that has a match would also be given as unmatched, if such a condition fails for another."""
    right = set(reshape.aliases(join.right))
    for condition in tree.conjuncts(join.on):
        sources = {each.source for each in tree.walk(condition) if isinstance(each, tree.Ref)}
        if sources and not (sources & right and sources - right):
            raise refusal("a FULL JOIN whose ON has a condition on one side alone")


class Hive3Renderer(HiveRenderer):
    """Writes a typed tree as Hive 3.1's SQL."""

    rewrites: dict[str, Rewrite] = {  # noqa: RUF012
        **calls.REWRITES,
        **intrinsics.rewrites(_refuse_json),
        "cast": _cast,
        "like": _like,
        "isnull": lambda call: _is_null(call.args[0], call.types[0]),
        "isnotnull": _is_not_null,
        "coalesce": _coalesce,
        "count": _count,
        "avg": _average,
        "instr": calls.INSTR,
        "conv": "conv(nullif({0}, ''), {1}, {2})",
        "format_number": lambda call: f"replace({call.as_written}, {text(chr(0xFFFD))}, 'NaN')",
        "unix_timestamp": lambda call: calls.strict_unix_timestamp(call, _if_day_exists),
        "_parse_time": _parse_time,
        "hash": _hash,
        "date_format": lambda call: calls.date_format(_shown(call)),
        "from_unixtime": lambda call: calls.from_unixtime(_shown(call)),
        "add_months": lambda call: _shown(call, 2).as_written,
        **dict.fromkeys(("upper", "lower", "concat"), _unless_padded),
        **dict.fromkeys(("trim", "ltrim", "rtrim"), _trim),
    }

    def without_rewrite(self, call: HiveCall) -> str:
        if call.name in LACKING:
            raise refusal(f'"{call.name}"')
        return super().without_rewrite(call)

    def relation(self, relation: tree.Relation) -> str:
        if isinstance(relation, tree.Join) and relation.kind is tree.JoinKind.FULL:
            _require_both_sides(relation)
        return super().relation(relation)

    def null(self, kind: Type) -> str:
        # It has no cast to an array, a map or a struct, and fails on a constant NULL of such a type.
        return f"if(rand() < 0, {_example(kind)}, NULL)" if kind.is_nested else super().null(kind)

    def call(self, call: tree.Call, over: str = "") -> str:
        # It would look for the field in the Parquet column that the struct was made from.
        if call.name == "field" and isinstance(made := call.args[0], tree.Call):
            name = call.args[1]
            if made.name in ("struct", "named_struct") and isinstance(name, tree.Literal):
                values = made.args if made.name == "struct" else made.args[1::2]
                return self.value(values[made.type.fields.index(name.value)])
        return super().call(call, over)
