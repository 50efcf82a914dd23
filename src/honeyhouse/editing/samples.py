"""A file that someone has uploaded for a source: its draft descriptor, its rows and rejects, and its load."""

from __future__ import annotations

import re
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

from honeyhouse.editing.files import Changes
from honeyhouse.editing.mirror import drafted
from honeyhouse.editing.tables import MOST_ROWS, as_table
from honeyhouse.engines import scratch_engine
from honeyhouse.errors import UsageError, raise_all
from honeyhouse.infer.draft import draft
from honeyhouse.ingest.preview import preview
from honeyhouse.periods import Period, parse_period
from honeyhouse.phrases import counted
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.scaffold import ready_descriptors
from honeyhouse.workspace import Workspace

MOST_BYTES = 100 << 20


def upload_folder(root: Path, author_key: str) -> Path:
    """Where a person's one upload lies, until it is loaded or they upload another."""
    return root / "var/uploads" / author_key


def uploaded(root: Path, author_key: str) -> Path | None:
    """That file, which has the name that it came with."""
    folder = upload_folder(root, author_key)
    return next(folder.iterdir(), None) if folder.is_dir() else None


def draft_descriptor(workspace: Workspace, file: Path, encoding: str) -> dict[str, Any]:
    """The text of a descriptor for a file, and what about it is in doubt."""
    with scratch_engine("UTC") as engine, file.open("rb") as stream:
        found = draft(engine, stream, encoding, ready_descriptors())
    # A ready descriptor names an inbox, which the editor may not set.
    text = re.sub(r'(?m)^ *"inbox": .*,\n', "", found.text)
    return {"text": text, "doubts": found.doubts}


def try_sample(
    workspace: Workspace, changes: Changes, path: str, file: Path, day: str | None
) -> dict[str, Any]:
    """What the draft's descriptor at `path` makes of a file. Nothing is stored."""
    with (
        drafted(workspace, changes) as (_, project),
        scratch_engine(project.settings.timezone) as engine,
        file.open("rb") as stream,
    ):
        source = _source_in(project, path)
        found = preview(engine, source, stream, date=_day_of(source, file, day), limit=MOST_ROWS + 1)
    count = found.count
    rows = counted(sum(count.rows_in.values()), "row")
    messages = [
        f"{file.name} gives {rows}, {counted(count.rejects, 'reject')} and {count.skipped:,} skipped.",
        *count.warnings,
    ]
    if count.needs_date:
        messages.append("It has rows with no date of their own. Choose their day.")
    if count.garbled:
        messages.append(
            f'{counted(count.garbled, "line")} had bytes that did not decode. Is "encoding" right?'
        )
    tables = [as_table(found.rows, "Rows"), *([as_table(found.rejects, "Rejects")] if count.rejects else [])]
    return {"messages": messages, "errors": [], "tables": tables}


def load_sample(workspace: Workspace, path: str, file: Path, day: str | None) -> dict[str, Any]:
    """Load a file with the project's own descriptor at `path`. The upload is then deleted."""
    with closing(workspace.in_environment(None)) as target:
        source = _source_in(target.project(tasks=False), path)
        [delivery] = target.load(source.name, [str(file)], date=day)
    if delivery.error:
        delivery.error.file = file.name
        raise delivery.error
    shutil.rmtree(file.parent)
    rows, rejects = counted(delivery.rows, "row"), counted(delivery.rejects, "reject")
    message = f"Loaded {rows} and {rejects} into {source.name}."
    if delivery.known_as:
        message = f"Nothing new: its lines are those of {delivery.known_as}, which is loaded already."
    return {"messages": [message, *delivery.warnings], "errors": [], "tables": [], "table": source.name}


def _source_in(project: Project, path: str) -> Source:
    for node in project.nodes.values():
        if node.file == path:
            raise_all(node.errors)
            return project.source(node.name)
    raise UsageError(f"{path} is not in the project", remedy="Apply it first.")


def _day_of(source: Source, file: Path, day: str | None) -> Period | None:
    written = day or source.descriptor.date_in(file.name)
    return parse_period(written) if written else None
