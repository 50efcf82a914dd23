"""`honeyhouse doctor`: trying each of a target's connections and rights, by the code that will use them.

What it writes is named `hh_doctor`, and is removed again. It neither makes nor upgrades the ledger.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from honeyhouse.errors import EngineError, HoneyhouseError, LoadError, ProjectError
from honeyhouse.events.queue import open_stream
from honeyhouse.hiveql import arrow, plain, tree
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import STRING
from honeyhouse.ingest.unknown import TRIAL_TABLE
from honeyhouse.monitoring.channels import Alert, Send, channels
from honeyhouse.monitoring.mail import mailer
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.publish import sending
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.destinations.protocol import Destination
from honeyhouse.settings import FILE, choose_hbase, choose_redis, expand
from honeyhouse.state.database import Database
from honeyhouse.state.migrations import stored_format
from honeyhouse.workspace import Workspace

_FOLDER_REMEDY = "Check that this user may write in a local storage, and in the project's var/."
_WORD = "honey 蜂蜜"
_COLUMNS = (Column("word", STRING),)
_TABLE = Table(TRIAL_TABLE, _COLUMNS)


class Finding(NamedTuple):
    """How a part of the target fared. `status` is `ok` or `failed`."""

    part: str
    status: str
    about: str


# It says what it found, or raises.
_Trial = Callable[[], str]


def examine(workspace: Workspace, *, send: bool) -> Iterator[Finding]:
    """Try every part, whatever became of the others. With `send`, each channel gets a test alert."""
    for part, trial in _trials(workspace, send):
        try:
            yield Finding(part, "ok", trial())
        except OSError as error:
            yield Finding(part, "failed", f"{error.filename}: {error.strerror}. {_FOLDER_REMEDY}")
        except HoneyhouseError as error:
            yield Finding(part, "failed", " ".join(str(error).splitlines()))


def _trials(workspace: Workspace, send: bool) -> Iterator[tuple[str, _Trial]]:
    settings = workspace.settings
    target = workspace.target
    yield "database", partial(_database, target.database)
    if target.publish_to:
        yield "publish_to", partial(_publish_to, target.publish_to)
    yield "storage", partial(_storage, workspace)
    yield "engine", partial(_engine, workspace)
    for name in sorted(target.neighbours.outside | target.neighbours.read_in_place):
        yield f"table {name}", partial(_outside_table, workspace, name)
    for name, url in settings.connections.items():
        yield f"connection {name}", partial(_connection, url)
    for part, choose, trial in (("redis", choose_redis, _redis), ("hbase", choose_hbase, _hbase)):
        try:
            if url_of_part := choose(settings, target.name):
                yield part, partial(trial, workspace, url_of_part)
        except HoneyhouseError as error:
            yield part, partial(_raise, error)
    if settings.notify.smtp and settings.notify.email:
        yield "smtp", partial(_smtp, workspace)
    for name, opener in channels(settings.notify).items():
        yield name.partition(" ")[0], partial(_channel, workspace, opener, send)


def _raise(error: HoneyhouseError) -> str:
    raise error


def _database(url: str) -> str:
    with closing(Database(url)) as database:
        found = stored_format(database)
        rights = _rights(destination_in(database))
    return f"{rights} It has a ledger of format {found}." if found else f"{rights} It has no ledger yet."


def _publish_to(url: str) -> str:
    with sending.opened(url) as destination:
        return _rights(destination)


def _rights(destination: Destination) -> str:
    """Do to a table all that publishing and the ledger do."""
    staging = f"{TRIAL_TABLE}_{token_hex(4)}"
    name = f"{TRIAL_TABLE}_{token_hex(4)}"
    update = f"UPDATE {destination.quote(name)} SET word = NULL"
    acts: dict[str, Callable[[sa.Connection], object]] = {
        # MySQL asks for this right even if there is no table. Without it, one would be left behind.
        "drop tables": lambda on: destination.drop_table(on, name),
        "create and index a table": lambda on: destination.create_table(on, staging, _TABLE, [_COLUMNS]),
        "insert rows": lambda on: destination.insert(on, staging, _COLUMNS, [(_WORD,)]),
        "rename a table": lambda on: destination.swap_in(on, staging, name),
        "read rows": lambda on: destination.count(on, name, {}),
        "update rows": lambda on: destination.execute(on, update),
        "delete rows": lambda on: destination.delete(on, name, {}),
        "add a column": lambda on: destination.add_column(on, name, Column("added", STRING)),
        "drop a table": lambda on: destination.drop_table(on, name),
    }
    for what, act in acts.items():
        try:
            with destination.transaction(TRIAL_TABLE) as connection:
                act(connection)
        except EngineError as error:
            with suppress(HoneyhouseError), destination.transaction(TRIAL_TABLE) as connection:
                destination.drop_table(connection, staging)
                destination.drop_table(connection, name)
            raise EngineError(f"Honeyhouse cannot {what}. {error.cause}", remedy=error.remedy) from error
    return f"{destination.database.label}: tables can be made, filled, altered and dropped."


def _storage(workspace: Workspace) -> str:
    with workspace.raw_store() as store, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, TRIAL_TABLE)
        file.write_text(_WORD, encoding="utf-8")
        try:
            key = store.spool(TRIAL_TABLE, str(file))
        except LoadError as error:
            raise EngineError(f"a file cannot be loaded, as {error.cause}", remedy=_FOLDER_REMEDY) from error
        store.keep([key])
        try:
            with store.open(key) as stored:
                is_whole = stored.read() == file.read_bytes()
            if not is_whole or key not in store.kept(TRIAL_TABLE):
                raise EngineError("a file that was stored is not there as it was written")
        finally:
            store.remove(key)
    return "A file can be written, listed, read and deleted."


def _engine(workspace: Workspace) -> str:
    engine = workspace.engine
    batch = pa.RecordBatch.from_pydict({"word": [_WORD]}, arrow.schema(_COLUMNS))
    try:
        uploaded = engine.upload([batch], _COLUMNS)
        # On a cluster, this is where the server must read the storage and write to it.
        engine.commit(_TABLE, "", engine.stage(tree.Query(tree.read(uploaded.table))))
        rows = list(plain.rows(engine.query(tree.Query(tree.read(_TABLE, ("",))))))
        engine.drop(_TABLE, "")
    finally:
        with suppress(HoneyhouseError):
            engine.discard()
    if rows != [(_WORD,)]:
        raise EngineError(
            f"a table that was given one row, {_WORD!r}, has {rows}",
            remedy="Check that the server sees the same storage, and reads UTF-8.",
        )
    return "A table can be built, read and dropped."


def _outside_table(workspace: Workspace, name: str) -> str:
    found = workspace.engine.outside(name)
    if found is None:
        raise ProjectError("the server has no such table, or this user may not see it", file=FILE)
    return f"It has {len(found.table.columns)} columns."


def _connection(url: str) -> str:
    with closing(Database(expand(url), is_ours=False, setting="connection's")) as database:
        with database.connect() as connection:
            tables = sa.inspect(connection).get_table_names()
        return f"{database.label}: the user can log in. Tables in sight: {len(tables)}."


def _redis(workspace: Workspace, url: str) -> str:
    with closing(open_stream(url, workspace.settings.collect.beacons)) as stream:
        stream.read()
    return "The queue can be read."


def _hbase(workspace: Workspace, url: str) -> str:
    table = HBaseTable(url, workspace.target.name)
    if table.row("current"):
        return f"The table {table.name} can be read."
    return f"It answers. The table {table.name} has no profiles yet."


def _smtp(workspace: Workspace) -> str:
    notify = workspace.settings.notify
    mailer(notify, notify.email, FILE).check()
    return "The server takes the sender and every recipient."


def _channel(workspace: Workspace, opener: Callable[[], Send], send: bool) -> str:
    channel = opener()
    if not send:
        return "The address is well formed. Add --send to try it."
    project = workspace.root.name
    channel(
        Alert(project, "firing", "test", "doctor", f"[{project}] This is a test", "Alerts will come here.")
    )
    return "A test alert was sent."
