"""A person's draft: the files that they have changed, and not yet applied."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from honeyhouse.config.files import MAX_FILE_BYTES
from honeyhouse.editing import files, headers, under_role
from honeyhouse.editing.files import Changes, ProjectFile, digest_of, read_file
from honeyhouse.errors import HoneyhouseError, UsageError
from honeyhouse.project.files import task_name
from honeyhouse.project.graph import Project
from honeyhouse.project.header import Header
from honeyhouse.project.kinds.source import source_name
from honeyhouse.state.drafts import DraftFile, Drafts
from honeyhouse.state.ledger import Ledger

MOST_FILES = 100


class Conflict(HoneyhouseError):
    """Someone else, or another tab, has changed a file. Nothing was saved over it."""


class Author(NamedTuple):
    """Whoever edits. `owner` stays the same for as long as they do. One at their own laptop `is_local`."""

    name: str
    owner: str
    is_local: bool = False

    @property
    def key(self) -> str:
        """A word that is theirs alone. It names their environment, and the folder of their uploads."""
        word = re.sub(r"[^a-z0-9]+", "_", self.name.lower()).strip("_")[:16]
        return f"edit_{word}_{hashlib.sha256(self.owner.encode()).hexdigest()[:8]}"


class Draft:
    """Reads the project in `root` as its author sees it, and keeps their changes.

    An author who has a role reaches only a part of it. `restricted` is then the project under that role.
    """

    def __init__(self, root: Path, ledger: Ledger, author: Author, restricted: Project | None) -> None:
        self.root = root
        self.author = author
        self.store = Drafts(ledger.database, author.owner)
        self._ledger = ledger
        self._restricted = restricted

    @property
    def environment(self) -> str:
        """Where it is tried. With a change of role it is another, as the old one may hold more."""
        role = self._restricted.role if self._restricted else None
        return self.author._replace(owner=self.author.owner + role.key).key if role else self.author.key

    def is_in_reach(self, path: str) -> bool:
        """Whether the author's role, if they have one, lets them open the project's file."""
        return self._restricted is None or under_role.is_in_reach(self._restricted, path)

    def require_in_reach(self, path: str) -> None:
        """Raise if the author's role keeps a file from them."""
        if self._restricted:
            under_role.require_in_reach(self._restricted, path)

    def require_editable(self, path: str) -> str:
        """The kind of a file that the author may change. Raises for any other."""
        self.require_in_reach(path)
        return files.require_editable(self.root, path)

    def changes(self) -> Changes:
        """All of the draft."""
        return {path: each.text for path, each in self.store.files().items()}

    def listing(self) -> list[dict[str, Any]]:
        """Each file that is shown, with how the draft changes it."""
        drafted = {path: each for path, each in self.store.files().items() if files.kind_of(path)}
        shown = files.list_files(self.root)
        if self._restricted:
            in_reach = under_role.files_in_reach(self._restricted)
            shown = {path: kind for path, kind in shown.items() if path in in_reach}
        kinds = shown | {path: files.kind_of(path) for path in drafted}
        listed = []
        for path, kind in sorted(kinds.items()):
            change = None
            if each := drafted.get(path):
                change = _change_of(each)
            has_conflict = each is not None and self.has_conflict(each)
            page = files.page_of(path)
            listed.append(
                {"path": path, "kind": kind, "page": page, "change": change, "has_conflict": has_conflict}
            )
        return listed

    def has_conflict(self, file: DraftFile) -> bool:
        """Whether the project's file is neither what a change began from, nor what it makes."""
        return read_file(self.root, file.path).digest not in (file.base, digest_of(file.text))

    def opened(self, path: str) -> dict[str, Any]:
        """A file's text, and what the page must send back with a change of it."""
        kind = files.require_shown(self.root, path)
        drafted = self.store.files().get(path)
        if drafted and not self.is_in_reach(path):
            # The project has gained the file since, or the role has lost it. Their own text stays theirs.
            current = ProjectFile(None, None)
        else:
            self.require_in_reach(path)
            current = read_file(self.root, path)
        text = drafted.text if drafted else current.text
        form = None
        if kind == files.TASK and text is not None:
            form = headers.form_of(text, path, headers.defaults_for(self.root, path))
        return {
            "path": path,
            "kind": kind,
            "text": text,
            "base": drafted.base if drafted else current.digest,
            "seen": digest_of(text),
            "is_drafted": drafted is not None,
            "current": current._asdict(),
            "has_conflict": drafted is not None and self.has_conflict(drafted),
            "form": form,
        }

    def save(self, file: DraftFile, seen: str | None) -> None:
        """Keep a file. `seen` is the digest of the text that its tab had last read or saved."""
        kind = self.require_editable(file.path)
        drafted = self.store.files()
        earlier = drafted.get(file.path)
        if (
            earlier
            and earlier.tab != file.tab
            and digest_of(earlier.text) not in (seen, digest_of(file.text))
        ):
            raise Conflict(f"you have changed {file.path} in another tab")
        changed = [file._replace(text=_plain(file.text))]
        tests = files.unit_tests_of(file.path)
        if kind == files.TASK and file.text is None:
            changed.append(self._without(tests, drafted))
        elif kind == files.TASK and earlier and earlier.text is None:
            self.store.save([], [tests])
        self._keep(changed, drafted)

    def discard(self, path: str) -> None:
        """Go back to the project's own file."""
        files.require_shown(self.root, path)
        self.store.save([], [path, files.unit_tests_of(path)])

    def rename(self, path: str, new_path: str) -> None:
        """Move a file. A task's header is told of its old name, so that it keeps its history."""
        kind = self.require_editable(path)
        if self.require_editable(new_path) != kind:
            raise UsageError(f"{new_path} is not the place for a {kind}")
        drafted = self.store.files()
        text = self._text(path, drafted)
        if text is None:
            raise UsageError(f"there is no {path}")
        if self._text(new_path, drafted) is not None:
            raise UsageError(f"there is a {new_path} already")
        if kind == files.DESCRIPTOR:
            self._require_nothing_left_behind(path, new_path)
        moves = [(path, new_path, text)]
        if kind == files.TASK:
            moves = [(path, new_path, self._with_old_name(text, path, new_path))]
            if tests := self._text(files.unit_tests_of(path), drafted):
                moves.append((files.unit_tests_of(path), files.unit_tests_of(new_path), tests))
        changed = []
        for old, new, moved in moves:
            changed += [self._without(old, drafted), self._without(new, drafted)._replace(text=moved)]
        self._keep(changed, drafted)

    def _require_nothing_left_behind(self, path: str, new_path: str) -> None:
        """A source's raw files are kept under the name of its table, which is the file's unless it says."""
        table = source_name(self.root / path)
        is_renamed = PurePosixPath(path).stem.lower() == table != PurePosixPath(new_path).stem.lower()
        if is_renamed and (self.root / path).exists() and self._ledger.files.of(table):
            raise UsageError(
                f"what has been loaded into {table} would not come along",
                remedy="To read it by another name, add a task with CREATE VIEW.",
            )

    def _with_old_name(self, text: str, path: str, new_path: str) -> str:
        old, new = (task_name(PurePosixPath(each).stem) for each in (path, new_path))
        earlier = None
        with suppress(HoneyhouseError):
            earlier = headers.header_of(text, path, Header()).renamed_from
        # Until a rename has been run, the history stays under the name before it.
        is_rename_pending = earlier and self._ledger.steps(earlier) and not self._ledger.steps(old)
        if is_rename_pending or not (self.root / path).exists():
            return headers.with_key(text, path, ["renamed_from"], None) if earlier == new else text
        return text if old == new else headers.with_key(text, path, ["renamed_from"], old)

    def _text(self, path: str, drafted: dict[str, DraftFile]) -> str | None:
        return drafted[path].text if path in drafted else self._read(path).text

    def _without(self, path: str, drafted: dict[str, DraftFile]) -> DraftFile:
        """The deletion of a file."""
        return DraftFile(path, None, drafted[path].base if path in drafted else self._read(path).digest)

    def _read(self, path: str) -> files.ProjectFile:
        if (self.root / path).is_symlink():
            return files.ProjectFile(None, None)
        return read_file(self.root, path)

    def _keep(self, changed: list[DraftFile], drafted: dict[str, DraftFile]) -> None:
        """A file that is as the project has it is no change."""
        unchanged = [each.path for each in changed if each.text == self._read(each.path).text]
        kept = [each for each in changed if each.path not in unchanged]
        if len({*drafted, *(each.path for each in kept)}.difference(unchanged)) > MOST_FILES:
            raise UsageError(f"a draft has at most {MOST_FILES} files", remedy="Apply or discard some.")
        self.store.save(kept, unchanged)


def _change_of(file: DraftFile) -> str:
    if file.text is None:
        return "deleted"
    return "new" if file.base is None else "changed"


def _plain(text: str | None) -> str | None:
    """Text as a project's file is read: with one kind of line end, and no byte order mark."""
    if text is None:
        return None
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UsageError("the text has half of a character") from None
    if size > MAX_FILE_BYTES or "\0" in text:
        raise UsageError(f"a file is text of up to {MAX_FILE_BYTES >> 20} MiB")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
