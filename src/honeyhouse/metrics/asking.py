"""Asking questions of a project's metrics."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql import plain, tree
from honeyhouse.hiveql.tables import Column
from honeyhouse.metrics import queries
from honeyhouse.metrics.binding import BoundMetrics
from honeyhouse.metrics.coverage import Block, Coverage, Partitions
from honeyhouse.metrics.extremes import with_times
from honeyhouse.metrics.files import MetricsFile, metrics_named
from honeyhouse.metrics.model import MetricAlert
from honeyhouse.metrics.question import Question, Words, read_question
from honeyhouse.metrics.running import Runner
from honeyhouse.metrics.spans import ALL_TIME, Span
from honeyhouse.monitoring.caveats import Assessment, Caveat
from honeyhouse.periods import ALWAYS, Grain
from honeyhouse.planning.inputs import PartitionIndex, half_changed
from honeyhouse.project.graph import Project
from honeyhouse.settings import Settings, Target, home_of
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

Row = Sequence[Any]
Assess = Callable[[Project, Collection[str]], Assessment]


class Answer(NamedTuple):
    """A question's rows, and what their reader must be told."""

    rows: pa.Table
    caveats: Sequence[Caveat]


class _Opened(NamedTuple):
    """What was worked out for a file, and from which project, text and revisions of its tables."""

    project: Project
    text: str
    bound: BoundMetrics
    coverage: Coverage


class Answers:
    """What a process keeps between questions: the engine, earlier answers, and each file as it was bound.

    `assess` says how far some tables can be trusted.
    """

    def __init__(
        self, root: Path, target: Target, settings: Settings, ledger: Ledger, assess: Assess
    ) -> None:
        self._folder = home_of(root, target.name) / "cache" / "metrics"
        self._target = target
        self._settings = settings
        self._ledger = ledger
        self._assess = assess
        # By the file's name and the role's key.
        self._opened: dict[tuple[str, str | None], _Opened] = {}
        self._runner: Runner | None = None
        self._lock = threading.Lock()

    def ask(self, project: Project, name: str, words: Words) -> Answer:
        """The answer to one question, as it was typed."""
        file = metrics_named(project, name)
        question = read_question(file.sound(), words)
        asker = self.open(project, file)
        if not any(name.strip(", ") for name in words.measure):
            question = replace(question, measures=tuple(asker.bound.offered.measures))
        return Answer(asker.table(question), asker.caveats(question.span))

    def open(self, project: Project, file: MetricsFile, *, asks_everything: bool = False) -> Asker:
        """A file's metrics, over its table as it is now. `Asker` explains `asks_everything`."""
        key = (file.name, project.role.key if project.role else None)
        opened = self._opened.get(key)
        if opened is None or not self._is_current(opened, project, file):
            opened = self._open(project, file, self.runner)
            self._opened[key] = opened
        return Asker(project, opened.bound, opened.coverage, self.runner, self._assess, asks_everything)

    @property
    def runner(self) -> Runner:
        """What runs the queries. It is opened when it is first needed."""
        with self._lock:
            self._runner = self._runner or Runner(self._target, self._settings, self._folder, self._ledger)
            return self._runner

    def stored(self, name: str) -> StoredTable | None:
        """A table as it was last committed."""
        found = self._ledger.table(name)
        if found and found.is_mixed:
            raise half_changed(name)
        return found

    def close(self) -> None:
        """Close the engine, if any question was asked."""
        if self._runner:
            self._runner.close()

    def _is_current(self, opened: _Opened, project: Project, file: MetricsFile) -> bool:
        if opened.project is not project or opened.text != file.text:
            return False
        return all(self._ledger.table(name) is stored for name, stored in opened.coverage.stored.items())

    def _open(self, project: Project, file: MetricsFile, runner: Runner) -> _Opened:
        """As for any query, a table is as it was last committed, whatever its file says now."""
        library = project.library.branch()
        name = file.sound().table
        stored = {each: self.stored(each) for each in library.tables_behind(name) if library.allows(each)}
        for each, found in stored.items():
            if found:
                library.tables[each] = found.table
            elif each in project.writers:
                project.require_sound(project.writers[each])
        bound = BoundMetrics(file, library)
        stored = {each: stored[each] for each in bound.tables}
        blocks = _blocks(bound, stored)

        def read(query: tree.Query, partitions: Partitions) -> list[Row]:
            return rows_of(runner.answer_in_place(project, query, partitions))

        has_own_time = bound.own_time is not None
        if has_own_time:
            blocks = with_times(bound, blocks, self._folder, read)
        finest = bound.grains[0] if bound.grains else Grain.NONE
        return _Opened(
            project, file.text, bound, Coverage(blocks, stored, finest, has_own_time, project.zone)
        )


def _blocks(bound: BoundMetrics, stored: Mapping[str, StoredTable | None]) -> list[Block]:
    indexes = {name: PartitionIndex(each.table, each) for name, each in stored.items() if each}
    if bound.is_partitioned and (index := indexes.get(bound.metrics.table)):
        pairs = zip(index.periods, index.partitions, strict=True)
        return [Block(period, {index.table.name: partitions}) for period, partitions in pairs]
    everything = {
        name: [each for listed in indexes[name].partitions for each in listed] if name in indexes else []
        for name in stored
    }
    return [Block(ALWAYS, everything)] if indexes else []


def rows_of(table: pa.Table) -> list[Row]:
    """An answer as tuples of Python values."""
    return list(plain.rows(table.to_batches()))


class Asker:
    """Answers questions about one file's metrics, all from the same partitions.

    One that `asks_everything` copies from a cluster, at its first question, the columns that all need.
    """

    def __init__(
        self,
        project: Project,
        bound: BoundMetrics,
        coverage: Coverage,
        runner: Runner,
        assess: Assess,
        asks_everything: bool,
    ) -> None:
        self.bound = bound
        self.metrics = bound.metrics
        self.coverage = coverage
        self._project = project
        self._runner = runner
        self._assess = assess
        self._asks_everything = asks_everything

    def table(self, question: Question) -> pa.Table:
        """The period, the dimensions and the measures."""
        span = question.span
        if self.coverage.has_own_time and span.is_whole_days and self.coverage.lies_within(span):
            question = replace(question, span=ALL_TIME)
        return self._run(queries.answer_query(self.bound, question), span)

    def rows(self, question: Question) -> list[Row]:
        """The same, as Python values."""
        return rows_of(self.table(question))

    def changes(self, question: Question, earlier: Span, *, falling: bool) -> list[Row]:
        """Each value of one dimension, with one measure now and earlier. The largest change is first."""
        query = queries.change_query(self.bound, question, earlier, falling=falling)
        return rows_of(self._run(query, earlier, question.span))

    def rows_behind(self, question: Question) -> tuple[Sequence[Column], pa.Table]:
        """The latest of the rows that an answer is made of, after their columns."""
        query = queries.rows_query(self.bound, question)
        return query.columns, self._run(query, question.span)

    def holds(self, alert: MetricAlert, figures: Mapping[str, float | None]) -> bool:
        """Whether an alert's condition is true of some figures."""
        query = tree.Query(tree.Select((tree.Output("holds", self.bound.condition(alert, figures)),)))
        [(is_true,)] = rows_of(self._runner.answer(self._project, query, {}))
        return bool(is_true)

    def caveats(self, span: Span, *, compares: bool = False) -> list[Caveat]:
        """What a reader must be told of the figures in a span. One who `compares` sees earlier ones too."""
        pairing = self.coverage.pairing(span) if compares else None
        return self.coverage.caveats(span, self.assessment, pairing.earlier if pairing else span)

    @cached_property
    def assessment(self) -> Assessment:
        """The status of its tables, and of what they are made from."""
        return self._assess(self._project, self.bound.tables)

    def _run(self, query: tree.Query, *spans: Span) -> pa.Table:
        return self._runner.answer(
            self._project, query, self.coverage.partitions(*spans), self._columns_ahead
        )

    @cached_property
    def _columns_ahead(self) -> set[str]:
        if not self._asks_everything:
            return set()
        values = [each for each in (self.bound.time, self.bound.where) if each]
        for name in (*self.metrics.dimensions, *self.metrics.measures):
            bind = self.bound.dimension if name in self.metrics.dimensions else self.bound.measure
            # The question that needs a faulty one tells of it.
            with suppress(ProjectError):
                values.append(bind(name))
        return {node.name for value in values for node in tree.walk(value) if isinstance(node, tree.Ref)}
