"""One report as a file, which appears whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from honeyhouse.errors import ProjectError, UsageError
from honeyhouse.project.graph import Project
from honeyhouse.querying.export import written_whole
from honeyhouse.querying.workbook import Sheet, write_sheets
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.downloads import sheet_of
from honeyhouse.reports.figures import Figure
from honeyhouse.reports.files import report_named
from honeyhouse.reports.sources import PanelState
from honeyhouse.web.offline import TABLE_ROWS, offline_pages
from honeyhouse.web.service import Service


def write_report(
    service: Service, project: Project, name: str, path: Path, asked: Mapping[str, str]
) -> Dashboard:
    """Write `.html` or `.xlsx`, for the range that is `asked` for as in a URL. Returns what was written."""
    ending = path.suffix.lower()
    if ending not in (".html", ".htm", ".xlsx"):
        raise UsageError("its ending names no format", file=str(path), remedy="Use .html or .xlsx.")
    file = report_named(project, name)
    if not file.report:
        raise file.error or ProjectError("it cannot be read", file=file.file)
    board = service.dashboard(project, file.report, asked, TABLE_ROWS)
    board.selection.require_sound()
    with written_whole(path) as partial, partial.open("wb") as out:
        if ending == ".xlsx":
            write_sheets(_sheets(board), out)
        else:
            out.write(offline_pages(service, project, {file: board}).encode())
    return board


def _sheets(board: Dashboard) -> Iterator[Sheet]:
    """A sheet of the range, the single figures and the caveats, and one for each other panel."""
    chosen = board.selection
    summary: list[list[object]] = [["From", chosen.start], ["To", chosen.end]] if chosen.extent else []
    tables = []
    for shown in board.panels:
        title = shown.panel.title
        if shown.state is not PanelState.READY:
            summary.append([title, None, shown.why_blank])
        elif isinstance(shown.content, Figure):
            values = [row[0] for row in board.download(shown.panel)[1]]
            comparison = shown.content.comparison
            summary.append([title, *values[:1], comparison and f"{comparison.change} {comparison.basis}"])
        else:
            tables.append(shown.panel)
    summary += [[each.label, None, each.message] for each in board.all_caveats]
    yield Sheet((board.report.title, "Value", "Note"), summary, "Summary")
    for panel in tables:
        yield sheet_of(panel.title, *board.download(panel))
