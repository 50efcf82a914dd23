"""The page-view beacon: its rules, its line in a log, and the event that a line stands for."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import lru_cache
from secrets import token_hex
from typing import Any, NamedTuple
from urllib.parse import quote_from_bytes, unquote_plus

from honeyhouse.errors import UsageError

PATH = "/track.gif"
# nginx refuses a request line past 8 KiB, and both receivers should take the same beacons.
MAX_BYTES = 8000
MAX_HEADER_BYTES = 2000
CAMPAIGN_TAG = "(utm_[a-z]+|gclid|fbclid|msclkid)="
# As the macro page_url has it.
AFTER_THE_PAGE = re.compile(rf"(#($|[^/!])|[?&]{CAMPAIGN_TAG}).*")
COLUMNS = {
    "curl": "curl",
    "ref": "referrer",
    "uid": "user_name",
    "sid": "session_id",
    "pid": "pid",
    "tos": "tos",
    "eid": "event_id",
    "ev": "event",
    "to": "target",
    "rec": "recommendation",
    "title": "title",
}
_RULES = {
    b"tos": (re.compile(rb"[0-9]{1,9}").fullmatch, "a whole number of seconds"),
    b"eid": (re.compile(rb"[\w.-]{1,64}").fullmatch, "up to 64 letters, digits, _, . or -"),
    b"ev": (re.compile(rb"[a-z][a-z0-9_]{0,31}").fullmatch, "up to 32 lower-case letters, digits or _"),
}
_PLAIN_IN_QUERY = bytes(set(range(0x21, 0x7F)) - set(b'"#\\'))
_ODD_IN_HEADER = re.compile(rb"[^ !#-\[\]-~]")
_ODD_IN_ADDRESS = re.compile(r"[^\w.:]", re.ASCII)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LINE = re.compile(
    rb"(\S+) - - \[(\d\d)/(\w{3})/(\d{4}):([\d:]{8}) \+0000\]"
    rb' "\w+ [^? ]+\?(\S+) [^"]*" 200 43 "[^"]*" "([^"]*)"'
)


class Event(NamedTuple):
    """A beacon, under the names of the table's columns. `ts` is in UTC, and an empty value is None."""

    ts: datetime
    ip: str
    agt: str
    curl: str
    event_id: str
    event: str = "view"
    referrer: str | None = None
    user_name: str | None = None
    session_id: str | None = None
    pid: str | None = None
    tos: int | None = None
    target: str | None = None
    recommendation: str | None = None
    title: str | None = None

    def matches(self, wanted: Mapping[str, Collection[str]]) -> bool:
        """Whether each of the columns has one of its values. With `*`, any value will do."""
        for column, values in wanted.items():
            value = getattr(self, column)
            if value is None or ("*" not in values and str(value) not in values):
                return False
        return True


def _parameters(query: bytes) -> dict[bytes, bytes]:
    """A query's parameters, still escaped. Of a repeated one the first counts, as it does in the table."""
    parameters: dict[bytes, bytes] = {}
    for pair in query.split(b"&"):
        key, _, value = pair.partition(b"=")
        parameters.setdefault(key, value)
    return parameters


def checked(query: bytes) -> bytes:
    """A beacon's query string, fit to be logged, and with an event id if it came with none.

    >>> checked(b'curl=/a "b"&eid=7f3a')
    b'curl=/a%20%22b%22&eid=7f3a'
    """
    if query.translate(None, _PLAIN_IN_QUERY):
        query = quote_from_bytes(query, _PLAIN_IN_QUERY).encode()
    if len(query) > MAX_BYTES:
        raise UsageError(f"the beacon is over the limit of {MAX_BYTES:,} bytes")
    given = _parameters(query)
    if not given.get(b"curl"):
        raise UsageError('"curl", the URL of the page, is missing')
    for key, (fits, wanted) in _RULES.items():
        if given.get(key) and not fits(given[key]):
            raise UsageError(f'"{key.decode()}" must be {wanted}')
    if given.get(b"eid"):
        return query
    return b"eid=%s&%s" % (token_hex(12).encode(), query)


@lru_cache(maxsize=1)
def _time_local(second: int) -> bytes:
    moment = time.gmtime(second)
    return time.strftime(f"%d/{_MONTHS[moment.tm_mon - 1]}/%Y:%H:%M:%S +0000", moment).encode()


@lru_cache(maxsize=4096)
def _escaped(header: bytes) -> bytes:
    return _ODD_IN_HEADER.sub(lambda match: b"\\x%02X" % match[0][0], header) or b"-"


def _shortened(header: bytes) -> bytes:
    """A header within the limit, cut between characters."""
    if len(header) <= MAX_HEADER_BYTES:
        return header
    return header[:MAX_HEADER_BYTES].decode(errors="ignore").encode()


def line(now: float, address: str, method: str, query: bytes, referer: bytes, agent: bytes) -> bytes:
    """A checked beacon as nginx would log it, in the combined format."""
    return b'%s - - [%s] "%s /track.gif?%s HTTP/1.1" 200 43 "%s" "%s"\n' % (
        _ODD_IN_ADDRESS.sub("_", address[:64]).encode() or b"-",
        _time_local(int(now)),
        method.encode(),
        query,
        _escaped(_shortened(referer)),
        _escaped(_shortened(agent)),
    )


def _decoded(value: str) -> str:
    """A parameter's text. What is not UTF-8 keeps its escapes, as it does in the table."""
    try:
        return unquote_plus(value, errors="strict")
    except UnicodeDecodeError:
        return value


def event_of(logged: bytes) -> Event | None:
    """The event of a logged line. None for one that `line` did not write whole, as after a crash.

    >>> logged = line(0, "192.0.2.1", "GET", b"curl=%2Fbees&eid=7f3a&tos=7", b"", b"Firefox")
    >>> event = event_of(logged.rstrip())
    >>> event.curl, event.tos, event.ts.year
    ('/bees', 7, 1970)
    >>> event_of(logged[:60]) is None
    True
    """
    found = _LINE.fullmatch(logged)
    if not found:
        return None
    try:
        ip, day, month, year, clock, _, agent = (each.decode() for each in found.groups())
        texts = {"ts": f"{year}-{_MONTHS.index(month) + 1:02}-{day} {clock}+00:00", "ip": ip, "agt": agent}
        for key, value in _parameters(found[6]).items():
            column = COLUMNS.get(key.decode())
            if column and value:
                texts[column] = _decoded(value.decode())
        return from_texts(texts)
    except (ValueError, TypeError):
        return None


def to_texts(event: Event) -> dict[str, str]:
    """An event as the fields of an entry in a Redis stream, which can only be text."""
    return {name: str(value) for name, value in zip(Event._fields, event, strict=True) if value is not None}


def from_texts(texts: Mapping[str, str]) -> Event:
    """The reverse of `to_texts`. A field that this version does not know is passed over."""
    values: dict[str, Any] = {name: texts[name] for name in Event._fields if name in texts}
    values["ts"] = datetime.fromisoformat(texts["ts"])
    if "tos" in texts:
        values["tos"] = int(texts["tos"])
    return Event(**values)


def page_url(url: str) -> str:
    """A page's URL, cut at its #fragment or its first campaign tag."""
    return AFTER_THE_PAGE.sub("", url)
