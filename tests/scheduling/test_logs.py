"""The local Airflow's logs."""

import os
import time

from honeyhouse.airflow import logs


def test_old_logs_go_with_their_folders_and_a_large_one_is_set_aside(shop, monkeypatch):
    monkeypatch.setattr(logs, "MAX_SERVICE_LOG_BYTES", 10)
    home = shop.root / "var/airflow"
    old = shop.write("var/airflow/logs/dag_id=a/run_id=1/task_id=t/attempt=1.log", "old")
    new = shop.write("var/airflow/logs/dag_id=a/run_id=2/task_id=t/attempt=1.log", "new")
    database = shop.write("var/airflow/airflow.db", "kept")
    for path in (old, database):
        os.utime(path, (time.time() - 15 * 86400,) * 2)
    with (home / "scheduler.log").open("ab", buffering=0) as log:
        log.write(b"more than ten bytes")
        logs.prune_logs(home)
        log.write(b"next")
    assert (old.parents[1].exists(), new.exists(), database.exists()) == (False, True, True)
    assert [(home / name).read_text() for name in ("scheduler.log.1", "scheduler.log")] == [
        "more than ten bytes",
        "next",
    ]
