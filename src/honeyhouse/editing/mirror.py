"""The project as a draft would leave it: a folder of links to the project's files, and the draft's own."""

from __future__ import annotations

import atexit
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from honeyhouse.editing import under_role
from honeyhouse.editing.files import FOLDERS, Changes
from honeyhouse.editing.guards import require_within_reach
from honeyhouse.errors import UsageError, raise_all
from honeyhouse.processes import make_scratch
from honeyhouse.project.graph import Project
from honeyhouse.workspace import Workspace


@contextmanager
def drafted(
    workspace: Workspace, changes: Changes, environment: str | None = None
) -> Iterator[tuple[Workspace, Project]]:
    """The draft's project, on the workspace's target. It raises if the draft does what none may.

    This renders the draft's Jinja, so only a child process calls it, and for one draft at a time.
    """
    mirror = _folder(workspace.root)
    _fill(mirror, workspace.root, changes)
    with closing(workspace.in_environment(environment, mirror)) as mirrored:
        project = _under_role(workspace, mirrored, changes) if workspace.role else mirrored.project()
        require_within_reach(workspace, mirrored, project, changes)
        yield mirrored, project


def _under_role(workspace: Workspace, mirrored: Workspace, changes: Changes) -> Project:
    """The draft may be older than its author's role, so its files are looked at again."""
    assert workspace.role
    real = workspace.project()
    for path in changes:
        under_role.require_in_reach(real, path)
    mirrored.role = replace(workspace.role, draft=frozenset(changes))
    project = mirrored.project()
    raise_all(list(under_role.faults_of_draft(real, project, workspace.ledger)))
    return project


@cache
def _folder(root: Path) -> Path:
    """A process keeps to one, since it imports the project's Python files again for each new path."""
    folder = make_scratch(root / "var/drafts")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _fill(mirror: Path, root: Path, changes: Changes) -> None:
    for entry in mirror.iterdir():
        if entry.is_symlink():
            entry.unlink()
        elif entry.name != "var":
            shutil.rmtree(entry)
    # A Python file may read data from anywhere in the project.
    for entry in root.iterdir():
        if entry.name not in (*FOLDERS, "var"):
            (mirror / entry.name).symlink_to(entry)
    for name in FOLDERS:
        if (root / name).is_dir():
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(
                root / name,
                mirror / name,
                copy_function=os.symlink,
                ignore=ignored,
                ignore_dangling_symlinks=True,
            )
    for path, text in changes.items():
        try:
            (mirror / path).unlink(missing_ok=True)
            if text is not None:
                (mirror / path).parent.mkdir(parents=True, exist_ok=True)
                (mirror / path).write_text(text, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"{path} cannot be a file: {error.strerror}") from None
