"""The descriptor file. Attribute docstrings become the JSON Schema's descriptions."""

from __future__ import annotations

import codecs
import json
import os
import re
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator

from honeyhouse import config
from honeyhouse.config import Documented, Duration, OneOrMore
from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats import FORMATS, web
from honeyhouse.descriptors.formats.base import RecordFormat
from honeyhouse.descriptors.people import Mark
from honeyhouse.hiveql.tables import INTERNAL

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[tuple(FORMATS)]


def known_encoding(name: str) -> str:
    """Python's own name for an encoding. Raises ValueError if there is none such."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(
            f'there is no encoding "{name}". Use a name such as utf-8, gbk or latin-1.'
        ) from None


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return text


def _file_date(pattern: str) -> str:
    if not all(pattern.count(part) == 1 for part in ("yyyy", "MM", "dd")):
        raise ValueError("it must have yyyy, MM and dd once each, and may have HH")
    return pattern


def table_name(name: str) -> str:
    """A descriptor's `table`, in lower case. Raises ValueError if it cannot name one."""
    name = name.strip().lower().removeprefix("default.")
    if not re.fullmatch(rf"(?!{INTERNAL})[a-z0-9]\w{{0,63}}(\.\w{{1,64}})?", name, re.ASCII):
        raise ValueError(
            f'"{name}" cannot name a table. Write NAME or DATABASE.NAME, in letters, digits and _.'
        )
    return name


def _partition_column(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z]\w{0,63}", name, re.ASCII):
        raise ValueError(f'"{name}" cannot name a partition column. Use letters, digits and _.')
    return name.lower()


class _SharedKeys(Documented):
    """The keys that a descriptor may give for all versions, and a version for itself."""

    array_splitter: str | None = pydantic.Field(default=None, min_length=1)
    """Between fields. The default is a tab, or for csv a comma."""
    second_array_splitter: str | None = pydantic.Field(default=None, min_length=1)
    """Between the items of an array field. The default is a comma."""
    array_splitter_type: Literal["string", "char"] | None = None
    """With char, a splitter such as "001" is a character's decimal code."""
    null: OneOrMore[str] = ()
    """Texts that stand for NULL, such as \\N and NULL."""


class Version(_SharedKeys):
    """One format that the log has had."""

    type: FormatName
    ref: tuple[Field, ...] = ()
    """The fields."""
    when: dict[str, str | bool] = {}
    """The version fits only records whose fields have these values."""
    log_format: Annotated[str, BeforeValidator(lambda v: "".join(v) if isinstance(v, list) else v)] | None = (
        None
    )
    """For nginx: the format as in nginx.conf, or combined."""
    pattern: str | None = None
    """For regex: a Java regular expression for the whole record, with a group for each field."""
    connection: str | None = None
    """For database: a name under connections in warehouse.yaml."""
    table: str | None = None
    """For database: the table to read, unless query is given."""
    query: str | None = None
    """For database: a SELECT in the database's own SQL. It may use {{ ds }}, as a task does."""
    mode: Literal["append", "snapshot"] = "snapshot"
    """Whether a load adds to the table, or takes the place of the last one.

    The default is snapshot for a database, and append for files.
    """
    cursor: str | None = None
    """For append: a column that does not fall from one row to the next. The default is the first field."""
    key: OneOrMore[str] = ()
    """For append: the columns that identify a row. A row that is pulled again replaces its old self."""
    start: OneOrMore[Annotated[str, AfterValidator(web.start_url)]] = ()
    """For web: sitemaps, feeds or pages. No other host than theirs is asked."""
    rate: float = pydantic.Field(default=2, gt=0)
    """For web: the most requests a second to each host."""
    max_pages: int = pydantic.Field(default=10_000, gt=0)
    """For web: the most pages that one pull asks for. The rest are left for the next."""
    timeout: Duration = timedelta(hours=1)
    """For web: how long one pull may take. The rest is left for the next."""
    header: bool | None = None
    """Whether columns go by a header's names. By default, a csv file's do if it has a header."""
    skip_lines: int = pydantic.Field(default=0, ge=0)
    """Lines to skip at the start of each file."""
    extra_fields: Literal["reject", "warn", "ignore"] = "reject"
    """What to do with fields that the version lacks. warn is for whole columns of a delimited file."""
    escape: Literal["\\"] | None = None
    """For csv: a backslash stands before a quote or a separator in a value, as Spark and MySQL write it."""
    sheet: str | None = None
    """For a workbook: the sheet's name, or its number from 1. By default, the first with the header."""
    records: str | None = None
    """For json: the key of the list of records, in a file that is one object."""
    decimal_mark: Literal[".", ","] | None = None
    """For csv and custom. By default, what each file's first lines show."""
    day_first: bool | None = None
    """For csv and custom: whether 01/02/2024 is in February. By default, what a file's first lines show."""

    @pydantic.model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name, each in FORMATS.items():
            if each.required_key and (self.type == name) != self.given(each.required_key):
                raise ValueError(f'"{each.required_key}" and the type {name} go together')
        origins = [each for each in (self.table, self.query) if each]
        if len(origins) != (1 if self.format.is_pulled else 0):
            raise ValueError('the type database takes either "table" or "query"')
        if self.header and not self.format.is_delimited:
            names = sorted(name for name, each in FORMATS.items() if each.is_delimited)
            raise ValueError(f'"header" is for the types {" and ".join(names)}')
        if self.extra_fields == "warn" and not self.format.is_delimited:
            raise ValueError(f'the type {self.type} has no columns to warn of. Use "ignore"')
        if self.escape and not self.format.is_quoted:
            raise ValueError('"escape" is for the type csv')
        if self.records and not self.format.is_json:
            raise ValueError('"records" is for the type json')
        if self.key and not (self.format.is_pulled and self.mode == "append"):
            raise ValueError('"key" is for the type database, with "mode": "append"')
        if not self.read_fields and self.format.needs_fields:
            raise ValueError('"ref" must list the fields')
        if any(field.name is None for field in self.ref):
            raise ValueError('each field in "ref" needs a "name"')
        return self

    @property
    def format(self) -> RecordFormat:
        """The entry in `FORMATS` that reads this version's records."""
        return FORMATS[self.type]

    @property
    def goes_by_header(self) -> bool:
        """Whether a file's header, if it has one, says where the fields are."""
        return self.format.looks_for_header if self.header is None else self.header

    @property
    def read_fields(self) -> tuple[Field, ...]:
        """The fields that are read from the record, not only computed."""
        inner = (field for field in self.ref if not field.wrapper)
        return tuple(field for field in inner if field.expr is None or field.aliases)

    @property
    def key_columns(self) -> tuple[str, ...]:
        """The database's columns that `key` names, in lower case, as a pulled file has them."""
        return tuple(self.column_of(name).lower() for name in self.key)

    def column_of(self, name: str) -> str:
        """The database's name for a field. Any other name is taken to be the database's already."""
        renamed = (field for field in self.read_fields if field.name == name and field.aliases)
        return next((field.aliases[0] for field in renamed), name)


class Sample(Documented):
    """A line and what it must become. `honeyhouse check` tries it."""

    line: str
    """The record, with any header lines before it."""
    row: dict[str, Any] = {}
    """The values that some columns must have."""
    reject: str | None = None
    """The line must be rejected, with this text in the reason."""
    date: str | None = None
    """The load's --date, for a row that has none of its own."""


class Descriptor(_SharedKeys):
    """How a raw log becomes a table."""

    json_schema: str | None = pydantic.Field(default=None, alias="$schema")
    description: str = ""
    table: Annotated[str, AfterValidator(table_name)] | None = None
    """The table's name, with or without a database. The default is the file's."""
    sources: dict[str, Version] = pydantic.Field(min_length=1)
    """The versions, by name. Each record takes the first that fits it."""
    record_start: Annotated[str, AfterValidator(_pattern)] | None = None
    """A regular expression for the start of each record, for logs whose records span lines."""
    wrapper: Literal["docker", "kubernetes", "compose"] | None = None
    """What wrapped each line of a container's log. The versions read the line inside."""
    mode: Literal["append", "snapshot"] = "append"
    """For files: with snapshot, each delivery takes the place of the last."""
    file_date: Annotated[str, AfterValidator(_file_date)] | None = None
    """A date pattern, such as yyyy-MM-dd, to find in a file's name. It stands for --date.

    One with a /, such as dt=yyyy-MM-dd/, is looked for in the file's whole path.
    """
    partition: Literal["day", "hour", "none"] = "day"
    partition_column: OneOrMore[Annotated[str, AfterValidator(_partition_column)]] = ()
    """The name of the day's column, in place of ds. A second one is the hour's, in place of hr.

    Three are the year's, the month's and the day's, and a fourth is then the hour's.
    """
    partition_format: Literal["yyyy-MM-dd", "yyyyMMdd"] = "yyyy-MM-dd"
    """How the day's column spells the day."""
    encoding: Annotated[str, AfterValidator(known_encoding)] = "utf-8"
    max_rejects: float = pydantic.Field(default=0.05, ge=0, le=1)
    """The share of a file that may be rejected, once it has more than 10 rejects."""
    earliest: Annotated[date, BeforeValidator(lambda v: f"{v}-01-01" if len(str(v)) == 4 else v)] = date(
        1990, 1, 1
    )
    """A partitioning time before this rejects its record."""
    grace: Duration = timedelta(hours=6)
    """How long after a period's end a scheduled run waits for the period to be complete."""
    inbox: OneOrMore[Annotated[str, pydantic.Field(min_length=1)]] = ()
    """Globs, from the project's folder, of the files that Airflow loads. {origin} matches a server's name."""
    quiet_after: Duration | None = None
    """Alert when nothing new has been loaded for so long. With an inbox, one period plus grace by default."""
    samples: tuple[Sample, ...] = ()

    @pydantic.model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        web.check_descriptor(self)
        if self.inbox and any(version.format.is_pulled for version in self.sources.values()):
            raise ValueError('a source of type database is pulled, and has no "inbox"')
        if self.given("mode") and any(version.format.is_pulled for version in self.sources.values()):
            raise ValueError('a source of type database has its "mode" in its version')
        return self

    @property
    def tolerated_rejects(self) -> float:
        """`max_rejects`. A page that fails keeps its earlier row, so by default any share of them may."""
        is_web = any(version.start for version in self.sources.values())
        return 1 if is_web and not self.given("max_rejects") else self.max_rejects

    @pydantic.model_validator(mode="after")
    def _skips_alike(self) -> Self:
        if len({version.skip_lines for version in self.sources.values()}) > 1:
            raise ValueError('"skip_lines" holds for every file, so all versions must have the same')
        for key in ("sheet", "records"):
            if len({getattr(version, key) for version in self.sources.values()} - {None}) > 1:
                raise ValueError(f'"{key}" holds for every file, so versions cannot differ in it')
        return self

    @pydantic.model_validator(mode="after")
    def _names_its_partitions(self) -> Self:
        most = len(self.partition_patterns)
        if len(self.partition_column) > most:
            raise ValueError(
                f'"partition_column" names more columns than "partition": "{self.partition}" has'
            )
        if len(set(self.partition_columns)) < most:
            raise ValueError('"partition_column" gives two columns one name')
        if self.partition_patterns[:1] == ("yyyy",) and "partition_format" in self.model_fields_set:
            raise ValueError('"partition_format" is for a day in one column, and this one is in three')
        return self

    @property
    def partition_columns(self) -> tuple[str, ...]:
        """The names of the table's partition columns."""
        return (*(self.partition_column or ["ds"]), "hr")[: len(self.partition_patterns)]

    @property
    def partition_patterns(self) -> tuple[str, ...]:
        """The date pattern of each partition column."""
        if self.partition == "none":
            return ()
        day = ("yyyy", "MM", "dd") if len(self.partition_column) >= 3 else (self.partition_format,)
        return (*day, "HH") if self.partition == "hour" else day

    @pydantic.model_validator(mode="after")
    def _has_its_wrapper(self) -> Self:
        if not self.wrapper and any(field.wrapper for field in self.fields):
            raise ValueError('a field reads the wrapper, so the descriptor must name its "wrapper"')
        return self

    @property
    def sheet(self) -> str | None:
        """The sheet to read of a workbook, if a version names one."""
        return next((version.sheet for version in self.sources.values() if version.sheet), None)

    @property
    def records(self) -> str | None:
        """The key of a JSON file's list of records, if a version names one."""
        return next((version.records for version in self.sources.values() if version.records), None)

    @property
    def files_are_snapshots(self) -> bool:
        """Whether each delivery of files takes the place of the last."""
        files = (version for version in self.sources.values() if not version.format.is_pulled)
        return self.mode == "snapshot" or any(
            each.given("mode") and each.mode == "snapshot" for each in files
        )

    @property
    def has_own_dates(self) -> bool:
        """Whether rows go to the partition of a time of their own, and not to that of their load."""
        return any(field.type == "time" for field in self.fields)

    def null_markers(self, version: Version, field: Field) -> tuple[str, ...]:
        """The texts that stand for NULL in a field: its own, or else its version's, or else the file's."""
        return next((each.null for each in (field, version) if each.given("null")), self.null)

    @property
    def fields(self) -> list[Field]:
        """Those of every version, and the members of each."""
        fields = [field for version in self.sources.values() for field in version.ref]
        for field in fields:
            fields += (member for _, member in field.members)
        return fields

    @property
    def marks(self) -> list[Mark]:
        """The columns that identify people. A mark in one version holds for all that have the column."""
        fields = (field for version in self.sources.values() for field in version.ref)
        return sorted({mark for field in fields for mark in field.marks()})

    @property
    def masked_columns(self) -> list[str]:
        """The marked columns whose field is read and then changed by an `expr`, as an address is masked."""
        changed = {str(field.name).lower() for field in self.fields if field.expr and field.aliases}
        return sorted(changed.intersection(mark.column for mark in self.marks))

    @property
    def expressions(self) -> list[str]:
        return [field.expr for field in self.fields if field.expr]

    def splitter(self, version: Version) -> str:
        default = version.format.default_separator
        return self._unescaped(version, version.array_splitter or self.array_splitter or default)

    def item_splitter(self, version: Version) -> str:
        return self._unescaped(version, version.second_array_splitter or self.second_array_splitter or ",")

    def _unescaped(self, version: Version, text: str) -> str:
        if (version.array_splitter_type or self.array_splitter_type) == "char" and text.isdecimal():
            return chr(int(text[-5:]))
        return re.sub(
            r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})|\\([0-3][0-7]{2})|\\t",
            lambda match: chr(int(match[3], 8) if match[3] else int(match[1] or match[2] or "9", 16)),
            text,
        )

    @property
    def is_dated_by_folder(self) -> bool:
        """Whether `file_date` is found in the folders of a file's path."""
        return "/" in (self.file_date or "")

    def date_in(self, path: str) -> str | None:
        """The day or the hour that `file_date` finds in a file's name or path, as `--date` spells it."""
        name = os.path.abspath(path) if self.is_dated_by_folder else os.path.basename(path)
        pattern = re.escape((self.file_date or "").replace("'", ""))
        for part in ("yyyy", "MM", "dd", "HH"):
            pattern = pattern.replace(part, f"(?P<{part[0]}>[0-9]{{{len(part)}}})", 1)
        if not self.file_date or not (found := re.search(f"(?<![0-9]){pattern}", name)):
            return None
        return f"{found['y']}-{found['M']}-{found['d']}" + (
            f"T{found['H']}" if "HH" in self.file_date else ""
        )

    def parsing_keys(self) -> str:
        """All that decides how a record is parsed, and nothing else, as text."""
        inert = {
            "json_schema",
            "description",
            "table",
            "max_rejects",
            "grace",
            "inbox",
            "quiet_after",
            "samples",
            "mode",
        }
        # Only the keys that were written count, so a release that adds a key changes no descriptor's text.
        return json.dumps(_undescribed(self.model_dump(mode="json", exclude=inert, exclude_unset=True)))


def _undescribed(value: Any) -> Any:
    if isinstance(value, list):
        return [_undescribed(item) for item in value]
    if isinstance(value, dict):
        return {k: _undescribed(v) for k, v in value.items() if k != "description" or isinstance(v, dict)}
    return value


def read_descriptor(text: str, file: str) -> Descriptor:
    """The descriptor in a file's text. Each fault is reported with its line."""
    return config.validate(Descriptor, config.parse_json(text, file), text, file)
