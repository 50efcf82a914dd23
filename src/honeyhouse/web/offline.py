"""The reports that have data, and their tables' definitions, as one file that needs no server."""

from __future__ import annotations

import io
import re
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from urllib.parse import quote

from markupsafe import Markup

from honeyhouse.errors import UsageError
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.project.graph import Project
from honeyhouse.reports import catalogue
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.downloads import write_csv
from honeyhouse.reports.files import ReportFile, read_reports
from honeyhouse.reports.model import Panel
from honeyhouse.reports.queries import labels_of
from honeyhouse.web.rendering import Links, render, static_files
from honeyhouse.web.service import Service

MOST_CSV_ROWS = 10_000
TABLE_ROWS = 100


@dataclass(frozen=True)
class _Anchors(Links):
    """Each page is a part of the file, and each download is in its own link."""

    tables: Collection[str] = ()
    is_offline = True

    def to(self, *path: str) -> str:
        return "#" + "/".join(quote(part, safe="") for part in path)

    def cause(self, caveat: Caveat, path: Sequence[str]) -> str:
        """There is no Health page, so it is the list at the foot of the report."""
        return self.to(*path, "caveats")

    def has_table(self, name: str) -> bool:
        return name in self.tables

    def csv(self, board: Dashboard, panel: Panel) -> str | None:
        """None if there are too many rows."""
        try:
            fields, stream = board.download(panel)
        except UsageError:
            return None  # They are over the limit of a question.
        with closing(stream):
            rows = list(islice(stream, MOST_CSV_ROWS + 1))
        if len(rows) > MOST_CSV_ROWS:
            return None
        file = io.BytesIO()
        write_csv(labels_of(fields), rows, file)
        return _data_url("text/csv;charset=utf-8", file.getvalue())


def offline_report(service: Service) -> str:
    """One HTML file with every report that has data, and its tables' pages. It opens with no server."""
    project = service.project()
    boards = {
        file: service.dashboard(project, file.report, {}, TABLE_ROWS)
        for file in read_reports(service.root)
        if file.report
    }
    return offline_pages(service, project, {file: board for file, board in boards.items() if board.has_data})


def offline_pages(service: Service, project: Project, boards: Mapping[ReportFile, Dashboard]) -> str:
    """The same, of some reports."""
    shown = {each.table for board in boards.values() for each in board.panels}
    names = sorted(filter(project.has_table_or_view, shown))
    tables = {name: catalogue.define(project, name, boards) for name in names}
    return render(
        "offline.html",
        service,
        _Anchors("", tables=tables),
        visitor=None,
        explorable=[],
        reports=list(boards),
        boards=boards,
        tables=tables.values(),
        icon=_data_url("image/svg+xml", static_files()["icon.svg"].read_bytes()),
        inline=_inline,
    )


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _inline(name: str) -> Markup:
    """In a script, these would end its element or hide the end. They can only be in strings and patterns."""
    text = static_files()[name].read_text(encoding="utf-8")
    return Markup(re.sub(r"(?i)<(?=/script|!--)", r"\\x3c", text))
