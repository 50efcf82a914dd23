"""What no draft may set or change: whatever reaches outside the project.

What each file reaches is compared before and after, as it is understood and not as it is spelt.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from honeyhouse import config
from honeyhouse.descriptors.model import Descriptor, read_descriptor
from honeyhouse.editing.files import Changes
from honeyhouse.editing.headers import defaults_for, header_of
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Header, split_header
from honeyhouse.project.loader import load_project
from honeyhouse.project.nodes import Node
from honeyhouse.project.sql_files import shared_files
from honeyhouse.reports.files import read_reports
from honeyhouse.workspace import Workspace

# By file, and then by key, what it says there.
_Reach = dict[str, dict[str, object]]
_REMEDY = "That reaches outside the project, so it is done in a checkout."


def require_within_reach(real: Workspace, mirrored: Workspace, project: Project, changes: Changes) -> None:
    """Raise if a file of the `mirrored` project, which is a draft's, reaches otherwise than the real one."""
    if changes:
        broken = {node.file for node in project.nodes.values() if node.is_broken}
        raise_all(list(_faults(_reach(real, real.project()), _reach(mirrored, project), changes, broken)))


def _faults(
    before: _Reach, after: _Reach, changes: Changes, broken: Collection[str]
) -> Iterator[HoneyhouseError]:
    # A renamed file keeps what it had. So each deleted one may stand for one that is new.
    deleted = [before[path] for path, text in changes.items() if text is None and path in before]
    for path, now in after.items():
        earlier = before.get(path, {})
        if path not in before and now in deleted:
            deleted.remove(now)
        elif path in changes:
            for key in sorted(now.keys() | earlier.keys()):
                if key.startswith("${env:"):
                    # Even in a broken file, whose error would show the variable's value.
                    is_refused = key not in earlier
                else:
                    is_refused = now.get(key) != earlier.get(key) and path not in broken
                if is_refused:
                    yield ProjectError(f"the editor cannot set or change {key}", file=path, remedy=_REMEDY)


def _reach(workspace: Workspace, project: Project) -> _Reach:
    """A file that is broken reaches what can be read of it, and perhaps nothing."""
    if project.settings.switched_over is False or project.settings.read_in_place:
        # These settings put some keys out of use, but only for now.
        settings = project.settings.model_copy(update={"switched_over": None})
        project = load_project(project.root, settings, describe=workspace.describe)
    found: _Reach = {}
    for source in project.sources.values():
        found[source.file] = _of_descriptor(source.descriptor)
    for task in project.tasks.values():
        tables = [table.name for table in task.tables]
        found[task.file] = _of_task(project, task.file, task.header, task.environment_variables, tables)
    for node in project.nodes.values():
        if node.is_broken:
            with suppress(HoneyhouseError):
                found[node.file] = _of_broken(project, node)
    for each in read_reports(project.root):
        if each.report:
            found[each.file] = {'"send"': each.report.send} if each.report.send else {}
    return found


def _of_descriptor(descriptor: Descriptor) -> dict[str, object]:
    keys: dict[str, object] = {'"inbox"': descriptor.inbox}
    for key in ("connection", "table", "query", "start"):
        given = (getattr(version, key) for version in descriptor.sources.values())
        keys[f'"{key}"'] = [each for each in given if each]
    return {key: value for key, value in keys.items() if value}


def _of_task(
    project: Project, path: str, header: Header, variables: Iterable[str], tables: Iterable[str]
) -> dict[str, object]:
    # What the settings or a folder's defaults give to every task there is no task's own doing.
    given = _variables_in(repr([project.settings.vars, defaults_for(project.root, path).vars]))
    found: dict[str, object] = {f"${{env:{name}}}": True for name in variables if name not in given}
    publish = header.publish
    if publish and publish.existing:
        names = set(map(publish.name_of, tables))
        found["publishing into an existing table"] = (names, publish.key, publish.connection)
    return found


def _of_broken(project: Project, node: Node) -> dict[str, object]:
    root = project.root
    if node.file.startswith("schemas/"):
        return _of_descriptor(read_descriptor(config.read_text(root / node.file, node.file), node.file))
    if not node.file.startswith("sql/") or node.file.lower().endswith(".py"):
        return {}
    text = config.read_text(root / node.file, node.file)
    header = header_of(text, node.file, defaults_for(root, node.file))
    shared = shared_files(root, node.file) if "{%" in split_header(text)[1] else ()
    variables = _variables_in(split_header(text)[1], repr(header.vars), *(each for _, each in shared))
    return _of_task(project, node.file, header, variables, node.claimed)


def _variables_in(*texts: str) -> set[str]:
    return {name for text in texts for name in re.findall(r"\$\{env:(\w+)\}", text)}
