"""The HiveQL that reads a time field into the warehouse's zone."""

from __future__ import annotations

import re

from honeyhouse.descriptors import spellings, zones
from honeyhouse.descriptors.fields import EPOCH_UNITS, Field
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.model import Descriptor
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.quoting import text

ISO = (
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:[Tt ](\d\d?:\d\d)(:\d\d)?(?:[.,](\d+))?)?"
    r" ?(?:([Zz]|[A-Z]{3,4})|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?(?: [A-Z]{3,4})?)?$"
)
# In Python's syntax: the start of a line that begins with a date and a time, in any spelling or colour.
LEADING_TIME = (
    r"(?:\x1b\[[\d;]*m)*(?:<\d+>(?:1 )?)?\[?(?:\w{3},? )?"
    r"(?:\d{1,4}[-/. ]\w{1,3}[-/. ]\d{1,4}|[A-Z]\w\w +\d\d?(?:,? \d{4})?|\d{8})[T \xa0:_-]+\d\d?:\d\d"
)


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


def reads_zone_names(field: Field) -> bool:
    """Whether a value may end in a name such as CEST."""
    written = (each for each in patterns_of(field) if not _is_named(each))
    return "iso" in patterns_of(field) or any("z" in datepatterns.letters(each) for each in written)


def _lacks_year(field: Field) -> bool:
    """Whether a pattern has a month and no year, as in syslog."""
    written = (datepatterns.letters(each) for each in patterns_of(field) if not _is_named(each))
    return any("M" in letters and not letters & set("yu") for letters in written)


def read_time(layers: Layers, field: Field, value: str, zone: str) -> str:
    """The text as a timestamp in `zone`, or NULL if it fits none of the field's patterns."""
    options: list[str] = []
    for pattern in patterns_of(field):
        pending = layers.let(f"CASE WHEN {first(options)} IS NULL THEN {value} END") if options else value
        options.append(layers.let(_read(layers, pattern, pending, field.zone, zone)))
    return layers.let(first(options))


def usual_time(layers: Layers, field: Field, value: str, zone: str) -> str | None:
    """A shortcut to what `read_time` gives, or NULL. None if the field has none."""
    if patterns_of(field)[0] != "iso":
        return None
    local = _from_local(layers, f"_usual({value}, 'timestamp')", field.zone or zone, zone)
    instant = f"_usual_instant({value})"
    return layers.let(first([local, _from_utc(instant if zone == "UTC" else layers.let(instant), zone)]))


def _is_named(pattern: str) -> bool:
    return pattern in ("iso", "excel", *EPOCH_UNITS)


def _from_utc(time: str, zone: str) -> str:
    return time if zone == "UTC" else f"from_utc_timestamp({time}, {text(zone)})"


def _from_local(layers: Layers, time: str, written_in: str, zone: str) -> str:
    if written_in == zone:
        return time
    return _from_utc(f"to_utc_timestamp({layers.let(time)}, {text(written_in)})", zone)


def _read(layers: Layers, pattern: str, value: str, written_in: str | None, zone: str) -> str:
    """A value by one pattern. `written_in` is the field's own zone, if it has one."""
    if pattern in EPOCH_UNITS:
        return _from_utc(_from_epoch(layers, value, EPOCH_UNITS[pattern]), zone)
    if pattern == "excel":
        days = layers.let(f"CASE WHEN {value} RLIKE '^[0-9]{{1,6}}([.,][0-9]+)?$' THEN {value} END")
        return _from_local(layers, spellings.from_serial(layers, days), written_in or zone, zone)
    if pattern == "iso":
        return _from_iso(layers, value, written_in, zone)
    _check(pattern)
    if "z" in datepatterns.letters(pattern):
        value, pattern = _without_zone_name(layers, value, pattern, written_in)
    if "SSSSSSS" in pattern:
        # A timestamp has microseconds.
        value = layers.let(f"regexp_replace({value}, '([:.][0-9]+[.,:][0-9]{{6}})[0-9]+', '$1')")
    return _by_pattern(layers, pattern, value, written_in or zone, zone)


def _from_epoch(layers: Layers, value: str, per_second: int) -> str:
    if per_second < 10**6:
        is_number = f"{value} RLIKE '^-?[0-9]{{1,15}}([.][0-9]+)?$'"
        number = layers.let(f"CASE WHEN {is_number} THEN CAST({value} AS DECIMAL(24, 6)) END")
        micros = f"CAST({number} * {10**6 // per_second} AS BIGINT)"
    else:
        number = layers.let(f"CASE WHEN {value} RLIKE '^-?[0-9]{{1,19}}$' THEN CAST({value} AS BIGINT) END")
        micros = f"{number} DIV {per_second // 10**6}"
    return f"_from_micros({layers.let(micros)})"


def _from_iso(layers: Layers, value: str, written_in: str | None, zone: str) -> str:
    part = layers.let(f"_groups({value}, {text(ISO)}, 10)")
    plain = layers.let(
        f"CASE WHEN {part}.g1 <> '' THEN concat({part}.g1, '-', lpad({part}.g2, 2, '0'), '-',"
        f" lpad({part}.g3, 2, '0'), ' ', lpad({part}.g4, 5, if({part}.g4 = '', '00:00', '0')),"
        f" if({part}.g5 = '', ':00', {part}.g5), '.', rpad({part}.g6, 6, '0')) END"
    )
    offset = (
        f"CASE WHEN {part}.g7 = '' THEN concat({part}.g8, {part}.g9, rpad({part}.g10, 2, '0'))"
        f" WHEN length({part}.g7) = 1 THEN '+0000' ELSE {zones.offset_of(f'{part}.g7', written_in)} END"
    )
    whole = layers.let(f"CASE WHEN {plain} IS NOT NULL THEN concat({plain}, {offset}) END")
    instant = _from_utc(f"_parse_time({whole}, 'yyyy-MM-dd HH:mm:ss.SSSSSSZ')", zone)
    local = _from_local(
        layers, f"_parse_time({plain}, 'yyyy-MM-dd HH:mm:ss.SSSSSS')", written_in or zone, zone
    )
    is_local = f"{part}.g7 = '' AND {part}.g8 = ''"
    return f"CASE WHEN {plain} IS NOT NULL THEN if({is_local}, {local}, {instant}) END"


def _without_zone_name(layers: Layers, value: str, pattern: str, written_in: str | None) -> tuple[str, str]:
    """The value and its pattern, with an offset in place of the zone's name."""
    name = zones.name_in(layers, value)
    if datepatterns.letters(pattern) & set("ZXx"):
        # The value has its offset too, so the name only has to be passed over.
        replacement = "'_'"
        letter = "_"
    else:
        replacement = zones.offset_of(name, written_in)
        letter = "Z"
    replaced = layers.let(f"if({name} = '', {value}, replace({value}, {name}, {replacement}))")
    return replaced, re.sub("('[^']*')|z+", lambda found: found[1] or letter, pattern)


def _check(pattern: str) -> None:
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
        return
    if not letters & set("yu") and ("Y" in letters or not letters >= set("Md")):
        raise ProjectError(f'the date pattern "{pattern}" has no year', remedy="Write the year as yyyy.")
    if "d" in letters and "M" not in letters:
        raise ProjectError(
            f'the date pattern "{pattern}" has no month', remedy="MM is the month; mm is minutes."
        )


def _by_pattern(layers: Layers, pattern: str, value: str, written_in: str, zone: str) -> str:
    letters = datepatterns.letters(pattern)

    def in_zone(time: str) -> str:
        return _from_utc(time, zone) if letters & set("ZXx") else _from_local(layers, time, written_in, zone)

    if not letters & set("yuMdD"):
        value = layers.let(f"concat(date_format(dated, 'yyyy-MM-dd '), {value})")
        pattern = f"yyyy-MM-dd {pattern}"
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
