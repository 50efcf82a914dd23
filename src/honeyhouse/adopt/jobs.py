"""Sorting the scripts' statements into tasks: one for each table, unless tables must be made together.

A script that fills ten tables gives ten *parts*. The same part is usually found several times, under its
own label and under `all`. Different parts for one table make up one *job*: a first load and a daily
script, or scripts that each fill their own partitions.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import TypeVar

from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.statements import NAME, Kind, Statement, full_name, without_comments
from honeyhouse.adopt.steps import Step

T = TypeVar("T")
_FIRST_LOAD = re.compile(r"(?i)(?<![a-z])(init|initial|initiali[sz]e|first|bootstrap)(?![a-z])|首日|初始")
_SCRATCH = re.compile(r"(?<![a-z])(tmp|temp)(?![a-z])")
_OVERWRITE = re.compile(rf"(?i)\binsert\s+overwrite\s+table\s+{NAME}\s*(partition\s*\([^)]*\))?")


class Use(IntEnum):
    """How a part comes to be run. Of two that disagree, the earlier here is the one in use."""

    BY_CRON = 0
    BY_SCRIPT = 1
    BY_ITS_LABEL = 2
    BY_NOTHING = 3


def is_first_load(step: Step, file: str = "", table: str = "") -> bool:
    """Whether a step's script, its argument or its SQL's `file` calls it a first load.

    A word of the `table`'s own name, as in first_order.sh, says nothing.
    """
    said = {word[0].lower() for name in (*step.callers[-1:], file) for word in _FIRST_LOAD.finditer(name)}
    return bool(said - set(re.split(r"[._]", table))) or any(map(_FIRST_LOAD.fullmatch, step.words))


@dataclass(eq=False)
class Part:
    """Statements of one script that belong together, in their order."""

    statements: list[Statement]
    is_first_load: bool
    # The statements of the same part, wherever else it was found.
    repeats: list[Statement] = field(default_factory=list)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(each.key for each in self.statements)

    @cached_property
    def tables(self) -> list[str]:
        """The tables that it writes and that outlast it."""
        left: dict[str, None] = {}
        for each in self.statements:
            left |= dict.fromkeys(each.writes)
            if each.kind is Kind.DROP or each.begins(r"alter\s.*\srename\s"):
                del left[each.writes[0]]
        temporary = {each.writes[0] for each in self.statements if each.begins(r"create\s+temporary")}
        return [table for table in left if table not in temporary]

    @cached_property
    def outputs(self) -> list[str]:
        """Its tables, less those that it only makes on the way."""
        on_the_way = _scratch_tables(self.statements) - self.reads_back
        return [table for table in self.tables if table not in on_the_way] or self.tables

    @cached_property
    def reads_back(self) -> set[str]:
        """The tables of its own that it reads as its last run left them."""
        found: set[str] = set()
        written: set[str] = set()
        for each in self.statements:
            found |= each.reads - written
            if each.kind is not Kind.DEFINE:
                written.update(each.writes)
        return found & written

    @property
    def overwrites(self) -> set[str]:
        """What it replaces: tables, each with its PARTITION clause."""
        return {
            full_name(name, each.database) + "".join(spec.lower().split())
            for each in self.statements
            for name, spec in _OVERWRITE.findall(without_comments(each.text))
        } | {each.writes[0] for each in self.statements if each.begins("create") and each.kind is Kind.WRITE}

    @property
    def use(self) -> Use:
        return min(map(_use_of, (*self.statements, *self.repeats)))


@dataclass
class Job:
    """What one task is made from."""

    first: list[Part]
    daily: list[Part]

    @property
    def parts(self) -> list[Part]:
        return self.first + self.daily

    @property
    def statements(self) -> list[Statement]:
        return [each for part in self.parts for each in part.statements]

    @property
    def sightings(self) -> list[Statement]:
        """Its statements, and each repeat of one."""
        return self.statements + [each for part in self.parts for each in part.repeats]

    @property
    def tables(self) -> list[str]:
        return list(dict.fromkeys(table for part in self.parts for table in part.tables))

    @property
    def main_table(self) -> str:
        """The table that gives the task its name."""
        return self.parts[-1].outputs[-1]


def _use_of(statement: Statement) -> Use:
    if statement.run.schedule:
        return Use.BY_CRON
    if not statement.call.callers:
        return Use.BY_NOTHING
    return Use.BY_ITS_LABEL if statement.run.is_partial else Use.BY_SCRIPT


def find_jobs(statements: Sequence[Statement], filled: Collection[str], findings: Findings) -> list[Job]:
    """The jobs that write the `filled` tables."""
    by_process: dict[object, list[Statement]] = {}
    for each in statements:
        if each.writes and each.writes[0] in filled and each.kind is not Kind.LOAD:
            by_process.setdefault((id(each.run), each.call.process), []).append(each)
    parts = [part for own in by_process.values() for part in _parts(own) if part.tables]
    return [
        _job(_without_repeats(rivals), findings) for rivals in _linked((part, part.outputs) for part in parts)
    ]


def _linked(items: Iterable[tuple[T, Iterable[str]]]) -> list[list[T]]:
    """Group the items that share a name, directly or through others. Each group keeps their order."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            name = leaders[name]
        return name

    named = [(item, list(names)) for item, names in items]
    for _, names in named:
        for name in names[1:]:
            leaders[leader(name)] = leader(names[0])
    groups: dict[str, list[T]] = {}
    for item, names in named:
        groups.setdefault(leader(names[0]), []).append(item)
    return list(groups.values())


def _scratch_tables(statements: Sequence[Statement]) -> set[str]:
    """The tables that some statements make only to read: they are dropped, temporary, or named so."""
    written: set[str] = set()
    passing: set[str] = set()
    read: set[str] = set()
    for each in statements:
        read |= each.reads & (written - set(each.writes))
        if each.kind is Kind.WRITE:
            written.update(each.writes)
        if each.kind is Kind.DROP or each.begins(r"create\s+temporary") or _SCRATCH.search(each.writes[0]):
            passing.add(each.writes[0])
    return passing & read


def _parts(statements: Sequence[Statement]) -> Iterator[Part]:
    """The parts of what one start of a script runs."""
    writes = {
        (each.place.file, table) for each in statements if each.kind is Kind.WRITE for table in each.writes
    }
    # A file of DDL that was run on the way sets the tables up, and is not part of each day's work.
    kept = [each for each in statements if (each.place.file, each.writes[0]) in writes]
    scratch = _scratch_tables(kept)
    last_write = {table: at for at, each in enumerate(kept) for table in each.writes}

    def tied(at: int) -> list[str]:
        # To read a table that the script goes on to change, a statement must be in the same task.
        return [
            *kept[at].writes,
            *(name for name in kept[at].reads if name in scratch or last_write.get(name, 0) > at),
        ]

    for group in _linked((each, tied(at)) for at, each in enumerate(kept)):
        writing = [each for each in group if each.kind is Kind.WRITE]
        is_first = not group[0].run.schedule and all(
            is_first_load(each.call, each.place.file, each.writes[0]) for each in writing
        )
        yield Part(group, is_first)


def _without_repeats(parts: Sequence[Part]) -> list[Part]:
    """The parts that say something of their own. A first load that does as each day does is none."""
    kept: list[Part] = []
    for part in sorted(parts, key=lambda part: (part.is_first_load, -len(part.keys), len(part.statements))):
        if whole := next((each for each in kept if part.keys <= each.keys), None):
            whole.repeats += part.statements
        else:
            kept.append(part)
    return sorted(kept, key=parts.index)


def _job(parts: list[Part], findings: Findings) -> Job:
    for part in parts:
        others = [each for each in parts if each is not part and not each.is_first_load]
        if others and _only_starts(part, others) and not any(each.is_first_load for each in parts):
            part.is_first_load = True
    first = _chosen([part for part in parts if part.is_first_load], findings)
    daily = _chosen([part for part in parts if not part.is_first_load], findings)
    return Job(first, daily)


def _only_starts(part: Part, others: Sequence[Part]) -> bool:
    """Whether a part with no telling name fills a table anew, which the others then carry on from."""
    if part.use is Use.BY_CRON or part.reads_back:
        return False
    if any(each.begins("create") and each.kind is Kind.WRITE for each in part.statements):
        return all(not each.overwrites or each.reads_back for each in others)
    return bool(part.overwrites) and all(each.reads_back & set(part.outputs) for each in others)


def _chosen(parts: list[Part], findings: Findings) -> list[Part]:
    """The parts that can stand in one task. Those that replace rows come before those that add some."""
    kept: list[Part] = []
    for part in sorted(parts, key=lambda part: part.use):
        own = part.statements[0]
        rival = next((each for each in kept if each.overwrites & part.overwrites - _own_scratch(each)), None)
        is_spare = kept and part.use >= Use.BY_ITS_LABEL and part.use > kept[0].use
        if is_spare:
            other = kept[0].statements[0].place
            findings.remark(
                own.place.file, f"Its SQL for {part.outputs[-1]} is passed over for that in {other}."
            )
        elif rival:
            findings.problem(
                own.place,
                f"{rival.statements[0].place} overwrites {part.outputs[-1]} too, and was taken."
                " If this SQL is in use, put it in that task.",
            )
        else:
            kept.append(part)
    return sorted(kept, key=lambda part: not part.overwrites - _own_scratch(part))


def _own_scratch(part: Part) -> set[str]:
    written = {table for each in part.statements for table in each.writes}
    return written - set(part.outputs)
