"""A descriptor as one SELECT over raw records. `records` says what the SELECT gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats import FORMATS
from honeyhouse.descriptors.formats.base import Extraction
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.model import Descriptor, Version
from honeyhouse.descriptors.people import as_read
from honeyhouse.descriptors.records import (
    NO_DATE,
    RECORDS,
    REJECT_COLUMNS,
    WRAPPER_PARTS,
    Fit,
    Layout,
    in_order,
)
from honeyhouse.descriptors.values import Row, without_markers
from honeyhouse.errors import ProjectError, SqlError, suggest
from honeyhouse.hiveql import types
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Expr, Query
from honeyhouse.periods import Grain

Macros = Mapping[str, Callable[[Sequence[Expr], SqlCatalog], Expr]]
_WRAPPER_START = rf"^(?:[^\t]*\t){{{len(WRAPPER_PARTS)}}}"
_PLACE = (
    Column("hh_file_id", types.BIGINT),
    Column("hh_line_no", types.BIGINT),
    Column("hh_more_lines", types.INT),
    Column("hh_dated", types.TIMESTAMP),
    Column("hh_partition", types.STRING),
)


class VersionError(ProjectError):
    """A fault in one version of a descriptor, which `version` names."""

    version: str = ""


@dataclass(frozen=True)
class _Attempt:
    """One version tried on a record. `miss` is the ranked reason, for a record that it does not fit."""

    name: str
    row: Row
    miss: str
    fits: str
    # The text of each field that is read and then changed by its `expr`.
    read: dict[str, str]


def _bind(sql: str, macros: Macros) -> Query:
    return bind_sql(sql, SqlCatalog({RECORDS.name: RECORDS}, intrinsics=True, functions=macros))


@lru_cache(maxsize=16)
def _bind_without_macros(sql: str) -> Query:
    """A program that loads again and again reads its project anew each time."""
    return _bind(sql, {})


def _in_column_order(layers: Layers, version: Version, found: Extraction) -> list[tuple[Field, str | None]]:
    """A version's fields, each with its text: the wrapper's, the record's, and last the computed."""
    parts = layers.let(f"split(line, {text(chr(9))})")
    outer = [
        (field, layers.let(f"nullif({parts}[{WRAPPER_PARTS.index(field.wrapper)}], '')"))
        for field in version.ref
        if field.wrapper
    ]
    computed = [field for field in version.ref if not field.wrapper and field not in version.read_fields]
    return [*outer, *zip(found.fields, found.texts, strict=True), *((field, None) for field in computed)]


def _partition_pattern(table: Table) -> str:
    """The date pattern that spells a partition's name, such as `'ds='yyyy-MM-dd'/hr='HH`."""
    pairs = zip(table.partition_by, table.patterns, strict=True)
    return "'" + "'/".join(f"{column.name}='{pattern}" for column, pattern in pairs)


def _also_iso(field: Field) -> Field:
    if field.type != "time" or not field.original:
        return field
    return field.model_copy(update={"original": tuple(dict.fromkeys(["iso", *field.original]))})


class Compiler:
    """Turns one descriptor into its tables, and into the query that parses its records."""

    def __init__(self, name: str, descriptor: Descriptor, zone: str, macros: Macros | None = None) -> None:
        self.name = name
        self.descriptor = descriptor
        self.zone = zone
        self.macros = macros or {}
        self._queries: dict[tuple[Layout, bool], Query] = {}

    @property
    def plain_layout(self) -> Layout:
        """The layout of a file that has no header, and the separators that were declared."""
        return tuple(
            (name, in_order(version, self.descriptor.splitter(version)))
            for name, version in self.descriptor.sources.items()
            if version.format.is_delimited
        )

    @cached_property
    def table(self) -> Table:
        """The source table: the columns of all versions, then `log_version`."""
        found: dict[str, types.Type] = {}
        for attempt in self._attempts(Layers(), self.plain_layout):
            for name, value in attempt.row.values.items():
                known = found.get(name, value.type)
                if known != value.type and not (known.is_numeric and value.type.is_numeric):
                    raise ProjectError(f'"{name}" is {known} in one version and {value.type} in another')
                found[name] = types.common([known, value.type])
        # A table that is named stands for one in Hive, whose readers count on what SELECT * gives.
        version = Column("log_version", types.STRING, hidden=self.descriptor.table is not None)
        columns = (*(Column(*pair) for pair in found.items()), version)
        table = Table(
            self.name,
            columns,
            tuple(Column(name, types.STRING) for name in self.descriptor.partition_columns),
            Grain(self.descriptor.partition),
            self.descriptor.partition_patterns,
        )
        for reserved in ("log_version", *(column.name for column in table.partition_by)):
            if reserved in found:
                raise ProjectError(
                    f'the column "{reserved}" is added for you', remedy='Give the field another "name".'
                )
        return table

    @property
    def rejects(self) -> Table:
        """The table of the records that fit no version."""
        return Table(f"{self.name}_rejects", REJECT_COLUMNS)

    def query(self, layout: Layout) -> Query:
        """The SELECT that parses the records of files with this layout."""
        return self._query(layout, only_people=False)

    @cached_property
    def people_table(self) -> Table:
        """The marked columns, the texts that were read for those that are masked, and each record's place."""
        marked = {mark.column for mark in self.descriptor.marks}
        columns = [column for column in self.table.columns if column.name in marked]
        columns += [Column(as_read(name), types.STRING) for name in self.descriptor.masked_columns]
        return Table(self.name, (*columns, *_PLACE))

    def people_query(self, layout: Layout) -> Query:
        """As `query`, for `people_table`."""
        return self._query(layout, only_people=True)

    def _query(self, layout: Layout, *, only_people: bool) -> Query:
        key = (layout, only_people)
        if key not in self._queries:
            try:
                sql = self._sql(layout, only_people=only_people)
                self._queries[key] = _bind(sql, self.macros) if self.macros else _bind_without_macros(sql)
            except SqlError as error:
                # Its line is one of the generated SQL, which means nothing to the user.
                remedy = error.remedy
                if "the function" in error.cause and self.descriptor.expressions:
                    remedy = f"{remedy or ''} An expr can call SQL macros, but no Python function.".strip()
                raise SqlError(error.cause, remedy=remedy) from None
        return self._queries[key]

    def _attempts(self, layers: Layers, layout: Layout) -> list[_Attempt]:
        attempts: list[_Attempt] = []
        line = layers.let("CASE WHEN problem IS NULL THEN line END")
        if self.descriptor.wrapper:
            line = layers.let(f"regexp_replace({line}, {text(_WRAPPER_START)}, '')")
        for name, version in self.descriptor.sources.items():
            try:
                attempts.append(self._attempt(layers, name, version, line, dict(layout).get(name)))
            except ProjectError as error:
                fault = VersionError(f'version "{name}": {error.cause}', remedy=error.remedy)
                fault.version = name
                raise fault from None
            # Later versions see NULL for a record that has found its version, and do no work.
            line = layers.let(f"CASE WHEN NOT {attempts[-1].fits} THEN {line} END")
        return attempts

    def _attempt(
        self, layers: Layers, name: str, version: Version, line: str, fit: Fit | str | None
    ) -> _Attempt:
        found = self._extract(layers, version, line, fit)
        habits = fit.habits if isinstance(fit, Fit) else None
        is_typed = isinstance(fit, Fit) and fit.typed
        row = Row(layers, self.zone, self.descriptor.item_splitter(version), habits, is_typed)
        faults: list[str] = []
        read = {}
        for at, (field, raw) in enumerate(_in_column_order(layers, version, found)):
            if raw:
                raw = without_markers(layers, field, raw, self.descriptor.null_markers(version, field))
            if field.expr is None:
                field = _also_iso(field) if is_typed else field
                row.add(str(field.name), field, str(raw), in_json=version.format.is_json)
            else:
                row.compute(field, raw)
                if raw:
                    read[str(field.name).lower()] = raw
            faults += (misses.of_value(at, reason) for reason in row.reasons[len(faults) :])
        whens = {}
        for key, wanted in version.when.items():
            if key.lower() not in row.values:
                raise ProjectError(
                    f'"when" names "{key}", which is no field', remedy=suggest(key, row.values)
                )
            value = str(wanted).lower() if isinstance(wanted, bool) else wanted
            whens[key] = f"{row.values[key.lower()].text} = {text(value)}"
        misfit = misses.of_when(found.fits, whens, found.misfit)
        shaped = layers.let(f"coalesce({' AND '.join([found.fits, *whens.values()])}, false)")
        fault = layers.let(f"CASE WHEN {shaped} THEN {first([*faults, 'string(NULL)'])} END")
        fits = layers.let(f"{shaped} AND {fault} IS NULL")
        return _Attempt(name, row, first([fault, misfit]), fits, read)

    def _extract(self, layers: Layers, version: Version, line: str, fit: Fit | str | None) -> Extraction:
        if isinstance(fit, str):
            # The file's header rules this version out, for the reason given.
            nulls = ["string(NULL)"] * len(version.read_fields)
            return Extraction(version.read_fields, nulls, "false", misses.of_file(fit))
        if fit and fit.typed:
            # Its cells are already split, and have their names, whatever the version's type.
            return FORMATS["csv"].extract(layers, version, line, fit)
        if self.descriptor.record_start and version.pattern:
            # Where records span lines, a dot in the pattern matches a line break too.
            version = version.model_copy(update={"pattern": f"(?s){version.pattern}"})
        return version.format.extract(layers, version, line, fit)

    def _sql(self, layout: Layout, *, only_people: bool = False) -> str:
        layers = Layers()
        attempts = self._attempts(layers, layout)

        def chosen(values: dict[str, str]) -> str:
            cases = " ".join(f"WHEN {a.fits} THEN {values[a.name]}" for a in attempts if a.name in values)
            return f"CASE {cases} END" if cases else "NULL"

        outputs = {}
        for column in self.table.columns[:-1]:
            values = {a.name: a.row.values[column.name].sql for a in attempts if column.name in a.row.values}
            # Nobody reads a reject's columns, and a CASE would copy every value.
            value = values[attempts[0].name] if len(attempts) == 1 else chosen(values)
            outputs[column.name] = f"CAST({value} AS {column.type})"
        outputs["log_version"] = version = layers.let(chosen({a.name: text(a.name) for a in attempts}))
        no_fit = first(
            ["problem", misses.closest(layers, f"{version} IS NULL", {a.name: a.miss for a in attempts})]
        )
        timed = {a.name: a.row.time for a in attempts if a.row.time}
        moment = layers.let(f"CAST({chosen({name: time[1] for name, time in timed.items()})} AS TIMESTAMP)")
        own = chosen({a.name: moment for a in attempts if a.row.own_time})
        reason = f"CASE WHEN {version} IS NULL THEN {no_fit} END"
        partition = "''"
        if self.table.grain is not Grain.NONE:
            label = chosen({name: text(time[0]) for name, time in timed.items()})
            reason = f"CASE WHEN {version} IS NULL THEN {no_fit} {self._misdated(moment, label)} END"
            partition = f"date_format(coalesce({moment}, dated), {text(_partition_pattern(self.table))})"
        reason = layers.let(reason)
        if only_people:
            for name in self.descriptor.masked_columns:
                texts = {a.name: a.read[name] for a in attempts if name in a.read}
                outputs[as_read(name)] = f"CAST({chosen(texts)} AS STRING)"
            outputs |= {
                "hh_file_id": "file_id",
                "hh_line_no": "line_no",
                "hh_more_lines": f"length(line) - length(replace(line, {text(chr(10))}, ''))",
                "hh_dated": f"coalesce({moment}, dated)",
                "hh_partition": partition,
            }
            outputs = {column.name: outputs[column.name] for column in self.people_table.columns}
            partition = "''"
        # `records` says what these are.
        outputs |= {
            "_file": f"CASE WHEN {reason} IS NOT NULL THEN file END",
            "_line_no": "line_no",
            "_reason": reason,
        }
        outputs |= {"_line": f"CASE WHEN {reason} IS NOT NULL THEN line END", "_file_id": "file_id"}
        outputs |= {
            "_partition": f"CASE WHEN {reason} IS NULL THEN {partition} END",
            "_time": f"CAST({own} AS TIMESTAMP)",
        }
        return layers.select(outputs)

    def _misdated(self, moment: str, label: str) -> str:
        """The CASE branches for a record that has no partition to go to."""
        earliest = self.descriptor.earliest.isoformat()
        shown = f"concat({label}, ': ', date_format({moment}, 'yyyy-MM-dd HH:mm:ss')"
        return (
            f"WHEN {moment} IS NULL THEN CASE WHEN dated IS NULL THEN"
            f" coalesce(concat({label}, ': the time is empty'), {text(NO_DATE)}) END"
            f" WHEN {moment} < CAST('{earliest} 00:00:00' AS TIMESTAMP)"
            f" THEN {shown}, ' is before {earliest}')"
            f" WHEN {moment} > horizon THEN {shown}, ' is in the future')"
        )
