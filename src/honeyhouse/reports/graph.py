"""Laying the whole project out as a graph, with each node to the right of all that it reads."""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from typing import NamedTuple

from honeyhouse.lineage.views import parents_with_views
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node

WIDTH = 176
HEIGHT = 28
_COLUMN = WIDTH + 56
_ROW = HEIGHT + 10
# Between groups of nodes that have nothing to do with each other.
_GAP = 22


class Box(NamedTuple):
    """A node, with the top left corner of its box. It leads to the page of `table`, if any."""

    name: str
    table: str | None
    state: str
    x: int
    y: int


class Graph(NamedTuple):
    """`edges` go from what is read to what reads it."""

    boxes: list[Box]
    edges: list[tuple[Box, Box]]
    width: int
    height: int


def lay_out(project: Project, states: Mapping[str, str]) -> Graph:
    """`states` are by table, as `status` has them."""
    parents = parents_with_views(project)
    boxes: dict[Node, Box] = {}
    top = 0
    for group in _connected(parents):
        columns = _columns(group, parents)
        tallest = max(map(len, columns))
        for depth, column in enumerate(columns):
            # Each lies as near as it can to what it reads, so that few edges cross.
            column.sort(key=lambda node: _mean_height(parents[node], boxes))
            offset = top + (tallest - len(column)) * _ROW // 2
            for row, node in enumerate(column):
                table = node.tables[0].name if node.tables else None
                state = states.get(table or node.name, "fresh")
                if node.views and not table:
                    state = "view"  # It is as fresh as what lies beneath.
                page = table or next(iter(node.views), None)
                boxes[node] = Box(node.name, page, state, depth * _COLUMN, offset + row * _ROW)
        top += tallest * _ROW + _GAP
    edges = [(boxes[parent], boxes[node]) for node in boxes for parent in parents[node]]
    return Graph(list(boxes.values()), edges, max((box.x for box in boxes.values()), default=0) + WIDTH, top)


def _mean_height(nodes: list[Node], boxes: Mapping[Node, Box]) -> float:
    return statistics.fmean([boxes[each].y for each in nodes if each in boxes] or [0])


def _connected(parents: Mapping[Node, list[Node]]) -> list[list[Node]]:
    """The groups of nodes that edges join, the largest first. Each is in the order of building."""
    groups = {node: [node] for node in parents}
    for node, read in parents.items():
        for parent in read:
            if groups[parent] is not groups[node]:
                smaller, larger = sorted((groups[parent], groups[node]), key=len)
                larger += smaller
                groups.update(dict.fromkeys(smaller, larger))
    ordered: dict[int, list[Node]] = {}
    for node in parents:
        ordered.setdefault(id(groups[node]), []).append(node)
    return sorted(ordered.values(), key=len, reverse=True)


def _columns(group: list[Node], parents: Mapping[Node, list[Node]]) -> list[list[Node]]:
    depths: dict[Node, int] = {}
    for node in group:
        # Tasks that read each other in a circle are broken, and come in any order.
        depths[node] = max((depths[each] + 1 for each in parents[node] if each in depths), default=0)
    columns: list[list[Node]] = [[] for _ in range(max(depths.values()) + 1)]
    for node, depth in depths.items():
        columns[depth].append(node)
    return columns
