"""What a script reads, writes and leaves behind, as far as its names alone can tell."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.library import Library


@dataclass
class Survey:
    """The tables that a script names, by what it does with them.

    `fills` are those that it puts rows in and that still exist at its end. `declares` are those that it
    only creates, for another script to fill. `wants` are the names that it uses and has not made itself.

    `scratch` are the tables that it replaces whole and only then reads, on its way to some other table.
    `private` are those of them that other scripts use in the same way. They do not outlast a run.
    """

    fills: set[str] = field(default_factory=set)
    declares: set[str] = field(default_factory=set)
    views: set[str] = field(default_factory=set)
    wants: set[str] = field(default_factory=set)
    scratch: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)

    @property
    def filled(self) -> set[str]:
        """The tables that it fills for others to read."""
        return self.fills - self.private


def survey(statements: Iterable[s.Statement], library: Library) -> Survey:
    """Go through a script without binding it, so that scripts can be put in order before they are bound."""
    found = Survey()
    temporary: set[str] = set()
    # The tables that it has read or written so far, and those of them that it began by replacing.
    touched: set[str] = set()
    replaced: set[str] = set()

    def touch(name: str, *, replaces: bool) -> None:
        if replaces and name not in touched:
            replaced.add(name)
        touched.add(name)

    def want(*names: str) -> None:
        found.wants.update(set(names) - found.fills - found.views - temporary)

    def read(query: Syntax) -> None:
        names = library.inputs_of(query)
        want(*names)
        touched.update(names)
        found.scratch.update(names & replaced)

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
                if each.query and not each.is_like:
                    touch(each.name, replaces=True)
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
                    touch(insert.name, replaces=insert.overwrite and not insert.partition)
                    fill(insert.name)
            case s.Partitions():
                touch(each.name, replaces=not each.add and not any(each.specs))
                fill(each.name)
            case s.Drop() | s.Rename():
                touch(each.name, replaces=isinstance(each, s.Drop))
                for names in (temporary, found.fills, found.declares, found.views):
                    if each.name in names:
                        names.remove(each.name)
                        if isinstance(each, s.Rename):
                            names.add(each.new_name)
    # A script that only looks at what it has made, with a last SELECT, has made it to last.
    found.scratch = found.scratch & found.fills if found.fills - found.scratch else set()
    return found


def keep_scratch_private(surveys: Sequence[Survey]) -> None:
    """Let each of several scripts have a `tmp` of its own, if nothing else reads or writes that table."""
    users: dict[str, list[Survey]] = {}
    for each in surveys:
        for name in each.fills | each.wants:
            users.setdefault(name, []).append(each)
    for name, scripts in users.items():
        if len(scripts) > 1 and all(name in each.scratch for each in scripts):
            for each in scripts:
                each.private.add(name)
