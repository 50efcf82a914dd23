"""Timestamps in Parquet's old form, INT96, which is the only one that Hive 3.1 reads or writes.

Hive takes a timestamp for a time in its JVM's zone, writes that instant in UTC, and notes the zone in
the file. It shifts nothing in a file that Arrow wrote.
"""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def writer_zone(file: pq.ParquetFile) -> str | None:
    """The zone that a file's timestamps were shifted from, if any were."""
    zone = (file.metadata.metadata or {}).get(b"writer.time.zone")
    if not zone or not any(column.physical_type == "INT96" for column in file.schema):
        return None
    # Java's GMT+08:00 is Arrow's +08:00.
    return re.sub(r"^(?:GMT|UTC)(?=[+-]\d\d:)", "", zone.decode())


def shifted_back(values: pa.Array, zone: str) -> pa.Array:
    """The values with each timestamp, at any depth, as the local time that Hive was given."""
    kind = values.type
    if pa.types.is_timestamp(kind):
        return pc.local_timestamp(values.cast(pa.timestamp(kind.unit, zone)))
    if pa.types.is_struct(kind):
        fields = [shifted_back(field, zone) for field in values.flatten()]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=values.is_null())
    if pa.types.is_map(kind):
        keys = shifted_back(values.keys, zone)
        items = shifted_back(values.items, zone)
        return pa.MapArray.from_arrays(values.offsets, keys, items, kind, mask=values.is_null())
    if pa.types.is_list(kind):
        items = shifted_back(values.values, zone)
        return pa.ListArray.from_arrays(values.offsets, items, kind, mask=values.is_null())
    return values
