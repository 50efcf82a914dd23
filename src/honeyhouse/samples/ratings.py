"""Ratings by people in a few taste groups, each of which has items of its own."""

from __future__ import annotations

import random
from collections.abc import Iterator

_GROUPS = 5
_START = 1_700_000_000


def lines(users: int = 150, items: int = 120, seed: int = 4) -> Iterator[str]:
    """The lines of a CSV file of ratings, with its header."""
    rng = random.Random(seed)
    yield "user_id,item_id,rating,ts\n"
    for user in range(1, users + 1):
        unrated = list(range(1, items + 1))
        for day in range(rng.randint(8, 22)):
            weights = [(25 if item % _GROUPS == user % _GROUPS else 1) / item**0.5 for item in unrated]
            [item] = rng.choices(unrated, weights)
            unrated.remove(item)
            halves = rng.randint(7, 10) if item % _GROUPS == user % _GROUPS else rng.randint(2, 7)
            yield f"{user},{item},{halves / 2},{_START + 3600 * user + 86400 * day}\n"
