"""The dashboards' routes: reports, tables and health."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from honeyhouse.editing.files import kind_of
from honeyhouse.errors import suggest
from honeyhouse.metrics.files import read_metrics
from honeyhouse.reports import catalogue
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.files import ReportFile, read_reports
from honeyhouse.reports.health import health_of
from honeyhouse.reports.model import Panel
from honeyhouse.reports.wording import with_caveats
from honeyhouse.web.access import REPORTS, TEMPLATES, Visitor, may
from honeyhouse.web.rendering import Links, page
from honeyhouse.web.service import Served, Service
from honeyhouse.web.transfers import download_rows

router = APIRouter(dependencies=[may(REPORTS)], include_in_schema=False)
first_page = APIRouter(include_in_schema=False)


@first_page.get("/")
def home(request: Request, service: Served, visitor: Annotated[Visitor, may(None)]) -> Response:
    """The first report that has something to show, or else the first such metrics, or the catalogue."""
    if visitor.may(TEMPLATES) and not visitor.may(REPORTS):
        return RedirectResponse(Links(request.scope.get("root_path", "")).to("query"))
    visitor.require(REPORTS)
    reports = read_reports(service.root)
    for each in reports:
        if each.report and service.dashboard(each.report, {}).has_data:
            return report(each.name, request, service)
    for file in read_metrics(service.root):
        if file.metrics and service.ledger.table(file.metrics.table):
            return RedirectResponse(Links(request.scope.get("root_path", "")).to("explore", file.name))
    if reports and not service.publications.of():
        return report(reports[0].name, request, service)
    return tables(request, service)


@router.get("/reports")
def no_report(request: Request) -> Response:
    """With no report named, go to the home page."""
    return RedirectResponse(Links(request.scope.get("root_path", "")).to(""))


@router.get("/reports/{name}")
def report(name: str, request: Request, service: Served) -> Response:
    """A report's page, for the range and filters in the URL, or the fault in its file."""
    reports = read_reports(service.root)
    file = _named(name, reports)
    board = file.report and service.dashboard(file.report, request.query_params)
    return page(request, "report.html", reports=reports, file=file, board=board, path=("reports", name))


@router.get("/reports/{name}/filters/{column}")
def choices(name: str, column: str, request: Request, service: Served, holding: str = "") -> Response:
    """The values that a filter offers, for the text typed into it so far."""
    board = _board("reports", name, request, service)
    if column not in board.report.filters:
        raise HTTPException(404, f'The report has no filter "{column}".')
    return JSONResponse(list(map(str, board.choices(column, holding))))


@router.get("/tables")
def tables(request: Request, service: Served) -> Response:
    """The catalogue of all tables."""
    project = service.project()
    published = service.publications.of()
    entries = catalogue.entries(project, service.ledger, published)
    return page(request, "tables.html", entries=entries, path=("tables",))


@router.get("/tables/{name}")
def table(name: str, request: Request, service: Served) -> Response:
    """A table's definition and, if it is published, its rows."""
    project = service.project()
    reports = read_reports(service.root)
    if name not in (names := catalogue.table_names(project)):
        raise HTTPException(404, f'There is no table "{name}". {suggest(name, names) or ""}')
    board = _board("tables", name, request, service) if service.publications.of([name]) else None
    definition = catalogue.define(project, name, reports)
    metrics = [each for each in read_metrics(service.root) if each.metrics and each.metrics.table == name]
    file = project.writers[name].file if name in project.writers else ""
    return page(
        request,
        "table.html",
        reports=reports,
        table=definition,
        board=board,
        metrics=metrics,
        file=file if kind_of(file) else None,
        path=("tables", name),
    )


@router.get("/health")
def health(request: Request, service: Served) -> Response:
    """What needs attention, each source's records and rejects, and each task's state."""
    project = service.project()
    assessment = service.watch.of_everything(project, service.publications.of())
    found = health_of(project, service.ledger, assessment)
    return page(request, "health.html", health=found, path=("health",))


@router.get("/{kind}/{name}/{panel}.html")
def panel_html(kind: str, name: str, panel: str, request: Request, service: Served) -> Response:
    """One panel, which the page puts in place of the old when a table is sorted or paged."""
    board = _board(kind, name, request, service)
    shown = board.show(_panel(board, panel))
    return page(request, "panel.html", reports=[], board=board, shown=shown, path=(kind, name))


@router.get("/{kind}/{name}/{panel}.{ending}")
def panel_download(
    kind: str, name: str, panel: str, ending: str, request: Request, service: Served
) -> Response:
    """All of a panel's rows, as a download. `kind` is `reports` or `tables`.

    A CSV has no place for caveats. So these go in a header and, for the pages' links, in the file's name.
    """
    if ending not in ("csv", "xlsx"):
        raise HTTPException(404)
    board = _board(kind, name, request, service)
    wanted = _panel(board, panel)
    caveats = board.caveats(wanted)
    file = f"{name}-{panel}"
    if "named.caveats" in request.query_params:
        file = with_caveats(file, caveats)
    return download_rows(file, "csv" if ending == "csv" else "xlsx", *board.download(wanted), caveats)


def _named(name: str, reports: list[ReportFile]) -> ReportFile:
    if found := next((each for each in reports if each.name == name), None):
        return found
    remedy = suggest(name, (each.name for each in reports))
    raise HTTPException(404, f'There is no report "{name}". {remedy or ""}')


def _board(kind: str, name: str, request: Request, service: Service) -> Dashboard:
    if kind == "tables":
        if not (source := service.publications.of([name]).get(name)):
            raise HTTPException(404, f"{name} has not been published.")
        return service.dashboard(catalogue.automatic_report(source), request.query_params, page_rows=25)
    file = _named(name, read_reports(service.root) if kind == "reports" else [])
    if not file.report:
        raise HTTPException(409, str(file.error))
    return service.dashboard(file.report, request.query_params)


def _panel(board: Dashboard, id_: str) -> Panel:
    if not (found := board.report.panel(id_)):
        raise HTTPException(404, f'The report has no panel "{id_}".')
    return found
