"""Raw HiveQL on a real Hive, answered in the form that `Embedded.answer` gives."""

import json
import re
from decimal import Decimal
from uuid import uuid4

import numpy
from TCLIService import ttypes

from honeyhouse.hiveql import ddl
from tests.hiveql.embedded import COLUMNS, as_json

# Row mode is the reference. Vectorized Hive disagrees with it, and so with itself, on odd values.
SETTINGS = {
    "hive.default.nulls.last": "false",
    "hive.vectorized.execution.enabled": "false",
    "hive.ppd.remove.duplicatefilters": "false",
    "hive.strict.checks.type.safety": "false",
    "hive.query.result.fileformat": "SequenceFile",
    "hive.parquet.date.proleptic.gregorian.default": "true",
}
_NESTED = ("array", "map", "struct")


class LiveHive:
    def __init__(self, cursor, edges_file, zone="UTC"):
        self.cursor, self.database = cursor, f"differential_{uuid4().hex}"
        for name, value in (SETTINGS | {"hive.local.time.zone": zone}).items():
            cursor.execute(f"SET {name}={value}")
        cursor.execute(f"CREATE DATABASE {self.database}")
        cursor.execute(f"USE {self.database}")
        cursor.execute(
            f"CREATE EXTERNAL TABLE edges {ddl.column_list(COLUMNS)} STORED AS PARQUET LOCATION '{edges_file.parent.as_uri()}'"
        )

    def close(self):
        self.cursor.execute(f"DROP DATABASE {self.database} CASCADE")

    def answer(self, sql):
        self.cursor.execute(sql)
        # PyHive's description leaves out precisions and lengths.
        request = ttypes.TGetResultSetMetadataReq(self.cursor._operationHandle)
        columns = self.cursor._connection.client.GetResultSetMetadata(request).schema.columns
        kinds = [_type(column.typeDesc.types[0].primitiveEntry) for column in columns]
        return kinds, [list(map(_value, row, kinds)) for row in self.cursor.fetchall()]


def _type(entry):
    name = ttypes.TTypeId._VALUES_TO_NAMES[entry.type].removesuffix("_TYPE").lower()
    sizes = entry.typeQualifiers.qualifiers if entry.typeQualifiers else {}
    return f"{name}({','.join(str(sizes[key].i32Value) for key in sorted(sizes))})" if sizes else name


def _value(value, kind):
    if value is not None and kind in _NESTED:
        # Hive leaves a map's keys unquoted unless they are text.
        quoted = re.sub(r'"(?:[^"\\]|\\.)*"|(-?[\w.]+):', lambda m: f'"{m[1]}":' if m[1] else m[0], value)
        return json.loads(quoted, parse_float=Decimal, parse_constant=str, strict=False)
    if value is not None and kind == "float":
        # Java 17 writes some floats with more digits than they need.
        return as_json(float(str(numpy.float32(value))))
    if value is not None and kind.startswith("char"):
        return value.ljust(int(kind[5:-1]))
    return as_json(value)
