"""Judging a new partition by its task's checks."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from honeyhouse.errors import CheckError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Period
from honeyhouse.project.nodes import Check, Task

log = logging.getLogger(__name__)


def over(query: tree.Query, rows: Table) -> tree.Query:
    """A check's query, reading some staged rows."""
    return tree.transform(
        query, lambda node: replace(node, table=rows) if isinstance(node, tree.Scan) else node
    )


def judge(
    task: Task,
    period: Period,
    rows: int,
    counts_of: Callable[[Check], Sequence[int | None]],
    *,
    enforce: bool = True,
) -> tuple[str, ...]:
    """Raise if a partition of so many `rows` fails a check. Returns the checks that only warn, and failed.

    `counts_of` gives the result of a check's query. Without `enforce`, every check only warns.
    """
    failures: list[str] = []
    warnings: list[str] = []
    for check in task.checks:
        violations = failures if check.fatal and enforce else warnings
        if check.query:
            for label, count in zip(check.labels, counts_of(check), strict=True):
                if count:
                    violations.append(f"{label} ({count:,} of {rows:,} rows)")
        elif rows < check.min_rows:
            violations.append(f"{check.labels[0]} (it has {rows:,})")
    where = f"{task.name} {period.key}".strip()
    if failures:
        raise CheckError(
            f"{where} fails the check {'; '.join(failures)}", remedy="What was there before is kept."
        )
    warn(task, period, warnings)
    return tuple(warnings)


def warn(task: Task, period: Period, warnings: Sequence[str]) -> None:
    """Tell of the checks that only warn, which a period has failed."""
    for warning in warnings:
        log.warning("%s: %s fails the warning %s.", task.file, f"{task.name} {period.key}".strip(), warning)
