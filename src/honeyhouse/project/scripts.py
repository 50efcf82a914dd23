"""A Hive script, as a node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from honeyhouse.errors import ProjectError, SqlError
from honeyhouse.hiveql.template import Rendered
from honeyhouse.hiveql.windows import Read
from honeyhouse.project.drafts import BindContext, ParsedTask, located, reads_of
from honeyhouse.project.nodes import ScriptTask
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.outputs import ScriptOutput, plan_output
from honeyhouse.scripts.program import STORE, Delete, Program, bind_program


@dataclass(frozen=True, kw_only=True)
class ParsedScript(ParsedTask):
    rendered: Rendered
    statements: tuple[s.Statement, ...]

    @property
    def own_names(self) -> set[str]:
        # A name that holds the period has no meaning outside its file.
        return {name for name in super().own_names if not self.rendered.slots.used_in(name)}

    def bind(self, context: BindContext) -> ScriptTask:
        grain, slots, library = self.grain(self.rendered.bases()), self.rendered.slots, context.library
        # CREATE TABLE of a table that another node writes only says what that table is like.
        theirs = self.survey.declares - context.owned
        statements = [
            each
            for each in self.statements
            if not (isinstance(each, s.Create) and each.name in theirs and each.name in library.tables)
        ]
        with located(self.file, self.rendered):
            program = bind_program(statements, library, slots, self.survey.fills, context.declared)
            self._check_leftovers(program, context)
        context.declared.update(
            {name: program.left[name] for name in self.survey.declares & program.left.keys()}
        )
        outputs = tuple(
            plan_output(name, program, grain, slots) for name in program.left if name in context.owned
        )
        tables = [
            table for each in outputs if not each.is_dated for table in (each.table, each.slices) if table
        ]
        library.slices.update({each.table.name: each.slices for each in outputs if each.slices})
        checked = next(
            (each for each in outputs if each.table.name == self.name), outputs[-1] if outputs else None
        )
        checks = self.checks(checked.table, (), library) if checked else ()
        reads = list(self._reads(program, outputs, context))
        return ScriptTask(
            **self.node_fields(context, grain, tables, reads, checks),
            program=program,
            kept=outputs,
            checked=checked,
            rendered=self.rendered,
        )

    def _check_leftovers(self, program: Program, context: BindContext) -> None:
        for each in self.statements:
            if (
                isinstance(each, s.Create)
                and each.name in program.located & context.owned & self.survey.declares
            ):
                raise SqlError(
                    f"{each.name} would be read from a LOCATION, which is not supported",
                    line=each.line,
                    remedy=s.LOCATION_REMEDY,
                )
            if (
                isinstance(each, s.Create)
                and each.if_absent
                and each.query
                and not each.is_like
                and self.rendered.bases()
                and each.name in context.owned
                and not any(
                    isinstance(other, s.Drop) and other.name == each.name for other in self.statements
                )
            ):
                raise SqlError(
                    "CREATE TABLE IF NOT EXISTS ... AS would keep only the first period's rows",
                    line=each.line,
                    remedy="DROP the table before it, or create it empty and INSERT.",
                )
            if (
                isinstance(each, s.CreateView)
                and each.name in self.survey.views
                and self.rendered.slots.used_in(f"{each.name} {each.query.sql()}")
            ):
                raise SqlError(
                    f"the view {each.name} outlives the script, so it cannot use the period", line=each.line
                )

    def _reads(
        self, program: Program, outputs: tuple[ScriptOutput, ...], context: BindContext
    ) -> Iterator[Read]:
        """Reads of other nodes' tables, and of what this script's earlier periods wrote."""
        queries = {str(number): put.query for number, put in enumerate(program.puts)}
        history = {each.began_in: each for each in outputs if each.began_in}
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
            elif store in history and not self._is_replaced_before(program, store, read.alias):
                output = history[store]
                yield Read(output.slices, read.alias) if output.slices else replace(read, table=output.table)
        for each in program.operations:
            if isinstance(each, Delete) and (
                slices := history[each.store.name].slices if each.store.name in history else None
            ):
                yield Read(slices, "delete")

    def _is_replaced_before(self, program: Program, store: str, alias: str) -> bool:
        """Whether an unpartitioned store was overwritten by an earlier statement than the read's."""
        number, seen = alias.partition(":")[0], 0
        for puts in (each for each in program.operations if isinstance(each, tuple)):
            if not number.isdigit() or (seen := seen + len(puts)) > int(number):
                return False
            if any(put.store.name == store and put.overwrite and not put.store.partition_by for put in puts):
                return True
        return False
