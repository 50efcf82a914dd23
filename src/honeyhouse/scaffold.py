"""Making a new project, from the reference one."""

from __future__ import annotations

import shutil
from pathlib import Path

from honeyhouse.errors import UsageError
from honeyhouse.settings import FILE

# The build puts these in the wheel too: see force-include in pyproject.toml.
PARTS = (
    FILE,
    "descriptor.schema.json",
    "schemas",
    "sql",
    "macros",
    "metrics",
    "reports",
    "jobs",
    "recommend",
    "dags",
    "plugins",
    "deploy/nginx",
)
# An empty project has these parts, and these folders with nothing of its own in them.
_EMPTY_PARTS = (FILE, "descriptor.schema.json", "schemas/_ready", "dags", "plugins")
_CONTENT_FOLDERS = ("schemas", "sql", "macros", "metrics", "reports", "jobs", "recommend")


def reference_project() -> Path:
    """Where the reference project is: in the installed package, or at the root of a checkout."""
    package = Path(__file__).resolve().parent
    return package / "reference" if (package / "reference").is_dir() else package.parents[1]


def ready_descriptors() -> list[Path]:
    """The descriptors of well-known logs, which `infer` offers as they are."""
    schemas = reference_project() / "schemas"
    return [schemas / "access_log.json", *sorted(schemas.glob("_ready/*.json"))]


def create_project(folder: Path, *, empty: bool = False) -> None:
    """Copy the reference project into a folder. With `empty`, leave out its sources, tasks and reports."""
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise UsageError(f"{folder} already has {taken[0]}", remedy="Choose another folder.")
    parts = _EMPTY_PARTS if empty else PARTS
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if empty:
            for part in _CONTENT_FOLDERS:
                (folder / part).mkdir(exist_ok=True)
        for part in parts:
            _copy(reference_project() / part, folder / part)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("var/\ninbox/\n__pycache__/\n")
    except OSError as error:
        raise UsageError(f"{folder} cannot be made: {error.strerror}") from None


def _copy(original: Path, copy: Path) -> None:
    """Copy a file or a folder. Files get new permissions, as an installed package's may be read-only."""
    if original.is_file():
        shutil.copyfile(original, copy)
    else:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(original, copy, ignore=ignored, copy_function=shutil.copyfile)
