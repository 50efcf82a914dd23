"""A report as a mail: which days it is for, whether it should wait, and its text."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from croniter import croniter

from honeyhouse.metrics.spans import Span
from honeyhouse.monitoring.mail import Mail
from honeyhouse.reports import wording
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.files import ReportFile, report_named
from honeyhouse.reports.sources import PanelState, Shown
from honeyhouse.roles import role_named
from honeyhouse.web.rendering import Links, render
from honeyhouse.web.service import Service

# Input that is further behind than this will not come within hours, so a mail does not wait for it.
_HOPELESS = timedelta(days=7)
_SECOND = timedelta(seconds=1)


class Firing(NamedTuple):
    """A schedule's first firing of a day, in local time."""

    at: datetime

    @property
    def day(self) -> date:
        """The last day that had ended by then."""
        return self.at.date() - timedelta(days=1)


class Draft(NamedTuple):
    """A report, read for a mail about `day`. It `is_behind` if some of its tables do not reach that day."""

    file: ReportFile
    board: Dashboard
    day: date
    is_behind: bool

    @property
    def awaits(self) -> bool:
        """Whether a later mail may have more of its input."""
        if self.day - self.board.selection.end > _HOPELESS:
            return False
        return self.is_behind or any(each.kind in ("partial", "stale") for each in self.board.all_caveats)


def last_firing(schedule: str, now: datetime) -> Firing:
    """A report is of whole days, so a schedule's later firings in a day add nothing."""
    last: datetime = croniter(schedule, now.replace(microsecond=0) + _SECOND).get_prev(datetime)
    return Firing(croniter(schedule, datetime.combine(last.date(), time.min) - _SECOND).get_next(datetime))


def draft(service: Service, file: ReportFile, day: date) -> Draft:
    """The report's own number of days, up to `day` or, if its data ends before that, up to its last."""
    report = file.report
    assert report
    project = service.project()
    if report.send and report.send.role:
        project = project.under(role_named(project.settings.roles, report.send.role))
        report_named(project, file.name)  # It raises unless the role has this report.
    board = service.dashboard(project, report, {"to": str(day)})
    is_behind = board.is_behind(day)
    if is_behind and (extent := board.selection.extent) and extent[1] < day:
        board = service.dashboard(project, report, {})
    return Draft(file, board, day, is_behind)


def write(service: Service, drafted: Draft, links: Links) -> Mail:
    """The mail, as plain text and as HTML that needs no script, style sheet or picture."""
    board = drafted.board
    chosen = board.selection
    days = wording.span(Span.of_days(chosen.start, chosen.end)) if chosen.extent else ""
    notes = [(each.label, each.message) for each in board.all_caveats]
    if drafted.is_behind:
        notes.insert(
            0, ("Partial input", f"Not all of its tables have data up to {wording.day(drafted.day)}.")
        )
    if any(each.state is PanelState.BROKEN for each in board.panels):
        notes.insert(0, ("Broken", "Some panels cannot be shown."))
    subject = f"[{service.root.name}] {', '.join(filter(None, [drafted.file.title, days]))}"
    if notes:
        subject += f" ({', '.join(dict.fromkeys(label.lower() for label, _ in notes))})"
    address = links.to("reports", drafted.file.name) + links.query(chosen.parameters).rstrip("?")
    html = render("mail.html", service, links, board=board, days=days, notes=notes, address=address)
    lines = [drafted.file.title, days, address, "", *(f"{label}: {message}\n" for label, message in notes)]
    for shown in board.panels:
        lines += _panel_lines(shown)
    return Mail(subject, "\n".join(lines), html)


def _panel_lines(shown: Shown) -> list[str]:
    title = shown.panel.title
    if shown.state is not PanelState.READY:
        return [f"{title}: {shown.why_blank}"]
    rows = shown.type.in_words(shown.content)
    if shown.type.is_small:
        return [f"{title}: {'  '.join(rows[0])}".rstrip()]
    return ["", title, *_aligned(rows), ""] if rows else []


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[" ".join(text.split())[:60] for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in cells
    ]
