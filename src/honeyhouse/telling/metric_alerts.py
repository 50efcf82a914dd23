"""Whether an alert holds for a period, and what to say if it does."""

from __future__ import annotations

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from honeyhouse.metrics.asking import Asker
from honeyhouse.metrics.binding import ROW_COUNT
from honeyhouse.metrics.check import alert_question
from honeyhouse.metrics.model import MetricAlert
from honeyhouse.metrics.question import Filter, Question, Sort
from honeyhouse.metrics.spans import Span
from honeyhouse.metrics.values import filter_text
from honeyhouse.periods import Grain, Period
from honeyhouse.planning.firing import last_ended
from honeyhouse.reports import wording
from honeyhouse.reports.figures import change
from honeyhouse.reports.metric_requests import measure_field, totals
from honeyhouse.web.rendering import Links

_USUAL_WEEKS = 4
# An alert names values until they make this part of the change, or there are so many.
_EXPLAINED = 0.8
_MOST_NAMED = 5
# Of a dimension with more values in a period, those with the most rows are looked at.
_MOST_VALUES = 10_000


class Finding(NamedTuple):
    """What an alert says."""

    title: str
    message: str


class _Part(NamedTuple):
    """One value of a dimension: its figure now and before, and how far it moved the whole."""

    value: Any
    now: float | None
    before: float | None
    effect: float


def last_complete(asker: Asker, alert: MetricAlert, now: datetime) -> Period | None:
    """The last period that has ended, and for which no more input is awaited. None if that had no input."""
    through = asker.coverage.complete_through(asker.assessment)
    if through is None:
        return None
    period = last_ended(alert.period_grain, min(through, now), asker.coverage.zone)
    return period if _has_input(asker, Span.of(period)) else None


def is_being_built(asker: Asker, period: Period) -> bool:
    """Whether a run has yet to change the period, or to add later ones, as during a backfill."""
    return any(each.kind == "stale" for each in asker.caveats(Span(period.start, datetime.max)))


def examine(asker: Asker, alert: MetricAlert, period: Period, links: Links) -> Finding | None:
    """What to say of a period, if the alert's condition holds. Periods with no input count for nothing."""
    question = replace(alert_question(asker.bound, alert), grain=None, span=Span.of(period))
    whole = replace(question, by=())
    weeks = (question.span.shifted(-timedelta(weeks=n)) for n in range(1, _USUAL_WEEKS + 1))
    before = Span.of(last_ended(period.grain, period.start, asker.coverage.zone))
    spans = {
        "value": [question.span],
        "previous": [before] if _has_input(asker, before) else [],
        "usual": [each for each in weeks if _has_input(asker, each)],
    }
    figures = {
        name: _median([totals(asker, replace(whole, span=span))[0] for span in own])
        for name, own in spans.items()
    }
    if not asker.holds(alert, figures):
        return None

    field = measure_field(asker.bound, alert.measure, 0)

    def written(value: float | None) -> str:
        return wording.number(value, field.format)

    when = wording.span(question.span)
    lines = [f"{field.label} was {written(figures['value'])} on {when}."]
    weekday = f"a {period.start:%A}" + (f" at {period.start:%H:%M}" if period.grain is Grain.HOUR else "")
    for name, words in (("usual", f"Usual for {weekday}"), ("previous", f"The {period.grain} before")):
        moved = change(figures[name], figures["value"], field, "")
        lines.append(
            f"{words}: {written(figures[name])} ({moved.change})." if moved else f"{words}: not known."
        )
    lines.append(f"The alert's condition is: {alert.when}")
    if question.filters:
        lines.append(f"Only rows with {', '.join(map(str, question.filters))} count.")

    basis = _basis(alert, figures)
    if (
        question.by
        and basis
        and (parts := _causes(asker, question, spans[basis], figures[basis], figures["value"]))
    ):
        lines += ["", f"Most of the change, by {asker.metrics.label(question.by[0]).lower()}:"]
        for part in parts:
            label = " ".join(wording.filter_label(Filter("", filter_text(part.value))).split())
            was = "usually" if basis == "usual" else "before"
            lines.append(f"- {label}: {written(part.now)}, {was} {written(part.before)}")
    if caveats := asker.caveats(question.span):
        lines += ["", *(f"{each.label}: {each.message}" for each in caveats)]
    parameters = [*zip(("from", "to"), question.span.keys, strict=True), ("measure", alert.measure)]
    filters = [("where", str(each)) for each in question.filters]
    lines += ["", links.explore(asker.bound.file.name, parameters, filters)]
    title = f"{asker.bound.file.title}, {alert.name}: {field.label} was {written(figures['value'])} on {when}"
    return Finding(title, "\n".join(lines))


def _has_input(asker: Asker, span: Span) -> bool:
    return not asker.coverage.gaps(span)


def _median(values: Sequence[Any]) -> float | None:
    known = [float(each) for each in values if wording.is_finite(each)]
    return statistics.median(known) if known else None


def _basis(alert: MetricAlert, figures: Mapping[str, float | None]) -> str | None:
    """The figure that the change is measured from: the one that the condition names, or else any known."""
    known = [name for name in ("usual", "previous") if figures[name] is not None]
    named = [name for name in known if re.search(rf"(?i)\b{name}\b", alert.when)]
    return next(iter(named or known), None)


def _causes(
    asker: Asker, question: Question, earlier: Sequence[Span], before: float | None, now: float | None
) -> list[_Part]:
    """The few values of the dimension that moved the whole the most, in the way that it went."""
    if before is None or now is None or now == before:
        return []
    [measure] = question.measures
    is_total = asker.bound.is_total(measure)
    asked = replace(question, measures=(measure, ROW_COUNT), sort=Sort(ROW_COUNT, True), limit=_MOST_VALUES)
    answers = [asker.rows(replace(asked, span=span)) for span in (question.span, *earlier)]
    figures = [{row[0]: row[1] for row in rows} for rows in answers]
    effects = [_effects(rows, before, is_total=is_total) for rows in answers]
    absent = 0 if is_total else None
    parts = []
    for value in dict.fromkeys(value for each in figures for value in each):
        own = [each.get(value, absent) for each in figures]
        moved = [each.get(value, 0) for each in effects]
        parts.append(
            _Part(value, _median(own[:1]), _median(own[1:]), moved[0] - statistics.median(moved[1:]))
        )
    direction = 1 if now > before else -1
    named: list[_Part] = []
    for part in sorted(parts, key=lambda part: -direction * part.effect)[:_MOST_NAMED]:
        explained = direction * sum(each.effect for each in named)
        if direction * part.effect > 0 and explained < _EXPLAINED * abs(now - before):
            named.append(part)
    return named


def _effects(rows: Sequence[Sequence[Any]], before: float, *, is_total: bool) -> dict[Any, float]:
    """What each value adds to the whole. It pulls a rate or a mean from `before` by its share of rows."""
    known = [(value, float(figure), count) for value, figure, count in rows if wording.is_finite(figure)]
    if is_total:
        return {value: figure for value, figure, _ in known}
    all_rows = sum(count for _, _, count in known)
    return {value: (figure - before) * count / all_rows for value, figure, count in known}
