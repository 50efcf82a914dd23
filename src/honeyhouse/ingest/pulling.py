"""Loading a source whose rows are in a database: which periods to pull, and what each pull replaces."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from honeyhouse.building.step import RunContext
from honeyhouse.descriptors.queries import PeriodQuery, query_of
from honeyhouse.errors import HoneyhouseError, raise_all
from honeyhouse.ingest import cursors
from honeyhouse.ingest.load import Delivery, Options, load
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import Grain, Period, calendar, from_key, to_local, to_utc, utc_now
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.arrivals import Arrival
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.files import ALL_ORIGINS


def load_database(
    context: RunContext,
    store: RawStore,
    source: Source,
    options: Options,
    on_progress: Callable[[int, int], None],
) -> list[Delivery]:
    """Load what is new in a source's database. Without --date, the period is the current one."""
    assert source.database
    query = _query(context, source)
    is_partitioned = source.table.grain is not Grain.NONE
    periods: list[Period | None] = [None]
    if query.grain is not Grain.NONE:
        asked = options.date or _current(context, query.grain)
        periods = list(calendar(query.grain, asked.start, asked.end, context.project.zone))
        options = replace(options, only_its_date=is_partitioned)
    elif is_partitioned and not source.descriptor.has_own_dates:
        is_whole = options.replace and source.database.mode == "append"
        today = _current(context, source.table.grain)
        options = replace(options, date=options.date or today, only_its_date=not is_whole)
    if source.database.mode == "snapshot":
        options = replace(options, replace=True)
    deliveries = []
    for period in periods:
        deliveries += _pull(context, store, source, query.sql(period), period, options, on_progress)
    return deliveries


def _pull(
    context: RunContext,
    store: RawStore,
    source: Source,
    sql: str,
    period: Period | None,
    options: Options,
    on_progress: Callable[[int, int], None],
) -> list[Delivery]:
    from honeyhouse.ingest.pull import Pull

    assert source.database
    loaded = [] if options.replace else list(context.ledger.files.of(source.name).values())
    if period and options.only_its_date:
        # Each period's query has rows of its own, and so a cursor of its own.
        options = replace(options, date=period)
        loaded = [file for file in loaded if file.date == period.key]
    with tempfile.TemporaryDirectory() as folder:
        try:
            erased = Erasures(context.ledger.database).erased()
            is_erased = partial(cursors.is_erased, source, erased) if erased else None
            pull = Pull(source.database, sql, context.project.settings, store, loaded, is_erased)
            path = pull.write(Path(folder))
        except HoneyhouseError as error:
            raise error.at(source.file) from None
        return load(context, store, source, [str(path)], options, on_progress) if path else []


def poll(context: RunContext, store: RawStore, source: Source) -> list[Delivery]:
    """Pull on a schedule: an `append` each time, and a `snapshot` once in each period, or day.

    A query that names its period is pulled for each period that has ended since the last time.
    """
    assert source.database
    arrivals = context.ledger.arrivals
    query_grain = _query(context, source).grain
    grain = next(each for each in (query_grain, source.table.grain, Grain.DAY) if each is not Grain.NONE)
    current = _current(context, grain)
    pulled = Arrival(source.file, f"{current.key} {source.code}")
    with context.ledger.leases.hold(f"inbox:{source.name}"):
        known = arrivals.in_inbox(source.name, [source.file])
        previous = Period.holding(current.start - timedelta(seconds=1), grain)
        last = known.get(source.file, Arrival(source.file, previous.key))
        if source.database.mode == "snapshot" and last == pulled:
            return []
        dates: list[Period | None] = [None]
        if query_grain is not Grain.NONE:
            dates = _due(context, current, last, with_current=source.database.mode == "append")
        deliveries = []
        try:
            for date in dates:
                deliveries += load_database(context, store, source, Options(date), lambda *_: None)
                raise_all([each.error for each in deliveries if each.error])
        except HoneyhouseError as error:
            # Kept as a refused file is, so that it is an incident until a pull succeeds.
            arrivals.save(source.name, [last._replace(error=str(error))])
            raise
        if query_grain is not Grain.NONE:
            _declare_complete(context, source, current)
        arrivals.save(source.name, [pulled])
        arrivals.forget_all_but(source.name, [source.file])
        return [each for each in deliveries if not each.known_as]


def _due(context: RunContext, current: Period, last: Arrival, *, with_current: bool) -> list[Period | None]:
    """The periods from that of the last pull, which had not ended then."""
    start = from_key(last.stamp.partition(" ")[0]).start
    end = current.end if with_current else current.start
    return list(calendar(current.grain, start, end, context.project.zone))


def _declare_complete(context: RunContext, source: Source, current: Period) -> None:
    """The periods that were pulled are whole, though no later row has come to show it."""
    through = to_utc(current.start, context.project.zone)
    known = context.ledger.files.complete_through(source.name)
    if known is None or known < through:
        context.ledger.files.declare_complete(source.name, ALL_ORIGINS, through)


def _query(context: RunContext, source: Source) -> PeriodQuery:
    assert source.database
    return query_of(source.descriptor, source.database, context.project.settings.vars)


def _current(context: RunContext, grain: Grain) -> Period:
    return Period.holding(to_local(utc_now(), context.project.zone), grain)
