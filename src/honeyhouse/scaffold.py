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
    "reports",
    "jobs",
    "recommend",
    "dags",
    "plugins",
    "deploy/nginx",
)
_READY = "schemas/_ready"


def reference_project() -> Path:
    """Where the reference project is: in the installed package, or at the root of a checkout."""
    package = Path(__file__).resolve().parent
    return package / "reference" if (package / "reference").is_dir() else package.parents[1]


def create_project(folder: Path, *, empty: bool = False) -> None:
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise UsageError(f"{folder} already has {taken[0]}", remedy="Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for part in PARTS:
            original = reference_project() / part
            if original.is_file():
                shutil.copyfile(original, folder / part)
            elif empty and part == "deploy/nginx":
                continue
            elif empty and part not in ("dags", "plugins"):
                (folder / part).mkdir()
            else:
                shutil.copytree(
                    original,
                    folder / part,
                    ignore=shutil.ignore_patterns("__pycache__"),
                    copy_function=shutil.copyfile,
                )
        if empty:
            shutil.copytree(reference_project() / _READY, folder / _READY, copy_function=shutil.copyfile)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("var/\ninbox/\n__pycache__/\n")
    except OSError as error:
        raise UsageError(f"{folder} cannot be made: {error.strerror}") from None
