"""The dashboards' routes: reports and tables."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from honeyhouse.editing.files import kind_of
from honeyhouse.errors import suggest
from honeyhouse.metrics.files import metrics_of
from honeyhouse.reports import catalogue
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.files import report_named, reports_of
from honeyhouse.reports.model import Panel
from honeyhouse.reports.wording import with_caveats
from honeyhouse.state.audit import Action
from honeyhouse.web.access import may
from honeyhouse.web.rendering import Links, page
from honeyhouse.web.transfers import download_rows
from honeyhouse.web.visitors import REPORTS, TEMPLATES, Visit

router = APIRouter(include_in_schema=False)
Looking = Annotated[Visit, may(REPORTS)]
# By the first part of a URL, what the audit log calls the page.
_NOUNS = {"reports": "report", "tables": "table"}


@router.get("/")
def home(request: Request, visit: Annotated[Visit, may(None)]) -> Response:
    """The first report that has something to show, or else the first such metrics, or the catalogue."""
    if visit.visitor.may(TEMPLATES) and not visit.visitor.may(REPORTS):
        return RedirectResponse(Links(request.scope.get("root_path", "")).to("query"))
    visit.visitor.require(REPORTS)
    reports = reports_of(visit.project)
    for each in reports:
        if each.report and visit.dashboard(each.report, {}).has_data:
            return report(each.name, request, visit)
    for file in metrics_of(visit.project):
        if file.metrics and visit.service.ledger.table(file.metrics.table):
            return RedirectResponse(Links(request.scope.get("root_path", "")).to("explore", file.name))
    if reports and not visit.service.publications.of():
        return report(reports[0].name, request, visit)
    return tables(request, visit)


@router.get("/reports")
def no_report(request: Request, visit: Looking) -> Response:
    """With no report named, go to the home page."""
    return RedirectResponse(Links(request.scope.get("root_path", "")).to(""))


@router.get("/reports/{name}")
def report(name: str, request: Request, visit: Looking) -> Response:
    """A report's page, for the range and filters in the URL, or the fault in its file."""
    file = report_named(visit.project, name)
    board = file.report and visit.dashboard(file.report, request.query_params)
    visit.note(Action.READ, f"report {file.name}")
    return page(request, "report.html", file=file, board=board, path=("reports", file.name))


@router.get("/reports/{name}/filters/{column}")
def choices(name: str, column: str, request: Request, visit: Looking, holding: str = "") -> Response:
    """The values that a filter offers, for the text typed into it so far."""
    board = _board("reports", name, request, visit)
    if column not in board.report.filters:
        raise HTTPException(404, f'The report has no filter "{column}".')
    if column not in board.filters:
        raise HTTPException(403, f'Your role may not filter by "{column}".')
    visit.note(Action.READ, f"report {name}, the values of {column}")
    return JSONResponse(list(map(str, board.choices(column, holding))))


@router.get("/tables")
def tables(request: Request, visit: Looking) -> Response:
    """The catalogue of all tables."""
    entries = catalogue.entries(visit.project, visit.service.ledger, visit.service.publications.of())
    return page(request, "tables.html", entries=entries, path=("tables",))


@router.get("/tables/{name}")
def table(name: str, request: Request, visit: Looking) -> Response:
    """A table's or a view's definition and, if it is published, its rows."""
    project = visit.project
    project.library.require(name)
    if not project.has_table_or_view(name) and name not in (names := catalogue.table_names(project)):
        raise HTTPException(404, f'There is no table "{name}". {suggest(name, names) or ""}')
    definition = catalogue.define(project, name, reports_of(project))
    is_published = bool(visit.service.publications.of([name])) and not definition.is_view
    board = _board("tables", name, request, visit) if is_published else None
    file = definition.node.file
    visit.note(Action.READ, f"table {name}")
    return page(
        request,
        "table.html",
        table=definition,
        board=board,
        metrics=definition.metrics,
        file=file if kind_of(file) and project.shows_code_of(definition.node) else None,
        path=("tables", name),
    )


@router.get("/{kind}/{name}/{panel}.html")
def panel_html(kind: str, name: str, panel: str, request: Request, visit: Looking) -> Response:
    """One panel, which the page puts in place of the old when a table is sorted or paged."""
    board = _board(kind, name, request, visit)
    shown = board.show(_panel(board, panel))
    visit.note(Action.READ, f"{_NOUNS[kind]} {name}, panel {panel}")
    return page(request, "panel.html", board=board, shown=shown, path=(kind, name))


@router.get("/{kind}/{name}/{panel}.{ending}")
def panel_download(
    kind: str, name: str, panel: str, ending: str, request: Request, visit: Looking
) -> Response:
    """All of a panel's rows, as a download. `kind` is `reports` or `tables`.

    A CSV has no place for caveats. So these go in a header and, for the pages' links, in the file's name.
    """
    if ending not in ("csv", "xlsx"):
        raise HTTPException(404)
    board = _board(kind, name, request, visit)
    wanted = _panel(board, panel)
    caveats = board.caveats(wanted)
    file = f"{name}-{panel}"
    if "named.caveats" in request.query_params:
        file = with_caveats(file, caveats)
    response = download_rows(file, "csv" if ending == "csv" else "xlsx", *board.download(wanted), caveats)
    visit.note(Action.EXPORT, f"{_NOUNS[kind]} {name}, panel {panel}, as {ending}")
    return response


def _board(kind: str, name: str, request: Request, visit: Visit) -> Dashboard:
    if kind not in _NOUNS:
        raise HTTPException(404)
    if kind == "tables":
        library = visit.project.library
        library.require(name)
        if not (source := visit.service.publications.of([name]).get(name)):
            raise HTTPException(404, f"{name} has not been published.")
        automatic = catalogue.automatic_report(source.under(library.restriction))
        return visit.dashboard(automatic, request.query_params, page_rows=25)
    file = report_named(visit.project, name)
    if not file.report:
        raise HTTPException(409, str(file.error))
    return visit.dashboard(file.report, request.query_params)


def _panel(board: Dashboard, id_: str) -> Panel:
    if not (found := board.report.panel(id_)):
        raise HTTPException(404, f'The report has no panel "{id_}".')
    return found
