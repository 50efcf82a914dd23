"""Bringing a source's table in line with its descriptor and its registered files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from honeyhouse.building.commit import Product
from honeyhouse.building.results import Built
from honeyhouse.building.step import RunContext, execute
from honeyhouse.errors import ProjectError
from honeyhouse.ingest.change import Files, SourceChange, period_of
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.store import DamagedFile, RawStore
from honeyhouse.periods import ALWAYS
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import StepRecord, StoredTable

TOLERATED_REJECTS = 10
log = logging.getLogger(__name__)


def too_many_rejects(source: Source, file: RawFile) -> bool:
    """Whether a file is over its descriptor's `max_rejects`, or gives nothing but rejects."""
    share = file.rejects / max(file.rows + file.rejects, 1)
    return share == 1 or (file.rejects > TOLERATED_REJECTS and share > source.descriptor.tolerated_rejects)


def refresh(
    context: RunContext,
    store: RawStore,
    source: Source,
    on_built: Callable[[Built], None] = lambda _: None,
    *,
    force: bool = False,
    lost: Mapping[str, frozenset[str]] | None = None,
) -> None:
    """Finish a load that was cut short, and parse again what an older descriptor parsed.

    `lost` has, by table, the partitions whose files have gone. They are parsed again too.
    """
    lost = lost or {}

    def produce(previous: StepRecord) -> Product | None:
        if not (force or previous.is_behind(source.code) or source.claimed & lost.keys()):
            return None
        files = context.ledger.files.of(source.name)
        stored = context.ledger.table(source.name)
        suspect = set(lost.get(source.name, ()))
        codes = {previous.code}
        if previous.intent:
            suspect.update(previous.intent.partitions.get(source.name, ()))
            codes.add(previous.intent.code)
        still_good = files
        if force or codes != {source.code}:
            log.info("Parsing the raw files of %s again.", source.name)
            still_good = {}
            suspect.update(stored.partitions if stored else ())
        parser = Parser(source, context.engine, store.open_checked)
        change = SourceChange(context, parser, still_good, dict(files), suspect, all_rejects=True)
        change.parse_new()
        _require_few_rejects(source, change, files)
        if stored and not force:
            _require_expired_rows_stay(source, stored, files, change.after)
        return change.product(files)

    with _noting_damage(context, source):
        execute(context, source, ALWAYS, produce, on_built)


def _require_few_rejects(source: Source, change: SourceChange, before: Files) -> None:
    """Hold a new parse to `max_rejects`, as a load is. A file that is no worse than it was passes."""
    for id_, count in change.counts.items():
        file = change.after[id_]
        if too_many_rejects(source, file) and file.rejects > before[id_].rejects:
            line, reason = count.examples[0]
            raise ProjectError(
                f"it would now reject {file.rejects:,} of the {file.rows + file.rejects:,} records of"
                f" {file.name} (max_rejects is {source.descriptor.max_rejects:g}). Line {line}: {reason}",
                file=source.file,
                remedy=(
                    "The tables stay as they were. If the format has changed, keep the old one as a version"
                    f" beside the new. To give the file up, run `honeyhouse unload {source.name} '#{id_}'`."
                ),
            )


def _require_expired_rows_stay(source: Source, stored: StoredTable, before: Files, after: Files) -> None:
    """Refuse a parse, as in another time zone, that moves rows between expired periods and the others.

    What was built from the expired periods is frozen. It would count such a row a second time, or never.
    """

    def expired_rows(file: RawFile) -> int:
        return sum(rows for name, rows in file.rows_in.items() if stored.has_expired(period_of(name)))

    for id_, file in after.items():
        expired_gain = expired_rows(file) - expired_rows(before[id_])
        other_gain = file.rows - before[id_].rows - expired_gain
        if min(expired_gain, other_gain) < 0 < max(expired_gain, other_gain):
            raise ProjectError(
                f"rows of {file.name} would move between periods that have expired and those that have not,"
                " and so be counted twice or not at all",
                file=source.file,
                remedy=(
                    "The tables stay as they were. Undo the change of time zone or of the time's field,"
                    f" or accept that with `honeyhouse run {source.name} --force`."
                ),
            )


@contextmanager
def _noting_damage(context: RunContext, source: Source) -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        context.ledger.files.note_damage(source.name, error.raw_file.stored_as, is_damaged=True)
        raise


def change_files(
    context: RunContext,
    store: RawStore,
    source: Source,
    decide: Callable[[dict[int, RawFile]], SourceChange | None],
    *,
    takes_files_away: bool = False,
) -> None:
    """Take the source's step. `decide` sees the registered files under the lease, and parses what is new.

    A source that is behind its descriptor is refreshed first. But if the change `takes_files_away`, that
    comes afterwards, since those may be the very files that cannot be parsed any more.
    """
    obsolete: set[str] = set()
    is_decided = False
    is_behind = False

    def produce(previous: StepRecord) -> Product | None:
        nonlocal is_decided, is_behind
        is_behind = previous.is_behind(source.code)
        if is_behind and not takes_files_away:
            return None
        is_decided = True
        files = context.ledger.files.of(source.name)
        if (change := decide(files)) is None:
            return None
        if is_behind:
            product = Product(
                {},
                None,
                with_intent=lambda connection: change.register(connection, files),
                leaves_unfinished=True,
            )
        else:
            product = change.product(files)
        keys = {file.stored_as for file in change.after.values()}
        store.keep(keys)
        obsolete.update({file.stored_as for file in files.values()} - keys - {""})
        return product

    while not is_decided:
        with _noting_damage(context, source):
            execute(context, source, ALWAYS, produce)
        for key in obsolete:
            store.remove(key)
        if is_behind:
            refresh(context, store, source)
