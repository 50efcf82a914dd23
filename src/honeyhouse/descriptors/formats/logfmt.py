"""The type `logfmt`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.formats.base import Extraction, Recognition, RecordFormat
from honeyhouse.descriptors.formats.json_lines import json_texts
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.records import Fit
from honeyhouse.hiveql.quoting import regex, text

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Version

_KEY = r'[^ \t="]+'
# Unrolled, because Java overflows its stack on (?:a|b)* over a long text.
_VALUE = r'"[^"\\]*(?:\\.[^"\\]*)*"|[^ \t"][^ \t]*|'
_PAIR = rf"({_KEY})(?:=({_VALUE}))?(?:[ \t]+|$)"
_LINE = rf"(?s)^[ \t]*(?:{_KEY}(?:=(?:{_VALUE}))?(?:[ \t]+|$))+$"
# Stands between the pairs once they have been found. A logfmt writer escapes control characters.
_BETWEEN = "\x01"


class LogfmtFormat(RecordFormat):
    """Pairs of key=value between spaces, with a value in quotes if it has spaces itself."""

    line_start = r"[\w.@-]+="

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        # Marking every pair at once keeps a key=value inside a quoted message from passing for a field.
        marked = f"regexp_replace({line}, {text('(?s)' + _PAIR)}, {text(f'{_BETWEEN}$1=$2')})"
        pairs = layers.let(f"CASE WHEN {line} RLIKE {text(_LINE)} THEN {marked} END")
        keys = [field.aliases or (str(field.name),) for field in version.read_fields]
        written = [layers.let(first(_value_of(pairs, key) for key in each)) for each in keys]
        none = f"the line has none of the keys {', '.join(each[0] for each in keys)}"
        invalid = "the line is not key=value pairs: a quote is out of place, or is not closed"
        return Extraction(
            version.read_fields,
            [_unquoted(layers, each) for each in written],
            layers.let(f"{first(written)} IS NOT NULL AND instr({line}, '=') > 0"),
            f"if({pairs} IS NULL, {misses.of_shape(0, invalid)}, {misses.of_shape(0, none)})",
        )

    def recognise(self, lines: Sequence[str]) -> Recognition | None:
        rows = {line: pairs for line in lines if (pairs := _pairs_in(line))}
        if len(rows) <= len(set(lines)) / 2:
            return None
        keys = dict.fromkeys(key for row in rows.values() for key in row)
        values = {key: [row.get(key) for row in rows.values()] for key in keys}
        return Recognition("logfmt: pairs of key=value.", values, next(iter(rows)))


def _value_of(pairs: str, key: str) -> str:
    return f"split(split({pairs}, {text(regex(f'{_BETWEEN}{key}='))})[1], {text(regex(_BETWEEN))})[0]"


def _unquoted(layers: Layers, value: str) -> str:
    """A quoted value has JSON's escapes. One with others, such as a Windows path, stays as it is written."""
    is_quoted = f"{value} LIKE '\"%'"
    has_escape = f"{is_quoted} AND instr({value}, {text(chr(92))}) > 0"
    document = layers.let(f"CASE WHEN {has_escape} THEN concat('{{\"v\":', {value}, '}}') END")
    [unescaped], _ = json_texts(layers, document, [("v",)])
    inside = f"substr({value}, 2, length({value}) - 2)"
    return layers.let(f"if({is_quoted}, coalesce({unescaped}, {inside}), {value})")


def _pairs_in(line: str) -> dict[str, str] | None:
    """A line's values by key, if it is mostly pairs from its first word on."""
    if not (re.match(LogfmtFormat.line_start, line) and re.match(_LINE, line)):
        return None
    words = list(re.finditer(_PAIR, line))
    pairs = {each[1]: each[2] for each in reversed(words) if each[2] is not None}
    if len(pairs) < max(2, len(words) * 0.75):
        return None
    return {key: _plain(pairs[key]) for key in dict.fromkeys(each[1] for each in words) if key in pairs}


def _plain(value: str) -> str:
    if not value.startswith('"'):
        return value
    try:
        return str(json.loads(value))
    except ValueError:
        return value[1:-1]
