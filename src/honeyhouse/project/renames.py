"""A header's `renamed_from` and `renamed_columns`: what they say of each table, and their faults."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from honeyhouse.errors import ProjectError, suggest
from honeyhouse.hiveql.tables import INTERNAL, FormerNames, Table
from honeyhouse.project.header import Header


def former_names(task: str, header: Header, outputs: Sequence[Table]) -> dict[str, FormerNames]:
    """For each of a task's tables that is renamed or has a renamed column, what it was."""
    found = {}
    for table in outputs:
        name = table.name
        # A script's private tables are named after the script, or after its table.
        if header.renamed_from and name in (task, f"{INTERNAL}slices_{task}", f"{INTERNAL}first_{task}"):
            name = name.removesuffix(task) + header.renamed_from
        own = {column.name for column in table.columns}
        columns = {new: old for old, new in header.renamed_columns.items() if new in own and old not in own}
        if name != table.name or columns:
            found[table.name] = FormerNames(name, columns)
    return found


def rename_errors(
    task: str, header: Header, tables: Sequence[Table], makers: Mapping[str, str]
) -> Iterator[tuple[str, ProjectError]]:
    """The faults in a task's renames, each after its key. `makers` has the project's tasks and tables."""
    old_task = header.renamed_from
    if old_task and old_task in makers and (old_task == task or makers[old_task] != task):
        remedy = "Delete the old file. If this is a copy and no rename, take the key out."
        yield "renamed_from", ProjectError(f'the project still has "{old_task}"', remedy=remedy)
    columns = [{column.name for column in table.columns} for table in tables]
    for old, new in header.renamed_columns.items():
        having_it = [each for each in columns if new in each]
        if not having_it:
            remedy = suggest(new, set().union(*columns)) or "Write {old: new}."
            yield "renamed_columns", ProjectError(f'the task has no column "{new}"', remedy=remedy)
        elif all(old in each for each in having_it):
            remedy = "A name can be used again once the rename has been run, and taken out of the header."
            yield "renamed_columns", ProjectError(f'the task still has a column "{old}"', remedy=remedy)
        elif list(header.renamed_columns.values()).count(new) > 1:
            yield "renamed_columns", ProjectError(f'two columns are renamed to "{new}"')
