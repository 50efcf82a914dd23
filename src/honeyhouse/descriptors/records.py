"""The contract between the record reader, a compiled descriptor and an engine.

A compiled SELECT reads `RECORDS` and gives one row for each record. That row has the source
table's columns, then each of `REJECT_COLUMNS` with an underscore before its name, then:

- `_partition`: where the row belongs, such as `ds=2024-03-01`. NULL for a reject.
- `_time`: the time that the row itself bore, in the warehouse's zone, if any.

`_reason` is NULL unless the record is a reject. A reject's other columns may hold anything.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.hiveql.types import BIGINT, STRING, TIMESTAMP, array

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Version

RECORDS = Table(
    "_records",
    (
        Column("file_id", BIGINT),
        Column("file", STRING),
        Column("line_no", BIGINT),
        Column("line", STRING),
        # The values of a CSV record that has quotes. Others are split in SQL.
        Column("cells", array(STRING)),
        # Why the reader could not frame the record.
        Column("problem", STRING),
        # The start of the load's --date, for rows that have no date of their own.
        Column("dated", TIMESTAMP),
        # A day after the file was loaded.
        Column("horizon", TIMESTAMP),
    ),
)

REJECT_COLUMNS = (
    Column("file", STRING),
    Column("line_no", BIGINT),
    Column("reason", STRING),
    Column("line", STRING),
    Column("file_id", BIGINT, hidden=True),
)

# In a wrapped log, each record's `line` begins with these, and a tab after each.
WRAPPER_PARTS = ("time", "stream", "container")

NO_DATE = "the row has no date of its own, and its load gave no --date"


@dataclass(frozen=True)
class Habits:
    """How a file writes numbers and dates. None is where its first lines do not tell.

    With `comma_in_doubt`, a point is taken for decimals, but 1,234 may still mean two things.
    `has_serial_dates` says that some dates are Excel's counts of days.
    """

    decimal_mark: str | None = "."
    day_first: bool | None = None
    comma_in_doubt: bool = False
    has_serial_dates: bool = False


@dataclass(frozen=True)
class Fit:
    """How a delimited version lies in a file: its separator, its width, each field's position.

    `padded` says that the file has spaces around its separators, and `quoted` that it follows CSV's
    rules. With no `habits`, numbers and dates have only their plain spelling. `escaped` says that
    backslashes escape. A `typed` file, a workbook or Parquet, gives times as ISO and nested values as
    JSON, whatever the version declares. `unread` names the columns to warn of, which no field reads.
    """

    separator: str
    width: int
    positions: tuple[int | None, ...]
    padded: bool = False
    quoted: bool = False
    habits: Habits | None = None
    escaped: bool = False
    typed: bool = False
    unread: tuple[str, ...] = ()


def in_order(version: Version, separator: str) -> Fit:
    """The fit of a file with no header, whose fields are in the order of `ref`."""
    count = len(version.read_fields)
    if version.format.is_quoted:
        return Fit(
            separator, count, tuple(range(count)), quoted=True, habits=Habits(), escaped=bool(version.escape)
        )
    return Fit(separator, count, tuple(range(count)))


# For each delimited version, its fit or why it has none.
Layout = tuple[tuple[str, Fit | str], ...]
