"""Checking the drafts in a copy of the project, before any is written."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from honeyhouse.adopt.drafts import Draft
from honeyhouse.engines import scratch_engine
from honeyhouse.errors import HoneyhouseError
from honeyhouse.project.loader import load_project
from honeyhouse.settings import Settings
from honeyhouse.validation import check

_FOLDERS = ("schemas", "sql", "macros")


def errors_in(root: Path, settings: Settings, drafts: Sequence[Draft]) -> dict[str, HoneyhouseError]:
    """The first error of each draft that has one, by its path.

    A wrong task keeps `check` from looking at its readers. So it gives way to a stand-in that only
    declares its tables, and they are checked again.
    """
    by_path = {draft.path: draft for draft in drafts}
    found: dict[str, HoneyhouseError] = {}
    with tempfile.TemporaryDirectory() as folder, scratch_engine(settings.timezone) as engine:
        copy = Path(folder)
        for part in _FOLDERS:
            if (root / part).is_dir():
                shutil.copytree(root / part, copy / part, ignore_dangling_symlinks=True)
        for draft in drafts:
            _write(copy / draft.path, draft.text)
        while True:
            errors = check(load_project(copy, settings), engine, engine)
            new = {each.file: each for each in reversed(errors) if each.file in by_path.keys() - found.keys()}
            found |= {str(path): error for path, error in new.items()}
            replaced = [draft for draft in drafts if draft.path in new and draft.stand_in]
            if not replaced:
                return found
            for draft in replaced:
                _write(copy / draft.path, str(draft.stand_in))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The server's environment is not this one.
    path.write_text(re.sub(r"\$\{env:\w+\}", "1", text), encoding="utf-8")
