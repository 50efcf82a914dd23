"""Numbers and dates as spreadsheets save them, rewritten in HiveQL to their plain spelling.

What a file's first lines leave ambiguous, such as 1,234 or 01/02/2024, is left as it is, and so
is rejected with a reason that says why.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Habits
from honeyhouse.hiveql import datepatterns
from honeyhouse.hiveql.quoting import text

MONTHS = tuple(name[:3].lower() for name in datepatterns.MONTHS)
EITHER_NUMBER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
EITHER_DATE = r"^([0-9][0-9]?)[-/]([0-9][0-9]?)[-/][0-9]{4}"
SERIAL_DATE = r"^[2-6][0-9]{4}(?:[.,][0-9]+)?$"
_DATE = (
    r"^([0-9][0-9]?|[A-Za-z]{3,9})([-/. ]) ?([0-9][0-9]?|[A-Za-z]{3,9}),?[-/. ] ?([0-9]{4})"
    r"(?:,? ([0-9][0-9]?)(:[0-9:.]+) ?([AaPp][Mm])?)?$"
)
_SPACES = "[ \u00a0\u202f']"
_ANY_NUMBER = rf"[(+\u2212-]?\d(?:[\d.,]|{_SPACES})*[)-]?"
_PLAIN_NUMBER = r"[+-]?\d+\.?\d* *"


def observe(numbers: Iterable[str], dates: Sequence[str], separator: str) -> Habits:
    """The habits that some of a file's values show."""
    marks = set[str]()
    orders = set[bool]()
    for value in (each.strip() for each in numbers):
        if found := re.fullmatch(r"[^.,]*\d([.,])\d{3}(?:\1\d{3})+[^.,]*", value):
            marks.add("," if found[1] == "." else ".")
        elif (found := re.search(r"([.,])\d+\D?$", value)) and not re.match(EITHER_NUMBER, value):
            marks.add(found[1])
    for found in filter(None, (re.match(EITHER_DATE, each.strip()) for each in dates)):
        orders.update(is_first for is_first, part in ((True, found[1]), (False, found[2])) if int(part) > 12)
    # Semicolons are how a spreadsheet with decimal commas separates, so there a point proves nothing.
    unproven = None if separator == ";" else "."
    mark = next((each for each in ".," if each in marks), unproven)
    return Habits(
        mark,
        day_first=orders.pop() if len(orders) == 1 else None,
        comma_in_doubt=not marks and separator != ",",
        has_serial_dates=any(re.match(SERIAL_DATE, each) for each in dates),
    )


def are_numbers(values: Iterable[str]) -> bool:
    """Whether all that are not empty are numbers, in a spelling that `number` reads."""
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:(?:[.,]|{_SPACES})\d{{3}})+)"
    shape = re.compile(rf"-?|[(\u2212-]?{whole}(?:[.,]\d+)?[)-]?", re.ASCII)
    return all(shape.fullmatch(each.strip()) for each in values)


def are_plain(numbers: Iterable[str], dates: Iterable[str]) -> bool:
    """Whether none of the values is in a spelling that `number` or `date` would rewrite."""
    return not (
        any(re.fullmatch(_ANY_NUMBER, each) and not re.fullmatch(_PLAIN_NUMBER, each) for each in numbers)
        or any(re.match(_DATE, each) or re.match(r"\d{4}[/.]\d", each) for each in dates)
    )


def number(layers: Layers, raw: str, habits: Habits) -> str:
    """The text as a plain number: (1.230,50) is -1230.50. One that could mean two things is `?`."""
    let = layers.let
    plain = "^[+-]?[0-9]*$" if habits.decimal_mark != "." else "^[+-]?[0-9]*[.]?[0-9]*$"
    odd = let(
        f"CASE WHEN NOT {raw} RLIKE {text(plain)} THEN regexp_replace({raw},"
        f" {text(f'^{_SPACES}+|{_SPACES}+$')}, '') END"
    )
    signed = let(f"regexp_replace(replace({odd}, '\u2212', '-'), '^[(](.+)[)]$|^([0-9].*)-$', '-$1$2')")
    mark = habits.decimal_mark or "."
    groups = f"(?:[{',' if mark == '.' else '.'}]|{_SPACES})"
    shape = text(
        f"^[+-]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{3}})+)(?:[{mark}][0-9]+(?:[eE][+-]?[0-9]+)?)?$"
    )
    cases = (
        f"WHEN {signed} RLIKE {shape} THEN replace(regexp_replace({signed}, {text(groups)}, ''), ',', '.')"
    )
    if habits.decimal_mark is None or habits.comma_in_doubt:
        either = EITHER_NUMBER.replace("[.,]", ",") if habits.decimal_mark else EITHER_NUMBER
        cases = f"WHEN {signed} RLIKE {text(either)} THEN '?' {cases}"
    return let(f"CASE {cases} ELSE coalesce({signed}, {raw}) END")


def serial_date(layers: Layers, raw: str) -> str:
    """The text or, if it is Excel's count of days for a date from 1954 to 2091, that date."""
    serial = layers.let(f"CASE WHEN {raw} RLIKE {text(SERIAL_DATE)} THEN {raw} END")
    return layers.let(f"coalesce(CAST({from_serial(layers, serial)} AS STRING), {raw})")


def from_serial(layers: Layers, days: str) -> str:
    """The timestamp, to the second, of a count of days as Excel has it: 45352.5 is noon on 2024-03-01."""
    since_1970 = f"CAST(replace({days}, ',', '.') AS DOUBLE) - 25569"
    return f"_from_micros({layers.let(f'CAST(round(({since_1970}) * 86400) AS BIGINT) * 1000000')})"


def date(layers: Layers, raw: str, habits: Habits) -> str:
    """The text with its year first, and its time on a 24-hour clock."""
    let = layers.let
    part = let(f"CASE WHEN NOT {raw} RLIKE '^[0-9]{{4}}' THEN _groups(trim({raw}), {text(_DATE)}, 7) END")

    def named(group: str) -> str:
        return let(
            f"CASE WHEN {part}.g4 <> '' THEN nullif(instr({text(' ' * 3 + ' '.join(MONTHS))},"
            f" nullif(lower(substr({part}.{group}, 1, 3)), '')) DIV 4, 0) END"
        )

    first = named("g1")
    second = named("g3")
    by_habit = {True: "true", False: "false", None: f"CASE WHEN {part}.g1 = {part}.g3 THEN true END"}[
        habits.day_first
    ]
    day_first = let(
        f"CASE WHEN {first} IS NOT NULL THEN false WHEN {second} IS NOT NULL"
        f" OR {part}.g2 = '.' THEN true ELSE {by_habit} END"
    )
    month = f"coalesce(string({first}), string({second}), if({day_first}, {part}.g3, {part}.g1))"
    hour = f"if({part}.g7 = '', {part}.g5, string(int({part}.g5) % 12 + if(lower({part}.g7) = 'pm', 12, 0)))"
    clock = f"if({part}.g5 = '', '', concat(' ', {hour}, {part}.g6))"
    rewritten = f"concat({part}.g4, '-', {month}, '-', if({day_first}, {part}.g1, {part}.g3), {clock})"
    dashed = f"regexp_replace({raw}, '^([0-9]{{4}})[/.]([0-9]+)[/.]', '$1-$2-')"
    return let(f"CASE WHEN {part}.g4 <> '' AND {day_first} IS NOT NULL THEN {rewritten} ELSE {dashed} END")
