"""Work that should cost what it brings, each beside the same work in its easiest form."""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.logs import write_access_log
from benchmarks.measure import HONEYHOUSE, alternate, measure, report
from honeyhouse.scaffold import create_project

APPEND = """
CREATE TABLE IF NOT EXISTS seen (ip string, day string);
INSERT INTO seen SELECT DISTINCT ip, ds FROM access_log WHERE ds = '{{ ds }}';
"""
NUMBERS = {
    "max_rejects": 1,
    "sources": {
        "v1": {"type": "custom", "ref": [{"name": "ts", "type": "time"}, {"name": "n", "type": "int"}]}
    },
}


def small_files(folder, files=5000, lines_each=20):
    project = folder / "project"
    create_project(project)
    log = write_access_log(folder / "log", files * lines_each)
    lines = log.read_text().splitlines(keepends=True)
    (folder / "many").mkdir()
    for number in range(files):
        text = "".join(lines[number * lines_each : (number + 1) * lines_each])
        (folder / "many" / f"{number}.log").write_text(text)

    def load(path):
        shutil.rmtree(project / "var", ignore_errors=True)
        return measure(*HONEYHOUSE, "load", "access_log", path, cwd=project)

    many, one = alternate(lambda: load(folder / "many"), lambda: load(log))
    report(f"Load {len(lines):,} lines in {files:,} files", many, "in one file", one, goal=5)


def appending_script(folder):
    def run(days):
        project = folder / str(days)
        shutil.rmtree(project, ignore_errors=True)
        create_project(project)
        (project / "sql/append.hql").write_text(APPEND)
        log = write_access_log(project / "log", 500 * days, days=days)
        measure(*HONEYHOUSE, "load", "access_log", log, cwd=project)
        return measure(*HONEYHOUSE, "run", "append", cwd=project)

    long, short = alternate(lambda: run(200), lambda: run(20))
    report("A script with INSERT INTO, over 200 days", long, "over 20", short, goal=10)


def one_more_reject(folder):
    def loader(stored):
        """A function that loads one good line and one bad, into a source that has so many rejects."""
        project = folder / str(stored)
        create_project(project, empty=True)
        (project / "schemas/numbers.json").write_text(json.dumps(NUMBERS))
        seconds = iter(range(60))

        def load(bad_lines=1):
            when = f"2024-01-01 00:00:{next(seconds):02}"
            bad = "".join(f"{when}\tno number, but line {n} of a longer text\n" for n in range(bad_lines))
            (project / "log").write_text(f"{when}\t1\n{bad}")
            return measure(*HONEYHOUSE, "load", "numbers", "log", cwd=project)

        load(stored)
        return load

    many, few = alternate(loader(1_000_000), loader(10))
    report("Load one bad line, with a million rejects stored", many, "with ten", few, goal=1.5)


def main():
    for work in (small_files, appending_script, one_more_reject):
        with tempfile.TemporaryDirectory() as folder:
            work(Path(folder))
