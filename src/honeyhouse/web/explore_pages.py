"""Explore's routes: the page, and its downloads."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from honeyhouse.errors import Forbidden, HoneyhouseError
from honeyhouse.metrics.files import MetricsFile, metrics_named, metrics_of
from honeyhouse.reports.explore import ORDERS, VIEWS, Explorer
from honeyhouse.reports.wording import with_caveats
from honeyhouse.state.audit import Action
from honeyhouse.web.pages import Looking
from honeyhouse.web.rendering import Links, page
from honeyhouse.web.transfers import FileKind, download_rows
from honeyhouse.web.visitors import Visit

router = APIRouter(include_in_schema=False)


@router.get("/explore")
def first_metrics(request: Request, visit: Looking) -> Response:
    """With none named, go to the first."""
    files = metrics_of(visit.project)
    if not files:
        raise HTTPException(404, "There is nothing to explore yet. Define some metrics in metrics/NAME.yaml.")
    return RedirectResponse(Links(request.scope.get("root_path", "")).to("explore", files[0].name))


@router.get("/explore/{name}")
def explore(name: str, request: Request, visit: Looking) -> Response:
    """The page, for all that the URL asks for, or the fault in its file."""
    file = metrics_named(visit.project, name)
    explorer = None
    problem = ""
    try:
        explorer = _explorer(file, request, visit)
        visit.note(Action.READ, f"metrics {file.name}, {VIEWS[explorer.view].lower()}")
    except Forbidden:
        raise
    except HoneyhouseError as error:
        problem = str(error)
    values = {"file": file, "explorer": explorer, "problem": problem, "views": VIEWS, "orders": ORDERS}
    return page(request, "explore.html", path=("explore", file.name), **values)


@router.get("/explore/{name}/{what}.{kind}")
def explore_download(name: str, what: str, kind: FileKind, request: Request, visit: Looking) -> Response:
    """`figures` has every measure, by each `by` of the URL. `rows` has the rows behind them."""
    if what not in ("figures", "rows"):
        raise HTTPException(404)
    file = metrics_named(visit.project, name)
    explorer = _explorer(file, request, visit)
    by = request.query_params.getlist("by") if what == "figures" else None
    fields, rows = explorer.download(by)
    visit.note(Action.EXPORT, f"metrics {file.name}, {what}, as {kind}")
    title = "-".join([file.name, *(by or [what])])
    return download_rows(with_caveats(title, explorer.caveats), kind, fields, rows, explorer.caveats)


def _explorer(file: MetricsFile, request: Request, visit: Visit) -> Explorer:
    asker = visit.service.answers.open(visit.project, file, asks_everything=True)
    return Explorer(asker, request.query_params.multi_items())
