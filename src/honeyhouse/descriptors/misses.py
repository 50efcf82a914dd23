"""Why a record fits no version: the reason of the version that came closest.

A ranked reason is HiveQL for a text whose first three digits say how close its version came, so that
`greatest` can choose. 000 is a version that is meant for other files, 001 and 002 for other records,
100 to 500 one whose shape the record lacks, and from 600 one in which only a value is wrong.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from honeyhouse.descriptors.layers import Layers
from honeyhouse.hiveql.quoting import text

MANY = 100


def of_file(reason: str) -> str:
    """For a version that the file's header rules out."""
    return text(f"000{reason}")


def of_when(shaped: str, whens: Mapping[str, str], misfit: str) -> str:
    """For a version with a `when`, which a record may contradict whatever its shape.

    `whens` has each field's condition.
    """
    if not whens:
        return misfit
    cases = " ".join(
        f"WHEN {shaped} AND NOT coalesce({is_met}, false)"
        f" THEN {text(f'002{field}: no version is for its value')}"
        for field, is_met in whens.items()
    )
    is_met = " AND ".join(whens.values())
    return f"CASE {cases} WHEN NOT ({is_met}) THEN concat('001', substr({misfit}, 4)) ELSE {misfit} END"


def of_shape(found: int, reason: str) -> str:
    """`found` is how many of the version's fields the record has."""
    return text(f"{100 + 4 * min(found, MANY)}{reason}")


def of_count(size: str, width: int, reason: str) -> str:
    """For `size` fields where `width` are wanted. Those found count for less, the more the two differ."""
    found = f"least({size}, {width})"
    return f"concat(100 + int(4 * least({found} * ({found} / greatest({size}, {width})), {MANY})), {reason})"


def of_steps(line: str, steps: Sequence[tuple[str, str]], otherwise: str) -> str:
    """`steps` are ever longer patterns for the line's start, each with the reason if it fails."""
    cases = " ".join(
        f"WHEN NOT {line} RLIKE {text(pattern)} THEN {of_shape(at, reason)}"
        for at, (pattern, reason) in enumerate(steps)
    )
    return f"CASE {cases} ELSE {of_shape(len(steps), otherwise)} END" if steps else of_shape(0, otherwise)


def of_value(position: int, reason: str) -> str:
    """`reason` is HiveQL, and NULL if the value is right."""
    return f"concat('{600 + min(position, 399)}', {reason})"


def closest(layers: Layers, is_reject: str, ranked: Mapping[str, str]) -> str:
    """The best of the versions' ranked reasons, as plain text. Of equals, the earlier version wins."""
    if len(ranked) == 1:
        return f"substr(string({next(iter(ranked.values()))}), 4)"
    options = []
    for at, (version, reason) in enumerate(ranked.items()):
        miss = layers.let(f"CASE WHEN {is_reject} THEN string({reason}) END")
        note = text(f" (the closest version is {version})")
        options.append(
            f"coalesce(concat(substr({miss}, 1, 3), '{9999 - at}', substr({miss}, 4), {note}), '')"
        )
    return f"substr(greatest({', '.join(options)}), 8)"
