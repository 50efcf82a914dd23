"""JSON by a descriptor's rules, from the servers' JSON functions and Java patterns around them.

Repeats are possessive throughout: Java runs those in a loop, and others overflow its stack.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from honeyhouse.descriptors.scalars import BOOLEANS
from honeyhouse.engines.hive.sqltext import replaced
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import quoting, types
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.types import INTEGER_BITS, Type

MAX_DEPTH = 16
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_VALID_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u\p{XDigit}{4})*+"'
# Numbers that Java would refuse, or give back as 1.7092800001E9.
_AWKWARD = r"-?(?:\d++(?:\.\d++)?[eE][+-]?\d++|\d{8,}+\.\d++|0\.000\d++|NaN|Infinity)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"
_NUMBER_MARK = "\ue000"
_LEAP_YEAR = r"(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
DATE = (
    r"(?:\d{4}-(?:(?:0?[1-9]|1[0-2])-(?:0?[1-9]|1\d|2[0-8])|(?:0?[13-9]|1[0-2])-(?:29|30)"
    rf"|(?:0?[13578]|1[02])-31)|{_LEAP_YEAR}-0?2-29)"
)

Replacement = tuple[str, str]


def _tidy(document: str) -> str:
    """Without trailing commas, and with each awkward number as a marked string."""
    return replaced(
        document,
        (f"({_STRING})|{_TRAILING_COMMA}", "$1"),
        (rf'\G((?:{_STRING}|(?!{_AWKWARD})(?:[\w.+-]++|[^"]))*+)({_AWKWARD})', f'$1"{_NUMBER_MARK}$2"'),
    )


def _is_valid(document: str) -> str:
    """Whether the text is one JSON value, with nothing to tidy.

    The servers forgive bad escapes and text after the end, so the tokens are checked here.
    """
    tokens = rf"\A(?:{_VALID_STRING}|(?!{_AWKWARD})[\w.+-]++|[ \t\r\n,:\[\]{{}}])*+\z"
    whole = f"""get_json_object(concat('{{"v":', {document}, ',"hh_end":1}}'), '$.hh_end')"""
    return f"({document} RLIKE {text(tokens)} AND {whole} = '1')"


def _key(name: str) -> str:
    """A pattern for a key in quotes, however its characters are escaped."""

    def character(each: str) -> str:
        units = each.encode("utf-16-be").hex(" ", 2).split()
        escaped = "".join(rf"\\u(?i:{unit})" for unit in units)
        return each if each.isascii() and each.isalnum() else rf"(?:\\?{quoting.regex(each)}|{escaped})"

    return f'"{"".join(map(character, name))}"'


def _at(document: str, path: str) -> str:
    """Hive's paths have no quotes, so a key with other characters is renamed for the look-up."""
    plain = "$"
    renamed = {}
    for index, key in re.findall(r'(\[\d+\])|\."([^"]*)"', path):
        if not index and not re.fullmatch(r"[\w-]+", key, re.ASCII):
            renamed[key] = f"hh_{key.encode().hex()}"
            key = renamed[key]
        plain += index or f".{key}"
    steps = ((rf"([{{,]\s*+){_key(key)}(?=\s*+:)", f'$1"{name}"') for key, name in renamed.items())
    value = f"get_json_object({replaced(document, *steps)}, {text(plain)})"
    for key, name in renamed.items():
        value = f"replace({value}, '{name}', {text(key)})"
    return value


def values(document: str, paths: list[str]) -> str:
    """The array of the values at some paths. NULL unless the text is a JSON object."""
    tidy = _tidy(document)
    unmark = (f'"{_NUMBER_MARK}([^"]*+)"|^{_NUMBER_MARK}', "$1")
    is_object = text(r"\A\s*+\{")
    return (
        f"CASE WHEN NOT {document} RLIKE {is_object} THEN NULL"
        f" WHEN {_is_valid(document)} THEN array({', '.join(_at(document, path) for path in paths)})"
        f" WHEN {_is_valid(tidy)}"
        f" THEN array({', '.join(replaced(_at(tidy, path), unmark) for path in paths)}) END"
    )


def fitted(document: str, to: Type) -> str:
    """JSON that has just the fields of a type, with all scalars in quotes. Empty if any does not fit.

    Hive has no way to go over an array's items, and its `json_read` fails the whole job on an
    unknown key and reads "x" as 0. So each value is marked with the type that it should have,
    outermost first, and loses its mark when it is seen to fit.
    """
    tidy = _tidy(document)
    bare = replaced(tidy, (rf'"{_NUMBER_MARK}([^"]*+)"|({_STRING})|\s++', "$1$2"))
    marks = (f"\x01{n};" for n in itertools.count())
    first = next(marks)
    steps = [
        *_steps(to, first, marks),
        (f"({_STRING})|{_TRAILING_COMMA}", "$1"),
        (r"(?s)\A(?:null|[^\x01]*+\x01.*)\z", ""),
    ]
    return f"CASE WHEN {_is_valid(tidy)} THEN {replaced(f'concat({text(first)}, {bare})', *steps)} END"


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:{_STRING}|[^"\[\]{{}}]++{inner})*+[\]}}]'


_VALUE = rf"(?:{_STRING}|[\w.+-]++|{_nested(MAX_DEPTH)})"
# Each match takes up where the last one ended, and so stays in the same container.
_NEXT = r"\G(?!\A),"


def _steps(to: Type, mark: str, marks: Iterator[str]) -> Iterator[Replacement]:
    if not to.is_nested:
        yield from _scalar_steps(to, mark)
        return
    inner = next(marks)
    opening = r"\[" if to.name == "array" else r"\{"
    start = f"(?:{mark}{opening}|{_NEXT})"
    if to.name == "struct":
        yield f"({start})({_STRING}:{_VALUE})", f"$1{inner}$2"
        fields = [next(marks) for _ in to.fields]
        for name, field in zip(to.fields, fields, strict=True):
            yield f"{inner}({_key(name)}:)", f"$1{field}"
        yield f"{inner}{_STRING}:{_VALUE},?", ""
        for item, field in zip(to.items, fields, strict=True):
            yield from _steps(item, field, marks)
    else:
        yield f"({start}{f'{_STRING}:' if to.name == 'map' else ''})({_VALUE})", f"$1{inner}$2"
        if to.name == "map" and not to.items[0].is_text:
            yield f'([{{,])(?!"{_shape(to.items[0])}":)({_STRING}:{inner})', "$1\x01$2"
        yield from _steps(to.items[-1], inner, marks)
    yield f"{mark}(?={opening}|null)", ""


def _scalar_steps(to: Type, mark: str) -> Iterator[Replacement]:
    if to.is_text:
        yield f'{mark}(?="|null)', ""
        yield f"{mark}({_VALUE})", "\x02$1\x03"
        yield r'((?:\x02|\G(?!\A))[^\x03"\\]*+)(["\\])', r"$1\\$2"
        yield r"[\x02\x03]", '"'
        return
    end = r' *"?(?=[,\]}])'
    yield f'{mark}(?:null|" *-? *")', "null"
    if to == types.BOOLEAN:
        for meaning in (True, False):
            words = "|".join(word for word, each in BOOLEANS.items() if each is meaning)
            yield f'{mark}"? *(?i:{words}){end}', f'"{str(meaning).lower()}"'
    elif to == types.TIMESTAMP:
        yield f'{mark}" *({DATE}){end}', '"$1 00:00:00"'
        yield (
            rf'{mark}" *({DATE})[ T]((?:[01]?\d|2[0-3])(?::[0-5]\d){{2}}(?:\.\d{{1,6}})?)\d{{0,3}}{end}',
            '"$1 $2"',
        )
    else:
        ignored = ""
        if to.is_integer:
            ignored = r"(?:\.0*)?"
        elif to == types.DATE:
            ignored = "(?: 00:00:00)?"
        yield f'{mark}"? *({_shape(to)}){ignored}{end}', '"$1"'


def _shape(to: Type) -> str:
    """A pattern for the values that a number's or a date's type can hold."""
    if to.is_integer:
        least = 2 ** (INTEGER_BITS[to.name] - 1)
        return f"(?:[+-]?0*(?:{_below(least)})|-{least})"
    if to.is_numeric:
        whole = rf"0*\d{{0,{to.precision - to.scale}}}" if to.name == "decimal" else r"\d*"
        return rf"[+-]?(?=\.?\d){whole}(?:\.\d*)?(?:[eE][+-]?\d+)?"
    if to == types.DATE:
        return DATE
    raise SqlError(
        f"on a cluster, a descriptor cannot read {to} at this place in an array, a map or a struct"
    )


def _below(limit: int) -> str:
    digits = str(limit)
    same_length = (
        rf"{digits[:at]}[0-{int(digit) - 1}]\d{{{len(digits) - at - 1}}}"
        for at, digit in enumerate(digits)
        if digit != "0"
    )
    return "|".join([rf"\d{{1,{len(digits) - 1}}}", *same_length])
