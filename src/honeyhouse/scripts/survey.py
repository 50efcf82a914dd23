"""What a script reads, writes and leaves behind, as far as its names alone can tell."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.library import Library


@dataclass
class Survey:
    """The tables that a script names, by what it does with them.

    `fills` are those that it puts rows in and that still exist at its end. `declares` are those that it
    only creates, for another script to fill. `wants` are the names that it uses and has not made itself.
    """

    fills: set[str] = field(default_factory=set)
    declares: set[str] = field(default_factory=set)
    views: set[str] = field(default_factory=set)
    wants: set[str] = field(default_factory=set)


def survey(statements: Iterable[s.Statement], library: Library) -> Survey:
    """Go through a script without binding it, so that scripts can be put in order before they are bound."""
    found = Survey()
    temporary: set[str] = set()

    def want(*names: str) -> None:
        found.wants.update(set(names) - found.fills - found.views - temporary)

    def read(query: Syntax) -> None:
        want(*library.inputs_of(query))

    def fill(name: str) -> None:
        if name not in temporary:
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
                    if each.temporary:
                        temporary.add(each.name)
                    elif each.query and not each.is_like:
                        found.fills.add(each.name)
                    else:
                        found.declares.add(each.name)
            case s.Fill():
                for insert in each.inserts:
                    read(insert.query)
                for insert in each.inserts:
                    fill(insert.name)
            case s.Partitions():
                fill(each.name)
            case s.Drop() | s.Rename():
                for names in (temporary, found.fills, found.declares, found.views):
                    if each.name in names:
                        names.remove(each.name)
                        if isinstance(each, s.Rename):
                            names.add(each.new_name)
    return found
