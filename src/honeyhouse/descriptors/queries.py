"""A database version's `query`, which is a template over the period as a task is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from honeyhouse.descriptors.model import Descriptor, Version
from honeyhouse.errors import ProjectError, SqlError
from honeyhouse.hiveql import template
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.template import Rendered
from honeyhouse.periods import Grain, Period


@dataclass(frozen=True)
class PeriodQuery:
    """A query with its variables filled in. `grain` is that of the periods that it asks for, if it does."""

    rendered: Rendered
    grain: Grain

    def sql(self, period: Period | None) -> str:
        """The text to send to the database. A query that has a grain needs the period."""
        return self.rendered.slots.fill(self.rendered.text, period) if period else self.rendered.text


def query_of(descriptor: Descriptor, version: Version, variables: Mapping[str, Any]) -> PeriodQuery:
    """Render a version's query. One with no Jinja stays as it is written, comments and all."""
    written = version.query or ""
    if "{{" not in written and "{%" not in written:
        return PeriodQuery(Rendered(written, Slots()), Grain.NONE)
    try:
        rendered, _ = template.render(written, variables)
    except SqlError as error:
        raise ProjectError(f'its "query": {error.cause}', remedy=error.remedy) from None
    if "hr" in rendered.bases() and descriptor.partition != "hour":
        raise ProjectError('its "query" uses {{ hr }}', remedy='Set "partition" to "hour".')
    if not rendered.bases():
        return PeriodQuery(rendered, Grain.NONE)
    # Rows that have no time go to the period of their pull.
    is_hourly = "hr" in rendered.bases() or (descriptor.partition == "hour" and not descriptor.has_own_dates)
    return PeriodQuery(rendered, Grain.HOUR if is_hourly else Grain.DAY)
