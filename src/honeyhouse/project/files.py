"""Which files of a folder belong to the project."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path


def files_in(folder: Path, *suffixes: str) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in suffixes and not hidden and path.is_file():
            yield path
