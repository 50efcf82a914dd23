"""The names that logs give to time zones, such as CEST, as offsets.

Both Java and RE2 read the patterns here, so they have no lookaround.
"""

from __future__ import annotations

from datetime import datetime
from zoneinfo import ZoneInfo

from honeyhouse.descriptors.layers import Layers
from honeyhouse.hiveql.quoting import text

_NAMES_BY_OFFSET = {
    "-1000": "HST",
    "-0900": "AKST HDT",
    "-0800": "PST AKDT",
    "-0700": "MST PDT",
    "-0600": "MDT",
    "-0500": "EST CDT",
    "-0400": "EDT",
    "-0330": "NST",
    "-0300": "ADT BRT ART",
    "-0230": "NDT",
    "+0000": "UTC GMT WET",
    "+0100": "CET MET MEZ WEST BST WAT",
    "+0200": "CEST MEST MESZ EET SAST CAT",
    "+0300": "EEST MSK EAT IDT TRT",
    "+0500": "PKT",
    "+0700": "WIB ICT",
    "+0800": "HKT SGT MYT PHT AWST WITA",
    "+0900": "JST KST WIT",
    "+0930": "ACST",
    "+1000": "AEST",
    "+1030": "ACDT",
    "+1100": "AEDT",
    "+1200": "NZST",
    "+1300": "NZDT",
}
OFFSETS = {name: offset for offset, names in _NAMES_BY_OFFSET.items() for name in names.split()}
# Each of these is in common use for several zones. The field's `zone` says which.
AMBIGUOUS = {
    "CST": ("America/Chicago", "Asia/Shanghai"),
    "IST": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "AST": ("America/Halifax", "Asia/Riyadh"),
    "GST": ("Asia/Dubai", "Atlantic/South_Georgia"),
    "SST": ("Pacific/Pago_Pago", "Asia/Singapore"),
}
ANY_NAME = "|".join([*OFFSETS, *AMBIGUOUS])
AMBIGUOUS_NAME = f"(?:^|[^A-Za-z])({'|'.join(AMBIGUOUS)})(?:[^A-Za-z]|$)"
_NAME = f"(?:^|[^A-Za-z])({ANY_NAME})(?:[^A-Za-z]|$)"
# A fixed year, so that a file is read alike whenever it is parsed.
_WINTER_AND_SUMMER = (datetime(2024, 1, 15), datetime(2024, 7, 15))


def name_in(layers: Layers, value: str) -> str:
    """HiveQL: the zone's name in a time's text, or '' if it has none."""
    return layers.let(f"regexp_extract({value}, {text(_NAME)}, 1)")


def offset_of(name: str, zone: str | None) -> str:
    """HiveQL: a name's offset, such as +0200, or NULL. What it means in `zone` goes before all else."""
    offsets = OFFSETS | _names_in(zone) if zone else OFFSETS
    table = text("".join(f" {each}={offset}" for each, offset in offsets.items()))
    at = f"nullif(instr({table}, concat(' ', {name}, '=')), 0)"
    return f"substr({table}, {at} + length({name}) + 2, 5)"


def _names_in(zone: str) -> dict[str, str]:
    moments = [each.replace(tzinfo=ZoneInfo(zone)) for each in _WINTER_AND_SUMMER]
    names = {str(each.tzname()): f"{each:%z}" for each in moments}
    for name, zones in AMBIGUOUS.items():
        # The time zone database calls some of these zones by their offset alone, as +04.
        if zone in zones:
            names.setdefault(name, f"{moments[0]:%z}")
    return names
