"""A file that cannot run, as a node. It keeps its place in the graph, so that its readers are stopped."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from honeyhouse.project.nodes import Node


@dataclass(frozen=True, kw_only=True, eq=False)
class Broken(Node):
    """A node that has `errors`, or reads one that has. Its tables are known only by name."""

    would_read: frozenset[str] = frozenset()
    would_write: frozenset[str] = frozenset()
    is_broken: bool = True
    has_unlisted_tables: bool = True

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The names that its SQL mentions."""
        return self.would_read

    @cached_property
    def claimed(self) -> frozenset[str]:
        """The tables that it would write, or else the one of its own name."""
        return self.would_write or frozenset([self.name])
