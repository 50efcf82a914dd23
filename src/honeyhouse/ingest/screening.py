"""Which files of a load must be searched for erased people. A search costs a second parse.

The everyday file needs none: its rows are all dated after the last erasure, and its rejects and skipped lines
hold nobody. The load's own parse shows that. Where it cannot, the file is searched before it is parsed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from honeyhouse.engines.protocol import Engine, Staged
from honeyhouse.hiveql import plain, tree
from honeyhouse.ingest.change import Files, SourceChange
from honeyhouse.ingest.parsing import Count
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import to_utc
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.files import RawFile


@dataclass
class Screen:
    """Sorts the files that are new or longer. `before` are those that were loaded."""

    store: RawStore
    source: Source
    erased: Erased
    before: Files
    # The ids of the files with a skipped line that holds someone.
    _with_skipped: set[int] = field(default_factory=set)

    @property
    def _is_on(self) -> bool:
        return bool(self.erased and self.source.descriptor.marks)

    def before_parsing(self, new: Files) -> dict[int, RawFile]:
        """Those that are known to hold someone, or that the load's own parse could not clear."""
        scrubbed = {stage for file in self.before.values() if file.stored for stage in file.stages}
        return {
            id_: file
            for id_, file in new.items()
            if scrubbed.intersection(file.stages) or (self._is_on and not self._can_be_cleared(file))
        }

    def _can_be_cleared(self, file: RawFile) -> bool:
        if file.skip or not self.source.descriptor.has_own_dates:
            return False
        # The start of a file that has grown is not parsed again. Erasures have searched it, if it was there.
        old = self.before.get(file.id)
        return old is None or (bool(old.stored_as) and self.store.is_intact(old))

    def hear_skipped(self, file_id: int, _number: int, line: str) -> None:
        """For `Parser.on_skipped`."""
        if self._is_on and self.erased.is_in(line):
            self._with_skipped.add(file_id)

    def after_parsing(self, new: Files, change: SourceChange) -> dict[int, RawFile]:
        """Those that may hold someone, by what `change.parse_new` has made of them."""
        if not self._is_on:
            return {}
        counts = {id_: count for id_, count in change.counts.items() if id_ in new}
        ids = self._with_skipped | {id_ for id_, count in counts.items() if self._has_earlier_rows(count)}
        if change.new_rejects and any(count.rejects for id_, count in counts.items() if id_ not in ids):
            ids.update(self._files_of_their_rejects(change.context.engine, change.new_rejects))
        return {id_: file for id_, file in new.items() if id_ in ids}

    def _has_earlier_rows(self, count: Count) -> bool:
        if count.has_undated_rows:
            return True
        zone = ZoneInfo(self.source.compiler.zone)
        return count.earliest is not None and to_utc(count.earliest, zone) <= self.erased.last

    def _files_of_their_rejects(self, engine: Engine, rejects: Staged) -> Iterator[int]:
        for batch in engine.query(tree.Query(tree.read(rejects.table))):
            for file_id, line in plain.rows([batch.select(["file_id", "line"])]):
                if self.erased.is_in(line):
                    yield file_id
