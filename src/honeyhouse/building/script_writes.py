"""From what a script did to its stores in one period, to the partitions that are committed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from urllib.parse import quote

from honeyhouse.building.step import Write
from honeyhouse.engines.protocol import Staged
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Query
from honeyhouse.periods import ALWAYS, Grain, Period
from honeyhouse.scripts.interpreter import Interpreter, WorkingTable, rows_of, union
from honeyhouse.scripts.outputs import SLICE_KEYS, ScriptOutput
from honeyhouse.state.records import StoredTable

Writes = dict[Table, list[Write]]
Stored = Callable[[str], StoredTable | None]
# What one period did to a partition, or with WIPE, to the whole table before anything else.
APPEND, OVERWRITE, DELETE, WIPE = "append", "overwrite", "delete", "wipe"


def _slice_name(period: Period, effect: str, partition: str) -> str:
    step, kind = (key.name for key in SLICE_KEYS)
    return "/".join(filter(None, [f"{step}={quote(period.key, safe='')}", f"{kind}={effect}", partition]))


def _parts(slice_name: str) -> tuple[str, str, str]:
    step, effect, *partition = slice_name.split("/", 2)
    return step, effect.partition("=")[2], "".join(partition)


def replay(slices: Iterable[str]) -> dict[str, list[str]]:
    """For each partition, the slices that make it up once all have had their effect, period by period."""
    state: dict[str, list[str]] = {}
    for name in sorted(slices, key=lambda name: (_parts(name)[0], _parts(name)[1] != WIPE)):
        _, effect, partition = _parts(name)
        if effect == WIPE:
            state.clear()
        elif effect == DELETE:
            state.pop(partition, None)
        else:
            state[partition] = [*(state.get(partition, []) if effect == APPEND else []), name]
    return state


def inherit(output: ScriptOutput, partitions: Iterable[str]) -> WorkingTable:
    """The store in which an output begins, from the partitions that earlier periods wrote."""
    return WorkingTable(
        output.history, replay(partitions) if output.slices else {name: [name] for name in partitions}
    )


def writes_of(
    output: ScriptOutput, table: Table, run: Interpreter, stored: Stored, *, has_run: bool = True
) -> Writes:
    """The writes for one output. If the script has not run, they take back what its period wrote."""
    period, store = run.period, run.stores[output.store]
    made = {name: run.merged(staged, table.columns) for name, staged in store.staged.items()}
    if not output.slices:
        if has_run and not table.partition_by and not made:
            made[""] = run.merged([], table.columns)
        covers = ALWAYS if table.grain is Grain.NONE else period
        gone = _written_by(period, stored(table.name)) - made.keys()
        return {table: [Write(name, covers, made.get(name)) for name in sorted({*made, *gone})]}
    effects = {
        _slice_name(period, OVERWRITE if name in store.cleared else APPEND, name): staged
        for name, staged in made.items()
    }
    for name in store.cleared - made.keys():
        effects[_slice_name(period, DELETE, name)] = run.merged([], table.columns)
    if has_run and output.began_in != output.store:
        anywhere = "/".join(
            f"{c.name}={'1970-01-01' if c.type.is_temporal else 0}" for c in table.partition_by
        )
        effects[_slice_name(period, WIPE, anywhere)] = run.merged([], table.columns)
    history = stored(output.slices.name)
    gone = _written_by(period, history) - effects.keys()
    slices = [Write(name, period, effects.get(name)) for name in sorted({*effects, *gone})]
    before = list(history.partitions) if history else []
    return {output.slices: slices, table: _sums(output, run, before, gone, effects, stored(table.name))}


def _written_by(period: Period, table: StoredTable | None) -> set[str]:
    return {each.name for each in table.partitions.values() if each.step == period} if table else set()


def _sums(
    output: ScriptOutput,
    run: Interpreter,
    before: list[str],
    gone: set[str],
    effects: dict[str, Staged],
    visible: StoredTable | None,
) -> list[Write]:
    """The partitions of the table that the new slices change."""
    assert output.slices
    old, new = replay(before), replay({*before, *effects} - gone)
    columns, present, writes = output.table.columns, visible.partitions if visible else {}, []
    for partition in sorted({*new, *present}):
        names = new.get(partition)
        if names is None:
            writes.append(Write(partition, ALWAYS, None))
        elif names != old.get(partition) or partition not in present or effects.keys() & set(names):
            parts = [rows_of(effects[name].table, columns) for name in names if name in effects]
            if kept := tuple(name for name in names if name not in effects):
                parts.append(rows_of(output.slices, columns, kept))
            writes.append(Write(partition, ALWAYS, run.engine.stage(Query(union(parts, columns)))))
    return writes
