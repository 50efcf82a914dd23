"""Names for processes, so that what a dead one held can be taken over at once."""

from __future__ import annotations

import os
import shutil
import socket
import tempfile
from pathlib import Path


def this_process() -> str:
    return f"{os.getpid()}@{socket.gethostname()}"


def is_dead(process: str) -> bool:
    """True only when certain: the process ran on this host, and has ended."""
    pid, _, host = process.partition("@")
    if host != socket.gethostname() or int(pid) == os.getpid():
        return False
    import psutil

    try:
        return bool(psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def make_scratch(parent: Path) -> Path:
    """A new private folder in `parent`, which is cleared of those that dead processes left."""
    parent.mkdir(parents=True, exist_ok=True)
    for folder in parent.glob("[0-9]*@*+*"):
        if is_dead(folder.name.rpartition("+")[0]):
            shutil.rmtree(folder, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=f"{this_process()}+", dir=parent))
