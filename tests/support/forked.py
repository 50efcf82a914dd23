"""Running the command line in a forked process: plainly, killed before a lasting change, or capped."""

import functools
import itertools
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import wait
from pathlib import Path

import psutil
import sqlalchemy as sa

from honeyhouse.cli import main

# Each process is a fork of one that has the libraries loaded, and starts in milliseconds.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.support.preloaded"])
# Starting one process polls all the others, and an exit code that two threads read at once is lost.
_POLLING = threading.Lock()


def run(shop, *args, prepare=None):
    """As `subprocess.run` with its output captured. The new process calls `prepare` before the command."""
    args = ["-p", str(shop.root), *map(str, args)]
    with tempfile.TemporaryDirectory() as folder:
        stdout = Path(folder, "stdout")
        stderr = Path(folder, "stderr")
        process = _FORKS.Process(
            target=_main, args=(args, shop.root, dict(os.environ), stdout, stderr, prepare)
        )
        with _POLLING:
            process.start()
        try:
            wait([process.sentinel])
        except BaseException:
            process.kill()  # The test has timed out.
            raise
        with _POLLING:
            process.join()
        return subprocess.CompletedProcess(args, process.exitcode, stdout.read_text(), stderr.read_text())


def _main(args, folder, environment, stdout, stderr, prepare):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in ((1, stdout), (2, stderr)):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    if prepare:
        prepare()
    sys.argv[1:] = args
    main()


def _die_before(number):
    changes = itertools.count()

    def change(*_):
        if next(changes) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_file(event, details):
        if event in ("os.rename", "os.remove"):
            path = str(details[event == "os.rename"])
            if "/var/tables/" in path or "/var/raw/" in path:
                change()

    def on_statement(connection, _, statement, *__):
        # MySQL commits before and after each of these.
        if connection.dialect.name != "sqlite" and statement.split()[0] in (
            "CREATE",
            "ALTER",
            "DROP",
            "RENAME",
        ):
            change()

    sys.addaudithook(on_file)

    def on_commit(connection):
        # The rest take and release leases, and a dead holder's is as good as released.
        if connection.info.get("durable", True):
            change()

    sa.event.listen(sa.Engine, "commit", on_commit)
    sa.event.listen(sa.Engine, "before_cursor_execute", on_statement)


def is_killed_before(number, shop, *args):
    """False if the command made no more than `number` changes to files and database, and so finished."""
    done = run(shop, *args, prepare=functools.partial(_die_before, number))
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


def _cap():
    # The libraries have reserved much, and used little of it.
    most = psutil.Process().memory_info().data + (1 << 30)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def capped(shop, *args):
    """The exit code and the output of a command that may take 1 GiB more and 30 seconds of processor time."""
    done = run(shop, *args, prepare=_cap)
    return done.returncode, done.stdout + done.stderr
