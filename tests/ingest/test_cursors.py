"""Pulling from a database again and again: ties, updated rows, and queries for a period."""

from contextlib import closing
from datetime import datetime

import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.ingest import pulling
from honeyhouse.workspace import Workspace
from tests.support.projects import Shop

FIELDS = [{"name": "id", "type": "int"}, {"name": "state"}, {"name": "created", "type": "time"}]


@pytest.fixture(params=["sqlite", "mariadb", "mysql"])
def theirs(request, shop, database_server, tmp_path):
    other = Shop(tmp_path / "theirs")
    other.database = f"sqlite:///{tmp_path}/theirs.db"
    if request.param != "sqlite":
        other.database = database_server(request.param).new_database()
    shop.configure(connections={"shop": other.database}, vars={"state": "new"})
    other.sql("CREATE TABLE orders (id INT, state VARCHAR(9), created DATETIME, updated INT)")
    return other


def source(shop, partition="day", ref=FIELDS, **keys):
    version = {"type": "database", "connection": "shop", "ref": ref, **keys}
    shop.source("t", {"partition": partition, "sources": {"v": version}})


def insert(theirs, *ids, day=1, updated=0):
    for each in ids:
        theirs.sql(f"INSERT INTO orders VALUES ({each}, 'new', '2024-03-0{day} 10:00:05', {updated})")


def ids(shop):
    return [each for (each,) in shop.rows("SELECT id FROM t ORDER BY id")]


def test_a_tie_is_neither_lost_nor_repeated(shop, theirs):
    source(shop, table="orders", mode="append", cursor="created")
    for new in ([2], [1], [], [1], [1]):
        insert(theirs, *new)
        assert shop.warehouse.load("t")["rows"] == len(new)
    theirs.sql("UPDATE orders SET state = 'paid' WHERE id = 2")
    theirs.sql("ALTER TABLE orders ADD COLUMN note TEXT")
    theirs.sql(
        "INSERT INTO orders (id, created) VALUES (3, '2024-03-01 10:00:05'), (4, '2024-03-02 00:00:00')"
    )
    assert [shop.warehouse.load("t")["rows"] for _ in range(2)] == [2, 0]
    assert ids(shop) == [1, 1, 1, 2, 3, 4]


def test_an_updated_row_replaces_its_old_self(shop, theirs):
    source(shop, table="orders", mode="append", cursor="updated", key="id")
    insert(theirs, 1, 2, 3)
    shop.warehouse.load("t")
    for change in (
        "state = 'paid', updated = 1, created = '2024-03-02 09:00:00' WHERE id = 1",
        "state = 'paid', updated = 1 WHERE id = 2",
        "state = 'sent' WHERE id = 1",
        "state = 'paid' WHERE id = 1",
    ):
        theirs.sql(f"UPDATE orders SET {change}")
        assert [shop.warehouse.load("t")["rows"] for _ in range(2)] == [1, 0]
    wanted = [(1, "paid", "2024-03-02"), (2, "paid", "2024-03-01"), (3, "new", "2024-03-01")]
    assert shop.rows("SELECT id, state, ds FROM t ORDER BY id") == wanted
    shop.run("t", force=True)
    assert shop.rows("SELECT id, state, ds FROM t ORDER BY id") == wanted


@pytest.mark.parametrize("mode", ["snapshot", "append"])
def test_a_query_is_rendered_for_its_period(shop, theirs, mode):
    query = "SELECT * FROM orders WHERE DATE(created) = '{{ ds }}' AND state = '{{ var.state }}' -- of a day"
    source(shop, query=query, mode=mode)
    insert(theirs, 1)
    insert(theirs, 5, day=2)
    shop.warehouse.load("t", date="2024-03-02")
    assert ids(shop) == [5]
    shop.warehouse.load("t", date="2024-03-01")
    insert(theirs, 2)
    shop.warehouse.load("t", date="2024-03-01")
    assert ids(shop) == [1, 2, 5]


@pytest.mark.parametrize("theirs", ["sqlite"], indirect=True)
def test_a_schedule_pulls_each_period_once_it_has_ended(shop, theirs, monkeypatch):
    def poll(day):
        monkeypatch.setattr(pulling, "utc_now", lambda: datetime(2024, 3, day, 0, 5))
        with closing(Workspace(shop.root)) as workspace:
            workspace.scan_inbox(workspace.project(), "t")
            return workspace.ledger.files.complete_through("t")

    source(shop, query="SELECT * FROM orders WHERE DATE(created) = '{{ ds }}'")
    for day in (1, 2, 3, 4, 5):
        insert(theirs, day, day=day)
    assert (poll(3), ids(shop)) == (datetime(2024, 3, 3), [2])
    theirs.sql("ALTER TABLE orders RENAME TO away")
    with pytest.raises(HoneyhouseError, match="orders"):
        poll(4)
    theirs.sql("ALTER TABLE away RENAME TO orders")
    assert (poll(5), ids(shop)) == (datetime(2024, 3, 5), [2, 3, 4])


def test_check_finds_a_fault_in_a_query(shop):
    source(shop, query="SELECT * FROM orders WHERE day = '{{ dss }}'")
    assert (
        """schemas/t.json: its "query": 'dss' is undefined. Did you mean "ds"?"""
        in shop.cli("check", code=1).stderr
    )
