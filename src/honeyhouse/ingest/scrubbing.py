"""Taking erased people's records out of a raw file: out of each delivery, and out of what is stored."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from honeyhouse.ingest import blanks, containers, identity, json_documents, lines
from honeyhouse.ingest.containers import Container
from honeyhouse.ingest.finding import Found, find
from honeyhouse.ingest.parsing import blaming
from honeyhouse.ingest.reader import RecordReader
from honeyhouse.ingest.store import RawStore
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.files import RawFile


def scrubbed(
    store: RawStore, source: Source, erased: Erased, file: RawFile, records: blanks.Records
) -> RawFile:
    """A file's entry, with a new copy in the spool that lacks some records."""
    descriptor = source.descriptor
    with (
        store.open(file.stored_as) as stream,
        store.spooling(source.name, like=file.stored_as) as (key, copy),
        blaming(file),
    ):
        container = containers.container_of(stream, descriptor)
        codec = blanks.exact_codec(descriptor.encoding, containers.start_of(stream))
        if container is Container.LINES:
            blanks.blank_lines(stream, copy, codec, records)
        elif container is Container.JSON_DOCUMENT:
            with store.open(file.stored_as) as again:
                json_documents.blank(
                    stream, again, copy, codec, descriptor.records, records.keys(), erased.is_in
                )
        elif container is Container.PARQUET:
            from honeyhouse.ingest import parquet

            with containers.seekable(stream) as whole:
                parquet.blank(whole, copy, records.keys())
        else:
            from honeyhouse.ingest import workbooks

            with containers.seekable(stream) as whole:
                has_table = containers.has_header(descriptor)
                workbooks.blank(whole, copy, descriptor.sheet, has_table, records.keys(), erased.is_in)
    content = identity.measure_against(store, key, ())
    if container is Container.LINES:
        file = identity.also_known_as(file, content)
    return replace(file, stored_as=key, stored=content.whole)


def find_in_deliveries(
    store: RawStore, source: Source, erased: Erased, new: Mapping[int, RawFile], known: Iterable[RawFile]
) -> dict[int, Found]:
    """What is to go from those of some spooled files that have any. `known` are the loaded files."""
    if not (new and erased):
        return {}
    found = find(store, source, erased, list(new.values())) if source.descriptor.marks else {}
    for old in (each for each in known if each.stored):
        for id_, file in new.items():
            shared = set(old.stages).intersection(file.stages)
            if shared and (again := _blank_records(store, source, old, max(shared).length)):
                each = found.setdefault(id_, Found())
                # A record that ended the old file may have gained lines since.
                each.records = {**again, **each.records}
    return found


def has_its_erased(
    store: RawStore, source: Source, erased: Erased, file: RawFile, content: identity.Content
) -> bool:
    """Whether some content, which is shorter than a file, has erased people's records where the file had."""
    length = content.whole.length
    delivered = replace(file, stored_as=content.key)
    with store.open(content.key) as stream:
        whole_lines, _ = RecordReader(source.descriptor).count_lines(stream)
    # Whose a line that is cut off would have been cannot be told.
    blank = {number for number in _blank_records(store, source, file, file.length) if number <= whole_lines}
    if not (blank and source.descriptor.marks):
        return True
    theirs = find(store, source, erased, [delivered]).get(file.id, Found()).records
    return blank <= {*theirs, *_blank_records(store, source, delivered, length)}


def _blank_records(store: RawStore, source: Source, file: RawFile, length: int) -> dict[int, list[int]]:
    """The records that were erased from a file's first bytes. They stay so, whatever is marked now."""
    records: dict[int, list[int]] = {}
    later: list[int] = []
    if not store.is_intact(file):
        return records
    with store.open(file.stored_as, length) as stream:
        if containers.container_of(stream, source.descriptor) is not Container.LINES:
            return records
        for block in lines.blocks(stream, source.descriptor.encoding):
            # A line that was cut off may turn out to be someone else's.
            if block.unended or not (blanks.FIRST in block.text or blanks.LATER in block.text):
                continue
            for number, line in enumerate(block.text.split("\n"), block.first):
                if blanks.is_blank(line) and line.startswith(blanks.FIRST):
                    records[number] = later = []
                elif blanks.is_blank(line):
                    later.append(number)
    return records
