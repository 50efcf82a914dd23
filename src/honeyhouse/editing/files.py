"""The project's files that the editor reaches. No other path is ever read or written for it."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from honeyhouse import config
from honeyhouse.errors import UsageError
from honeyhouse.reports.model import slug

TASK = "task"
DESCRIPTOR = "descriptor"
# Python, macros and included SQL. These are shown, and never changed.
READ_ONLY = "code"
_LONGEST_PATH = 191
# By folder: the kind of file, and its endings.
_KINDS = {
    "sql": (TASK, (".sql", ".hql")),
    "schemas": (DESCRIPTOR, (".json",)),
    "metrics": ("metrics", (".yaml", ".yml")),
    "reports": ("report", (".yaml", ".yml")),
    "jobs": ("template", (".sql", ".hql")),
}
FOLDERS = (*_KINDS, "macros")
_WHERE = (
    "The editor changes sql/**.sql, schemas/*.json, metrics/*.yaml, reports/*.yaml and jobs/*.sql."
    " A name has letters, digits, spaces and . - _, and starts with a letter or a digit."
)
# By path, a file's new text. With None, it is deleted.
Changes = dict[str, str | None]


class ProjectFile(NamedTuple):
    """A file's text as it is in the project, and a digest of that. Both are None if there is no file."""

    text: str | None
    digest: str | None


def kind_of(path: str) -> str | None:
    """What a path in the project would be. None if it is nothing that the editor shows."""
    parts = path.split("/")
    if len(path) > _LONGEST_PATH or len(parts) < 2 or parts[0] not in FOLDERS:
        return None
    if not all(re.fullmatch(r"\w[\w. -]*", part) and not part.startswith("__") for part in parts):
        return None
    ending = PurePosixPath(path).suffix.lower()
    kind, endings = _KINDS.get(parts[0], (READ_ONLY, ()))
    if ending in endings and not any(part.startswith("_") for part in parts):
        return kind
    return READ_ONLY if parts[0] in ("sql", "macros") and ending in (".py", ".sql", ".hql") else None


def page_of(path: str) -> str | None:
    """The address of the page that shows a report, or some metrics."""
    file = PurePosixPath(path)
    if kind_of(path) == "report":
        return f"reports/{slug(file.relative_to('reports').with_suffix('').as_posix()) or 'report'}"
    if kind_of(path) == "metrics":
        return f"explore/{file.stem.lower()}"
    return None


def require_editable(root: Path, path: str) -> str:
    """The kind of a file that may be written. Raises for any other."""
    kind = require_shown(root, path)
    if kind == READ_ONLY:
        raise UsageError(f"{path} is shown here, and is changed only in a checkout", remedy=_WHERE)
    return kind


def require_shown(root: Path, path: str) -> str:
    """The kind of a file that may be read. Raises for any other."""
    kind = kind_of(path)
    if kind is None:
        raise UsageError(f'"{path[:200]}" is no file of the editor', remedy=_WHERE)
    if (root / path).resolve() != root / path:
        raise UsageError(f"{path} is a link, or lies behind one, which the editor does not follow")
    return kind


def list_files(root: Path) -> dict[str, str]:
    """By path, the kind of each file that is shown."""
    found = {}
    for folder in FOLDERS:
        for file in sorted((root / folder).rglob("*")):
            path = file.relative_to(root).as_posix()
            if (kind := kind_of(path)) and file.is_file() and file.resolve() == file:
                found[path] = kind
    return found


def read_file(root: Path, path: str) -> ProjectFile:
    """A file that has passed `require_shown`."""
    if not (root / path).exists():
        return ProjectFile(None, None)
    text = config.read_text(root / path, path)
    return ProjectFile(text, digest_of(text))


def digest_of(text: str | None) -> str | None:
    """What tells whether someone has changed a file."""
    return None if text is None else hashlib.sha256(text.encode()).hexdigest()


def unit_tests_of(path: str) -> str:
    """The file beside a task that has its unit tests. It is renamed and deleted with the task."""
    return str(PurePosixPath(path).with_suffix(".test.yaml"))
