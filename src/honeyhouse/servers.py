"""What the HTTP services share: a port, a server on it, and limits on a request."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from honeyhouse.errors import UsageError

if TYPE_CHECKING:
    from fastapi import FastAPI, Request

MAX_BODY_BYTES = 1 << 20
MAX_HEAD_BYTES = 64 << 10


class TooLarge(UsageError):
    """A request is past a limit of size."""


def is_loopback(host: str | None) -> bool:
    """Whether only this machine can reach an address."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, flags: str = "--host or --port") -> socket.socket:
    """Open a port. `flags` names the options that an error tells the user to change."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server((str(address[0]), port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UsageError(f"{host}:{port}: {cause}", remedy=f"Choose another {flags}.") from None
    # Or an answer in two writes waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, **options: Any) -> None:
    """Serve an application on an open port, until a signal comes. `options` go to uvicorn."""
    import uvicorn

    from honeyhouse.connections import IDLE_SECONDS, limited_protocol

    config = uvicorn.Config(
        app,
        # It is built on h11. httptools is faster, but holds a request's head however long it grows.
        http=limited_protocol(MAX_HEAD_BYTES + MAX_BODY_BYTES),
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        ws="none",
        server_header=False,
        access_log=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=5,
        **options,
    )
    uvicorn.Server(config).run([listener])


async def pieces_of(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    """A request's body, as it comes. One that is too large is refused before it has all been read."""
    from starlette.requests import ClientDisconnect

    too_large = TooLarge(f"the body is over the limit of {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    size = 0
    try:
        async for piece in request.stream():
            size += len(piece)
            if size > most_bytes:
                raise too_large
            yield piece
    except ClientDisconnect:
        raise UsageError("the body was cut off") from None


async def read_body(request: Request) -> bytes:
    """A request's whole body, of at most MAX_BODY_BYTES."""
    body = bytearray()
    try:
        async for piece in pieces_of(request, MAX_BODY_BYTES):
            body += piece
        return bytes(body)
    finally:
        # An error's traceback keeps this frame until the garbage collector next runs, which is seldom.
        body.clear()
