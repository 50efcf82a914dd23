"""A schedule's firing without Airflow, and DAGs without its servers."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta

from honeyhouse.building.scheduled import run_scheduled
from honeyhouse.planning.firing import Firing
from honeyhouse.workspace import Workspace
from tests.support.tiers import slow

PRELUDE = """
import json, sys
from honeyhouse.airflow import build_dags
dags = build_dags(".")
"""


@slow
def in_airflow(shop, code):
    """What some code leaves in `found`. Importing Airflow changes a process, so it gets its own."""
    done = subprocess.run(
        [sys.executable, "-c", f"{PRELUDE}{code}\nprint(json.dumps(found))"],
        cwd=shop.root,
        env=os.environ | {"AIRFLOW_HOME": str(shop.root / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def fire(shop, task, at, *, now=None, every=timedelta(days=1), since=None, backfill=False):
    """Times are in UTC."""
    at = datetime.fromisoformat(at)
    firing = Firing(datetime.fromisoformat(since) if since else at - every, at, backfill)
    with closing(Workspace(shop.root)) as workspace:
        project = workspace.project()
        now = datetime.fromisoformat(now) if now else at
        return run_scheduled(workspace.run_context(project), project.nodes[task], firing, now)
