"""A source that an environment parses with its own descriptor, from the target's raw files.

The environment keeps its own counts of the files that it has parsed. To catch up is to parse only those
that have come or changed since: for the environment at its next run, and for the target as it takes over.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import sqlalchemy as sa

from honeyhouse.building.commit import Product
from honeyhouse.building.results import Built
from honeyhouse.building.step import RunContext, execute
from honeyhouse.building.takeover import environments_of
from honeyhouse.engines.writes import Write
from honeyhouse.errors import Cancelled, EngineError
from honeyhouse.ingest import reasons
from honeyhouse.ingest.change import Files, SourceChange, period_of
from honeyhouse.ingest.parse_rules import require_expired_rows_stay, require_few_rejects
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import ALWAYS
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.records import Kept, StepRecord

log = logging.getLogger(__name__)


def follow_target(
    context: RunContext,
    store: RawStore,
    source: Source,
    on_built: Callable[[Built], None],
    *,
    force: bool,
    lost: Mapping[str, frozenset[str]],
) -> None:
    """In an environment, what `refresh` is on the target."""
    ledger = context.ledger
    assert isinstance(ledger, EnvironmentLedger)

    def produce(previous: StepRecord) -> Product | None:
        registered = ledger.target.files.of(ledger.own_name(source.name))
        is_sound = not (force or previous.is_behind(source.code) or source.claimed & lost.keys())
        if is_sound and ledger.holds(source.name):
            if not ledger.files.are_behind(source.name):
                return None
            return _catching_up(context, store, source, registered, ()).product(registered)
        log.info("Parsing the raw files of %s for the environment.", source.name)
        stored = ledger.table(source.name)
        suspect = set(stored.partitions if stored else ())
        if previous.intent:
            suspect.update(previous.intent.partitions.get(source.name, ()))
        return _catching_up(context, store, source, {}, suspect, force=force).product(registered)

    execute(context, source, ALWAYS, produce, on_built, why="parse again")


def taken_over(
    context: RunContext, store: RawStore, source: Source, suspect: Collection[str]
) -> Product | None:
    """On the target, a source's whole table from an environment that has the same descriptor, if any has.

    The `suspect` partitions may be in the storage, although the ledger does not have them.
    """
    for environment in environments_of(context.ledger):
        record = environment.some_own_steps(source.name, [ALWAYS])[ALWAYS]
        if record.code != source.code or record.intent:
            continue
        try:
            product = _whole_product(context, store, source, environment, suspect)
        except Cancelled:
            raise
        except EngineError as error:
            log.debug("Nothing of %s is taken from %s: %s", source.name, environment.environment, error)
            continue
        # The environment's own run, or its drop, may have come between. Both change the record first.
        if environment.some_own_steps(source.name, [ALWAYS])[ALWAYS] == record:
            return replace(product, record=StepRecord(source.code, seconds=record.seconds))
    return None


def _whole_product(
    context: RunContext,
    store: RawStore,
    source: Source,
    environment: EnvironmentLedger,
    suspect: Collection[str],
) -> Product:
    """What the environment would commit to catch up, and all its other partitions as they are."""
    ledger = context.ledger
    there = replace(context, ledger=environment, engine=environment.over(context.engine))
    change = _catching_up(there, store, source, environment.files.of(source.name), ())
    writes = change.product({}).writes
    kept = {}
    for table in (source.table, source.rejects):
        own = environment.table(table.name)
        written = {write.partition for write in writes[table]}
        others = {name: each for name, each in own.partitions.items() if name not in written} if own else {}
        rows = {name: each.rows for name, each in others.items()}
        if there.engine.missing(table, rows):
            raise EngineError("some of its files are lost")
        for name, staged in there.engine.restage(table, rows).items():
            writes[table].append(Write(name, others[name].period, staged))
            kept[table.name, name] = Kept(others[name].version)
        stored = ledger.table(table.name)
        old = {*(stored.partitions if stored else ()), *(suspect if table is source.table else ())}
        writes[table] += [Write(name, period_of(name), None) for name in old - written - others.keys()]
        writes[table].sort(key=lambda write: write.partition)
    rejects = next((write.staged for write in writes[source.rejects]), None)
    commonest = reasons.tally(context.engine, rejects)

    def register(connection: sa.Connection) -> None:
        ledger.files.save(connection, source.name, change.after.values(), ())
        ledger.files.note_reasons(connection, source.name, commonest)

    return Product(writes, None, with_intent=register, kept=kept, is_reused=True)


def _catching_up(
    context: RunContext,
    store: RawStore,
    source: Source,
    parsed: Files,
    suspect: Collection[str],
    *,
    force: bool = False,
) -> SourceChange:
    """The change from the files that an environment has `parsed` to those that the target has now."""
    target = context.ledger.target
    delivered = target.files.of(source.name)
    same = {
        id_: replace(file, stages=delivered[id_].stages, names=delivered[id_].names)
        for id_, file in parsed.items()
        if id_ in delivered and file.is_same_delivery(delivered[id_])
    }
    others = [file for id_, file in parsed.items() if id_ not in same]
    change = SourceChange(
        context,
        Parser(source, context.engine, store.open_checked),
        same,
        delivered | same,
        {*suspect, *(partition for file in others for partition in file.rows_in)},
        all_rejects=not same or any(file.rejects for file in others),
    )
    change.parse_new()
    require_few_rejects(source, change, delivered)
    if (stored := target.table(source.name)) and not force:
        require_expired_rows_stay(source, stored, delivered, change.after)
    return change
