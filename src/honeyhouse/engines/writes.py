"""What a step asks to have committed: partitions to replace, and partitions to drop."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import quote

from honeyhouse.engines.protocol import Staged
from honeyhouse.errors import EngineError
from honeyhouse.hiveql.tables import Table, partition_values
from honeyhouse.periods import Period

# What file systems allow in one name, and what the ledger does in a partition's.
_LONGEST_FOLDER = 255
_LONGEST_NAME = 512


class Write(NamedTuple):
    """A partition to replace with `staged` rows or, without any, to drop. It covers `period`."""

    partition: str
    period: Period
    staged: Staged | None


Writes = dict[Table, list[Write]]


def is_storable(partition: str) -> bool:
    """Whether a partition's name fits a folder and the ledger. A Chinese character takes nine bytes of it."""
    return len(partition) <= _LONGEST_NAME and all(
        len(part) <= _LONGEST_FOLDER for part in partition.split("/")
    )


def require_storable(table: Table, writes: list[Write]) -> None:
    """Raise if a new partition's name is too long."""
    for write in writes:
        if write.staged and not is_storable(write.partition):
            column, value = max(
                partition_values(write.partition).items(), key=lambda pair: len(quote(pair[1]))
            )
            raise EngineError(
                f'the value "{value[:20]}..." is too long for the partition column "{column}"'
                f" of {table.name}",
                remedy=(
                    f"With its column it may take {_LONGEST_FOLDER} bytes, percent-encoded."
                    " Shorten it with substr or md5, or make it an ordinary column."
                ),
            )
