"""The HiveQL that reads a time field into the warehouse's zone."""

from __future__ import annotations

import re
from functools import partial

from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.model import Descriptor
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.quoting import text

ISO = (
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:[Tt ](\d\d?:\d\d)(:\d\d)?(?:[.,](\d+))?)?"
    r" ?(?:([Zz]|UTC|GMT)|([+-])(\d\d):?(\d\d)?)?$"
)
_EPOCH_UNITS = {"epoch": 1_000_000, "epoch_ms": 1_000}


def patterns_of(field: Field) -> tuple[str, ...]:
    """The patterns that a time field is tried with, in order."""
    return field.original or ("iso",)


def lacks_date(descriptor: Descriptor) -> bool:
    """Whether some field is a time of day alone, and so needs the load's date."""
    return not all(map(has_date, _times(descriptor)))


def lacks_year(descriptor: Descriptor) -> bool:
    """Whether some field has no year, and so takes it from the load's date."""
    return any(map(_lacks_year, _times(descriptor)))


def _times(descriptor: Descriptor) -> list[Field]:
    return [field for field in descriptor.fields if field.type == "time"]


def has_date(field: Field) -> bool:
    """Whether the field is more than a time of day."""
    return all(_is_named(each) or datepatterns.letters(each) & set("yuMdD") for each in patterns_of(field))


def _lacks_year(field: Field) -> bool:
    """Whether a pattern has a month and no year, as in syslog."""
    written = (datepatterns.letters(each) for each in patterns_of(field) if not _is_named(each))
    return any("M" in letters and not letters & set("yu") for letters in written)


def read_time(layers: Layers, field: Field, value: str, zone: str) -> str:
    """The text as a timestamp in `zone`, or NULL if it fits none of the field's patterns."""
    options: list[str] = []
    for pattern in patterns_of(field):
        pending = layers.let(f"CASE WHEN {first(options)} IS NULL THEN {value} END") if options else value
        options.append(layers.let(_read(layers, pattern, pending, field.zone or zone, zone)))
    return layers.let(first(options))


def usual_time(layers: Layers, field: Field, value: str, zone: str) -> str | None:
    """A shortcut to what `read_time` gives, or NULL. None if the field has none."""
    if patterns_of(field)[0] != "iso":
        return None
    local = _from_local(layers, f"_usual({value}, 'timestamp')", field.zone or zone, zone)
    instant = f"_usual_instant({value})"
    return layers.let(first([local, _from_utc(instant if zone == "UTC" else layers.let(instant), zone)]))


def _is_named(pattern: str) -> bool:
    return pattern == "iso" or pattern in _EPOCH_UNITS


def _from_utc(time: str, zone: str) -> str:
    return time if zone == "UTC" else f"from_utc_timestamp({time}, {text(zone)})"


def _from_local(layers: Layers, time: str, written_in: str, zone: str) -> str:
    if written_in == zone:
        return time
    return _from_utc(f"to_utc_timestamp({layers.let(time)}, {text(written_in)})", zone)


def _read(layers: Layers, pattern: str, value: str, written_in: str, zone: str) -> str:
    from_utc = partial(_from_utc, zone=zone)
    from_local = partial(_from_local, layers, written_in=written_in, zone=zone)
    if pattern in _EPOCH_UNITS:
        number = layers.let(
            rf"CASE WHEN {value} RLIKE '^-?[0-9]{{1,15}}([.][0-9]+)?$'"
            rf" THEN CAST({value} AS DECIMAL(24, 6)) END"
        )
        return from_utc(f"_from_micros({layers.let(f'CAST({number} * {_EPOCH_UNITS[pattern]} AS BIGINT)')})")
    if pattern == "iso":
        part = layers.let(f"_groups({value}, {text(ISO)}, 10)")
        plain = layers.let(
            f"CASE WHEN {part}.g1 <> '' THEN concat({part}.g1, '-', lpad({part}.g2, 2, '0'), '-',"
            f" lpad({part}.g3, 2, '0'), ' ', lpad({part}.g4, 5, if({part}.g4 = '', '00:00', '0')),"
            f" if({part}.g5 = '', ':00', {part}.g5), '.', rpad({part}.g6, 6, '0')) END"
        )
        offset = f"if({part}.g7 <> '', '+0000', concat({part}.g8, {part}.g9, rpad({part}.g10, 2, '0')))"
        whole = layers.let(f"CASE WHEN {plain} IS NOT NULL THEN concat({plain}, {offset}) END")
        instant = from_utc(f"_parse_time({whole}, 'yyyy-MM-dd HH:mm:ss.SSSSSSZ')")
        local = from_local(f"_parse_time({plain}, 'yyyy-MM-dd HH:mm:ss.SSSSSS')")
        return f"if({part}.g7 = '' AND {part}.g8 = '', {local}, {instant})"
    letters = datepatterns.letters(pattern)
    if not letters or re.search("%-?[A-Za-z]", pattern):
        raise ProjectError(
            f'"{pattern}" is not a Java date pattern', remedy="Write one such as yyyy-MM-dd HH:mm:ss."
        )
    if "h" in letters and "a" not in letters:
        raise ProjectError(
            f'"{pattern}" has a 12-hour clock but no "a" for AM and PM', remedy="Write HH for 24 hours."
        )
    if not letters & set("yuMdD"):
        value = layers.let(f"concat(date_format(dated, 'yyyy-MM-dd '), {value})")
        pattern = f"yyyy-MM-dd {pattern}"
    elif not letters & set("yu") and ("Y" in letters or not letters >= set("Md")):
        raise ProjectError(f'the date pattern "{pattern}" has no year', remedy="Write the year as yyyy.")
    elif "d" in letters and "M" not in letters:
        raise ProjectError(
            f'the date pattern "{pattern}" has no month', remedy="MM is the month; mm is minutes."
        )
    in_zone = from_utc if letters & set("ZXx") else from_local
    if "M" not in letters or letters & set("yu"):
        return in_zone(f"_parse_time({value}, {text(pattern)})")
    # With no year, it is the one nearest to the load's --date, or else the last before the load.
    limit = layers.let("coalesce(CAST(date_add(dated, 183) AS TIMESTAMP), horizon)")
    # syslog pads a day with a space.
    value = layers.let(f"regexp_replace({value}, ' +', ' ')")
    pattern = re.sub(" +", " ", pattern)
    later, earlier = (
        layers.let(in_zone(f"_parse_time({layers.let(whole)}, {text(f'yyyy {pattern}')})"))
        for whole in (f"concat(string(year({limit}) - {back}), ' ', {value})" for back in (0, 1))
    )
    return f"if({later} <= {limit}, {later}, {earlier})"
