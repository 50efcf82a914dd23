"""A table's ROW FORMAT, as a version of a descriptor."""

from __future__ import annotations

import re
from typing import Any

from honeyhouse.adopt.catalog import Definition
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import types
from honeyhouse.hiveql.types import Type

_QUOTED = r"""(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"""
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([0-3][0-7]{2})|(.))", re.DOTALL)


def fields_of(definition: Definition) -> list[dict[str, Any]]:
    """The table's columns, as a descriptor's `ref`."""
    fields = []
    written = definition.fields
    for column in definition.shape()[0]:
        field = {"name": column.name}
        if str(column.type) != "string":
            field["type"] = str(_without_repeats(column.type))
        if comment := written.get(column.name, ("", ""))[1]:
            field["description"] = comment
        fields.append(field)
    return fields


def _without_repeats(kind: Type) -> Type:
    """Hive lets a struct list a field twice, and reads the first."""
    if kind.name != "struct":
        return kind
    return types.struct((name, kind.items[kind.fields.index(name)]) for name in dict.fromkeys(kind.fields))


def is_unreadable(definition: Definition) -> bool:
    """Whether the table's files are in a format that Honeyhouse does not load, such as ORC."""
    formats = r"(?i)\bstored\s+(by|as\s+(orc|avro|rcfile|sequencefile))|\.(orc|avro)\."
    return re.search(formats, definition.create.code) is not None


def file_version(definition: Definition) -> dict[str, Any]:
    """The version that reads the table's files as its SerDe does."""
    ddl = definition.create.code
    serde = (_after(r"\bserde", ddl) or "LazySimpleSerDe").rpartition(".")[2].lower()
    fields = fields_of(definition)
    if re.search(r"(?i)\bstored\s+as\s+parquet", ddl) or "parquet" in serde or is_unreadable(definition):
        return {"type": "parquet", "extra_fields": "ignore", "ref": fields}
    if "json" in serde or re.search(r"(?i)\bstored\s+as\s+jsonfile", ddl):
        version: dict[str, Any] = {"type": "json"}
        for field in fields:
            # Hive takes a key in any letter case, and a descriptor only as it is written.
            key = _property(f"mapping.{field['name']}", ddl) or definition.fields.get(field["name"], ("",))[0]
            if key and key != field["name"]:
                field["from"] = [key, field["name"]]
    elif "regex" in serde:
        version = {"type": "regex", "pattern": _property("input.regex", ddl) or ""}
    elif "csv" in serde:
        # This SerDe gives text, whatever types the table declares.
        fields = [{key: value for key, value in field.items() if key != "type"} for field in fields]
        separator = _property("separatorChar", ddl) or ","
        version = {"type": "csv", "array_splitter": separator, "header": False, "extra_fields": "ignore"}
    elif serde in ("lazysimpleserde", "multidelimitserde"):
        version = _delimited(ddl, fields, is_multiple=serde == "multidelimitserde")
    else:
        raise ProjectError(
            f"the SerDe of {definition.name} is not known",
            remedy="Draft its descriptor with `honeyhouse infer`.",
        )
    if (skipped := _property("skip.header.line.count", ddl) or "0").isdecimal() and int(skipped):
        version["skip_lines"] = int(skipped)
    return version | {"ref": fields}


def _delimited(ddl: str, fields: list[dict[str, Any]], *, is_multiple: bool) -> dict[str, Any]:
    separator = _after(r"fields\s+terminated\s+by", ddl) or _property("field.delim", ddl)
    nulls = (_after(r"null\s+defined\s+as", ddl), _property("serialization.null.format", ddl), "\\N")
    null = next(text for text in nulls if text is not None)
    if len(fields) == 1 and "type" not in fields[0] and separator is None:
        return {"type": "text", "null": null}
    separator = separator or "\x01"
    version = {
        "type": "custom",
        "array_splitter": separator if is_multiple else _one_character(separator),
        "null": null,
        "extra_fields": "ignore",
    }
    if any("<" in field.get("type", "") for field in fields):
        items = _after(r"items\s+terminated\s+by", ddl) or _property("collection.delim", ddl)
        version["second_array_splitter"] = _one_character(items or "\x02")
    return version


def _one_character(separator: str) -> str:
    """Hive takes a number for a character's code, and of any other text only the first character."""
    return chr(int(separator)) if separator.isdecimal() and int(separator) < 128 else separator[0]


def _property(name: str, ddl: str) -> str | None:
    return _after(rf"""['"]{re.escape(name)}['"]\s*=""", ddl)


def _after(words: str, ddl: str) -> str | None:
    """The quoted text that follows some words."""
    found = re.search(rf"{words}\s*{_QUOTED}", ddl, re.IGNORECASE | re.DOTALL)
    return _ESCAPE.sub(_escaped, found[1] or found[2] or "") if found else None


def _escaped(found: re.Match[str]) -> str:
    if found[3]:
        return {"t": "\t", "n": "\n", "r": "\r", "0": "\0"}.get(found[3], found[3])
    return chr(int(found[1], 16) if found[1] else int(found[2], 8))
