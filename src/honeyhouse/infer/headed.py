"""Logs that name their own columns in a # line: W3C's extended format, and Zeek's."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Sequence

from honeyhouse.descriptors.formats.delimited import W3C_FIELDS, ZEEK_FIELDS
from honeyhouse.infer.fields import guess, guess_all
from honeyhouse.infer.guesses import DetectedFormat, Guess, Names
from honeyhouse.ingest import quoted

_ZEEK_UNSET = ["-", "(empty)"]
_ZEEK_TYPES = {
    "time": {"type": "time", "original": "epoch"},
    "interval": {"type": "double"},
    "double": {"type": "double"},
    "count": {"type": "bigint"},
    "int": {"type": "bigint"},
    "port": {"type": "int"},
    "bool": {"type": "boolean"},
}


class _Log:
    """The records of a log by their columns' names, under whichever header each came."""

    def __init__(self, lines: Sequence[str], mark: str) -> None:
        self.rows: list[dict[str, str]] = []
        self.header = ""
        self.sample = ""
        records = [line for line in lines if not line.startswith("#")]
        self.separator = "\t" if any("\t" in line for line in records[:1]) else " "
        self._is_lined_up = self.separator == " " and all("  " in line.rstrip() for line in records[:100])
        has_quotes = any(self.separator + '"' in self.separator + line for line in records)
        self.is_quoted = mark == W3C_FIELDS and (has_quotes or self._is_lined_up)
        header = ""
        for line in lines:
            if line.startswith(mark):
                header = line
            elif header and not line.startswith("#"):
                self._add(header, header.removeprefix(mark).split(), line)

    def _add(self, header: str, names: list[str], line: str) -> None:
        cells = line.rstrip(" ").split(self.separator)
        if self.is_quoted:
            try:
                cells, _ = quoted.record_at(
                    [line.rstrip(" ")], self.separator, padded=self._is_lined_up, escaped=False
                )
            except csv.Error:
                return
        if len(cells) == len(names):
            if not self.rows:
                self.header = header
                self.sample = line
            self.rows.append(dict(zip(names, cells, strict=True)))

    def fields(self, names: Names, as_text: Sequence[str] = ()) -> dict[str, Guess]:
        """A guess for each column. One that some headers lack may be missing."""
        counts = Counter(name for row in self.rows for name in row)
        columns = {name: [] if name in as_text else [row.get(name) for row in self.rows] for name in counts}
        found = dict(zip(columns, guess_all(columns, names), strict=True))
        for name, count in counts.items():
            if count < len(self.rows):
                found[name].entry["default"] = None
        return found

    def keys(self) -> dict[str, object]:
        """The version's keys."""
        kind = "csv" if self.is_quoted else "custom"
        return {"type": kind, "array_splitter": self.separator, "header": True, "extra_fields": "warn"}


def w3c(lines: Sequence[str]) -> DetectedFormat | None:
    """The format of a W3C log. Its date and its time are joined, as the row's time."""
    log = _Log(lines, W3C_FIELDS)
    if not log.rows:
        return None
    names = Names()
    # IIS can write the server's own date and time in place of UTC.
    pairs = [("date", "time"), ("date-local", "time-local")]
    clock = next((pair for pair in pairs if all(name in row for row in log.rows for name in pair)), None)
    found = log.fields(names, clock or ())
    fields = list(found.values())
    if clock:
        time = guess(names.of("ts"), [f"{row[clock[0]]} {row[clock[1]]}" for row in log.rows], names)
        day, hour = (found[name].entry["name"] for name in clock)
        time.entry |= {"type": "time", "expr": f"concat(`{day}`, ' ', `{hour}`)"}
        if clock == pairs[0] and not any(line.startswith("#GMT-Offset") for line in lines):
            time.entry["zone"] = "UTC"
        else:
            time.doubt = (
                "It may be in the server's own zone. Give its \"zone\", if that is not the warehouse's."
            )
        # The first time partitions the rows, and a computed field comes after all that are read.
        for each in fields:
            if each.is_time:
                each.entry = {
                    key: each.entry[key] for key in ("name", "from", "default") if key in each.entry
                }
                each.doubt = None
        fields.append(time)
    return DetectedFormat("A W3C extended log.", log.keys(), fields, log.sample, log.header)


def zeek(lines: Sequence[str]) -> DetectedFormat | None:
    """The format of one of Zeek's logs, whose #types line gives each column's type."""
    log = _Log(lines, ZEEK_FIELDS)
    if not log.rows:
        return None
    fields = log.fields(Names())
    types = next((line.split("\t")[1:] for line in lines if line.startswith("#types\t")), [])
    for name, kind in zip(log.rows[0], types, strict=False):
        entry = fields[name].entry
        declared = {"type": "array<string>"} if "[" in kind else _ZEEK_TYPES.get(kind, {})
        if not (kind == "time" and fields[name].is_time):
            kept = {key: entry[key] for key in ("name", "from", "default") if key in entry}
            fields[name] = Guess(kept | declared)
    keys = log.keys() | {"null": _ZEEK_UNSET}
    return DetectedFormat("A Zeek log.", keys, list(fields.values()), log.sample, log.header)
