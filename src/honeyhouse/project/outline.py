"""What a scheduler must know of a project, cached for as long as no file changes.

Airflow parses its DAG file twice a minute and before every task. So with a warm cache, this
module imports nothing heavy and only hashes the files.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

log = logging.getLogger(__name__)
_FOLDERS = ("schemas", "sql", "macros")


class Entry(NamedTuple):
    """A node. A source has no `schedule`. `error` says why the node cannot run."""

    name: str
    file: str
    folder: str
    schedule: str | None
    parents: list[str]
    inputs: list[str]
    outputs: list[str]
    description: str = ""
    code: str = ""
    owner: str | None = None
    retries: int | None = None
    has_inbox: bool = False
    error: str | None = None


class Outline(NamedTuple):
    timezone: str
    notifies: bool
    entries: list[Entry]


def read_outline(root: Path, cache: Path) -> Outline:
    digest = _digest(root)
    file = cache / f"outline-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}.json"
    try:
        kept, timezone, notifies, entries = json.loads(file.read_bytes())
        if kept == digest:
            return Outline(timezone, notifies, [Entry(*entry) for entry in entries])
    except (OSError, ValueError):
        pass
    from honeyhouse.project.outlining import make_outline

    outline, draft = make_outline(root), cache / uuid4().hex
    try:
        # A file that was saved meanwhile may or may not be in the outline.
        if _digest(root) == digest:
            cache.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps([digest, *outline]))
            draft.replace(file)
    except OSError as error:
        log.warning(
            "The project is parsed anew each time, as %s cannot be written: %s", cache, error.strerror
        )
    return outline


def _digest(root: Path) -> str:
    hasher = hashlib.blake2b(os.fsencode(os.environ.get("HONEYHOUSE_TIMEZONE", "")))
    # An upgrade of Honeyhouse may read the same files otherwise.
    for path in _files(str(Path(__file__).parents[1])):
        hasher.update(str(os.stat(path).st_mtime_ns).encode())
    for path in (f"{root}/warehouse.yaml", *(each for name in _FOLDERS for each in _files(f"{root}/{name}"))):
        try:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
        except OSError as error:
            content = str(error).encode()
        hasher.update(b"%b\0%d\0%b" % (os.fsencode(path), len(content), content))
    return hasher.hexdigest()


def _files(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (f"{folder}/{name}" for name in sorted(names) if not name.startswith("."))
