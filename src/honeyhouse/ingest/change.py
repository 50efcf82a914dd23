"""From one set of raw files to another: the partitions that this rewrites, and their rows.

A partition that only gains rows is its old rows and the new. One that loses any is parsed again
from the raw files that have rows in it.

Say that `a.log` has rows of 1 and 2 March, and `b.log` has rows of 2 and 3 March.

- `c.log` comes, with rows of 3 March. Only it is parsed, and 3 March becomes its old rows and the new.
- `b.log` comes again, longer. Only the lines that it has gained are parsed. But if its last line was
  cut off, the row that this gave is wrong now, so that row's day is parsed again.
- `b.log` is unloaded. Then 2 March is parsed again from `a.log`, and 3 March from `c.log`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.building.commit import Product
from honeyhouse.building.step import RunContext
from honeyhouse.engines.protocol import Parsed, Staged
from honeyhouse.engines.writes import Write
from honeyhouse.errors import EngineError
from honeyhouse.hiveql import quoting, tree
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.hiveql.tables import Table, partition_values
from honeyhouse.ingest import in_place, reasons
from honeyhouse.ingest.layout import HEAD_LINES
from honeyhouse.ingest.parsing import Count, Parser, Span
from honeyhouse.periods import ALWAYS, Period, from_key, to_utc
from honeyhouse.state.files import RawFile, RejectReason
from honeyhouse.state.records import StepRecord

Files = Mapping[int, RawFile]


class _Rejects(NamedTuple):
    """A source's table of rejects, and the tally of their reasons."""

    rows: Staged | None
    reasons: list[RejectReason]


@dataclass
class SourceChange:
    """A change in a source's files. Call `parse_new`, and then `product`.

    `before` has the files whose rows are in the table, and `after` those that shall be.
    `suspect` are partitions to rebuild whatever else happens. With `all_rejects`, the stored
    rejects are not trusted either.
    """

    context: RunContext
    parser: Parser
    before: Files
    after: dict[int, RawFile]
    suspect: set[str] = field(default_factory=set)
    all_rejects: bool = False

    def __post_init__(self) -> None:
        self.counts: dict[int, Count] = {}
        self._new = Parsed()
        self._kept = {
            id_: file
            for id_, file in self.before.items()
            if id_ in self.after
            and self.after[id_].skip == file.skip
            # A file from which rows were taken out no longer begins with what it was.
            and file.stages[-1] in self.after[id_].stages
            # Nor need one from which records were erased.
            and file.stored == self.after[id_].stored
        }
        # For a file that has grown: the last line whose record stays as it was.
        self._settled: dict[int, int] = {}

    def parse_new(self) -> None:
        """Parse what is new, and bring the counts of the files in `after` up to date."""
        parser = self.parser
        spans = []
        unended = {}
        for id_, file in self.after.items():
            if id_ not in self._kept:
                spans.append(parser.whole(file))
            elif file.length > self._kept[id_].length:
                self._settled[id_], unended[id_] = parser.lines_in(file, self._kept[id_].length)
                was_short = self._settled[id_] < HEAD_LINES
                if was_short and parser.layout_of(file) != parser.layout_of(self._kept[id_]):
                    # Its new lines may show how its old dates and numbers were meant.
                    self._settled[id_] = parser.whole(file).after
                    unended[id_] = True
                spans.append(Span(file, self._settled[id_]))
        self._new, self.counts = parser.parse(spans)
        replaced = []
        for id_, whole in self._settled.items():
            # The old last record has no line end, or a quoted value has now been closed.
            self._settled[id_] = min(whole, (self.counts[id_].first or whole + 1) - 1)
            if unended[id_] or self._settled[id_] < whole:
                replaced.append(Span(self._kept[id_], self._settled[id_]))
        _, losses = parser.parse(replaced)
        for id_, gain in self.counts.items():
            loss = losses.get(id_, Count())
            self.suspect.update(loss.rows_in)
            self.after[id_] = self._recounted(self.after[id_], self._kept.get(id_), gain, loss)

    @property
    def new_rejects(self) -> Staged | None:
        """Those that `parse_new` has found."""
        return self._new.rejects

    def _recounted(self, file: RawFile, old: RawFile | None, gain: Count, loss: Count) -> RawFile:
        if old is None:
            old = replace(file, rows_in={}, rejects=0, skipped=0, erased=0)
            # An erased record may have been the last, and the source is as complete as it was.
            if not gain.erased:
                old = replace(old, has_times=False, latest=None)
        local = gain.latest
        if local is None and file.date and gain.rows_in:
            local = from_key(file.date).start
        return replace(
            file,
            rows_in=dict(Counter(old.rows_in) + Counter(gain.rows_in) - Counter(loss.rows_in)),
            rejects=old.rejects + gain.rejects - loss.rejects,
            skipped=old.skipped + gain.skipped - loss.skipped,
            erased=old.erased + gain.erased - loss.erased,
            has_times=old.has_times or gain.latest is not None,
            latest=max(filter(None, [old.latest, local and to_utc(local, self.parser.zone)]), default=None),
            is_damaged=False,
        )

    def restrict_to(self, partitions: Collection[str]) -> None:
        """After `parse_new`, leave all other partitions as they are, whichever files have rows there."""
        self._new.partitions = {
            name: each for name, each in self._new.partitions.items() if name in partitions
        }
        self.before = {
            id_: replace(
                file, rows_in={name: rows for name, rows in file.rows_in.items() if name in partitions}
            )
            for id_, file in self.before.items()
        }

    def register(self, connection: sa.Connection, registered: Files) -> None:
        """Make the files in `after` the ledger's, in place of those `registered`."""
        changed = [file for id_, file in self.after.items() if registered.get(id_) != file]
        removed = registered.keys() - self.after.keys()
        self.context.ledger.files.save(connection, self.parser.source.name, changed, removed)

    def product(self, registered: Files) -> Product:
        """The writes. `registered` are the files that the ledger has now."""
        source = self.parser.source
        ledger = self.context.ledger
        lost = {
            partition
            for id_, file in self.before.items()
            if id_ not in self._kept
            for partition in file.rows_in
        }
        stored = ledger.table(source.name)
        touched = self.suspect | lost | self._new.partitions.keys()
        loaded = set(map(period_of, self._new.partitions))
        awaited = in_place.newly_awaited(stored, loaded)
        restored = in_place.restored(stored, loaded)
        expired = {
            name
            for name in touched
            if stored and stored.has_expired(period_of(name)) and period_of(name) not in restored
        }
        rebuilt = (self.suspect | lost) - expired
        again = [
            file
            for file in self._kept.values()
            if rebuilt.intersection(file.rows_in) or (self.all_rejects and file.rejects)
        ]
        spans = [
            self.parser.whole(self.after[file.id])._replace(until=self._settled.get(file.id, float("inf")))
            for file in again
        ]
        old, _ = self.parser.parse(spans)
        writes = [
            Write(name, period_of(name), None) for name in expired if stored and name in stored.partitions
        ]
        for partition in sorted(touched - expired):
            staged = self._new.partitions.get(partition)
            if partition in rebuilt:
                staged = self._union([old.partitions.get(partition), staged])
            elif staged and stored and partition in stored.partitions:
                staged = self._append(partition, stored.partitions[partition].rows, staged)
            writes.append(Write(partition, period_of(partition), staged))
        rejects = self._rejects(old)

        def register(connection: sa.Connection) -> None:
            self.register(connection, registered)
            if rejects:
                ledger.files.note_reasons(connection, source.name, rejects.reasons)
            if awaited or restored:
                ledger.note_expired(connection, source.name, awaited, restored, is_awaited=True)

        all_writes = {
            source.table: writes,
            source.rejects: [Write("", ALWAYS, rejects.rows)] if rejects else [],
        }
        return Product(all_writes, StepRecord(source.code), with_intent=register)

    def _union(self, parts: list[Staged | None]) -> Staged | None:
        present = [part for part in parts if part]
        if len(present) < 2:
            return next(iter(present), None)
        return self.context.engine.stage(
            tree.Query(tree.SetOp("UNION ALL", tuple(tree.read(part.table) for part in present)))
        )

    def _append(self, partition: str, rows: int, new: Staged) -> Staged:
        table = self.parser.source.table
        staged = self.context.engine.append(table, partition, new)
        if staged.rows != rows + new.rows:
            raise EngineError(
                f"{table.name} {partition} holds {staged.rows - new.rows:,} rows,"
                f" but the ledger has {rows:,}",
                remedy=f"Parse it again with `honeyhouse run {table.name} --force`.",
            )
        return staged

    def _rejects(self, reparsed: Parsed) -> _Rejects | None:
        """All the source's rejects as they will be. None if they stay as they are."""
        engine = self.context.engine
        source = self.parser.source
        new = self._new.rejects
        if self.all_rejects:
            rows = self._union([reparsed.rejects, new])
            return _Rejects(rows, reasons.tally(engine, rows))
        had = {id_: file for id_, file in self.before.items() if file.rejects}
        edited = [
            id_
            for id_, file in had.items()
            if id_ not in self._kept or id_ in self._settled or file.name != self.after[id_].name
        ]
        if not (edited or new):
            return None
        if had and new and not edited:
            rows = engine.append(source.rejects, "", new)
            known = self.context.ledger.files.reasons(source.name)
            if sum(each.records for each in known) == rows.rows - new.rows:
                return _Rejects(rows, reasons.added(known, reasons.tally(engine, new)))
        else:
            rows = self._union([self._old_rejects(source.rejects, edited) if had else None, new])
        return _Rejects(rows if rows and rows.rows else None, reasons.tally(engine, rows))

    def _old_rejects(self, table: Table, edited: list[int]) -> Staged:
        """The stored rejects that still hold, under the names that their files have now."""
        kept = [id_ for id_ in edited if id_ in self._kept]
        names = "".join(f" WHEN {id_} THEN {quoting.text(self.after[id_].name)}" for id_ in kept)
        cut = [id_ for id_ in edited if id_ not in self._kept or id_ in self._settled]
        limits = "".join(f" WHEN {id_} THEN line_no <= {self._settled.get(id_, 0)}" for id_ in cut)
        sql = (
            f"SELECT {f'CASE file_id{names} ELSE file END' if names else 'file'}"
            " AS file, line_no, reason, line, file_id"
            f" FROM rejects WHERE {f'CASE file_id{limits} ELSE true END' if limits else 'true'}"
        )
        return self.context.engine.stage(tree.showing(bind_sql(sql, SqlCatalog({"rejects": table})), ("",)))


def period_of(partition: str) -> Period:
    """The period that a source's partition covers."""
    values = list(partition_values(partition).values())
    if len(values) >= 3:
        # The year, the month and the day have a column each.
        values[:3] = ["-".join(values[:3])]
    return from_key("T".join(values))
