"""`python -m tests.cluster.vectorized_cost` prints what row mode costs Hive, beside vectorized execution."""

import os
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from tests.cluster import servers
from tests.engines.contract import columns, opened, rows

MILLIONS = 10
RUNS = 3
QUERIES = (
    "SELECT count(*) AS c, sum(bytes) AS b FROM t WHERE status >= 400 AND path LIKE '/page/1%'",
    "SELECT path, count(*) AS c, avg(bytes) AS b FROM t GROUP BY path",
)


def batches():
    chance = np.random.default_rng(1)
    paths = pa.array([f"/page/{n}" for n in range(1000)])
    for _ in range(MILLIONS):
        yield pa.record_batch(
            {
                "path": paths.take(chance.integers(0, 1000, 1_000_000)),
                "status": chance.choice([200, 200, 304, 404], 1_000_000).astype("int32"),
                "bytes": chance.integers(0, 100_000, 1_000_000),
            }
        )


def cpu_seconds(server, engine, sql, table):
    """The median of what the server spends on a query, after a run that warms it up."""
    process = psutil.Process(server.pid)
    spent = []
    for _ in range(RUNS + 1):
        before = sum(process.cpu_times())
        rows(engine, sql, t=table)
        spent.append(sum(process.cpu_times()) - before)
    return statistics.median(spent[1:])


def main():
    # The tests' servers leave out Java's optimizing compiler, and a real one does not.
    os.environ["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        settings = {"hive.metastore.warehouse.dir": f"{folder}/warehouse"}
        server = servers.start_hive(stack, Path(folder), "file:///", settings)
        for vectorized in ("true", "false"):
            url = f"hive://test@127.0.0.1:{server.port}/cost?hive.vectorized.execution.enabled={vectorized}"
            with opened({"engine": url, "storage": f"{folder}/storage"}) as engine:
                table = engine.upload(batches(), columns(path="string", status="int", bytes="bigint")).table
                for sql in QUERIES:
                    print(f"vectorized={vectorized}: {cpu_seconds(server, engine, sql, table):.1f} s  {sql}")


if __name__ == "__main__":
    main()
