"""A first file of metrics for a table, from its columns' names and types."""

from __future__ import annotations

import re

import yaml

from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.metrics.model import PERIOD
from honeyhouse.periods import Grain

_MOST_OF_EACH = 12
# Numbers that name something, and are not to be added up.
_LABEL = re.compile(r"(^|_)(status|code|type|kind|rank|level|year|month|day|hour|port|version|zip|no)$")
_IDENTITY = re.compile(r"(^|_)(id|uid|ip|user|customer)$")


def first_metrics(table: Table) -> str:
    """Each text is a dimension, each quantity has its sum, and each id its distinct count."""
    columns = [each for each in table.columns if not each.hidden and re.fullmatch(r"\w+", each.name)]
    dimensions = {}
    measures = {"rows": "count(*)"}
    for column in columns:
        name = column.name
        if _IDENTITY.search(name):
            measures[f"distinct_{name}"] = f"count(DISTINCT {quoting.name(name)})"
        if _is_dimension(column):
            dimensions[f"{name}_value" if name in (PERIOD, "rows") else name] = quoting.name(name)
        elif column.type.is_numeric:
            measures[f"total_{name}"] = f"sum({quoting.name(name)})"
    written: dict[str, object] = {"table": table.name}
    times = [each.name for each in columns if each.type.is_temporal]
    if times and table.grain is Grain.NONE:
        written["time"] = quoting.name(times[0])
    written["dimensions"] = dict(list(dimensions.items())[:_MOST_OF_EACH])
    written["measures"] = dict(
        [pair for pair in measures.items() if pair[0] not in dimensions][:_MOST_OF_EACH]
    )
    return yaml.safe_dump(written, sort_keys=False, allow_unicode=True)


def _is_dimension(column: Column) -> bool:
    if column.type.is_integer:
        return bool(_LABEL.search(column.name) or _IDENTITY.search(column.name))
    return column.type.is_text or column.type.name == "boolean"
