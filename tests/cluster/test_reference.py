"""The reference project gives the same tables on DuckDB and on Hive. `make test-production` tries Spark."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest

from honeyhouse import samples
from honeyhouse.workspace import Workspace
from tests.cluster.compare import differences
from tests.support import shared

# Sources are compared whole. Tasks are built for two of the five days, unless this is set.
DAYS = () if os.environ.get("HONEYHOUSE_TEST_ALL_DAYS") else ("--from", "2015-05-17", "--to", "2015-05-18")


def tables_of(shop, target):
    with closing(Workspace(shop.root, target)) as workspace:
        return {
            name: workspace.query(f"SELECT * FROM {name}").read_all() for name in workspace.project().tables
        }


def require_equal_tables(shop, target):
    shop.configure(timezone="America/Los_Angeles", targets={"cluster": target})
    # A step takes seconds on a cluster, so the demo's data is put on days that the public log has too.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(samples, "DAYS", 2)
        files = samples.write_samples(shop.root / "in", date(2015, 5, 18))
    files["access_log"].append(shared("data/access.log"))

    def build(name):
        for table, paths in files.items():
            shop.cli("-t", name, "load", table, *paths)
        shop.cli("-t", name, "run", *DAYS)
        return tables_of(shop, name)

    with ThreadPoolExecutor() as pool:
        local, found = pool.map(build, ("local", "cluster"))
    assert 8899 in local["access_log_rejects"]["line_no"].to_pylist()
    # The demo's data begins at midnight UTC on the 17th, which is still the 16th in Los Angeles.
    days = (17, 18) if DAYS else range(16, 21)
    assert sorted(local["traffic_daily"]["ds"].to_pylist()) == [f"2015-05-{day}" for day in days]
    assert [name for name, rows in local.items() if not (len(rows) or name.endswith("_rejects"))] == []
    assert {name: wrong for name in local if (wrong := differences(found[name], local[name]))} == {}


def test_every_table_is_equal_on_hive(reference, new_target, hive_port):
    require_equal_tables(reference, new_target(hive_port))
