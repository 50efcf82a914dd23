"""Parquet files, and tables in memory, as records whose cells are already split."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import time, timedelta
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from honeyhouse.descriptors.model import Descriptor
from honeyhouse.descriptors.records import Fit, Layout
from honeyhouse.errors import LoadError, UsageError
from honeyhouse.hiveql import plain
from honeyhouse.ingest import cells, layout, quoted

_BATCH_ROWS = 16384
# What pandas calls an index that has no name.
_UNNAMED_INDEX = "__index_level_"
# In a stored file's metadata: the numbers of the rows that were erased.
_ERASED = b"honeyhouse.erased"


class ArrowStream(Protocol):
    """Rows in memory: an Arrow table, or a DataFrame of pandas or Polars."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def saved(source: str | os.PathLike[str] | ArrowStream, folder: Path) -> str:
    """The path of a file to load. An Arrow table or a DataFrame is first written into the folder."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    earlier = len(list(folder.iterdir()))
    path = folder / (f"table-{earlier + 1}.parquet" if earlier else "table.parquet")
    try:
        table = pa.table(source)
        table = table.cast(pa.schema(map(_writable, table.schema)))
        # The same rows must give the same bytes, by which a file is recognised.
        pq.write_table(table.replace_schema_metadata().combine_chunks(), path)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UsageError(
            f"a {type(source).__name__} cannot be loaded: {error}",
            remedy="Give a path, an Arrow table, or a DataFrame whose columns each have one type.",
        ) from None
    return str(path)


def _writable(field: pa.Field) -> pa.Field:
    """A field in a type that Arrow can write as Parquet. That of Polars' categories is none."""
    kind = field.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return field.with_type(pa.dictionary(kind.index_type, pa.large_string()))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_writable, kind)))
    if pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(_writable(kind.value_field)))
    return field


@contextmanager
def opened(stream: IO[bytes]) -> Iterator[pq.ParquetFile]:
    """A Parquet file whose faults are a load's."""
    try:
        yield pq.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise LoadError(f"it is a damaged Parquet file: {error}", remedy="Fetch it again.") from None


class Numbering:
    """Gives a file's rows the numbers that they had before any was `erased`."""

    def __init__(self, stream: IO[bytes]) -> None:
        with opened(stream) as file:
            self.erased: list[int] = json.loads((file.metadata.metadata or {}).get(_ERASED, b"[]"))
        self._rows_before_each = np.array(self.erased, np.int64) - np.arange(1, len(self.erased) + 1)
        self._given = 0

    def next(self, count: int) -> pa.Array:
        """The numbers of the next rows."""
        positions = np.arange(self._given, self._given + count)
        self._given += count
        return pa.array(positions + 1 + np.searchsorted(self._rows_before_each, positions, side="right"))


def blank(stream: IO[bytes], copy: IO[bytes], numbers: Collection[int]) -> None:
    """Copy a file without the rows of some numbers."""
    numbering = Numbering(stream)
    going = pa.array(list(numbers), pa.int64())
    with opened(stream) as file:
        metadata = {_ERASED: json.dumps(sorted({*numbering.erased, *numbers}))}
        schema = pa.schema(map(_without_dictionaries, file.schema_arrow), metadata)
        with pq.ParquetWriter(copy, schema) as writer:
            for batch in file.iter_batches(_BATCH_ROWS):
                stays = pc.invert(pc.is_in(numbering.next(len(batch)), going))
                writer.write_batch(batch.cast(schema).filter(stays))


def _without_dictionaries(field: pa.Field) -> pa.Field:
    """A dictionary is written whole, with the values that no row has any more."""
    kind = field.type
    if pa.types.is_dictionary(kind):
        return field.with_type(kind.value_type)
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_without_dictionaries, kind)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(_without_dictionaries(kind.value_field)))
    return field


def columns_of(table: pa.Table, whole: frozenset[str] = frozenset()) -> list[tuple[str, pa.Array]]:
    """A table's columns by name. A struct gives its members, as `user.id`, unless `whole` has its name."""
    found = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_struct(column.type) and layout.plain_name(name) not in whole:
            found += columns_of(pa.table({name: column}).flatten(), whole)
        elif not name.startswith(_UNNAMED_INDEX):
            found.append((name, column.combine_chunks()))
    return found


def records(stream: IO[bytes], descriptor: Descriptor) -> Iterator[tuple[Layout, pa.Array, pa.Array]]:
    """Batches of rows: their layout, each row as one text for a reject to show, and its cells."""
    whole = frozenset(
        layout.plain_name(name)
        for version in descriptor.sources.values()
        for field in version.read_fields
        for name in field.aliases or [str(field.name)]
    )
    with opened(stream) as file:
        names = [name for name, _ in columns_of(file.schema_arrow.empty_table(), whole)]
        found = layout.of_columns(descriptor, names)
        read = {at for _, fit in found if isinstance(fit, Fit) for at in fit.positions}
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            columns = columns_of(pa.Table.from_batches([batch]), whole)
            texts = [
                texts_of(column) if at in read else pa.nulls(len(batch), pa.string())
                for at, (_, column) in enumerate(columns)
            ]
            yield found, _joined(texts), quoted.as_lists(texts)


def texts_of(column: pa.Array) -> pa.Array:
    """A column as text. NaN is NULL, as pandas means it, and a nested value is JSON."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return texts_of(column.dictionary_decode())
    if pa.types.is_timestamp(kind):
        texts = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        texts = pc.replace_substring(texts, ".000000", "")
        return pc.binary_join_element_wise(texts, "Z", "") if kind.tz else texts
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(column), None, column).cast(pa.string())
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    if is_text or pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind):
        return column.cast(pa.string())
    return pa.array([_text(value) for value in plain.values(column)], pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return plain.to_json(_printable(value), finite=True)
    return None if value is None else cells.text_of(value)


def _printable(value: Any) -> Any:
    """A nested value without the types that Hive lacks."""
    if isinstance(value, list):
        return [_printable(item) for item in value]
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return cells.text_of(value) if isinstance(value, time | timedelta) else value


def _joined(columns: Sequence[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*columns, ",", null_handling="replace")
