"""Syslog, as RFC 3164 and RFC 5424 have it, and as rsyslog and journalctl write it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime

from honeyhouse.infer.fields import DetectedFormat, Guess, Names, guess
from honeyhouse.infer.spaced import LEVEL

_PRIORITY = r"(?:<(?<priority>\d{1,3})>)?"
_YEARLESS = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? \d\d:\d\d:\d\d"
_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
# An application's log has its level where syslog has the host.
_TAGGED = (
    rf" (?!{LEVEL} )(?<host>[\w.:-]+)"
    r" (?:(?<program>[^\s\[:]+)(?:\[(?<pid>\d+)\])?:(?: |$))?(?<message>.*)"
)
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
        pattern = f"{_PRIORITY * any(line[0] == '<' for line in lines)}{version}(?<ts>{time}){rest}"
        fits = re.compile(pattern.replace("(?<", "(?P<")).fullmatch
        found = [match for line in lines if (match := fits(line))]
        if sum(bool(match["program"]) for match in found) < len(lines) / 2:
            continue
        fields = [_field(name, [match[name] for match in found]) for name in found[0].groupdict()]
        return DetectedFormat(
            "Syslog. A line that starts with no time belongs to the message above it.",
            {"type": "regex", "pattern": pattern},
            fields,
            found[0][0],
            start,
        )
    return None


def _field(name: str, values: list[str]) -> Guess:
    if name == "ts" and re.match(_YEARLESS, values[0]):
        return Guess(
            {"name": name, "type": "time", "original": "MMM d HH:mm:ss"},
            # Any year will do to tell that it can be partitioned.
            [datetime(2000, 1, 1)],
            "It has no year, so it is taken to be of the last twelve months. Load an older file with --date.",
        )
    return guess(name, values, Names()) if name in ("ts", "priority") else Guess({"name": name})
