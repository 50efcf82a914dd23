"""JSON as people write it, with comments and trailing commas."""

from __future__ import annotations

import json
import re
from typing import Any

from honeyhouse.config.files import MAX_NESTING, too_deep
from honeyhouse.errors import ProjectError

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def parse_json(text: str, file: str) -> Any:
    """The value of a JSON file. Refuses a repeated key, and names the line of a fault."""
    bare = _STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRING_OR_COMMENT.sub("", text)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_NESTING:
            raise too_deep(file)
    try:
        # json5 is a hundred times slower, so it reads only what has more than comments to forgive.
        return json.loads(bare, object_pairs_hook=_unique_keys)
    except ValueError:
        return _read_json5(text, file)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _read_json5(text: str, file: str) -> Any:
    import json5

    if escape := re.search(r"(?<!\\)(?:\\\\)*(\\[dDsSwW.\[\]()])", _strings_only(text)):
        raise ProjectError(
            f'"{escape[1]}" is no escape in JSON',
            file=file,
            line=text.count("\n", 0, escape.start(1)) + 1,
            remedy=f'Write "\\{escape[1]}".',
        )
    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except ValueError as error:
        place = re.match(r"<string>:(\d+) (.*)", str(error))
        cause, line = (place[2], int(place[1])) if place else (str(error), None)
        raise ProjectError(f"this is not valid JSON: {cause}", file=file, line=line) from None
    except RecursionError:
        raise too_deep(file) from None


def _strings_only(text: str) -> str:
    """The text with its comments blanked. JSON5 would read `\\d` in a pattern as `d`."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)
