"""A task on a cluster, beside its bare INSERT OVERWRITE: on Hive, and on Spark with two workers."""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import fsspec

from benchmarks.measure import Measure, alternate, report
from honeyhouse import Warehouse
from honeyhouse.scaffold import create_project
from tests.cluster import servers
from tests.support import free_port

DAY = "2024-03-01"
TASK = """SELECT path, count(*) AS requests, count(DISTINCT ip) AS visitors, sum(bytes) AS bytes
FROM hits WHERE ds = '{}' GROUP BY path"""


def start_spark_cluster(stack, folder, hdfs):
    folder.mkdir()
    port, launch = free_port(), servers.spark_program("spark-class")
    url = f"spark://127.0.0.1:{port}"
    environment = servers.spark_environment(folder) | {
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false"
    }

    def start(role, name, port, *options):
        command = [launch, f"org.apache.spark.deploy.{role.lower()}.{role}", "--host", "127.0.0.1"]
        command += ["--port", str(port), "--webui-port", str(free_port()), *options]
        process = servers.Process(command, folder / f"{name}.log", port, **environment)
        stack.callback(process.stop)
        process.wait()

    start("Master", "master", port)
    for name in ("worker1", "worker2"):
        start("Worker", name, free_port(), "--cores", "1", "--memory", "1g", "--work-dir", folder / name, url)
    return servers.start_spark(stack, folder, hdfs, url)


def prepare(port, storage, project, rows_by_day):
    """A project with the task `pages`, and on the server its input `hits` and the peer's table `bare`."""
    create_project(project, empty=True)
    (project / "warehouse.yaml").write_text(
        f"tables: {{hits: {{every: day, partition: {{ds: yyyy-MM-dd}}}}}}\n"
        f"targets: {{local: {{engine: 'hive://127.0.0.1:{port}', storage: '{storage}/honeyhouse'}}}}\n"
    )
    (project / "sql").mkdir(exist_ok=True)
    (project / "sql/pages.sql").write_text(TASK.format("{{ ds }}"))
    root = fsspec.core.url_to_fs(storage)[1]
    with closing(servers.raw_cursor(port)) as cursor:
        for table, columns in (
            ("hits", "ip string, path string, bytes bigint"),
            ("bare", "path string, requests bigint, visitors bigint, bytes bigint"),
        ):
            cursor.execute(
                f"CREATE EXTERNAL TABLE {table} ({columns}) PARTITIONED BY (ds string)"
                f" STORED AS PARQUET LOCATION '{root}/{table}'"
            )
        for day, rows in rows_by_day.items():
            cursor.execute(
                f"INSERT OVERWRITE TABLE hits PARTITION (ds = '{day}')"
                " SELECT substr(md5(CAST(n % 200003 AS string)), 1, 12),"
                " concat('/page/', CAST(n % 5000 AS string)), n % 9999"
                f" FROM (SELECT posexplode(split(repeat('a,', {rows - 1}), ',')) AS (n, a)) numbers"
            )


def require_same_rows(port, requests):
    with closing(servers.raw_cursor(port)) as cursor:
        answers = []
        for table in ("pages", "bare"):
            cursor.execute(f"SELECT * FROM {table}")
            answers.append(sorted(cursor.fetchall()))
    assert answers[0] == answers[1], "the rows differ"
    assert sum(row[1] for row in answers[0]) == requests


def compare(name, port, storage, project, rows):
    prepare(port, storage, project, {DAY: rows})

    # Each side opens a session of its own, as a scheduled task does.
    def ours():
        started = time.perf_counter()
        Warehouse(project).run("pages", force=True)
        return Measure(time.perf_counter() - started)

    def peer():
        started = time.perf_counter()
        with closing(servers.raw_cursor(port)) as cursor:
            cursor.execute(f"INSERT OVERWRITE TABLE bare PARTITION (ds = '{DAY}') {TASK.format(DAY)}")
        return Measure(time.perf_counter() - started)

    mine, theirs = alternate(ours, peer, rounds=5)
    require_same_rows(port, rows)
    report(f"A task over {rows:,} rows on {name}", mine, "bare INSERT OVERWRITE", theirs, goal=1.5)


def main(rows=2_000_000):
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        hdfs, web = servers.start_hdfs(stack, folder / "hdfs")
        for key, title, start in (
            ("hive", "Apache Hive", servers.start_hive),
            ("spark", "a Spark master with two workers", start_spark_cluster),
        ):
            with ExitStack() as server:
                port = start(server, folder / key, hdfs).port
                compare(title, port, f"{web}/{key}-data", folder / f"{key}-project", rows)
