"""Changes that look like renames which their headers do not tell of. Untold, a rename loses history."""

from __future__ import annotations

from collections.abc import Iterator

from honeyhouse.engines.protocol import Engine
from honeyhouse.hiveql.tables import Table
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task
from honeyhouse.retention.orphans import find_orphans
from honeyhouse.state.ledger import Ledger
from honeyhouse.state.records import StoredTable
from honeyhouse.testing.table_diff import Before


def likely_renames(project: Project, ledger: Ledger, engine: Engine) -> Iterator[str]:
    """A sentence for each, with what to write in the header."""
    orphans = [each for each in find_orphans(project, ledger) if each.node not in project.nodes]
    for task in project.tasks.values():
        for table in task.tables:
            before = Before.of(task, table, ledger, engine)
            if before.stored is None:
                if table.name == task.name and (old := _likest(task, table, orphans, ledger)):
                    orphans.remove(old)
                    yield (
                        f"{task.name} looks like {old.node} under a new name. If it is, put"
                        f" `renamed_from: {old.node}` in the header of {task.file} to keep its history."
                    )
            elif pairs := _likely_columns(before, table):
                written = ", ".join(f"{old}: {new}" for old, new in pairs.items())
                yield (
                    f"{table.name} loses {', '.join(pairs)} and gains {', '.join(pairs.values())}. If that is"
                    f" a rename, put `renamed_columns: {{{written}}}` in the header of {task.file} to keep"
                    " the history."
                )


def _likest(task: Task, table: Table, orphans: list[StoredTable], ledger: Ledger) -> StoredTable | None:
    """A deleted task's table that the same code built or, failing that, one with the same columns."""
    alike = [
        each
        for each in orphans
        if each.table.name == each.node and each.table.all_columns == table.all_columns
    ]
    for each in alike:
        if any(record.code == task.code for record in ledger.steps(each.node).values()):
            return each
    return next(iter(alike), None)


def _likely_columns(before: Before, table: Table) -> dict[str, str]:
    """Each removed column with an added one of its type: the one in its place, or else the only one."""
    assert before.stored
    changes = before.column_changes(table)
    old_places = {column.name: place for place, column in enumerate(before.stored.table.columns)}
    new_places = {column.name: place for place, column in enumerate(table.columns)}
    pairs: dict[str, str] = {}
    for old, kind in changes.removed:
        candidates = [new for new, its in changes.added if its == kind and new not in pairs.values()]
        in_its_place = [new for new in candidates if new_places[new] == old_places[old]]
        is_only_one = [its for _, its in changes.removed].count(kind) == len(candidates) == 1
        if in_its_place or is_only_one:
            pairs[old] = (in_its_place or candidates)[0]
    return pairs
