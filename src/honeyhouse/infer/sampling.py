"""The start of a file as plain lines, whatever holds them or wraps them."""

from __future__ import annotations

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from honeyhouse.errors import LoadError
from honeyhouse.infer.stamped import LEVEL
from honeyhouse.ingest import containers, json_documents, lines
from honeyhouse.ingest.containers import Container
from honeyhouse.ingest.lines import Block
from honeyhouse.ingest.wrappers import WRAPPERS, Unwrapped

# Types are guessed from this many blocks of the file, of 4 MiB each.
_BLOCKS = 2
# An object whose first list of objects follows a few plain members, as an API's answer does.
_PLAIN_MEMBER = r'"[^"]*"\s*:(?:[^"\[{,]+|\s*"[^"]*"\s*|\s*\{[^{}\[]*\}\s*),\s*'
_LIST_IN_OBJECT = re.compile(rf'[\ufeff\s]*\{{\s*(?:{_PLAIN_MEMBER})*"([^"\\]+)"\s*:\s*\[\s*\{{')


@dataclass
class FileSample:
    """`text` is the start of the file, as lines. `lines` are those that are not blank, unwrapped.

    `version_keys` are what a version needs to find these lines in the file, such as its `sheet`.
    """

    text: str
    lines: list[str]
    is_sheet: bool = False
    version_keys: dict[str, Any] = field(default_factory=dict)
    wrapper: str | None = None
    unwrapped: list[Unwrapped] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def sample_of(stream: IO[bytes], container: Container, encoding: str, sheet: str | None) -> FileSample:
    """The start of a file that is no Parquet file."""
    doubts: list[str] = []
    if container is Container.WORKBOOK:
        from honeyhouse.ingest import workbooks

        with containers.seekable(stream) as file:
            found = _sample(workbooks.blocks(file, sheet, _has_table, doubts.append), encoding)
        found.is_sheet = True
        found.version_keys = {"sheet": sheet} if sheet else {}
        found.doubts = [f"{each}.".replace('with "sheet"', "with --sheet") for each in doubts]
        return found
    start = containers.start_of(stream).decode(encoding, "ignore")
    if key := _list_key(start):
        return _of_document(stream, encoding, key)
    is_document = json_documents.is_document(start)
    found = (
        _of_document(stream, encoding) if is_document else _sample(lines.blocks(stream, encoding), encoding)
    )
    if key := _only_list_key(found.lines):
        return _of_document(io.BytesIO(found.text.encode()), "utf-8", key)
    if is_document:
        return found
    for name, unwrap in WRAPPERS.items():
        inner = [each for line in found.lines if (each := unwrap(line))]
        if _is_wrapped(name, inner, found.lines):
            found.wrapper = name
            found.unwrapped = inner
            found.lines = [each.line for each in inner if each.line.strip() and not each.goes_on] or ["-"]
            break
    return found


def _of_document(stream: IO[bytes], encoding: str, key: str | None = None) -> FileSample:
    """The start of a JSON document, whose records may be the list at a key."""
    doubts: list[str] = []
    found = _sample(json_documents.blocks(stream, encoding, key, doubts.append), encoding)
    found.doubts = [f"{each}." for each in doubts]
    if key:
        found.version_keys = {"records": key}
        found.doubts.append(f'the rows are taken from the list "{key}". For one row, remove "records".')
        found.text = wrapped_in_list(key, found.lines)
    return found


def _only_list_key(records: Sequence[str]) -> str | None:
    """The key of the one list of several objects in a file that has turned out to be one object."""
    if len(records) > 1 or not records[0].lstrip().startswith("{"):
        return None
    try:
        members = json.loads(records[0])
    except (ValueError, RecursionError):
        return None
    lists = {key: value for key, value in members.items() if isinstance(value, list) and len(value) > 1}
    keys = [key for key, items in lists.items() if all(isinstance(item, dict) for item in items)]
    return keys[0] if len(keys) == 1 else None


def wrapped_in_list(key: str, records: Sequence[str]) -> str:
    """JSON records, as the list that one object has at a key."""
    return f"{{{json.dumps(key, ensure_ascii=False)}: [{', '.join(records)}]}}"


def wrapped(sample: FileSample, record: str) -> str:
    """A record as the sample's wrapper would write it, at a time and from a container that are made up."""
    time = "2001-01-01T01:01:01Z"
    first = sample.unwrapped[0]
    stamp = f"{time} " if first.time else ""
    if sample.wrapper == "docker":
        entries = ({"log": f"{line}\n", "stream": "stdout", "time": time} for line in record.split("\n"))
        return "\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    if sample.wrapper == "compose":
        start = f"app-1  | {stamp}"
    else:
        start = f"[pod/app/app] {stamp}" if first.container else f"{stamp}stdout F "
    return "\n".join(start + line for line in record.split("\n"))


def _has_table(head: list[str]) -> bool:
    """Whether a sheet's first rows are more than a cover or some notes."""
    return sum(sum(map(bool, row)) > 1 for row in csv.reader(head)) > 1


def _sample(blocks: Iterable[Block], encoding: str) -> FileSample:
    text = "\n".join(block.text for block in itertools.islice(blocks, _BLOCKS) if not block.overlong)
    if not (present := [line for line in text.split("\n") if line.strip()]):
        raise LoadError("it is empty")
    if text.count("\ufffd") + text.count("\0") > len(present) / 10:
        raise LoadError(
            f"it is not {encoding} text",
            remedy="Name its encoding, as in --encoding gbk or --encoding utf-16.",
        )
    return FileSample(f"{text}\n", present)


def _list_key(start: str) -> str | None:
    """The key of the records in a file that is one object. If another object follows, each is a record."""
    found = _LIST_IN_OBJECT.match(start)
    if not found or re.search(r"\}\s*\n\{", start):
        return None
    is_first = not re.search(r":", start[: found.start(1)])
    return (
        found[1]
        if is_first or found[1].lower() in ("data", "items", "results", "records", "rows", "value")
        else None
    )


def _is_wrapped(name: str, inner: Sequence[Unwrapped], outer: Sequence[str]) -> bool:
    if len(inner) <= len(outer) / 2:
        return False
    if name != "compose":
        return True
    # Compose calls a container web-1 or web_1. A table's first column, or a log's level, is no such name.
    return all(re.search(r"[A-Za-z].*[-_]\d+$", each.container) for each in inner) or _is_padded(inner, outer)


def _is_padded(inner: Sequence[Unwrapped], outer: Sequence[str]) -> bool:
    """Whether a few names stand before the bars, with Compose's two spaces, and no bar follows."""
    has_gap = sum("  | " in line or "  |\x1b" in line for line in outer) >= len(inner)
    has_columns = sum(" | " in each.line for each in inner) > len(inner) / 2
    is_level = any(re.fullmatch(LEVEL, each.container) for each in inner)
    return (
        has_gap
        and not has_columns
        and not is_level
        and len({each.container for each in inner}) <= len(inner) / 2
    )
