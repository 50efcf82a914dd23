"""A database's rows as a file of JSON lines, which is then loaded like any other."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pymysql.constants import FIELD_TYPE

from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.model import Version
from honeyhouse.descriptors.times import patterns_of
from honeyhouse.errors import LoadError, ProjectError, suggest
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.quoting import name as quote
from honeyhouse.settings import Settings, expand
from honeyhouse.state.database import Database
from honeyhouse.state.files import RawFile

# A pulled file is named for the last value of the cursor in it, so unloading it pulls its rows again.
_THROUGH = " through "
_DATES = (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP)


def pull(version: Version, settings: Settings, loaded: Iterable[RawFile], folder: Path) -> Path | None:
    """Write the rows that are new into a folder. None if an `append` finds none."""
    if version.connection not in settings.connections:
        raise ProjectError(
            f'there is no connection "{version.connection}" in warehouse.yaml',
            remedy=suggest(str(version.connection), settings.connections),
        )
    rows = (
        f"({version.query.rstrip('; ')}) pulled"
        if version.query
        else ".".join(map(quote, str(version.table).split(".")))
    )
    first = version.read_fields[0]
    cursor = version.cursor or (*first.aliases, str(first.name))[0]
    # SQLAlchemy would take a colon in the user's query for a parameter.
    sql = f"SELECT * FROM {rows}".replace(":", "\\:")
    marks = [file.name.partition(_THROUGH)[2] for file in loaded if _THROUGH in file.name]
    if version.mode == "append":
        sql += f" WHERE {quote(cursor)} {'> :after' if marks else 'IS NOT NULL'} ORDER BY {quote(cursor)}"
    after = json.loads(marks[-1].replace("\u2215", "/")) if marks else None
    path = folder / "snapshot"
    last = None
    with (
        closing(Database(expand(settings.connections[version.connection]), is_ours=False)) as database,
        database.connect() as connection,
        path.open("w", encoding="utf-8") as out,
    ):
        if not database.is_sqlite:
            # A TIMESTAMP comes in the session's zone, where daylight saving could repeat an hour.
            connection.exec_driver_sql("SET time_zone = '+00:00'")
        streaming = connection.execution_options(stream_results=True)
        with streaming.execute(sa.text(sql), {"after": after}) as result:
            columns = [name.lower() for name in result.keys()]  # noqa: SIM118
            kinds = [each[1] for each in result.cursor.description]
            keys = _keys(version, columns)
            for last in result:
                row = {
                    key: _text(last[at], kinds[at], field, settings.timezone)
                    for key, (at, field) in keys.items()
                }
                out.write(json.dumps(row, ensure_ascii=False) + "\n")
    if version.mode == "snapshot":
        return path
    if last is None:
        return None
    mark = last[columns.index(cursor.lower())]
    name = f"{cursor}{_THROUGH}{json.dumps(mark if isinstance(mark, int) else _plain(mark))}"
    return path.rename(folder / name.replace("/", "\u2215"))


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
            return f"{_plain(value)}Z"
        # No other field can read an offset.
        local = value.replace(tzinfo=UTC).astimezone(ZoneInfo((field and field.zone) or zone))
        return _plain(local.replace(tzinfo=None))
    return _plain(value)


def _plain(value: Any) -> str:
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        sign = "-" if value.days < 0 else ""
        return f"{sign}{hours:02}{str(rest)[1:]}"
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else plain.to_text(value)
