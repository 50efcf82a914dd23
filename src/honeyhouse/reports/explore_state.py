"""All that a visitor has chosen on Explore, as its URL holds it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from honeyhouse.metrics.question import Filter

Parameters = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class ExploreState:
    """A URL's `values`, and its `filters`, which are the one parameter that may come several times.

    Each method that gives text gives the query string of a link from the page.
    """

    values: Mapping[str, str]
    filters: tuple[Filter, ...]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """What the URL holds."""
        return [*self.values.items(), *(("where", str(each)) for each in self.filters)]

    @property
    def query(self) -> str:
        """This very view."""
        return f"?{urlencode(self.parameters)}"

    def changed(self, changes: Mapping[str, object]) -> str:
        """With some values changed. None takes one away."""
        values = {**self.values, **changes}
        return ExploreState({name: str(each) for name, each in values.items() if each}, self.filters).query

    def toggled(self, chosen: Filter) -> str:
        """With a filter added or, if it is there, taken away."""
        if chosen in self.filters:
            return self._filtered(each for each in self.filters if each != chosen)
        opposite = chosen._replace(excludes=not chosen.excludes)
        return self._filtered([*(each for each in self.filters if each != opposite), chosen])

    def narrowed(self, chosen: Sequence[Filter]) -> ExploreState:
        """With only these values of their dimensions."""
        dimensions = {each.dimension for each in chosen}
        kept = [each for each in self.filters if each.dimension not in dimensions]
        return ExploreState(self.values, (*kept, *chosen))

    def inverted(self, dimension: str, excludes: bool) -> str:
        """With the values of one chip kept in place of left out, or the other way round."""
        return self._filtered(
            each._replace(excludes=not excludes)
            if (each.dimension, each.excludes) == (dimension, excludes)
            else each
            for each in self.filters
        )

    def cleared(self) -> str:
        """With no filter."""
        return self._filtered(())

    def _filtered(self, filters: Iterable[Filter]) -> str:
        return ExploreState(self.values, tuple(dict.fromkeys(filters))).query
