"""Which columns of a table may hold a person's value, and in what way.

Say that `who` is marked, and a task selects `who AS name, concat('user:', who) AS reader, count(who) AS n`.
Then `name` has the value itself, and `reader` has it among other text. `n` does not have it, so it stays.

Rows that today's code did not build have no lineage to go by. There a column is taken for the one of the same
name in the tables that were read, and any other is looked at for a text that equals the value. An
environment builds again what it loses, so there any column that holds the value anywhere counts.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from honeyhouse.descriptors.people import Mark
from honeyhouse.hiveql.tables import Column
from honeyhouse.ingest.finding import erased_at
from honeyhouse.lineage.columns import carriers
from honeyhouse.project.graph import Project
from honeyhouse.project.kinds.source import Source
from honeyhouse.project.nodes import Task
from honeyhouse.scripts.outputs import SLICE_KEYS
from honeyhouse.state.environments import environment_of, plain_name
from honeyhouse.state.erased import Erased, as_number
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable


class Way(Enum):
    """How a column holds a value."""

    WHOLE = auto()
    # Within a longer text that a query made, such as `user:ann`.
    WITHIN = auto()
    # Anywhere in a record that did not parse.
    IN_REJECT = auto()
    # In the name of a file.
    IN_FILE_NAME = auto()
    # Perhaps whole. A number would be someone else's as often as not, so only other text counts.
    GUESSED = auto()


class Trace(NamedTuple):
    """A column holds a `kind` of value, or with None any kind."""

    way: Way
    kind: str | None = None
    prefix: str = ""

    def finds(self, erased: Erased, value: Any) -> bool:
        """Whether one of the column's values is an erased person's."""
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list | tuple):
            return any(self.finds(erased, item) for item in value)
        kinds = [self.kind] if self.kind else None
        if value is None:
            return False
        if self.way is Way.GUESSED:
            return isinstance(value, str) and not as_number(value) and bool(erased.when(value, kinds))
        if self.way is Way.IN_FILE_NAME:
            return erased.redacted_name(str(value)) != str(value)
        if self.way is Way.WHOLE or not isinstance(value, str):
            return bool(erased_at(erased, Mark("", self.kind or "", self.prefix), value))
        return erased.is_in(value, kinds, joins_names=self.way is Way.WITHIN)


# By the name of a column.
Traces = Mapping[str, set[Trace]]


def of_source(source: Source) -> dict[str, Traces]:
    """Those of a source's rows, and of its rejects."""
    rows: dict[str, set[Trace]] = defaultdict(set)
    for column, kind, prefix in source.descriptor.marks:
        rows[column].add(Trace(Way.WHOLE, kind, prefix))
    rejects = {name: {Trace(Way.IN_REJECT)} for name in ("line", "reason")}
    if not source.database:
        rejects["file"] = {Trace(Way.IN_FILE_NAME)}
    return {source.table.name: dict(rows), source.rejects.name: rejects}


class Tracer:
    """Follows the marked fields through a project, and through what the ledger has of other code."""

    def __init__(self, project: Project, ledger: Ledger) -> None:
        self._project = project
        self._ledger = ledger
        self._known: dict[str, dict[str, set[Trace]]] = defaultdict(lambda: defaultdict(set))
        for node in project.nodes.values():
            if (source := project.sources.get(node.name)) and source.descriptor.marks:
                self._add_source(source)
            elif task := project.tasks.get(node.name):
                # A task that reads itself may move a value from one column to another, period by period.
                while self._add_task(task) and task.reads_itself:
                    pass

    def _add_source(self, source: Source) -> None:
        for table, traces in of_source(source).items():
            for column, each in traces.items():
                self._known[table][column] |= each
        self._add_expressions(source)
        # A custom field's own column has the text from which its members were read.
        for field in source.descriptor.fields:
            for mark in field.marks() if field.members and field.name else ():
                self._known[source.name][str(field.name).lower()].add(Trace(Way.WITHIN, mark.kind))

    def _add_expressions(self, source: Source) -> None:
        """Text that an `expr` makes from a marked field may hold the value. So may what one is cut from."""
        known = self._known[source.name]
        columns = source.table.columns
        texts = {column.name for column in columns if column.type.is_text or column.type.is_nested}
        # Each computed column, with the words of its `expr`. Some of those are other columns' names.
        computed = [
            (str(field.name).lower(), set(re.findall(r"\w+", field.expr.lower())))
            for field in source.descriptor.fields
            if field.expr
        ]
        for name, words in computed:
            if name in texts:
                kinds = {trace.kind for word in words - {name} for trace in known.get(word, ())}
                known[name].update(Trace(Way.WITHIN, kind) for kind in kinds)
        marks = source.descriptor.marks
        for name, words in computed:
            for origin in texts.intersection(words - {name}):
                known[origin].update(Trace(Way.WITHIN, mark.kind) for mark in marks if mark.column == name)

    def _add_task(self, task: Task) -> bool:
        """Returns whether it has learnt of any more."""
        count = self._count()
        for table in task.tables:
            for column in table.all_columns:
                inputs, is_changed = carriers(task.producer, table.name, column)
                for name, origin in inputs:
                    for trace in list(self._known[name].get(origin, ())):
                        if is_changed and trace.way is Way.WHOLE:
                            trace = Trace(Way.WITHIN, trace.kind)
                        self._known[table.name][column.name].add(trace)
            if slices := self._project.library.slices.get(table.name):
                self._known[slices.name] = self._known[table.name]
        return self._count() > count

    def _count(self) -> int:
        return sum(len(each) for traces in self._known.values() for each in traces.values())

    def of(self, stored: StoredTable, *, is_todays_code: bool) -> Traces:
        """The traces in a table's partitions, be they built by today's code or not."""
        name = stored.table.name
        known = self._known[plain_name(name) if environment_of(name) else name]
        found = {column.name: set(known.get(column.name, ())) for column in _columns(stored)}
        if not is_todays_code:
            upstream = [self._known[each] for each in self._upstream(name)]
            kinds = {trace.kind for traces in upstream for each in traces.values() for trace in each}
            for column in _columns(stored):
                found[column.name].update(*(traces.get(column.name, ()) for traces in upstream))
                if environment_of(name):
                    found[column.name].update(Trace(Way.WITHIN, kind) for kind in kinds if kind)
                elif column.type.is_text or column.type.is_nested:
                    found[column.name].update(Trace(Way.GUESSED, kind) for kind in kinds if kind)
        return {column: traces for column, traces in found.items() if traces}

    def _upstream(self, table: str) -> list[str]:
        """The tables that a table's steps have read, however indirectly."""
        found = [table, plain_name(table)] if environment_of(table) else [table]
        for name in found:
            found += self._inputs.get(name, set()).difference(found)
        return found

    @cached_property
    def _inputs(self) -> dict[str, set[str]]:
        """By the ledger's record. What an environment's step has read may be its own table."""
        found: dict[str, set[str]] = defaultdict(set)
        for stored in filter(None, map(self._ledger.table, self._ledger.table_names())):
            name = stored.table.name
            read = {each for record in self._ledger.steps(stored.node).values() for each in record.inputs}
            found[name] |= read
            if environment_of(name):
                found[plain_name(name)] |= read
        return found


def _columns(stored: StoredTable) -> Iterator[Column]:
    """All that a partition may hold, but for the columns that spell its period."""
    table = stored.table
    yield from (*table.columns, *stored.removed_columns())
    yield from (each for each in table.partition_by[len(table.patterns) :] if each not in SLICE_KEYS)
