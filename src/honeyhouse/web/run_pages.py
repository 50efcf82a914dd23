"""The pages that watch the warehouse at work: the timeline of runs, and the graph of the project."""

from __future__ import annotations

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response

from honeyhouse.monitoring.timeline import runs_of
from honeyhouse.periods import to_local
from honeyhouse.reports import graph
from honeyhouse.state.history import entries
from honeyhouse.web.access import REPORTS, may
from honeyhouse.web.rendering import page
from honeyhouse.web.service import Served

router = APIRouter(dependencies=[may(REPORTS)], include_in_schema=False)
_MOST_RUNS = 200
_MOST_BATCHES = 300


@router.get("/runs")
def runs(request: Request, service: Served, day: date | None = None, run: str | None = None) -> Response:
    """The runs that began on a day, by default the last that had any, and the steps of one of them."""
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
def project_graph(request: Request, service: Served) -> Response:
    """Every source and task, coloured by its state."""
    project = service.project()
    status = service.watch.of_tables(project, [*project.writers]).status
    laid_out = graph.lay_out(project, {each.table: each.state for each in status.tables})
    return page(request, "graph.html", path=("graph",), graph=laid_out, box=(graph.WIDTH, graph.HEIGHT))
