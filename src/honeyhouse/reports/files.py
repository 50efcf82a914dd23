"""The files in `reports/`, parsed and validated. Each is one page of panels."""

from __future__ import annotations

import math
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from honeyhouse import config
from honeyhouse.config import Duration, Form, OneOrMore
from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, UsageError, suggest
from honeyhouse.project.files import files_in
from honeyhouse.project.graph import Project
from honeyhouse.project.header import valid_cron
from honeyhouse.reports.model import Names, Panel, slug
from honeyhouse.reports.panel_types import PANEL_TYPES
from honeyhouse.roles import RoleName, refuse_blank

FOLDER = "reports"
MOST_PANELS = 100


class _CheckedPanel(Panel):
    """A panel that is held to the rules of its type."""

    @pydantic.field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if name not in PANEL_TYPES:
            raise ValueError(f'there is no panel type "{name}". Choose from: {", ".join(PANEL_TYPES)}')
        return name

    @pydantic.model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        PANEL_TYPES[self.type].check(self)
        return self


class Sending(Form):
    """Who is mailed a report, and when. It may `wait` so long for its input to be complete.

    With a `role`, the mail has only what that role may see.
    """

    to: OneOrMore[str] = pydantic.Field(min_length=1)
    schedule: Annotated[str, pydantic.AfterValidator(valid_cron)]
    wait: Duration = timedelta(hours=3)
    role: RoleName | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, given: Any) -> Any:
        refuse_blank(given, "role", "mail the figures of all rows")
        return given

    @pydantic.model_validator(mode="after")
    def _before_the_next(self) -> Self:
        if self.wait >= timedelta(days=1):
            raise ValueError("wait must be less than a day, when the next may be due")
        return self


class Report(Form):
    """A page of panels, with the length of its default range and the filters that it offers."""

    title: str = pydantic.Field(min_length=1)
    description: str = ""
    order: int = 100
    days: int = pydantic.Field(default=30, ge=1, le=36500)
    filters: Names = ()
    send: Sending | None = None
    panels: tuple[_CheckedPanel, ...] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _distinct_names(self) -> Self:
        """A number and its chart often share a title. No slug has an underscore."""
        if len(self.panels) > MOST_PANELS:
            raise ValueError(f"the report is over the limit of {MOST_PANELS} panels")
        ids = [panel.id for panel in self.panels]
        for at, panel in enumerate(self.panels):
            if before := ids[:at].count(ids[at]):
                panel._suffix = f"_{before + 1}"
        if taken := {"from", "to"}.intersection(self.filters):
            raise ValueError(f'a filter cannot be named "{min(taken)}", since the range is')
        return self

    @property
    def tables(self) -> list[str]:
        """The published tables that its panels read, each once."""
        return list(dict.fromkeys(panel.table for panel in self.panels if panel.table))

    @property
    def metrics(self) -> list[str]:
        """The metrics that its panels name, each once."""
        return list(dict.fromkeys(panel.metrics for panel in self.panels if panel.metrics))

    def panel(self, id_: str) -> Panel | None:
        """The panel that a URL names, if there is one."""
        return next((each for each in self.panels if each.id == id_), None)


class UnknownReport(UsageError):
    """No file has the name that was asked for."""


class ReportFile:
    """A report's file as it was when read. It has a `report`, or else an `error`."""

    def __init__(self, root: Path, path: Path) -> None:
        self.file = path.relative_to(root).as_posix()
        self.name = slug(path.relative_to(root / FOLDER).with_suffix("").as_posix()) or "report"
        self.text = ""
        self.report: Report | None = None
        self.error: HoneyhouseError | None = None
        try:
            self.text = config.read_text(path, self.file)
            self.report = _parse(self.text, self.file)
        except HoneyhouseError as error:
            self.error = error

    @property
    def title(self) -> str:
        """What the menu calls it."""
        return self.report.title if self.report else self.name


@lru_cache(maxsize=256)
def _parse(text: str, file: str) -> Report:
    return config.validate(Report, config.parse_yaml(text, file, as_text=True), text, file)


def read_reports(root: Path) -> list[ReportFile]:
    """A project's reports, in the order of the menu."""
    found = [ReportFile(root, path) for path in files_in(root / FOLDER, ".yaml", ".yml")]
    first_files: dict[str, str] = {}
    for each in found:
        first = first_files.setdefault(each.name, each.file)
        if first != each.file:
            each.name = slug(each.file)
            each.report = None
            each.error = ProjectError(f"{first} has the same name", file=each.file, remedy="Rename one.")
    return sorted(found, key=lambda each: (each.report.order if each.report else math.inf, each.title))


def reports_of(project: Project) -> list[ReportFile]:
    """The same, less those that the project's role does not name."""
    files = read_reports(project.root)
    if project.role is None:
        return files
    named = set(map(slug, project.role.allowed.reports))
    return [each for each in files if each.name in named]


def report_named(project: Project, name: str) -> ReportFile:
    """The report of a name, or of a file's name without its ending."""
    files = {each.name: each for each in reports_of(project)}
    if found := files.get(slug(name)):
        return found
    if project.role:
        raise Forbidden(f'your role has no report "{name}"', remedy=suggest(name, files))
    raise UnknownReport(f'there is no report "{name}"', remedy=suggest(name, files))
