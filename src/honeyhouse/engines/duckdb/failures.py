"""DuckDB's and the file system's failures as Honeyhouse's, in words about the user's HiveQL.

DuckDB's own text names SQL that the user never wrote. It stays in the cause, for `--debug`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from honeyhouse.errors import Cancelled, EngineError, HoneyhouseError, OutOfMemory, SqlError, TransientError

_DEBUG = "Run it again with --debug for the details."
# What DuckDB says, what to say in its place, and the remedy.
_FAILURES = (
    (r"More than one row returned", "a subquery used as a value gave more than one row", "Aggregate it."),
    (r"Map keys can ?not be NULL", "a map's key is NULL", "Give it a value with coalesce."),
    (r"Map keys must be unique", "two keys of a map are equal once they are cast", None),
    (
        r"(?i)(date|timestamp|interval).*(out of range|overflow)|Overflow in timestamp",
        "a date is out of range",
        None,
    ),
    (r"(?i)overflow|out of range", "a number is too large for its type", "CAST it to DOUBLE."),
    (r"(?i)string size|too large|maximum.*size", "a string is too long", None),
    (r"(?i)parquet|magic bytes|thrift", "a table's file is damaged", "Build the table again with --force."),
)
_REFUSALS = (
    (r"(?i)expression depth|recursion", "the SQL is nested too deeply", "Split it into CTEs or tasks."),
    (
        r"(?i)correlated|lateral|subquer",
        "a subquery cannot use the outer query's columns in this place",
        "Write it as a join.",
    ),
    (r"(?i)GROUP BY clause", "a column is neither in GROUP BY nor in an aggregate", None),
    (r"(?i)RANGE frame|range expression", "RANGE with a distance needs one ORDER BY key, a number", None),
    (r"(?i)frame (start|end)", "a window cannot end before it starts", None),
    (r"(?i)DISTINCT", "DISTINCT is not supported in this call", None),
)


@contextmanager
def translate_errors() -> Iterator[None]:
    """Raise whatever DuckDB or the file system raises in the block as a Honeyhouse error."""
    try:
        yield
    except duckdb.InterruptException:
        raise Cancelled("the statement was cancelled") from None
    except duckdb.OutOfMemoryException as error:
        if "max_temp_directory_size" in str(error):
            # That limit is the free space of the disk that it spills to.
            raise OutOfMemory(
                "the query ran out of memory, and the disk is full",
                remedy="Free some space in the storage, or give the target more memory.",
            ) from None
        raise OutOfMemory(
            "the query ran out of memory",
            remedy="Have it read less at a time, or give the target more memory.",
        ) from None
    except (duckdb.ProgrammingError, duckdb.NotSupportedError) as error:
        is_refusal = not isinstance(error, duckdb.InvalidInputException)
        raise (_refusal(error) if is_refusal else _failure(error)) from error
    except (duckdb.Error, OSError) as error:
        raise _failure(error) from error


def _refusal(error: Exception) -> SqlError:
    for pattern, cause, remedy in _REFUSALS:
        if re.search(pattern, str(error).partition("\n")[0]):
            return SqlError(cause, remedy=remedy)
    return SqlError("the embedded engine does not support this query", remedy=_DEBUG)


def _failure(error: Exception) -> HoneyhouseError:
    # Through an Arrow stream, DuckDB's errors come as OSError.
    message = str(error).partition("\n")[0]
    # The failure of a write that went on in the background is quoted as JSON.
    if quoted := re.search(r'"exception_message":("(?:[^"\\]|\\.)*")', message):
        message = f"IO Error: {json.loads(quoted[1])}"
    if missing := re.search(
        r'(?:No files found that match the pattern|Cannot open file) "(.*?\.parquet)"', message
    ):
        return TransientError(
            f"{missing[1]} cannot be opened",
            remedy="If a run was dropping that partition, try again. If it is lost, a run rebuilds it.",
        )
    if own := re.search(r"(?:SqlError|HoneyhouseError|Hive): (.*)", message):
        return EngineError(own[1])
    if message.startswith("INTERRUPT"):
        return Cancelled("the statement was cancelled")
    if (isinstance(error, OSError) and error.errno) or "IO Error: " in message:
        remedy = "Free some space, and run it again." if "No space left" in message else None
        return EngineError(message.rpartition("IO Error: ")[2], remedy=remedy)
    for pattern, cause, remedy in _FAILURES:
        if re.search(pattern, message):
            file = re.search(r"""["']([^"']*\.parquet)["']""", message)
            return EngineError(cause, file=file[1] if file else None, remedy=remedy)
    return EngineError("the embedded engine failed on this query", remedy=_DEBUG)
