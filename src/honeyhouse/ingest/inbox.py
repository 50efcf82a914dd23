"""Loading what has come for a source: new or changed files in its inbox, or rows in its database."""

from __future__ import annotations

import glob
import os
import re
import time
from pathlib import Path
from stat import S_ISREG

from honeyhouse.building.step import RunContext
from honeyhouse.errors import HoneyhouseError, raise_all
from honeyhouse.ingest.load import Delivery, Options, load, load_database
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import Grain, Period, to_local, utc_now
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import code_hash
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
        known = arrivals.in_inbox(source.name)
        try:
            present = matching(root, source)
        except HoneyhouseError as error:
            # Kept as a refused file is, so that it is an incident until the inbox can be read.
            arrivals.save(source.name, [Arrival(source.file, source.code, f"its inbox: {error}")])
            raise
        arrivals.save(source.name, (), known.keys() - map(storable, present))
        fresh: dict[str, dict[str, str]] = {}
        for path, origin in present.items():
            stamp = _stamp(path)
            seen = known.get(storable(path))
            if stamp and not (seen and seen.stamp == (_refused(stamp, source) if seen.error else stamp)):
                fresh.setdefault(origin, {})[path] = stamp
        deliveries = []
        for origin, stamps in fresh.items():
            paths = list(stamps)
            for start in range(0, len(paths), _FILES_PER_LOAD):
                batch = {path: stamps[path] for path in paths[start : start + _FILES_PER_LOAD]}
                deliveries += _load(context, store, source, origin, batch)
        return deliveries


def poll(context: RunContext, store: RawStore, source: Source) -> list[Delivery]:
    """Pull from a database: an `append` each time, and a `snapshot` once in each period, or day."""
    assert source.database
    grain = Grain.DAY if source.table.grain is Grain.NONE else source.table.grain
    period = Period.holding(to_local(utc_now(), context.project.zone), grain)
    arrivals = context.ledger.arrivals
    pulled = Arrival(source.file, f"{period.key} {source.code}")
    with context.ledger.leases.hold(f"inbox:{source.name}"):
        known = arrivals.in_inbox(source.name)
        if source.database.mode == "snapshot" and known.get(source.file) == pulled:
            return []
        try:
            deliveries = load_database(context, store, source, Options(), lambda *_: None)
            raise_all([each.error for each in deliveries if each.error])
        except HoneyhouseError as error:
            # Kept as a refused file is, so that it is an incident until a pull succeeds.
            arrivals.save(source.name, [pulled._replace(error=str(error))])
            raise
        arrivals.save(source.name, [pulled], known.keys() - {source.file})
        return [each for each in deliveries if not each.known_as]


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
            inside = (
                sorted((root / match).iterdir()) if match == pattern and (root / match).is_dir() else None
            )
            for path in [root / match] if inside is None else inside:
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


def _refused(stamp: str, source: Source) -> str:
    """A refused file is also tried again when its descriptor changes."""
    return f"{stamp} {code_hash(source.code, source.descriptor.max_rejects)}"
