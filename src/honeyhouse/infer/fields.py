"""From the values that a field has in a sample, to its entry in a descriptor."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from honeyhouse.descriptors import scalars, spellings
from honeyhouse.descriptors.records import Habits
from honeyhouse.descriptors.times import ISO
from honeyhouse.descriptors.values import BARE_QUERY
from honeyhouse.hiveql import types
from honeyhouse.infer import scattered
from honeyhouse.infer.guesses import Guess, Names
from honeyhouse.infer.times import guess_time, guess_unnamed_time

_MOST_KEYS = 40
_ISO = re.compile(f"(?!0000){ISO}")
# Among numbers or times these mean that there is none. Among words, NA may be Namibia.
_NO_VALUE = (
    *("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "nil", "<nil>", "<NA>"),
    *("null", "Null", "NULL", "(null)", "(NULL)", "<null>", "[NULL]", "\\N"),
    *("0000-00-00", "0000-00-00 00:00:00"),
)
_VERSION_NAME = re.compile(r"version|firmware|(^|_)(v|ver|release|build|rev|revision|sdk|section)($|_)")
_MEASURE_NAME = re.compile(
    r"amount|price|cost|total|sum|fee|tax|rat(e|ing|io)|score|value|weight|time|revenue"
)


def guess_all(
    columns: Mapping[str, Sequence[Any]],
    names: Names | None = None,
    habits: Habits | None = None,
    *,
    in_json: bool = False,
) -> list[Guess]:
    """A guess for each of a file's columns, which are given by the names that the file has for them."""
    names = names or Names()
    found = [
        guess(names.of(written), values, names, habits, in_json=in_json)
        for written, values in columns.items()
    ]
    for at, values in enumerate(columns.values()):
        if not any(each.is_time for each in found) and (texts := _present(values)):
            time = guess_unnamed_time(found[at].entry["name"], texts)
            found[at] = time if time and len(texts) == len(values) else found[at]
    for each, written in zip(found, columns, strict=True):
        if each.entry["name"] != written or "expr" in each.entry:
            each.entry = {"name": each.entry["name"], "from": written} | each.entry
    return found


def guess_record(
    columns: Mapping[str, Sequence[Any]], habits: Habits | None = None, *, in_json: bool = False
) -> list[Guess]:
    """What `guess_all` gives and, if the record's time must be computed from those fields, one more."""
    names = Names()
    found = guess_all(columns, names, habits, in_json=in_json)
    values = list(columns.values())
    if any(each.is_time for each in found):
        return scattered.joined_time(found, values, names)
    time = scattered.inner_time(found, values, names)
    return [*found, time] if time else found


def guess(
    name: str, values: Sequence[Any], names: Names, habits: Habits | None = None, *, in_json: bool = False
) -> Guess:
    """`habits` are given for a delimited file, whose numbers may have a spreadsheet's marks.

    `in_json` says that the values have types of their own, so that a string is no number.
    """
    if any(isinstance(value, list | dict) for value in values):
        return Guess(_entry(name, _nested_type(values)))
    if not (texts := _present(values)):
        return Guess({"name": name})
    distinct = set(texts)
    markers = [each for each in _NO_VALUE if each in distinct]
    present = [text for text in texts if text not in markers]
    found = guess_time(name, present, in_sheet=habits is not None) if present else None
    found = found or _time_but_for_a_few(name, present)
    if found:
        found.has_gaps = len(present) < len(values)
    is_quoted = in_json and any(
        isinstance(value, str) and value.strip() not in (*markers, "", "-") for value in values
    )
    if present and not (found or is_quoted):
        found = _typed(name, present, habits, in_json=in_json)
    if found is None:
        found = Guess(_flattened(name, texts, names) or {"name": name})
        return _with_near_type(found, texts, may_be_numbers=not is_quoted)
    if markers and "type" in found.entry:
        found.entry["null"] = markers if len(markers) > 1 else markers[0]
    return found


def _present(values: Iterable[Any]) -> list[str]:
    texts = (
        each.strip() if isinstance(each, str) else json.dumps(each) for each in values if each is not None
    )
    return [text for text in texts if text not in ("", "-")]


def _time_but_for_a_few(name: str, texts: Sequence[str]) -> Guess | None:
    """A log's time, though a few of its records are damaged. A load has room for so many rejects."""
    if name not in ("ts", "time", "timestamp"):
        return None
    odd = [text for text in texts if not _ISO.match(text)]
    if not odd or len(odd) > max(min(len(texts) / 10, 10), len(texts) / 100):
        return None
    found = guess_time(name, list(filter(_ISO.match, texts)))
    if found:
        found.quoted = odd[0][:40]
        found.doubt = f'"{found.quoted}" is no time, so its record will be a reject.'
    return found


def _typed(name: str, texts: Sequence[str], habits: Habits | None, *, in_json: bool) -> Guess | None:
    """The guess for booleans or numbers, or for what only looks like them."""
    has_commas = habits is not None and habits.decimal_mark == ","
    if has_commas and all(re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})?", text) for text in texts):
        return Guess(_entry(name, "bigint"))
    kind = _scalar_type(texts)
    if kind == "double" and not in_json and (code := _code_among(name, texts)):
        doubt = (
            f'As a number, "{code}" would lose its spelling, so it is text. If it is one, make it "double".'
        )
        return Guess({"name": name}, doubt=doubt, quoted=code)
    if kind != "string":
        return Guess(_entry(name, kind))
    return _marked_number(name, texts, habits) if habits else None


def _code_among(name: str, texts: Sequence[str]) -> str | None:
    """A value which shows that a column of what could be numbers holds versions or codes."""
    # Programs write an exponent with a sign, or after a point. 12E3 is a code.
    if code := next((text for text in texts if re.fullmatch(r"\d+[eE]\d+", text)), None):
        return code
    if not all(re.fullmatch(r"\d+(\.\d+)?", text) for text in texts):
        return None
    if _VERSION_NAME.search(name):
        return next(text for text in texts if "." in text)
    # A program writes 1.90 and 1.10, or else 1.9 and 1.1. Only versions are 1.9 and 1.10.
    has_short = any(re.search(r"\.\d$", text) for text in texts)
    padded = next((text for text in texts if re.search(r"\.[1-9]\d*0$", text)), None)
    return padded if has_short and not _MEASURE_NAME.search(name) else None


def _marked_number(name: str, texts: Sequence[str], habits: Habits) -> Guess | None:
    # Points alone make an address or a version, and plain spaces a telephone number.
    if not (spellings.are_numbers(texts) and any(re.search(r"[^\d. +-]|\d-", text) for text in texts)):
        return None
    either = next((text for text in texts if re.match(spellings.EITHER_NUMBER, text)), None)
    if either and (habits.decimal_mark is None or habits.comma_in_doubt):
        doubt = f'"{either}" may have decimals or thousands. Set "decimal_mark".'
        return Guess(_entry(name, "double"), doubt=doubt, quoted=either)
    return Guess(_entry(name, "double" if any(str(habits.decimal_mark) in t for t in texts) else "bigint"))


def _with_near_type(found: Guess, texts: Sequence[str], *, may_be_numbers: bool) -> Guess:
    """A text field, with a doubt if a few values are all that keep it from having a type."""
    shapes = {"times": _ISO.pattern}
    if may_be_numbers:
        shapes["numbers"] = scalars.shape_of(types.DOUBLE)
    for kind, shape in shapes.items():
        fits = re.compile(shape, re.ASCII).match
        others = [text for text in texts if not fits(text)]
        if 0 < len(others) < len(texts) / 2:
            found.quoted = others[0][:40]
            found.doubt = (
                f'Most values are {kind}, but not "{found.quoted}", so it is text.'
                ' With a "type", those are rejects unless "null" lists them.'
            )
    return found


def _entry(name: str, kind: str) -> dict[str, Any]:
    return {"name": name} if kind == "string" else {"name": name, "type": kind}


def _scalar_type(texts: Sequence[str]) -> str:
    if all(text.lower() in ("true", "false") for text in texts):
        return "boolean"
    # A leading zero or plus, or more digits than a number holds, makes it a code.
    if any(re.match(r"-?0\d|\+|-?\d{19}", text) for text in texts):
        return "string"
    if all(re.fullmatch(r"-?[0-9]+", text) for text in texts):
        return "bigint"
    if not all(re.match(scalars.shape_of(types.DOUBLE), text, re.ASCII) for text in texts):
        return "string"
    # A double would lose digits of these.
    wide = [text for text in texts if len(text) > 16 and Decimal(repr(float(text))) != Decimal(text)]
    if wide and all(re.fullmatch(r"-?\d*\.?\d{0,18}", text) for text in texts):
        return f"decimal(38,{max(len(text.partition('.')[2]) for text in texts)})"
    return "double"


def _nested_type(values: Iterable[Any]) -> str:
    present = [value for value in values if value is not None]
    if present and all(isinstance(value, list) for value in present):
        return f"array<{_nested_type(item for value in present for item in value)}>"
    if present and all(isinstance(value, dict) for value in present):
        keys = list(dict.fromkeys(key for value in present for key in value))
        if 0 < len(keys) <= _MOST_KEYS and all(
            re.fullmatch(r"[a-z]\w*", key) and key.islower() for key in keys
        ):
            members = (f"`{key}`:{_nested_type(each.get(key) for each in present)}" for key in keys)
            return f"struct<{','.join(members)}>"
        return f"map<string,{_nested_type(item for value in present for item in value.values())}>"
    if not present or any(isinstance(value, str | list | dict) for value in present):
        return "string"
    return _scalar_type([json.dumps(value) for value in present])


def _flattened(name: str, texts: Sequence[str], names: Names) -> dict[str, Any] | None:
    """The entry of a field that holds JSON objects, or mostly URLs with parameters."""
    objects: list[dict[str, Any]] = []
    with suppress(ValueError, RecursionError):
        objects = [json.loads(text) for text in texts] if all(text.startswith("{") for text in texts) else []
    kind = "json" if objects else "nginx_url"
    if not objects:
        queries = [
            text if re.match(BARE_QUERY, text) else text.partition("?")[2]
            for text in texts
            # A token in Base64 has its = at the end alone.
            if re.match(r"(\S*\?|)[\w.-]+=(?!=*$)\S*$", text)
        ]
        objects = [dict(parse_qsl(query.partition("#")[0])) for query in queries]
    counts = Counter(key for each in objects for key in each if '"' not in key)
    keys = [key for key, count in counts.most_common(_MOST_KEYS) if count >= len(objects) / 20]
    if len(objects) < len(texts) / 2 or not keys:
        return None
    members = {
        key: guess(names.of(key), [each.get(key) for each in objects], names, in_json=True).entry
        for key in keys
    }
    # Anyone can put anything in a URL, and a time there must not become the row's own.
    plain = {
        key: entry if kind == "json" and entry.get("type") != "time" else {"name": entry["name"]}
        for key, entry in members.items()
    }
    return {"name": name, "type": "custom", "data_type": kind, "ref": {"v1": plain}}
