"""Whether a name may be a view's, told from the files' text alone.

Reading the project would be exact, but takes many times as long as a small query, and runs its Python.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from honeyhouse import config
from honeyhouse.errors import ProjectError
from honeyhouse.project.files import files_in

# What stands between CREATE VIEW and AS: the view's name, and any names of its columns.
_HEAD = re.compile(r"\bcreate\s+(?:or\s+replace\s+)?view\b(.*?)(?:\bas\s|\Z)", re.DOTALL)


def may_name_a_view(root: Path, names: Collection[str]) -> bool:
    """It errs towards yes, as for a view whose name has a variable."""
    words = {name.rpartition(".")[2] for name in names}
    return any("{" in head or words.intersection(re.findall(r"\w+", head)) for head in _heads(root))


def _heads(root: Path) -> Iterator[str]:
    for path in files_in(root / "sql", ".sql", ".hql"):
        # A file that cannot be read makes no view.
        with suppress(ProjectError):
            yield from _HEAD.findall(config.read_text(path, path.name).lower())
