"""Writing a draft's files into the project, all or none.

The texts before and after go into the database first. If the server dies while it writes, the next one
finds them there, and puts back what was before. The draft is still its author's, who can apply it again.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from honeyhouse.editing import files
from honeyhouse.editing.commits import commit
from honeyhouse.editing.drafting import Draft
from honeyhouse.editing.files import Changes, digest_of, read_file
from honeyhouse.errors import EngineError, UsageError
from honeyhouse.processes import sync
from honeyhouse.state.drafts import Edits
from honeyhouse.state.ledger import Ledger

_LEASE = "applying a draft"


class Outcome(NamedTuple):
    """The files that were `applied`, in a git `commit` or none. Or else why none was."""

    applied: list[str]
    commit: str | None
    conflicts: list[str]
    errors: list[dict[str, Any]]


def apply(
    draft: Draft, ledger: Ledger, message: str, check: Callable[[Changes], list[dict[str, Any]]]
) -> Outcome:
    """`check` gives the errors that the project would have."""
    root = draft.root
    edits = Edits(ledger.database)
    # Two drafts that each pass the check need not pass it together.
    with ledger.leases.hold(_LEASE):
        _take_back_unfinished(root, edits)
        drafted = list(draft.store.files().values())
        if not drafted:
            raise UsageError("there is nothing to apply")
        changes = {each.path: each.text for each in drafted}
        for path in filter(files.kind_of, changes):
            files.require_editable(root, path)
        errors = [] if any(map(draft.has_conflict, drafted)) else check(changes)
        # Someone with a checkout takes no lease, so this is asked as late as it can be.
        conflicts = [each.path for each in drafted if draft.has_conflict(each)]
        if conflicts or errors:
            return Outcome([], None, conflicts, errors)
        message = message.strip() or f"Change {', '.join(filter(files.kind_of, changes))}"
        texts = {path: (read_file(root, path).text, text) for path, text in changes.items()}
        edits.begin(texts, draft.author.name, message)
        stored = _bytes_of(root, changes)
        try:
            _write(root, changes, stored)
            committed = commit(
                root, list(changes), message, draft.author.name, is_local=draft.author.is_local
            )
        except BaseException:
            _take_back_unfinished(root, edits, stored)
            raise
        edits.end(is_written=True)
        draft.store.note_applied(drafted, {path: digest_of(text) for path, text in changes.items()})
    return Outcome(list(changes), committed, [], [])


def recover(root: Path, ledger: Ledger) -> None:
    """Take back what a server that died had begun to apply."""
    edits = Edits(ledger.database)
    if edits.unfinished():
        with ledger.leases.hold(_LEASE):
            _take_back_unfinished(root, edits)


def _take_back_unfinished(root: Path, edits: Edits, stored: Mapping[str, bytes] | None = None) -> None:
    """`stored` has the bytes that the files had. After a crash, only those that are on the disk are known."""
    if unfinished := edits.unfinished():
        # A file that is neither as it was nor as it was to be has been changed by someone since.
        written = [each for each in unfinished if read_file(root, each.path).text == each.text_after]
        texts = {each.path: each.text_before for each in written}
        _write(root, texts, stored or _bytes_of(root, texts))
        edits.end(is_written=False)


def _write(root: Path, texts: Mapping[str, str | None], stored: Mapping[str, bytes]) -> None:
    """All the texts are on the disk before the first takes its place, so a full disk changes nothing."""
    aside: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            if text is not None:
                file = root / path
                file.parent.mkdir(parents=True, exist_ok=True)
                aside[file] = file.with_name(f".{uuid4().hex}")
                aside[file].write_bytes(_saved_like(stored.get(path, b""), text))
                sync(aside[file])
        for file, new in aside.items():
            if file.exists():
                new.chmod(file.stat().st_mode)
            os.replace(new, file)
        for path, text in texts.items():
            if text is None:
                (root / path).unlink(missing_ok=True)
    except OSError as error:
        raise EngineError(f"the project's files cannot be written: {error.strerror}") from error
    finally:
        for new in aside.values():
            new.unlink(missing_ok=True)


def _bytes_of(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    return {path: (root / path).read_bytes() for path in paths if (root / path).exists()}


def _saved_like(earlier: bytes, text: str) -> bytes:
    """A file keeps Windows' line ends and byte order mark, or its commit would change other lines too."""
    if b"\r\n" in earlier:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if earlier.startswith(codecs.BOM_UTF8) else "utf-8")
