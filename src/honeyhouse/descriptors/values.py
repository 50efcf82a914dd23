"""The HiveQL that turns a field's text into a typed value, or into the reason for a reject."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from honeyhouse.descriptors import spellings, times, zones
from honeyhouse.descriptors.fields import EPOCH_UNITS, Field
from honeyhouse.descriptors.formats.json_lines import json_texts
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.records import NO_DATE, Habits
from honeyhouse.descriptors.scalars import BOOLEANS, shape_of
from honeyhouse.errors import ProjectError, suggest
from honeyhouse.hiveql import syntax, types
from honeyhouse.hiveql.quoting import regex, text
from honeyhouse.hiveql.types import Type

# A query string with no URL before it. A ? in it is part of a value.
BARE_QUERY = "^[^/?=; ]+="


@dataclass(frozen=True)
class FieldValue:
    """A column: the HiveQL of its value, its type, and the HiveQL of the text that it was read from."""

    sql: str
    type: Type
    text: str


@dataclass
class Row:
    """The columns of one version, as they are being defined.

    `time` is the first time field, and `own_time` says whether that has a date in it. `is_typed`
    says that the file has types of its own, so that an array may come as JSON.
    """

    layers: Layers
    zone: str
    item_splitter: str
    habits: Habits | None = None
    is_typed: bool = False
    values: dict[str, FieldValue] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    time: tuple[str, str] | None = None
    own_time: bool = False

    def add(self, name: str, spec: Field, raw: str, *, in_json: bool = False) -> None:
        """Add the column, or columns, of a field whose text is the HiveQL `raw`."""
        name = name.lower()
        if name in self.values:
            raise ProjectError(f'two fields are named "{name}"', remedy='Give one another "name".')
        if spec.start:
            raw = f"substr({raw}, {spec.start + 1})"
        if spec.trim:
            raw = f"trim({raw})"
        if spec.default is not None:
            default = spec.default if isinstance(spec.default, str) else json.dumps(spec.default)
            in_json = in_json or isinstance(spec.default, list | dict)
            empty = f"{raw} = ''" if spec.type in ("string", "custom") else f"trim({raw}) IN ('', '-')"
            raw = f"if({raw} IS NULL OR {empty}, {text(default)}, {raw})"
        raw = self.layers.let(raw)
        if spec.required:
            blanks = "''" if spec.type in ("string", "custom") else "'', '-'"
            missing = text(f"{name}: the value is missing")
            self.reasons.append(f"CASE WHEN coalesce(trim({raw}), '') IN ({blanks}) THEN {missing} END")
        if spec.type == "custom" and spec.data_type != "json_array":
            self.values[name] = FieldValue(raw, types.STRING, raw)
            self._flatten(name, spec, raw)
        else:
            self.values[name] = FieldValue(self._typed(name, spec, raw, in_json), spec.column_type, raw)

    def compute(self, spec: Field, read: str | None = None) -> None:
        """Add a field that has an `expr`. Its value is taken as text, and then typed."""
        known = {name: value.sql for name, value in self.values.items()}
        known |= {str(spec.name).lower(): self.layers.let(read)} if read else {}
        statements = syntax.parse(spec.expr or "")
        if len(statements) != 1 or statements[0].find(exp.Query):
            raise ProjectError(f'the expr of "{spec.name}" must be one expression, with no query in it')
        source = spec.expr or ""
        cuts = []
        for column in statements[0].find_all(exp.Column):
            head = column.parts[0]
            if head.name.lower() not in known:
                raise ProjectError(
                    f'the expr of "{spec.name}" uses "{head.name}", which is no earlier field',
                    remedy=suggest(head.name, known),
                )
            cuts.append((head.meta["start"], head.meta["end"] + 1, known[head.name.lower()]))
        for start, stop, sql in sorted(cuts, reverse=True):
            source = source[:start] + sql + source[stop:]
        if spec.type != "custom" and spec.column_type.is_nested:
            value = self.layers.let(f"CAST(({source}) AS {spec.column_type})")
            self.values[str(spec.name).lower()] = FieldValue(value, spec.column_type, "NULL")
        else:
            self.add(str(spec.name), spec, f"CAST(({source}) AS STRING)")

    def _typed(self, name: str, spec: Field, raw: str, in_json: bool) -> str:
        to = spec.column_type
        let = self.layers.let
        if spec.type == "string":
            return raw
        if to.name == "varchar":
            self.reasons.append(
                f"CASE WHEN length({raw}) > {to.precision} THEN {_misfit(name, raw, f'a {to}')} END"
            )
            return let(f"CAST({raw} AS {to})")
        present = f"trim({raw}) NOT IN ('', '-')"
        usual = self._usual(spec, raw)
        plain = self._plainly_written(
            name, spec, let(f"CASE WHEN {usual} IS NULL THEN {raw} END") if usual else raw
        )
        if spec.type == "time":
            value = times.read_time(self.layers, spec, let(f"trim({plain})"), self.zone)
            value = let(first([usual or "NULL", value]))
            wanted = f"a time in the form {' or '.join(times.patterns_of(spec))}"
            wanted += "" if spec.original else '. Give its pattern as "original"'
            if times.reads_zone_names(spec):
                has_name = f"{raw} RLIKE {text(zones.AMBIGUOUS_NAME)}"
                why = _misfit(name, raw, 'clear: several zones have that name. Set "zone"')
                self.reasons.append(f"CASE WHEN {value} IS NULL THEN CASE WHEN {has_name} THEN {why} END END")
            if not times.has_date(spec):
                self.reasons.append(f"CASE WHEN dated IS NULL AND {present} THEN {text(NO_DATE)} END")
            if self.time is None:
                self.time = (name, value)
                self.own_time = times.has_date(spec)
        else:
            wanted = f"{'an' if str(to)[0] in 'ai' else 'a'} {str(to).replace('`', '')}"
            if spec.type == "custom":
                value = let(_json_array(spec, raw))
            elif to.is_nested:
                value = let(
                    f"CASE WHEN {present} THEN {_from_json(raw, to) if in_json else self._split(raw, to)} END"
                )
            else:
                value = let(first([usual or "NULL", _scalar(plain, to)]))
        self.reasons.append(
            f"CASE WHEN {value} IS NULL THEN CASE WHEN {present} THEN {_misfit(name, raw, wanted)} END END"
        )
        return let(f"date_format({value}, {text(spec.target)})") if spec.target else value

    def _usual(self, spec: Field, raw: str) -> str | None:
        """The value, if it is written as most are. Only the others go through the slower, full rules."""
        to = spec.column_type
        if spec.type == "time":
            return times.usual_time(self.layers, spec, raw, self.zone)
        has_point = self.habits is None or self.habits.decimal_mark == "."
        if to.is_integer or to == types.DATE or (to.is_numeric and has_point):
            return self.layers.let(f"_usual({raw}, {text(str(to))})")
        return None

    def _plainly_written(self, name: str, spec: Field, raw: str) -> str:
        """A delimited value in its plain spelling. One that could mean two things gets its own reason."""
        if self.habits is None or not (spec.is_number or spec.is_any_date):
            return raw
        if spec.is_number:
            plain = spellings.number(self.layers, raw, self.habits)
            doubt = self.habits.decimal_mark is None or self.habits.comma_in_doubt
            either = f"{plain} = '?'"
            why = 'clear: its mark may be for decimals or for thousands. Set "decimal_mark"'
        else:
            if self.habits.has_serial_dates and not EPOCH_UNITS.keys() & set(spec.original):
                raw = spellings.serial_date(self.layers, raw)
            plain = spellings.date(self.layers, raw, self.habits)
            doubt = self.habits.day_first is None
            either = f"{plain} RLIKE {text(spellings.EITHER_DATE)}"
            why = 'clear: the day or the month may come first. Set "day_first"'
        if doubt:
            self.reasons.append(f"CASE WHEN {either} THEN {_misfit(name, raw, why)} END")
        return plain

    def _split(self, raw: str, to: Type) -> str:
        """An array or a map between second splitters. Anything deeper is written as JSON."""
        if to.name == "struct" or any(item.is_nested for item in to.items):
            return _from_json(raw, to)
        between = regex(self.item_splitter)
        if to.name == "map":
            escaped = raw
            for old, new in (("\\", "\\\\"), ('"', '\\"')):
                escaped = f"replace({escaped}, {text(old)}, {text(new)})"
            pair = text(f"(?s)([^:=]*)[:=](.*?)(?:{between}|$)")
            members = f"""regexp_replace({escaped}, {pair}, '"$1":"$2",')"""
            document = self.layers.let(f"concat('{{', regexp_replace({members}, ',$', ''), '}}')")
            return _from_json(self.layers.let(f"if({raw} LIKE '{{%', {raw}, {document})"), to)
        items = f"split({raw}, {text(between)})"
        if to.items[0] != types.STRING:
            items = f"_cast_items({self.layers.let(items)}, {text(str(to))})"
        return f"if({raw} LIKE '[%', {_from_json(raw, to)}, {items})" if self.is_typed else items

    def _flatten(self, name: str, spec: Field, raw: str) -> None:
        columns: dict[str, tuple[Field, list[str]]] = {}
        for key, member in spec.members:
            column = member.name or key
            kept, keys = columns.setdefault(column.lower(), (member, []))
            if kept.column_type != member.column_type:
                raise ProjectError(
                    f'"{column}" is {kept.column_type} in one version and {member.column_type} in another'
                )
            keys += [] if member.expr else [*member.aliases, key]
        read = {column: pair for column, pair in columns.items() if pair[1]}
        keys_by_column = [tuple(dict.fromkeys(keys)) for _, keys in read.values()]
        if spec.data_type == "json":
            texts, is_object = json_texts(self.layers, raw, keys_by_column)
            wrong = f"trim({raw}) NOT IN ('', '-') AND NOT {is_object}"
            self.reasons.append(f"CASE WHEN {wrong} THEN {_misfit(name, raw, 'a JSON object')} END")
        else:
            texts = [self._parameter(raw, keys) for keys in keys_by_column]
        for (column, (member, _)), value in zip(read.items(), texts, strict=True):
            value = without_markers(self.layers, member, value, member.null)
            self.add(column, member, value, in_json=spec.data_type == "json")
        for column, (member, keys) in columns.items():
            if not keys:
                self.compute(member.model_copy(update={"name": column}))

    def _parameter(self, url: str, keys: Sequence[str]) -> str:
        """The decoded value of a URL's parameter. The URL may be a request line, or a bare query."""
        let = self.layers.let
        is_bare = f"{url} RLIKE {text(BARE_QUERY)}"
        after_mark = let(f"if({is_bare}, {url}, substr({url}, instr({url}, '?') + 1))")
        query = let(f"concat('&', split(split({after_mark}, '#')[0], ' HTTP/')[0])")
        found = let(first(f"split(split({query}, {text(regex(f'&{key}='))})[1], '&')[0]" for key in keys))
        return f"_url_decode({found})"


def without_markers(layers: Layers, spec: Field, raw: str, markers: Sequence[str]) -> str:
    """A field's text, or NULL if it is one of the markers for NULL."""
    if not markers:
        return raw
    raw = layers.let(raw)
    compared = raw if spec.type in ("string", "custom") and not spec.trim else f"trim({raw})"
    return f"CASE WHEN {compared} NOT IN ({', '.join(map(text, markers))}) THEN {raw} END"


def _misfit(name: str, raw: str, wanted: str) -> str:
    return (
        f"concat({text(name + ': ' + chr(34))}, substr({raw}, 1, 60), {text(chr(34) + ' is not ' + wanted)})"
    )


def _scalar(raw: str, to: Type) -> str:
    if to == types.BOOLEAN:
        true = ", ".join(text(word) for word, meaning in BOOLEANS.items() if meaning)
        converted = f"lower(trim({raw})) IN ({true})"
    else:
        converted = f"CAST(trim({raw}) AS {to})"
    return f"CASE WHEN {raw} RLIKE {text(shape_of(to))} THEN {converted} END"


def _from_json(raw: str, to: Type) -> str:
    return f"_from_json({raw}, {text(str(to))})"


def _json_array(spec: Field, raw: str) -> str:
    for key, member in spec.members:
        if (
            member.model_fields_set - {"type", "description", "name"}
            or member.type == "time"
            or (member.name or key).lower() != key
        ):
            raise ProjectError(
                f'in a json_array, the key "{key}" must be in lower case, and takes only a Hive type'
            )
    return _from_json(raw, spec.column_type)
