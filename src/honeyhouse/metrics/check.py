"""Validating the files in metrics/ against the project's tables. It needs no data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, each_of
from honeyhouse.hiveql import tree
from honeyhouse.metrics.binding import BoundMetrics
from honeyhouse.metrics.files import MetricsFile, read_metrics
from honeyhouse.metrics.model import MetricAlert
from honeyhouse.metrics.queries import answer_query
from honeyhouse.metrics.question import Question, known, read_filters
from honeyhouse.periods import ALWAYS
from honeyhouse.project.graph import Project
from honeyhouse.querying import python_functions

# What an alert's `when` may name.
_ALERT_FIGURES = ("value", "previous", "usual")


def check_metrics(project: Project, embedded: Engine) -> Iterator[HoneyhouseError]:
    """Every fault in the project's metrics, with its file and line."""
    for file in read_metrics(project.root):
        try:
            if bound := bind_unbuilt(project, file):
                yield from {str(each): each.at(file.file) for each in _faults(bound, embedded)}.values()
        except HoneyhouseError as error:
            yield from (each.at(file.file) for each in each_of(error))


def bind_unbuilt(project: Project, file: MetricsFile) -> BoundMetrics | None:
    """Bind a file to its table as the project's files describe it. None if that table's file is broken."""
    writer = project.writers.get(file.sound().table)
    return None if writer and writer.is_broken else BoundMetrics(file, project.library)


def _faults(bound: BoundMetrics, embedded: Engine) -> Iterator[HoneyhouseError]:
    def validate(value: Callable[[], tree.Expr | None], *path: str) -> None:
        with bound.located(*path):
            if found := value():
                query = tree.Query(tree.Select((tree.Output("value", found),), bound.source), bound.ctes)
                python_functions.validate(embedded, query, ALWAYS)

    metrics = bound.metrics
    trials = [partial(validate, lambda: bound.where, "where"), partial(validate, lambda: bound.time, "time")]
    trials += [
        partial(validate, partial(bound.dimension, name), "dimensions", name) for name in metrics.dimensions
    ]
    trials += [partial(validate, partial(bound.measure, name), "measures", name) for name in metrics.measures]
    trials += [partial(_check_alert, bound, alert) for alert in metrics.alerts]
    for trial in trials:
        try:
            trial()
        except HoneyhouseError as error:
            yield error


def _check_alert(bound: BoundMetrics, alert: MetricAlert) -> None:
    alert_question(bound, alert)
    bound.condition(alert, dict.fromkeys(_ALERT_FIGURES))


def alert_question(bound: BoundMetrics, alert: MetricAlert) -> Question:
    """What an alert asks, once it is known to be sound."""
    metrics = bound.metrics
    with bound.located("alerts", metrics.alerts.index(alert)):
        question = Question(
            measures=(known("measure", alert.measure, metrics.measures),),
            by=(known("dimension", alert.by, metrics.dimensions),) if alert.by else (),
            grain=alert.period_grain,
            filters=read_filters(metrics, alert.where, in_file=True),
        )
        answer_query(bound, question)
        bound.require_number(alert.measure)
    return question
