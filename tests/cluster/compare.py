"""Comparing rows as the third promise does: as multisets, with doubles to 1e-9."""

import math


def _rough(value):
    """A sort key that a double's last digits do not move."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, dict):
        return sorted((str(key), str(_rough(each))) for key, each in value.items())
    return list(map(_rough, value)) if isinstance(value, list | tuple) else repr(value)


def same(one, other):
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12) or (
            math.isnan(one) and math.isnan(other)
        )
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return one == other


def differences(found, expected):
    """The first few pairs of rows in which two Arrow tables differ. Maps have no order."""
    if found.schema != expected.schema or len(found) != len(expected):
        return [f"{len(found)} rows of {found.schema.types}, not {len(expected)} of {expected.schema.types}"]
    sides = (
        sorted(each.to_pylist(maps_as_pydicts="strict"), key=lambda row: str(_rough(list(row.values()))))
        for each in (found, expected)
    )
    unequal = (
        {name: (one[name], other[name]) for name in one if not same(one[name], other[name])}
        for one, other in zip(*sides, strict=True)
    )
    return [each for each in unequal if each][:5]
