"""Limits on an HTTP service's clients, so that stalled ones cannot use up its memory or shut others out.

uvicorn times only the pause between requests, and past its limit on connections it refuses the newcomer.
Here a client has a limited time for each thing that it owes. When connections or memory run short, the
client that has kept the server waiting longest gives way.
"""

from __future__ import annotations

import asyncio
import logging
import resource
import time
from contextlib import suppress
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 4096
# From a request's first byte to its last. An upload has this long for each part of a request's usual limit.
REQUEST_SECONDS = 30
# To begin a request, or to read more of an answer. It is longer than nginx keeps a connection idle.
IDLE_SECONDS = 65
# What all unfinished requests may hold between them.
MAX_HELD_BYTES = 64 << 20
# Descriptors that are kept for logs, tables and the database.
_OWN_FILES = 256
_log = logging.getLogger(__name__)


class Warnings:
    """Logs each message at most once a minute."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}

    def warn(self, message: str) -> None:
        """Log a message, unless it has just been."""
        now = time.monotonic()
        if now >= self._quiet_until.get(message, 0):
            self._quiet_until[message] = now + 60
            _log.warning(message)


class _Clients:
    """One server's connections. A request holds at most `longest_request` bytes: the rest is dropped."""

    def __init__(self, longest_request: int) -> None:
        self.longest_request = longest_request
        self._most = _room_for_connections()
        self._open: set[_Connection] = set()
        self._held_bytes = 0
        self._warnings = Warnings()
        self._is_sweeping = False

    def add(self, connection: _Connection) -> None:
        self._open.add(connection)
        if len(self._open) > self._most:
            waiting = (each for each in self._open if each.keeps_us_waiting)
            oldest = min(waiting, key=lambda each: each.since)
            self._close(oldest, f"to stay within {self._most:,} connections")
        if not self._is_sweeping:
            self._is_sweeping = True
            self._sweep()

    def remove(self, connection: _Connection) -> None:
        self.hold(connection, 0)
        self._open.discard(connection)

    def hold(self, connection: _Connection, size: int) -> None:
        """Note how much of an unfinished request a connection has sent."""
        size = min(size, self.longest_request)
        self._held_bytes += size - connection.held
        connection.held = size

    def free_memory(self) -> None:
        while self._held_bytes > MAX_HELD_BYTES:
            oldest = min((each for each in self._open if each.held), key=lambda each: each.since)
            self._close(oldest, f"as unfinished requests hold over {MAX_HELD_BYTES >> 20} MiB")

    def _sweep(self) -> None:
        asyncio.get_running_loop().call_later(1, self._sweep)
        now = time.monotonic()
        for connection in list(self._open):
            unsent = connection.transport.get_write_buffer_size()
            if unsent != connection.unsent:
                connection.unsent = unsent
                connection.since = now
            limit = REQUEST_SECONDS if connection.held else IDLE_SECONDS + 1
            if connection.keeps_us_waiting and now - connection.since > limit:
                self._close(connection, f"after {limit} seconds")

    def _close(self, connection: _Connection, why: str) -> None:
        # A browser keeps its connection open after its answer, and does not mind losing it.
        if connection.held or connection.unsent or connection.cycle is None:
            self._warnings.warn(f"Stalled clients are being disconnected, {why}.")
        self.remove(connection)
        connection.transport.abort()


class _Connection(H11Protocol):
    """uvicorn's connection, which also knows what its client owes."""

    clients: _Clients
    # When the client last did its part, or began the request that it is sending.
    since = 0.0
    # The bytes of that request so far, and those of an answer that it has yet to read.
    held = 0
    unsent = 0
    # The bytes that have come after `since`.
    received = 0

    @property
    def keeps_us_waiting(self) -> bool:
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY) or self.unsent > 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.since = time.monotonic()
        self.clients.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.clients.remove(self)
        super().connection_lost(exc)
        # The request and its connection refer to each other, which would keep their buffers alive.
        self.cycle = None  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        if not self.held or self.received > self.clients.longest_request:
            self.since = time.monotonic()
            self.received = 0
        super().data_received(data)
        state = self.conn.their_state
        if state is h11.SEND_BODY or (state is h11.IDLE and self.conn.trailing_data[0]):
            self.clients.hold(self, self.held + len(data))
            self.clients.free_memory()
        elif self.held:
            self.clients.hold(self, 0)

    def on_response_complete(self) -> None:
        if not self.held:
            self.since = time.monotonic()
        super().on_response_complete()


def limited_protocol(longest_request: int) -> type[asyncio.Protocol]:
    """The `http` protocol for one uvicorn server, whose application reads no longer request."""

    class Connection(_Connection):
        clients = _Clients(longest_request)

    return Connection


def _room_for_connections() -> int:
    """Each takes a descriptor. A process often starts with a limit of 1,024, which it may raise."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MAX_CONNECTIONS
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return MAX_CONNECTIONS
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    return min(MAX_CONNECTIONS, max(soft - _OWN_FILES, soft // 2))
