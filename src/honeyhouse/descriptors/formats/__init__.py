"""The formats that a log may have: one entry for each `type` of a descriptor's version.

Validation, the JSON Schema, the reader, the compiler, `ddl --location` and `infer` all go by this table.
`base.RecordFormat` says what an entry provides.
"""

from honeyhouse.descriptors.formats.base import RecordFormat
from honeyhouse.descriptors.formats.delimited import CsvFormat, CustomFormat, ParquetFormat
from honeyhouse.descriptors.formats.json_lines import DatabaseFormat, JsonFormat
from honeyhouse.descriptors.formats.logfmt import LogfmtFormat
from honeyhouse.descriptors.formats.nginx import NginxFormat
from honeyhouse.descriptors.formats.patterns import RegexFormat
from honeyhouse.descriptors.formats.text import TextFormat
from honeyhouse.descriptors.formats.web import WebFormat

FORMATS: dict[str, RecordFormat] = {
    "custom": CustomFormat(),
    "nginx": NginxFormat(),
    "regex": RegexFormat(),
    "json": JsonFormat(),
    "csv": CsvFormat(),
    "parquet": ParquetFormat(),
    "logfmt": LogfmtFormat(),
    "text": TextFormat(),
    "database": DatabaseFormat(),
    "web": WebFormat(),
}
