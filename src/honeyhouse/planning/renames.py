"""What the ledger will say once the headers' renames are carried out, so that a plan can look past them.

`building/renames.py` carries them out, before a run plans. `status` and `plan` come before that.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from honeyhouse.errors import ProjectError
from honeyhouse.hiveql.tables import Table
from honeyhouse.periods import Period
from honeyhouse.project.nodes import Node
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StepRecord, StoredTable


def new_table_names(node: Node) -> dict[str, str]:
    """By their old names, the new ones of the tables that a node reads or writes."""
    return {was.table: name for name, was in node.former_names.items() if was.table != name}


def under_new_names(record: StepRecord, node: Node) -> StepRecord:
    """A step's record with today's names. If only names have changed, it counts as built by today's code."""
    if not (node.former_names and record.code):
        return record
    record = record.with_tables_renamed(new_table_names(node))
    if record.code != node.code and node.logic and node.logic[-1] in record.logic:
        return replace(record, code=node.code, logic=node.logic)
    return record


def is_yet_to_move(old: StepRecord, own: StepRecord) -> bool:
    """Whether a renamed task is to take a step from its old name, given its `own` record of the period.

    If it was run before its header told of the rename, it may have built the period from too little,
    as input had expired. Then the old one counts, unless a person has asked for the new one by name.
    """
    if old.code is None:
        return False
    return own.code is None or (len(own.lacking) > len(old.lacking) and not own.pinned)


def former_table(node: Node, table: Table, ledger: Ledger) -> StoredTable | None:
    """One of a node's tables under its old name, for as long as the ledger has it so."""
    was = node.former_names.get(table.name)
    if was is None or was.table == table.name:
        return None
    return ledger.table(was.table)


def _with_former_history(node: Node, table: Table, ledger: Ledger) -> StoredTable | None:
    """A table as it is stored, with the partitions that it has yet to take from its old name."""
    stored = ledger.table(table.name)
    former = former_table(node, table, ledger)
    if former is None:
        return stored
    if stored is None:
        return replace(former, table=replace(former.table, name=table.name))
    coming = {name: replace(each, generation=stored.generation) for name, each in former.partitions.items()}
    partitions = sorted({**coming, **stored.partitions}.items(), key=lambda pair: pair[1].period)
    return replace(stored, partitions=dict(partitions), expired={**former.expired, **stored.expired})


def after_renames(node: Node, table: Table, ledger: Ledger) -> StoredTable | None:
    """The same, and it knows the type that each renamed column has had, so that a change of that is seen."""
    stored = _with_former_history(node, table, ledger)
    if stored is None or not (renames := columns_to_rename(node, stored)):
        return stored
    carried = {new: stored.known_types[old] for new, old in renames.items()}
    return replace(stored, known_types={**carried, **stored.known_types})


def columns_to_rename(node: Node, stored: StoredTable) -> dict[str, str]:
    """By their new names, the old ones of the columns that some of a table's partitions still have."""
    was = node.former_names.get(stored.table.name)
    renames = {new: old for new, old in was.columns.items() if old in stored.known_types} if was else {}
    is_in_shape = any(column.name in renames.values() for column in stored.table.columns)
    return renames if is_in_shape or any(map(stored.has_old_columns, stored.partitions.values())) else {}


def outdated_key(node: Node, ledger: Ledger, records: Mapping[Period, StepRecord]) -> ProjectError | None:
    """The error for `renamed_columns` that go by names which an earlier rename has taken away.

    Say that `{n: total}` has been run, and then edited to `{n: amount}`. The `records` tell of a mere
    rename, so nothing would be built, but there is no `n` left to give its rows to `amount`.
    """
    if not node.header.renamed_columns:
        return None
    for table in node.tables:
        stored = _with_former_history(node, table, ledger)
        if stored is None or not any(
            records.get(each.step, StepRecord()).code == node.code and not stored.has_old_columns(each)
            for each in stored.partitions.values()
        ):
            continue
        new_names = {old: new for new, old in columns_to_rename(node, stored).items()}
        for had, wanted in zip(stored.table.columns, table.columns, strict=False):
            if new_names.get(had.name, had.name) != wanted.name:
                return ProjectError(
                    f'renamed_columns: what is to be "{wanted.name}" has been renamed to "{had.name}" before',
                    file=node.file,
                    remedy=f"Go by the names that {table.name} has now: {{{had.name}: {wanted.name}}}.",
                )
    return None


def awaits_rename(node: Node, ledger: Ledger) -> bool:
    """Whether a node has history that is still under an old name."""
    if not (node.header.renamed_from or node.header.renamed_columns):
        return False
    if node.header.renamed_from:
        own = ledger.steps(node.name)
        for period, record in ledger.steps(node.header.renamed_from).items():
            if is_yet_to_move(record, own.get(period, StepRecord())):
                return True
    stored = (ledger.table(table.name) for table in node.outputs)
    return any(columns_to_rename(node, each) for each in stored if each)
