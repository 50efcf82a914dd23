"""Comparing rows as multisets, with doubles equal if they agree in nine digits."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

Row = Sequence[Any]
_KEPT = 2000


@dataclass
class Difference:
    """Counts of the rows that only one side has, and the first of those rows."""

    removed: int = 0
    added: int = 0
    removed_rows: list[Row] = field(default_factory=list)
    added_rows: list[Row] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.removed or self.added)


def key(value: Any) -> str:
    """A text that is the same for values which count as equal."""
    match value:
        case float():
            return f"{value + 0.0:.9g}"
        case dict():
            return f"{{{','.join(sorted(f'{key(k)}:{key(v)}' for k, v in value.items()))}}}"
        case list() | tuple():
            return f"[{','.join(map(key, value))}]"
        case Decimal():
            return f"{value:f}".rstrip("0").rstrip(".") if value != value.to_integral() else str(int(value))
    return repr(value)


def compare(old: Callable[[], Iterable[Row]], new: Callable[[], Iterable[Row]]) -> Difference:
    """Each side is read twice, so that only hashes are held."""
    balance = Counter(hash(key(row)) for row in new())
    balance.subtract(hash(key(row)) for row in old())
    found = Difference(-sum(n for n in balance.values() if n < 0), sum(n for n in balance.values() if n > 0))
    if not found:
        return found
    for rows, sign, kept in ((old, -1, found.removed_rows), (new, 1, found.added_rows)):
        for row in rows():
            if balance[digest := hash(key(row))] * sign > 0 and len(kept) < _KEPT:
                balance[digest] -= sign
                kept.append(row)
    # Two doubles that are all but equal can still round apart.
    for row in [each for each in found.removed_rows if "." in key(each)]:
        if twin := next((other for other in found.added_rows if _is_close(row, other)), None):
            found.removed_rows.remove(row)
            found.added_rows.remove(twin)
            found.removed -= 1
            found.added -= 1
    return found


def _is_close(left: Any, right: Any) -> bool:
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(_is_close, left, right))
    return bool(left == right)
