"""Erasing one person beside a thousand, and beside building everything, from 14 daily logs."""

import json
import re
import resource
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.logs import write_access_log
from benchmarks.measure import HONEYHOUSE, Measure, alternate, measure, report
from honeyhouse import Warehouse
from honeyhouse.scaffold import create_project

DAYS = 14
TASKS = {
    "visitors": "SELECT ip, count(*) AS hits FROM access_log WHERE ds = '{{ ds }}' GROUP BY ip",
    "daily": "SELECT count(*) AS visitors, sum(hits) AS hits FROM visitors WHERE ds = '{{ ds }}'",
}


def processor_time(*arguments, cwd):
    """A command's seconds of processor time, which other work on the machine changes little."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    taken = measure(*HONEYHOUSE, *arguments, cwd=cwd)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Measure(seconds, output=taken.output)


def write_days(folder, lines):
    """A file for each day, with addresses that no other day has."""
    folder.mkdir()
    write_access_log(folder / "all", lines, DAYS)
    every = (folder / "all").read_text().splitlines(keepends=True)
    (folder / "all").unlink()
    per_day = len(every) // DAYS
    for day in range(DAYS):
        own = every[day * per_day : (day + 1) * per_day]
        (folder / f"{day:02}.log").write_text("".join(f"{day + 20}.{line.partition('.')[2]}" for line in own))


def write_later(logs, folder):
    """The same files, with every line dated an hour from now."""
    folder.mkdir()
    stamp = f"[{datetime.now(UTC) + timedelta(hours=1):%d/%b/%Y:%H:%M:%S} +0000]"
    for path in logs.iterdir():
        (folder / path.name).write_text(re.sub(r"\[\d\d/[^]]+\]", stamp, path.read_text()))


def write_project(root):
    create_project(root, empty=True)
    shutil.copy(Path(__file__).parents[1] / "schemas/access_log.json", root / "schemas")
    for name, sql in TASKS.items():
        (root / "sql" / f"{name}.sql").write_text(f"/* task\npublish: true\n*/\n{sql}")


def main(lines=2_000_000, rounds=3):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        built, project = folder / "built", folder / "project"
        write_days(folder / "logs", lines)
        write_project(built)
        load = processor_time("load", "access_log", folder / "logs", cwd=built)
        everything = Measure(load.seconds + processor_time("run", cwd=built).seconds)
        found = Warehouse(built).query(
            "SELECT ip, hits FROM visitors WHERE ip LIKE '25.%' ORDER BY ip LIMIT 1000"
        )
        assert len(found) == 1000

        def erase(count):
            shutil.rmtree(project, ignore_errors=True)
            shutil.copytree(built, project)
            people = found.slice(0, count).to_pydict()
            (folder / "people").write_text("".join(f"ip={ip}\n" for ip in people["ip"]))
            taken = processor_time("erase", "--file", folder / "people", "--format", "json", cwd=project)
            counts = {
                row["unit"]: row["count"] for row in json.loads(taken.output) if row["name"] == "access_log"
            }
            assert counts == {"files": 1, "records": sum(people["hits"])}, counts
            return taken

        one, thousand = alternate(lambda: erase(1), lambda: erase(1000), rounds=rounds)
        report("Erasing one address (processor time)", one, "loading and building all", everything, goal=0.5)
        report("Erasing 1,000 addresses of one day (processor time)", thousand, "one address", one, goal=1.5)
        write_later(folder / "logs", folder / "later")
        loads = {"later": ("as many later lines", 1.2), "logs": ("the old lines for another origin", 2)}
        for logs, (what, goal) in loads.items():
            again = ("load", "access_log", folder / logs, "--origin", logs)
            after, before = (processor_time(*again, cwd=each) for each in (project, built))
            report(f"Loading {what} (processor time)", after, "with no erasure", before, goal=goal)
