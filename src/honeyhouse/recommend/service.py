"""The recommender as a process: its two servers, and the threads that keep it current."""

from __future__ import annotations

import gc
import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path

from honeyhouse import servers
from honeyhouse.background import repeating
from honeyhouse.errors import HoneyhouseError, TransientError
from honeyhouse.events.hourly import HourlyLog, check_origin, folder_of
from honeyhouse.events.queue import open_queue
from honeyhouse.profiles.hbase import HBasePushes
from honeyhouse.profiles.hbase_table import HBaseTable
from honeyhouse.profiles.protocol import Feed
from honeyhouse.profiles.published import PublishedProfiles
from honeyhouse.profiles.store import Store
from honeyhouse.recommend.algorithms import files_stamp, read_algorithms
from honeyhouse.recommend.answers import Recommender
from honeyhouse.recommend.calls import Calls
from honeyhouse.recommend.frames import ThriftServer
from honeyhouse.recommend.routes import make_app
from honeyhouse.recommend.state import State
from honeyhouse.settings import choose_hbase, choose_redis, choose_target, home_of, read_settings
from honeyhouse.state.database import Database
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.tokens import Tokens

_log = logging.getLogger(__name__)


def recommend(
    root: Path, target_name: str | None, host: str, port: int, thrift_port: int, origin: str
) -> None:
    """Run the recommender until a signal ends it. It never needs the engine."""
    check_origin(origin)
    settings = read_settings(root)
    target = choose_target(root, settings, target_name)
    redis = choose_redis(settings, target_name)
    hbase_url = choose_hbase(settings, target_name)
    hbase = HBaseTable(hbase_url, target.name) if hbase_url else None
    # It is opened when it is first needed, so the recommender can start while it is down.
    database = cache(lambda: Ledger(Database(target.database)).database)
    table = settings.recommend.profiles
    feed: Feed = HBasePushes(hbase, table) if hbase else PublishedProfiles(database, table)
    stamp: object = files_stamp(root)
    algorithms = read_algorithms(root)
    store_folder = home_of(root, target.name) / (f"recommend-{origin}" if origin else "recommend")
    impressions_folder = folder_of(root, settings.recommend.impressions, origin)
    with ExitStack() as stack:
        http = stack.enter_context(servers.listen(host, port))
        thrift = stack.enter_context(servers.listen(host, thrift_port))
        state = State(stack.enter_context(closing(Store(store_folder))), redis, hbase)
        impressions = stack.enter_context(closing(HourlyLog(impressions_folder)))
        queue = open_queue(root, settings.collect.beacons, settings.collect.filter, redis)
        stack.callback(queue.close)
        recommender = Recommender(state, algorithms, impressions)

        def reread() -> None:
            nonlocal stamp
            current = files_stamp(root)
            if current != stamp:
                # If the files are wrong, they are read again each time, and stay reported.
                stamp = None
                recommender.algorithms = read_algorithms(root)
                stamp = current

        def keep_doing(part: str, work: Callable[[], None], pause: float, what: str) -> None:
            stack.enter_context(repeating(partial(_noting, recommender.held_up, part, work), pause, what))

        refresh = partial(state.refresh, feed)
        with suppress(HoneyhouseError):  # Its thread will meet the same, and tell of it.
            _noting(recommender.held_up, "push", refresh)
        if not state.catalog.push.stamp:
            _log.warning(
                "There are no profiles yet. They come when `honeyhouse run` has published %s.",
                table,
            )
        keep_doing("push", refresh, 1, "Taking the newest profiles")
        keep_doing("events", partial(state.consume, queue, 0.5), 0, "Reading the collector's queue")
        if increments := state.increments:
            keep_doing("hbase", lambda: increments.send(state.catalog.push), 0.5, "Adding events to HBase")

        def apply_erasures() -> None:
            # While a server is down, answers are as good as before, and the push's thread tells of it.
            with suppress(TransientError):
                state.apply_erasures(Erasures(database()), feed)

        stack.enter_context(repeating(apply_erasures, 1, "Applying erasures"))
        keep_doing("algorithms", reread, 0.5, "Reading the changed algorithms")
        keep_doing("impressions", impressions.sync, 1, "Syncing impressions to disk")
        is_local = servers.is_loopback(thrift.getsockname()[0])
        tokens = None if is_local else lambda: Tokens(database())
        server = ThriftServer(thrift, partial(Calls, recommender, tokens))
        keep_doing("thrift", server.accept, 0, "Accepting Thrift connections")
        stack.callback(setattr, state, "is_stopping", True)

        # A request waits this long, at each step, for a thread that is taking a push or events.
        sys.setswitchinterval(0.001)
        gc.freeze()
        _log.info(
            "Recommending at http://%s:%s/recommendations, and by Thrift on %s.", host, port, thrift_port
        )
        servers.run(make_app(recommender), http, log_level="error", lifespan="off")


def _noting(held_up: set[str], part: str, work: Callable[[], None]) -> None:
    """Do some work, and keep `part` in `held_up` for as long as it fails."""
    try:
        work()
    except Exception:
        held_up.add(part)
        raise
    held_up.discard(part)
