"""Promise 6: damage to the storage or the ledger is told, and is mended where it can be."""

import gzip
import shutil
from contextlib import closing

import pytest

from honeyhouse import EngineError
from honeyhouse.workspace import Workspace
from tests.support.forked import is_killed_before
from tests.support.projects import EVENTS, event
from tests.support.trust import FIRST, THIRD, expire_first_day, incidents, published, state

pytestmark = pytest.mark.slow

DAMAGES = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:25]),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"\t2", b"\t9")),
    "deleted": lambda path: path.unlink(),
    "bad gzip": lambda path: path.write_bytes(gzip.compress(path.read_bytes())[:30]),
}
DAMAGED = ("damaged", "events's copy of first.log")


def damage(shop, how="cut"):
    [raw] = (shop.root / "var/raw/events").iterdir()
    DAMAGES[how](raw)


def edit_descriptor(shop):
    version = EVENTS["sources"]["v1"]
    shop.source(sources={"v1": version | {"ref": [*version["ref"], {"name": "one", "expr": "1"}]}})


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_raw_file_stops_a_parse_and_the_original_mends_it(shop, how):
    damage(shop, how)
    edit_descriptor(shop)
    with pytest.raises(EngineError, match=r"copy of first\.log.* is damaged or missing"):
        shop.run()
    assert published(shop) == [1, 2]
    assert DAMAGED in incidents(shop)
    assert shop.load("events", FIRST, "renamed.log")["rows"] == 0
    shop.run()
    assert (shop.rows("SELECT sum(n), sum(one) FROM events"), incidents(shop)) == ([(3, 2)], [])


@pytest.mark.parametrize("more", [[], THIRD])
def test_damage_that_nothing_has_noticed_is_mended_by_the_file_or_by_its_growth(shop, more):
    damage(shop)
    assert shop.load("events", FIRST + more)["rows"] == len(more)
    shop.run("events", force=True)
    assert shop.rows("SELECT count(*) FROM events") == [(2 + len(more),)]


def test_the_start_of_a_damaged_file_is_not_taken_for_new(shop):
    damage(shop, "deleted")
    with pytest.raises(EngineError, match="damaged or missing"):
        shop.load("events", FIRST[:1])
    assert shop.rows("SELECT count(*) FROM events") == [(2,)]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_damaged_file_can_be_unloaded(shop, is_edited):
    damage(shop, "deleted")
    assert incidents(shop) == [DAMAGED]
    shop.load("events", THIRD)
    if is_edited:
        edit_descriptor(shop)
    shop.cli("unload", "events", "first.log")
    shop.run()
    assert (published(shop), incidents(shop)) == ([8], [])


@pytest.mark.parametrize("table", ["events", "daily"])
@pytest.mark.parametrize("by", ["run", "repair"])
def test_a_lost_partition_is_an_incident_until_it_is_built_again(shop, table, by):
    shutil.rmtree(shop.root / "var/tables" / table / "ds=2024-03-01")
    assert incidents(shop) == [("damaged", table)]
    assert table in {row["table"] for row in shop.json("run", "--dry-run")}
    if by == "run":
        shop.run()
    else:
        with closing(Workspace(shop.root)) as workspace:
            assert workspace.repair(workspace.project()).errors == []
    assert (shop.rows(f"SELECT n FROM {table} ORDER BY ds"), incidents(shop)) == ([(1,), (2,)], [])


def test_a_lost_partition_that_is_frozen_keeps_its_published_rows_until_it_is_dropped(shop):
    expire_first_day(shop)
    shutil.rmtree(shop.root / "var/tables/daily/ds=2024-03-01")
    assert shop.run() == []
    assert (published(shop), incidents(shop)) == ([1, 2], [("damaged", "daily")])
    shop.cli("drop", "daily", "--date", "2024-03-01")
    assert incidents(shop) == []


def test_a_storage_with_no_ledger_is_an_incident_and_is_not_swept(shop):
    [raw] = (shop.root / "var/raw/events").iterdir()
    for path in shop.root.glob("var/honeyhouse.db*"):
        path.unlink()
    assert "in raw/events, tables/daily" in shop.cli("status", "--check", code=1).stderr
    shop.load("events", THIRD)
    shop.run()
    shop.cli("expire", "--orphans", "--force")
    assert raw.exists()
    assert incidents(shop) == [("damaged", "the ledger")]
    shop.warehouse.load("events", raw.rename(shop.root / "saved.log"))
    shop.run()
    assert (published(shop), incidents(shop)) == ([1, 2, 8], [])


@pytest.mark.parametrize("value", ["z" * 260, "长" * 28])
def test_a_partition_value_that_is_too_long_commits_nothing(shop, value):
    script = """
        CREATE TABLE IF NOT EXISTS x (n bigint) PARTITIONED BY (ds string, who string);
        INSERT OVERWRITE TABLE x PARTITION (ds = '{{ ds }}', who)
        SELECT sum(n), who FROM events WHERE ds = '{{ ds }}' %s GROUP BY who;
    """
    shop.task("x", script % "")
    shop.run()
    shop.load("events", [event("2024-03-01", "ann", 100), event("2024-03-01", value)])
    with pytest.raises(EngineError, match='too long for the partition column "who"'):
        shop.run()
    assert shop.rows("SELECT sum(n) FROM x") == [(3,)]
    shop.task("x", script % "AND length(who) < 9")
    shop.run()
    assert shop.rows("SELECT sum(n) FROM x") == [(103,)]


def test_a_run_that_is_killed_before_it_has_published_is_an_incident(shop):
    seen = []
    for stage in range(1, 4):
        shop.load("events", [event("2024-03-01", "ann", 10 * stage)])
        assert is_killed_before(stage, shop, "run")
        seen += [each.message for each in state(shop).incidents]
        shop.run()
        assert incidents(shop) == []
    assert len(seen) == 3
    assert all("daily 2024-03-01 was cut short" in message for message in seen)
