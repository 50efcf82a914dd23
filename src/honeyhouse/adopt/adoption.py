"""Adopting a folder: drafting the project's files, checking them, and writing them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from honeyhouse import config
from honeyhouse.adopt import trial
from honeyhouse.adopt.days import Days
from honeyhouse.adopt.drafting import Drafting
from honeyhouse.adopt.drafts import ADOPTED, Draft
from honeyhouse.adopt.findings import Findings, Row
from honeyhouse.adopt.folder import Folder
from honeyhouse.adopt.runs import Runner
from honeyhouse.adopt.settings_text import with_adoption
from honeyhouse.adopt.steps import Run
from honeyhouse.descriptors.model import known_encoding
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.project.files import files_in
from honeyhouse.project.loader import TASK_ENDINGS
from honeyhouse.project.macros import read_macros
from honeyhouse.scaffold import PARTS
from honeyhouse.settings import FILE, read_settings


def adopt(root: Path, legacy: Path, encoding: str = "utf-8") -> list[Row]:
    """Write the tasks and descriptors of a folder's scripts into a project. Returns a row for each file."""
    settings = read_settings(root)
    if not legacy.is_dir():
        raise UsageError(
            f"{legacy} is not a folder", remedy="Name the folder that has the scripts and the DDL."
        )
    try:
        encoding = known_encoding(encoding)
    except ValueError as error:
        raise UsageError(str(error)) from None
    folder = Folder(legacy.resolve(), (root, *(root / part for part in (*PARTS, "var"))), encoding)
    files = sorted([*folder.scripts, *folder.sql_files, *folder.crontabs])
    if not files:
        raise UsageError(f"{legacy} has no .sh, .hql or .sql file")
    days = Days()
    findings = Findings()
    runner = Runner(folder, days)
    runs = runner.all_runs()
    drafting = Drafting(runs, days, runner.usual_day, findings)
    drafts = drafting.drafts(read_macros(root, settings.vars)[0].functions.keys())
    own_files = _own_files(root)
    new = [draft for draft in drafts if not _is_there(draft, own_files, root, findings)]
    connected = settings.model_copy(update={"connections": drafting.connections.urls | settings.connections})
    errors = trial.errors_in(root, connected, new)
    wrong = [draft for draft in new if draft.path in errors]
    _report_errors(errors, new, drafts, findings)
    _report_waiting(wrong, drafts, findings)
    if new:
        sources = [draft.tables[0] for draft in new if re.fullmatch(r"schemas/[^_].*", draft.path)]
        text = with_adoption(
            config.read_text(root / FILE, FILE), settings, sources, drafting.connections.urls
        )
        # The setting that keeps the old warehouse safe is there before any task is.
        (root / FILE).write_text(text, encoding="utf-8")
    for draft in new:
        _write(root, draft, findings)
    _report_helpers(runs, findings)
    return [row._replace(note=days.pattern_of(row.note)) for row in findings.rows(files)]


def _set_aside(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), f"_{posixpath.basename(path)}")


def _is_there(draft: Draft, own_files: Mapping[str, Path], root: Path, findings: Findings) -> bool:
    """Whether the project has a file of a draft's name, as after an earlier adoption."""
    path = root / draft.path
    if not draft.path.startswith("macros/"):
        path = own_files.get(path.stem, path)
    if not path.exists():
        return False
    file = path.relative_to(root).as_posix()
    findings.became(draft.made_from, file)
    content = path.read_bytes()
    place = draft.origin_of(None)
    if draft.text.startswith("/* task") and file != draft.path and ADOPTED.encode() not in content:
        findings.problem(place, f"the project has a {file} of its own. Rename that, and adopt again.")
    elif content != draft.text.encode():
        findings.remark(place.file, f"{file} was there already, and is left as it is.")
    return True


def _own_files(root: Path) -> dict[str, Path]:
    """The project's tasks and descriptors by name, which is theirs whichever folder they are in."""
    paths = [*files_in(root / "schemas", ".json"), *files_in(root / "sql", *TASK_ENDINGS)]
    return {path.stem.lower(): path for path in paths}


def _report_errors(
    errors: Mapping[str, HoneyhouseError], new: Sequence[Draft], drafts: Sequence[Draft], findings: Findings
) -> None:
    """Trace each error to its script.

    A wrong task that nothing reads is set aside under a name with _, so that the project can run. One
    that others read must stay, as that is what keeps them from giving wrong numbers.
    """
    for draft in new:
        if error := errors.get(draft.path):
            is_read = any(other is not draft and other.reads & set(draft.tables) for other in drafts)
            mending = f"Mend it in {draft.path}"
            if not is_read:
                draft.path = _set_aside(draft.path)
                mending = f"Mend it in {draft.path}, and take the _ off that name"
            remedy = error.remedy or ""
            if error.cause.startswith("there is no table"):
                remedy = (
                    "If Hive has it, put what SHOW CREATE TABLE prints into a .sql file, and adopt again."
                )
            cause = " ".join(filter(None, [f"{error.cause}.", remedy, f"{mending}."]))
            origin = draft.origin_of(error.line)
            findings.problem(origin, cause)
            for place in draft.calls:
                if place.file != origin.file:
                    findings.problem(place, f"{draft.path} cannot run yet: see {origin}.")


def _report_waiting(wrong: Sequence[Draft], drafts: Sequence[Draft], findings: Findings) -> None:
    """Say of each sound task that reads a wrong one, directly or not, that it cannot run before that does."""
    waiting_for = {table: draft.path for draft in wrong for table in draft.tables}
    sound = [draft for draft in drafts if draft not in wrong]
    while reader := next((draft for draft in sound if draft.reads & waiting_for.keys()), None):
        sound.remove(reader)
        path = waiting_for[min(reader.reads & waiting_for.keys())]
        waiting_for |= dict.fromkeys(reader.tables, path)
        for place in (reader.origin_of(None), *reader.calls):
            findings.remark(place.file, f"It waits for {path} to be mended.")


def _write(root: Path, draft: Draft, findings: Findings) -> None:
    path = root / draft.path
    findings.became(draft.made_from, draft.path)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(draft.text, encoding="utf-8")
    for name in dict.fromkeys(re.findall(r"\$\{env:(\w+)\}", draft.text)):
        findings.remark(draft.origin_of(None).file, f"Set {name} in the environment.")


def _report_helpers(runs: Sequence[Run], findings: Findings) -> None:
    """A file of variables or functions is adopted with the scripts that use it."""
    for run in runs:
        if findings.is_used(run.file) or any(findings.is_used(step.place.file) for step in run.work):
            for file in sorted(run.files_read):
                findings.took_part(file)
