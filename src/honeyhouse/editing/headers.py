"""Reading and changing one key of a task's header, with its comments and its other keys left as they are."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.project.header import Header, header_span, read_defaults, read_header, split_header

# The form's fields, each with the keys that lead to it.
FIELDS = {
    "schedule": ("schedule",),
    "publish": ("publish",),
    "depends_on": ("depends_on",),
    "not_null": ("checks", "not_null"),
    "unique": ("checks", "unique"),
    "min_rows": ("checks", "min_rows"),
    "assert": ("checks", "assert"),
}


def defaults_for(root: Path, path: str) -> Header:
    """What the folders above a task give it. A wrong file of defaults is left for `check` to report."""
    defaults = Header()
    for folder in reversed(PurePosixPath(path).parents[:-1]):
        with suppress(HoneyhouseError):
            defaults = read_defaults(root, root / folder, defaults)
    return defaults


def header_of(text: str, path: str, defaults: Header) -> Header:
    """A task's header, with what it leaves out taken from its folder's."""
    return read_header(split_header(text)[0], path).with_defaults(defaults)


def form_of(text: str, path: str, defaults: Header) -> dict[str, Any] | None:
    """What holds for a task in each of the form's fields. None while the header is wrong."""
    try:
        header = header_of(text, path, defaults)
    except HoneyhouseError:
        return None
    checks = header.checks
    return {
        "schedule": header.schedule or "",
        "publish": header.publish is not None,
        "depends_on": header.depends_on,
        "not_null": checks.not_null,
        "unique": checks.unique,
        "min_rows": checks.min_rows or "",
        "assert": checks.assertions,
    }


def with_field(text: str, path: str, defaults: Header, field: str, value: Any) -> str:
    """A task's text with one of the form's fields set.

    A header's `checks` take the place of all the folder's. So its first one brings the others along.
    """
    keys = FIELDS[field]
    if keys[0] == "checks" and not read_header(split_header(text)[0], path).given("checks"):
        inherited = defaults.checks.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        for name, given in inherited.items():
            text = with_key(text, path, ("checks", name), given)
    return with_key(text, path, keys, value)


def with_key(text: str, path: str, keys: Sequence[str], value: Any) -> str:
    """A task's text with one key of its header set or, for an empty value, taken out."""
    span = header_span(text)
    old = text[span[0] : span[1]] if span else ""
    # It is held to the limits on any YAML before the library that keeps comments sees it.
    config.parse_yaml(old, path)
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 10_000
    if listed := re.search(r"(?m)^( *)\S.*:\n( *)- ", old):
        offset = len(listed[2]) - len(listed[1])
        yaml.indent(sequence=offset + 2, offset=offset)
    try:
        header = yaml.load(old)
    except YAMLError:
        raise UsageError("the header cannot be changed by the form as it is", file=path) from None
    if header is not None and not isinstance(header, CommentedMap):
        raise UsageError("the header is no list of keys", file=path)
    # The library drops the comments of a header that has nothing else.
    comments = _comments(old) if header is None else ""
    header = header if header is not None else CommentedMap()
    _set(header, keys, value)
    written = io.StringIO()
    if header:
        yaml.dump(header, written)
    new = comments + written.getvalue().lstrip("\n")
    new += "".join(line for line in _comments(old).splitlines(keepends=True) if line.strip() not in new)
    changed = f"{text[: span[0]]}\n{new}{text[span[1] :]}" if span else f"/* task\n{new}*/\n{text}"
    if split_header(changed)[0].strip() != new.strip():
        raise UsageError('a value in the header cannot hold "*/", which would end it')
    read_header(new, path)
    return changed if span or new else text


def _comments(yaml: str) -> str:
    """The comments of a header, each on a line. Those of a key that is taken out are kept too."""
    return "".join(f"{found[1]}\n" for found in re.finditer(r"(?m)(?:^|\s)(#\s.*)$", yaml))


def _set(mapping: CommentedMap, keys: Sequence[str], value: Any) -> None:
    key, *deeper = keys
    if deeper:
        if not isinstance(mapping.get(key), CommentedMap):
            mapping[key] = CommentedMap()
        _set(mapping[key], deeper, value)
        if not mapping[key]:
            del mapping[key]
    elif value is None or value in ("", []):
        mapping.pop(key, None)
    else:
        mapping[key] = _on_one_line(value)


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    items = CommentedSeq(map(_on_one_line, value))
    items.fa.set_flow_style()
    return items
