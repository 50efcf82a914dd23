"""Loading the new or changed files in a source's inbox."""

from __future__ import annotations

import glob
import os
import re
import time
from pathlib import Path
from stat import S_ISREG

from honeyhouse.building.step import RunContext
from honeyhouse.errors import HoneyhouseError
from honeyhouse.ingest.load import Delivery, Options, load
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.kinds.source import Source
from honeyhouse.settings import expand
from honeyhouse.state.arrivals import Arrival, storable

_ORIGIN = "{origin}"
# How rsync, FTP clients and browsers name a file that is still arriving.
_UNFINISHED = re.compile(r"^[._]|\.(tmp|part|partial|filepart|crdownload)$", re.IGNORECASE)
_FILES_PER_LOAD = 200
_SETTLE_SECONDS = 2


def scan(context: RunContext, store: RawStore, source: Source) -> list[Delivery]:
    """What came of each file that was new or had changed. No other file is opened."""
    root = context.project.root
    arrivals = context.ledger.arrivals
    with context.ledger.leases.hold(f"inbox:{source.name}"):
        try:
            present = matching(root, source)
        except HoneyhouseError as error:
            # Kept as a refused file is, so that it is an incident until the inbox can be read.
            arrivals.save(source.name, [Arrival(source.file, source.code, f"its inbox: {error}")])
            raise
        arrivals.forget_all_but(source.name, present)
        known = arrivals.in_inbox(source.name, present)
        fresh: dict[str, dict[str, str]] = {}
        for path, origin in present.items():
            stamp = _stamp(path)
            seen = known.get(path)
            if stamp and not (seen and seen.stamp == (_refused(stamp, source) if seen.error else stamp)):
                fresh.setdefault(origin, {})[path] = stamp
        if source.descriptor.files_are_snapshots:
            every = {path: stamp for stamps in fresh.values() for path, stamp in stamps.items()}
            if source.descriptor.is_dated_by_folder:
                return _folder_snapshots(context, store, source, every, present)
            return _snapshots(context, store, source, every, present) if every else []
        deliveries = []
        for origin, stamps in fresh.items():
            paths = list(stamps)
            for start in range(0, len(paths), _FILES_PER_LOAD):
                batch = {path: stamps[path] for path in paths[start : start + _FILES_PER_LOAD]}
                deliveries += _load(context, store, source, origin, batch)
        return deliveries


def _snapshots(
    context: RunContext, store: RawStore, source: Source, fresh: dict[str, str], present: dict[str, str]
) -> list[Delivery]:
    """Load each fresh file in place of the last, the oldest first. `present` has each file's origin."""
    known = context.ledger.arrivals.in_inbox(source.name, fresh)
    in_order = sorted(present, key=lambda path: (_modified(_stamp(path)), path))

    def series(path: str) -> tuple[str, str | None]:
        return present[path], source.descriptor.date_in(path)

    newest = {series(path): path for path in in_order}
    deliveries = []
    for path in filter(fresh.__contains__, in_order):
        seen = known.get(path)
        if seen and _modified(seen.stamp) == _modified(fresh[path]) and newest[series(path)] != path:
            # It is an old delivery whose owner or descriptor has changed, and must not come back.
            context.ledger.arrivals.save(source.name, [Arrival(path, fresh[path])])
        else:
            deliveries += _load(context, store, source, present[path], {path: fresh[path]})
    return deliveries


def _folder_snapshots(
    context: RunContext, store: RawStore, source: Source, fresh: dict[str, str], present: dict[str, str]
) -> list[Delivery]:
    """Load each folder that has a fresh file. All its files together are one snapshot."""
    folders: dict[str, dict[str, str]] = {os.path.dirname(path): {} for path in sorted(fresh)}
    for path in present:
        if os.path.dirname(path) in folders and (stamp := _stamp(path)):
            folders[os.path.dirname(path)][path] = stamp
    deliveries = []
    for stamps in filter(None, folders.values()):
        deliveries += _load(context, store, source, present[min(stamps)], stamps)
    return deliveries


def _load(
    context: RunContext, store: RawStore, source: Source, origin: str, stamps: dict[str, str]
) -> list[Delivery]:
    paths = list(filter(os.path.exists, stamps))
    deliveries = load(context, store, source, paths, Options(origin=origin), lambda *_: None) if paths else []
    if any(each.error for each in deliveries):
        # A gzip file that is still being copied looks damaged. It is left for the next scan.
        time.sleep(_SETTLE_SECONDS)
        deliveries = [each for each in deliveries if not each.error or _stamp(each.path) == stamps[each.path]]
    seen = [
        Arrival(each.path, _refused(stamps[each.path], source), str(each.error))
        if each.error
        else Arrival(each.path, stamps[each.path])
        for each in deliveries
    ]
    context.ledger.arrivals.save(source.name, seen)
    return deliveries


def matching(root: Path, source: Source) -> dict[str, str]:
    """The paths that a source's globs match, each with its origin."""
    found: dict[str, str] = {}
    for written in source.descriptor.inbox:
        pattern = os.path.normpath(os.path.expanduser(expand(written)))
        for match in sorted(glob.glob(pattern.replace(_ORIGIN, "*"), root_dir=root, recursive=True)):
            # A folder that is named outright stands for the files in it.
            is_folder = match == pattern and (root / match).is_dir()
            paths = sorted((root / match).iterdir()) if is_folder else [root / match]
            for path in paths:
                if not _UNFINISHED.search(path.name):
                    found[str(path)] = found.get(str(path)) or _origin(pattern, match)
    return found


def _origin(pattern: str, path: str) -> str:
    if _ORIGIN not in pattern:
        return ""
    wildcards = {_ORIGIN: "([^/]*)", "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*?", "?": "[^/]"}
    parts = re.split(r"(\{origin\}|\*\*/?|\*|\?|\[[^]]+\])", pattern)
    regex = "".join(
        wildcards.get(part, "[^/]") if at % 2 else re.escape(part) for at, part in enumerate(parts)
    )
    found = re.fullmatch(regex, path, re.DOTALL)
    return storable(found[1])[:191] if found else ""


def _stamp(path: str) -> str | None:
    """None for a folder, or for a file that has gone."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    # A change of owner or mode shows in ctime alone, and can make a refused file readable.
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}" if S_ISREG(found.st_mode) else None


def _modified(stamp: str | None) -> int:
    """When a file was last written, by its stamp."""
    return int(stamp.split()[1]) if stamp else 0


def _refused(stamp: str, source: Source) -> str:
    """A refused file is also tried again when its descriptor changes."""
    return f"{stamp} {code_hash(source.code, source.descriptor.max_rejects)}"
