"""What the rows of the published table of profiles mean. docs/recommender.md lists their parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter

from pydantic_core import from_json

from honeyhouse.errors import EngineError, HoneyhouseError, PublishError
from honeyhouse.profiles.protocol import Profile

FORMAT = 1
# How many rows or keys are read or written at once.
BATCH = 500
Parts = dict[str, dict[str, float]]


def require_format(found: int, what: str, kind: type[HoneyhouseError] = EngineError) -> None:
    """Refuse something that a later version of Honeyhouse stored."""
    if found > FORMAT:
        raise kind(
            f"{what} has format {found}, and this Honeyhouse knows only format {FORMAT}",
            remedy="Upgrade Honeyhouse.",
        )


@contextmanager
def understanding(table: str, kind: str, name: str) -> Iterator[None]:
    """Report a row of the wrong shape as a PublishError that names it."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise PublishError(
            f'{table}: the row of the {kind} "{name}" is not understood: {error!r}',
            remedy="Correct its task, or upgrade Honeyhouse.",
        ) from None


def parts_of(facts: str) -> Parts:
    """A row's amounts, by part and then by item. A part that it lacks is empty."""
    parts: Parts = defaultdict(dict)
    for fact in from_json(facts):
        parts[fact["part"]][fact["item"]] = float(fact["amount"])
    return parts


def best_first(weights: Iterable[tuple[str, float]], most: int | None = None) -> dict[str, float]:
    """Names with their weights, the greatest first. Ties keep their order."""
    return dict(sorted(weights, key=itemgetter(1), reverse=True)[:most])


def reader_profile(parts: Parts) -> Profile:
    """A reader's row as it is stored: lists of pages with the latest first, and weights with the greatest."""
    lists = {
        name: sorted(parts[name], key=parts[name].__getitem__) for name in ("history", "liked", "commented")
    }
    weights = {name: best_first(items.items()) for name, items in parts.items() if name not in lists}
    return weights | lists
