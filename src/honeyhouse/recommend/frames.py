"""The Thrift server. thriftpy2's own has no limit on the size of a call, or on connections."""

from __future__ import annotations

import io
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from thriftpy2.protocol.binary import TBinaryProtocol
from thriftpy2.thrift import TApplicationException, TException, TMessageType, TProcessor

from honeyhouse.connections import REQUEST_SECONDS, Warnings
from honeyhouse.recommend.calls import IDL, Calls

MAX_FRAME_BYTES = 256 << 10
MAX_CONNECTIONS = 256
_IDLE_SECONDS = 600
_UNFRAMED = b"\x80\x01"


class _Frame(io.BytesIO):
    """The bytes of one call, which refuse to be read past their end.

    thriftpy2 believes the lengths in a call, and would walk a list of two billion nothings.
    """

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._items_left = len(content)
        self._last_size = 0

    def read(self, size: int | None = -1) -> bytes:
        found = super().read(size)
        # Four bytes after one are a container's length, after the type of its items.
        if (self._last_size, size) == (1, 4):
            self._items_left -= int.from_bytes(found)
        if len(found) != size or self._items_left < 0:
            raise ValueError("it is cut off")
        self._last_size = len(found)
        return found


class _Protocol(TBinaryProtocol):
    """The binary protocol, which also takes the calls of a multiplexing client."""

    def read_message_begin(self) -> tuple[str, int, int]:
        """Methods' names are unique, so the service's name of a multiplexed call can go."""
        name, kind, number = super().read_message_begin()  # type: ignore[no-untyped-call]
        return name.rpartition(":")[2], kind, number


def _failure(message: str) -> bytes:
    written = io.BytesIO()
    protocol: Any = TBinaryProtocol(written)  # type: ignore[no-untyped-call]
    protocol.write_message_begin("", TMessageType.EXCEPTION, 0)
    TApplicationException(TApplicationException.PROTOCOL_ERROR, message).write(protocol)
    return written.getvalue()


def _reply(frame: bytes, calls: Calls) -> bytes:
    protocol: Any = _Protocol
    written = io.BytesIO()
    try:
        name, *_ = protocol(_Frame(frame)).read_message_begin()
        service = IDL.Documents if name in IDL.Documents.thrift_services else IDL.Results
        TProcessor(service, calls).process(protocol(_Frame(frame), strict_decode=True), protocol(written))
    except (TException, ValueError) as error:
        return _failure(f"this is no call in the binary protocol: {error}")
    return written.getvalue()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(4) + message


class ThriftServer:
    """Serves the recommender's Thrift calls, with a thread for each connection.

    `calls_for` takes the caller's address.
    """

    def __init__(self, listener: socket.socket, calls_for: Callable[[str], Calls]) -> None:
        self._listener = listener
        self._calls_for = calls_for
        self._free_connections = threading.Semaphore(MAX_CONNECTIONS)
        # The connections that have yet to finish their first call, or one that they began, oldest first.
        self._owing: dict[socket.socket, None] = {}
        self._warnings = Warnings()
        listener.settimeout(0.2)

    def accept(self) -> None:
        """Take the next connection, if one comes soon."""
        with suppress(TimeoutError):
            connection, (address, *_) = self._listener.accept()
            if self._make_room():
                self._owing[connection] = None
                threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()
            else:
                self._warnings.warn(f"A Thrift connection was refused, as {MAX_CONNECTIONS} are in use.")
                connection.close()

    def _make_room(self) -> bool:
        """Past the limit, a client that has stalled gives way. One that is between calls does not."""
        if self._free_connections.acquire(blocking=False):
            return True
        stalled = next(iter(self._owing.copy()), None)
        if stalled is None:
            return False
        self._warnings.warn(f"A stalled Thrift connection was closed, as {MAX_CONNECTIONS} are open.")
        with suppress(OSError):
            stalled.shutdown(socket.SHUT_RDWR)
        return self._free_connections.acquire(timeout=1)

    def _serve(self, connection: socket.socket, address: str) -> None:
        try:
            with suppress(OSError), connection:
                self._converse(connection, self._calls_for(address))
        finally:
            self._owing.pop(connection, None)
            self._free_connections.release()

    def _converse(self, connection: socket.socket, calls: Calls) -> None:
        """Answer a connection's calls, until it closes or sends one that is too large or has no frame."""
        while True:
            connection.settimeout(_IDLE_SECONDS)
            head = connection.recv(4)
            if not head:
                return
            self._owing[connection] = None
            deadline = time.monotonic() + REQUEST_SECONDS
            head += _receive(connection, 4 - len(head), deadline)
            size = int.from_bytes(head)
            if size > MAX_FRAME_BYTES:
                _refuse(connection, head)
                return
            frame = _receive(connection, size, deadline)
            del self._owing[connection]
            connection.settimeout(REQUEST_SECONDS)
            connection.sendall(_framed(_reply(frame, calls)))


def _receive(connection: socket.socket, size: int, deadline: float) -> bytes:
    """So many bytes, or fewer if the client has finished. Raises `TimeoutError` past the deadline."""
    received = bytearray()
    while len(received) < size:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        piece = connection.recv(size - len(received))
        if not piece:
            break
        received += piece
    return bytes(received)


def _refuse(connection: socket.socket, head: bytes) -> None:
    if head.startswith(_UNFRAMED):
        connection.sendall(_failure("this server needs the framed transport"))
    else:
        connection.sendall(_framed(_failure(f"the call is over the limit of {MAX_FRAME_BYTES:,} bytes")))
    # Closing with input unread would reset the connection, and the client would never see why.
    connection.settimeout(1)
    deadline = time.monotonic() + 1
    while connection.recv(1 << 16) and time.monotonic() < deadline:
        pass
