"""A database's rows as a file of JSON lines, which is then loaded like any other."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pymysql.constants import FIELD_TYPE

from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.model import Version
from honeyhouse.descriptors.times import patterns_of
from honeyhouse.errors import LoadError, ProjectError, suggest
from honeyhouse.hiveql.quoting import name as quote
from honeyhouse.ingest import cursors, ties
from honeyhouse.ingest.cells import text_of
from honeyhouse.ingest.store import RawStore
from honeyhouse.ingest.ties import Row
from honeyhouse.settings import Settings, expand
from honeyhouse.state.database import Database
from honeyhouse.state.files import RawFile

# A file is known by its content, and a new row may equal an old one. This key sets their files apart.
_FOLLOWS = "hh_follows_file"
_DATES = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)


@dataclass
class Pull:
    """One reading of a version's table or, if it has one, of `query`, which is its query as rendered.

    `loaded` are the files of the earlier pulls that an `append` goes on from.
    """

    version: Version
    query: str
    settings: Settings
    store: RawStore
    loaded: list[RawFile]
    # Whether a row, or some columns of one, is an erased person's. None if nobody was erased.
    is_erased: Callable[[Row], bool] | None = None

    def __post_init__(self) -> None:
        self._first = self.version.column_of(str(self.version.read_fields[0].name))
        self._cursor = self.version.cursor or self._first
        self._marked = [
            file for file in self.loaded if cursors.has_cursor(file.name) and self.version.mode == "append"
        ]
        # The cursor's value in the last row that was read.
        self._last: Any = None

    def write(self, folder: Path) -> Path | None:
        """Write the rows that are new into a folder. None if an `append` finds none."""
        connections = self.settings.connections
        if self.version.connection not in connections:
            raise ProjectError(
                f'there is no connection "{self.version.connection}" in warehouse.yaml',
                remedy=suggest(str(self.version.connection), connections),
            )
        path = folder / "snapshot"
        with (
            closing(Database(expand(connections[self.version.connection]), is_ours=False)) as database,
            database.connect(is_bulk=True) as connection,
            path.open("w", encoding="utf-8") as out,
        ):
            if database.is_postgresql:
                raise ProjectError(f"a source pulls from MySQL or SQLite, and not from {database.label}")
            if not database.is_sqlite:
                # A TIMESTAMP comes in the session's zone, where daylight saving could repeat an hour.
                connection.exec_driver_sql("SET time_zone = '+00:00'")
            streaming = connection.execution_options(stream_results=True)
            with streaming.execute(sa.text(self._sql()), {"after": self._after()}) as result:
                for is_tie, group in itertools.groupby(self._rows(result), key=lambda pair: pair[0]):
                    rows: Iterable[Row] = (row for _, row in group)
                    if is_tie:
                        rows = self._new_ties(list(rows))
                    for row in rows:
                        out.write(json.dumps(row, ensure_ascii=False) + "\n")
        if self.version.mode == "snapshot":
            return path
        if not path.stat().st_size:
            return None
        last = self._last if isinstance(self._last, int) else text_of(self._last)
        return path.rename(folder / cursors.name_for(self._cursor, last))

    def _after(self) -> Any:
        if not self._marked:
            return None
        return cursors.cursor_in(self._marked[-1].name)[1]

    def _sql(self) -> str:
        """The SELECT. Its first column says whether a row has the cursor's last value."""
        table = ".".join(map(quote, str(self.version.table).split(".")))
        # A line comment may end the query. SQLAlchemy would take a colon in it for a parameter.
        query = self.query.rstrip("; \t\n")
        rows = (f"({query}\n)" if query else table).replace(":", "\\:")
        cursor = quote(self._cursor)
        if self.version.mode == "snapshot":
            return f"SELECT 0, pulled.* FROM {rows} pulled"
        if not self._marked:
            return f"SELECT 0, pulled.* FROM {rows} pulled WHERE {cursor} IS NOT NULL ORDER BY {cursor}"
        wanted = f"WHERE {cursor} >= :after ORDER BY {cursor}"
        return f"SELECT {cursor} = :after, pulled.* FROM {rows} pulled {wanted}"

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[tuple[bool, Row]]:
        """Each row, after whether it is a tie with the last one loaded."""
        columns = [name.lower() for name in result.keys()][1:]  # noqa: SIM118
        kinds = [each[1] for each in result.cursor.description][1:]
        keys = _keys(self.version, columns)
        for name in self.version.key_columns:
            if name not in columns:
                raise LoadError(
                    f'the database has no column "{name}" for "key"', remedy=suggest(name, columns)
                )
        is_append = self.version.mode == "append"
        cursor = self._cursor.lower()
        cursor_at = columns.index(cursor) if is_append else 0
        zone = self.settings.timezone
        for row in result:
            values = row[1:]
            texts = {key: _text(values[at], kinds[at], field, zone) for key, (at, field) in keys.items()}
            # No file may be named for an erased value. So the cursor stays before it, and meets it again.
            if is_append and self.is_erased and self.is_erased({cursor: texts[cursor]}):
                continue
            self._last = values[cursor_at]
            yield bool(row[0]), texts

    def _new_ties(self, pulled: list[Row]) -> list[Row]:
        files = [file for file in self._marked if file.name == self._marked[-1].name]
        if not all(file.stored_as for file in files):
            # The period has expired, and a new row of it would too.
            return []
        loaded = list(ties.loaded_ties(self.store, files, self._cursor.lower()))
        # With a key, an updated row is wanted. Without, the first field is the likeliest to tell it by.
        new = ties.new_among(pulled, loaded, None if self.version.key else self._first.lower())
        if self.is_erased and any(file.erased for file in files):
            # A tie that was erased is not among those loaded, and would be new at every pull.
            new = [row for row in new if not self.is_erased(row)]
        if new:
            new[0][_FOLLOWS] = str(self._marked[-1].id)
        return new


def _keys(version: Version, columns: list[str]) -> dict[str, tuple[int, Field | None]]:
    """Each column's position and field, by its name in the file. All are kept, for fields added later."""
    keys: dict[str, tuple[int, Field | None]] = {name: (at, None) for at, name in enumerate(columns)}
    for field in version.read_fields:
        names = field.aliases or (str(field.name),)
        if found := next((name for name in names if name.lower() in keys), None):
            keys[found] = (keys[found.lower()][0], field)
        elif not field.given("default"):
            raise LoadError(f'the database has no column "{names[0]}"', remedy=suggest(names[0], columns))
    return keys


def _text(value: Any, kind: object, field: Field | None, zone: str) -> str | None:
    """Every value is text, since a JSON number would lose a wide decimal's digits."""
    if value is None or (kind in _DATES and isinstance(value, str) and value.startswith("0000-00-00")):
        return None
    if kind == FIELD_TYPE.BIT:
        return str(int.from_bytes(value))
    if kind == FIELD_TYPE.TIMESTAMP and isinstance(value, datetime):
        if field and field.type == "time" and "iso" in patterns_of(field):
            return f"{text_of(value)}Z"
        # No other field can read an offset.
        local = value.replace(tzinfo=UTC).astimezone(ZoneInfo((field and field.zone) or zone))
        return text_of(local.replace(tzinfo=None))
    return text_of(value)
