"""What the editor shows as one types: `check`'s errors, and what the open task reads and is read by."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from honeyhouse.building.live import LiveView
from honeyhouse.editing.files import Changes
from honeyhouse.editing.mirror import drafted
from honeyhouse.editing.under_role import files_in_reach
from honeyhouse.errors import HoneyhouseError, ProjectError, each_of
from honeyhouse.lineage.tables import edges_of
from honeyhouse.lineage.views import readers_of
from honeyhouse.periods import ALWAYS, Grain, Period, describe_periods, parse_period, to_local, utc_now
from honeyhouse.planning.inputs import StepInput
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.review.checking import check_project
from honeyhouse.review.readers import readers_by_table
from honeyhouse.scripts.slices import named_table
from honeyhouse.slips import find_slips
from honeyhouse.state.ledger import Ledger
from honeyhouse.workspace import Workspace


def check_all(workspace: Workspace, changes: Changes) -> list[dict[str, Any]]:
    """The errors that `honeyhouse check` would give once a draft is applied."""
    try:
        with drafted(workspace, changes) as (mirrored, project):
            return list(map(as_json, check_project(project, mirrored.engine)))
    except HoneyhouseError as error:
        return _errors_of_files(error)


def check_as_typed(workspace: Workspace, changes: Changes, path: str, day: str | None) -> dict[str, Any]:
    """The same, but that only the changed nodes' queries are tried. `node` tells of the file at `path`."""
    try:
        with drafted(workspace, changes) as (mirrored, project):
            changed = [node for node in project.nodes.values() if node.file in changes or node.file == path]
            errors = check_project(project, mirrored.engine, changed)
            if project.role:
                errors = [each for each in errors if each.file in (*changes, path)]
            node = next((each for each in changed if each.file == path and not each.is_broken), None)
            return {
                "errors": list(map(as_json, errors)),
                "warnings": [as_json(each) for each in find_slips(project) if each.file == path],
                "node": node and _about(node, project, mirrored.ledger, day),
            }
    except HoneyhouseError as error:
        return {"errors": _errors_of_files(error), "warnings": [], "node": None}


def as_json(error: HoneyhouseError) -> dict[str, Any]:
    """An error with its place apart, so that a page can mark the line."""
    return {
        "file": error.file,
        "line": error.line,
        "message": str(HoneyhouseError(error.cause, remedy=error.remedy)),
    }


def _errors_of_files(error: HoneyhouseError) -> list[dict[str, Any]]:
    """Any other error, such as a lost connection, is raised again."""
    if not all(isinstance(each, ProjectError) for each in each_of(error)):
        raise error
    return list(map(as_json, each_of(error)))


def _about(node: Node, project: Project, ledger: Ledger, day: str | None) -> dict[str, Any]:
    moment = parse_period(day).start if day else _latest_data(project, ledger, node)
    period = ALWAYS if node.grain is Grain.NONE else Period.holding(moment, node.grain)
    windows: dict[str | None, str | None] = {}
    for edge in edges_of(project, node):
        # A view's edge has no window, and a table of the same file may read the same.
        windows[edge.reads] = edge.window or windows.get(edge.reads)
    partitions = dict(_partitions_read(LiveView(project, ledger).inputs(node, period)))
    readers = readers_by_table(project)
    children = [each.file for each in project.nodes.values() if node in project.parents(each)]
    children += [each.file for each in readers_of(project, node.views)]
    users = {file for table in node.tables for file in readers.get(table.name, ())}
    read_by = [*dict.fromkeys(children), *sorted(users)]
    if project.role:
        in_reach = files_in_reach(project)
        read_by = [file for file in read_by if file in in_reach]
    task = project.tasks.get(node.name)
    return {
        "name": node.name,
        "every": str(node.grain),
        "day": f"{moment:%Y-%m-%d}",
        "period": period.key,
        "schedule": task.schedule if task else None,
        "columns": {table.name: [each.name for each in table.all_columns] for table in node.tables},
        "reads": [
            {
                "table": name,
                "file": project.makers[name].file if name in project.makers else None,
                "window": window,
                "partitions": partitions.get(name, ""),
            }
            for name, window in windows.items()
            if name and project.makers.get(name) is not node
        ],
        "read_by": read_by,
    }


def _partitions_read(inputs: StepInput) -> Iterator[tuple[str, str]]:
    """Each table by period, with the periods that it has of those which a step reads."""
    periods: dict[str, set[Period]] = {}
    for part in inputs.dated_parts:
        periods.setdefault(named_table(part.read).name, set()).update(part.periods())
    for name, read in periods.items():
        yield name, describe_periods(read) or "none that is built"


def _latest_data(project: Project, ledger: Ledger, node: Node) -> datetime:
    """The start of the last day or hour for which a node's sources have data or, with none, a day ago."""
    stored = (ledger.table(root.tables[0].name) for root in project.dated_roots(node))
    starts = [each.period.start for table in stored if table for each in table.partitions.values()]
    yesterday = to_local(utc_now(), project.zone) - timedelta(days=1)
    return max(starts, default=yesterday)
