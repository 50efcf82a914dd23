"""Loading 2M delimited lines, CSV records and JSON lines, beside a Polars script that does the same work."""

import csv
import json
import random
import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from benchmarks.measure import HONEYHOUSE, alternate, measure, report
from honeyhouse.scaffold import create_project

FIELDS = {
    "ts": "time",
    "user_id": "bigint",
    "item_id": "bigint",
    "action": "string",
    "city": "string",
    "url": "string",
    "seconds": "int",
    "price": "double",
}
KINDS = {"custom": "tab-separated lines", "csv": "CSV records", "json": "JSON lines"}
DIGEST = f"""
SELECT count(*), sum(hash(CAST(ds AS VARCHAR), {", ".join(FIELDS)}))
FROM read_parquet('{{}}/*/*.parquet', hive_partitioning = true)
"""


def events(count, days=14):
    """One city in five has a comma, which CSV must quote. One record in 10,000 is a reject."""
    chance, start = random.Random(1), datetime(2024, 1, 1)
    for n in range(count):
        item = chance.randrange(1_000_000)
        yield (
            str(start + timedelta(seconds=n * days * 86400 // count)),
            chance.randrange(100_000),
            item,
            chance.choice(["view", "click", "like", "buy"]),
            chance.choice(["Beijing", "Zürich", "Lagos", "Lima", "Portland, OR"]),
            f"https://example.com/items/{item}?from=home",
            chance.randrange(600) if n % 10_000 else "long",
            chance.randrange(100_000) / 100,
        )


def write(path, kind, count):
    with path.open("w", encoding="utf-8", newline="") as out:
        if kind == "json":
            objects = (dict(zip(FIELDS, each, strict=True)) for each in events(count))
            out.writelines(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)
        else:
            writer = csv.writer(out, delimiter="," if kind == "csv" else "\t", lineterminator="\n")
            writer.writerows([FIELDS] if kind == "csv" else [])
            writer.writerows(events(count))
    return path


def compare(folder, kind, count):
    log, project, out = write(folder / "events.log", kind, count), folder / "project", folder / "polars"
    create_project(project, empty=True)
    ref = [{"name": name, "type": type_} for name, type_ in FIELDS.items()]
    (project / "schemas/events.json").write_text(json.dumps({"sources": {"v1": {"type": kind, "ref": ref}}}))

    def ours():
        shutil.rmtree(project / "var", ignore_errors=True)
        return measure(*HONEYHOUSE, "-p", project, "load", "events", log)

    def peer():
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return measure(sys.executable, Path(__file__).with_name("polars_formats.py"), kind, log, out)

    mine, theirs = alternate(ours, peer)
    tables = (project / "var/tables/events", out / "rows")
    digests = [duckdb.sql(DIGEST.format(each)).fetchall()[0] for each in tables]
    assert digests[0] == digests[1], f"the rows differ: {digests}"
    report(f"Load {digests[0][0]:,} {KINDS[kind]}", mine, "Polars", theirs, goal=1.3)


def main(count=2_000_000):
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), kind, count)
