"""From the values that a field has in a sample, to its entry in a descriptor."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from honeyhouse.descriptors import scalars, spellings
from honeyhouse.descriptors.records import Habits
from honeyhouse.descriptors.times import ISO
from honeyhouse.descriptors.values import BARE_QUERY
from honeyhouse.hiveql import types

_MOST_KEYS = 40
_RESERVED = {"ds", "hr", "log_version"}
_TIME_NAME = re.compile(r"time|date|(^|_)(ts|at|dt|day|epoch|msec|created|updated)($|_)")
_CLOCKS = {
    "": "",
    " H:mm": " %H:%M",
    " H:mm:ss": " %H:%M:%S",
    " H:mm:ss.SSS": " %H:%M:%S.%f",
    " h:mm a": " %I:%M %p",
    " h:mm:ss a": " %I:%M:%S %p",
}
_DAYS = {
    **{f"d{mark}M{mark}yyyy": f"%d{mark}%m{mark}%Y" for mark in "/-."},
    **{f"M{mark}d{mark}yyyy": f"%m{mark}%d{mark}%Y" for mark in "/-"},
    "d/M/yy": "%d/%m/%y",
    "d-MMM-yy": "%d-%b-%y",
    "M/d/yy": "%m/%d/%y",
    "yyyy'年'M'月'd'日'": "%Y年%m月%d日",
    "d MMM yyyy": "%d %b %Y",
    "d-MMM-yyyy": "%d-%b-%Y",
    "MMM d, yyyy": "%b %d, %Y",
    "MMMM d, yyyy": "%B %d, %Y",
}
# Java's patterns and Python's. One column may mix those of a family: a spreadsheet leaves out midnight.
_FAMILIES = [
    {"dd/MMM/yyyy:HH:mm:ss Z": "%d/%b/%Y:%H:%M:%S %z"},
    {"EEE, dd MMM yyyy HH:mm:ss Z": "%a, %d %b %Y %H:%M:%S %z"},
    {
        "EEE MMM dd HH:mm:ss yyyy": "%a %b %d %H:%M:%S %Y",
        "EEE MMM dd HH:mm:ss.SSSSSS yyyy": "%a %b %d %H:%M:%S.%f %Y",
    },
    {"yyyyMMdd HH:mm:ss": "%Y%m%d %H:%M:%S"},
    *({day + clock: _DAYS[day] + _CLOCKS[clock] for clock in _CLOCKS} for day in _DAYS),
]


@dataclass
class Guess:
    """`times` are the values of a time field, and `doubt` is what only a person can settle."""

    entry: dict[str, Any]
    times: list[datetime] = field(default_factory=list)
    doubt: str | None = None
    has_gaps: bool = False


@dataclass
class DetectedFormat:
    """`keys` are the version's, but for `ref`. `sample` is a record with what must precede it."""

    about: str
    keys: dict[str, Any]
    fields: list[Guess]
    sample: str
    record_start: str | None = None
    doubt: str | None = None


class Names:
    """Column names in lower case with underscores, each used once."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def of(self, written: str) -> str:
        """A free name for what a file calls `written`: `User ID` is user_id, and then user_id_2."""
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", written)
        base = re.sub(r"[\W_]+", "_", words).strip("_").lower()[:60] or "field"
        name = next(
            each for n in range(1, 10_000) if (each := base if n == 1 else f"{base}_{n}") not in self._taken
        )
        self._taken.add(name)
        return name


def guess(name: str, values: Sequence[Any], names: Names, habits: Habits | None = None) -> Guess:
    """`habits` are given for a delimited file, whose numbers may have a spreadsheet's marks."""
    if any(isinstance(value, list | dict) for value in values):
        return Guess(_entry(name, _nested_type(values)))
    texts = [
        value.strip() if isinstance(value, str) else json.dumps(value)
        for value in values
        if value is not None
    ]
    if not (present := [text for text in texts if text not in ("", "-")]):
        return Guess({"name": name})
    if found := _time(name, present):
        found.has_gaps = len(present) < len(values)
        return found
    if (
        habits
        and habits.decimal_mark == ","
        and all(re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})?", t) for t in present)
    ):
        return Guess(_entry(name, "bigint"))
    if (kind := _scalar_type(present)) != "string":
        return Guess(_entry(name, kind))
    if habits and (found := _marked_number(name, present, habits)):
        return found
    return Guess(_flattened(name, present, names) or {"name": name}, doubt=_nearly_typed(present))


def _marked_number(name: str, texts: Sequence[str], habits: Habits) -> Guess | None:
    # Points alone make an address or a version, and plain spaces a telephone number.
    if not (spellings.are_numbers(texts) and any(re.search(r"[^\d. +-]|\d-", text) for text in texts)):
        return None
    either = next((text for text in texts if re.match(spellings.EITHER_NUMBER, text)), None)
    if either and (habits.decimal_mark is None or habits.comma_in_doubt):
        doubt = f'"{either}" may have decimals or thousands. Set "decimal_mark".'
        return Guess(_entry(name, "double"), doubt=doubt)
    return Guess(_entry(name, "double" if any(str(habits.decimal_mark) in t for t in texts) else "bigint"))


def _nearly_typed(texts: Sequence[str]) -> str | None:
    for kind, shape in (("numbers", scalars.shape_of(types.DOUBLE)), ("times", f"(?!0000){ISO}")):
        fits = re.compile(shape, re.ASCII).match
        others = [text for text in texts if not fits(text)]
        if 0 < len(others) < len(texts) / 2:
            odd = others[0][:40]
            return f'Most values are {kind}, but not "{odd}", so it is text. A "type" would reject those.'
    return None


def _entry(name: str, kind: str) -> dict[str, Any]:
    return {"name": name} if kind == "string" else {"name": name, "type": kind}


def _scalar_type(texts: Sequence[str]) -> str:
    if all(text.lower() in ("true", "false") for text in texts):
        return "boolean"
    # A leading zero or plus, or more digits than a number holds, makes it a code.
    if any(re.match(r"0\d|\+|-?\d{19}", text) for text in texts):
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


def _time(name: str, texts: Sequence[str]) -> Guess | None:
    def fitting(original: str, read: Any) -> Guess | None:
        try:
            moments = [read(text).replace(tzinfo=None) for text in dict.fromkeys(texts)]
        except (ValueError, OverflowError):
            return None
        return Guess({"name": name, "type": "time", "original": original}, moments)

    if all(re.match(ISO, text) for text in texts):
        return fitting("iso", lambda text: datetime(*map(int, re.findall(r"\d+", text)[:3])))  # type: ignore[arg-type]
    if _TIME_NAME.search(name):
        for original, shape, unit in (
            ("epoch", r"([6-9]|[12]\d)\d{8}(\.\d+)?", 1),
            ("epoch_ms", r"([6-9]|[12]\d)\d{11}", 1000),
        ):
            if all(re.fullmatch(shape, text) for text in texts):
                return fitting(
                    original,
                    lambda text, unit=unit: datetime(1970, 1, 1) + timedelta(seconds=float(text) / unit),
                )
        if all(re.fullmatch(r"(19|20)\d{6}", text) for text in texts):
            return fitting("yyyyMMdd", lambda text: datetime.strptime(text, "%Y%m%d"))
    best, *others = [*filter(None, (_in_family(name, texts, family) for family in _FAMILIES)), None]
    if best and (other := next((each for each in others if each and each.times != best.times), None)):
        best.doubt = (
            f'In "{texts[0]}" the day or the month may come first. This takes the day;'
            f" for the month, write {json.dumps(other.entry['original'])}."
        )
    return best


def _in_family(name: str, texts: Sequence[str], family: dict[str, str]) -> Guess | None:
    used: dict[str, str] = {}
    moments = []
    for text in dict.fromkeys(texts):
        for java, python in (used | family).items():
            with suppress(ValueError):
                moments.append(datetime.strptime(text, python).replace(tzinfo=None))
                used[java] = python
                break
        else:
            return None
    original = list(used) if len(used) > 1 else next(iter(used))
    return Guess({"name": name, "type": "time", "original": original}, moments)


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
            if re.match(r"(\S*\?|)[\w.-]+=\S*$", text)
        ]
        objects = [dict(parse_qsl(query.partition("#")[0])) for query in queries]
    counts = Counter(key for each in objects for key in each if '"' not in key)
    keys = [key for key, count in counts.most_common(_MOST_KEYS) if count >= len(objects) / 20]
    if len(objects) < len(texts) / 2 or not keys:
        return None
    members = {key: guess(names.of(key), [each.get(key) for each in objects], names).entry for key in keys}
    # Anyone can put anything in a URL, and a time there must not become the row's own.
    plain = {
        key: entry if kind == "json" and entry.get("type") != "time" else {"name": entry["name"]}
        for key, entry in members.items()
    }
    return {"name": name, "type": "custom", "data_type": kind, "ref": {"v1": plain}}
