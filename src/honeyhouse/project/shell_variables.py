"""Finding variables that are written as in a shell script, `$day`, which Hive takes for plain text."""

from __future__ import annotations

import re
from collections.abc import Collection

from honeyhouse.errors import ProjectError

_PERIOD_NAMES = ("ds", "ds_nodash", "ds_end", "hr")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
# Quoted text is matched first, so that a -- within it begins no comment.
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|--[^\n]*|/\*.*?\*/", re.DOTALL)
_SET = re.compile(r"\bSET\s+(?:hivevar:|hiveconf:)?(\w+)\s*=", re.IGNORECASE)


def shell_variable_warnings(sql: str, variables: Collection[str], file: str) -> list[ProjectError]:
    """A warning for each `$name` in some SQL, where `name` is a variable.

    >>> [warning] = shell_variable_warnings("SELECT '$day', '$5' -- $day", {"day"}, "a.sql")
    >>> print(warning)
    a.sql:1: $day is plain text here, and not the variable. Write ${day}.
    """
    if "$" not in sql:
        return []
    # A comment's line ends stay, so that lines keep their numbers.
    code = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), sql)
    remedies = {name: f"Write {{{{ {name} }}}}." for name in _PERIOD_NAMES}
    remedies |= {name: f"Write ${{{name}}}." for name in (*variables, *_SET.findall(code))}
    warnings = []
    for found in re.finditer(r"\$(\w+)", code):
        if remedy := remedies.get(found[1]):
            cause = f"{found[0]} is plain text here, and not the variable"
            line = code.count("\n", 0, found.start()) + 1
            warnings.append(ProjectError(cause, file=file, line=line, remedy=remedy))
    return warnings
