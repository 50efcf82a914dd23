"""From what a script did to its working tables in one period, to the partitions that are committed.

Where several periods write the same partition, each period's part is kept as a *slice*, in a private
table. The table that users see is the slices, replayed in order. So running 1 March again replaces
only its own slice, and never undoes what 2 March did.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.engines.writes import Write, Writes
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Query, Scan
from honeyhouse.hiveql.windows import Read
from honeyhouse.periods import ALWAYS, Grain, Period
from honeyhouse.scripts.interpreter import Interpreter, WorkingTable, rows_of, union
from honeyhouse.scripts.library import PYTHON, Library
from honeyhouse.scripts.outputs import SLICE_KEYS, ScriptOutput

# From a table's name to its committed partitions, each with the period of the step that wrote it.
WrittenBy = Callable[[str], Mapping[str, Period]]


class Effect(StrEnum):
    """What one period did to a partition."""

    APPEND = "append"
    OVERWRITE = "overwrite"
    DELETE = "delete"
    # The whole table was dropped, before anything else in that period.
    WIPE = "wipe"


class _Slice(NamedTuple):
    """The parts of a slice's name, `hh_step=2024-03-01/hh_effect=append/who=ann`."""

    step: str
    effect: Effect
    partition: str

    @staticmethod
    def named(name: str) -> _Slice:
        step, effect, *partition = name.split("/", 2)
        return _Slice(step, Effect(effect.partition("=")[2]), "".join(partition))


def _slice_name(period: Period, effect: Effect, partition: str) -> str:
    step_key, effect_key = SLICE_KEYS
    name = f"{step_key.name}={quote(period.key, safe='')}/{effect_key.name}={effect}"
    return f"{name}/{partition}" if partition else name


def replay(slices: Iterable[str]) -> dict[str, list[str]]:
    """For each partition, the slices that make it up once all have had their effect, period by period.

    >>> replay([
    ...     "hh_step=1/hh_effect=append/who=ann",
    ...     "hh_step=2/hh_effect=overwrite/who=ann",
    ...     "hh_step=3/hh_effect=append/who=ann",
    ... ])
    {'who=ann': ['hh_step=2/hh_effect=overwrite/who=ann', 'hh_step=3/hh_effect=append/who=ann']}
    """
    parsed = {name: _Slice.named(name) for name in slices}
    state: dict[str, list[str]] = {}
    for name in sorted(parsed, key=lambda name: (parsed[name].step, parsed[name].effect is not Effect.WIPE)):
        partition = parsed[name].partition
        match parsed[name].effect:
            case Effect.WIPE:
                state.clear()
            case Effect.DELETE:
                state.pop(partition, None)
            case Effect.OVERWRITE:
                state[partition] = [name]
            case Effect.APPEND:
                state.setdefault(partition, []).append(name)
    return state


def overwritten(slices: Iterable[str]) -> set[str]:
    """The slices that no longer count once all have had their effect.

    >>> overwritten(["hh_step=1/hh_effect=overwrite", "hh_step=2/hh_effect=overwrite"])
    {'hh_step=1/hh_effect=overwrite'}
    """
    names = set(slices)
    return names.difference(*replay(names).values())


def as_of_its_period(read: Read, library: Library) -> Read:
    """A task's read of a sliced table, as a read of the slices up to the task's own period."""
    if read.alias.startswith(PYTHON) or read.table.name not in library.slices:
        return read
    return Read(library.slices[read.table.name], read.alias, stands_for=read.table)


def named_table(read: Read) -> Table:
    """The table that the SQL names, although the read may go through that table's slices."""
    return read.stands_for or read.table


def without_slices(read: Read) -> Read:
    """The inverse of `as_of_its_period`."""
    return Read(read.stands_for, read.alias) if read.stands_for else read


def scan_of(read: Read, scan: Scan, partitions: tuple[str, ...]) -> Scan:
    """A scan of the partitions that a read has selected. Of slices, it sees those that still count."""
    if not read.stands_for:
        return replace(scan, partitions=partitions)
    live = tuple(name for names in replay(partitions).values() for name in names)
    return Scan(read.table, scan.alias, live)


def inherit(output: ScriptOutput, partitions: Iterable[str]) -> WorkingTable:
    """The working table in which an output begins, from the partitions that earlier periods wrote."""
    if output.slices:
        return WorkingTable(output.slices, replay(partitions))
    return WorkingTable(output.table, {name: [name] for name in partitions})


def writes_of(
    output: ScriptOutput, table: Table, run: Interpreter, written_by: WrittenBy, *, has_run: bool
) -> Writes:
    """One period's writes for an output, but for `sums`. If the script has not run, they take it back."""
    made = {
        name: run.merged(staged, table.columns) for name, staged in run.stores[output.store].staged.items()
    }
    if not output.slices:
        if has_run and not table.partition_by and not made:
            made[""] = run.merged([], table.columns)
        covers = ALWAYS if table.grain is Grain.NONE else run.period
        return {table: _replacing(run.period, written_by(table.name), made, covers)}
    effects = _effects(output, run, made, has_run=has_run)
    return {output.slices: _replacing(run.period, written_by(output.slices.name), effects, run.period)}


def sums(
    table: Table,
    slices: Table,
    slice_writes: Mapping[Period, list[Write]],
    engine: Engine,
    written_by: WrittenBy,
) -> dict[Period, list[Write]]:
    """The writes that make a table the sum of its slices again, once some periods have changed theirs.

    Each partition is added up once, and its write goes to the last of the periods that had a part in it.
    """
    present = written_by(table.name)
    stored = written_by(slices.name).keys()
    changed = {write.partition: write.staged for writes in slice_writes.values() for write in writes}
    new = {name: staged for name, staged in changed.items() if staged}
    before = replay(stored)
    after = replay((stored - changed.keys()) | new.keys())
    last_writer = {}
    for period in sorted(slice_writes):
        for write in slice_writes[period]:
            last_writer[_Slice.named(write.partition).partition] = period
    result: dict[Period, list[Write]] = {period: [] for period in slice_writes}
    for partition in sorted({*after, *present}):
        names = after.get(partition)
        writer = last_writer.get(partition, max(slice_writes))
        if names is None:
            result[writer].append(Write(partition, ALWAYS, None))
        elif names != before.get(partition) or partition not in present or new.keys() & set(names):
            result[writer].append(Write(partition, ALWAYS, _sum(slices, names, new, engine)))
        elif present[partition] in slice_writes:
            # If its file is lost, the period that wrote it last is the one that is built again.
            result[present[partition]].append(Write(partition, ALWAYS, _sum(slices, names, new, engine)))
    return result


def _replacing(
    step: Period, stored: Mapping[str, Period], made: Mapping[str, Staged], covers: Period
) -> list[Write]:
    """Writes of what a step has made now, and drops of what else it wrote the last time."""
    earlier = {name for name, writer in stored.items() if writer == step}
    return [Write(name, covers, made.get(name)) for name in sorted({*made, *earlier})]


def _effects(
    output: ScriptOutput, run: Interpreter, made: Mapping[str, Staged], *, has_run: bool
) -> dict[str, Staged]:
    """This period's slices, by name."""
    table = output.table
    cleared = run.stores[output.store].cleared
    effects = {}
    for partition, staged in made.items():
        effect = Effect.OVERWRITE if partition in cleared else Effect.APPEND
        effects[_slice_name(run.period, effect, partition)] = staged
    for partition in cleared - made.keys():
        effects[_slice_name(run.period, Effect.DELETE, partition)] = run.merged([], table.columns)
    if has_run and output.began_in != output.store:
        # A wipe belongs to no partition, but its slice needs a value in each partition column.
        anywhere = "/".join(
            f"{column.name}={'1970-01-01' if column.type.is_temporal else 0}" for column in table.partition_by
        )
        effects[_slice_name(run.period, Effect.WIPE, anywhere)] = run.merged([], table.columns)
    return effects


def _sum(slices: Table, names: list[str], new: Mapping[str, Staged], engine: Engine) -> Staged:
    """The rows of some slices together: those that are `new` as staged, and the others as stored."""
    parts = [rows_of(new[name].table, slices.columns) for name in names if name in new]
    if stored := tuple(name for name in names if name not in new):
        parts.append(rows_of(slices, slices.columns, stored))
    return engine.stage(Query(union(parts, slices.columns)))
