"""Thirty days of one task on Apache Hive, beside one INSERT with dynamic partitions."""

import tempfile
import time
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from benchmarks import cluster
from benchmarks.measure import Measure, alternate, report
from honeyhouse import Warehouse
from tests.cluster import servers

PEER = """INSERT OVERWRITE TABLE bare PARTITION (ds)
SELECT path, count(*), count(DISTINCT ip), sum(bytes), ds FROM hits GROUP BY ds, path"""


def main(days=30, rows_a_day=20_000):
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        hdfs, web = servers.start_hdfs(stack, folder / "hdfs")
        port = servers.start_hive(stack, folder / "hive", hdfs).port
        project = folder / "project"
        rows_by_day = {f"2024-03-{day + 1:02}": rows_a_day + day for day in range(days)}
        cluster.prepare(port, f"{web}/data", project, rows_by_day)
        edits = count(1)

        def timed_run():
            started = time.perf_counter()
            assert len(Warehouse(project).run("pages")) == days
            return Measure(time.perf_counter() - started)

        def timed_peer(sql):
            started = time.perf_counter()
            with closing(servers.raw_cursor(port)) as cursor:
                cursor.execute("SET hive.exec.dynamic.partition.mode = nonstrict")
                cursor.execute(sql)
            return Measure(time.perf_counter() - started)

        def edited_run():
            """An edit that changes every row, so that each partition is really replaced."""
            sql = cluster.TASK.format("{{ ds }}").replace("sum(bytes)", f"sum(bytes) + {next(edits)}")
            (project / "sql/pages.sql").write_text(sql)
            return timed_run()

        first_peer = timed_peer(PEER)
        report(f"{days} new days of one task on Hive", timed_run(), "one INSERT", first_peer, goal=2)
        cluster.require_same_rows(port, sum(rows_by_day.values()))
        mine, theirs = alternate(edited_run, lambda: timed_peer(PEER))
        report("The same days again, after an edit", mine, "one INSERT", theirs, goal=2)
