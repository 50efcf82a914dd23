"""One change in the middle of 300 tasks: trying it in an environment and taking it over, beside SQLMesh."""

import json
import os
import shutil
import statistics
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measure import HONEYHOUSE, Measure, measure, report
from benchmarks.tasks import QUIET, install, peer_files, write, write_project

# It has 52 descendants in a tree of 300, of which each joins two earlier tasks.
CHANGED = 20
MESH_PLAN = ("--auto-apply", "--no-prompts")


def edit(file):
    file.write_text(file.read_text().replace(f"+ {CHANGED})", f"+ {CHANGED + 1})"))


def data_bytes(folder):
    """The size of the table files, in which one that has two names counts once."""
    return sum({each.stat().st_ino: each.stat().st_size for each in folder.rglob("*.parquet")}.values())


def ours(project):
    files = len(list(project.rglob("*.parquet")))
    edit(project / f"sql/small/t{CHANGED}.sql")
    trial = measure(*HONEYHOUSE, "--env", "dev", "run", "--format", "json", cwd=project)
    built = len(json.loads(trial.output))
    assert len(list(project.rglob("*.parquet"))) == files + built, "unchanged tables were copied"
    size = data_bytes(project)
    merged = measure(*HONEYHOUSE, "run", "--format", "json", cwd=project)
    assert [row["reused"] for row in json.loads(merged.output)] == [True] * built, "something was built again"
    assert data_bytes(project) <= size, "the takeover copied data"
    return trial, merged


def theirs(project, mesh, environment):
    edit(project / f"models/t{CHANGED}.sql")
    return (
        measure(mesh, "plan", "dev", *MESH_PLAN, cwd=project, env=environment),
        measure(mesh, "plan", *MESH_PLAN, cwd=project, env=environment),
    )


def main(count=300, rounds=3):
    with tempfile.TemporaryDirectory() as name:
        folder, environment = Path(name), os.environ | QUIET
        mesh = install(folder / "sqlmesh-env", "sqlmesh")
        write_project(folder / "ours", count)
        write(folder / "sqlmesh", peer_files(count)[1])
        measure(*HONEYHOUSE, "run", cwd=folder / "ours")
        measure(mesh, "plan", *MESH_PLAN, cwd=folder / "sqlmesh", env=environment)
        for tool in ("ours", "sqlmesh"):
            shutil.copytree(folder / tool, folder / f"{tool}-built")
        times = []
        for _ in range(rounds):
            for tool in ("ours", "sqlmesh"):
                shutil.rmtree(folder / tool)
                shutil.copytree(folder / f"{tool}-built", folder / tool)
            times.append((*ours(folder / "ours"), *theirs(folder / "sqlmesh", mesh, environment)))
        with duckdb.connect(folder / "sqlmesh/db.duckdb") as peer:
            for n in range(count):
                mine = duckdb.sql(
                    f"FROM '{folder}/ours/var/tables/t{n}/data.parquet' ORDER BY ALL"
                ).fetchall()
                assert mine == peer.sql(f"FROM small.t{n} ORDER BY ALL").fetchall(), f"t{n} differs"
        trial, merged, peer_trial, peer_merged = map(statistics.median_low, zip(*times, strict=True))
        report("Making the environment", trial, "sqlmesh plan dev", peer_trial, goal=1 / 4)
        report("Taking it over", merged, "sqlmesh plan", peer_merged, goal=1 / 4)
        both = Measure(trial.seconds + merged.seconds)
        report("Both", both, "SQLMesh", Measure(peer_trial.seconds + peer_merged.seconds), goal=1 / 4)
