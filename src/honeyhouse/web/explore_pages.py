"""Explore's routes: the page, and its downloads."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from honeyhouse.errors import HoneyhouseError
from honeyhouse.metrics.files import MetricsFile, metrics_named, read_metrics
from honeyhouse.reports.explore import ORDERS, VIEWS, Explorer
from honeyhouse.reports.wording import with_caveats
from honeyhouse.web.access import REPORTS, may
from honeyhouse.web.rendering import Links, page
from honeyhouse.web.service import Served, Service
from honeyhouse.web.transfers import FileKind, download_rows

router = APIRouter(dependencies=[may(REPORTS)], include_in_schema=False)


@router.get("/explore")
def first_metrics(request: Request, service: Served) -> Response:
    """With none named, go to the first."""
    files = read_metrics(service.root)
    if not files:
        raise HTTPException(404, "There is nothing to explore yet. Define some metrics in metrics/NAME.yaml.")
    return RedirectResponse(Links(request.scope.get("root_path", "")).to("explore", files[0].name))


@router.get("/explore/{name}")
def explore(name: str, request: Request, service: Served) -> Response:
    """The page, for all that the URL asks for, or the fault in its file."""
    file = metrics_named(service.root, name)
    explorer = None
    problem = ""
    try:
        explorer = _explorer(file, request, service)
    except HoneyhouseError as error:
        problem = str(error)
    values = {"file": file, "explorer": explorer, "problem": problem, "views": VIEWS, "orders": ORDERS}
    return page(request, "explore.html", path=("explore", file.name), **values)


@router.get("/explore/{name}/{what}.{kind}")
def explore_download(name: str, what: str, kind: FileKind, request: Request, service: Served) -> Response:
    """`figures` has every measure, by each `by` of the URL. `rows` has the rows behind them."""
    if what not in ("figures", "rows"):
        raise HTTPException(404)
    file = metrics_named(service.root, name)
    explorer = _explorer(file, request, service)
    by = request.query_params.getlist("by") if what == "figures" else None
    fields, rows = explorer.download(by)
    title = "-".join([file.name, *(by or [what])])
    return download_rows(with_caveats(title, explorer.caveats), kind, fields, rows, explorer.caveats)


def _explorer(file: MetricsFile, request: Request, service: Service) -> Explorer:
    asker = service.answers.open(service.project(), file, asks_everything=True)
    return Explorer(asker, request.query_params.multi_items())
