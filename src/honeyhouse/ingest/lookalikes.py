"""Narrowing down the files that a delivery is compared with, so that loading many takes linear time."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterable

from honeyhouse.ingest.identity import MARK_LENGTHS, measure
from honeyhouse.ingest.store import RawStore
from honeyhouse.state.files import RawFile, Stage

_HEAD_MARKS = 5
_HEAD_BYTES = MARK_LENGTHS[_HEAD_MARKS - 1]

_Marks = tuple[str, ...]


class Lookalikes:
    """An index of files by how they begin.

    Two files matter to each other only if one begins with the other, or with what the other once was.
    So they agree in their first 4 KB, or in all of the shorter one.
    """

    def __init__(self, store: RawStore, files: Iterable[RawFile]) -> None:
        self._store = store
        self._files: dict[int, RawFile] = {}
        self._by_marks: dict[_Marks, set[int]] = defaultdict(set)
        # Of the stages that are shorter than a head: whose they are, and their lengths by their marks.
        self._by_stage: dict[Stage, set[int]] = defaultdict(set)
        self._lengths: dict[_Marks, set[int]] = defaultdict(set)
        self._heads: dict[str, bytes] = {}
        for file in files:
            self.add(file)

    def add(self, file: RawFile) -> None:
        """Take in a file that is new, or that has gained a stage."""
        self._files[file.id] = file
        for marks in (file.marks, *file.other_marks):
            self._index(file, marks)

    def _index(self, file: RawFile, all_marks: _Marks) -> None:
        for marks in _beginnings(all_marks[:_HEAD_MARKS]):
            self._by_marks[marks].add(file.id)
        for stage in file.stages:
            if stage.length < _HEAD_BYTES:
                self._by_stage[stage].add(file.id)
                reached = sum(length <= stage.length for length in MARK_LENGTHS)
                self._lengths[all_marks[:reached]].add(stage.length)

    def of(self, key: str) -> list[int]:
        """In order, the ids of the files that a delivery may equal, continue, or be the start of."""
        head = self._head(key)
        marks = measure(io.BytesIO(head)).marks
        lengths = [length for each in _beginnings(marks) for length in self._lengths.get(each, ())]
        found: set[int] = set()
        for stage in measure(io.BytesIO(head), lengths).prefixes:
            found.update(self._by_stage.get(stage, ()))
        for id_ in self._by_marks.get(marks, ()):
            if len(head) == _HEAD_BYTES or self._may_go_on_from(self._files[id_], head):
                found.add(id_)
        return sorted(found)

    def _may_go_on_from(self, file: RawFile, content: bytes) -> bool:
        """Small files may share all their marks, as with a long header. Their bytes tell them apart."""
        if not 0 < len(content) < file.length:
            return False
        if file.stored or (file.stored_as not in self._heads and not self._store.is_intact(file)):
            return True
        return self._head(file.stored_as).startswith(content)

    def _head(self, key: str) -> bytes:
        if key not in self._heads:
            with self._store.open(key, _HEAD_BYTES) as start:
                self._heads[key] = start.read()
        return self._heads[key]


def _beginnings(marks: _Marks) -> list[_Marks]:
    return [marks[:count] for count in range(len(marks) + 1)]
