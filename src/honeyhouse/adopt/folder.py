"""The team's files, and finding one by the path that it had on their server."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from honeyhouse import config
from honeyhouse.errors import ProjectError

SHELL_ENDINGS = (".sh", ".bash")
SQL_ENDINGS = (".hql", ".sql")
_CRONTAB = re.compile(r"(?i)(^|/)(cron\.d/[\w-]+|[^/]*crontab[^/]*|[^/]*\.cron|cron(\.txt|\.conf)?)$")


class Place(NamedTuple):
    """A line of one of the team's files."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def same_start(one: Sequence[str], other: Sequence[str]) -> int:
    """In how many of their first items two sequences agree."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


class Folder:
    """The files under a folder, by their paths within it. `left_out` are folders that are not the team's."""

    def __init__(self, root: Path, left_out: tuple[Path, ...] = (), encoding: str = "utf-8") -> None:
        self._encoding = encoding
        self.root = root
        self.files: list[str] = []
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name[0] != "." and Path(folder, name) not in left_out]
            paths = (Path(folder, name) for name in names)
            self.files += (path.relative_to(root).as_posix() for path in paths if path.is_file())
        self.files.sort()
        self.scripts = [file for file in self.files if file.lower().endswith(SHELL_ENDINGS)]
        self.sql_files = [file for file in self.files if file.lower().endswith(SQL_ENDINGS)]
        self.crontabs = [
            file
            for file in self.files
            if _CRONTAB.search(file) and not file.lower().endswith((*SHELL_ENDINGS, *SQL_ENDINGS))
        ]
        self._texts: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = {}
        for file in self.files:
            self._by_name.setdefault(posixpath.basename(file), []).append(file)

    def text(self, file: str) -> str:
        """A file's text, with its lines ended by LF. Raises if it is not in the folder's encoding."""
        if file not in self._texts:
            try:
                self._texts[file] = config.read_text(self.root / file, file, self._encoding)
            except ProjectError as error:
                if error.remedy:
                    error.remedy += " If all the files are in another encoding, name it: --encoding gbk."
                raise
        return self._texts[file]

    def matching(self, pattern: str) -> list[str]:
        """The files that a glob such as /opt/etl/sql/*.hql means, by its last folder and its last part."""
        end = "/".join(PurePosixPath(pattern).parts[-2:]).lstrip("/")
        return [file for file in self.files if end and PurePosixPath(file).match(end)]

    def find(self, path: str, named_in: str) -> str | None:
        """The file that a path means, though the folder was copied from somewhere else.

        Of the files with that name, it is the one whose folders agree best, and then the nearest.
        """
        wanted = PurePosixPath(posixpath.normpath(path)).parts

        def likeness(file: str) -> tuple[int, int, int]:
            parts = PurePosixPath(file).parts
            nearness = same_start(parts[:-1], PurePosixPath(named_in).parts[:-1])
            return same_start(parts[::-1], wanted[::-1]), nearness, -len(parts)

        return max(self._by_name.get(posixpath.basename(path), ()), key=likeness, default=None)
