"""Validating a whole project, with no data and no server."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from honeyhouse import config
from honeyhouse.descriptors.model import Sample
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, ProjectError, suggest
from honeyhouse.hiveql import plain
from honeyhouse.ingest.preview import preview
from honeyhouse.monitoring.channels import notify_errors
from honeyhouse.periods import Period, parse_period
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Node, Task
from honeyhouse.querying import python_functions
from honeyhouse.retention.partitions import retention_errors

_SAMPLE_DAY = "2024-03-01"


def check(
    project: Project, engine: Engine, embedded: Engine, only: Collection[Node] | None = None
) -> list[HoneyhouseError]:
    """Every error. `engine` is the target's, and samples are tried on the `embedded` one.

    With `only`, no other node is tried on either.
    """
    sources = [name for name in project.nodes if name not in project.tasks]
    errors = [*project.errors, *retention_errors(project), *project.settings.collect.errors(sources)]
    errors += notify_errors(project.settings.notify)
    for node in project.nodes.values() if only is None else only:
        try:
            if source := project.sources.get(node.name):
                engine.validate(source.compiler.query(source.compiler.plain_layout))
                errors += _sample_errors(project, embedded, source)
            if task := project.tasks.get(node.name):
                _validate_task(engine, task)
        except HoneyhouseError as error:
            errors.append(error.at(node.file))
    return errors


def _validate_task(engine: Engine, task: Task) -> None:
    period = Period.holding(datetime.fromisoformat(_SAMPLE_DAY), task.grain)
    with task.producer.locating_errors():
        for query in (*task.producer.queries, *(each.query for each in task.checks if each.query)):
            python_functions.validate(engine, query, period)


def _sample_errors(project: Project, engine: Engine, source: Source) -> Iterator[HoneyhouseError]:
    for index, sample in enumerate(source.descriptor.samples):
        for cause in _faults(engine, source, sample):
            text = config.read_text(project.root / source.file, source.file)
            yield ProjectError(
                f"sample {index + 1}: {cause}",
                file=source.file,
                line=config.locate(text, ["samples", index]),
            )


def _faults(engine: Engine, source: Source, sample: Sample) -> Iterator[str]:
    stream = io.BytesIO(sample.line.encode(source.descriptor.encoding, "replace"))
    found = preview(engine, source, stream, date=parse_period(sample.date or _SAMPLE_DAY))
    reasons = found.rejects["reason"].to_pylist()
    if sample.reject is not None:
        if not any(sample.reject in reason for reason in reasons):
            yield f'expected a reject for "{sample.reject}", but got {reasons[0] if reasons else "a row"}'
    elif reasons:
        yield f"the line is rejected: {reasons[0]}"
    elif len(found.rows) != 1:
        yield f"the line gives {len(found.rows)} rows, not one"
    else:
        for name, wanted in sample.row.items():
            if name.lower() not in found.rows.column_names:
                remedy = suggest(name, found.rows.column_names) or ""
                yield f'column "{name}" is not in {source.name}. {remedy}'.strip()
            elif not _same(got := plain.values(found.rows[name.lower()].combine_chunks())[0], wanted):
                yield f"{name} is {plain.to_json(got)}, not {plain.to_json(wanted)}"


def _same(got: Any, wanted: Any) -> bool:
    return bool(
        json.loads(plain.to_json(got)) == wanted
        or (isinstance(wanted, str) and got is not None and plain.to_text(got) == wanted)
    )
