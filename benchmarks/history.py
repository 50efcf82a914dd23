"""Two years of three daily tasks, beside one GROUP BY for each in DuckDB. Then a run with nothing to do."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.logs import write_access_log
from benchmarks.measure import HONEYHOUSE, alternate, measure, report
from honeyhouse.scaffold import create_project

TASKS = {
    "totals": """SELECT count(*) AS requests, count(DISTINCT ip) AS visitors, sum(bytes) AS bytes
        FROM access_log WHERE ds = '{{ ds }}'""",
    "top": """SELECT path, count(*) AS requests FROM access_log WHERE ds = '{{ ds }}'
        GROUP BY path ORDER BY requests DESC, path LIMIT 20""",
    "week": """SELECT count(DISTINCT ip) AS visitors FROM access_log
        WHERE ds BETWEEN date_sub('{{ ds }}', 6) AND '{{ ds }}'""",
}
PEER = """
import duckdb, sys
log = "read_parquet('var/tables/access_log/*/*.parquet', hive_partitioning = true)"
for name, sql in {
    "totals": f"SELECT count(*) AS requests, count(DISTINCT ip) AS visitors,"
    f" sum(bytes)::BIGINT AS bytes, ds FROM {log} GROUP BY ds",
    "top": f"SELECT path, count(*) AS requests, ds FROM {log} GROUP BY ds, path"
    " QUALIFY row_number() OVER (PARTITION BY ds ORDER BY requests DESC, path NULLS FIRST) <= 20",
    "week": f"SELECT count(DISTINCT ip) AS visitors, ds + back::INT AS ds FROM {log}, range(7) days(back)"
    f" WHERE ds + back::INT <= (SELECT max(ds) FROM {log}) GROUP BY 2",
}.items():
    duckdb.sql(f"COPY ({sql}) TO '{sys.argv[1]}/{name}' (FORMAT parquet, PARTITION_BY ds)")
"""


def rows_in(folder):
    files = f"read_parquet('{folder}/*/*.parquet', hive_partitioning = true)"
    return duckdb.sql(f"SELECT * FROM {files} ORDER BY ALL").fetchall()


def main(lines=2_000_000, days=730):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project = folder / "project"
        create_project(project)
        for part in ("sql", "reports", "jobs"):
            shutil.rmtree(project / part)
        (project / "sql").mkdir()
        for task, sql in TASKS.items():
            (project / "sql" / f"{task}.sql").write_text(sql)
        measure(*HONEYHOUSE, "load", "access_log", write_access_log(folder / "log", lines, days), cwd=project)
        shutil.copytree(project / "var", folder / "loaded")

        def ours():
            shutil.rmtree(project / "var")
            shutil.copytree(folder / "loaded", project / "var")
            return measure(*HONEYHOUSE, "run", cwd=project)

        def peer():
            shutil.rmtree(folder / "peer", ignore_errors=True)
            (folder / "peer").mkdir()
            return measure(sys.executable, "-c", PEER, folder / "peer", cwd=project)

        mine, theirs = alternate(ours, peer)
        for task in TASKS:
            assert rows_in(project / "var/tables" / task) == rows_in(folder / "peer" / task), task
        report(
            f"{days} days of three tasks over {lines:,} lines",
            mine,
            "GROUP BY ds in DuckDB",
            theirs,
            goal=1.5,
        )

        def idle_for_the_first_time():
            (project / "var/cache/idle").unlink(missing_ok=True)
            return measure(*HONEYHOUSE, "run", cwd=project)

        first, again, start = alternate(
            idle_for_the_first_time,
            lambda: measure(*HONEYHOUSE, "run", cwd=project),
            lambda: measure(sys.executable, "-c", "import duckdb; duckdb.connect()"),
            rounds=7,
        )
        report("The first run with nothing to do", first, "Python starting DuckDB", start, goal=2.5)
        report("Each run after that", again, "Python starting DuckDB", start, goal=2.5)
