"""Erasing people from a source: from its raw files, and from the partitions that those fill.

The table and its rejects tell which files may hold someone, and only those are parsed.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from honeyhouse.building.step import RunContext
from honeyhouse.erasure import rows, tracing
from honeyhouse.erasure.names import Renaming
from honeyhouse.erasure.report import Report
from honeyhouse.hiveql.tables import Table
from honeyhouse.ingest import identity
from honeyhouse.ingest.change import Files, SourceChange
from honeyhouse.ingest.finding import Found, find
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.scrubbing import scrubbed
from honeyhouse.ingest.store import DamagedFile, RawStore
from honeyhouse.periods import ALWAYS, utc_now
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.files import RawFile


@dataclass
class SourceErasure:
    """Call `carry_out`. Afterwards, `changed` has the partitions that lost rows, or in a dry run would."""

    context: RunContext
    store: RawStore
    source: Source
    erased: Erased
    report: Report
    changed: set[str] = field(default_factory=set)
    # By id, the files whose stored copies are lost or damaged.
    _unreadable: dict[int, RawFile] = field(default_factory=dict)

    def carry_out(self) -> None:
        """Raises if a damaged file may hold someone, once all else is done."""
        ledger = self.context.ledger
        name = self.source.name
        if self.report.is_dry_run:
            files = ledger.files.of(name)
            self._find(files)
            self._renaming.renamed(files)
            self._remove_rows_of_unreadable()
            return
        self._finish_removing_rows()
        change_files(self.context, self.store, self.source, self._decide)
        self._renaming.rename_in_environments(ledger)
        self._remove_rows_of_unreadable()
        with ledger.leases.hold_step(name):
            self._recount_unreadable()
            present = self.store.kept(name)
            registered = {file.stored_as for file in ledger.files.of(name).values()}
            self._scrub_strays(present - registered)
        for file in self._unreadable.values():
            # A file that is lost holds nobody. One that is there and damaged may.
            if file.stored_as in present:
                ledger.files.note_damage(name, file.stored_as, is_damaged=True)
                raise DamagedFile(file)

    @property
    def _renaming(self) -> Renaming:
        return Renaming(self.store, self.source, self.erased, self.report)

    @property
    def _parser(self) -> Parser:
        return Parser(self.source, self.context.engine, self.store.open_checked)

    def _finish_removing_rows(self) -> None:
        """Commit again what a killed erasure was committing."""
        for table in self.source.tables:
            search = self._search(table)
            partitions = rows.cut_short(self.context.ledger.steps(self.source.name), table.name)
            if search and partitions:
                rows.remove_rows(search, partitions)

    def _search(self, table: Table) -> rows.Search | None:
        stored = self.context.ledger.table(table.name)
        traces = tracing.of_source(self.source)[table.name]
        return rows.Search(self.context, self.erased, stored, traces) if stored else None

    def _decide(self, before: dict[int, RawFile]) -> SourceChange | None:
        """The files without the people, and the partitions that this changes."""
        found = self._find(before)
        after = dict(before)
        for id_, each in found.items():
            after[id_] = scrubbed(self.store, self.source, self.erased, before[id_], each.records)
        after |= self._renaming.renamed(after)
        if after == before:
            return None
        change = SourceChange(self.context, self._parser, before, after)
        change.parse_new()
        differing: set[str] = set()
        for id_ in found:
            differing |= _differing_partitions(before[id_], after[id_])
            if after[id_].rejects > before[id_].rejects:
                self.report.note(
                    f"Without the erased records, file #{id_} of {self.source.name} no longer shows how it"
                    ' writes dates or numbers, and has more rejects. Set "day_first" or "decimal_mark".'
                )
        # A partition is parsed again from all its files, so each of those must be readable.
        self._note_unreadable([file for file in before.values() if differing.intersection(file.rows_in)])
        change.restrict_to(differing - self._unbuildable())
        return change

    def _find(self, files: Files) -> dict[int, Found]:
        """What is to go from the files that can be read. It is counted in the report."""
        stored = [file for file in files.values() if file.stored_as]
        likely = self._likely(stored)
        parsed = self._readable([file for file in stored if file.id in likely])
        # A skipped line is in no table, so only reading the file tells what it holds.
        unparsed = self._readable([file for file in stored if file.skipped and file.id not in likely])
        found = find(self.store, self.source, self.erased, parsed, unparsed) if parsed or unparsed else {}
        self.report.add("raw files", self.source.name, "rewritten", len(found), "files")
        for id_, each in found.items():
            # The file's start may be another's, and is counted there.
            start = self._parser.whole(files[id_]).after
            records = sum(number > start for number in each.records)
            self.report.add("source", self.source.name, "removed", records, "records")
            self.changed |= each.partitions
        return found

    def _likely(self, files: Collection[RawFile]) -> set[int]:
        """The ids of the files that may have someone's row or reject."""
        source = self.source
        table = self._search(source.table)
        rejects = self._search(source.rejects)
        is_behind = self.context.ledger.step(source.name, ALWAYS).is_behind(source.code)
        if table is None or is_behind or source.descriptor.masked_columns:
            return {file.id for file in files}
        partitions = table.stored.partitions.keys()
        clean = partitions - table.holding(partitions).keys() - table.lost(partitions)
        # A partition that has expired is not among these, and its rows are still in their files.
        likely = {file.id for file in files if file.skip or not clean.issuperset(file.rows_in)}
        if rejects and rejects.stored.partitions:
            if rejects.lost([""]):
                return likely | {file.id for file in files if file.rejects}
            likely.update(id_ for (id_,) in rejects.counted_by(["file_id"], [""]))
        return likely

    def _note_unreadable(self, files: list[RawFile]) -> None:
        self._unreadable.update({file.id: file for file in files if not self.store.is_intact(file)})

    def _readable(self, files: list[RawFile]) -> list[RawFile]:
        self._note_unreadable(files)
        return [file for file in files if file.id not in self._unreadable]

    def _unbuildable(self) -> set[str]:
        """The partitions that have rows of an unreadable file."""
        return {name for file in self._unreadable.values() for name in file.rows_in}

    def _remove_rows_of_unreadable(self) -> None:
        """A partition that has rows of such a file cannot be parsed again."""
        if not self._unreadable:
            return
        for table, names in ((self.source.table, self._unbuildable()), (self.source.rejects, {""})):
            search = self._search(table)
            if search and (holding := search.holding(names & search.stored.partitions.keys())):
                self.report.add("table", table.name, "removed", sum(holding.values()), "rows")
                self.changed.update(holding)
                if not self.report.is_dry_run:
                    rows.remove_rows(search, holding)

    def _recount_unreadable(self) -> None:
        """The rows that a partition now lacks are counted as erased from its unreadable files."""
        ledger = self.context.ledger
        stored = ledger.table(self.source.name)
        files = ledger.files.of(self.source.name)
        if stored is None or ledger.step(self.source.name, ALWAYS).intent:
            return
        for name, partition in stored.partitions.items():
            own = [id_ for id_, file in files.items() if name in file.rows_in]
            lacking = sum(files[id_].rows_in[name] for id_ in own) - partition.rows
            unreadable = (files[id_] for id_ in own if lacking > 0 and not self.store.is_intact(files[id_]))
            for file in unreadable:
                taken = min(lacking, file.rows_in[name])
                lacking -= taken
                rows_in = {**file.rows_in, name: file.rows_in[name] - taken}
                files[file.id] = replace(file, rows_in=rows_in, erased=file.erased + taken)
                with ledger.database.transaction() as connection:
                    ledger.files.save(connection, self.source.name, [files[file.id]], ())

    def _scrub_strays(self, keys: Collection[str]) -> None:
        """Files that a killed load or erasure left. They stay, as they may be the only copies."""
        for key in sorted(keys):
            with self.report.going_on():
                file = unregistered(self.store, key, 0)
                if found := find(self.store, self.source, self.erased, [file]):
                    clean = scrubbed(self.store, self.source, self.erased, file, found[0].records)
                    self.store.keep_as(clean.stored_as, key)
                    self.report.add("raw files", self.source.name, "rewritten", 1, "files")


def _differing_partitions(old: RawFile, new: RawFile) -> set[str]:
    return {name for name in {*old.rows_in, *new.rows_in} if old.rows_in.get(name) != new.rows_in.get(name)}


def unregistered(store: RawStore, key: str, id_: int) -> RawFile:
    """An entry by which to parse a file that the ledger does not have."""
    content = identity.measure_against(store, key, ())
    return RawFile(id_, "", "", (key,), key, (content.whole,), content.marks, utc_now())
