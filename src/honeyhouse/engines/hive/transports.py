"""Thrift's two ways to HiveServer2, with time limits and a working Kerberos, which PyHive's lack."""

from __future__ import annotations

import base64
import socket
import ssl
import struct
from collections.abc import Callable
from typing import Any

import thrift_sasl
from pyhive.sasl_compat import PureSASLClient
from thrift.transport import THttpClient, TSocket, TTransport

from honeyhouse import kerberos_login

_GATEWAY_FAILURES = (502, 503, 504)


class HttpRefusal(TTransport.TTransportException):  # type: ignore[misc]
    """The reply's status was not 200."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(message=f"HTTP {status} {reason}")
        self.status = status

    @property
    def may_pass(self) -> bool:
        """Whether a gateway has said that the server behind it is away."""
        return self.status in _GATEWAY_FAILURES


class Http(THttpClient.THttpClient):  # type: ignore[misc]
    """Thrift over HTTP or HTTPS. `authorization` gives that header, anew for each request."""

    def __init__(self, url: str, authorization: Callable[[], str]) -> None:
        super().__init__(url, ssl_context=ssl.create_default_context() if url.startswith("https:") else None)
        self._authorization = authorization

    def flush(self) -> None:
        self.setCustomHeaders({"Authorization": self._authorization()})
        super().flush()
        # Thrift would read an error's page as a reply.
        if self.code != 200:
            raise HttpRefusal(self.code, self.message)

    def close(self) -> None:
        if self.isOpen():
            super().close()


def basic_header(user: str, password: str) -> str:
    """The Authorization header for a user and a password."""
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


class Socket(TSocket.TSocket):  # type: ignore[misc]
    """Thrift's own way to open logs a traceback for each failure that it also raises."""

    def open(self) -> None:
        opened = socket.create_connection((self.host, self.port), self._timeout)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.setHandle(opened)


def with_password(endpoint: Socket, user: str, password: str) -> Any:
    """The binary transport, with a user and a password sent over SASL."""
    client = PureSASLClient(endpoint.host, username=user, password=password)
    return thrift_sasl.TSaslClientTransport(lambda: client, "PLAIN", endpoint)


def with_kerberos(endpoint: Socket, service: str) -> Any:
    """The binary transport, signed or encrypted as the server asks: `auth`, `auth-int` or `auth-conf`."""
    kerberos_login.library()
    return thrift_sasl.TSaslClientTransport(
        lambda: _KerberosSasl(endpoint.host, service=service), "GSSAPI", endpoint
    )


class _KerberosSasl(PureSASLClient):  # type: ignore[misc]
    """PyHive's client unwraps what it should wrap, and the reverse, and leaves out a frame's length."""

    def start(self, mechanism: str) -> Any:
        try:
            return super().start(mechanism)
        except kerberos_login.library().KrbError as error:
            raise kerberos_login.explain(error, self.service, self.host) from error

    def encode(self, outgoing: bytes) -> tuple[bool, bytes]:
        # When it gets a message back unchanged, thrift_sasl adds the length itself.
        if self.qop == b"auth":
            return True, outgoing
        wrapped = self.wrap(outgoing)
        return True, struct.pack(">I", len(wrapped)) + wrapped

    def decode(self, incoming: bytes) -> tuple[bool, bytes]:
        return True, self.unwrap(incoming[4:])
