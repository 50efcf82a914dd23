"""The register of raw files, and how far each source is complete."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.state.database import Database, put, put_all
from honeyhouse.state.schema import declared, files, reasons

ALL_ORIGINS = "*"


class Stage(NamedTuple):
    """A content, by the length and the hash of its decompressed bytes."""

    length: int
    digest: str


@dataclass(frozen=True)
class RawFile:
    """A file, through all its deliveries: it keeps its `id` when it comes back longer.

    `stages` are the contents known to begin it, of which the last is all of it. `marks` are short
    hashes of its start, at lengths that `ingest.identity` fixes. Its first `skip` bytes are
    those of an earlier file, and give no rows here. `rows_in` counts its rows by partition.
    `latest` is the last time in it, in UTC, and `has_times` says that its rows bore their own.
    Once all its rows have expired, `stored_as` is empty: it is still recognised, and gives nothing.
    """

    id: int
    origin: str
    date: str
    names: tuple[str, ...]
    stored_as: str
    stages: tuple[Stage, ...]
    marks: tuple[str, ...]
    loaded_at: datetime
    skip: int = 0
    rows_in: Mapping[str, int] = field(default_factory=dict)
    rejects: int = 0
    skipped: int = 0
    has_times: bool = False
    latest: datetime | None = None
    # The stored copy was found to differ from what was loaded.
    is_damaged: bool = False
    # How many of its records were erased, and the content that is stored without them.
    erased: int = 0
    stored: Stage | None = None
    # The `marks` that it has had with more or fewer records erased. Those contents are among its `stages`.
    other_marks: tuple[tuple[str, ...], ...] = ()

    @property
    def wholes(self) -> set[Stage]:
        """The contents that are all of it: as it was delivered, and with records erased."""
        return {stage for stage in self.stages if stage.length == self.length}

    @property
    def gave_records(self) -> bool:
        """Whether it has more than a header and other skipped lines."""
        return bool(self.rows or self.rejects or self.erased)

    @property
    def name(self) -> str:
        """The name that it last came under."""
        return self.names[-1]

    @property
    def length(self) -> int:
        """Its size in bytes, decompressed."""
        return self.stages[-1].length

    @property
    def rows(self) -> int:
        """How many rows it gave, in all partitions."""
        return sum(self.rows_in.values())

    def is_same_delivery(self, other: RawFile) -> bool:
        """Whether two entries are of the same bytes, delivered alike, whichever descriptor parsed each."""
        return (self.stored_as, self.skip, self.name) == (other.stored_as, other.skip, other.name)


class RejectReason(NamedTuple):
    """Why so many records were rejected, and the place of one."""

    kind: str
    records: int
    example: str


class Files:
    """The ledger's part that knows each source's raw files."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, source: str) -> dict[int, RawFile]:
        """A source's files, by id."""
        found = {}
        for row in self._database.rows(sa.select(files).filter_by(source=source).order_by(files.c.id)):
            values = {key: value for key, value in row._asdict().items() if key != "source"}
            values |= {"names": tuple(row.names), "marks": tuple(row.marks)}
            values["stages"] = tuple(Stage(*stage) for stage in row.stages)
            values["stored"] = Stage(*row.stored) if row.stored else None
            values["other_marks"] = tuple(map(tuple, row.other_marks or ()))
            found[row.id] = RawFile(**values)
        return found

    def save(
        self, connection: sa.Connection, source: str, changed: Iterable[RawFile], removed: Iterable[int]
    ) -> None:
        """Write the entries of some files, and delete those of others by id."""
        for file_id in removed:
            connection.execute(sa.delete(files).filter_by(source=source, id=file_id))
        put_all(connection, files, [{"source": source, **vars(file)} for file in changed])

    def note_damage(self, source: str, key: str, *, is_damaged: bool) -> None:
        """Record that the copy kept under a key is damaged, or has been mended."""
        with self._database.transaction() as connection:
            change = sa.update(files).filter_by(source=source, stored_as=key)
            connection.execute(change.values(is_damaged=is_damaged))

    def loaded_sources(self) -> set[str]:
        """The sources that have any file."""
        return {row.source for row in self._database.rows(sa.select(files.c.source).distinct())}

    def note_reasons(self, connection: sa.Connection, source: str, commonest: list[RejectReason]) -> None:
        """Keep a source's commonest reasons for rejects."""
        put(connection, reasons, source=source, commonest=commonest)

    def reasons(self, source: str) -> list[RejectReason]:
        """A source's commonest reasons for rejects."""
        rows = self._database.rows(sa.select(reasons).filter_by(source=source))
        return [RejectReason(*each) for row in rows for each in row.commonest]

    def declare_complete(self, source: str, origin: str, through: datetime) -> None:
        """Record that an origin will send nothing more from before a UTC time."""
        with self._database.transaction() as connection:
            put(connection, declared, source=source, origin=origin, through=through)

    def complete_through(self, source: str) -> datetime | None:
        """The UTC time up to which every origin has been loaded, or was declared complete."""
        return min(self.reached(source).values(), default=None)

    def reached(self, source: str) -> dict[str, datetime]:
        """For each origin, the UTC time up to which it has been loaded, or was declared complete."""
        reached = self._latest(source)
        for row in self._database.rows(sa.select(declared).filter_by(source=source)):
            reached[row.origin] = max(row.through, reached.get(row.origin, row.through))
        overall = reached.pop(ALL_ORIGINS, None)
        if overall is None:
            return reached
        return {origin: max(through, overall) for origin, through in reached.items()} or {"": overall}

    def are_behind(self, source: str) -> bool:
        """Whether files have come or gone since the table was made. Only an environment's can lag so."""
        return False

    def _latest(self, source: str) -> dict[str, datetime]:
        latest = sa.select(files.c.origin, sa.func.max(files.c.latest)).filter_by(source=source)
        return {row[0]: row[1] for row in self._database.rows(latest.group_by(files.c.origin)) if row[1]}
