"""Loading: which of some files are new, which are refused, and what each one added."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from honeyhouse.building.step import RunContext
from honeyhouse.descriptors.times import lacks_date, lacks_year
from honeyhouse.errors import LoadError, UsageError
from honeyhouse.ingest import cursors, identity, keys, mending, scrubbing
from honeyhouse.ingest.change import Files, SourceChange
from honeyhouse.ingest.lookalikes import Lookalikes
from honeyhouse.ingest.parse_rules import refusal
from honeyhouse.ingest.parsing import Count, Parser, UnreadableFile, blaming
from honeyhouse.ingest.refresh import change_files
from honeyhouse.ingest.screening import Screen
from honeyhouse.ingest.store import STDIN, DamagedFile, RawStore
from honeyhouse.ingest.warnings import repeats_warning, warn_once
from honeyhouse.periods import Grain, Period, parse_period, utc_now
from honeyhouse.project.files import files_in
from honeyhouse.project.kinds.source import Source
from honeyhouse.state.erased import Erased
from honeyhouse.state.erasures import Erasures
from honeyhouse.state.files import RawFile

_NAMES_KEPT = 20


@dataclass(frozen=True)
class Options:
    """What a load is told of its files.

    With `only_its_date` or `only_its_origin`, `replace` spares the files of other dates or origins.
    """

    date: Period | None = None
    origin: str = ""
    replace: bool = False
    only_its_date: bool = False
    only_its_origin: bool = False


@dataclass
class Delivery:
    """One file of a load, and what came of it. The counts are of what it added."""

    path: str
    key: str = ""
    rows: int = 0
    rejects: int = 0
    skipped: int = 0
    erased: int = 0
    garbled: int = 0
    examples: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    known_as: str | None = None
    error: LoadError | None = None

    @cached_property
    def name(self) -> str:
        """The file's name, without its folder."""
        return "stdin" if self.path == STDIN else os.fsencode(Path(self.path).name).decode(errors="replace")


def expand(paths: Iterable[str]) -> Iterator[str]:
    """Files, and those within folders, but for the names that Hive too ignores."""
    for path in paths:
        if path != STDIN and Path(path).is_dir():
            yield from map(str, files_in(Path(path)))
        elif path == STDIN or Path(path).exists():
            yield path
        else:
            raise LoadError("there is no such file", file=path)


def load(
    context: RunContext,
    store: RawStore,
    source: Source,
    paths: list[str],
    options: Options,
    on_progress: Callable[[int, int], None],
) -> list[Delivery]:
    """Load the files that can be. `on_progress` hears of the bytes parsed, and of all to parse."""
    if source.table.grain is Grain.NONE and not (
        lacks_date(source.descriptor) or lacks_year(source.descriptor)
    ):
        options = replace(options, date=None)
    if source.descriptor.files_are_snapshots and not options.replace:
        # Where rows take the date of their load, each period keeps its own snapshot.
        is_by_date = source.table.grain is not Grain.NONE and (
            lacks_date(source.descriptor) or not source.descriptor.has_own_dates
        )
        options = replace(options, replace=True, only_its_date=is_by_date, only_its_origin=True)
    if len(options.origin) > 191 or options.origin == "*":
        raise UsageError("an origin is a name of up to 191 characters, other than *")
    deliveries = [Delivery(path) for path in expand(paths)]
    if not deliveries:
        raise LoadError("there are no files to load in it", file=paths[0])
    for delivery in deliveries:
        try:
            delivery.key = store.spool(source.name, delivery.path)
        except LoadError as error:
            delivery.error = error.at(delivery.path)
    loading = _Load(context, store, source, deliveries, options, on_progress)
    while True:
        try:
            change_files(context, store, source, loading.decide, takes_files_away=options.replace)
        except DamagedFile as error:
            if not loading.mend(error.raw_file):
                raise
        else:
            warn_once(deliveries)
            return deliveries


@dataclass
class _Load:
    """Works out what some deliveries change in a source's files, and notes in each what came of it."""

    context: RunContext
    store: RawStore
    source: Source
    deliveries: list[Delivery]
    options: Options
    on_progress: Callable[[int, int], None]

    def decide(self, before: dict[int, RawFile]) -> SourceChange | None:
        """All files are parsed together. If one is refused, the rest are parsed again without it."""
        erased = Erasures(self.context.ledger.database).erased()
        self._redact_names(erased)
        while True:
            after, brought = self._merge(before)
            if self.options.replace and any(each.error for each in self.deliveries):
                self._withdraw()
                return None
            if after == before:
                return None
            try:
                change = self._parsed_without_erased(erased, before, after, brought)
            except UnreadableFile as error:
                if error.file_id not in brought:
                    raise
                error.file = brought[error.file_id].path
                brought[error.file_id].error = error
            else:
                for id_ in brought.keys() & change.counts.keys():
                    self._judge(brought[id_], change.after[id_], before.get(id_), change.counts[id_])
                if not any(each.error for each in brought.values()):
                    self._warn_of_repeats(before, change.after, brought)
                    return change
            self.context.engine.discard()

    def _redact_names(self, erased: Erased) -> None:
        """A file may be named for its person. A pull sees to its own file's name, which is its cursor."""
        if erased and self.source.descriptor.marks:
            for delivery in self.deliveries:
                if not (self.source.database and cursors.has_cursor(delivery.name)):
                    delivery.name = erased.redacted_name(delivery.name)

    def _parsed_without_erased(
        self, erased: Erased, before: Files, after: Files, brought: Mapping[int, Delivery]
    ) -> SourceChange:
        screen = Screen(self.store, self.source, erased, before)
        new = {id_: after[id_] for id_ in brought}
        searched = screen.before_parsing(new)
        files = {**after, **self._scrubbed(erased, searched, before, brought)}
        change = self._parsed(before, files, brought, screen)
        others = {id_: file for id_, file in new.items() if id_ not in searched}
        if clean := self._scrubbed(erased, screen.after_parsing(others, change), before, brought):
            self.context.engine.discard()
            change = self._parsed(before, files | clean, brought, screen)
        return change

    def _parsed(self, before: Files, after: Files, brought: Iterable[int], screen: Screen) -> SourceChange:
        if self.source.database and self.source.database.key:
            after = keys.without_old_rows(
                self.store, self.source.name, after, self.source.database.key_columns
            )
        parser = replace(self._parser(after, brought), on_skipped=screen.hear_skipped)
        change = SourceChange(self.context, parser, before, dict(after))
        change.parse_new()
        return change

    def _scrubbed(
        self, erased: Erased, new: Files, before: Files, brought: Mapping[int, Delivery]
    ) -> dict[int, RawFile]:
        """Those of some files that have erased people's records, without them."""
        clean = {}
        found = scrubbing.find_in_deliveries(self.store, self.source, erased, new, before.values())
        for id_, each in found.items():
            # In a file of another format, every line is a reject, and any may hold a number that was erased.
            # It is judged as it came, so that it is refused, and its lines are not overwritten.
            count = each.count
            as_it_came = replace(new[id_], rows_in=count.rows_in, rejects=count.rejects, erased=count.erased)
            if error := refusal(self.source, as_it_came, count, brought[id_].path):
                with blaming(as_it_came):
                    raise error
            clean[id_] = scrubbing.scrubbed(self.store, self.source, erased, new[id_], each.records)
        return clean

    def _has_its_erased(self, file: RawFile, content: identity.Content) -> bool:
        erased = Erasures(self.context.ledger.database).erased()
        return scrubbing.has_its_erased(self.store, self.source, erased, file, content)

    def _withdraw(self) -> None:
        """Files that replace others are taken all or none, so the sound ones have added nothing either."""
        for at, delivery in enumerate(self.deliveries):
            if not delivery.error:
                warning = "it is not loaded, since the files of one snapshot are taken all or none"
                warnings = [warning] if self.options.only_its_origin else []
                self.deliveries[at] = Delivery(delivery.path, delivery.key, warnings=warnings)

    def _warn_of_repeats(self, before: Files, after: Files, brought: Mapping[int, Delivery]) -> None:
        """An edited copy of a file is a new file, and its rows would stand beside the old ones."""
        if self.options.replace or self.source.database:
            return
        by_name = defaultdict(list)
        for each in before.values():
            if each.stored_as:
                for name in each.names:
                    by_name[name].append(each)
        for id_, delivery in brought.items():
            file = after[id_]
            namesakes = identity.comparable_files(by_name[delivery.name], file.origin, file.date)
            is_new = id_ not in before and file.skip < file.length / 2
            if (
                is_new
                and namesakes
                and (warning := repeats_warning(self.store, self.source, file, namesakes[-1]))
            ):
                delivery.warnings.append(warning)

    def mend(self, damaged: RawFile) -> bool:
        """Store a damaged file's copy anew, if one of the deliveries has its content."""
        for delivery in self.deliveries:
            if not delivery.error and mending.has_content(self.store, delivery.key, damaged):
                parser = self._parser({}, ())
                return mending.mend(self.context, self.store, parser, damaged, delivery.key, delivery.path)
        return False

    def _parser(self, after: Mapping[int, RawFile], brought: Iterable[int]) -> Parser:
        done = 0
        total = sum(after[id_].length for id_ in brought)

        def on_bytes(more: int) -> None:
            nonlocal done
            done = min(done + more, total)
            self.on_progress(done, total)

        return Parser(self.source, self.context.engine, self.store.open_checked, on_bytes)

    def _merge(self, before: dict[int, RawFile]) -> tuple[dict[int, RawFile], dict[int, Delivery]]:
        """The files as they will be, and for each that is new or longer, the delivery behind it."""
        dates = set(map(self._date, self.deliveries))
        after = {id_: file for id_, file in before.items() if not self._replaces(file, dates)}
        brought: dict[int, Delivery] = {}
        lookalikes = Lookalikes(self.store, before.values())
        next_id = max(before, default=0) + 1
        for delivery in (each for each in self.deliveries if not each.error):
            try:
                alike = lookalikes.of(delivery.key)
                files = (after[id_] for id_ in alike if id_ in after)
                known = identity.comparable_files(files, self.options.origin, self._date(delivery))
                content = identity.measure_against(self.store, delivery.key, known)
            except LoadError as error:
                delivery.error = error.at(delivery.path)
                continue
            delivery.known_as = None
            if file := identity.holder(self.store, content, known, self._has_its_erased):
                if content.whole in file.wholes:
                    self._require_intact(file)
                after[file.id] = identity.with_stage(file, content.whole)
                lookalikes.add(after[file.id])
                delivery.known_as = file.name
                continue
            # A file that is only a header begins many others, and none of them is that file grown.
            known = [each for each in known if each.gave_records or each.id in brought]
            file = self._register(delivery, content, known, next_id)
            replaced = (before[id_] for id_ in alike if id_ in before)
            if same := self.options.replace and self._identical(replaced, file):
                self._require_intact(same)
                after[same.id] = same
                delivery.known_as = same.name
                continue
            if file.id in brought:
                brought[file.id].known_as = delivery.name
            after[file.id] = file
            brought[file.id] = delivery
            lookalikes.add(file)
            next_id = max(next_id, file.id + 1)
        return dict(sorted(after.items())), brought

    def _replaces(self, file: RawFile, dates: set[str]) -> bool:
        """Whether a loaded file gives way to the deliveries, which are of these dates."""
        is_spared = (self.options.only_its_date and file.date not in dates) or (
            self.options.only_its_origin and file.origin != self.options.origin
        )
        return self.options.replace and not is_spared

    def _require_intact(self, file: RawFile) -> None:
        """A file that is delivered again is the chance to mend its copy, which `load` does on this error."""
        if not self.store.is_intact(file):
            raise DamagedFile(file)

    def _date(self, delivery: Delivery) -> str:
        if self.options.date:
            return self.options.date.key
        try:
            return parse_period(self.source.descriptor.date_in(delivery.path) or "").key
        except UsageError:
            return ""  # If its rows need a date, they say so.

    def _identical(self, files: Iterable[RawFile], new: RawFile) -> RawFile | None:
        same = (
            each
            for each in identity.comparable_files(files, new.origin, new.date)
            if new.stages[-1] in each.wholes
        )
        return next((each for each in same if not (each.skip or new.skip)), None)

    def _register(
        self, delivery: Delivery, content: identity.Content, known: list[RawFile], new_id: int
    ) -> RawFile:
        shared = identity.shared_stages(content, known)
        old = identity.outgrown(content, known)
        stages = (*shared, content.whole)
        skip = shared[-1].length if shared else 0
        if old and old.length == skip:
            names = (*(name for name in old.names if name != delivery.name), delivery.name)[-_NAMES_KEPT:]
            had_marks = (old.marks, *old.other_marks)
            return replace(
                old,
                names=names,
                stored_as=delivery.key,
                stored=None,
                stages=(*sorted({*old.stages, *shared}), content.whole),
                marks=content.marks,
                other_marks=tuple(each for each in had_marks if each != content.marks[: len(each)]),
                loaded_at=utc_now(),
            )
        return RawFile(
            new_id,
            self.options.origin,
            self._date(delivery),
            (delivery.name,),
            delivery.key,
            stages,
            content.marks,
            utc_now(),
            skip,
        )

    def _judge(self, delivery: Delivery, file: RawFile, old: RawFile | None, count: Count) -> None:
        delivery.rows = file.rows - (old.rows if old else 0)
        delivery.rejects = count.rejects
        delivery.erased = file.erased - (old.erased if old else 0)
        if old and file.stored:
            # All of it was parsed again, and not only what it has gained.
            delivery.rejects = max(file.rejects - old.rejects, 0)
        delivery.skipped = file.skipped - (old.skipped if old else 0)
        delivery.garbled = count.garbled
        delivery.examples = count.examples
        delivery.warnings = list(count.warnings)
        delivery.error = refusal(self.source, file, count, delivery.path)
