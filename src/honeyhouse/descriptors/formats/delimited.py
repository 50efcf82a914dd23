"""The types `custom` and `csv`, whose fields lie between separators."""

from __future__ import annotations

import csv
from typing import TYPE_CHECKING

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.formats.base import (
    Extraction,
    RecordFormat,
    SerDe,
)
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.quoting import regex, text

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version

W3C_FIELDS = "#Fields:"
ZEEK_FIELDS = "#fields\t"
# In a SerDe's table, the column that takes whatever follows the last field.
_EXTRA = "hh_extra"


class CustomFormat(RecordFormat):
    """Fields between separators, with no quoting. They go by position, or by a header's names."""

    is_delimited = True
    header_marks: tuple[str, ...] = (W3C_FIELDS, ZEEK_FIELDS)
    resaved_as: str | None = "csv"

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        assert fit
        cells = f"split({line}, {text(regex(fit.separator))})"
        if fit.quoted:
            # The reader has already split the records that have quotes.
            cells = f"CASE WHEN {line} IS NOT NULL THEN coalesce(cells, {cells}) END"
        cells = layers.let(cells)
        texts = [_cell(cells, position, fit) for position in fit.positions]
        fits = f"size({cells}) {'>=' if version.extra_fields == 'ignore' else '='} {fit.width}"
        if fit.quoted:
            # Spreadsheets pad short rows with separators.
            fits = f"if({fits}, true, size({cells}) > {fit.width} AND {line} RLIKE {text(_padding(fit))})"
        elif fit.separator == " ":
            fits = f"if({fits}, true, size(split(rtrim({line}), ' ')) = {fit.width})"
        return Extraction(version.read_fields, texts, layers.let(fits), _miscounted(cells, version, fit))

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        separator = descriptor.splitter(version)
        if len(separator.encode()) > 1:
            # The SerDes would silently use its first byte.
            return SerDe.of_lines()
        names = [str(each.name).lower() for each in version.read_fields]
        tests = [f"{quoting.name(names[-1])} IS NOT NULL"]
        if version.extra_fields == "reject":
            tests.append(f"coalesce({_EXTRA}, '') = ''" if self.is_quoted else f"{_EXTRA} IS NULL")
        if version.goes_by_header:
            # Spark reads a header as a row, whatever the table's properties say.
            titles = ", ".join(text(each.lower()) for each in (names[0], *version.read_fields[0].aliases))
            tests.append(f"lower(regexp_replace({quoting.name(names[0])}, '^\ufeff', '')) NOT IN ({titles})")
        if self.is_quoted:
            name = "OpenCSVSerde"
            # CSV has no escape character, and this SerDe's default is the backslash.
            properties = {"separatorChar": separator, "escapeChar": "\x1b"}
        else:
            name = "lazy.LazySimpleSerDe"
            properties = {
                "field.delim": separator,
                # A load keeps \N as text, so the mark for NULL is one that no log has.
                "serialization.null.format": "hh_null",
                "serialization.encoding": descriptor.encoding.removesuffix("-sig"),
            }
        return SerDe(name, properties, [*names, _EXTRA], names, " AND ".join(tests))


class CsvFormat(CustomFormat):
    """CSV as programs and spreadsheets write it: with quotes, any usual separator, and perhaps a header."""

    default_separator = ","
    other_separators = (",", "\t", ";", "|")
    is_quoted = True
    looks_for_header = True
    resaved_as = None

    def split(self, line: str, separator: str) -> list[str]:
        if len(separator) > 1 or '"' not in line:
            return line.split(separator)
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return []


class ParquetFormat(CsvFormat):
    """Parquet files. Their reader gives each row's cells, and the columns' names as a header would."""

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        raise ProjectError("Hive reads Parquet by itself", remedy="Make a table that is STORED AS PARQUET.")


def _cell(cells: str, position: int | None, fit: Fit) -> str:
    if position is None:
        return "string(NULL)"
    return f"trim({cells}[{position}])" if fit.padded else f"{cells}[{position}]"


def _miscounted(cells: str, version: Version, fit: Fit) -> str:
    """The reason for a record with another number of fields. It names the first one that is missing."""
    pairs = zip(fit.positions, version.read_fields, strict=True)
    names = {position: each.name for position, each in pairs if position is not None}
    lacking = " ".join(
        f"WHEN size({cells}) <= {position} THEN {text(f', so {names[position]} is missing')}"
        for position in sorted(names)
    )
    reason = f"concat(size({cells}), ' fields found, {fit.width} expected', CASE {lacking} ELSE '' END)"
    return misses.of_count(f"size({cells})", fit.width, reason)


def _padding(fit: Fit) -> str:
    """A pattern for a record whose values past the expected ones are all empty."""
    separator = regex(fit.separator)
    value = f'(?:"[^"]*")*[^"{separator}]*'
    return f"^{value}(?:{separator}{value}){{{min(fit.width - 1, 999)}}}(?:{separator})+$"
