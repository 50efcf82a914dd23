"""Bringing a source's table in line with its descriptor and its registered files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from honeyhouse.building.commit import Product
from honeyhouse.building.results import Built
from honeyhouse.building.step import RunContext, execute
from honeyhouse.ingest.catching_up import taken_over
from honeyhouse.ingest.change import SourceChange
from honeyhouse.ingest.in_place import require_first_file
from honeyhouse.ingest.parse_rules import require_expired_rows_stay, require_few_rejects
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.store import DamagedFile, RawStore
from honeyhouse.periods import ALWAYS
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import StepRecord

log = logging.getLogger(__name__)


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
        was_in_place = stored is not None and stored.is_outside
        if stored:
            require_first_file(source, stored, len(files))
        suspect = set(lost.get(source.name, ()))
        codes = {previous.code}
        if previous.intent:
            suspect.update(previous.intent.partitions.get(source.name, ()))
            codes.add(previous.intent.code)
        still_good = files
        if force or codes != {source.code}:
            if not (force or was_in_place) and (product := taken_over(context, store, source, suspect)):
                return product
            log.info("Parsing the raw files of %s again.", source.name)
            still_good = {}
            suspect.update(stored.partitions if stored else ())
        parser = Parser(source, context.engine, store.open_checked)
        change = SourceChange(context, parser, still_good, dict(files), suspect, all_rejects=True)
        change.parse_new()
        require_few_rejects(source, change, files)
        if stored and not force:
            require_expired_rows_stay(source, stored, files, change.after)
        return change.product(files)

    with _noting_damage(context, source):
        execute(context, source, ALWAYS, produce, on_built, why="parse again")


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
    comes afterwards, since those may be the very files that cannot be parsed any more. So it does for a
    source that was read in place, which cannot be refreshed without files.
    """
    stored = context.ledger.table(source.name)
    is_changed_first = takes_files_away or (stored is not None and stored.is_outside)
    obsolete: set[str] = set()
    is_decided = False
    is_behind = False

    def produce(previous: StepRecord) -> Product | None:
        nonlocal is_decided, is_behind
        is_behind = previous.is_behind(source.code)
        if is_behind and not is_changed_first:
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
            execute(context, source, ALWAYS, produce, why="files changed")
        for key in obsolete:
            store.remove(key)
        if is_behind:
            refresh(context, store, source)
