"""What a project's files are allowed to do, and probably do by mistake. `honeyhouse check` warns of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.hiveql.windows import Window
from honeyhouse.periods import Grain, Period, calendar, to_local, utc_now
from honeyhouse.project import modules
from honeyhouse.project.files import files_in
from honeyhouse.project.graph import Project
from honeyhouse.project.header import DEFAULTS_FILE
from honeyhouse.project.loader import TASK_ENDINGS
from honeyhouse.project.nodes import Task
from honeyhouse.scripts.slices import named_table
from honeyhouse.testing.unit_tests import ENDINGS as TEST_ENDINGS

# How far a window is tried beyond a limit. It is over a year, so that "this day last year" is found.
_REACH = timedelta(days=400)
_HOURLY_REACH = timedelta(days=32)


def find_slips(project: Project) -> list[HoneyhouseError]:
    """Every warning, as an error that is not raised."""
    found = [warning for node in project.nodes.values() for warning in node.warnings]
    now = to_local(utc_now(), project.zone)
    for task in project.tasks.values():
        period = Period.holding(now, task.grain)
        found += _reads_of_later_periods(project, task, period)
        found += _windows_past_retention(project, task, period, now)
    found += _ignored_files(project)
    return list({str(warning): warning for warning in found}.values())


def _reads_of_later_periods(project: Project, task: Task, period: Period) -> Iterator[ProjectError]:
    if task.grain is Grain.NONE:
        return
    for read in task.reads:
        table = read.table
        # Of a script's slices, and of its own tables, a task sees no later period whatever its SQL says.
        if table.grain is Grain.NONE or table.name in task.claimed or named_table(read) != table:
            continue
        start = Period.holding(period.end - timedelta(seconds=1), table.grain).end
        if Window(read, _periods(table.grain, start, start + _reach(table.grain), project.zone)).select(
            period
        ):
            yield ProjectError(
                f"it reads periods of {table.name} after its own, so its history changes as more data comes",
                file=task.file,
                remedy=f"Unless that is meant, give {table.partition_by[0].name} an upper limit.",
            )


def _windows_past_retention(
    project: Project, task: Task, period: Period, now: datetime
) -> Iterator[ProjectError]:
    retention = {name.lower(): kept for name, kept in project.settings.retention.items()}
    # A period is built as it ends.
    built = Period.holding(now, Grain.DAY).start if task.grain is Grain.NONE else period.end
    for read in task.reads:
        table = read.table
        kept = retention.get(table.name)
        if kept is None or table.grain is Grain.NONE or kept > built - datetime(1900, 1, 1):
            continue
        end = Period.holding(built - kept, table.grain).start
        expired = _periods(table.grain, end - _reach(table.grain), end, project.zone)
        if Window(read, expired).select(period, earlier_only=table.name in task.claimed):
            yield ProjectError(
                f"it reads further back than the {kept.days:,} days for which {table.name} is kept",
                file=task.file,
                remedy="Shorten the window, read a summary that is kept longer, or lengthen the retention.",
            )


def _reach(grain: Grain) -> timedelta:
    return _HOURLY_REACH if grain is Grain.HOUR else _REACH


@lru_cache(maxsize=32)
def _periods(grain: Grain, start: datetime, end: datetime, zone: ZoneInfo) -> list[Period]:
    return list(calendar(grain, start, end, zone))


def _ignored_files(project: Project) -> Iterator[ProjectError]:
    root = project.root
    used = set()
    for path in files_in(root / "sql", ".py"):
        # The task is broken, and its error is listed.
        with suppress(HoneyhouseError, OSError):
            used.update(modules.data_files_of(root, path.relative_to(root).as_posix()))
    for path in files_in(root / "sql"):
        name = path.name.lower()
        is_note = name.endswith(".md") or name.startswith("readme")
        if not (name.endswith((*TASK_ENDINGS, *TEST_ENDINGS)) or is_note or path in used):
            yield ProjectError(
                "this file is ignored",
                file=path.relative_to(root).as_posix(),
                remedy=(
                    f"A task ends in {', '.join(TASK_ENDINGS)} and a test in {TEST_ENDINGS[0]}."
                    f" A folder's defaults are in {DEFAULTS_FILE}. Begin any other name with _."
                ),
            )
    for path in sorted((root / "sql").rglob("_[Dd]efault*")):
        if path.suffix.lower() in (".yaml", ".yml", ".json") and path.name != DEFAULTS_FILE:
            file = path.relative_to(root).as_posix()
            yield ProjectError("this file is ignored", file=file, remedy=f"Name it {DEFAULTS_FILE}.")
