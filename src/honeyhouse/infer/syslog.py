"""Syslog, as RFC 3164 and RFC 5424 have it, and as rsyslog and journalctl write it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from honeyhouse.descriptors import zones
from honeyhouse.infer.fields import guess
from honeyhouse.infer.guesses import DetectedFormat, Guess, Names
from honeyhouse.infer.stamped import LEVEL

_PRIORITY = r"(?:<(?<priority>\d{1,3})>)?"
_YEARLESS = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? \d\d:\d\d:\d\d"
_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
_TAGGED = (
    r" (?<host>[\w.:-]+)"
    r" (?:(?<program>[^\s\[:]+)(?:\[(?<pid>\d+)\])?:(?: |$))?(?<message>.*)"
)
# An application's log has its level, or its zone, where syslog has the host.
_NO_HOST = re.compile(f"{LEVEL}|{zones.ANY_NAME}")
_STRUCTURED = (
    r" (?<host>\S+) (?<program>\S+) (?<pid>\S+) (?<message_id>\S+)"
    r' (?<structured_data>-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+) ?(?<message>.*)'
)
# What stands before the time, the time, and the rest.
_FORMS = (("", _YEARLESS, _TAGGED), ("", _ISO, _TAGGED), ("1 ", _ISO, _STRUCTURED))


def recognise(lines: Sequence[str]) -> DetectedFormat | None:
    """The format of the lines, if most are syslog's."""
    for version, time, rest in _FORMS:
        start = rf"(?:<\d+>)?{version}{time} "
        priority = _PRIORITY if any(line[0] == "<" for line in lines) else ""
        pattern = f"{priority}{version}(?<ts>{time}){rest}"
        fits = re.compile(pattern.replace("(?<", "(?P<")).fullmatch
        found = [match for line in lines if (match := fits(line)) and not _NO_HOST.fullmatch(match["host"])]
        if (
            sum(bool(match["program"]) for match in found) < sum(not line[0].isspace() for line in lines) / 2
            or not found
        ):
            continue
        fields = [_field(name, [match[name] for match in found]) for name in found[0].groupdict()]
        return DetectedFormat(
            "Syslog. A line that starts with no time belongs to the message above it.",
            {"type": "regex", "pattern": pattern},
            fields,
            found[0][0],
            record_start=start,
        )
    return None


def _field(name: str, values: list[str]) -> Guess:
    return guess(name, values, Names()) if name in ("ts", "priority") else Guess({"name": name})
