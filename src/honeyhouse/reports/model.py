"""A panel and its values, as a report's file describes them."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

import pydantic

from honeyhouse.config import AnyCase, Form
from honeyhouse.metrics.model import PERIOD, Better, Format, Name, label_of, refuse_cut_formulas


def _split_at_commas(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


Names = Annotated[tuple[Name, ...], pydantic.BeforeValidator(_split_at_commas)]


def slug(text: str) -> str:
    """A title as a part of a URL: `Page views` becomes `page-views`."""
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")


def _by_label(values: Any, title: str) -> Any:
    """Each way of writing `values` as a map from labels. What fits none is left for validation to refuse."""
    if isinstance(values, str) or (isinstance(values, dict) and "value" in values):
        return {title: values}
    if not isinstance(values, list):
        return values
    if all(isinstance(each, str) for each in values):
        return {label_of(each): each for each in values}
    if all(isinstance(each, dict) and len(each) == 1 for each in values):
        labelled = {label: value for each in values for label, value in each.items()}
        if len(labelled) == len(values):
            return labelled
    return values


class PanelValue(Form):
    """A figure that a panel shows: its formula, and how it is written."""

    value: str
    format: Format = "number"
    better: Better = "higher"
    low: str | None = None
    high: str | None = None
    adds_up: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _formula_alone(cls, given: Any) -> Any:
        return {"value": given} if isinstance(given, str) else given

    @pydantic.model_validator(mode="after")
    def _both_bounds(self) -> Self:
        if (self.low is None) != (self.high is None):
            raise ValueError("low and high go together")
        return self

    @property
    def formulas(self) -> list[str]:
        """The value's own, and then those of its bounds."""
        return [each for each in (self.value, self.low, self.high) if each is not None]


class Panel(Form):
    """One card of a report. `type` is a key of `panel_types.PANEL_TYPES`.

    It reads a published `table`, with formulas, or else `metrics`, with the names of what those define.
    """

    title: str = pydantic.Field(min_length=1)
    description: str = ""
    type: Name
    table: Name = ""
    metrics: Name = ""
    time: Name | None = None
    grain: Annotated[Literal["hour", "day", "week", "month"], AnyCase] | None = None
    by: Names = ()
    values: dict[str, PanelValue] = pydantic.Field(default_factory=dict)
    where: str | tuple[str, ...] | None = None
    sort: str | None = None
    limit: int | None = pydantic.Field(default=None, ge=1, le=1000)
    width: Annotated[Literal["third", "half", "full"], AnyCase] = "half"
    _suffix: str = ""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _common_slips(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        refuse_cut_formulas(given)
        if stray := given.keys() & (PanelValue.model_fields.keys() - {"value"}):
            example = "values: {value: sum(errors) / sum(requests), format: percent}"
            raise ValueError(f'"{min(stray)}" belongs to a value, as in {example}')
        return given

    @pydantic.model_validator(mode="before")
    @classmethod
    def _labelled(cls, given: Any) -> Any:
        """A panel of one value may leave its label out. It is then the title."""
        if isinstance(given, dict) and given.get("values"):
            return given | {"values": _by_label(given["values"], given.get("title") or "Value")}
        return given

    @pydantic.model_validator(mode="before")
    @classmethod
    def _by_period(cls, given: Any) -> Any:
        """A panel with a grain is by period, whether or not `by` says so."""
        if isinstance(given, dict) and given.get("grain") and given.get("metrics"):
            by = _split_at_commas(given.get("by") or [])
            if isinstance(by, list) and PERIOD not in (str(each).strip().lower() for each in by):
                return given | {"by": [PERIOD, *by]}
        return given

    @pydantic.model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.table) == bool(self.metrics):
            raise ValueError('a panel names either a "table" or "metrics"')
        if self.metrics and self.time:
            raise ValueError('"time" is for a panel of a table. Metrics have theirs in their own file')
        if self.table and self.grain:
            raise ValueError('"grain" is for a panel of metrics')
        if self.table and isinstance(self.where, tuple):
            raise ValueError('for a table, "where" is one condition. Join several with AND')
        return self

    @property
    def filters(self) -> tuple[str, ...]:
        """Its `where` as a list: one condition for a table, or any number of filters for metrics."""
        if isinstance(self.where, tuple):
            return self.where
        return (self.where,) if self.where else ()

    @property
    def id(self) -> str:
        """What names the panel in URLs."""
        return (slug(self.title) or "panel") + self._suffix
