"""Loading 2M access-log lines, beside a Polars script that does the same work."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.logs import write_access_log
from benchmarks.measure import HONEYHOUSE, alternate, measure, report
from honeyhouse.scaffold import create_project

DIGEST = """
SELECT count(*), sum(hash(CAST(ds AS VARCHAR), ip, ts, method, path, query, status, bytes, referrer, agent))
FROM read_parquet('{}/*/*.parquet', hive_partitioning = true)
"""


def main(lines=2_000_000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log, project, out = (
            write_access_log(folder / "access.log", lines),
            folder / "project",
            folder / "polars",
        )
        create_project(project)

        def ours():
            shutil.rmtree(project / "var", ignore_errors=True)
            return measure(*HONEYHOUSE, "-p", project, "load", "access_log", log)

        def peer():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            return measure(sys.executable, Path(__file__).with_name("polars_load.py"), log, out)

        mine, theirs = alternate(ours, peer)
        digests = [
            duckdb.sql(DIGEST.format(each)).fetchall()[0]
            for each in (project / "var/tables/access_log", out / "rows")
        ]
        assert digests[0] == digests[1], f"the rows differ: {digests}"
        report(f"Load {digests[0][0]:,} access-log lines", mine, "Polars", theirs, goal=0.8)
