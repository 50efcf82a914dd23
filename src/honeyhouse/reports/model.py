"""A report's file: one page of panels."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from honeyhouse import config
from honeyhouse.config import Form
from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.project.files import files_in

FOLDER = "reports"
MOST_PANELS = 100
_Folded = pydantic.BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Split = pydantic.BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
Name = Annotated[str, _Folded]
# How many columns each type of panel takes in `by`.
_KEYS = {"number": (0,), "line": (1, 2), "bar": (1, 2), "area": (1, 2), "heatmap": (2,)}


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")


def label_of(column: str) -> str:
    words = {"ds": "day", "hr": "hour"}.get(column, column).replace("_", " ").capitalize()
    return re.sub(r"(?i)\b(id|ip|url)\b", lambda found: found[0].upper(), words)


def _is_cut_at_a_comma(given: Any) -> bool:
    """Between braces, YAML reads `if(a, b, c)` as a value and two more keys."""
    return isinstance(given, dict) and any(
        _is_cut_at_a_comma(value) or (value is None and str(key).count(")") > str(key).count("("))
        for key, value in given.items()
    )


class PanelValue(Form):
    value: str
    format: Annotated[Literal["number", "percent", "bytes", "seconds"], _Folded] = "number"
    better: Annotated[Literal["higher", "lower"], _Folded] = "higher"
    low: str | None = None
    high: str | None = None
    adds_up: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _short(cls, given: Any) -> Any:
        return {"value": given} if isinstance(given, str) else given

    @pydantic.model_validator(mode="after")
    def _both_bounds(self) -> Self:
        if (self.low is None) != (self.high is None):
            raise ValueError("low and high go together")
        return self

    @property
    def formulas(self) -> list[str]:
        return [each for each in (self.value, self.low, self.high) if each is not None]


class Panel(Form):
    title: str = pydantic.Field(min_length=1)
    description: str = ""
    type: Annotated[Literal["number", "line", "bar", "area", "heatmap", "table"], _Folded]
    table: Name
    by: Annotated[tuple[Name, ...], _Split] = ()
    values: dict[str, PanelValue] = pydantic.Field(default_factory=dict)
    where: str | None = None
    sort: str | None = None
    limit: int | None = pydantic.Field(default=None, ge=1, le=1000)
    width: Annotated[Literal["third", "half", "full"], _Folded] = "half"
    _suffix: str = ""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _common_slips(cls, given: Any) -> Any:
        if _is_cut_at_a_comma(given):
            raise ValueError("between { and }, put quotes around a formula that has a comma")
        if isinstance(given, dict) and (stray := given.keys() & PanelValue.model_fields.keys() - {"value"}):
            example = "values: {value: sum(errors) / sum(requests), format: percent}"
            raise ValueError(f'"{min(stray)}" belongs to a value, as in {example}')
        return given

    @pydantic.model_validator(mode="before")
    @classmethod
    def _labelled(cls, given: Any) -> Any:
        """A panel of one value may leave its label out. It is then the title."""
        if isinstance(given, dict) and (values := given.get("values")):
            if isinstance(values, str) or (isinstance(values, dict) and "value" in values):
                return given | {"values": {given.get("title") or "Value": values}}
            if isinstance(values, list) and all(isinstance(each, str) for each in values):
                return given | {"values": {label_of(each): each for each in values}}
            if isinstance(values, list) and all(isinstance(each, dict) and len(each) == 1 for each in values):
                labelled = {label: value for each in values for label, value in each.items()}
                return given | {"values": labelled} if len(labelled) == len(values) else given
        return given

    @pydantic.model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if len(self.by) not in (counts := _KEYS.get(self.type, (len(self.by),))):
            wanted = " or ".join(("no column", "one column", "two columns")[count] for count in counts)
            raise ValueError(f'a {self.type} panel takes {wanted} in "by"')
        if self.type != "table":
            if not self.values:
                raise ValueError(f'a {self.type} panel needs "values"')
            if len(self.values) > 1 and len(self.by) != 1:
                raise ValueError(f'with {len(self.by) or "no"} columns in "by", a panel has one value')
        if self.limit and (self.type != "bar" or len(self.by) != 1):
            raise ValueError('"limit" is for a bar panel with one column in "by"')
        return self

    @property
    def id(self) -> str:
        return (slug(self.title) or "panel") + self._suffix


class Report(Form):
    title: str = pydantic.Field(min_length=1)
    description: str = ""
    order: int = 100
    days: int = pydantic.Field(default=30, ge=1, le=36500)
    filters: Annotated[tuple[Name, ...], _Split] = ()
    panels: tuple[Panel, ...] = pydantic.Field(min_length=1)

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
        return list(dict.fromkeys(panel.table for panel in self.panels))

    def panel(self, id_: str) -> Panel | None:
        return next((each for each in self.panels if each.id == id_), None)


class ReportFile:
    """A file as it was when read. It has a `report`, or else an `error`."""

    def __init__(self, root: Path, path: Path) -> None:
        self.file = path.relative_to(root).as_posix()
        self.name = slug(path.relative_to(root / FOLDER).with_suffix("").as_posix()) or "report"
        self.text, self.report, self.error = "", None, None
        try:
            self.text = config.read_text(path, self.file)
            self.report = _parse(self.text, self.file)
        except HoneyhouseError as error:
            self.error = error

    @property
    def title(self) -> str:
        return self.report.title if self.report else self.name


@lru_cache(maxsize=256)
def _parse(text: str, file: str) -> Report:
    return config.validate(Report, config.parse_yaml(text, file, as_text=True), text, file)


def read_reports(root: Path) -> list[ReportFile]:
    """In the order of the menu."""
    found = [ReportFile(root, path) for path in files_in(root / FOLDER, ".yaml", ".yml")]
    first: dict[str, str] = {}
    for each in found:
        if (other := first.setdefault(each.name, each.file)) != each.file:
            each.report, each.name = None, slug(each.file)
            each.error = ProjectError(f"{other} has the same name", file=each.file, remedy="Rename one.")
    return sorted(found, key=lambda each: (each.report.order if each.report else math.inf, each.title))
