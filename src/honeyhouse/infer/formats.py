"""Telling the format of a file's lines. The formats that are surest of themselves are asked first."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.descriptors.formats import FORMATS
from honeyhouse.infer import headed, spaced, stamped, syslog, tables
from honeyhouse.infer.fields import guess_record
from honeyhouse.infer.guesses import DetectedFormat, Guess
from honeyhouse.infer.stamped import TimeColumn


def recognise(lines: Sequence[str]) -> DetectedFormat:
    """The format of a file's lines: one that knows them for its own, or else the best guess."""
    for name, each in FORMATS.items():
        if found := each.recognise(lines):
            fields = guess_record(found.values, in_json=each.is_json)
            return DetectedFormat(
                found.about, {"type": name}, fields, found.sample, line_start=each.line_start
            )
    return headed.w3c(lines) or headed.zeek(lines) or syslog.recognise(lines) or _guessed(lines)


def plain_text(lines: Sequence[str]) -> DetectedFormat:
    """The format that any line has."""
    return DetectedFormat("Plain text: no fields were found.", {"type": "text"}, [], lines[0])


def _guessed(lines: Sequence[str]) -> DetectedFormat:
    column = stamped.time_column(lines)
    time = column.shape if column else None
    # An access log has commas in its agents, and would pass for CSV.
    if found := spaced.tokens(lines, needs_request=True, time=time):
        return found
    table = tables.delimited(lines)
    log = stamped.describe(column, lines) if column else None
    if table and not (column and log and _is_cut_by_chance(table, column)):
        return table
    words = spaced.tokens(lines, needs_request=False, time=time)
    if log and not (words and _has_more_to_say(words, log)):
        return log
    return words or plain_text(lines)


def _is_cut_by_chance(table: DetectedFormat, column: TimeColumn) -> bool:
    """Whether the lines are a log's, whose times or messages happen to have the separator."""
    if table.header:
        return False
    separator = table.keys["array_splitter"]
    stamp = column.stamps[0]
    if separator in stamp.text:
        return True
    if table.time:
        return separator == "," and stamp.after.startswith(", ") and ", " not in stamp.after[2:]
    return separator not in stamp.before or not any("type" in each.entry for each in table.fields)


def _has_more_to_say(words: DetectedFormat, log: DetectedFormat) -> bool:
    """Whether lines with the same number of words are columns, and not messages that happen to be alike."""

    def is_column(each: Guess) -> bool:
        return "type" in each.entry or not each.entry["name"].startswith("field_")

    has_level = any(each.entry["name"] == "level" for each in log.fields)
    return bool(words.time) and not has_level and sum(map(is_column, words.fields)) > len(words.fields) / 2
