"""One HBase table, reached with HappyBase through HBase's Thrift server."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError, install
from honeyhouse.profiles.rows import BATCH

# Values by column, which is written FAMILY:QUALIFIER.
Cells = Mapping[str, bytes]
# Cells of `push` are deleted with their push. Those of `session` are deleted by HBase, after 30 days.
_FAMILIES = {
    "push": {"max_versions": 1, "bloom_filter_type": "ROW", "block_cache_enabled": True},
    "session": {"max_versions": 1, "time_to_live": 30 * 86400},
}
_OPTIONS = {"transport": ("buffered", "framed"), "protocol": ("binary", "compact")}
_THRIFT_PORT = 9090
_TIMEOUT_SECONDS = 30


class HBaseTable:
    """The table that a target's `hbase` names. Any failure of HBase is a TransientError.

    Each call has a connection of its own. The Thrift server closes one that is idle for a minute, and
    gives a thread to each that is open, so a pool would be mostly dead connections or held threads.
    """

    def __init__(self, url: str, target: str) -> None:
        if not find_spec("happybase"):
            raise HoneyhouseError("HBase needs the package happybase", remedy=install("hbase"))
        wrong = ProjectError(
            "the target's \"hbase\" is no address of HBase's Thrift server",
            remedy="Write hbase://HOST:9090, and if need be /TABLE?transport=framed&protocol=compact.",
        )
        try:
            address = urlsplit(url.strip() if "://" in url else f"hbase://{url.strip()}")
            self._port = address.port or _THRIFT_PORT
        except ValueError:
            raise wrong from None
        self._host = address.hostname
        self._options = dict(parse_qsl(address.query.lower()))
        self.name = address.path.strip("/") or re.sub(r"(?a)\W", "_", f"honeyhouse_{target}")
        is_named = address.scheme in ("hbase", "thrift") and self._host and not address.username
        are_known = all(value in _OPTIONS.get(key, ()) for key, value in self._options.items())
        if not (is_named and are_known and re.fullmatch(r"(?a)(\w+:)?\w[\w.-]*", self.name)):
            raise wrong

    @contextmanager
    def _connected(self, timeout: float = _TIMEOUT_SECONDS) -> Iterator[Any]:
        # They are an extra, and so are imported only here.
        import happybase
        from thriftpy2.thrift import TException

        try:
            connection = happybase.Connection(self._host, self._port, int(timeout * 1000), **self._options)
            with closing(connection):
                yield connection
        except (TException, OSError) as error:
            raise TransientError(f"HBase at {self._host}:{self._port} failed: {_cause(error)}") from None

    def exists(self) -> bool:
        """Whether the table has been made."""
        with self._connected() as connection:
            return self.name.removeprefix("default:").encode() in connection.tables()

    def create(self) -> None:
        """Make the table, unless it is there."""
        if not self.exists():
            with self._connected() as connection:
                connection.create_table(self.name, _FAMILIES)

    def put(self, rows: Mapping[str, Cells]) -> None:
        """Write cells by row. Each row changes all at once, but a failure may leave only some written."""
        with self._connected() as connection:
            batch = connection.table(self.name).batch()
            for key, cells in rows.items():
                batch.put(key.encode(), {column.encode(): value for column, value in cells.items()})
            batch.send()

    def row(self, key: str, timeout: float = _TIMEOUT_SECONDS) -> Cells:
        """A row's cells. There are none if the row, or the table, is not there."""
        with self._connected(timeout) as connection:
            try:
                return _decoded(connection.table(self.name).row(key.encode()))
            except Exception as error:  # Thrift makes its classes of errors when it is imported.
                if "TableNotFoundException" in _cause(error):
                    return {}
                raise

    def scan(self, first: str, end: str, *, keys_only: bool = False) -> Iterator[tuple[str, Cells]]:
        """The rows from `first` up to `end`, in order.

        They are read a batch at a time, so that a slow caller does not outlast the server's scanner.
        """
        start = first.encode()
        only = b"FirstKeyOnlyFilter() AND KeyOnlyFilter()" if keys_only else None
        while True:
            with self._connected() as connection:
                table = connection.table(self.name)
                rows = list(table.scan(start, end.encode(), filter=only, batch_size=BATCH, limit=BATCH))
            for key, cells in rows:
                yield key.decode(), _decoded(cells)
            if len(rows) < BATCH:
                return
            start = rows[-1][0] + b"\0"

    def delete_between(self, first: str, end: str) -> None:
        """Delete the rows from `first` up to `end`."""
        keys = []
        for key, _ in self.scan(first, end, keys_only=True):
            keys.append(key)
            if len(keys) == BATCH:
                self.delete(keys)
                keys = []
        self.delete(keys)

    def delete_cells(self, columns: Mapping[str, list[str]]) -> None:
        """Delete some columns, by row."""
        with self._connected() as connection:
            batch = connection.table(self.name).batch()
            for key, names in columns.items():
                batch.delete(key.encode(), [name.encode() for name in names])
            batch.send()

    def delete(self, keys: list[str]) -> None:
        """Delete some rows."""
        with self._connected() as connection:
            batch = connection.table(self.name).batch()
            for key in keys:
                batch.delete(key.encode())
            batch.send()


def _decoded(cells: Mapping[bytes, bytes]) -> Cells:
    return {column.decode(): value for column, value in cells.items()}


def _cause(error: Exception) -> str:
    """An error's first line. HBase's own come as bytes, with Java's stack trace."""
    message = getattr(error, "message", None) or str(error)
    if isinstance(message, bytes):
        message = message.decode(errors="replace")
    return message.partition("\n")[0]
