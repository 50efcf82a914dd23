"""Keeping what was made from a project's files, for as long as none of them changes.

It imports nothing heavy, and with a warm cache only hashes the files.
"""

from __future__ import annotations

import hashlib
import logging
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast
from uuid import uuid4

log = logging.getLogger(__name__)
T = TypeVar("T")
_FOLDERS = ("schemas", "sql", "macros")


def cached(
    root: Path,
    file: Path,
    make: Callable[[], T],
    *,
    key: str = "",
    is_kept: Callable[[T], bool] = lambda _: True,
) -> T:
    """What `make` gives, kept in `file`. `key` is whatever it depends on besides the files.

    A cache that cannot be read or written costs only time.
    """
    digest = _digest(root, key)
    # Unpickling can fail in any way, as after an upgrade of a library.
    with suppress(Exception), file.open("rb") as kept:
        if kept.read(len(digest)) == digest:
            return cast(T, pickle.load(kept))
    made = make()
    draft = file.with_name(uuid4().hex)
    # A file that was saved meanwhile may or may not be in what was made.
    if is_kept(made) and _digest(root, key) == digest:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(digest + pickle.dumps(made, pickle.HIGHEST_PROTOCOL))
            draft.replace(file)
        except (OSError, RecursionError) as error:
            log.debug("The project is parsed anew each time, as %s cannot be written: %s", file, error)
            with suppress(OSError):
                draft.unlink()
    return made


def remembered(root: Path, make: Callable[[], T], key: Callable[[], str]) -> Callable[[], T]:
    """`make`, for a process that lives long: it is called again only after a file or `key` has changed."""
    lock = threading.Lock()
    kept: dict[bytes, T] = {}

    def current() -> T:
        with lock:
            if (digest := _digest_of_project(root, key())) not in kept:
                kept.clear()
                kept[digest] = make()
            return kept[digest]

    return current


def _digest(root: Path, key: str) -> bytes:
    # An upgrade of Honeyhouse may read the same files otherwise.
    installed = [os.stat(path).st_mtime_ns for path in _files(str(Path(__file__).parents[1]))]
    return _digest_of_project(root, ascii((sys.prefix, installed, key)))


def _digest_of_project(root: Path, key: str) -> bytes:
    hasher = hashlib.blake2b(ascii(key).encode())
    for path in (f"{root}/warehouse.yaml", *(each for name in _FOLDERS for each in _files(f"{root}/{name}"))):
        try:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
        except OSError as error:
            content = str(error).encode()
        hasher.update(b"%b\0%d\0%b" % (os.fsencode(path), len(content), content))
        for name in re.findall(rb"\$\{env:(\w+)\}", content):
            hasher.update(ascii(os.environ.get(name.decode())).encode())
    return hasher.digest()


def _files(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (f"{folder}/{name}" for name in sorted(names) if not name.startswith("."))
