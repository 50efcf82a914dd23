"""The folders that the server and this process both see, through fsspec.

staging/OWNER/N/                 rows held aside
tables/TABLE/PARTITION/VERSION/  rows that a partition points at, or once did
retired/                         a note for each version that nothing points at any more
"""

from __future__ import annotations

import hashlib
import itertools
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from honeyhouse.engines import parquet
from honeyhouse.engines.hive import int96
from honeyhouse.errors import EngineError
from honeyhouse.hiveql import arrow
from honeyhouse.hiveql.tables import Column
from honeyhouse.processes import is_dead, this_process
from honeyhouse.storage import open_volume

# A query that began before a commit still reads the old files, and Hive takes a lost folder for empty.
RETIRED_SECONDS = 6 * 3600
# Whether a process on another host has died cannot be told.
ABANDONED_SECONDS = 7 * 86400

T = TypeVar("T")
R = TypeVar("R")


def at_once(call: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results of some calls to the storage, which mostly wait, made side by side."""
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(call, items))


class Storage:
    """Stages, places and removes folders of Parquet files.

    Paths are fsspec's. `on_abandoned` hears the id of each dead owner before its folder goes.
    `needs_int96` says whether the server reads timestamps only in that form.
    """

    def __init__(
        self, url: str, on_abandoned: Callable[[str], None], needs_int96: Callable[[], bool] = lambda: False
    ) -> None:
        self._volume = open_volume(url)
        self._files = self._volume.files
        self._translate_errors = self._volume.translate_errors
        self.root = self._volume.root
        self.hadoop_url = self._volume.hadoop_url
        self.id = uuid4().hex
        self._scratch = f"{self.root}/staging/{self.id}-{this_process().replace('@', '-')}"
        self._on_abandoned = on_abandoned
        self._needs_int96 = needs_int96
        self._numbers = itertools.count()
        self._swept: float | None = None

    def new_folder(self) -> str:
        """The name of a folder to stage in. Whoever writes there makes it."""
        with self._translate_errors():
            if self._swept is None or time.monotonic() > self._swept + 3600:
                self._sweep(RETIRED_SECONDS)
                self._swept = time.monotonic()
        return f"{self._scratch}/{next(self._numbers)}"

    def write(self, folder: str, batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...]) -> int:
        """Add a Parquet file of rows to a folder. Returns the number of rows."""
        with self._translate_errors():
            self._files.makedirs(folder, exist_ok=True)
            with self._files.open(f"{folder}/{uuid4().hex}.parquet", "wb") as file:
                return parquet.write(batches, columns, file, **self._write_options(columns))

    def _write_options(self, columns: tuple[Column, ...]) -> dict[str, bool]:
        # Asking about the server connects to it, which rows with no timestamp need not wait for.
        has_timestamps = any("timestamp" in str(column.type) for column in columns)
        return {
            "write_statistics": False,
            "use_deprecated_int96_timestamps": has_timestamps and self._needs_int96(),
        }

    def flatten_and_count(self, folder: str) -> int:
        """Count the rows that the server has written, and leave its files directly in the folder."""
        with self._translate_errors():
            self.expect(folder)
            found = self._data_files(folder)
            for at, path in enumerate(found):
                # Tez writes each part of a UNION ALL to a subfolder, where other readers do not look.
                if "/" in (name := path.removeprefix(f"{folder}/")):
                    found[at] = f"{folder}/{name.replace('/', '-')}"
                    self._files.mv(path, found[at])
            return sum(at_once(self._rows_in, found))

    def expect(self, folder: str) -> None:
        """Raise unless a folder that the server has made is here."""
        with self._translate_errors():
            if not self._volume.entries(folder.rpartition("/")[0]).keys() & {folder}:
                raise EngineError(
                    f"the server wrote to {folder}, but the storage has no such folder",
                    remedy="Both must see the same files: check storage, and location= in the engine's URL.",
                )

    def write_apart(
        self, folders: list[str], batches: Iterable[pa.RecordBatch], columns: tuple[Column, ...], key: str
    ) -> list[int]:
        """Write each row to the folder that its `key` numbers. Returns how many each has got."""

        def send(number: int) -> None:
            self._files.makedirs(folders[number], exist_ok=True)
            self._files.put_file(files[number], f"{folders[number]}/{uuid4().hex}.parquet")

        with self._translate_errors(), tempfile.TemporaryDirectory() as local:
            files = [f"{local}/{number}" for number in range(len(folders))]
            counts = parquet.write_apart(batches, columns, key, files, **self._write_options(columns))
            at_once(send, range(len(folders)))
        return counts

    def read(self, folder: str, columns: tuple[Column, ...]) -> Iterator[pa.RecordBatch]:
        """Stream some columns of every data file in a folder."""
        schema = arrow.schema(columns)
        with self._translate_errors():
            for path in self._data_files(folder):
                with self._files.open(path) as file:
                    stored = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
                    zone = int96.writer_zone(stored)
                    for batch in stored.iter_batches(20_000, columns=schema.names):
                        if zone:
                            shifted = [int96.shifted_back(values, zone) for values in batch.columns]
                            batch = pa.record_batch(shifted, batch.schema)
                        yield batch.cast(schema)

    def digest(self, folder: str) -> str:
        """A hash of a folder's listing, which changes when a file in it does."""
        with self._translate_errors():
            entries = sorted(self._volume.entries(folder).items())
        facts = [
            (path, entry["size"], entry.get("modificationTime"), entry.get("mtime"))
            for path, entry in entries
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def table_folder(self, table: str, partition: str = "") -> str:
        """The folder of a table, or the one that holds a partition's versions."""
        # Hadoop and WebHDFS disagree on whether a path's % is an escape.
        return f"{self.root}/tables/{table}/{partition.replace('%', '~')}".rstrip("/")

    def place(self, staged: str, home: str) -> str:
        """Make a staged folder a new version in a partition's folder, at which nothing points yet."""
        version = f"{home}/v{uuid4().hex}"
        with self._translate_errors():
            if self._volume.renames_folders:
                self._files.makedirs(home, exist_ok=True)
                self._files.mv(staged, version, recursive=True)
                # WebHDFS reports a failed rename in its reply's body, which fsspec does not read.
                self._files.info(version)
            else:
                self.copy(staged, version)
        return version

    def copy(self, folder: str, target: str) -> None:
        """Copy a folder's data files to a new folder."""

        def copy_file(path: str) -> None:
            self._volume.copy_file(path, f"{target}/{path.removeprefix(f'{folder}/').replace('/', '-')}")

        with self._translate_errors():
            self._files.makedirs(target, exist_ok=True)
            # An object store may forget a folder that has no file. Readers pass over this name.
            if not at_once(copy_file, self._data_files(folder)):
                self._files.pipe_file(f"{target}/_EMPTY", b"")

    def retire(self, home: str, but: str | None = None) -> None:
        """Note a partition's other versions for removal, with any that a crash left unused."""
        with self._translate_errors():
            for path in self._volume.entries(home).keys() - {but}:
                name = path.rpartition("/")[2]
                if "=" not in name and not self._files.exists(note := f"{self.root}/retired/{name}"):
                    self._files.makedirs(f"{self.root}/retired", exist_ok=True)
                    self._files.pipe_file(note, path.removeprefix(self.root).encode())

    def retire_all(self, folder: str) -> None:
        """Note every version of a table's partitions for removal."""
        self.retire(folder)
        with self._translate_errors():
            below = [path for path in self._volume.entries(folder) if "=" in path.rpartition("/")[2]]
        at_once(self.retire_all, below)

    def versions_in_use(self, homes: list[str]) -> dict[str, list[str]]:
        """For each of some partitions' folders, the versions in it that have not been retired."""
        with self._translate_errors():
            retired = {note.rpartition("/")[2] for note in self._volume.entries(f"{self.root}/retired")}

            def in_use(home: str) -> list[str]:
                return [path for path in self._volume.entries(home) if path.rpartition("/")[2] not in retired]

            return dict(zip(homes, at_once(in_use, homes), strict=True))

    def without_data(self, homes: list[str]) -> list[str]:
        """Those of some partitions' folders in which no version that is in use has a file."""
        versions = self.versions_in_use(homes)
        with self._translate_errors():
            has_data = at_once(lambda home: any(map(self._data_files, versions[home])), homes)
        return [home for home, found in zip(homes, has_data, strict=True) if not found]

    def remove(self, folder: str) -> None:
        """Delete a folder, if it is there."""
        with self._translate_errors(), suppress(FileNotFoundError):
            self._files.rm(folder, recursive=True)

    def close(self) -> None:
        """Delete what this process has staged."""
        if self._swept is not None:
            self.remove(self._scratch)

    def purge(self) -> None:
        """Delete every retired version now, and the folders of partitions that this leaves empty."""
        with self._translate_errors():
            for version in self._sweep(float("-inf")):
                # A folder's name may be a person's.
                folder = version.rpartition("/")[0]
                while "=" in folder.rpartition("/")[2] and not self._volume.entries(folder):
                    self.remove(folder)
                    folder = folder.rpartition("/")[0]

    def _sweep(self, retired_seconds: float) -> list[str]:
        """Returns the versions that it has deleted."""
        deleted = []
        for path, entry in self._volume.entries(f"{self.root}/staging").items():
            owner, _, process = path.rpartition("/")[2].partition("-")
            if len(owner) == len(self.id) and (
                is_dead(process.replace("-", "@", 1)) or self._age(entry) > ABANDONED_SECONDS
            ):
                self._on_abandoned(owner)
                self.remove(path)
        for note, entry in self._volume.entries(f"{self.root}/retired").items():
            if self._age(entry) > retired_seconds:
                with suppress(FileNotFoundError):
                    version = self._files.cat_file(note).decode()
                    # A note that a crash left empty must not stand for the whole storage.
                    if version.endswith(note[note.rindex("/") :]):
                        self.remove(self.root + version)
                        deleted.append(self.root + version)
                self.remove(note)
        return deleted

    def _data_files(self, folder: str) -> list[str]:
        found = []
        for path, entry in sorted(self._volume.entries(folder).items()):
            if path.rpartition("/")[2].startswith((".", "_")):
                continue
            if entry["type"] == "directory":
                found += self._data_files(path)
            elif entry["size"]:
                found.append(path)
        return found

    def _rows_in(self, path: str) -> int:
        with self._files.open(path, cache_type="none") as file:
            return int(pq.read_metadata(file).num_rows)

    def _age(self, entry: dict[str, Any]) -> float:
        """Seconds since a listed entry changed; 0 on a file system that does not say."""
        if "modificationTime" in entry:
            return float(time.time() - entry["modificationTime"] / 1000)
        changed = entry.get("mtime") or entry.get("LastModified")
        if changed:
            return float(time.time() - (changed if isinstance(changed, float | int) else changed.timestamp()))
        if entry["type"] == "directory":
            # In an object store only files have times, so a folder is as old as its newest.
            return min(map(self._age, self._volume.entries(entry["name"]).values()), default=0)
        return 0
