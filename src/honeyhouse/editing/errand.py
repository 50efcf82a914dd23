"""What the editor has asked of one job."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from honeyhouse.building.results import RunResult
from honeyhouse.editing import files
from honeyhouse.planning.request import RunRequest, make_request
from honeyhouse.project.graph import Project
from honeyhouse.workspace import Workspace

_PROGRESS_SECONDS = 0.3
# A job's answer: any of `messages`, `errors` and `tables`.
Document = dict[str, Any]
MOST_TABLES = 20


@dataclass(frozen=True)
class Errand:
    """What was asked: of the file at `path`, for the days from `start` to `end`, in an `environment`."""

    workspace: Workspace
    on_progress: Callable[[Document], None]
    author: str
    environment: str
    changes: files.Changes
    path: str
    start: str | None
    end: str | None

    def request(self, *names: str) -> RunRequest:
        """A run of some tasks, or of all, for its days."""
        return make_request(names, None, self.start, self.end, False)

    def run(self, workspace: Workspace, project: Project, request: RunRequest) -> RunResult:
        """Run, and tell of the progress."""
        noted_at = 0.0

        def note(running: Sequence[object], done: int, total: int) -> None:
            nonlocal noted_at
            if time.monotonic() > noted_at + _PROGRESS_SECONDS:
                self.on_progress({"running": ", ".join(map(str, running)), "done": done, "total": total})
                noted_at = time.monotonic()

        return workspace.run(project, request, on_progress=note)
