"""The engine's URL, and a PyHive connection to it."""

from __future__ import annotations

import getpass
import re
import socket
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from honeyhouse.errors import ProjectError, suggest
from honeyhouse.settings import FILE

_OPTIONS = ("auth", "kerberos_service_name", "location")
_AUTHS = ("NONE", "NOSASL", "LDAP", "CUSTOM", "KERBEROS")
_LOGIN_SECONDS = 60
# Statements are polled, so only compiling one can keep the server silent for long.
_REPLY_SECONDS = 1800


@dataclass(frozen=True)
class Address:
    """Where the server is, and how to log in.

    `settings` are for the session. `location` is the URL by which the server knows the storage.
    """

    scheme: str
    host: str
    port: int
    database: str
    user: str
    password: str | None = field(repr=False)
    auth: str
    service: str
    location: str | None
    settings: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @staticmethod
    def parse(url: str) -> Address:
        """Read a URL such as `hive://user@host:10000/database?auth=LDAP`."""
        try:
            parts = urlsplit(url)
            port = parts.port or (10000 if parts.scheme == "hive" else 10001)
        except ValueError:
            parts = urlsplit("")
            port = 0
        database = parts.path.strip("/").lower() or "default"
        if not parts.hostname or not re.fullmatch(r"\w+", database):
            raise ProjectError(
                "the engine's URL is not valid", file=FILE, remedy="Write hive://user@host:10000/database."
            )
        options = dict(parse_qsl(parts.query))
        settings = {name: value for name, value in options.items() if re.fullmatch(r"\w+(\.[\w-]+)+", name)}
        if unknown := options.keys() - settings.keys() - set(_OPTIONS):
            name = min(unknown)
            raise ProjectError(
                f'the engine has no option "{name}"', file=FILE, remedy=suggest(name, _OPTIONS)
            )
        auth = options.get("auth", "LDAP" if parts.password else "NONE").upper()
        if auth not in _AUTHS:
            raise ProjectError(f'the engine has no auth "{auth}"', file=FILE, remedy=suggest(auth, _AUTHS))
        return Address(
            parts.scheme,
            parts.hostname,
            port,
            database,
            unquote(parts.username or getpass.getuser()),
            parts.password and unquote(parts.password),
            auth,
            options.get("kerberos_service_name", "hive"),
            options.get("location"),
            settings,
        )

    def connect(self) -> Any:
        """Log in, and return a new PyHive connection."""
        import thrift_sasl
        from pyhive import hive
        from thrift.transport import TSocket, TTransport

        is_kerberos = self.auth == "KERBEROS"
        if self.scheme != "hive":
            return hive.connect(
                self.host,
                self.port,
                scheme=self.scheme.removeprefix("hive+"),
                username=self.user,
                password=self.password,
                auth="KERBEROS" if is_kerberos else "BASIC",
                kerberos_service_name=self.service if is_kerberos else None,
                # PyHive trusts any certificate unless told otherwise.
                check_hostname="true",
                ssl_cert="required",
            )
        # The transport that PyHive would make, but with time limits.
        endpoint = TSocket.TSocket(self.host, self.port)
        endpoint.open = lambda: endpoint.setHandle(self._open_socket())
        mechanism = "GSSAPI" if is_kerberos else "PLAIN"

        def sasl() -> Any:
            return hive.get_installed_sasl(
                self.host, mechanism, self.service, self.user, self.password or "x"
            )

        transport = (
            TTransport.TBufferedTransport(endpoint)
            if self.auth == "NOSASL"
            else thrift_sasl.TSaslClientTransport(sasl, mechanism, endpoint)
        )
        connection = hive.connect(username=self.user, thrift_transport=transport)
        endpoint.setTimeout(_REPLY_SECONDS * 1000)
        return connection

    def _open_socket(self) -> socket.socket:
        """In place of Thrift's own way, which logs a traceback for each failure that it also raises."""
        opened = socket.create_connection((self.host, self.port), _LOGIN_SECONDS)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return opened
