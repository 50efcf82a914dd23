"""What each table reads, and how much of it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from honeyhouse.hiveql.tables import INTERNAL
from honeyhouse.hiveql.windows import Read, Window
from honeyhouse.periods import Grain, Period, calendar
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.scripts.slices import named_table

# A period to try a window on: long enough ago and after for any window to show its ends.
_START = datetime(2022, 12, 1)
_MOMENT = datetime(2024, 3, 15, 12)
_END = datetime(2024, 7, 1)


class Edge(NamedTuple):
    """A table, one that it reads, and how much of that a step reads, in words."""

    table: str
    reads: str | None
    window: str | None
    every: str
    file: str


def lineage(project: Project, table: str | None = None) -> Iterator[Edge]:
    """The whole graph, or what is upstream and downstream of one table."""
    nodes = list(project.nodes.values())
    if table:
        chosen = project.named([table])
        related = {*project.with_upstream(chosen), *project.with_downstream(chosen)}
        nodes = [node for node in nodes if node in related]
    for node in nodes:
        yield from edges_of(project, node)


def edges_of(project: Project, node: Node) -> Iterator[Edge]:
    """The edges into each of a node's tables."""
    named = [*(named_table(read).name for read in node.reads), *sorted(node.inputs)]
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
