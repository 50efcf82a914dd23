"""The one way in which any step is taken, whoever asks and whatever the kind of node.

    lease, recheck, produce, check, note the intent, commit, record, publish

Several periods of one node may go through this together. Each still succeeds or fails alone.
"""

from __future__ import annotations

import operator
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from honeyhouse.building.commit import Product, commit, note_intents
from honeyhouse.building.results import Built
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import HoneyhouseError, LoadError, PublishError, UsageError
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import ALWAYS, Period
from honeyhouse.planning.snapshot import is_published
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.publish.publisher import publish, publish_into_existing
from honeyhouse.state.history import Journal, Taken
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord


@dataclass(frozen=True)
class RunContext:
    """A project, and the engine and ledger of one of its targets."""

    project: Project
    engine: Engine
    ledger: Ledger
    # Told the name of each table that a step has published. Its failure is the step's.
    after_publish: Callable[[str], None] = field(default=lambda _: None)
    # Set when a person has stopped the run. What then fails is no incident.
    stopping: threading.Event = field(default_factory=threading.Event)
    # Has the thread that began the run call one of the project's Python functions.
    in_main_thread: Callable[[Callable[[], Table]], Table] = operator.call
    # With none, its steps go into no history.
    journal: Journal | None = None


class Failure(NamedTuple):
    """Why a step failed. If it `is_committed`, only the publishing did, and the rows are there to be read."""

    error: HoneyhouseError
    is_committed: bool = False


# Given the steps' records, read under their leases: the product or the error of each that is due.
ProduceAll = Callable[[Mapping[Period, StepRecord]], Mapping[Period, Product | HoneyhouseError]]


def lease_period(node: Node, period: Period) -> Period:
    """The period whose lease a step takes. Periods that write the same partitions take turns."""
    return ALWAYS if node.periods_share_partitions else period


def execute(
    context: RunContext,
    node: Node,
    period: Period,
    produce: Callable[[StepRecord], Product | None],
    on_built: Callable[[Built], None] = lambda _: None,
    *,
    why: str,
) -> None:
    """Take one step, and raise if it fails. `produce` gives None if nothing is to be done."""

    def produce_all(previous: Mapping[Period, StepRecord]) -> dict[Period, Product]:
        product = produce(previous[period])
        return {period: product} if product else {}

    for failure in execute_all(context, node, [period], produce_all, on_built, why=lambda _: why).values():
        raise failure.error


def execute_all(
    context: RunContext,
    node: Node,
    periods: Sequence[Period],
    produce: ProduceAll,
    on_built: Callable[[Built], None],
    *,
    why: Callable[[Period], str],
) -> dict[Period, Failure]:
    """Take some steps of a node. `on_built` hears of each partition that users see, once it is committed.

    `why` gives a step's reason, for the history.
    """
    ledger = context.ledger
    failures: dict[Period, Failure] = {}
    committed: Mapping[Period, Product] = {}
    leased = {lease_period(node, period) for period in periods}
    with ledger.leases.hold_steps(node.name, leased, context.stopping) as leases:
        started = time.monotonic()
        previous = ledger.some_steps(node.name, periods)
        try:
            products = {}
            for period, made in produce(previous).items():
                if isinstance(made, HoneyhouseError):
                    failures[period] = Failure(made)
                else:
                    products[period] = made
            if products:
                note_intents(ledger, node, leases, previous, products)
                if any(product.leaves_unfinished for product in products.values()):
                    return failures
                commit(context.engine, ledger, node, leases, previous, products, started)
                committed = products
                _announce(node, products, (time.monotonic() - started) / len(products), on_built)
            sound = {period: previous[period] for period in periods if period not in failures}
            for period, error in _finish(context, node, sound, committed).items():
                failures[period] = Failure(error, period in committed)
        except HoneyhouseError as error:
            for period in periods:
                failures.setdefault(period, Failure(error, period in committed))
        finally:
            context.engine.discard()
        if not context.stopping.is_set():
            _record(ledger, node, failures)
        if context.journal and (committed or failures):
            taken = [
                _as_taken(node, period, why(period), committed.get(period), failures.get(period))
                for period in periods
                if period in committed or period in failures
            ]
            # The steps stand, whether or not their history can be written.
            with suppress(HoneyhouseError):
                context.journal.note(node.name, taken, time.monotonic() - started)
    return failures


def _finish(
    context: RunContext,
    node: Node,
    previous: Mapping[Period, StepRecord],
    committed: Mapping[Period, Product],
) -> dict[Period, PublishError]:
    """Publish some steps, and record that they are done. Returns those that the database cannot hold."""
    ledger = context.ledger
    if not is_published(node, ledger):
        troubled = [period for period, record in previous.items() if record.error or record.is_publishing]
        ledger.note_done(node.name, [period for period in troubled if period not in committed])
        return {}
    # The commit has noted this in the records that it wrote.
    recorded = {period for period, product in committed.items() if product.record}
    ledger.note_publishing(node.name, previous.keys() - recorded)
    errors = _publish(context, node, list(previous))
    ledger.note_done(node.name, previous.keys() - errors.keys())
    return errors


def _publish(context: RunContext, node: Node, periods: Sequence[Period]) -> dict[Period, PublishError]:
    if not (node.header.publish and periods):
        return {}
    try:
        for table in node.tables:
            if node.header.publish.existing:
                connections = context.project.settings.connections
                publish_into_existing(
                    context.engine, context.ledger, table.name, node.header.publish, periods, connections
                )
                continue
            publish(context.engine, context.ledger, table.name, node.header.publish, periods)
            context.after_publish(node.header.publish.name_of(table.name))
    except PublishError as error:
        if len(periods) == 1:
            return {periods[0]: error}
        # One value that the database cannot hold must stop only its own period.
        return {
            each: error for period in periods for each, error in _publish(context, node, [period]).items()
        }
    return {}


def _record(ledger: Ledger, node: Node, failures: Mapping[Period, Failure]) -> None:
    with suppress(HoneyhouseError):
        for period, (error, _) in failures.items():
            # After these, what was asked for was refused, and the step is as good as it was.
            if not isinstance(error, LoadError | UsageError):
                ledger.note_failure(node.name, period, str(error.at(node.file)))


def _as_taken(
    node: Node, period: Period, reason: str, product: Product | None, failure: Failure | None
) -> Taken:
    rows = None
    if product:
        # A source's rejects are not among its rows.
        others = node.tables[1:] if node.brings_data else node.private_tables
        written = (
            write for table, writes in product.writes.items() if table not in others for write in writes
        )
        rows = sum(write.staged.rows for write in written if write.staged)
        reason = "taken over" if product.is_reused else reason
    return Taken(period.key, reason, rows, str(failure.error) if failure else None)


def _announce(
    node: Node, products: Mapping[Period, Product], seconds: float, on_built: Callable[[Built], None]
) -> None:
    private = {table.name for table in node.private_tables}
    for product in products.values():
        for table, writes in product.writes.items():
            if table.name not in private:
                for partition, _, staged in writes:
                    rows = staged.rows if staged else None
                    on_built(Built(table.name, partition, rows, round(seconds, 3), product.is_reused))
