"""Taking a file back, with all that any delivery of it added."""

from __future__ import annotations

from pathlib import Path

from honeyhouse.building.step import RunContext
from honeyhouse.errors import LoadError, suggest
from honeyhouse.ingest import identity
from honeyhouse.ingest.change import SourceChange
from honeyhouse.ingest.parsing import Parser
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.store import RawStore
from honeyhouse.periods import Period
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.files import RawFile


def unload(
    context: RunContext,
    store: RawStore,
    source: Source,
    path: str,
    *,
    origin: str | None,
    date: Period | None,
    dry_run: bool,
) -> RawFile:
    """Take a file's rows out of a source, and return its entry.

    `path` is the file itself, or if that is gone, the name or the `#number` that it was loaded under.
    """

    def find(files: dict[int, RawFile]) -> RawFile:
        known = [
            each
            for each in files.values()
            if origin in (None, each.origin) and (not date or date.key == each.date)
        ]
        return _find(store, source, path, known)

    if dry_run:
        return find(context.ledger.files.of(source.name))
    found: list[RawFile] = []

    def decide(before: dict[int, RawFile]) -> SourceChange:
        found.append(find(before))
        after = identity.with_skips({id_: file for id_, file in before.items() if id_ != found[0].id})
        change = SourceChange(context, Parser(source, context.engine, store.open_checked), before, after)
        change.parse_new()
        return change

    change_files(context, store, source, decide, takes_files_away=True)
    return found[0]


def _find(store: RawStore, source: Source, path: str, known: list[RawFile]) -> RawFile:
    named = [file for file in known if Path(path).name in file.names or path == f"#{file.id}"]
    matches = named
    if Path(path).is_file():
        content = identity.measure_against(store, store.spool(source.name, path), known)
        matches = _with_content(store, content, known)
    if len(matches) == 1:
        return matches[0]
    if matches or named:
        cause = (
            "it could be any of several loaded files"
            if matches
            else f"{source.name} has files of this name, but none with this content"
        )
        choices = "; ".join(map(_described, (matches or named)[-10:]))
        raise LoadError(cause, file=path, remedy=f"Give a number in place of the name: {choices}.")
    raise LoadError(
        f"it was not loaded into {source.name}",
        file=path,
        remedy=suggest(Path(path).name, {file.name for file in known}),
    )


def _with_content(store: RawStore, content: identity.Content, known: list[RawFile]) -> list[RawFile]:
    """The files that equal some content, or else those that begin with it, or else one that it outgrew."""
    if exact := [file for file in known if content.whole in file.wholes]:
        return exact
    if within := [file for file in known if identity.holder(store, content, [file])]:
        return within
    outgrown = identity.outgrown(content, (file for file in known if file.gave_records))
    return [outgrown] if outgrown else []


def _described(file: RawFile) -> str:
    facts = (file.origin, file.date, f"{file.rows:,} rows", f"loaded {file.loaded_at:%Y-%m-%d %H:%M} UTC")
    return f"'#{file.id}' ({', '.join(filter(None, facts))})"
