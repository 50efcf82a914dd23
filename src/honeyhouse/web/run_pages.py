"""The pages that watch the warehouse at work: its health, the timeline of runs, and the project's graph."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response

from honeyhouse.monitoring.timeline import runs_of
from honeyhouse.periods import to_local
from honeyhouse.reports import catalogue, graph
from honeyhouse.reports.health import health_of
from honeyhouse.state.audit import Action
from honeyhouse.state.history import entries
from honeyhouse.web.access import may
from honeyhouse.web.rendering import page
from honeyhouse.web.visitors import OVERSEE, Visit

router = APIRouter(include_in_schema=False)
Overseeing = Annotated[Visit, may(OVERSEE)]
_MOST_RUNS = 200
_MOST_BATCHES = 300


@router.get("/health")
def health(request: Request, visit: Overseeing) -> Response:
    """What needs attention, each source's records and rejects, and each task's state."""
    service = visit.service
    assessment = service.watch.of_everything(visit.project, service.publications.of())
    found = health_of(visit.project, service.ledger, assessment)
    visit.note(Action.READ, "health")
    with_pages = set(catalogue.table_names(visit.project))
    return page(request, "health.html", health=found, with_pages=with_pages, path=("health",))


@router.get("/runs")
def runs(request: Request, visit: Overseeing, day: date | None = None, run: str | None = None) -> Response:
    """The runs that began on a day, by default the last that had any, and the steps of one of them."""
    service = visit.service
    visit.note(Action.READ, "runs")
    zone = ZoneInfo(service.settings.timezone)
    every = runs_of(entries(service.ledger.database, service.ledger.environment))
    days = {each.name: to_local(each.started_at, zone).date() for each in every}
    day = days.get(run or "") or day or max(days.values(), default=None)
    listed = [each for each in every if days[each.name] == day]
    # The run that is opened is the one asked for, or else the one that took longest.
    chosen = next((each for each in listed if each.name == run), None)
    chosen = chosen or max(listed, key=lambda each: each.seconds, default=None)
    batches = list(chosen.batches) if chosen else []
    if len(batches) > _MOST_BATCHES:
        batches.sort(key=lambda each: (bool(each.error), each.is_slow, each.seconds), reverse=True)
        batches = sorted(batches[:_MOST_BATCHES], key=lambda each: each.first.started_at)
    ends = [each.started_at + timedelta(seconds=each.seconds) for each in listed]
    return page(
        request,
        "runs.html",
        path=("runs",),
        day=day,
        earlier=max((each for each in days.values() if day and each < day), default=None),
        later=min((each for each in days.values() if day and each > day), default=None),
        runs=listed[:_MOST_RUNS],
        runs_left_out=max(len(listed) - _MOST_RUNS, 0),
        first=min((each.started_at for each in listed), default=None),
        last=max(ends, default=None),
        chosen=chosen,
        batches=batches,
        time_of=lambda instant: f"{to_local(instant, zone):%H:%M:%S}",
    )


@router.get("/graph")
def project_graph(request: Request, visit: Overseeing) -> Response:
    """Every source and task, coloured by its state."""
    project = visit.project
    status = visit.service.watch.of_tables(project, [*project.writers]).status
    laid_out = graph.lay_out(project, {each.table: each.state for each in status.tables})
    return page(request, "graph.html", path=("graph",), graph=laid_out, box=(graph.WIDTH, graph.HEIGHT))
