"""The traffic metrics beside bare DuckDB, and a raw log's whole way to a report beside GoAccess."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import jinja2
import sqlglot
import yaml
from sqlglot import ErrorLevel

from benchmarks.logs import write_access_log
from benchmarks.measure import HONEYHOUSE, alternate, measure, report

# The reference project's macros, and the one function that DuckDB lacks.
MACROS = """
CREATE MACRO is_bot(agent) AS coalesce(regexp_matches(lower(agent), '{}'), false);
CREATE MACRO is_asset(path) AS coalesce(regexp_matches(lower(path), '{}'), false);
CREATE MACRO is_pageview(method, path, status, agent) AS coalesce(
  method = 'GET' AND (status BETWEEN 200 AND 299 OR status = 304)
  AND NOT is_asset(path) AND NOT is_bot(agent), false);
CREATE MACRO parse_url(url, part) AS regexp_extract(url, '^[a-z]+://([^/:?#]+)', 1);
"""
BARE = "import duckdb, sys; duckdb.execute(open(sys.argv[1]).read())"


def bare_script(project, out):
    """The tasks of sql/traffic, translated beforehand, as one statement for each task and day."""
    patterns = (
        part.split("'")[0] for part in (project / "macros/traffic.sql").read_text().split("RLIKE '")[1:]
    )
    statements = [MACROS.format(*patterns)]
    variables = yaml.safe_load((project / "sql/traffic/_defaults.yaml").read_text())["vars"]
    for day in sorted((project / "var/tables/access_log").iterdir()):
        ds = day.name.removeprefix("ds=")
        statements.append(f"CREATE OR REPLACE VIEW access_log AS FROM '{day}/data.parquet';")
        for task in (project / "sql/traffic").glob("*.sql"):
            hive = jinja2.Template(task.read_text().partition("*/")[2]).render(ds=ds, var=variables)
            [sql] = sqlglot.transpile(hive, read="hive", write="duckdb", unsupported_level=ErrorLevel.IGNORE)
            statements.append(f"COPY ({sql}) TO '{out}/{task.stem}-{ds}.parquet';")
    return "\n".join(statements)


def metrics(project, out, lines):
    out.mkdir()
    # It calls Python functions, which bare DuckDB does not have.
    (project / "sql/traffic/pageviews.sql").unlink()
    (out / "script").write_text(bare_script(project, out))
    ours, peer = alternate(
        lambda: measure(*HONEYHOUSE, "-p", project, "run", "traffic", "--force"),
        lambda: measure(sys.executable, "-c", BARE, out / "script"),
    )
    for task in (project / "sql/traffic").glob("*.sql"):
        mine, theirs = (
            duckdb.sql(f"FROM read_parquet('{files}', hive_partitioning = false) ORDER BY ALL").fetchall()
            for files in (f"{project}/var/tables/{task.stem}/*/*", f"{out}/{task.stem}-*")
        )
        assert mine == theirs, f"the rows of {task.stem} differ"
    report(f"The traffic metrics over {lines:,} lines", ours, "bare DuckDB", peer, goal=1.3)


def main(lines=2_000_000):
    if not shutil.which("goaccess"):
        print("The traffic benchmark needs GoAccess.")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log, project = write_access_log(folder / "access.log", lines), folder / "honeyhouse-demo"
        goaccess = ["goaccess", log, "--log-format=COMBINED", "--no-global-config", "--no-progress"]

        def ours():
            shutil.rmtree(project, ignore_errors=True)
            return measure(*HONEYHOUSE, "demo", log, cwd=folder)

        mine, theirs = alternate(
            ours, lambda: measure(*goaccess, "-o", "go.html", "-o", "go.json", cwd=folder)
        )
        days = json.loads((folder / "go.json").read_text())["visitors"]["data"]
        found = duckdb.sql(
            f"SELECT requests, bytes FROM '{project}/var/tables/traffic_daily/*/*.parquet' ORDER BY ds"
        )
        counted = [
            (day["hits"]["count"], day["bytes"]["count"]) for day in sorted(days, key=lambda d: d["data"])
        ]
        assert found.fetchall() == counted, "the days' requests and bytes differ"
        report(f"From {lines:,} raw lines to a traffic report", mine, "GoAccess", theirs, goal=1 / 3)
        metrics(project, folder / "bare", lines)
