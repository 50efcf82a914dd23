"""The one reader: it frames a file's lines into records, and counts the lines that it skips."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from honeyhouse.descriptors.formats.delimited import ZEEK_FIELDS
from honeyhouse.descriptors.model import Descriptor
from honeyhouse.descriptors.records import Fit, Layout
from honeyhouse.descriptors.times import LEADING_TIME
from honeyhouse.ingest import blanks, containers, layout, lines, quoted
from honeyhouse.ingest.containers import Container
from honeyhouse.ingest.layout import Arrangement
from honeyhouse.ingest.lines import MAX_LINE_CHARACTERS, MAX_RECORD_LINES, Block
from honeyhouse.ingest.wrappers import Unwrapper

MAX_JSON_NESTING = 200
_JSON_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[][{}]')
# A stack trace may name a time. Lines that each have a clock near their start are a log's records.
_LINES_WITH_CLOCKS = r"(?:\n(?=\S[^\n]{0,80}?\d\d:\d\d:\d\d)[^\n]*+){3}"
_LATER_LINE_WITH_TIME = re.compile(f"\n{LEADING_TIME}|{_LINES_WITH_CLOCKS}")
_ESCAPE = re.compile(r"\\(?!N)")
_FRAME = pa.schema(
    [
        ("line_no", pa.int64()),
        ("line", pa.string()),
        ("cells", pa.list_(pa.string())),
        ("problem", pa.string()),
    ]
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class _Record(NamedTuple):
    """One record, from the line on which it starts. `descriptors.records` describes the columns."""

    line_no: int
    line: str
    cells: list[str] | None = None
    problem: str | None = None


def _head(first_lines: list[str]) -> list[str]:
    """The lines that a layout is worked out from. An erased record tells nothing of it."""
    return ["" if blanks.is_blank(line) else line for line in first_lines]


@dataclass
class RecordReader:
    """Reads the records of a file that end after line `after`, and start by line `until`.

    Afterwards, `first` is the line on which the first of them starts, `skipped` counts the blank,
    comment and header lines among them, and `garbled` the lines with bytes that did not decode.
    `erased` counts the records that were overwritten, and `warnings` say what else its owner should know.
    `on_skipped` hears of each skipped line but the header, with its number.
    """

    descriptor: Descriptor
    after: int = 0
    until: float = float("inf")
    first: int | None = None
    skipped: int = 0
    garbled: int = 0
    erased: int = 0
    warnings: list[str] = field(default_factory=list)
    on_skipped: Callable[[int, str], None] = lambda *_: None

    def __post_init__(self) -> None:
        versions = self.descriptor.sources.values()
        self._skip_lines = max(version.skip_lines for version in versions)
        self._has_json = any(version.format.is_json for version in versions)
        self._has_json |= any(
            f.type == "custom" and f.data_type != "nginx_url" for v in versions for f in v.ref
        )
        self._has_comments = all(version.format.has_comments(version) for version in versions)
        self._directive = re.compile("|".join({version.format.directive for version in versions}))
        self._header_marks = tuple({mark for version in versions for mark in version.format.header_marks})
        self._arrangement = Arrangement()
        self._arrange = layout.arrange
        self._unwrapper = Unwrapper(self.descriptor.wrapper, self._warn) if self.descriptor.wrapper else None

    def read(self, stream: IO[bytes]) -> Iterator[tuple[Layout, pa.RecordBatch]]:
        """Batches of `line_no`, `line`, `cells` and `problem`, each with the layout that it has."""
        container = containers.container_of(stream, self.descriptor)
        if container is Container.PARQUET:
            batches = self._rows(stream)
        else:
            batches = self._framed(self._blocks(stream, container))
        for found, batch in batches:
            if unread := [name for _, fit in found if isinstance(fit, Fit) for name in fit.unread]:
                names = ", ".join(dict.fromkeys(unread))
                self._warn(f"these columns are left out, since the descriptor has no field for them: {names}")
            if self._unwrapper and container is Container.LINES:
                batch = batch.set_column(
                    1, "line", self._unwrapper.with_parts(batch["line_no"], batch["line"])
                )
            yield found, batch

    def count_lines(self, stream: IO[bytes]) -> tuple[int, bool]:
        """How many whole lines there are, and whether a last one without a line end follows."""
        container = containers.container_of(stream, self.descriptor)
        return lines.count(containers.blocks(stream, container, self.descriptor, self._warn))

    def layout_of(self, stream: IO[bytes]) -> Layout:
        """The layout that a file of lines has at its start."""
        first = next(self._blocks(stream, containers.container_of(stream, self.descriptor)), None)
        return self._arrangement_of(first).layout if first else ()

    def pieces_of(self, number: int) -> Sequence[int]:
        """The earlier lines that a wrapper cut off a long one, once that has been read."""
        return self._unwrapper.earlier_pieces.get(number, ()) if self._unwrapper else ()

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _blocks(self, stream: IO[bytes], container: Container) -> Iterator[Block]:
        if container is Container.WORKBOOK:
            self._arrange = layout.of_sheet
            # A sheet's rows are records, however the log's own lines are framed.
            self.descriptor = self.descriptor.model_copy(update={"record_start": None})
        blocks = containers.blocks(stream, container, self.descriptor, self._warn)
        return self._unwrapper.blocks(blocks) if self._unwrapper and container is Container.LINES else blocks

    def _rows(self, stream: IO[bytes]) -> Iterator[tuple[Layout, pa.RecordBatch]]:
        """The rows of a Parquet file, numbered as lines are. It never grows, so all are wanted."""
        from honeyhouse.ingest import parquet

        self.first = 1
        with containers.seekable(stream) as file:
            numbering = parquet.Numbering(file)
            self.erased = len(numbering.erased)
            for found, texts, cells in parquet.records(file, self.descriptor):
                numbers = numbering.next(len(texts))
                yield (
                    found,
                    pa.record_batch(
                        [numbers, texts, cells, pa.nulls(len(texts), pa.string())], schema=_FRAME
                    ),
                )

    def _framed(self, blocks: Iterable[Block]) -> Iterator[tuple[Layout, pa.RecordBatch]]:
        held: list[str] = []  # the lines, from number `start`, of a record that may go on
        start = 1
        for block in itertools.chain(blocks, [None]):
            if block and block.first == 1:
                self._arrangement = self._arrangement_of(block)
            if block and "\ufffd" in block.text and block.last > self.after:
                self.garbled += pc.sum(
                    pc.match_substring(block.lines[max(self.after + 1 - block.first, 0) :], "\ufffd")
                ).as_py()
            if held and (block is None or block.overlong):
                yield from self._batches(self._slowly(start, held, is_last=True))
            if block is None or block.first - len(held) > self.until:
                return
            start = block.first - len(held)
            if block.overlong:
                if self._wanted(start, start):
                    yield from self._batches([_Record(start, block.text, problem=lines.OVERLONG)])
            elif held or (cells := self._cells(block)) is None:
                held += block.text.split("\n")
                yield from self._batches(self._slowly(start, held, is_last=False))
                start = block.last + 1 - len(held)
            else:
                yield from self._quickly(block, cells)

    def _arrangement_of(self, first: Block) -> Arrangement:
        return self._arrange(
            self.descriptor, _head(first.lines[: layout.HEAD_LINES].to_pylist()), self._skip_lines
        )

    def _wanted(self, first: int, last: int) -> bool:
        return last > self.after and first <= self.until

    def _cells(self, block: Block) -> pa.Array | None:
        """The `cells` of a block's lines, or None if they must be framed one by one."""
        arrangement = self._arrangement
        if self.descriptor.record_start or self._has_new_header(block):
            return None
        if arrangement.is_lined_up or (arrangement.is_escaped and _ESCAPE.search(block.text)):
            return None
        if not (arrangement.csv_separator and '"' in block.text):
            return pa.nulls(len(block.lines), _FRAME.types[2])
        is_padded = any(fit.padded for fit in arrangement.fits)
        return None if is_padded else quoted.cells_of(block.lines, arrangement.csv_separator)

    def _has_new_header(self, block: Block) -> bool:
        # One character is found much faster than a word.
        if any(mark[0] in block.text and mark in block.text for mark in self._header_marks):
            return True
        starts = ['"', *(case(name) for name in self._arrangement.names for case in (str.lower, str.upper))]
        if not (self._arrangement.header_start and any(map(block.may_have_start, starts))):
            return False
        candidates = block.lines.filter(pc.match_substring_regex(block.lines, self._arrangement.header_start))
        return any(map(self._is_header, pc.unique(candidates).to_pylist()))

    def _is_header(self, line: str) -> bool:
        """Whether a line is a header, other than the one that holds now."""
        if line.startswith(self._header_marks):
            return line != self._arrangement.header
        return self._arrangement.is_other_header(line)

    def _quickly(self, block: Block, cells: pa.Array) -> Iterator[tuple[Layout, pa.RecordBatch]]:
        """A block in which each line is a record. Only lines that look unusual are seen by Python."""
        low = max(self.after + 1, block.first)
        high = int(min(self.until, block.last))
        if low > high:
            return
        texts = block.lines.slice(low - block.first, high - low + 1)
        numbers = pa.arange(low, high + 1)
        unusual = pc.indices_nonzero(self._unusual(block, texts, numbers))
        skip = []
        problems = {}
        for at, line in zip(unusual.to_pylist(), texts.take(unusual).to_pylist(), strict=True):
            if self._is_skipped(low + at, line):
                skip.append(low + at)
                self._pass_over(low + at, line)
            elif problem := self._problem(line):
                problems[at] = problem
        found = (
            pa.array(map(problems.get, range(len(texts))), pa.string())
            if problems
            else pa.nulls(len(texts), pa.string())
        )
        cells = cells.slice(low - block.first, len(texts))
        batch = pa.record_batch([numbers, texts, cells, found], schema=_FRAME)
        if skip:
            batch = batch.filter(pc.invert(pc.is_in(numbers, pa.array(skip))))
        if len(batch):
            self.first = self.first or batch["line_no"][0].as_py()
            yield self._arrangement.layout, batch

    def _unusual(self, block: Block, texts: pa.Array, numbers: pa.Array) -> pa.Array:
        """A mask that has every line which may be skipped, or may have a problem."""
        arrangement = self._arrangement
        mask = pc.or_(pc.equal(pc.binary_length(texts), 0), pc.utf8_is_space(texts))
        mask = pc.or_(mask, pc.less_equal(numbers, max([self._skip_lines, *arrangement.titles])))
        starts = {"#", blanks.FIRST, blanks.LATER}
        for fit in arrangement.fits:
            starts.update([fit.separator, " ", '""'])
        for start in filter(block.may_have_start, starts):
            mask = pc.or_(mask, pc.starts_with(texts, start))
        if arrangement.header and block.may_have_start(arrangement.header):
            mask = pc.or_(mask, pc.equal(texts, arrangement.header))
        if self._has_json and pc.max(pc.binary_length(texts)).as_py() > MAX_JSON_NESTING:
            opened = pc.add(pc.count_substring(texts, "["), pc.count_substring(texts, "{"))
            mask = pc.or_(mask, pc.greater(opened, MAX_JSON_NESTING))
        return mask

    def _pass_over(self, number: int, line: str) -> None:
        if blanks.is_blank(line):
            self.erased += line.startswith(blanks.FIRST)
            return
        self.skipped += 1
        if line and line != self._arrangement.header:
            self.on_skipped(number, line)

    def _is_skipped(self, number: int, line: str) -> bool:
        arrangement = self._arrangement
        if (
            not line.strip()
            or blanks.is_blank(line)
            or number <= self._skip_lines
            or number in arrangement.titles
            or line == arrangement.header
        ):
            return True
        if line.startswith("#") and self._has_comments:
            if arrangement.header and arrangement.header.startswith(ZEEK_FIELDS):
                return True
            # In a delimited file, a line with the right number of fields is a record, such as #42,open.
            fitting = (fit.width <= line.count(fit.separator) + 1 for fit in arrangement.fits)
            return bool(self._directive.match(line)) or not any(fitting)
        return any(
            line.startswith((fit.separator, " ", '""')) and not line.replace(fit.separator, "").strip(' "')
            for fit in arrangement.fits
        )

    def _problem(self, line: str) -> str | None:
        if self._has_json and line.count("[") + line.count("{") > MAX_JSON_NESTING:
            steps = (
                (token[0] in "[{") - (token[0] in "]}") for token in _JSON_STRING_OR_BRACKET.finditer(line)
            )
            if any(depth > MAX_JSON_NESTING for depth in itertools.accumulate(steps)):
                return f"the JSON is nested deeper than the limit of {MAX_JSON_NESTING} levels"
        return None

    def _slowly(self, start: int, texts: list[str], *, is_last: bool) -> Iterator[_Record | Arrangement]:
        """Frame lines one by one, and leave in `texts` those of a record that may go on."""
        at = 0
        while at < len(texts):
            number = start + at
            line = texts[at]
            length = 1
            if self._is_header(line):
                changed = self._arrange(self.descriptor, _head(texts[at : at + layout.HEAD_LINES]))
                if changed.header == line:
                    yield changed
            record: _Record | None = None
            if not self._is_skipped(number, line):
                record = _Record(number, line, problem=self._problem(line))
                if self.descriptor.record_start or self._arrangement.needs_splitting(line):
                    frame = self._continued if self.descriptor.record_start else self._quoted
                    if (framed := frame(number, texts, at, is_last)) is None:
                        break
                    record, length = framed
            if self._wanted(number, number + length - 1):
                if record is None:
                    self._pass_over(number, line)
                else:
                    yield record
            at += length
        del texts[:at]

    def _continued(self, number: int, texts: list[str], at: int, is_last: bool) -> tuple[_Record, int] | None:
        """A line and those after it that start no record, as `_quoted` gives a CSV record."""
        is_start = re.compile(self.descriptor.record_start or "").match

        def starts(index: int) -> bool:
            if is_start(texts[index]) or blanks.is_blank(texts[index]):
                return True
            return self._unwrapper is not None and not self._unwrapper.is_same_writer(
                number, number + index - at
            )

        limit = at + MAX_RECORD_LINES
        stop = next((n for n in range(at + 1, min(limit + 1, len(texts))) if starts(n)), None)
        if stop is None and len(texts) > limit:
            problem = f"the record is longer than the limit of {MAX_RECORD_LINES:,} lines"
            return _Record(number, "\n".join(texts[at:limit]), problem=problem), MAX_RECORD_LINES
        if stop is None and not is_last:
            return None
        line = "\n".join(texts[at:stop]).rstrip("\n")
        if _LATER_LINE_WITH_TIME.search(line) and self._wanted(number, number + line.count("\n")):
            self._warn(
                "lines with a time of their own were joined to the record above them."
                ' If the format has changed, add a version, and let "record_start" match its lines'
            )
        return _Record(number, line, problem=self._problem(line)), line.count("\n") + 1

    def _quoted(self, number: int, texts: list[str], at: int, is_last: bool) -> tuple[_Record, int] | None:
        """The CSV record that starts at a line, and how many lines it has. None if more must be read.

        A quote that is never rightly closed costs its own line, and not those that follow.
        """
        stop = min(at + MAX_RECORD_LINES, len(texts))
        arrangement = self._arrangement
        split = partial(
            quoted.record_at,
            separator=arrangement.csv_separator or ",",
            padded=any(fit.padded for fit in arrangement.fits),
        )
        try:
            cells, length = split((texts[n] for n in range(at, stop)), escaped=arrangement.is_escaped)
        except csv.Error as error:
            if "end of data" in str(error) and stop < at + MAX_RECORD_LINES and not is_last:
                return None
            problem = "a quoted value is not closed before the next separator"
            if '\\"' in texts[at] and not arrangement.is_escaped:
                problem += '. If a backslash escapes its quotes, set "escape" to "\\\\"'
            return _Record(number, texts[at], problem=problem), 1
        line = "\n".join(texts[at : at + length])
        return _Record(number, line, cells, self._problem(line)), length

    def _batches(self, items: Iterable[_Record | Arrangement]) -> Iterator[tuple[Layout, pa.RecordBatch]]:
        records: list[_Record] = []
        for item in itertools.chain(items, [None]):
            if isinstance(item, _Record):
                records.append(item)
            elif item is None or item.layout != self._arrangement.layout:
                if records:
                    self.first = self.first or records[0].line_no
                    yield (
                        self._arrangement.layout,
                        pa.record_batch([list(c) for c in zip(*records, strict=True)], schema=_FRAME),
                    )
                records = []
            if isinstance(item, Arrangement):
                self._arrangement = replace(item, titles=self._arrangement.titles)
