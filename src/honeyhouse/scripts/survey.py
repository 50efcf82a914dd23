"""What a script reads, writes and leaves behind, as far as its names alone can tell."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.library import Library


@dataclass
class Survey:
    """`fills` are the tables that it puts rows in and that still exist at its end. `declares` are
    those that it only creates, for another script to fill. `wants` are the names that it uses and
    has not made itself.
    """

    fills: set[str] = field(default_factory=set)
    declares: set[str] = field(default_factory=set)
    views: set[str] = field(default_factory=set)
    wants: set[str] = field(default_factory=set)


def survey(statements: Iterable[s.Statement], library: Library) -> Survey:
    found, private = Survey(), set[str]()

    def want(*names: str) -> None:
        found.wants.update(set(names) - found.fills - found.views - private)

    def read(query: Syntax) -> None:
        want(*library.inputs_of(query))

    def fill(name: str) -> None:
        if name not in private:
            if name not in found.declares:
                want(name)
            found.declares.discard(name)
            found.fills.add(name)

    for each in statements:
        match each:
            case s.Ask():
                read(each.query)
            case s.CreateView():
                read(each.query)
                found.views.add(each.name)
            case s.Create():
                if each.query:
                    read(each.query)
                if each.name not in found.fills:
                    is_filled = each.query and not each.is_like
                    (private if each.temporary else found.fills if is_filled else found.declares).add(
                        each.name
                    )
            case s.Fill():
                for insert in each.inserts:
                    read(insert.query)
                for insert in each.inserts:
                    fill(insert.name)
            case s.Partitions():
                fill(each.name)
            case s.Drop() | s.Rename():
                for names in (private, found.fills, found.declares, found.views):
                    if each.name in names:
                        names.remove(each.name)
                        names.update([each.new_name] if isinstance(each, s.Rename) else [])
    return found
