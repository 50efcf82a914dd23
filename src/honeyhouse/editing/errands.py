"""The editor's jobs: a draft's preview, plan and diff, and the run of a task that has been applied.

Each answers with one JSON document of `messages`, `errors` and `tables`, which the page draws.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from honeyhouse.building.results import RunResult
from honeyhouse.editing.errand import MOST_TABLES, Document, Errand
from honeyhouse.editing.mirror import drafted
from honeyhouse.editing.previews import preview
from honeyhouse.editing.tables import MOST_ROWS, as_cells
from honeyhouse.errors import Forbidden, UsageError
from honeyhouse.hiveql.plain import for_reading
from honeyhouse.lineage.views import readers_of
from honeyhouse.periods import describe_periods, utc_now
from honeyhouse.phrases import counted
from honeyhouse.planning.request import RunRequest
from honeyhouse.querying.inspecting import as_rows
from honeyhouse.review.comparing import compare_all
from honeyhouse.review.outlook import TableChange, outlook
from honeyhouse.state.drafts import Errands
from honeyhouse.state.jobs import JobRequest
from honeyhouse.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

# In a job's `template`. No file can have such a name.
_PREFIX = "edit:"
RUN = f"{_PREFIX}run"
_ROWS_OF_EACH_SIDE = 20


def request_for(errands: Errands, kind: str, asked: Mapping[str, Any]) -> JobRequest:
    """The job that does an errand. `asked` has the fields of `Errand` that come from the page."""
    return JobRequest(
        template=_PREFIX + kind, params=json.dumps({"id": errands.add({**asked, "kind": kind})})
    )


def is_errand(request: JobRequest) -> bool:
    """Whether a job is the editor's."""
    return (request.template or "").startswith(_PREFIX)


def id_of(request: JobRequest) -> str:
    """The errand of such a job."""
    try:
        return str(json.loads(request.params or "")["id"])
    except (ValueError, TypeError, KeyError):
        return ""


def perform(workspace: Workspace, request: JobRequest) -> pa.RecordBatchReader:
    """Do an errand. The one row of its result is the document."""
    errands = Errands(workspace.ledger.database)
    asked = errands.asked(id_of(request))
    if asked is None or _PREFIX + (kind := asked.pop("kind")) != request.template:
        raise UsageError("only the editor can ask for this")
    if workspace.role and kind != "preview":
        raise Forbidden("a role may only preview")
    errand = Errand(workspace, lambda progress: errands.note_progress(id_of(request), progress), **asked)
    whole: Document = {"messages": [], "errors": [], "tables": [], **KINDS[kind](errand)}
    return as_rows(["document"], [[json.dumps(whole, ensure_ascii=False)]])


def _plan(errand: Errand) -> Document:
    with drafted(errand.workspace, errand.changes) as (target, project):
        found = outlook(target, project, RunRequest())
    rows = [as_cells(for_reading(change)) for change in found.changes[:MOST_ROWS]]
    columns = [name.replace("_", " ") for name in TableChange._fields]
    types = ["double" if name in ("partitions", "seconds") else "" for name in columns]
    table = {
        "title": "",
        "columns": columns,
        "types": types,
        "rows": rows,
        "has_more": len(found.changes) > MOST_ROWS,
    }
    return {
        "messages": [found.summary, *found.frozen, *found.notes][:MOST_ROWS],
        "errors": [*map(str, found.errors), *(f"Breaks {each}" for each in found.breaks)][:MOST_ROWS],
        "tables": [table] if rows else [],
    }


def _diff(errand: Errand) -> Document:
    request = errand.request()
    with drafted(errand.workspace, errand.changes, errand.environment) as (trial, project):
        found = compare_all(trial, project, request, lambda each: errand.run(each, project, request))
    tables = []
    for table in [each for each in found.tables if each.partitions][:MOST_TABLES]:
        sides = (
            (change, partition, rows[:_ROWS_OF_EACH_SIDE])
            for partition, each in table.partitions.items()
            for change, rows in (("removed", each.removed_rows), ("added", each.added_rows))
        )
        changed = [[change, partition, *row] for change, partition, rows in sides for row in rows]
        shown = [[cell and cell[:200] for cell in as_cells(row)] for row in changed[: 2 * _ROWS_OF_EACH_SIDE]]
        columns = ["change", "partition", *table.columns]
        tables.append(
            {"title": table.name, "columns": columns, "rows": shown, "has_more": len(shown) < len(changed)}
        )
    messages = [*(each.summary for each in found.tables), *(each.summary for each in found.totals)]
    messages += _frozen(found.run, request)
    errors = list(map(str, found.run.errors))
    if not (messages or errors):
        messages = ["No code differs from what the target last built."]
    return {"messages": messages[:MOST_ROWS], "errors": errors[:MOST_ROWS], "tables": tables}


def _run(errand: Errand) -> Document:
    """Run the project's own file, and what reads it, on the target."""
    with closing(errand.workspace.in_environment(None)) as target:
        target.run_name = f"{errand.author} in the editor, {utc_now():%Y-%m-%d %H:%M:%S} UTC"
        project = target.project()
        own = next((node for node in project.nodes.values() if node.file == errand.path), None)
        if own is None:
            raise UsageError(f"{errand.path} is not in the project", remedy="Apply it first.")
        nodes = project.with_downstream([own, *readers_of(project, own.views)])
        result = errand.run(target, project, errand.request(*(node.file for node in nodes)))
    reused = sum(each.reused for each in result.built)
    messages = [f"Built {counted(len(result.built), 'partition')}." if result.built else "Nothing to build."]
    if reused:
        messages.append(f"Of them, {reused:,} came from an environment.")
    messages += [f"{name} is waiting, as {why}." for name, why in result.waiting.items()]
    messages += _frozen(result, errand.request())
    if result.stopped:
        messages.append(f"Not run, because something upstream failed: {', '.join(result.stopped)}.")
    return {"messages": messages[:MOST_ROWS], "errors": list(map(str, result.errors))[:MOST_ROWS]}


def _frozen(result: RunResult, request: RunRequest) -> Iterator[str]:
    """Which of the chosen days the new code does not reach."""
    for name, periods in result.outdated.items():
        if chosen := [each for each in periods if request.includes(each)]:
            what = f"{name} {describe_periods(chosen)}".strip()
            yield f"{what} is frozen, as its input has expired. It stays as earlier code built it."


KINDS = {"preview": preview, "plan": _plan, "diff": _diff, "run": _run}
