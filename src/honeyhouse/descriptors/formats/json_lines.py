"""The types `json` and `database`, whose records are JSON objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats.base import (
    Extraction,
    Recognition,
    RecordFormat,
    SerDe,
)
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.quoting import text

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version


class JsonFormat(RecordFormat):
    """JSON objects, which the reader puts one on each line. A field is found by its key, or by a path."""

    is_json = True
    line_start = r'\{ *"'

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        keys = [field.aliases or (str(field.name),) for field in version.read_fields]
        texts, is_object = json_texts(layers, line, keys)
        # A record with none of the keys belongs to another version, or to another log.
        fits = layers.let(f"{first(texts)} IS NOT NULL")
        none = f"the JSON has a value for none of the keys {', '.join(each[0] for each in keys)}"
        invalid = "invalid JSON: the line is not one JSON object"
        return Extraction(
            version.read_fields,
            texts,
            fits,
            f"CASE WHEN {is_object} THEN {misses.of_shape(misses.MANY, none)}"
            f" WHEN {line} LIKE '{{%' THEN {misses.of_shape(misses.MANY, invalid)}"
            f" ELSE {misses.of_shape(0, invalid)} END",
        )

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        if not all(map(_is_plain_key, version.read_fields)):
            return SerDe.of_lines()
        names = [str(each.name) for each in version.read_fields]
        properties = {"json.stringify.complex.fields": "true", "text.ignore.extra.fields": "true"}
        present = f"coalesce({', '.join(map(quoting.name, names))}, NULL) IS NOT NULL"
        return SerDe("JsonSerDe", properties, names, names, present)

    def recognise(self, lines: Sequence[str]) -> Recognition | None:
        objects = {}
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(value := json.loads(line), dict):
                    objects[line] = value
        if len(objects) < len(set(lines)) / 2:
            return None
        values = dict(_leaves("", list(objects.values())))
        if not values:
            return None
        return Recognition("JSON, one object on each line.", values, next(iter(objects)))


class DatabaseFormat(JsonFormat):
    """Rows that are pulled from a database. They are stored as JSON lines."""

    required_key = "connection"
    is_pulled = True

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        return SerDe.of_lines()

    def recognise(self, lines: Sequence[str]) -> Recognition | None:
        return None


def json_texts(layers: Layers, document: str, keys: list[tuple[str, ...]]) -> tuple[list[str], str]:
    """For each list of keys, the value at the first that has one; and whether it is an object."""
    paths = list(dict.fromkeys(path for each in keys for key in each for path in _paths(key)))
    values = layers.let(f"_json_values({document}, {', '.join(map(text, paths))})")
    texts = [first(f"{values}[{paths.index(path)}]" for key in each for path in _paths(key)) for each in keys]
    return texts, f"{values} IS NOT NULL"


def _paths(key: str) -> list[str]:
    """A key such as `user.id` may be a path, or one key with a dot in it."""
    if '"' in key:
        raise ProjectError(f"the JSON key {key} may not hold a double quote")
    is_path = key.startswith(("$.", "$["))
    steps = re.findall(r"\[\d+\]|[^.\[\]]+", key.removeprefix("$") if is_path else key)
    nested = "$" + "".join(step if step[0] == "[" else f'."{step}"' for step in steps)
    return [nested] if is_path else list(dict.fromkeys([f'$."{key}"', nested]))


def _is_plain_key(each: Field) -> bool:
    """Whether Hive's JsonSerDe finds the field as a load does."""
    is_scalar = not each.column_type.is_nested and each.type != "custom"
    return is_scalar and not each.aliases and str(each.name).islower()


def _leaves(prefix: str, objects: list[dict[str, Any]]) -> Iterator[tuple[str, list[Any]]]:
    """Each path in the objects, with its values. An inner object of a few fixed keys is flattened."""
    keys = dict.fromkeys(key for each in objects for key in each if key and '"' not in key)
    for key in keys:
        found = [each[key] for each in objects if each.get(key) is not None]
        inner = {name for each in found if isinstance(each, dict) for name in each}
        is_record = (
            0 < len(inner) <= 40 and not any(name.isdigit() for name in inner) and prefix.count(".") < 3
        )
        # The path a.b would find a key "a.b" first.
        is_shadowed = any(f"{key}.{name}" in keys for name in inner)
        if is_record and not is_shadowed and all(isinstance(each, dict) for each in found):
            yield from _leaves(f"{prefix}{key}.", found)
        else:
            yield prefix + key, [each.get(key) for each in objects]
