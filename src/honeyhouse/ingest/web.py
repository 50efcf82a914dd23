"""Loading a source of the type `web`: a pull's snapshot takes the place of the one before."""

from __future__ import annotations

import logging
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from honeyhouse.building.step import RunContext
from honeyhouse.errors import HoneyhouseError, LoadError, install, raise_all
from honeyhouse.ingest import blanks
from honeyhouse.ingest.load import Delivery, Options, load
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import to_local, utc_now
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.arrivals import Arrival

if TYPE_CHECKING:
    from honeyhouse.articles.snapshot import PullSnapshot

# A long pull stores what it has this often, so that the next need not fetch it again after a kill.
SAVE_SECONDS = 300
# The intake DAG runs every five minutes, and loads no log until all of its last run has ended.
_POLL_SECONDS = 240
_FILE = "pages"
log = logging.getLogger(__name__)


def load_web(context: RunContext, store: RawStore, source: Source, options: Options) -> list[Delivery]:
    """Pull a source's sites. With `replace`, nothing of earlier pulls is kept."""
    with context.ledger.leases.hold(f"inbox:{source.name}"):
        return _pull(context, store, source, is_afresh=options.replace)


def poll_web(context: RunContext, store: RawStore, source: Source) -> list[Delivery]:
    """Pull on a schedule: what the listings show to be new each time, and the other pages once a day."""
    arrivals = context.ledger.arrivals
    today = to_local(utc_now(), context.project.zone).date()
    pulled = Arrival(source.file, f"{today} {source.code}")
    with context.ledger.leases.hold(f"inbox:{source.name}"):
        known = arrivals.in_inbox(source.name, [source.file])
        try:
            recheck = known.get(source.file) != pulled
            deliveries = _pull(context, store, source, recheck=recheck, at_most=_POLL_SECONDS)
            raise_all([each.error for each in deliveries if each.error])
        except HoneyhouseError as error:
            # Kept as a refused file is, so that it is an incident until a pull succeeds.
            arrivals.save(source.name, [pulled._replace(error=str(error))])
            raise
        arrivals.save(source.name, [pulled])
        arrivals.forget_all_but(source.name, [source.file])
        return [each for each in deliveries if not each.known_as]


def _pull(
    context: RunContext,
    store: RawStore,
    source: Source,
    *,
    is_afresh: bool = False,
    recheck: bool = True,
    at_most: float = float("inf"),
) -> list[Delivery]:
    try:
        from honeyhouse.articles.client import Client
        from honeyhouse.articles.crawl import Crawl
        from honeyhouse.articles.snapshot import PullSnapshot
    except ModuleNotFoundError as error:
        raise HoneyhouseError(
            f"the type web needs the package {error.name}", file=source.file, remedy=install("web")
        ) from None

    version = source.web
    assert version
    snapshot = PullSnapshot()
    if not is_afresh:
        for file in context.ledger.files.of(source.name).values():
            with store.open_checked(file) as content:
                snapshot.read((b"" if blanks.is_blank_utf8(line) else line for line in content), file.name)
    seconds = min(version.timeout.total_seconds(), at_most)
    with closing(Client(version.start, version.rate, seconds)) as client:
        crawl = Crawl(snapshot, client, version.start)
        saved_at = time.monotonic()
        for _ in crawl.run(version.max_pages, recheck=recheck):
            # Half of a fresh start would lack articles that the table has.
            if time.monotonic() - saved_at >= SAVE_SECONDS and snapshot.articles and not is_afresh:
                _save(context, store, source, snapshot)
                saved_at = time.monotonic()
    if crawl.postponed:
        log.warning(
            "%s: %s new or changed pages are left for the next pull, as a limit was reached.",
            source.name,
            f"{crawl.postponed:,}",
        )
    deliveries = []
    if snapshot.articles or (snapshot.visits and not is_afresh):
        deliveries = _save(context, store, source, snapshot)
    if failure := crawl.failure():
        # This is the cause of any refusal, and says more.
        unread = LoadError(f'nothing in "start" could be read. {failure}', file=source.file)
        return [*(each for each in deliveries if not each.error), Delivery(source.file, error=unread)]
    if not deliveries:
        raise LoadError("the pull found no article, so the table is as it was", file=source.file)
    return deliveries


def _save(context: RunContext, store: RawStore, source: Source, snapshot: PullSnapshot) -> list[Delivery]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _FILE)
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(snapshot.lines())
        [delivery] = load(context, store, source, [str(path)], Options(replace=True), lambda *_: None)
    # Messages are not to name a file that has gone.
    delivery.path = _FILE
    if delivery.error:
        delivery.error = LoadError(delivery.error.cause, file=source.file, remedy="The table is as it was.")
    return [delivery]
