"""A run with nothing to do on the demo, beside importing the libraries that it stands on."""

import sys
import tempfile

from benchmarks.measure import HONEYHOUSE, alternate, measure, report


def main():
    with tempfile.TemporaryDirectory() as folder:
        measure(*HONEYHOUSE, "demo", cwd=folder)
        ours, peer = alternate(
            lambda: measure(*HONEYHOUSE, "-p", "honeyhouse-demo", "run", "--format", "json", cwd=folder),
            lambda: measure(sys.executable, "-c", "import duckdb, sqlglot, sqlalchemy"),
            rounds=7,
        )
        assert ours.output.strip() == "[]", "the run built something"
        report(
            "A run with nothing to do, on the demo",
            ours,
            "importing duckdb, sqlglot and sqlalchemy",
            peer,
            goal=3,
        )
