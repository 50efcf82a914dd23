"""How kinds of run differ. The planner's passes are the same for all, and ask the policy.

                    `explicit`            `own_periods`          `history`
asked for by        `honeyhouse run`      a schedule, first      a schedule, afterwards
periods             the range asked       those just ended       earlier ones
new code rebuilds   the range asked       those just ended       nothing
others follow       any change of input   late data              late data
drops               what left the range   nothing                what was unloaded
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from honeyhouse.errors import UsageError
from honeyhouse.periods import Grain, Period
from honeyhouse.planning.request import RunRequest
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node, Task


class Drops(Enum):
    """Which of the partitions outside a task's range a run drops."""

    ALL = auto()
    # Those whose input was taken back, and not those of a task that now reads something else.
    UNLOADED = auto()
    NONE = auto()


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What a run may do. Times are local."""

    request: RunRequest
    # The nodes that the run concerns, in the order of building.
    nodes: Sequence[Node]
    # Those whose periods are wanted for their own sake. The others' are wanted only if they are read.
    targets: frozenset[Node]
    forced: frozenset[Node] = frozenset()
    # In an environment, those that are read as the target has them, and are never built.
    borrowed: frozenset[Node] = frozenset()
    # Of the targets' periods, only those that have been tried before are wanted.
    only_tried: bool = False
    # A period that was asked for and starts after this is left out.
    begun_by: datetime = datetime.max
    # Any period that ends after this is left out.
    ended_by: datetime = datetime.max
    # The unpartitioned tasks that are brought up to date. The others are built only if they never were.
    refreshed: frozenset[Node] = frozenset()
    # New code rebuilds the targets' periods that were asked for.
    applies_new_code: bool
    # In all other periods, a change in an unpartitioned table is no reason to rebuild.
    only_late_data: bool
    drops: Drops

    def restates(self, task: Task, period: Period) -> bool:
        """Whether a step is to be brought up to today's code."""
        return self.applies_new_code and task in self.targets and self.request.includes(period)


def explicit(project: Project, request: RunRequest, now: datetime) -> Policy:
    """A run that a person asks for. It leaves every table as a clean rebuild would."""
    if request.first and request.last and request.last.start > now and not request.force:
        raise UsageError(
            f"{request.last.key} has not begun, so it would be built from no data",
            remedy="Check the date. To build it all the same, add --force.",
        )
    nodes = request.nodes(project)
    forced: Sequence[Node] = ()
    if request.force:
        forced = project.named(request.names) or nodes
    return Policy(
        request=request,
        nodes=nodes,
        targets=frozenset(nodes),
        forced=frozenset(forced),
        begun_by=datetime.max if request.force else now,
        refreshed=frozenset(nodes),
        applies_new_code=True,
        only_late_data=False,
        drops=Drops.ALL,
    )


def own_periods(project: Project, task: Task, periods: Sequence[Period], at: datetime, force: bool) -> Policy:
    """The periods of one task for which its schedule has fired `at` a time, and what they read."""
    if task.grain is Grain.NONE:
        request = RunRequest((task.file,), force=force)
    else:
        request = RunRequest((task.file,), periods[0], periods[-1], force)
    return Policy(
        request=request,
        nodes=project.with_upstream([task]),
        targets=frozenset([task]),
        forced=frozenset([task] if force else []),
        ended_by=at,
        # An unpartitioned table on another schedule is read as its own last run left it.
        refreshed=frozenset(each for each in project.tasks.values() if each.schedule == task.schedule),
        applies_new_code=True,
        only_late_data=True,
        drops=Drops.NONE,
    )


def history(project: Project, nodes: Sequence[Node], before: datetime, *, only_tried: bool) -> Policy:
    """The earlier periods of some tasks, which are repaired for late data and never for new code."""
    return Policy(
        request=RunRequest(),
        nodes=project.with_upstream(nodes),
        targets=frozenset(node for node in nodes if node.grain is not Grain.NONE),
        only_tried=only_tried,
        ended_by=before,
        applies_new_code=False,
        only_late_data=True,
        drops=Drops.UNLOADED,
    )


def after_erasure(project: Project, sources: Sequence[Node]) -> Policy:
    """What was built from some sources, if its input has changed. New code alone is no reason to build."""
    downstream = project.with_downstream(sources)
    return Policy(
        request=RunRequest(),
        nodes=project.with_upstream(downstream),
        targets=frozenset(downstream),
        only_tried=True,
        refreshed=frozenset(downstream),
        applies_new_code=False,
        only_late_data=False,
        drops=Drops.UNLOADED,
    )
