"""Erasing people from the names that a source's files were loaded under.

A pulled file's name is also where the next pull goes on from. If that is a person's value, the file is named
for the last row that it has left. A pull passes over the erased rows after that one.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

from honeyhouse.erasure.report import Report
from honeyhouse.ingest import blanks, cursors
from honeyhouse.ingest.change import Files
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.environments import environment_of, plain_name
from honeyhouse.state.erased import REDACTED, Erased
from honeyhouse.state.files import RawFile
from honeyhouse.state.ledger import Ledger


@dataclass
class Renaming:
    """Gives a source's files names that hold nobody."""

    store: RawStore
    source: Source
    erased: Erased
    report: Report

    def renamed(self, files: Files) -> dict[int, RawFile]:
        """Those of the files, whose records are erased by now, that get other names. They are reported."""
        changed = {}
        has_later_cursor = False
        for file in sorted(files.values(), key=lambda each: each.id, reverse=True):
            new = self._redacted(file)
            if self._is_pulled(file.name) and new.name != file.name:
                if file.stored_as and self.store.is_intact(file):
                    new = replace(file, names=(self._for_last_row(file),))
                elif not has_later_cursor:
                    # From any earlier place, the next pull would load other people's rows a second time.
                    self.report.note(
                        f"The cursor of {self.source.name} is an erased value, and its file is gone."
                        " Erase again once a later row has been pulled."
                    )
                    new = file
            has_later_cursor |= self._is_pulled(new.name)
            if new != file:
                changed[file.id] = new
        self.report.add("raw files", self.source.name, "renamed", len(changed), "files")
        return changed

    def rename_in_environments(self, ledger: Ledger) -> None:
        """An environment that parses the source itself has a register of its own."""
        for name in ledger.files.loaded_sources():
            if environment_of(name) and plain_name(name) == self.source.name:
                changed = [
                    new for file in ledger.files.of(name).values() if (new := self._redacted(file)) != file
                ]
                with ledger.database.transaction() as connection:
                    ledger.files.save(connection, name, changed, ())

    def _is_pulled(self, name: str) -> bool:
        return bool(self.source.database) and cursors.has_cursor(name)

    def _redacted(self, file: RawFile) -> RawFile:
        return replace(file, names=tuple(map(self._redacted_name, file.names)))

    def _redacted_name(self, name: str) -> str:
        if not self._is_pulled(name):
            return self.erased.redacted_name(name)
        cursor, value = cursors.cursor_in(name)
        return REDACTED if cursors.is_erased(self.source, self.erased, {cursor.lower(): str(value)}) else name

    def _for_last_row(self, file: RawFile) -> str:
        cursor, value = cursors.cursor_in(file.name)
        last = None
        with self.store.open(file.stored_as) as lines:
            for line in lines:
                if not blanks.is_blank_utf8(line):
                    last = line
        if last is None:
            return REDACTED
        text = json.loads(last)[cursor.lower()]
        return cursors.name_for(cursor, int(text) if isinstance(value, int) else text)
