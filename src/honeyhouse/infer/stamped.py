"""An application's log: a time somewhere in each line, what stands before it, and a message.

No product is known by name. The times in the lines are found, those that are written alike and stand in the
same place are one column, and the pattern is made from what the lines have around that column:

    api.log.1 2024-03-01 10:00:01.008 257 INFO step done
    field_1   ts                      field_3 level message
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from honeyhouse.hiveql import quoting
from honeyhouse.infer import dates, times
from honeyhouse.infer.guesses import DetectedFormat, Guess

LEVEL = (
    "(?i:trace|debug|info|information|notice|warning|warn|error|err|crit|critical|alert|emerg|emergency"
    "|fatal|panic|severe)"
)
_ANY_LEVEL = f"(?:{LEVEL}|LOG|[VDIWEF])"
# The ways in which a level may follow the time. The one that most lines have is taken.
_LEVELS = (
    rf"\[(?:(?<logger>\w*):)?(?<level>{LEVEL})\] +",
    rf"(?:(?<logger>\[[^\]]*\]|\S+?)[\s:|.-]+)??\[?(?<level>{_ANY_LEVEL}) *(?:[\]:|]+\s*|\s+|$)(?:- )?",
)
_WORD = r"\[[^\]]*\]|\S+"
_EPOCH = re.compile(r"(?<![\w.-])\d{10}(?:\d{3}){0,3}(?:\.\d+)?(?![\w-]|\.\d)")
_EPOCH_FAMILY = ("epoch",)
# A word that has the look of a zone's name, less the common ones that are none.
_UNKNOWN_ZONE = re.compile(r"(?!GET|PUT|POST|CRIT|TEST|INIT|EXIT|HOST|NET|SET|ROOT)[A-Z]{2,3}T(?= )")
_LINES_TRIED = 1000
_SEARCHED_CHARACTERS = 400
_MOST_FIELDS = 8


class Stamp(NamedTuple):
    """A time in a line. `shape` is a regular expression for it."""

    line: str
    start: int
    text: str
    shape: str
    has_year: bool

    @property
    def before(self) -> str:
        """The line up to the time."""
        return self.line[: self.start]

    @property
    def after(self) -> str:
        """The line from the end of the time."""
        return self.line[self.start + len(self.text) :]


@dataclass(frozen=True)
class TimeColumn:
    """The times that are written alike, and stand in the same place of their lines."""

    stamps: list[Stamp]
    is_epoch: bool

    @property
    def shape(self) -> str:
        """A regular expression for any of them."""
        shapes = sorted(dict.fromkeys(each.shape for each in self.stamps), key=len, reverse=True)
        # Many programs leave out a fraction that is zero.
        return "|".join(dict.fromkeys(re.sub(r"(\\\.|,)\\d\+", r"(?:[.,]\\d+)?", each) for each in shapes))

    @property
    def is_leading(self) -> bool:
        """Whether no word stands before the time."""
        return not re.search(r"\w", self.stamps[0].before)


def time_column(lines: Sequence[str]) -> TimeColumn | None:
    """The times that say when each record was written, if the lines have such."""
    tried = [*lines[:100], *lines[100 :: len(lines) // _LINES_TRIED + 1]]
    columns: dict[tuple[object, ...], list[Stamp]] = defaultdict(list)
    for line in tried:
        seen = Counter[tuple[str, ...]]()
        for family, stamp in _stamps_in(line):
            is_leading = not re.search(r"\w", stamp.before)
            columns[family, is_leading, seen[family]].append(stamp)
            seen[family] += 1
    found = [TimeColumn(stamps, key[0] == _EPOCH_FAMILY) for key, stamps in columns.items()]
    found = [each for each in found if _is_enough(each, tried)]
    most = max((len(each.stamps) for each in found), default=0)
    common = [each for each in found if len(each.stamps) >= most * 0.9]
    has_full_date = any(each.stamps[0].has_year and not each.is_epoch for each in common)

    def rank(column: TimeColumn) -> tuple[bool, bool, float]:
        # A rotated file has a time in its name, and an id can look like a count of seconds.
        is_in_name = bool(re.search(r"[^\W_][._-]$", column.stamps[0].before))
        position = sum(each.start for each in column.stamps) / len(column.stamps)
        return is_in_name, column.is_epoch and has_full_date, position

    return min(common, key=rank, default=None)


def has_time(line: str) -> bool:
    """Whether a line has a date with a time of day, or begins with a count since 1970."""
    return any(family != _EPOCH_FAMILY or stamp.start <= 1 for family, stamp in _stamps_in(line))


def _stamps_in(line: str) -> Iterator[tuple[tuple[str, ...], Stamp]]:
    start = line[:_SEARCHED_CHARACTERS]
    for each in dates.times_in(start):
        yield each.family, Stamp(line, each.start, each.text, each.shape, each.has_year)
    for match in _EPOCH.finditer(start):
        if (epoch := times.epoch_of(match[0])) and times.is_recent([epoch[1]]):
            shape = rf"\d{{{len(match[0].partition('.')[0])}}}(?:\.\d+)?"
            yield _EPOCH_FAMILY, Stamp(line, match.start(), match[0], shape, has_year=True)


def _is_enough(column: TimeColumn, lines: Sequence[str]) -> bool:
    """Whether so many lines have the time that the rest may be their stack traces, and not prose."""
    count = len(column.stamps)
    opens_file = column.stamps[0].line == lines[0]
    if column.is_leading:
        return opens_file or count >= len(lines) / 50
    has_label = count > 1 and len({each.before for each in column.stamps}) == 1
    return count > sum(not line[0].isspace() for line in lines) / 2 or (
        opens_file and (has_label or count > 2)
    )


def describe(column: TimeColumn, lines: Sequence[str]) -> DetectedFormat | None:
    """The format of lines that have the time."""
    before, start = _before(column.stamps)
    mark = _common_start([re.split(r"[\w\s\[(<{\"'/-]", each.after)[0] for each in column.stamps])
    head = rf"{before}(?<ts>{column.shape}){quoting.regex(mark)}(?:\s+(?:[-|:]\s+)?|$)"
    if not all(re.match(r"\s|$", each.after[len(mark) :]) for each in column.stamps):
        head = rf"{before}(?<ts>{column.shape}){quoting.regex(mark)}\s*"
    rests = [
        each.line[match.end() :] for each in column.stamps if (match := _compiled(head).match(each.line))
    ]
    pattern = f"{head}{_after(rests, list(_compiled(head).groupindex))}(?<message>.*)"
    matches = [match for line in lines if (match := _compiled(pattern).fullmatch(line))]
    if not matches or not (time := _time(matches)):
        return None
    if (
        all(_UNKNOWN_ZONE.match(rest) for rest in rests)
        and len(words := {rest.split()[0] for rest in rests}) < 3
    ):
        unknown = f'If {min(words)} after it names a zone, that name is not known. Give the field its "zone".'
        time.doubt = f"{time.doubt or ''} {unknown}".strip()
    fields = [time if name == "ts" else _field(name, matches) for name in matches[0].groupdict()]
    return DetectedFormat(
        "An application's log. A line that has no time belongs to the message above it.",
        {"type": "regex", "pattern": pattern},
        fields,
        matches[0][0],
        record_start=f"{start}(?:{column.shape})",
        words=tuple(re.findall(r"\w+", column.stamps[0].before)) if before.startswith("#") else (),
    )


def _common_start(texts: Sequence[str]) -> str:
    start = min(texts, key=len)
    while not all(text.startswith(start) for text in texts):
        start = start[:-1]
    return start


def _compiled(java: str) -> re.Pattern[str]:
    return re.compile(java.replace("(?<", "(?P<"))


def _before(stamps: Sequence[Stamp]) -> tuple[str, str]:
    """Patterns for what stands before the time: with a group for each word, and for `record_start`."""
    texts = [each.before for each in stamps]
    if len(set(texts)) == 1 and (texts[0].startswith("#") or not re.search(r"[\w-]", texts[0])):
        literal = quoting.regex(texts[0])
        return literal, literal
    if not any(re.search(r"[\w-]", text) for text in texts):
        return r"\W*?", r"\W*?"
    # The signs that touch the time, such as its bracket, belong to no word.
    sign = _common_start([re.split(r"[\w\s\])]", text[::-1])[0] for text in texts])[::-1]
    texts = [text.removesuffix(sign) for text in texts]
    rows = [re.findall(_WORD, text) for text in texts]
    is_apart = {text[-1:].isspace() for text in texts}
    if len(set(map(len, rows))) > 1 or len(rows[0]) > _MOST_FIELDS or len(is_apart) > 1:
        return rf"(?<prefix>.*?)\s*{quoting.regex(sign)}", r"\S.*?"
    groups = []
    has_level = False
    for number, words in enumerate(zip(*rows, strict=True), 1):
        if not has_level and all(re.fullmatch(rf"\[?{_ANY_LEVEL} *\]?:?", word) for word in words):
            has_level = True
            groups.append(r"\[?(?<level>[A-Za-z]+)(?: *\])?:?")
        else:
            groups.append(rf"(?<field_{number}>{_WORD}?)")
    words_pattern = r"\s+".join(groups) + (r"\s+" if True in is_apart else "")
    return rf"\s*{words_pattern}{quoting.regex(sign)}", r"\S.*?"


def _after(rests: Sequence[str], taken: Sequence[str]) -> str:
    """A pattern for the numbers, such as a process's, and the level that follow the time."""
    pattern = ""
    groups = len(taken)
    while len(rests) > 1 and groups < _MOST_FIELDS and all(re.match(r"\d{1,18} ", rest) for rest in rests):
        groups += 1
        pattern += rf"(?:(?<field_{groups}>\d+) +)?"
        rests = [rest.partition(" ")[2].lstrip(" ") for rest in rests]
    if "level" in taken:
        return pattern
    counts = {each: sum(bool(_compiled(each).match(rest)) for rest in rests) for each in _LEVELS}
    level = max(counts, key=counts.__getitem__)
    return f"{pattern}(?:{level})?" if counts[level] > len(rests) / 2 else pattern


def _time(matches: Sequence[re.Match[str]]) -> Guess | None:
    texts = [match["ts"] for match in (*matches[:: len(matches) // (3 * _LINES_TRIED) + 1], matches[-1])]
    # A damaged time is its own record's fault, and not the format's.
    sound = [text for text in texts if times.epoch_of(text) or dates.times_in(f"{text} ")]
    found = times.guess_time("ts", sound, in_log=True) if sound else None
    if found and "expr" in found.entry:
        found.entry = {"name": "ts", "from": "ts"} | found.entry
    return found


def _field(name: str, matches: Sequence[re.Match[str]]) -> Guess:
    is_number = all(re.fullmatch(r"0|[1-9]\d{0,17}", match[name] or "0") for match in matches)
    if name.startswith("field_") and is_number:
        return Guess({"name": name, "type": "bigint"})
    return Guess({"name": name})
