"""What a table's columns mean. A column that is only copied means what its original does."""

from __future__ import annotations

from fnmatch import fnmatchcase

from honeyhouse.lineage.columns import originals
from honeyhouse.project.graph import Project


def meanings(project: Project, table: str) -> dict[str, str]:
    """By column, for those that have one."""
    columns = project.table_or_view(table).all_columns
    found = {each.name: _meaning(project, table, each.name, ()) for each in columns}
    return {column: text for column, text in found.items() if text}


def _meaning(project: Project, table: str, column: str, readers: tuple[str, ...]) -> str:
    """`readers` are the tables that the column was followed through, since a task may read itself."""
    node = project.makers.get(table)
    source = project.sources.get(node.name) if node else None
    if node is None or (source and table == source.rejects.name):
        return ""
    written = node.column_descriptions
    if column in written:
        return written[column]
    for pattern, text in written.items():
        if "*" in pattern and fnmatchcase(column, pattern):
            return text
    if node.name not in project.tasks or table in readers:
        return ""
    copied = originals(project, table, column) - {(table, column)}
    texts = {_meaning(project, *each, (*readers, table)) for each in copied}
    # The parts of a UNION may mean different things.
    return texts.pop() if len(texts) == 1 else ""
