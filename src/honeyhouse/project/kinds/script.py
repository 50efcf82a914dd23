"""A Hive script, whose tables are those that it writes and that still exist at its end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from honeyhouse.engines.protocol import Engine
from honeyhouse.engines.writes import Writes
from honeyhouse.errors import ProjectError, SqlError
from honeyhouse.hiveql.anonymous import anonymous
from honeyhouse.hiveql.tables import STORE, FormerNames, Table
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.tree import Query
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import Grain, Period
from honeyhouse.project.kinds import first_load
from honeyhouse.project.nodes import BuildContext
from honeyhouse.project.parsed import BindContext, BoundTask, ParsedTask, SqlProducer, located, reads_of
from honeyhouse.scripts import slices
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.outputs import ScriptOutput, is_overwritten, plan_output
from honeyhouse.scripts.program import Delete, Program, Put, bind_program


@dataclass(frozen=True)
class ScriptProducer(SqlProducer):
    """Runs the statements. `checked` is the output to which the task's checks apply, if it has any.

    `first_mark` is the table that marks its first period, if it does something else in that one.
    `start` is its header's.
    """

    program: Program
    outputs: tuple[ScriptOutput, ...]
    checked: ScriptOutput | None
    first_mark: Table | None = None
    start: date | None = None

    @property
    def queries(self) -> Sequence[Query]:
        """One for each INSERT, and each CREATE TABLE AS."""
        return [put.query for put in self.program.puts]

    def queries_filling(self, table: str) -> Sequence[Query]:
        """`table` may also be a working table, which one of the queries reads."""
        stores = {output.table.name: output.store for output in self.outputs}
        return [put.query for put in self.program.puts if put.store.name == stores.get(table, table)]

    def produce(self, build: BuildContext) -> Writes:
        """Run the script over its tables as the earlier periods left them."""
        run = build.interpreter
        for output in self.outputs:
            if output.began_in:
                run.stores[output.began_in] = slices.inherit(output, build.partitions_read(output.history))
        kept = [output.slices or output.table for output in self.outputs]
        is_first = first_load.is_first_period(self.first_mark, kept, self.start, build)
        with self.locating_errors():
            run.run(self.program, is_first_period=is_first)
        writes = self._writes(build, has_run=True)
        writes |= first_load.marking(self.first_mark, build, is_first=is_first)
        return self._checked(build, writes)

    def checked_again(self, build: BuildContext, writes: Writes) -> Writes | None:
        """An environment's other periods may have left other rows in a table that periods share."""
        return self._checked(build, writes) if self.checked and self.checked.slices else None

    def _checked(self, build: BuildContext, writes: Writes) -> Writes:
        if not self.checked:
            return writes
        run = build.interpreter
        table = self.checked.at(run.period, self.rendered.slots)
        # The checks of a table that periods share are of all of it, as this period leaves it.
        writes = self.combine({run.period: writes}, run.engine, build.written_by)[run.period]
        written = [write.staged for write in writes[table] if write.staged]
        if not written and self.checked.slices:
            # A later period has overwritten it all, so what this one left is only in its slices.
            own = writes[self.checked.slices]
            written = [write.staged for write in own if write.staged and write.staged.rows]
        # With no partition written, `min_rows` must still fail.
        for staged in written or [run.merged([], table.columns)]:
            build.check(staged)
        return writes

    def anonymous(self, former: Mapping[str, FormerNames]) -> object:
        """Its stores have only numbers, and their columns go by position."""

        def of_put(put: Put) -> object:
            rows = anonymous(put.query, former, lambda name: name.startswith(STORE))
            store = (put.store.name, [str(each.type) for each in put.store.columns], put.store.partition_by)
            return (rows, store, put.store.null_text, put.overwrite, put.static, put.if_absent, put.periods)

        operations = [
            (each.store.name, each.condition, each.periods)
            if isinstance(each, Delete)
            else list(map(of_put, each))
            for each in self.program.operations
        ]
        outputs = [(each.store, each.began_in, each.is_dated and each.table) for each in self.outputs]
        return (operations, outputs, self.checked and self.checked.store)

    def combine(
        self, own: Mapping[Period, Writes], engine: Engine, written_by: slices.WrittenBy
    ) -> Mapping[Period, Writes]:
        """Add up the slices of each table that is kept in slices, unless that was done for the checks."""
        combined = {period: dict(writes) for period, writes in own.items()}
        for output in self.outputs:
            if output.slices and not any(output.table in writes for writes in own.values()):
                changes = {period: writes[output.slices] for period, writes in own.items()}
                sums = slices.sums(output.table, output.slices, changes, engine, written_by)
                for period, writes in sums.items():
                    combined[period][output.table] = writes
        return combined

    def undo(self, build: BuildContext) -> Writes:
        """What other periods appended to the same partitions must stay."""
        return self._writes(build, has_run=False) | first_load.marking(self.first_mark, build, is_first=False)

    def _writes(self, build: BuildContext, *, has_run: bool) -> Writes:
        writes: Writes = {}
        for output in self.outputs:
            table = output.at(build.interpreter.period, self.rendered.slots)
            writes |= slices.writes_of(output, table, build.interpreter, build.written_by, has_run=has_run)
        return writes


@dataclass(frozen=True)
class ParsedScript(ParsedTask):
    """A script that is not yet bound."""

    rendered: Rendered
    statements: tuple[s.Statement, ...]

    @property
    def own_names(self) -> set[str]:
        """A name that holds the period is left out, as it has no meaning outside its file."""
        return {name for name in super().own_names if not self.rendered.slots.used_in(name)}

    def bind(self, context: BindContext) -> BoundTask:
        """Turn the statements into a program, and settle how each table that it leaves is kept."""
        grain = self.grain(self.rendered.bases())
        program = self._program(context)
        for name in self.file.survey.declares & program.left.keys():
            context.declared[name] = program.left[name]
        outputs = tuple(
            plan_output(name, program, grain, self.rendered.slots)
            for name in program.left
            if name in context.owned
        )
        tables: list[Table] = []
        for output in outputs:
            if not output.is_dated:
                tables.append(output.table)
            if output.slices:
                tables.append(output.slices)
                context.library.slices[output.table.name] = output.slices
        checked = self._checked(outputs)
        checks = self.checks(checked.table, (), context.library) if checked else ()
        private = {output.slices for output in outputs if output.slices}
        reads = list(self._reads(program, outputs, context))
        first_mark = None
        if program.has_first_load and grain is not Grain.NONE:
            first_mark = first_load.mark_table(self.file.name, grain)
            tables.append(first_mark)
            private.add(first_mark)
            reads.append(Read(first_mark, "first"))
        return BoundTask(
            producer=ScriptProducer(
                self.file.path,
                self.rendered,
                program,
                outputs,
                checked if checks else None,
                first_mark,
                self.file.header.start,
            ),
            grain=grain,
            outputs=tables,
            private=frozenset(private),
            earlier_states={
                output.table.name: output.slices
                for output in outputs
                if output.slices and is_overwritten(output, program)
            },
            reads=reads,
            checks=checks,
            has_unlisted_tables=any(output.is_dated for output in outputs),
        )

    def _program(self, context: BindContext) -> Program:
        survey = self.file.survey
        # CREATE TABLE of a table that another node writes only says what that table is like.
        theirs = {name for name in survey.declares - context.owned if name in context.library.tables}
        statements = [
            each for each in self.statements if not (isinstance(each, s.Create) and each.name in theirs)
        ]
        with located(self.file.path, self.rendered):
            program = bind_program(
                statements, context.library, self.rendered.slots, survey.fills, context.declared
            )
            for each in self.statements:
                if isinstance(each, s.Create) and each.name in context.owned:
                    self._check_table(each, program)
                if isinstance(each, s.CreateView) and each.name in survey.views:
                    self._check_view(each)
        left = {name: store for name, store in program.left.items() if name not in survey.private}
        return replace(program, left=left)

    def _checked(self, outputs: tuple[ScriptOutput, ...]) -> ScriptOutput | None:
        """The output that has the script's name, or else the one created last."""
        for output in outputs:
            if output.table.name == self.file.name:
                return output
        return outputs[-1] if outputs else None

    def _check_table(self, create: s.Create, program: Program) -> None:
        """Refuse a table that outlives the script and cannot be kept as Hive would keep it."""
        if create.name in program.located & self.file.survey.declares:
            raise SqlError(
                f"{create.name} would be read from a LOCATION, which is not supported",
                line=create.line,
                remedy=s.LOCATION_REMEDY,
            )
        is_filled_once = create.if_absent and create.query and not create.is_like
        is_dropped = any(isinstance(each, s.Drop) and each.name == create.name for each in self.statements)
        is_first_load = create.periods is s.Periods.FIRST
        if is_filled_once and self.rendered.bases() and not (is_dropped or is_first_load):
            raise SqlError(
                "CREATE TABLE IF NOT EXISTS ... AS would keep only the first period's rows",
                line=create.line,
                remedy="DROP the table before it, or create it empty and INSERT.",
            )

    def _check_view(self, view: s.CreateView) -> None:
        if self.rendered.slots.used_in(f"{view.name} {view.query.sql()}"):
            raise SqlError(
                f"the view {view.name} outlives the script, so it cannot use the period", line=view.line
            )

    def _reads(
        self, program: Program, outputs: tuple[ScriptOutput, ...], context: BindContext
    ) -> Iterator[Read]:
        """Reads of other nodes' tables, and of what this script's earlier periods wrote."""
        queries = {str(number): put.query for number, put in enumerate(program.puts)}
        continued = {each.began_in: each for each in outputs if each.began_in}
        unfilled = {store.name: name for name, store in program.left.items() if name not in context.owned}
        for read in reads_of(queries, context.library):
            store = read.table.name
            if store in unfilled:
                raise ProjectError(
                    f"{unfilled[store]} is created here and filled by another script,"
                    " which this one cannot also read"
                )
            if not store.startswith(STORE):
                yield read
            elif store in continued and not _is_replaced_before(program, store, read.alias):
                output = continued[store]
                yield Read(output.slices, read.alias) if output.slices else replace(read, table=output.table)
        # To drop partitions, or to keep one, a period must know which ones the earlier periods left.
        for operation in (*program.operations, *(put for put in program.puts if put.if_absent)):
            if not isinstance(operation, tuple) and operation.store.name in continued:
                history = continued[operation.store.name].slices
                if history:
                    yield Read(history, "delete")


def _is_replaced_before(program: Program, store: str, alias: str) -> bool:
    """Whether an unpartitioned working table was overwritten by an earlier statement than the read's."""
    query_number = alias.partition(":")[0]
    if not query_number.isdigit():
        return False
    seen = 0
    for operation in program.operations:
        if isinstance(operation, Delete):
            continue
        seen += len(operation)
        if seen > int(query_number):
            return False
        puts = [put for put in operation if put.store.name == store and put.periods is not s.Periods.FIRST]
        if any(put.overwrite and not put.store.partition_by for put in puts):
            return True
    return False
