"""In local mode, Hive mixes up the partitions of queries that run at once. The tests' Hive is in it."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest

from honeyhouse.engines.hive import local_mode
from honeyhouse.errors import Cancelled
from honeyhouse.hiveql.tables import Table
from tests.cluster import servers
from tests.engines.contract import columns, opened, rows, upload
from tests.support import ROOT, free_port

DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]
PARTITIONS = [f"ds={day}" for day in DAYS]
ROWS = 100_000
TABLE = Table("t", columns(n="int"), columns(ds="string"))
# With `reverse` it runs in row mode, and slowly.
COUNTS = "SELECT ds, count(reverse(md5(CAST(n AS string)))) AS counted FROM t GROUP BY ds ORDER BY ds"
THREADS = "hive.server2.async.exec.threads"


@pytest.fixture(scope="module")
def careless_port(tmp_path_factory, hdfs):
    """A server with Hive's own number of threads."""
    with ExitStack() as stack:
        yield servers.start_hive(stack, tmp_path_factory.mktemp("careless"), hdfs[0], {THREADS: 100}).port


@pytest.mark.parametrize("port", ["hive_port", "careless_port"])
def test_queries_at_once_count_each_row_in_its_own_partition(request, new_target, port):
    target = new_target(request.getfixturevalue(port))
    with opened(target) as engine:
        for partition in PARTITIONS:
            engine.commit(TABLE, partition, upload(engine, TABLE.columns, *((n,) for n in range(ROWS))))

    def count(_):
        with opened(target) as engine:
            return rows(engine, COUNTS, PARTITIONS, t=TABLE)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [[(day, ROWS) for day in DAYS]] * 4


def test_a_command_warns_only_of_a_server_that_is_not_set_up(shop, new_target, hive_port, careless_port):
    shop.configure(targets={"local": new_target(hive_port), "careless": new_target(careless_port)})
    assert shop.cli("query", "SELECT 1").stderr == ""
    assert shop.cli("-t", "careless", "query", "SELECT 1").stderr.count(f"Set {THREADS} to 2") == 1


def test_a_statement_that_awaits_its_turn_can_be_cancelled(new_target, careless_port):
    with opened(new_target(careless_port)) as engine:
        assert rows(engine, "SELECT 1") == [(1,)]
        with local_mode.turn(careless_port, pause=lambda: pytest.fail("The turn was kept.")):
            threading.Timer(2, engine.cancel).start()
            with pytest.raises(Cancelled):
                rows(engine, "SELECT 2")
        assert rows(engine, "SELECT 3") == [(3,)]


def test_a_pool_that_is_forked_during_a_turn_does_not_keep_it():
    port = free_port()

    def turn():
        return local_mode.turn(port, pause=lambda: pytest.fail("The turn was kept."))

    with ExitStack() as stack:
        with turn():
            pool = stack.enter_context(multiprocessing.get_context("fork").Pool(1))
        assert pool.apply(abs, [-1]) == 1
        with turn():
            pass


def test_the_hive_of_docker_compose_runs_one_statement_at_a_time():
    properties = ElementTree.parse(ROOT / "deploy/hive-site.xml").getroot()
    settings = {each.findtext("name"): each.findtext("value") for each in properties}
    assert not local_mode.mixes_up_queries(settings.get)
    for change in ({THREADS: "100"}, {"hive.server2.session.check.interval": "0s"}):
        assert local_mode.mixes_up_queries((settings | change).get)
