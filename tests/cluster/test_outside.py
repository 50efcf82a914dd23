"""Tables that someone else fills."""

from contextlib import closing
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from honeyhouse.building.scheduled import run_scheduled
from honeyhouse.planning.firing import Firing
from honeyhouse.workspace import Workspace
from tests.cluster.servers import raw_cursor
from tests.support.serving import Site


@pytest.fixture
def owner(target):
    """Runs statements as the other team, in a database of its own. `{}` is that database."""
    url = urlsplit(target["engine"])
    database = f"ods_{url.path[1:]}"
    with closing(raw_cursor(url.port)) as cursor:

        def run(*statements):
            for statement in statements:
                cursor.execute(statement.format(database))

        run("CREATE DATABASE {}")
        run.database = database
        yield run


def waits_for_march_2(shop):
    with closing(Workspace(shop.root)) as workspace:
        project, firing = workspace.project(), Firing(datetime(2024, 3, 2), datetime(2024, 3, 3))
        turn = run_scheduled(
            workspace.run_context(project), project.nodes["sales"], firing, datetime(2024, 3, 3, 1)
        )
    return [wait.what.split()[0] for wait in turn.waits]


def test_an_outside_table_is_read_by_its_own_partitions_and_followed(shop, target, owner):
    orders = f"{owner.database}.orders"
    owner(
        "CREATE EXTERNAL TABLE {0}.orders (price decimal(7,2)) PARTITIONED BY (shop string, dt int) STORED AS ORC LOCATION '/{0}/orders'",
        "INSERT INTO {}.orders PARTITION (shop='a', dt=20240301) VALUES (1.5), (2)",
        "INSERT INTO {}.orders PARTITION (shop='b/c', dt=20240301) VALUES (4)",
        "ALTER TABLE {}.orders ADD PARTITION (shop='a', dt=0)",
    )
    shop.configure(
        targets={"local": target}, tables={orders: {"every": "day", "partition": {"dt": "yyyyMMdd"}}}
    )
    shop.task("sales", f"SELECT sum(price) AS total FROM {orders} WHERE dt = {{{{ ds_nodash }}}}")
    assert shop.run() == ["sales ds=2024-03-01"]
    assert shop.run() == []
    assert waits_for_march_2(shop) == [orders]
    owner(
        "INSERT INTO {}.orders PARTITION (shop='a', dt=20240302) VALUES (8)",
        "INSERT OVERWRITE TABLE {}.orders PARTITION (shop='a', dt=20240301) VALUES (1)",
    )
    assert [tuple(row) for row in shop.rows(f"SELECT shop, price FROM {orders} WHERE dt = 20240302")] == [
        ("a", 8)
    ]
    assert shop.run() == ["sales ds=2024-03-01", "sales ds=2024-03-02"]
    assert sorted(map(tuple, shop.rows("SELECT ds, total FROM sales"))) == [
        ("2024-03-01", 5),
        ("2024-03-02", 8),
    ]
    assert waits_for_march_2(shop) == []
    # Its owner's retention takes the oldest day. What was built from that day is frozen.
    owner("ALTER TABLE {}.orders DROP PARTITION (shop='a', dt=20240301), PARTITION (shop='b/c', dt=20240301)")
    assert shop.run() == []
    assert [tuple(row) for row in shop.rows("SELECT total FROM sales WHERE ds = '2024-03-01'")] == [(5,)]
    shop.configure(tables={orders: {"every": "day", "partition": {"ds": "yyyyMMdd"}}})
    assert f'warehouse.yaml: tables: {orders} has no partition column "ds"' in shop.cli("run", code=1).stderr


def test_a_server_learns_of_an_outside_table_that_was_first_seen_after_its_start(shop, target, owner):
    shops = f"{owner.database}.shops"
    owner("CREATE EXTERNAL TABLE {0}.shops (name string) STORED AS TEXTFILE LOCATION '/{0}/shops'")
    shop.configure(targets={"local": target}, tables={shops: {}})
    shop.task("shop_count", f"SELECT count(*) AS n FROM {shops}")
    with closing(Site(shop)) as site:
        assert "this target has no table" in site.http.get(f"/tables/{shops}").text
        shop.run()
        assert "this target has no table" not in site.http.get(f"/tables/{shops}").text
        owner("ALTER TABLE {}.shops ADD COLUMNS (floor_area int)")
        assert shop.rows(f"SELECT floor_area FROM {shops}") == []
        assert "floor_area" in site.http.get(f"/tables/{shops}").text


def test_a_table_of_someone_else_is_never_replaced(shop, target, owner):
    shop.configure(
        targets={"local": target | {"engine": f"{target['engine'].rpartition('/')[0]}/{owner.database}"}}
    )
    owner("CREATE EXTERNAL TABLE {0}.theirs (a string) STORED AS TEXTFILE LOCATION '/{0}/theirs'")
    shop.task("theirs", "SELECT 1 AS a")
    assert "sql/tasks/theirs.sql: the server already has a table theirs" in shop.cli("run", code=1).stderr
