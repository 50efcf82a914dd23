"""A database's rows as a file of JSON lines, which is then loaded like any other."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from honeyhouse.descriptors.model import Version
from honeyhouse.errors import LoadError, ProjectError, suggest
from honeyhouse.hiveql import plain
from honeyhouse.project.settings import Settings, expand
from honeyhouse.publish.dialects import quote
from honeyhouse.state.database import Database
from honeyhouse.state.files import RawFile

# A pulled file is named for the last value of the cursor in it, so unloading it pulls its rows again.
_THROUGH = " through "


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
    sql, marks = (
        f"SELECT * FROM {rows}".replace(":", "\\:"),
        [file.name.partition(_THROUGH)[2] for file in loaded if _THROUGH in file.name],
    )
    if version.mode == "append":
        sql += f" WHERE {quote(cursor)} {'> :after' if marks else 'IS NOT NULL'} ORDER BY {quote(cursor)}"
    after = json.loads(marks[-1].replace("\u2215", "/")) if marks else None
    path, last = folder / "snapshot", None
    with (
        closing(Database(expand(settings.connections[version.connection]))) as database,
        database.connect() as connection,
        path.open("w", encoding="utf-8") as out,
        connection.execution_options(stream_results=True).execute(sa.text(sql), {"after": after}) as result,
    ):
        columns = [name.lower() for name in result.keys()]  # noqa: SIM118
        keys = _keys(version, columns)
        for last in result:
            out.write(
                json.dumps({key: _text(last[at]) for key, at in keys.items()}, ensure_ascii=False) + "\n"
            )
    if version.mode == "snapshot":
        return path
    if last is None:
        return None
    mark = last[columns.index(cursor.lower())]
    return path.rename(
        folder
        / f"{cursor}{_THROUGH}{json.dumps(mark if isinstance(mark, int) else _text(mark))}".replace(
            "/", "\u2215"
        )
    )


def _keys(version: Version, columns: list[str]) -> dict[str, int]:
    """The position of each column, by its name in the file. All are kept, for fields added later."""
    keys = {name: at for at, name in enumerate(columns)}
    for field in version.read_fields:
        names = field.aliases or (str(field.name),)
        if found := next((name for name in names if name.lower() in keys), None):
            keys[found] = keys[found.lower()]
        elif not field.given("default"):
            raise LoadError(f'the database has no column "{names[0]}"', remedy=suggest(names[0], columns))
    return keys


def _text(value: Any) -> str | None:
    """Every value is text, since a JSON number would lose a wide decimal's digits."""
    if isinstance(value, bytes):
        return str(value[0]) if value in (b"\0", b"\1") else value.decode(errors="backslashreplace")
    return None if value is None else plain.to_text(value)
