"""The type `regex`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.formats.base import (
    Extraction,
    RecordFormat,
    SerDe,
    by_name_or_position,
)
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql.quoting import text

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version

_GROUP = re.compile(r"\\.|\[\^?\]?(?:[^\]\\]|\\.)*\]|(\((?:\?P?<([A-Za-z]\w*)>|(?!\?)))")
_TOKEN = re.compile(r"\\Q.*?\\E|\\.|\[\^?\]?(?:[^\]\\]|\\.)*\]|\(\??|\)(?:[?*+]|\{[\d,]+\})*|\|")


class RegexFormat(RecordFormat):
    """A record that a Java regular expression matches, with a group for each field."""

    required_key = "pattern"

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        unnamed, groups = _groups_of(version.pattern or "")
        fields = version.read_fields
        pattern = text(f"^(?:{unnamed}){'' if version.extra_fields == 'ignore' else '$'}")
        found = layers.let(
            f"CASE WHEN {line} RLIKE {pattern} THEN _groups({line}, {pattern}, {len(groups)}) END"
        )
        names = by_name_or_position(fields, groups, groups, "the pattern has no group")
        texts = [f"{found}.g{groups.index(name) + 1}" for name in names]
        labels = {groups.index(name): str(each.name) for name, each in zip(names, fields, strict=True)}
        steps = [
            (start, f"{labels.get(group, groups[group])}: the line does not match the pattern here")
            for start, group in _starts(unnamed)
        ]
        otherwise = "the line does not match the pattern"
        if steps:
            otherwise += " to its end"
        return Extraction(fields, texts, f"{found} IS NOT NULL", misses.of_steps(line, steps, otherwise))

    def has_comments(self, version: Version) -> bool:
        return not re.match(r"[\^(\\]*#", version.pattern or "")

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        pattern, groups = _groups_of(version.pattern or "")
        if len(version.read_fields) == len(groups) and groups[0].startswith("group "):
            groups = [str(each.name) for each in version.read_fields]
        rest = ".*" if version.extra_fields == "ignore" else ""
        return SerDe.of_lines(f"(?:{pattern}){rest}", groups)


def _groups_of(written: str) -> tuple[str, list[str]]:
    """A pattern with its groups' names taken out, and those names."""
    groups = [
        match[2] or f"group {n}" for n, match in enumerate((m for m in _GROUP.finditer(written) if m[1]), 1)
    ]
    if not groups:
        raise ProjectError("the pattern has no groups", remedy="Put parentheses around each field.")
    # Java allows no underscore in a group's name.
    return _GROUP.sub(lambda match: "(" if match[1] else match[0], written), groups


def _starts(pattern: str) -> list[tuple[str, int]]:
    """Ever longer starts of a pattern, each with the group that it adds. None if it is a choice, A|B."""
    outer: list[tuple[int, int, int]] = []  # Of each outermost part that captures: start, end, first group.
    depth = groups = opened = before = 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "|" and depth == 0:
            return []
        if token[0].startswith("("):
            if depth == 0:
                opened = token.start()
                before = groups
            depth += 1
            if token[0] == "(":
                groups += 1
        elif token[0].startswith(")"):
            depth -= 1
            if depth == 0 and groups > before:
                outer.append((opened, token.end(), before))
    # A field must end where the text after it begins, or where the line is cut off.
    stops = [*(start for start, _, _ in outer[1:]), len(pattern)]
    return [
        (f"^{pattern[:end]}(?:{pattern[end:stop]}|$)", group)
        for (_, end, group), stop in zip(outer, stops, strict=False)
    ]
