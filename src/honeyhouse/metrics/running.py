"""Running a query on the embedded engine: within limits, and once for the versions that it reads."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from honeyhouse.background import keep_cancelling
from honeyhouse.engines import open_embedded, open_engine
from honeyhouse.engines.protocol import Engine
from honeyhouse.errors import Cancelled, EngineError, OutOfMemory, SqlError, TransientError, UsageError
from honeyhouse.hiveql import tree
from honeyhouse.hiveql.functions import may_vary
from honeyhouse.hiveql.grouping import has_aggregate
from honeyhouse.hiveql.tree import Query
from honeyhouse.metrics.copies import Copies
from honeyhouse.metrics.coverage import Partitions
from honeyhouse.metrics.extremes import versions
from honeyhouse.periods import ALWAYS
from honeyhouse.project.graph import Project
from honeyhouse.querying import python_functions
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.library import PYTHON, python_calls
from honeyhouse.settings import Settings, Target
from honeyhouse.state.ledger import Ledger

if TYPE_CHECKING:
    import pyarrow as pa

# A server has 40 threads for all its pages, so the others are still answered.
MOST_AT_ONCE = 16
_CACHE_BYTES = 64 << 20
# What a small answer costs besides its rows: mostly its query, in the key.
_ENTRY_BYTES = 20_000
_LESS = "Ask about fewer days, or summarise the table in a task."


class OverLimit(EngineError):
    """A question took more time or memory than it may."""


class Busy(TransientError):
    """As many questions as may run at once are running."""


class Runner:
    """Any thread may use it. Questions run side by side, in one engine and under one limit on memory."""

    def __init__(self, target: Target, settings: Settings, folder: Path, ledger: Ledger) -> None:
        self._ledger = ledger
        self._target = target
        self._timezone = settings.timezone
        self._limits = settings.metrics
        memory = self._limits.max_memory_mb << 20
        self._embedded, is_copy = open_embedded(target, self._timezone, memory, folder)
        if not is_copy:
            self._embedded = ledger.over(self._embedded)
        self._copies = Copies(folder, self._limits.max_copy_mb << 20) if is_copy else None
        self._answers: OrderedDict[Hashable, pa.Table] = OrderedDict()
        self._bytes = 0
        self._running = 0
        self._is_closed = False
        self._lock = threading.Lock()

    def answer(
        self, project: Project, query: Query, partitions: Partitions, also: Collection[str] = ()
    ) -> pa.Table:
        """A query's rows. A copy from a cluster `also` gets the columns that the next will need."""
        functions = project.library.functions
        code = [functions[call.name.removeprefix(PYTHON)].code for call in python_calls(query)]
        key = (query, versions(partitions), *code)
        with self._lock:
            if key in self._answers:
                self._answers.move_to_end(key)
                return self._answers[key]
        with self._engines() as (embedded, cluster), ExitStack() as held:
            names = _names(partitions)
            if self._copies:
                query = _without_unused_columns(query)
                columns = {*also, *(each.name for each in tree.walk(query) if isinstance(each, tree.Ref))}
                for table in {scan.table for scan in tree.scans(query)}:
                    copies = self._copies.of(table, partitions[table.name], columns, cluster, embedded)
                    names[table.name] = held.enter_context(copies)
            rows = self._read(project, embedded, query, names)
        if not may_vary(query):
            self._keep(key, rows)
        return rows

    def answer_in_place(self, project: Project, query: Query, partitions: Partitions) -> pa.Table:
        """A query's rows from the target's own engine, for a small answer about partitions not yet copied."""
        with self._engines() as (_, own):
            return self._read(project, own, query, _names(partitions))

    def close(self) -> None:
        """Close the engine, once the questions that are under way have their answers."""
        with self._lock:
            self._is_closed = True
            if not self._running:
                self._embedded.close()

    @contextmanager
    def _engines(self) -> Iterator[tuple[Engine, Engine]]:
        """The embedded engine and the target's, which may be one, until a question's time is up."""
        with self._turn(), ExitStack() as opened:
            embedded = opened.enter_context(closing(self._embedded.sibling()))
            own = embedded
            if self._copies:
                own = opened.enter_context(
                    closing(self._ledger.over(open_engine(self._target, self._timezone)))
                )

            def cancel() -> None:
                embedded.cancel()
                own.cancel()

            done = threading.Event()
            seconds = self._limits.timeout.total_seconds()
            keep_cancelling(cancel, done, after=seconds)
            try:
                yield embedded, own
            except Cancelled:
                again = "What was copied from the cluster is kept, so try again. " if self._copies else ""
                raise OverLimit(
                    f"the question took longer than the limit of {seconds:g} s",
                    remedy=f"{again}{_LESS} The limit is metrics.timeout in warehouse.yaml.",
                ) from None
            except OutOfMemory:
                raise OverLimit(
                    f"the question needs more than the limit of {self._limits.max_memory_mb:,} MiB of memory",
                    remedy=f"{_LESS} The limit is metrics.max_memory_mb in warehouse.yaml.",
                ) from None
            finally:
                done.set()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._running >= MOST_AT_ONCE:
                raise Busy(f"{MOST_AT_ONCE} other questions are being answered", remedy="Try again.")
            self._running += 1
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                if self._is_closed and not self._running:
                    self._embedded.close()

    def _read(
        self, project: Project, engine: Engine, query: Query, names: dict[str, tuple[str, ...]]
    ) -> pa.Table:
        functions = python_functions.FunctionRunner(engine, lambda: project, _no_other_table)
        interpreter = Interpreter(
            engine,
            ALWAYS,
            lambda _, scan: replace(scan, partitions=names[scan.table.name]),
            lambda whole: python_functions.join_back(whole, functions, engine),
        )
        most = self._limits.max_rows
        assert isinstance(query.body, tree.Select)
        if query.body.limit is None or query.body.limit > most:
            query = replace(query, body=replace(query.body, limit=most + 1))
        rows = engine.query(interpreter.prepare(query, "")).read_all()
        if len(rows) > most:
            raise UsageError(
                f"the answer is over the limit of {most:,} rows",
                remedy="Give a limit, or ask by fewer dimensions."
                " The limit is metrics.max_rows in warehouse.yaml.",
            )
        return rows

    def _keep(self, key: Hashable, rows: pa.Table) -> None:
        with self._lock:
            if key not in self._answers:
                self._answers[key] = rows
                self._bytes += rows.nbytes + _ENTRY_BYTES
            while self._bytes > _CACHE_BYTES:
                _, oldest = self._answers.popitem(last=False)
                self._bytes -= oldest.nbytes + _ENTRY_BYTES


def _without_unused_columns(query: Query) -> Query:
    """A view or a role passes on all of a table's columns, which would then all be copied."""
    used = {(each.source, each.name) for each in tree.walk(query) if isinstance(each, tree.Ref)}

    def narrow(node: tree.TreeNode) -> tree.TreeNode:
        if not (isinstance(node, tree.Derived) and isinstance(node.body, tree.Select)):
            return node
        select = node.body
        only_filters = select == tree.Select(select.outputs, select.source, select.where)
        if not only_filters or any(map(has_aggregate, select.outputs)):
            return node
        kept = tuple(each for each in select.outputs if (node.alias, each.name) in used)
        return replace(node, body=replace(select, outputs=kept or select.outputs[-1:]))

    return tree.transform(query, narrow)


def _names(partitions: Partitions) -> dict[str, tuple[str, ...]]:
    return {table: tuple(each.name for each in listed) for table, listed in partitions.items()}


def _no_other_table(name: str) -> Query:
    raise SqlError(f"a function cannot read {name} in a question", remedy="Call it in a task.")
