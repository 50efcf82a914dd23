"""What holds of every destination. Here none is the ledger's database."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
import sqlalchemy as sa

from honeyhouse import TransientError
from honeyhouse.periods import parse_period
from honeyhouse.project.header import Publish
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.publisher import publish, unpublish, withdraw_abandoned
from honeyhouse.state import schema
from honeyhouse.state.database import Database
from honeyhouse.state.leases import Leases
from honeyhouse.workspace import Workspace

FIRST = "2024-03-01"
SECOND = "2024-03-02"


def open_database(kind, tmp_path, database_server):
    return Database(
        f"sqlite:///{tmp_path}/other.db" if kind == "sqlite" else database_server(kind).new_database()
    )


@pytest.fixture(params=["sqlite", "mariadb", "mysql", "postgresql"])
def destination(request, tmp_path, database_server):
    with closing(open_database(request.param, tmp_path, database_server)) as database:
        yield destination_in(database)


@pytest.fixture(autouse=True)
def _manifest(destination):
    with destination.transaction("manifest") as connection:
        schema.metadata.create_all(connection, [schema.publications, schema.published])


def build(shop, columns, **options):
    shop.task("t", f"SELECT {columns}", every="day")
    shop.run(**(options or {"start": FIRST, "end": SECOND, "force": True}))


def send(shop, destination, day=FIRST, term=timedelta(minutes=1)):
    with closing(Workspace(shop.root)) as workspace:
        workspace.ledger.leases = Leases(workspace.ledger.database, term)
        publish(workspace.engine, workspace.ledger, "t", Publish(), [parse_period(day)], destination)


def rows(destination, sql="SELECT * FROM t ORDER BY ds"):
    with destination.connect() as connection:
        return [tuple(row) for row in connection.execute(sa.text(sql))]


def tables(destination):
    with destination.connect() as connection:
        return set(sa.inspect(connection).get_table_names()) - {"hh_publications", "hh_published"}


def test_a_table_is_made_changed_and_dropped(shop, destination):
    build(shop, "1 AS n")
    send(shop, destination)
    assert rows(destination) == [(FIRST, 1), (SECOND, 1)]
    build(shop, "2 AS n, '天 %s ?' AS `the % name`", date=SECOND)
    send(shop, destination, SECOND)
    assert rows(destination) == [(FIRST, 1, None), (SECOND, 2, "天 %s ?")]
    build(shop, "0.5e0 AS half")
    send(shop, destination)
    assert rows(destination) == [(FIRST, 0.5), (SECOND, 0.5)]
    assert tables(destination) == {"t"}
    assert shop.sql("SELECT * FROM hh_publications") == []
    with closing(Workspace(shop.root)) as workspace:
        unpublish(workspace.ledger, "other", destination)
        assert withdraw_abandoned(workspace.project(), workspace.ledger, destination) == ["t"]
    assert tables(destination) == set()
    assert rows(destination, "SELECT * FROM hh_published") == []


def test_a_partition_takes_one_commit(shop, destination):
    build(shop, "1 AS n")
    send(shop, destination)
    build(shop, "2 AS n")
    commits = []

    def count(connection):
        if connection.info.get("durable", True):
            commits.append(connection)

    sa.event.listen(sa.Engine, "commit", count)
    try:
        send(shop, destination)
    finally:
        sa.event.remove(sa.Engine, "commit", count)
    assert len(commits) == 1
    assert rows(destination) == [(FIRST, 2), (SECOND, 1)]


@pytest.mark.parametrize("has_the_lock", [False, True])
@pytest.mark.parametrize("older", ["2 AS n", "2 AS renamed"], ids=["replaced", "made anew"])
def test_a_stalled_holder_never_puts_older_rows_over_newer(
    shop, destination, monkeypatch, has_the_lock, older
):
    build(shop, "1 AS n")
    send(shop, destination)
    build(shop, older)
    monkeypatch.setattr(Leases, "_keep", lambda *_: None)
    stalled = threading.Event()
    resumed = threading.Event()
    transaction = destination.transaction
    insert = destination.insert
    taken = []

    def stall():
        if not stalled.is_set():
            stalled.set()
            assert resumed.wait(60)

    @contextmanager
    def stalling_transaction(table):
        taken.append(table)
        # The first is the one that reads the manifest.
        if len(taken) == 2 and not has_the_lock:
            stall()
        with transaction(table) as connection:
            yield connection

    def stalling_insert(*args):
        stall()
        insert(*args)

    monkeypatch.setattr(destination, "transaction", stalling_transaction)
    monkeypatch.setattr(destination, "insert", stalling_insert)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(send, shop, destination, term=timedelta(0))
        assert stalled.wait(60)
        build(shop, "3 AS n")
        successor = pool.submit(send, shop, destination)
        if has_the_lock:
            with pytest.raises(TimeoutError):
                successor.result(0.5)
        else:
            successor.result()
        resumed.set()
        successor.result()
        # With the lock, it finishes the transaction that it is in. It is refused any other.
        if has_the_lock and older == "2 AS n":
            first.result()
        else:
            with pytest.raises(TransientError, match="took over"):
                first.result()
    assert rows(destination, "SELECT ds, n FROM t ORDER BY ds")[0] == (FIRST, 3)
