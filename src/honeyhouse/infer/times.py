"""Whether a field's values are times, and how a descriptor must read them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import available_timezones

from honeyhouse.descriptors import spellings, zones
from honeyhouse.descriptors.fields import EPOCH_UNITS
from honeyhouse.infer import dates, respelling
from honeyhouse.infer.dates import ORDERS, WrittenTime
from honeyhouse.infer.guesses import Guess
from honeyhouse.infer.respelling import Respelling
from honeyhouse.periods import utc_now

_TIME_NAME = re.compile(r"time|date|stamp|(^|_)(t|ts|at|on|dt|day|when|epoch|msec|created|updated)($|_)")
_DATE_NAME = re.compile(r"(^|_)(date|datetime|timestamp|datum|ts|at|on|dt|day|when|due|born|birthday)($|_)")
_OTHER_NAME = re.compile(
    r"monotonic|uptime|duration|elapsed|latency|taken|(^|_)(id|no|number|phone|size|bytes)$"
)
# Seconds from 1989 to 2065, and the same in thousandths, millionths and billionths.
_SECONDS = r"(?:[6-9]|[12]\d)\d{8}"
_EPOCHS = {
    "epoch": re.compile(rf"{_SECONDS}(?:\.\d+)?"),
    "epoch_ms": re.compile(rf"{_SECONDS}\d{{3}}(?:\.\d+)?"),
    "epoch_us": re.compile(rf"{_SECONDS}\d{{6}}"),
    "epoch_ns": re.compile(rf"{_SECONDS}\d{{9}}"),
}
_MOST_PATTERNS = 8
_ENDS_IN_PLACE = re.compile(rf" ?[\[(]?({dates.PLACE})[\])]?$")


def guess_time(
    name: str, texts: Sequence[str], *, in_sheet: bool = False, in_log: bool = False
) -> Guess | None:
    """The entry of a field whose values are all times. Bare numbers count only if its name says so.

    `in_sheet` says that a spreadsheet may have saved the values, and `in_log` that they come in order.
    """
    texts = list(dict.fromkeys(texts))
    is_named = bool(_TIME_NAME.search(name)) and not _OTHER_NAME.search(name)
    if is_named and (found := _epoch(name, texts)):
        return found
    if in_sheet and (found := _serial(name, texts)):
        return found
    if texts[0].isdecimal() and not is_named:
        return None
    return _spelled_out(name, texts, in_log=in_log)


def guess_unnamed_time(name: str, texts: Sequence[str]) -> Guess | None:
    """For a file with no other time: numbers that are recent times, whatever the field is called."""
    if _OTHER_NAME.search(name):
        return None
    found = _epoch(name, texts)
    if found and is_recent(found.times):
        found.doubt = 'Its numbers are taken for times since 1970. If they are not, make its type "bigint".'
        return found
    if all(len(text) in (14, 17) and text.isdecimal() for text in texts):
        found = guess_time("time", texts)
        if found:
            found.entry["name"] = name
        return found
    return None


def is_recent(moments: Sequence[datetime]) -> bool:
    """Whether all are past, and later than the count of seconds that ids tend to start from."""
    return datetime(2002, 1, 1) < min(moments) and max(moments) < utc_now() + timedelta(days=1)


def epoch_of(text: str) -> tuple[str, datetime] | None:
    """The pattern and the value of a count since 1970, whose unit its number of digits tells."""
    for original, shape in _EPOCHS.items():
        if shape.fullmatch(text):
            return original, datetime(1970, 1, 1) + timedelta(seconds=float(text) / EPOCH_UNITS[original])
    return None


def _entry(name: str, patterns: Sequence[str]) -> dict[str, object]:
    return {"name": name, "type": "time", "original": list(patterns) if len(patterns) > 1 else patterns[0]}


def _epoch(name: str, texts: Sequence[str]) -> Guess | None:
    found = []
    for text in texts:
        if (epoch := epoch_of(text)) is None:
            return None
        found.append(epoch)
    # The larger unit must be tried first: a small count is a time in any of them.
    used = {original for original, _ in found}
    return Guess(_entry(name, [each for each in _EPOCHS if each in used]), [moment for _, moment in found])


def _serial(name: str, texts: Sequence[str]) -> Guess | None:
    if not all(re.match(spellings.SERIAL_DATE, text) for text in texts):
        return None
    moments = [datetime(1899, 12, 30) + timedelta(days=float(text.replace(",", "."))) for text in texts]
    # Such a name as "ordered" or "time" may as well be that of an amount.
    may_be_date = re.search(r"(ed|time)$", name) and is_recent(moments)
    if not (_DATE_NAME.search(name) or may_be_date):
        return None
    doubt = 'Its numbers are taken for Excel\'s dates. If they are not, make its type "double".'
    return Guess(_entry(name, ["excel"]), moments, doubt)


def _spelled_out(name: str, texts: Sequence[str], *, in_log: bool) -> Guess | None:
    """The entry of times that are no counts, with an `expr` if they must be rewritten first."""
    # A field has one zone. Only this place is dropped, so a time in another is a reject.
    place = _ENDS_IN_PLACE.search(respelling.respelled(texts[0])[0])
    if place and place[1] not in available_timezones():
        return None
    written = []
    needed: set[Respelling] = set()
    for text in texts:
        usual, respellings = respelling.respelled(text)
        time = dates.whole(usual.removesuffix(place[0]) if place else usual)
        if time is None or time.get("place"):
            return None
        written.append(time)
        needed.update(respellings)
    found = _written(name, written, in_log=in_log)
    if found is None:
        return None
    respellings = respelling.in_order(needed)
    if place:
        respellings.append(respelling.without_ending(place[0]))
        found.entry["zone"] = place[1]
    if len({len(each.get("S") or "") for each in written if re.search(r":\d+:\d+:\d+$", each.text)}) > 1:
        respellings.append(respelling.PADDED_MILLISECONDS)
    if respellings:
        found.entry["expr"] = respelling.as_hiveql(respellings, name)
    return found


def _written(name: str, written: Sequence[WrittenTime], *, in_log: bool) -> Guess | None:
    orders = ORDERS if any(each.get("number") for each in written) else ORDERS[:1]
    readings: dict[str, list[datetime]] = {}
    for order in orders:
        moments = [moment for each in written if (moment := each.value(order))]
        if len(moments) == len(written) and moments not in readings.values():
            readings[order] = moments
    if not readings or _are_versions(name, written):
        return None
    order, *others = _by_likelihood(readings, written[0], in_log=in_log)
    patterns = _patterns(written, order)
    if len(patterns) > _MOST_PATTERNS:
        return None
    found = Guess(_entry(name, patterns), readings[order])
    found.is_local = bool(written[0].get("HH")) and not any(map(written[0].get, ("X", "Z", "z")))
    doubts = []
    if others:
        found.quoted = written[0].text
        other = _entry(name, _patterns(written, others[0]))["original"]
        doubts.append(_order_doubt(found.quoted, order, others[0], json.dumps(other)))
    if not all(each.has_year for each in written):
        doubts.append(
            "It has no year, so it is taken to be of the last twelve months. Load an older file with --date."
        )
    if unclear := {each.get("z") for each in written if not each.get("Z")} & zones.AMBIGUOUS.keys():
        short = min(map(str, unclear))
        choices = " or ".join(f'"{each}"' for each in zones.AMBIGUOUS[short])
        doubts.append(
            f'Several zones are called {short}. No row loads until it has a "zone", such as {choices}.'
        )
    found.doubt = " ".join(doubts) or None
    return found


def _are_versions(name: str, written: Sequence[WrittenTime]) -> bool:
    """Whether they are such as 1.2.10, which is a date only if its field's name says so."""
    is_short = any(re.fullmatch(r"\d\d?\.\d\d?\.\d\d", each.text) for each in written)
    is_padded = all(len(each.text) >= 8 for each in written) and any(each.text[3] == "0" for each in written)
    return is_short and not (is_padded or _TIME_NAME.search(name))


def _by_likelihood(readings: dict[str, list[datetime]], first: WrittenTime, *, in_log: bool) -> list[str]:
    """The orders that fit, best first. A log is of a short stretch of the recent past."""
    tomorrow = utc_now() + timedelta(days=1)
    has_short_year = first.has_year and not first.get("yyyy")
    past = [order for order, moments in readings.items() if max(moments) < tomorrow]

    def rank(order: str) -> tuple[object, ...]:
        moments = readings[order]
        # Only programs put a short year first, and they write the time of day too.
        is_unusual = order == "ymd" and not first.get("HH")
        span = max(moments) - min(moments) if in_log else None
        distance = abs(max(moments).year - tomorrow.year) if has_short_year else None
        # A clock with AM and PM is mostly American.
        is_foreign = bool(first.get("a")) != (order == "mdy")
        return is_unusual, span, distance, is_foreign

    return sorted(past if in_log and past else readings, key=rank)


def _patterns(written: Sequence[WrittenTime], order: str) -> list[str]:
    return list(dict.fromkeys(each.pattern(order) for each in written))


def _order_doubt(text: str, order: str, other: str, original: str) -> str:
    words = {"d": "the day", "m": "the month", "y": "the year"}
    either = " or ".join(word for letter, word in words.items() if letter in (order[0], other[0]))
    return (
        f'In "{text}" {either} may come first. This takes {words[order[0]]};'
        f" for {words[other[0]]}, write {original}."
    )
