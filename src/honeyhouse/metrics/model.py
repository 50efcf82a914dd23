"""What a file in metrics/ says: a table, and the dimensions and measures that can be asked of it."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

import pydantic

from honeyhouse.config import AnyCase, Form, OneOrMore
from honeyhouse.periods import Grain

# The column of an answer that has a grain.
PERIOD = "period"


def _word(name: str) -> str:
    if not re.fullmatch(r"\w+", name):
        raise ValueError("a name has only letters, digits and _")
    return name


Name = Annotated[str, AnyCase]
Format = Annotated[Literal["number", "percent", "bytes", "seconds"], AnyCase]
Better = Annotated[Literal["higher", "lower"], AnyCase]
_Key = Annotated[Name, pydantic.AfterValidator(_word)]


def label_of(column: str) -> str:
    """A column's name as a heading: `user_id` becomes `User ID`."""
    words = {"ds": "day", "hr": "hour"}.get(column, column).replace("_", " ").capitalize()
    return re.sub(r"(?i)\b(id|ip|url)\b", lambda found: found[0].upper(), words)


def refuse_cut_formulas(given: Any) -> None:
    """Between braces, YAML reads `if(a, b, c)` as a value and two more keys."""
    if isinstance(given, dict):
        for key, value in given.items():
            if value is None and str(key).count(")") > str(key).count("("):
                raise ValueError("between { and }, put quotes around a formula that has a comma")
            refuse_cut_formulas(value)


class _Formula(Form):
    """Some HiveQL, written alone or with more said about it."""

    value: str = pydantic.Field(min_length=1)
    title: str = ""
    description: str = ""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _formula_alone(cls, given: Any) -> Any:
        return {"value": given} if isinstance(given, str) else given


class Dimension(_Formula):
    """A value of each row, by which rows are grouped and filtered. `if_empty` is shown if no row has one."""

    if_empty: str = ""


class Measure(_Formula):
    """An aggregate of the rows, and how it is written."""

    format: Format = "number"
    better: Better = "higher"


class MetricAlert(Form):
    """A condition on a measure's last complete period. `by` is the dimension that explains a change."""

    name: str = pydantic.Field(min_length=1, max_length=100)
    measure: Name
    when: str
    by: Name | None = None
    grain: Annotated[Literal["hour", "day"], AnyCase] = "day"
    where: OneOrMore[str] = ()

    @property
    def period_grain(self) -> Grain:
        """The length of the periods that it looks at."""
        return Grain(self.grain)


class Metrics(Form):
    """A whole file. `days` is the length of Explore's default range."""

    table: Name
    title: str = ""
    description: str = ""
    where: str | None = None
    time: str | None = None
    days: int = pydantic.Field(default=30, ge=1, le=36500)
    dimensions: dict[_Key, Dimension] = pydantic.Field(default_factory=dict, max_length=100)
    measures: dict[_Key, Measure] = pydantic.Field(min_length=1, max_length=100)
    alerts: tuple[MetricAlert, ...] = ()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _common_slips(cls, given: Any) -> Any:
        refuse_cut_formulas(given)
        if not isinstance(given, dict):
            return given
        dimensions = given.get("dimensions")
        if isinstance(dimensions, list) and all(isinstance(each, str) for each in dimensions):
            dimensions = dict.fromkeys(dimensions)
        if isinstance(dimensions, dict):
            # A dimension with no formula is the column of its name.
            given = given | {"dimensions": {name: value or f"`{name}`" for name, value in dimensions.items()}}
        for key in ("dimensions", "measures"):
            names = (
                [str(name).strip().lower() for name in given[key]] if isinstance(given.get(key), dict) else []
            )
            if len(set(names)) < len(names):
                raise ValueError(f"two {key} have names that differ only in letter case")
        return given

    @pydantic.model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if both := self.dimensions.keys() & self.measures.keys():
            raise ValueError(f'"{min(both)}" is both a dimension and a measure')
        if PERIOD in self.dimensions or PERIOD in self.measures:
            raise ValueError(f'the name "{PERIOD}" is kept for the column that a grain adds')
        if len({alert.name for alert in self.alerts}) < len(self.alerts):
            raise ValueError("two alerts have the same name")
        return self

    @property
    def formulas(self) -> list[str]:
        """All its HiveQL about the table's rows."""
        named = (each.value for each in (*self.dimensions.values(), *self.measures.values()))
        return [*filter(None, (self.where, self.time)), *named]

    def label(self, name: str) -> str:
        """What a page calls a dimension or a measure."""
        found = self.dimensions.get(name) or self.measures.get(name)
        return found.title if found and found.title else label_of(name)
