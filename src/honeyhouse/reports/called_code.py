"""The macros, Python functions and included files that some code draws on, as their files have them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from honeyhouse import config
from honeyhouse.errors import ProjectError
from honeyhouse.project.files import files_in
from honeyhouse.project.graph import Project
from honeyhouse.project.sql_files import shared_files
from honeyhouse.scripts.library import PythonFunction

_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}", re.DOTALL)
_INCLUDE = re.compile(r"""\{%[-+]?\s*(?:import|include|from)\s+['"]([^'"]+)['"]""")
# A macro begins with the comment lines just above it.
_MACRO = re.compile(r"(?im)^(?:[ \t]*--.*\n)*[ \t]*CREATE\s+TEMPORARY\s+MACRO\s+`?(\w+)")


class CalledCode(NamedTuple):
    """The text of a function or of an included file. `file` tells its language."""

    name: str
    file: str
    code: str


def called_code(project: Project, file: str, code: str) -> list[CalledCode]:
    """What the `code` of a `file` includes and calls, and what those do in turn."""
    found: dict[str, CalledCode] = {}
    macros = {each.name: each for each in _macros(project)}
    includes = dict(shared_files(project.root, file)) if _INCLUDE.search(code) else {}
    # The list grows as more code is found.
    texts = [code]
    for text in texts:
        bare = _COMMENT.sub(" ", text)
        drawn_on = [
            CalledCode(name, name, includes[name]) for name in _INCLUDE.findall(bare) if name in includes
        ]
        for name in map(str.lower, re.findall(r"(\w+)\s*\(", bare)):
            function = project.library.functions.get(name)
            if isinstance(function, PythonFunction) and name not in found:
                found[name] = _python(project, function)
            elif function and name in macros:
                drawn_on.append(macros[name])
        for each in drawn_on:
            if each.name not in found:
                found[each.name] = each
                texts.append(each.code)
    return list(found.values())


def _macros(project: Project) -> Iterator[CalledCode]:
    for path in files_in(project.root / "macros", ".sql", ".hql"):
        file = path.relative_to(project.root).as_posix()
        with suppress(ProjectError):
            text = config.read_text(path, file)
            starts = list(_MACRO.finditer(text))
            ends = [*(each.start() for each in starts[1:]), len(text)]
            for start, end in zip(starts, ends, strict=False):
                yield CalledCode(start[1].lower(), file, text[start.start() : end].strip())


def _python(project: Project, function: PythonFunction) -> CalledCode:
    code = ""
    with suppress(ProjectError, SyntaxError):
        text = config.read_text(project.root / function.file, function.file)
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef) and node.name.lower() == function.name:
                code = ast.get_source_segment(text, node) or ""
    return CalledCode(function.name, function.file, code)
