"""A SQL file as a draft: of a SELECT task if that is all it holds, and otherwise of a script."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from honeyhouse import config
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import template
from honeyhouse.project.drafts import ParsedTask, located
from honeyhouse.project.files import task_name
from honeyhouse.project.header import Header, read_header, split_header
from honeyhouse.project.nodes import code_hash
from honeyhouse.project.scripts import ParsedScript
from honeyhouse.project.selects import ParsedSelect
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.statements import Ask, read_statements
from honeyhouse.scripts.survey import survey


def draft_sql(
    root: Path, file: str, defaults: Header, overrides: Mapping[str, Any], library: Library
) -> ParsedTask:
    yaml, sql = split_header(config.read_text(root / file, file))
    header, name = read_header(yaml, file).with_defaults(defaults), task_name(Path(file).stem)
    shared = _shared_files(root, file) if "{%" in sql else ()
    rendered, variables = template.render(sql, {**header.vars, **overrides}, shared)
    with located(file, rendered):
        statements, rendered = read_statements(rendered, variables)
        if not rendered.text.strip("; \n\t"):
            raise SqlError("the file has no SQL", remedy="Write a SELECT.")
        if len(statements) > 1 and all(isinstance(each, Ask) for each in statements):
            raise SqlError(
                "the file has several SELECTs, and writes no table",
                line=statements[1].line,
                remedy="Give each its own file.",
            )
    found = survey(statements, library)
    fingerprint = code_hash(*(each.fingerprint for each in statements))
    common: dict[str, Any] = {
        "name": name,
        "file": file,
        "header": header,
        "header_yaml": yaml,
        "survey": found,
    }
    common |= {"fingerprint": fingerprint, "rendered": rendered}
    if len(statements) == 1 and isinstance(statements[0], Ask):
        found.fills.add(name)
        return ParsedSelect(**common, statement=statements[0].query)
    if statements and isinstance(statements[-1], Ask) and not (found.fills or found.declares or found.views):
        raise SqlError(
            "the script leaves no table", remedy=f"Put CREATE TABLE {name} AS before its last SELECT."
        )
    return ParsedScript(**common, statements=tuple(statements))


def _shared_files(root: Path, file: str) -> tuple[tuple[str, str], ...]:
    paths = sorted((root / file).parent.glob("_*.sql"))
    return tuple((path.name, config.read_text(path, path.relative_to(root).as_posix())) for path in paths)
