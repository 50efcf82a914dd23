"""Recognising a file by its content: the same as one loaded, a part of one, or one that has grown."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import IO

from honeyhouse.ingest import blanks
from honeyhouse.ingest.store import RawStore
from honeyhouse.state.files import RawFile, Stage

# Short hashes at these lengths tell which loaded files a shorter one might be the start of.
MARK_LENGTHS = tuple(4**power for power in range(2, 20))


@dataclass(frozen=True)
class Content:
    """`prefixes` has the content's hash at each length that was asked for, and that it reaches."""

    whole: Stage
    marks: tuple[str, ...]
    prefixes: frozenset[Stage]
    # Where the store has it.
    key: str = ""


def measure(stream: IO[bytes], lengths: Iterable[int] = ()) -> Content:
    """Hash a stream, whole and at each of some lengths."""
    hasher = hashlib.sha256()
    position = 0
    found = {}
    for stop in sorted({*lengths, *MARK_LENGTHS}):
        while position < stop and (data := stream.read(min(stop - position, 1 << 20))):
            hasher.update(data)
            position += len(data)
        if position < stop:
            break
        found[stop] = hasher.hexdigest()
    marks = tuple(found[length][:8] for length in MARK_LENGTHS if length in found)
    return Content(
        Stage(position, hasher.hexdigest()), marks, frozenset(Stage(*pair) for pair in found.items())
    )


def measure_against(store: RawStore, key: str, known: Iterable[RawFile]) -> Content:
    """Hash a delivery at every length at which it might equal a known file."""
    with store.open(key) as stream:
        content = measure(stream, (stage.length for file in known for stage in file.stages))
    return replace(content, key=key)


def with_stage(file: RawFile, stage: Stage) -> RawFile:
    """A file, with one more content that is known to begin it. Its delivery's hash stays the last."""
    *earlier, last = file.stages
    return replace(file, stages=(*sorted({*earlier, stage} - {last}), last))


def also_known_as(file: RawFile, content: Content) -> RawFile:
    """A file that is also recognised in some content: its own, or its start, with records overwritten."""
    others = dict.fromkeys([*file.other_marks, content.marks])
    other_marks = tuple(marks for marks in others if marks != file.marks[: len(marks)])
    return replace(with_stage(file, content.whole), other_marks=other_marks)


def holder(
    store: RawStore,
    content: Content,
    known: list[RawFile],
    has_its_erased: Callable[[RawFile, Content], bool] = lambda *_: True,
) -> RawFile | None:
    """The loaded file that has all of this content already.

    Where a file's records were erased, its bytes cannot be compared. `has_its_erased` then tells whether the
    content has erased people's records in those places, and nobody else's.
    """
    if found := next((file for file in known if content.whole in file.stages), None):
        return found
    for file in known:
        is_start = 0 < content.whole.length < file.length and _begins_with(store, file, content)
        if is_start and (not file.erased or has_its_erased(file, content)):
            return file
    return None


def _begins_with(store: RawStore, file: RawFile, content: Content) -> bool:
    if not any(marks[: len(content.marks)] == content.marks for marks in (file.marks, *file.other_marks)):
        return False
    with store.open_checked(file, content.whole.length) as start:
        if not file.stored:
            return measure(start).whole == content.whole
        with store.open(content.key) as delivered:
            return blanks.agrees(start, delivered)


def outgrown(content: Content, known: Iterable[RawFile]) -> RawFile | None:
    """The longest loaded file that the content begins with."""
    begun = (file for file in known if file.length and file.wholes & content.prefixes)
    return max(begun, key=lambda file: file.length, default=None)


def shared_stages(content: Content, known: Iterable[RawFile]) -> tuple[Stage, ...]:
    """The known contents that this one begins with, the shortest first."""
    return tuple(
        sorted(
            {stage for file in known for stage in file.stages if stage.length and stage in content.prefixes}
        )
    )


def comparable_files(files: Iterable[RawFile], origin: str, date: str) -> list[RawFile]:
    """The files that a delivery is compared with. The date counts only where it dated all rows."""
    return [
        file for file in files if file.origin == origin and (file.has_times or not date or file.date == date)
    ]


def with_skips(files: Mapping[int, RawFile]) -> dict[int, RawFile]:
    """The files, once one has gone: a start that only it had given must now be given by another."""
    result: dict[int, RawFile] = {}
    for file in files.values():
        if file.skip:
            earlier = {
                stage
                for other in comparable_files(result.values(), file.origin, file.date)
                for stage in other.stages
            }
            given = (stage.length for stage in file.stages if stage in earlier and stage.length <= file.skip)
            file = replace(file, skip=max(given, default=0))
        result[file.id] = file
    return result
