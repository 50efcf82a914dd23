"""Bringing a source's table in line with its descriptor and its registered files."""

from __future__ import annotations

import logging
from collections.abc import Callable

from honeyhouse.building.step import Built, Product, RunContext, execute
from honeyhouse.ingest.change import SourceChange
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import ALWAYS
from honeyhouse.project.nodes import Source
from honeyhouse.state.files import RawFile
from honeyhouse.state.records import StepRecord

TOLERATED_REJECTS = 10
log = logging.getLogger(__name__)


def too_many_rejects(source: Source, file: RawFile) -> bool:
    share = file.rejects / max(file.rows + file.rejects, 1)
    return share == 1 or (file.rejects > TOLERATED_REJECTS and share > source.descriptor.max_rejects)


def refresh(
    context: RunContext,
    store: RawStore,
    source: Source,
    on_built: Callable[[Built], None],
    *,
    force: bool = False,
) -> None:
    """Finish a load that was cut short, and parse again what an older descriptor parsed."""

    def produce(previous: StepRecord) -> Product | None:
        if not (force or previous.is_behind(source.code)):
            return None
        files, stored = context.ledger.files.of(source.name), context.ledger.table(source.name)
        suspect = set(previous.intent.partitions.get(source.name, ())) if previous.intent else set()
        codes = {previous.code, previous.intent.code if previous.intent else previous.code}
        everything = force or codes != {source.code}
        if everything:
            log.info("Parsing the raw files of %s again.", source.name)
            suspect.update(stored.partitions if stored else ())
        parser = Parser(source, context.engine, store.open)
        change = SourceChange(
            context, parser, {} if everything else files, dict(files), suspect, all_rejects=True
        )
        change.parse_new()
        for file in (
            change.after[id_] for id_ in change.counts if too_many_rejects(source, change.after[id_])
        ):
            line, reason = change.counts[file.id].examples[0]
            log.warning(
                "%s: %s records of %s are now rejects. Line %s: %s.",
                source.file,
                f"{file.rejects:,}",
                file.name,
                line,
                reason,
            )
        return change.product(files)

    execute(context, source, ALWAYS, produce, on_built)


def change_files(
    context: RunContext,
    store: RawStore,
    source: Source,
    decide: Callable[[dict[int, RawFile]], SourceChange | None],
) -> None:
    """Take the source's step. `decide` sees the registered files under the lease, and parses what is new."""
    obsolete: set[str] = set()
    decided = False

    def produce(previous: StepRecord) -> Product | None:
        nonlocal decided
        if previous.is_behind(source.code):
            return None
        decided, files = True, context.ledger.files.of(source.name)
        if (change := decide(files)) is None:
            return None
        product = change.product(files)
        keys = {file.stored_as for file in change.after.values()}
        for key in keys:
            store.keep(key)
        obsolete.update({file.stored_as for file in files.values()} - keys - {""})
        return product

    while True:
        execute(context, source, ALWAYS, produce)
        if decided:
            break
        refresh(context, store, source, lambda _: None)
    for key in obsolete:
        store.remove(key)
