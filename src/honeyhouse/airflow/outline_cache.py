"""A project's outline, cached for as long as no file changes.

Airflow parses its DAG file twice a minute and before every task. So with a warm cache, this
module imports nothing heavy and only hashes the files.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from honeyhouse.project.cache import cached
from honeyhouse.project.outline import Outline


def read_outline(root: Path, cache: Path) -> Outline:
    """The outline of the project at `root`, kept in the folder `cache`."""

    def make() -> Outline:
        from honeyhouse.project.outlining import make_outline

        return make_outline(root)

    file = cache / f"outline-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    return cached(root, file, make, key=os.environ.get("HONEYHOUSE_TIMEZONE", ""))
