"""The nodes of a project's graph. A step builds one period of one node.

Code outside `project/` asks a node for a property, and never which class it is.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.engines.writes import Writes
from honeyhouse.errors import HoneyhouseError
from honeyhouse.hiveql.anonymous import anonymous
from honeyhouse.hiveql.functions import may_vary
from honeyhouse.hiveql.tables import FormerNames, Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain, Period
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.header import Header
from honeyhouse.scripts.interpreter import Interpreter
from honeyhouse.scripts.slices import WrittenBy


@dataclass(frozen=True, kw_only=True, eq=False)
class Node:
    """Something that writes tables: a source, a task, or a table that someone else fills."""

    name: str
    # Relative to the project.
    file: str
    # The length of the period that one step covers.
    grain: Grain = Grain.NONE
    # The tables that users see, and those that only the node's own bookkeeping needs.
    tables: tuple[Table, ...] = ()
    private_tables: tuple[Table, ...] = ()
    # For each table that its periods overwrite, by name, the private table that has the earlier states.
    earlier_states: Mapping[str, Table] = field(default_factory=dict)
    reads: tuple[Read, ...] = ()
    # The views that it leaves for others, and other nodes' views that it names. `reads` has what is beneath.
    views: tuple[str, ...] = ()
    views_read: frozenset[str] = frozenset()
    code: str = ""
    description: str = ""
    column_descriptions: Mapping[str, str] = field(default_factory=dict)
    header: Header = field(default_factory=Header)
    # Its rows are loaded or found, and not computed from other tables.
    brings_data: bool = False
    # How long a scheduled run waits for such rows, once their period is over.
    grace: timedelta = timedelta()
    # Someone else fills its table, so Honeyhouse never writes or drops it.
    is_outside: bool = False
    # It cannot run: it has `errors`, or it reads a node that has.
    is_broken: bool = False
    errors: tuple[HoneyhouseError, ...] = ()
    # What is allowed and is probably a slip. `honeyhouse check` prints these.
    warnings: tuple[HoneyhouseError, ...] = ()
    # It may have written tables that are not among `outputs`.
    has_unlisted_tables: bool = False
    # For each renamed table that it reads or writes.
    former_names: Mapping[str, FormerNames] = field(default_factory=dict)

    @cached_property
    def outputs(self) -> tuple[Table, ...]:
        """Every table that its steps write."""
        return self.tables + self.private_tables

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The tables that it reads, other than its own."""
        return frozenset(read.table.name for read in self.reads) - self.claimed

    @cached_property
    def claimed(self) -> frozenset[str]:
        """The names of the tables that no other node may write."""
        return frozenset(table.name for table in self.outputs)

    @cached_property
    def logic(self) -> tuple[str, ...]:
        """Hashes like `code`, to which aliases make no difference. There are none unless it is SQL.

        The first is by today's names of tables and columns. The last is by their `former_names`.
        """
        return ()

    @property
    def reads_itself(self) -> bool:
        """Whether a step reads what the node's earlier periods wrote, as a running total does."""
        return any(read.table.name in self.claimed for read in self.reads)

    @property
    def periods_share_partitions(self) -> bool:
        """Whether several periods write the same partition, so that their steps must take turns."""
        return self.grain is not Grain.NONE and any(table.grain is Grain.NONE for table in self.tables)

    @property
    def folder(self) -> str:
        """The folder under `sql/`, such as `traffic`."""
        return "/".join(self.file.split("/")[1:-1])


@dataclass(frozen=True)
class Check:
    """A condition on each new partition.

    `query` counts the offending rows, in a column for each label. Without one, `min_rows` applies.
    """

    labels: tuple[str, ...]
    query: Query | None = None
    min_rows: int = 0
    fatal: bool = True


@dataclass(frozen=True)
class BuildContext:
    """What a producer is given to make one period's rows."""

    # The project's folder.
    root: Path
    # Has the engine and the period, and shows each query only the partitions that the step reads.
    interpreter: Interpreter
    # The partitions of a table that the step reads.
    partitions_read: Callable[[Table], set[str]]
    written_by: WrittenBy
    # The periods whose steps have written a table's partitions, those that have expired since too.
    built_periods: Callable[[str], list[Period]]
    # Applies the task's checks to a new partition, and raises if one fails.
    check: Callable[[Staged], None]


class Producer(ABC):
    """How a kind of task makes its rows. It stages them, and commits nothing."""

    @property
    @abstractmethod
    def queries(self) -> Sequence[Query]:
        """Every query that it runs."""

    @abstractmethod
    def produce(self, build: BuildContext) -> Writes:
        """The checked partitions of one period."""

    def combine(
        self, own: Mapping[Period, Writes], engine: Engine, written_by: WrittenBy
    ) -> Mapping[Period, Writes]:
        """What `produce` or `undo` gave for some periods, with the partitions added that periods share."""
        return own

    @property
    def is_python(self) -> bool:
        """Whether its rows come from the project's Python code, and not from a query."""
        return False

    def checked_again(self, build: BuildContext, writes: Writes) -> Writes | None:
        """Writes that were checked in an environment, if their checks depend on other periods too."""
        return None

    def anonymous(self, former: Mapping[str, FormerNames]) -> object:
        """All that decides its rows, less the names that do not. None if that cannot be told."""
        return None

    def undo(self, build: BuildContext) -> Writes | None:
        """The writes that take a period back. None if that is only to drop what it wrote."""
        return None

    def queries_filling(self, table: str) -> Sequence[Query] | None:
        """The queries whose columns become a table's columns of the same names. None if unknown."""
        return None

    @property
    def select(self) -> Query | None:
        """The one query that gives all its rows, if it is no more than that."""
        return None

    def sql_at(self, period: Period) -> str | None:
        """Its SQL with the period filled in, if its file is SQL."""
        return None

    def locating_errors(self) -> AbstractContextManager[None]:
        """A block in which an error in one of `queries` is given the line of the task's file."""
        return nullcontext()


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Node):
    """A node whose rows are computed from other tables, by its `producer`."""

    producer: Producer
    checks: tuple[Check, ...] = ()
    # Those that it reads as `${env:NAME}`.
    environment_variables: frozenset[str] = frozenset()
    # What decides its rows besides its queries: the time zone, `as_of`, and its Python functions' code.
    setting: tuple[object, ...] = ()

    @cached_property
    def logic(self) -> tuple[str, ...]:
        """It covers the tables' columns and the checks too."""
        namings: list[Mapping[str, FormerNames]] = [{}]
        if self.former_names:
            namings.append(self.former_names)
        hashes = []
        for former in namings:
            rows = self.producer.anonymous(former)
            if rows is None:
                return ()
            tables = [_by_former_names(table, former) for table in self.outputs]
            checks = [
                (check.min_rows, check.fatal, check.query and anonymous(check.query, {}, lambda _: True))
                for check in self.checks
            ]
            hashes.append(code_hash(rows, tables, checks, self.grain, self.setting))
        return tuple(hashes)

    @cached_property
    def may_vary(self) -> bool:
        """Whether it uses random values or the clock, so that the same input need not give the same rows."""
        return any(map(may_vary, self.queries))

    @property
    def queries(self) -> list[Query]:
        """Every query that a step runs, those of its checks too."""
        return [*self.producer.queries, *(check.query for check in self.checks if check.query)]

    @property
    def schedule(self) -> str:
        """The cron expression by which it runs."""
        return self.header.cron(self.grain)


def _by_former_names(table: Table, former: Mapping[str, FormerNames]) -> object:
    was = former.get(table.name) or FormerNames(table.name, {})
    return (
        was.table,
        [(was.column(each.name), str(each.type)) for each in table.all_columns],
        table.patterns,
    )
