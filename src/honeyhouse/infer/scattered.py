"""Times that are not one field's whole value: in two columns, inside a value, or apart from their zone."""

from __future__ import annotations

import re
from collections.abc import Sequence

from honeyhouse.descriptors import zones
from honeyhouse.hiveql import quoting
from honeyhouse.infer import dates, times
from honeyhouse.infer.guesses import DetectedFormat, Guess, Names

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|[A-Z]{3,4}|[+-][\d:]+))?")
# A column of clocks under any other name may hold lengths of time, or the hours at which a shop opens.
_CLOCK_NAME = re.compile(r"field_\d+|(?:\w*_)?(?:time|clock|zeit|uhrzeit|heure|hora|ora)|时间|時間|時刻")
_EPOCH_INSIDE = re.compile(r"(\D{1,30}\()(\d{10}(?:\d{3})?(?:\.\d+)?)\D")
_ZONE_WORD = re.compile(
    rf"(?<![\w/])(?:{zones.ANY_NAME}|[ECMP]T|{dates.PLACE}|[A-Z][a-z]+ (?:Standard|Daylight|Summer) Time"
    r"""|(?:tz|timezone|utc_?offset)(?="?[=:] ?"?[+-]?\d))(?![\w/])"""
)
_LINES_TRIED = 100


def joined_time(fields: list[Guess], columns: Sequence[Sequence[object]], names: Names) -> list[Guess]:
    """The fields and, if their only time is a date beside a column of clocks, a last one for both."""
    dated = [at for at, each in enumerate(fields) if each.is_time]
    if len(dated) != 1:
        return fields
    [at] = dated
    if not _are_days(columns[at]):
        return fields
    for beside in (at + 1, at - 1):
        if not (0 <= beside < len(fields) and _are_clocks(fields[beside], columns[beside])):
            continue
        pairs = zip(columns[at], columns[beside], strict=True)
        time = times.guess_time("ts", [f"{day} {clock}" for day, clock in pairs])
        if time and "expr" not in time.entry:
            day, clock = (fields[each].entry["name"] for each in (at, beside))
            time.entry |= {"name": names.of("ts"), "expr": f"concat(`{day}`, ' ', `{clock}`)"}
            # The first time partitions the rows, so the date alone is left as text.
            as_text = Guess(
                {key: value for key, value in fields[at].entry.items() if key in ("name", "from")}
            )
            return [*fields[:at], as_text, *fields[at + 1 :], time]
    return fields


def _are_days(values: Sequence[object]) -> bool:
    first = dates.whole(str(values[0]))
    return first is not None and not first.get("HH")


def _are_clocks(field: Guess, values: Sequence[object]) -> bool:
    is_named = _CLOCK_NAME.fullmatch(field.entry["name"]) is not None
    return is_named and all(isinstance(each, str) and _CLOCK.fullmatch(each) for each in values)


def inner_time(fields: list[Guess], columns: Sequence[Sequence[object]], names: Names) -> Guess | None:
    """A field for the count since 1970 that a column has in brackets, as in /Date(1710320707000)/."""
    for field, values in zip(fields, columns, strict=True):
        if not values or not _EPOCH_INSIDE.match(str(values[0])):
            continue
        matches = [found for each in values if (found := _EPOCH_INSIDE.match(str(each)))]
        if len(matches) < len(values) or len({each[1] for each in matches}) > 1:
            continue
        time = times.guess_time("ts", [each[2] for each in matches])
        if time and times.is_recent(time.times):
            pattern = quoting.text(f"^{quoting.regex(matches[0][1])}([0-9.]+)")
            expr = f"regexp_extract(`{field.entry['name']}`, {pattern}, 1)"
            time.entry |= {"name": names.of("ts"), "expr": expr}
            return time
    return None


def ask_for_zone(found: DetectedFormat, lines: Sequence[str]) -> None:
    """Give the time a doubt if it has no zone of its own, while most lines name one somewhere else."""
    time = found.time
    if not time or not time.is_local or "zone" in time.entry:
        return
    tried = lines[:_LINES_TRIED]
    words = [word[0] for line in tried if (word := _ZONE_WORD.search(line))]
    if len(words) >= len(tried) / 2:
        doubt = (
            f'It is read in the warehouse\'s zone. If {words[0]} in the lines is its zone, give its "zone".'
        )
        time.doubt = f"{time.doubt or ''} {doubt}".strip()
