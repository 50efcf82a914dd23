"""A descriptor as one SELECT over raw records. `records` says what the SELECT gives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from honeyhouse.descriptors import formats
from honeyhouse.descriptors.layers import Layers, first
from honeyhouse.descriptors.model import Descriptor, Version
from honeyhouse.descriptors.records import NO_DATE, RECORDS, REJECT_COLUMNS, Fit, Layout
from honeyhouse.descriptors.values import Row
from honeyhouse.errors import ProjectError, SqlError, suggest
from honeyhouse.hiveql import types
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import Catalog
from honeyhouse.hiveql.quoting import text
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import Grain

_CATALOG = Catalog({RECORDS.name: RECORDS}, intrinsics=True)
_PARTITION_PATTERNS = {Grain.DAY: "'ds='yyyy-MM-dd", Grain.HOUR: "'ds='yyyy-MM-dd'/hr='HH"}


class VersionError(ProjectError):
    """A fault in one version of a descriptor, which `version` names."""

    version: str = ""


@dataclass(frozen=True)
class _Attempt:
    """One version tried on a record. `shaped` says that only its values can be at fault."""

    name: str
    row: Row
    shaped: str
    misfit: str
    fault: str
    fits: str


class Compiler:
    def __init__(self, name: str, descriptor: Descriptor, zone: str) -> None:
        self.name = name
        self.descriptor = descriptor
        self.zone = zone
        self._queries: dict[Layout, Query] = {}

    @property
    def plain_layout(self) -> Layout:
        """The layout of a file that has no header, and the separators that were declared."""
        return tuple(
            (name, Fit(self.descriptor.splitter(version), count, tuple(range(count))))
            for name, version in self.descriptor.sources.items()
            if version.is_delimited and (count := len(version.read_fields))
        )

    @cached_property
    def table(self) -> Table:
        found: dict[str, types.Type] = {}
        for attempt in self._attempts(Layers(), self.plain_layout):
            for name, value in attempt.row.values.items():
                known = found.get(name, value.type)
                if known != value.type and not (known.is_numeric and value.type.is_numeric):
                    raise ProjectError(f'"{name}" is {known} in one version and {value.type} in another')
                found[name] = types.common([known, value.type])
        columns = (*(Column(*pair) for pair in found.items()), Column("log_version", types.STRING))
        table = Table.by_period(self.name, columns, Grain(self.descriptor.partition))
        for reserved in ("log_version", *(column.name for column in table.partition_by)):
            if reserved in found:
                raise ProjectError(
                    f'the column "{reserved}" is added for you', remedy='Give the field another "name".'
                )
        return table

    @property
    def rejects(self) -> Table:
        return Table(f"{self.name}_rejects", REJECT_COLUMNS)

    def query(self, layout: Layout) -> Query:
        if layout not in self._queries:
            try:
                self._queries[layout] = bind_sql(self._sql(layout), _CATALOG)
            except SqlError as error:
                # Its line is one of the generated SQL, which means nothing to the user.
                raise SqlError(error.cause, remedy=error.remedy) from None
        return self._queries[layout]

    def _attempts(self, layers: Layers, layout: Layout) -> list[_Attempt]:
        attempts: list[_Attempt] = []
        line = layers.let("CASE WHEN problem IS NULL THEN line END")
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
        found = formats.extract(layers, self._spanning(version), line, fit)
        habits = fit.habits if isinstance(fit, Fit) and version.type == "csv" else None
        row = Row(layers, self.zone, self.descriptor.item_splitter(version), habits)
        for field, raw in zip(found.fields, found.texts, strict=True):
            row.add(str(field.name), field, raw, in_json=version.is_json)
        for field in version.ref:
            if field.expr is not None:
                row.compute(field)
        shaped, misfit = found.fits, found.misfit
        for key, wanted in version.when.items():
            if key.lower() not in row.values:
                raise ProjectError(
                    f'"when" names "{key}", which is no field', remedy=suggest(key, row.values)
                )
            value = str(wanted).lower() if isinstance(wanted, bool) else wanted
            misfit = f"if({shaped}, {text(f'{key}: no version is for its value')}, {misfit})"
            shaped = f"{shaped} AND {row.values[key.lower()].text} = {text(value)}"
        shaped = layers.let(f"coalesce({shaped}, false)")
        fault = layers.let(f"CASE WHEN {shaped} THEN {first([*row.reasons, 'string(NULL)'])} END")
        return _Attempt(name, row, shaped, misfit, fault, layers.let(f"{shaped} AND {fault} IS NULL"))

    def _spanning(self, version: Version) -> Version:
        """Where records span lines, a dot in the pattern matches a line break too."""
        if self.descriptor.record_start and version.pattern:
            return version.model_copy(update={"pattern": f"(?s){version.pattern}"})
        return version

    def _sql(self, layout: Layout) -> str:
        layers = Layers()
        attempts = self._attempts(layers, layout)

        def chosen(values: dict[str, str]) -> str:
            cases = " ".join(f"WHEN {a.fits} THEN {values[a.name]}" for a in attempts if a.name in values)
            return f"CASE {cases} END" if cases else "NULL"

        outputs = {}
        for column in self.table.columns[:-1]:
            values = {a.name: a.row.values[column.name].sql for a in attempts if column.name in a.row.values}
            outputs[column.name] = f"CAST({chosen(values)} AS {column.type})"
        outputs["log_version"] = version = layers.let(chosen({a.name: text(a.name) for a in attempts}))
        usable = [a for a in attempts if not isinstance(dict(layout).get(a.name), str)] or attempts
        no_fit = first(["problem", *(a.fault for a in attempts), usable[0].misfit])
        timed = {a.name: a.row.time for a in attempts if a.row.time}
        moment = layers.let(f"CAST({chosen({name: time[1] for name, time in timed.items()})} AS TIMESTAMP)")
        own = chosen({a.name: moment for a in attempts if a.row.own_time})
        reason = f"CASE WHEN {version} IS NULL THEN {no_fit} END"
        partition = "''"
        if self.table.grain is not Grain.NONE:
            label = chosen({name: text(time[0]) for name, time in timed.items()})
            reason = f"CASE WHEN {version} IS NULL THEN {no_fit} {self._misdated(moment, label)} END"
            partition = (
                f"date_format(coalesce({moment}, dated), {text(_PARTITION_PATTERNS[self.table.grain])})"
            )
        reason = layers.let(reason)
        outputs |= {"_file": "file", "_line_no": "line_no", "_reason": reason}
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
