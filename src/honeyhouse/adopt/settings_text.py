"""Adding to `warehouse.yaml` as text, so that its comments and its layout stay."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from honeyhouse import config
from honeyhouse.errors import ProjectError
from honeyhouse.settings import FILE, Settings

_SWITCH = """
# While this is false, nothing of the old warehouse is written. On a cluster, tasks keep their tables
# in databases of their own, and nothing is published into a table that exists.
switched_over: false
"""
_COMMENTS = {
    "read_in_place": "# On a cluster these sources are not loaded: Hive's own tables are read.\n",
    "connections": "",
}


def with_adoption(
    text: str, settings: Settings, sources: Sequence[str], connections: Mapping[str, str]
) -> str:
    """The file's text, with what the adopted files need and it lacks."""
    text = text if text.endswith("\n") else f"{text}\n"
    if settings.switched_over is None:
        text += _SWITCH
    text = _extended(
        text, "read_in_place", [f"- {name}" for name in sources if name not in settings.read_in_place]
    )
    new = [
        f"{name}: {json.dumps(url)}" for name, url in connections.items() if name not in settings.connections
    ]
    text = _extended(text, "connections", new)
    try:
        config.validate(Settings, config.parse_yaml(text, FILE), text, FILE)
    except ProjectError:
        raise ProjectError(
            "settings cannot be added to it as it is laid out",
            file=FILE,
            remedy="Begin each key on a line of its own, with no brackets around its value, and adopt again.",
        ) from None
    return text


def _extended(text: str, key: str, lines: Sequence[str]) -> str:
    """The text with more lines under a key."""
    if not lines:
        return text
    found = re.search(
        rf"(?m)^{key}:[ \t]*(?:\{{\}}|\[\])?([ \t]*(?:#.*)?)\n(?=((?:[ \t]*(?:#.*)?\n)*)( *)(.?))", text
    )
    if not found:
        return f"{text}\n{_COMMENTS[key]}{key}:\n" + "".join(f"  {line}\n" for line in lines)
    indent = found[3] if found[3] or found[4] == "-" else "  "
    added = "".join(f"{indent}{line}\n" for line in lines)
    return f"{text[: found.start()]}{key}:{found[1]}\n{added}{text[found.end() :]}"
