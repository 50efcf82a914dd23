"""YAML as values, and the line on which a value stands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import yaml

from honeyhouse.config.files import MAX_NESTING, too_deep
from honeyhouse.errors import ProjectError

MAX_VALUES = 1_000_000
_TAG = "tag:yaml.org,2002:"
_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class YesOrNo(str):
    """A bare `yes`, `no`, `on` or `off`. YAML has it as a boolean, even where it is Norway."""


class _ValueLoader(_Loader):  # type: ignore[misc]
    """Leaves as text what YAML would read as an octal number, `010`, or as one in base 60, `12:30`."""

    def number(self, node: yaml.ScalarNode) -> Any:
        is_text = re.match(r"[-+]?0\d|.*:", node.value)
        return node.value if is_text else _Loader.yaml_constructors[node.tag](self, node)

    def boolean(self, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), YesOrNo(node.value))

    yaml_constructors = _Loader.yaml_constructors | {
        f"{_TAG}int": number,
        f"{_TAG}float": number,
        f"{_TAG}bool": boolean,
    }


class _TextLoader(_Loader):  # type: ignore[misc]
    """Reads every scalar but null as text, so that `07`, `no` and `1.10` stay as they were typed."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [pair for pair in pairs if pair[0].endswith((":null", ":merge"))]
        for first, pairs in _Loader.yaml_implicit_resolvers.items()
    }


def parse_yaml(text: str, file: str, *, as_text: bool = False) -> Any:
    """The value of a YAML file, or {} if it is empty. With `as_text`, scalars stay as they were typed."""
    try:
        _check_shape(text, file)
        _check_keys(yaml.compose(text, Loader=_Loader), file)
        return yaml.load(text, Loader=_TextLoader if as_text else _ValueLoader) or {}
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ProjectError(
            f"this is not valid YAML: {getattr(error, 'problem', error)}",
            file=file,
            line=mark.line + 1 if mark else None,
            remedy=_yaml_remedy(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []),
        ) from None


def _yaml_remedy(lines: list[str]) -> str:
    """`lines` end with the one at fault. What an editor does not show is the likeliest cause."""
    if any(re.match(r" *\t", line) for line in lines):
        return "Indent with spaces, and not with tabs."
    if any("\xa0" in line for line in lines):
        return "Replace the no-break space there with a plain one."
    if lines and lines[-1].startswith("```"):
        return "Take out the ``` lines."
    return 'Put quotes around a value that holds ": " or starts with "{{".'


def _check_shape(text: str, file: str) -> None:
    """Refuse what is too deep, or what its aliases make too large, before anything is built of it."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise too_deep(file)
            values += sizes.get(event.anchor) or 1
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if len(opened) > MAX_NESTING:
            raise too_deep(file)
        if values > MAX_VALUES:
            raise ProjectError(f"the file holds over {MAX_VALUES:,} values, with its aliases", file=file)


def _check_keys(node: yaml.Node | None, file: str) -> None:
    """PyYAML would keep the last of a repeated key, and drop the others without a word."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item, file)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    raise ProjectError(
                        f'the key "{key.value}" is there twice', file=file, line=key.start_mark.line + 1
                    )
                seen.add(key.value)
            _check_keys(value, file)


def locate(text: str, path: Sequence[str | int]) -> int | None:
    """The line of a path of keys and positions in YAML, or in JSON with comments."""
    plain = re.sub(r'("(?:[^"\\]|\\.)*")|(?<!:)//.*|/\*[\s\S]*?\*/', _without_comment, text)
    try:
        node = yaml.compose(plain.replace("\t", " "), Loader=_Loader)
    except yaml.YAMLError:
        return None
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, yaml.MappingNode):
            key, node = next((pair for pair in node.value if pair[0].value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1


def _without_comment(match: re.Match[str]) -> str:
    return match[1] or "\n" * match[0].count("\n")
