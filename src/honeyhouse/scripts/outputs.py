"""How each table that a script leaves is kept, given that any period may be run again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from honeyhouse.hiveql import datepatterns, tree
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import INTERNAL, Column, Table
from honeyhouse.hiveql.tree import Call, Expr, Param
from honeyhouse.hiveql.types import STRING
from honeyhouse.periods import Grain, Period
from honeyhouse.scripts.program import Delete, Program

_PATTERNS = [
    *(
        between.join(fields[:count])
        for fields in [("yyyy", "MM", "dd", "HH")]
        for count in (1, 2, 3, 4)
        for between in ("-", "", "/", "_")
    ),
    *("MM", "dd", "HH", "yyyy-MM-dd HH"),
]
_PROBES = (datetime(2024, 3, 4, 7), datetime(1999, 11, 29, 23))
SLICE_KEYS = (Column("hh_step", STRING), Column("hh_effect", STRING))


@dataclass(frozen=True)
class ScriptOutput:
    """A table that a script writes. `store` holds it at the end, and `began_in` at the start.

    Where each period writes partitions of its own, those are the table's. Where periods append to
    or overwrite the same partitions, `slices` keeps what each period did, and the table is the sum
    of those in order. `is_dated` says that the table's name holds the period.
    """

    table: Table
    store: str
    began_in: str | None
    slices: Table | None = None
    is_dated: bool = False

    def at(self, period: Period, slots: Slots) -> Table:
        """The table that a period writes, with the period filled in if its name holds it."""
        return replace(self.table, name=slots.fill(self.table.name, period))

    @property
    def history(self) -> Table:
        """The table in which earlier periods' rows are found."""
        return self.slices or self.table


def plan_output(name: str, program: Program, grain: Grain, slots: Slots) -> ScriptOutput:
    """Decide whether a table that a script leaves is kept by period, in slices, or as it is."""
    store = program.left[name]
    began_in = program.continues.get(name)
    table = replace(store, name=name)
    if grain is Grain.NONE or slots.used_in(name):
        return ScriptOutput(table, store.name, None, is_dated=grain is not Grain.NONE)
    if began_in == store.name and (patterns := _own_patterns(store, program, grain)):
        return ScriptOutput(replace(table, grain=grain, patterns=patterns), store.name, began_in)
    slices = Table(
        f"{INTERNAL}slices_{name.replace('.', '__')}", store.columns, SLICE_KEYS + store.partition_by, grain
    )
    return ScriptOutput(table, store.name, began_in, slices)


def is_overwritten(output: ScriptOutput, program: Program) -> bool:
    """Whether a period may take away rows that earlier periods left in a table, and not only add to them."""
    if output.began_in != output.store:
        return True
    if any(put.overwrite and put.store.name == output.store for put in program.puts):
        return True
    return any(isinstance(each, Delete) and each.store.name == output.store for each in program.operations)


def _own_patterns(store: Table, program: Program, grain: Grain) -> tuple[str, ...]:
    """The patterns in which the leading partition columns spell the period, if all writes keep to them."""
    puts = [put for put in program.puts if put.store.name == store.name]
    deletes = [
        each for each in program.operations if isinstance(each, Delete) and each.store.name == store.name
    ]
    probes = [Period.holding(moment, grain) for moment in _PROBES]
    patterns: list[str] = []
    for at, column in enumerate(store.partition_by):
        values = {put.static[at] if at < len(put.static) else None for put in puts}
        if len(values) != 1 or not isinstance(value := values.pop(), Param):
            break
        texts = [str(value.at(period).value) for period in probes]
        fitting = (each for each in _PATTERNS if [datepatterns.spell(p.start, each) for p in probes] == texts)
        if not (pattern := next(fitting, None)) or not all(
            _pins(each.condition, column.name, value) for each in deletes
        ):
            break
        patterns.append(pattern)
        if datepatterns.LETTERS_OF[grain] <= datepatterns.letters("".join(patterns)):
            return tuple(patterns)
    return ()


def _pins(condition: Expr, column: str, value: Param) -> bool:
    """Whether a condition holds only where a column has a value."""
    if isinstance(condition, Call) and condition.name == "and":
        return any(_pins(arg, column, value) for arg in condition.args)
    if not isinstance(condition, Call) or condition.name != "=":
        return False
    left, right = (list(tree.walk(arg))[-1] for arg in condition.args)
    return (
        isinstance(left, tree.Ref)
        and left.name == column
        and isinstance(right, Param)
        and right.parts == value.parts
    )
