"""A draft's preview: what a task, some metrics or a template gives in its author's environment."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from honeyhouse.editing import files
from honeyhouse.editing.errand import MOST_TABLES, Document, Errand
from honeyhouse.editing.mirror import drafted
from honeyhouse.editing.tables import MOST_ROWS, as_table
from honeyhouse.errors import UsageError, raise_all
from honeyhouse.hiveql import quoting, tree
from honeyhouse.hiveql.tables import Table
from honeyhouse.jobs.templates import read_template
from honeyhouse.lineage.views import nodes_beneath
from honeyhouse.metrics.question import Words
from honeyhouse.monitoring.caveats import holding_between
from honeyhouse.periods import describe_periods
from honeyhouse.planning.request import RunRequest
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.state.records import Partition
from honeyhouse.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

_NOTHING_BUILT = "No partition was written for these days. Their input may be empty, or may have expired."


def preview(errand: Errand) -> Document:
    """Build the day in the author's environment, and show what the file gives for it."""
    name = PurePosixPath(errand.path).stem
    kind = files.kind_of(errand.path)
    with drafted(errand.workspace, errand.changes, errand.environment) as (trial, project):
        node = next((each for each in project.nodes.values() if each.file == errand.path), None)
        if node:
            project.require_sound(node)
        if node and node.views and not node.tables:
            return _of_views(errand, trial, project, node)
        request = errand.request(node.file) if node else errand.request()
        result = errand.run(trial, project, request)
        if node:
            raise_all(result.errors)
            tables = [as_table(_rows_of(trial, project, table, request), table.name) for table in node.tables]
            messages = [f"Waiting, as {why}." for why in dict.fromkeys(result.waiting.values())]
            if not (messages or any(_partitions_of(trial, table, request) for table in node.tables)):
                messages.append(_NOTHING_BUILT)
            return {
                "tables": tables[:MOST_TABLES],
                "messages": [*messages, *_caveats(trial, project, node.tables, request)],
            }
        # A role is told only of its own files.
        errors = [str(each) for each in result.errors if not project.role or each.file in project.role.draft]
        if kind == "metrics":
            answer = trial.ask(name, Words((), (), None, None, None, (), None))
            caveats = [f"{each.label}: {each.message}" for each in answer.caveats]
            return {"tables": [as_table(answer.rows, "Totals")], "messages": caveats, "errors": errors}
        if kind == "template":
            template = read_template(trial.root, name, trial.role)
            examples = {key: each.example for key, each in template.header.params.items()}
            rows = _first_rows(trial.answer(template.query(examples)))
            messages = [f"With {key} = {value}." for key, value in examples.items()]
            return {"tables": [as_table(rows, name)], "messages": messages, "errors": errors}
    raise UsageError(f"{errand.path} has no preview")


def _of_views(errand: Errand, trial: Workspace, project: Project, node: Node) -> Document:
    beneath = project.tasks_among(nodes_beneath(project, node))
    raise_all(errand.run(trial, project, errand.request(node.file, *(each.file for each in beneath))).errors)
    tables = []
    for view in node.views[:MOST_TABLES]:
        name = ".".join(map(quoting.name, view.split(".")))
        tables.append(as_table(trial.query(f"SELECT * FROM {name} LIMIT {MOST_ROWS + 1}").read_all(), view))
    return {"tables": tables, "messages": ["A view has no days of its own, so these rows may be of any."]}


def _partitions_of(trial: Workspace, table: Table, request: RunRequest) -> list[Partition]:
    stored = trial.ledger.table(table.name)
    partitions = stored.partitions.values() if stored else ()
    return [each for each in partitions if request.includes(each.period)]


def _rows_of(trial: Workspace, project: Project, table: Table, request: RunRequest) -> pa.Table:
    shown = tuple(each.name for each in _partitions_of(trial, table, request))
    whole = tree.Derived(project.library.whole_table(table, shown).body, "rows")
    outputs = tree.outputs_of(whole.alias, project.library.visible_columns(table))
    select = tree.Select(outputs, whole, limit=MOST_ROWS + 1)
    return trial.engine.query(tree.Query(select)).read_all()


def _caveats(trial: Workspace, project: Project, tables: Sequence[Table], request: RunRequest) -> list[str]:
    """What a reader of these rows must be told."""
    names = [table.name for table in tables]
    assessment = trial.assess(project, names)
    start = request.first.start if request.first else datetime.min
    end = request.last.end if request.last else datetime.max
    found = [each for name in names for each in holding_between(assessment.caveats[name], start, end)]
    messages = [f"{each.label}: {each.message}" for each in found]
    shown = [each for table in tables for each in _partitions_of(trial, table, request)]
    if partial := {each.period for each in shown if each.marks.partial}:
        messages.append(f"Partial input: more data is awaited for {describe_periods(partial) or 'it'}.")
    return list(dict.fromkeys(messages))


def _first_rows(reader: pa.RecordBatchReader) -> pa.Table:
    import pyarrow as pa

    batches = []
    for batch in reader:
        batches.append(batch)
        if sum(map(len, batches)) > MOST_ROWS:
            break
    return pa.Table.from_batches(batches, reader.schema)
