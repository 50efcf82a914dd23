"""The collector as a process: its files, its server, and the threads that sync and forward."""

from __future__ import annotations

import logging
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from secrets import token_hex

from honeyhouse import servers
from honeyhouse.background import repeating
from honeyhouse.collect.app import make_app
from honeyhouse.errors import raise_all
from honeyhouse.events.hourly import HourlyLog, check_origin, folder_of
from honeyhouse.events.queue import FileQueue, open_stream
from honeyhouse.project.files import files_in
from honeyhouse.scaffold import reference_project
from honeyhouse.settings import choose_redis, read_settings

_SCRIPT = "deploy/nginx/track.js"
_log = logging.getLogger(__name__)


def collect(root: Path, target: str | None, host: str, port: int, origin: str) -> None:
    """Run the collector until a signal ends it. It needs neither the engine nor the database."""
    check_origin(origin)
    settings = read_settings(root)
    sources = {path.stem.lower() for path in files_in(root / "schemas", ".json")}
    raise_all(settings.collect.errors(sources))
    beacons = settings.collect.beacons
    if beacons not in sources:
        descriptor = reference_project() / "schemas" / f"{beacons}.json"
        _log.warning("Beacons will be kept, but to load them, copy %s into schemas/.", descriptor)
    with ExitStack() as stack:
        logs = {
            table: stack.enter_context(closing(HourlyLog(folder_of(root, table, origin))))
            for table in {beacons, *settings.collect.tables}
        }
        listener = stack.enter_context(servers.listen(host, port))
        for table, log in logs.items():
            stack.enter_context(repeating(log.sync, 1, f"Syncing {table} to disk"))
        folder = logs[beacons].folder
        if url := choose_redis(settings, target):
            stream = stack.enter_context(closing(open_stream(url, beacons)))
            files = FileQueue(folder, settings.collect.filter, origins=False)
            forward = partial(stream.take_from, files, _name_of(folder), 0.5)
            stack.enter_context(repeating(forward, 0, "Passing events on to Redis"))
        app = make_app(logs, beacons, settings.collect.rate, _script(root))
        _log.info("Collecting at http://%s:%s, into %s.", host, listener.getsockname()[1], folder)
        servers.run(app, listener, log_level="error", lifespan="off")


def _script(root: Path) -> bytes:
    """The project's own track.js, or else the reference project's."""
    if (root / _SCRIPT).is_file():
        return (root / _SCRIPT).read_bytes()
    return (reference_project() / _SCRIPT).read_bytes()


def _name_of(folder: Path) -> str:
    """What Redis knows a folder by. A host's name would change with its container."""
    file = folder / ".id"
    if not (file.exists() and file.stat().st_size):
        file.write_text(token_hex(8))
    return file.read_text()
