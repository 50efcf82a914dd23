"""What the editor is to someone who has a role. They draft and preview, and cannot widen the role.

Their draft's tasks are bound under the role, so what these write is theirs to read. That holds only if such
a table begins empty, or with rows that they may see anyway. An environment shows the target's partitions
wherever it has none of its own.
"""

from __future__ import annotations

from collections.abc import Iterator

from honeyhouse.editing import files
from honeyhouse.errors import Forbidden, HoneyhouseError
from honeyhouse.jobs.templates import template_files
from honeyhouse.metrics.files import metrics_of
from honeyhouse.project.graph import Project
from honeyhouse.reports.files import reports_of
from honeyhouse.state.ledger import Ledger


def files_in_reach(project: Project) -> set[str]:
    """The project's files that its role may open."""
    root = project.root
    templates = template_files(root, project.role).values()
    return {
        *(task.file for task in project.tasks.values() if project.shows_code_of(task)),
        *(each.file for each in reports_of(project)),
        *(each.file for each in metrics_of(project)),
        *(path.relative_to(root).as_posix() for paths in templates for path in paths),
    }


def is_in_reach(project: Project, path: str) -> bool:
    """Whether the role may open a file, or make one at a path that is free."""
    kind = files.kind_of(path)
    is_new = kind not in (files.DESCRIPTOR, files.READ_ONLY) and not (project.root / path).exists()
    # A path of no kind is refused wherever it is opened, and a task's unit tests only move with it.
    return not kind or is_new or path in files_in_reach(project)


def require_in_reach(project: Project, path: str) -> None:
    """Raise unless it may."""
    if not is_in_reach(project, path):
        raise Forbidden(
            "your role may not open this file", file=path, remedy="If your draft has it, discard it there."
        )


def faults_of_draft(real: Project, drafted: Project, ledger: Ledger) -> Iterator[HoneyhouseError]:
    """The ways in which a draft's tasks would take up rows that the role lacks."""
    assert drafted.role
    open_tasks = [task for task in real.tasks.values() if real.shows_code_of(task)]
    open_tables = {name for task in open_tasks for name in task.claimed}
    open_histories = {None, *(name for task in open_tasks for name in (task.name, task.header.renamed_from))}
    for task in drafted.tasks.values():
        if task.file not in drafted.role.draft:
            continue
        for name in sorted(task.claimed - open_tables):
            if name in real.writers or ledger.table(name):
                cause = f'the table "{name}" is there already, and your role does not have all of it'
                yield Forbidden(cause, file=task.file, remedy="Choose another name.")
        if task.header.renamed_from not in open_histories:
            yield Forbidden("your role may not take over that task's history", file=task.file)
