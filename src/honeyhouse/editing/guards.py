"""What no draft may set or change: whatever reaches outside the project.

What each file reaches is compared before and after, as it is understood and not as it is spelt.
"""

from __future__ import annotations

from collections.abc import Iterator

from honeyhouse.editing.files import Changes
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all
from honeyhouse.project.graph import Project
from honeyhouse.project.loader import load_project
from honeyhouse.reports.files import read_reports
from honeyhouse.workspace import Workspace

# By file, and then by key, what it says there.
_Reach = dict[str, dict[str, object]]
_REMEDY = "That reaches outside the project, so it is done in a checkout."


def require_within_reach(real: Workspace, mirrored: Workspace, project: Project, changes: Changes) -> None:
    """Raise if a file of the `mirrored` project, which is a draft's, reaches otherwise than the real one."""
    if changes:
        raise_all(list(_faults(_reach(real, real.project()), _reach(mirrored, project), changes)))


def _faults(before: _Reach, after: _Reach, changes: Changes) -> Iterator[HoneyhouseError]:
    # A renamed file keeps what it had. So each deleted one may stand for one that is new.
    deleted = [before[path] for path, text in changes.items() if text is None and path in before]
    for path, now in after.items():
        earlier = before.get(path, {})
        if path not in before and now in deleted:
            deleted.remove(now)
        elif path in changes:
            for key in sorted(now.keys() | earlier.keys()):
                is_given_up = key.startswith("${env:") and key not in now
                if now.get(key) != earlier.get(key) and not is_given_up:
                    yield ProjectError(f"the editor cannot set or change {key}", file=path, remedy=_REMEDY)


def _reach(workspace: Workspace, project: Project) -> _Reach:
    """A file that is broken is left out. It cannot be applied."""
    if project.settings.switched_over is False or project.settings.read_in_place:
        # These settings put some keys out of use, but only for now.
        settings = project.settings.model_copy(update={"switched_over": None})
        project = load_project(project.root, settings, describe=workspace.describe)
    found: _Reach = {}
    for source in project.sources.values():
        keys: dict[str, object] = {'"inbox"': source.descriptor.inbox}
        for key in ("connection", "table", "query", "start"):
            given = (getattr(version, key) for version in source.descriptor.sources.values())
            keys[f'"{key}"'] = [each for each in given if each]
        found[source.file] = {key: value for key, value in keys.items() if value}
    for task in project.tasks.values():
        found[task.file] = {f"${{env:{name}}}": True for name in task.environment_variables}
        publish = task.header.publish
        if publish and publish.existing:
            tables = [publish.name_of(table.name) for table in task.tables]
            found[task.file]["publishing into an existing table"] = (tables, publish.key, publish.connection)
    for each in read_reports(project.root):
        if each.report:
            found[each.file] = {'"send"': each.report.send} if each.report.send else {}
    return found
