"""The ways in which data comes to a source: as files, from a database, or from a site."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from honeyhouse.building.step import RunContext
from honeyhouse.errors import UsageError
from honeyhouse.ingest.inbox import scan
from honeyhouse.ingest.load import Delivery, Options, load
from honeyhouse.ingest.pulling import load_database, poll
from honeyhouse.ingest.store import RawStore
from honeyhouse.ingest.web import load_web, poll_web
from honeyhouse.periods import parse_period, to_utc
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import ALL_ORIGINS


def load_by_hand(
    context: RunContext,
    store: RawStore,
    source: Source,
    paths: Sequence[str],
    options: Options,
    complete_through: str | None,
    on_progress: Callable[[int, int], None],
) -> list[Delivery]:
    """What came of each file. With none, the source's database or site is asked."""
    if not (paths or complete_through or source.database or source.web):
        raise UsageError("there is no file to load", remedy="Name files or folders, or - for standard input.")
    through = _instant(complete_through, context.project) if complete_through else None
    deliveries = []
    if paths:
        deliveries = load(context, store, source, list(paths), options, on_progress)
    elif source.web and not complete_through:
        deliveries = load_web(context, store, source, options)
    elif not complete_through:
        deliveries = load_database(context, store, source, options, on_progress)
    refused = {each.path: str(each.error) for each in deliveries if each.error}
    context.ledger.arrivals.note_refusals(source.name, refused)
    if through and not refused:
        context.ledger.files.declare_complete(source.name, options.origin or ALL_ORIGINS, through)
    return deliveries


def load_arrivals(context: RunContext, store: RawStore, source: Source) -> list[Delivery]:
    """Load what has come for a source: into its inbox, into its database, or onto its site."""
    if source.web:
        return poll_web(context, store, source)
    if source.database:
        return poll(context, store, source)
    return scan(context, store, source)


def _instant(text: str, project: Project) -> datetime:
    """The UTC time that --complete-through means: the end of a day or an hour, or a time itself."""
    try:
        moment = datetime.fromisoformat(text) if ":" in text else parse_period(text).end
    except ValueError:
        raise UsageError(
            f'"{text}" is not a time', remedy="Write 2024-03-01, 2024-03-01T07 or 2024-03-01T07:30."
        ) from None
    offset = moment.utcoffset()
    return to_utc(moment, project.zone) if offset is None else moment.replace(tzinfo=None) - offset
