"""Parsing a SQL file: as a SELECT task if that is all it holds, and otherwise as a script."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from honeyhouse import config
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import template
from honeyhouse.project.files import task_name
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.header import Header, read_header, split_header
from honeyhouse.project.kinds.script import ParsedScript
from honeyhouse.project.kinds.select import ParsedSelect
from honeyhouse.project.parsed import ParsedTask, TaskFile, located
from honeyhouse.project.shell_variables import shell_variable_warnings
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.statements import Ask, read_statements
from honeyhouse.scripts.survey import survey


def parse_sql(
    root: Path, path: str, defaults: Header, overrides: Mapping[str, Any], library: Library
) -> ParsedTask:
    """Read a file's header, render its template and parse its statements."""
    yaml, sql = split_header(config.read_text(root / path, path))
    header = read_header(yaml, path).with_defaults(defaults)
    shared = shared_files(root, path) if "{%" in sql else ()
    rendered, variables = template.render(sql, {**header.vars, **overrides}, shared)
    named = _environment_names(sql, *(text for _, text in shared), repr({**header.vars, **overrides}))
    environment = {f"env:{name}": os.environ[name] for name in named if name in os.environ}
    with located(path, rendered):
        statements, rendered = read_statements(rendered, variables | environment)
        if not rendered.text.strip("; \n\t"):
            raise SqlError("the file has no SQL", remedy="Write a SELECT.")
        if len(statements) > 1 and all(isinstance(each, Ask) for each in statements):
            raise SqlError(
                "the file has several SELECTs, and writes no table",
                line=statements[1].line,
                remedy="Give each its own file.",
            )
    name = task_name(Path(path).stem)
    found = survey(statements, library)
    fingerprint = code_hash(*(each.fingerprint for each in statements))
    warnings = shell_variable_warnings(sql, {*header.vars, *overrides}, path)
    file = TaskFile(name, path, header, yaml, found, fingerprint, tuple(warnings), named)
    if len(statements) == 1 and isinstance(statements[0], Ask):
        found.fills.add(name)
        return ParsedSelect(file, rendered, statements[0].query)
    if statements and isinstance(statements[-1], Ask) and not (found.fills or found.declares or found.views):
        raise SqlError(
            "the script leaves no table", remedy=f"Put CREATE TABLE {name} AS before its last SELECT."
        )
    return ParsedScript(file, rendered, tuple(statements))


def _environment_names(*texts: str) -> frozenset[str]:
    """The environment variables that a task may read: those that its texts name outright as `${env:NAME}`.

    So the editor can tell which they are. A query, which may come from anyone, gets none.
    """
    return frozenset(name for text in texts for name in re.findall(r"\$\{env:(\w+)\}", text))


def shared_files(root: Path, path: str) -> tuple[tuple[str, str], ...]:
    """The name and the text of each file that a task may include."""
    beside = sorted((root / path).parent.glob("_*.sql"))
    return tuple((each.name, config.read_text(each, each.relative_to(root).as_posix())) for each in beside)
