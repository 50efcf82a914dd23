"""What outlasts a process: its name, so that what it held can be taken over at once, and its files."""

from __future__ import annotations

import os
import shutil
import socket
import tempfile
from pathlib import Path


def this_process() -> str:
    """This process's name, PID@HOST, as leases and scratch folders record their owner."""
    return f"{os.getpid()}@{socket.gethostname()}"


def is_dead(process: str) -> bool:
    """Whether a named process has ended. It is true only when certain, and so never for another host's."""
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
    clear_scratch(parent)
    return Path(tempfile.mkdtemp(prefix=f"{this_process()}+", dir=parent))


def clear_scratch(parent: Path) -> None:
    """Delete the private folders that dead processes left in `parent`."""
    for folder in parent.glob("[0-9]*@*+*"):
        if is_dead(folder.name.rpartition("+")[0]):
            shutil.rmtree(folder, ignore_errors=True)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
