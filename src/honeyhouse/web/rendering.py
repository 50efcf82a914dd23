"""Filling the templates, and the links that they hold."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from honeyhouse.errors import HoneyhouseError
from honeyhouse.metrics.files import MetricsFile, metrics_of, read_metrics
from honeyhouse.metrics.model import label_of
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.periods import to_local
from honeyhouse.phrases import counted
from honeyhouse.reports import wording
from honeyhouse.reports.files import ReportFile, read_reports, reports_of
from honeyhouse.web.service import Service, service_of
from honeyhouse.web.visitors import REPORTS, Visit

# The parts of the Ace editor that pages use.
_ACE = (
    "ace",
    "ext-language_tools",
    "ext-searchbox",
    "mode-json5",
    "mode-python",
    "mode-sql",
    "mode-yaml",
    "theme-tomorrow",
    "theme-tomorrow_night",
)


@dataclass(frozen=True)
class Links:
    """Writes a page's links. `base` is where the app is mounted, and `asked` has the page's parameters."""

    base: str
    asked: Mapping[str, str] = field(default_factory=dict)
    # Whether the reader may see the Health page.
    has_health: bool = True
    is_offline = False

    def to(self, *path: str) -> str:
        """The address of a page."""
        return f"{self.base}/{'/'.join(quote(part, safe='') for part in path)}"

    def cause(self, caveat: Caveat, path: Sequence[str]) -> str:
        """Where a badge on the page at `path` leads."""
        return f"{self.to('health')}#{quote(caveat.anchor)}" if self.has_health else "#caveats"

    def explore(self, name: str, *parameters: Sequence[tuple[str, str]]) -> str:
        """Explore, with some lists of parameters.

        A later list's range, and its values of a dimension, take the place of an earlier one's.
        """
        pairs = [pair for each in parameters for pair in each]
        filters: list[tuple[str, str]] = []
        for each in parameters:
            later = [pair for pair in each if pair[0] == "where"]
            chosen = {text.partition("=")[0] for _, text in later}
            filters = [pair for pair in filters if pair[1].partition("=")[0] not in chosen] + later
        others = {name: text for name, text in pairs if name != "where"}
        return f"{self.to('explore', name)}?{urlencode([*others.items(), *filters])}"

    def has_table(self, name: str) -> bool:
        """Whether there is a page for a table."""
        return True

    def query(self, changes: Mapping[str, Any] | None = None) -> str:
        """The page's parameters with some changed. None takes one away."""
        parameters = dict(changes or {})
        parameters |= {name: text for name, text in self.asked.items() if name not in parameters}
        return "?" + urlencode({name: value for name, value in parameters.items() if value})


@cache
def static_files() -> dict[str, Path]:
    """The scripts, styles and icons that pages load, by name."""
    ace = _folder_of("django_ace") / "static/django_ace/ace"
    scripts = [_folder_of("plotly") / "package_data/plotly.min.js", *(ace / f"{name}.js" for name in _ACE)]
    return {path.name: path for path in (*(Path(__file__).parent / "static").iterdir(), *scripts)}


def _folder_of(package: str) -> Path:
    """Where a package is that is installed only for its scripts. It is never imported."""
    found = find_spec(package)
    assert found
    return Path(str(found.origin)).parent


def _highlighted(code: str, file: str) -> Markup:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    language = {".py": "python", ".json": "json"}.get(Path(file).suffix.lower(), "sql")
    return Markup(highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True)))


def _with_code(message: str) -> Markup:
    """A message in which the commands, between backticks, are set as code."""
    return Markup(re.sub(r"`(honeyhouse [^`\n]*)`", r"<code>\1</code>", str(escape(message))))


def sentence(error: Exception) -> str:
    """An error's message, beginning with a capital."""
    text = str(error)
    return text[:1].upper() + text[1:]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    ago=wording.ago,
    bounds=wording.bounds,
    cell=wording.cell,
    counted=counted,
    day=wording.day,
    filter_label=wording.filter_label,
    sentence=sentence,
    span=wording.span,
    number=wording.number,
    places_in=wording.places_in,
    with_caveats=wording.with_caveats,
    with_code=_with_code,
    label=label_of,
    highlighted=_highlighted,
)
_TEMPLATES.globals["timedelta"] = timedelta


def render(template: str, service: Service, links: Links, **values: Any) -> str:
    """Fill a template, with times in the warehouse's zone."""
    zone = ZoneInfo(service.settings.timezone)

    def clock(instant: datetime) -> str:
        local = to_local(instant, zone)
        return f"{wording.day(local)}, {local:%H:%M}"

    common = {"links": links, "project_name": service.root.name, "zone": zone.key, "clock": clock}
    common["environment"] = service.ledger.environment
    return _TEMPLATES.get_template(template).render(common | values)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Answer a request with a template, inside the menu that its visitor may see."""
    service = service_of(request)
    visit: Visit | None = getattr(request.state, "visit", None)
    visitor = visit.visitor if visit else None
    values["reports"], values["explorable"] = _menu(visit) if visit else ([], [])
    values["visitor"] = visitor
    values["login"] = request.app.state.login
    values["has_old_settings"] = request.app.state.services.is_behind
    asked = dict(request.query_params)
    if board := values.get("board"):
        # Its links name the days on show, which the default range would not do tomorrow.
        asked = {name: text for name, text in asked.items() if name.startswith(("sort.", "page."))}
        asked = board.selection.parameters | asked
    links = Links(request.scope.get("root_path", ""), asked, has_health=not (visitor and visitor.role))
    return HTMLResponse(render(template, service, links, **values), status)


def _menu(visit: Visit) -> tuple[list[ReportFile], list[MetricsFile]]:
    """An error's page has it too, so it does without the project where it can."""
    if visit.visitor.may(REPORTS):
        if visit.visitor.role is None:
            return read_reports(visit.service.root), read_metrics(visit.service.root)
        with suppress(HoneyhouseError):
            return reports_of(visit.project), metrics_of(visit.project)
    return [], []
