"""A question, and the words in which the command, the HTTP route and the Python API all ask one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from honeyhouse.errors import UsageError, suggest
from honeyhouse.metrics.model import PERIOD, Metrics
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.periods import Grain, parse_period

# How a filter writes NULL, as Hive's files do.
NULL_TEXT = r"\N"
MOST_FILTERS = 1000
GRAINS = (Grain.HOUR, Grain.DAY, Grain.WEEK, Grain.MONTH)


class Filter(NamedTuple):
    """One value of a dimension, as text, whose rows are kept or left out."""

    dimension: str
    text: str
    excludes: bool = False

    def __str__(self) -> str:
        return f"{self.dimension}{'!=' if self.excludes else '='}{self.text}"


class Sort(NamedTuple):
    """The column of an answer that orders its rows."""

    column: str
    descending: bool = False


@dataclass(frozen=True)
class Question:
    """Some measures, for each period of a `grain` and each value of the dimensions in `by`.

    It reads the rows in `span`, but for those in `left_out`. With `holding`, the first dimension must
    have that text in it, in any letter case. One that `is_counted` gets a last column, which says how
    many rows there are before the `limit`.
    """

    measures: tuple[str, ...]
    by: tuple[str, ...] = ()
    grain: Grain | None = None
    span: Span = ALL_TIME
    filters: tuple[Filter, ...] = ()
    left_out: tuple[Span, ...] = ()
    holding: str = ""
    sort: Sort | None = None
    limit: int | None = None
    offset: int = 0
    is_counted: bool = False

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that tell its rows apart."""
        return (PERIOD, *self.by) if self.grain else self.by


class Words(NamedTuple):
    """A question as it was typed."""

    measure: Sequence[str] = ()
    by: Sequence[str] = ()
    grain: str | None = None
    start: str | None = None
    end: str | None = None
    where: Sequence[str] = ()
    limit: int | None = None


def read_question(metrics: Metrics, words: Words) -> Question:
    """The question that some words ask. With no measure named, it has them all."""
    if words.limit is not None and words.limit < 0:
        raise UsageError("the limit cannot be below 0")
    return Question(
        measures=_names("measure", words.measure, metrics.measures) or tuple(metrics.measures),
        by=_names("dimension", words.by, metrics.dimensions),
        grain=read_grain(words.grain) if words.grain else None,
        span=read_span(words.start, words.end),
        filters=read_filters(metrics, words.where),
        limit=words.limit,
    )


def known(kind: str, name: str, choices: Collection[str]) -> str:
    """A measure's or a dimension's name as its file has it."""
    if name.strip().lower() not in choices:
        raise UsageError(f'there is no {kind} "{name}"', remedy=suggest(name, choices))
    return name.strip().lower()


def _names(kind: str, texts: Sequence[str], choices: Collection[str]) -> tuple[str, ...]:
    names = (name for text in texts for name in text.split(",") if name.strip())
    return tuple(dict.fromkeys(known(kind, name, choices) for name in names))


def read_grain(text: str) -> Grain:
    """An hour, a day, a week or a month."""
    return Grain(known("grain", text, GRAINS))


def read_span(start: str | None, end: str | None) -> Span:
    """From the start of one day or hour to the end of another. Either may be left open."""
    span = Span(
        parse_period(start).start if start else ALL_TIME.start, parse_period(end).end if end else ALL_TIME.end
    )
    if span.end <= span.start:
        raise UsageError(f"the range ends on {end}, before it starts on {start}")
    return span


def read_filters(metrics: Metrics, texts: Iterable[str], *, in_file: bool = False) -> tuple[Filter, ...]:
    """Filters written as `DIMENSION=VALUE` or `DIMENSION!=VALUE`. All after the first `=` is the value.

    But a person may write one as in SQL, `kind = 'error'`, and no link does. So `in_file`, or where a space
    comes before the sign, the spaces and quotes around a value are no part of it.
    """
    filters = []
    for text in texts:
        found = re.fullmatch(r"\s*(\w+)(\s*)(==(?= )|=|!=|<>)(.*)", text, re.DOTALL)
        if not found:
            raise UsageError(
                f'"{text}" is not a filter', remedy="Write DIMENSION=VALUE, or DIMENSION!=VALUE to leave out."
            )
        name, space, sign, value = found.groups()
        if in_file or space:
            value = _unquoted(value.strip(), text)
        filters.append(Filter(known("dimension", name, metrics.dimensions), value, sign in ("!=", "<>")))
    if len(filters) > MOST_FILTERS:
        raise UsageError(f"the question is over the limit of {MOST_FILTERS:,} filters")
    return tuple(dict.fromkeys(filters))


def _unquoted(value: str, whole: str) -> str:
    """Taken for a value, the rest of a longer condition would match no row, and so give 0."""
    for quote in "'\"":
        if found := re.fullmatch(f"{quote}((?:[^{quote}]|{quote}{quote})*){quote}", value):
            return found[1].replace(quote * 2, quote)
    if value.startswith(("'", '"')) or re.search(r"(?i)\s(and|or)\s+\w+\s*[=!<>]", value):
        raise UsageError(
            f'"{whole}" is more than one value of one dimension',
            remedy="Give a filter for each value. Any other condition belongs in a dimension's formula.",
        )
    return value
