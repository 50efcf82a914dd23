"""The planner's view of the ledger, kept current, by which each step is checked again under its lease."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Grain, Period
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.snapshot import complete_through, last_end, records_of
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger


class LiveView:
    """Asks the ledger at each call, and works anything out anew only if the ledger has changed."""

    def __init__(self, project: Project, ledger: Ledger) -> None:
        self._project = project
        self._ledger = ledger
        self._indexes: dict[str, PartitionIndex] = {}
        self._gone = Gone({})
        self._expiry_stamp: object = None

    def inputs(self, node: Node, period: Period) -> StepInput:
        """What a step would read now."""
        return next(self.all_inputs(node, [period]))

    def all_inputs(self, node: Node, periods: Iterable[Period]) -> Iterator[StepInput]:
        """What each of some steps would read, by one look at the ledger."""
        tables = {read.table.name: read.table for read in node.reads}
        indexes = {name: self._index(table) for name, table in tables.items()}
        return (StepInput.of(node, period, indexes) for period in periods)

    def gone(self) -> Gone:
        """What has expired by now. The same object comes back for as long as nothing more does."""
        stamp = self._ledger.expiry_stamp()
        if stamp != self._expiry_stamp:
            self._expiry_stamp = stamp
            nodes = self._project.nodes.values()
            self._gone = Gone(
                self._ledger.expired(), nodes, partial(records_of, self._ledger), self._ledger.table
            )
        return self._gone

    def _index(self, table: Table) -> PartitionIndex:
        stored = self._ledger.table(table.name)
        index = self._indexes.get(table.name)
        if index is None or index.stored is not stored:
            index = self._indexes[table.name] = PartitionIndex(table, stored, last_end(stored))
        if table.name in self._project.sources and table.grain is not Grain.NONE:
            index.complete_through = complete_through(self._project, self._ledger, table.name)
        return index
