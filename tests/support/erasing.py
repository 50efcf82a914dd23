"""A warehouse with people in it, and a search of every byte that it keeps."""

import gzip
import io
import zipfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.monitoring.status import status
from honeyhouse.workspace import Workspace

GONE = "zebulon"
MARKED = {
    "sources": {
        "v1": {
            "type": "custom",
            "ref": [
                {"name": "ts", "type": "time"},
                {"name": "who", "person": "user"},
                {"name": "n", "type": "int"},
            ],
        }
    }
}


def _decoded(content):
    """A file's bytes, and whatever they unpack to."""
    yield content
    if content.startswith(b"\x1f\x8b"):
        yield from _decoded(gzip.decompress(content))
    elif content.startswith(b"PAR1"):
        yield repr(pq.read_table(pa.BufferReader(content)).to_pydict()).encode()
    elif content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from map(archive.read, archive.namelist())


def holding(folder, value=GONE):
    """The files in a folder that have a value, in their names or anywhere in their bytes."""
    spellings = [value.encode(), value.encode("utf-16-le")]
    found = []
    for path in sorted(Path(folder).rglob("*")):
        name = str(path.relative_to(folder))
        contents = _decoded(path.read_bytes()) if path.is_file() else ()
        if value in name or any(each in content for content in contents for each in spellings):
            found.append(name)
    return found


def status_of(shop):
    with closing(Workspace(shop.root)) as workspace:
        return status(workspace.project(), workspace.ledger)


def counts(shop, source="events"):
    """A source's rows, rejects, skipped and erased, which with those expired are all its records."""
    [row] = [each for each in status_of(shop).tables if each.table == source]
    assert row.records == row.rows + row.rejects + row.skipped + row.expired + row.erased
    return row.rows, row.rejects, row.skipped, row.erased
