"""The tables that would come to the database or leave it. BI tools may read them, which no file tells."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from honeyhouse.planning.renames import former_table
from honeyhouse.project.header import EXISTING
from honeyhouse.project.nodes import Task
from honeyhouse.publish.manifest import owners
from honeyhouse.state.ledger import Ledger


def publishing_changes(tasks: Iterable[Task], ledger: Ledger, waiting: Collection[str]) -> Iterator[str]:
    """A sentence for each. They follow from the headers' `publish`, and from renames.

    A task that is `waiting` builds nothing to publish.
    """
    copies: dict[str, list[str]] = {}
    with ledger.database.connect() as connection:
        for name, owner in sorted(owners(connection).items()):
            copies.setdefault(owner, []).append(name)
    for task in tasks:
        options = task.header.publish
        for table in task.tables:
            former = former_table(task, table, ledger)
            present = copies.get(former.table.name if former else table.name, [])
            if options and options.recorded_as(table.name) not in present and task.name not in waiting:
                yield f"{table.name} would be published as the table {options.name_of(table.name)}."
            for name in present:
                is_kept = options is not None and options.name_of(table.name) == name
                if not (is_kept or name.startswith(EXISTING)):
                    yield f"The table {name} would be dropped from the database."
