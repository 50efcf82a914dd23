"""A schedule's firing, without Airflow."""

from contextlib import closing
from datetime import datetime, timedelta

from honeyhouse.runner.schedule import Firing, take_turn
from honeyhouse.workspace import Workspace


def fire(shop, task, at, *, now=None, every=timedelta(days=1), since=None, backfill=False):
    """Times are in UTC."""
    at = datetime.fromisoformat(at)
    firing = Firing(datetime.fromisoformat(since) if since else at - every, at, backfill)
    with closing(Workspace(shop.root)) as workspace:
        project = workspace.project()
        now = datetime.fromisoformat(now) if now else at
        return take_turn(workspace.site(project), project.nodes[task], firing, now)
