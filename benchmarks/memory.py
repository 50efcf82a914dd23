"""A sort and a join of five times the memory limit, side by side, under a cap from the operating system."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.measure import HONEYHOUSE, measure
from honeyhouse import Warehouse
from honeyhouse.scaffold import create_project

LIMIT_MB = 400
# The cap counts addresses that allocators have reserved, which are about three times the memory in use.
# It is still less than the input of either task.
CAP_MB = 1800
TEXT_BYTES = 256
ROWS = 5 * LIMIT_MB * 1_000_000 // TEXT_BYTES
NUMBERS = "(SELECT posexplode(split(repeat('a,', {} - 1), ',')) AS (n, a))"
WIDE = f"""SELECT id, repeat(md5(CAST(id AS string)), {TEXT_BYTES // 32}) AS text
FROM (SELECT a.n * 1000 + b.n AS id
      FROM {NUMBERS.format(ROWS // 1000)} a CROSS JOIN {NUMBERS.format(1000)} b) ids"""
TASKS = {
    "sorted": "SELECT id, text FROM wide ORDER BY text",
    "joined": "SELECT count(if(a.text < b.text, 1, NULL)) AS less, count(*) AS pairs"
    " FROM wide a JOIN wide b ON b.id = a.id + 1",
}


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB << 20, CAP_MB << 20))


def main():
    with tempfile.TemporaryDirectory() as name:
        project = Path(name) / "project"
        create_project(project, empty=True)
        (project / "sql").mkdir(exist_ok=True)
        (project / "sql/wide.sql").write_text(WIDE)
        measure(*HONEYHOUSE, "run", cwd=project)
        (project / "warehouse.yaml").write_text(f"targets: {{local: {{memory: {LIMIT_MB}MB}}}}\n")
        for task, sql in TASKS.items():
            (project / "sql" / f"{task}.sql").write_text(sql)
        started = time.perf_counter()
        peak = 0
        with subprocess.Popen([*HONEYHOUSE, "run", "--jobs", "2"], cwd=project, preexec_fn=_cap) as process:
            watched = psutil.Process(process.pid)
            while process.poll() is None:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.05)
        assert process.returncode == 0, "the run failed"
        seconds = time.perf_counter() - started
        rows = ROWS // 1000 * 1000
        found = Warehouse(project).query("SELECT pairs, (SELECT count(*) FROM sorted) AS n FROM joined")
        assert found.to_pylist() == [{"pairs": rows - 1, "n": rows}]
        print(f"A sort and a join of {rows * TEXT_BYTES / 1e6:,.0f} MB each, with memory: {LIMIT_MB}MB")
        print(f"  {seconds:.1f} s, {peak >> 20} MB, under a cap of {CAP_MB} MB")
