"""Keeping the local Airflow's logs within bounds. Airflow itself never deletes one."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

KEPT_DAYS = 14
MAX_SERVICE_LOG_BYTES = 20 << 20


def prune_logs(home: Path) -> None:
    """Delete the old logs of tasks and of parsing, and set aside a service's log that has grown large."""
    oldest = time.time() - KEPT_DAYS * 86400
    for folder, folders, files in os.walk(home / "logs", topdown=False):
        for name in files:
            with suppress(OSError):
                if os.lstat(Path(folder, name)).st_mtime < oldest:
                    os.unlink(Path(folder, name))
        # A folder that is empty and new may be about to get a task's log.
        with suppress(OSError):
            if files or folders or os.stat(folder).st_mtime < oldest:
                os.rmdir(folder)
    for log in home.glob("*.log"):
        with suppress(OSError):
            if log.stat().st_size > MAX_SERVICE_LOG_BYTES:
                # Its service has it open, so it is copied and not renamed.
                shutil.copyfile(log, log.with_suffix(".log.1"))
                os.truncate(log, 0)
