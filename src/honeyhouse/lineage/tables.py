"""What each table reads, and how much of it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from honeyhouse.hiveql.tables import INTERNAL
from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.lineage.views import around, parents_with_views, read_by_view
from honeyhouse.periods import Grain, Period, calendar
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.scripts.slices import named_table

# A period to try a window on: long enough ago and after for any window to show its ends.
_START = datetime(2022, 12, 1)
_MOMENT = datetime(2024, 3, 15, 12)
_END = datetime(2024, 7, 1)


class Edge(NamedTuple):
    """A table or a view, one that it reads, and how much of that a step reads, in words."""

    table: str
    reads: str | None
    window: str | None
    every: str
    file: str


def lineage(project: Project, table: str | None = None) -> Iterator[Edge]:
    """The whole graph, or what is upstream and downstream of one table or view."""
    nodes = list(project.nodes.values())
    if table:
        maker = project.view_makers.get(table.lower())
        related = around([maker] if maker else project.named([table]), parents_with_views(project))
        nodes = [node for node in nodes if node in related]
    for node in nodes:
        yield from edges_of(project, node)


def edges_of(project: Project, node: Node) -> Iterator[Edge]:
    """The edges into each of a node's views and tables."""
    for view in node.views:
        names = read_by_view(project, view)
        if not names:
            yield Edge(view, None, None, str(Grain.NONE), node.file)
        for name in names:
            yield Edge(view, name, None, str(Grain.NONE), node.file)
    if node.tables or not node.views:
        yield from _edges_of_tables(project, node)


def readers(project: Project, name: str) -> Iterator[str]:
    """The tables and views that read a table or a view."""
    for node in project.nodes.values():
        if name in node.inputs or name in node.views_read:
            yield from (table.name for table in node.tables)
        yield from (view for view in node.views if name in read_by_view(project, view))


def _edges_of_tables(project: Project, node: Node) -> Iterator[Edge]:
    named = [*sorted(node.views_read), *(named_table(read).name for read in node.reads), *sorted(node.inputs)]
    inputs = dict.fromkeys(name for name in named if not name.startswith(INTERNAL))
    for output in node.tables or (node,):
        every = str(output.grain)
        if not inputs:
            yield Edge(output.name, None, None, every, node.file)
        for name in inputs:
            reads = [read for read in node.reads if named_table(read).name == name]
            yield Edge(
                output.name, name, _describe(project, node, reads) if reads else None, every, node.file
            )


def _describe(project: Project, node: Node, reads: list[Read]) -> str:
    grain = reads[0].table.grain
    if grain is Grain.NONE:
        return "all"
    periods = list(calendar(grain, _START, _END, project.zone))
    own = Period.holding(_MOMENT, node.grain)
    chosen = {
        at
        for read in reads
        for at in Window(read, periods).select(own, earlier_only=read.table in node.outputs)
    }
    if len(chosen) == len(periods):
        return "all"
    if not chosen or node.grain is Grain.NONE:
        return f"some {grain}s"
    if 0 in chosen or len(periods) - 1 in chosen:
        return f"all {grain}s {'so far' if 0 in chosen else 'from then on'}"
    return f"{len(chosen)} {grain}s" if len(chosen) > 1 else f"1 {grain}"
