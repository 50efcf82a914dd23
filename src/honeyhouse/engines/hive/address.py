"""The engine's URL, and a PyHive connection to it."""

from __future__ import annotations

import getpass
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote

from pyhive import hive
from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TBufferedTransport

from honeyhouse import kerberos_login
from honeyhouse.engines.hive import transports
from honeyhouse.errors import ProjectError, suggest
from honeyhouse.settings import FILE
from honeyhouse.urls import split_with_login

_OPTIONS = ("auth", "kerberos_service_name", "location")
_AUTHS = ("NONE", "NOSASL", "LDAP", "CUSTOM", "KERBEROS")
LOGIN_SECONDS = 60
# Statements are polled, so only compiling one can keep the server silent for long.
REPLY_SECONDS = 1800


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
        parts = split_with_login(url, "the engine's URL")
        try:
            port = parts.port or (10000 if parts.scheme == "hive" else 10001)
        except ValueError:
            port = 0
        database = parts.path.strip("/").lower() or "default"
        if not parts.hostname or not port or not re.fullmatch(r"\w+", database):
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
        """Log in, and return a new PyHive connection, in whichever database the server starts it."""
        # A server that asks for no password still refuses an empty one.
        password = self.password or "x"
        if self.scheme == "hive":
            endpoint = transports.Socket(self.host, self.port)
            if self.auth == "KERBEROS":
                transport = transports.with_kerberos(endpoint, self.service)
            elif self.auth == "NOSASL":
                transport = TBufferedTransport(endpoint)
            else:
                transport = transports.with_password(endpoint, self.user, password)
        else:
            host = f"[{self.host}]" if ":" in self.host else self.host
            url = f"{self.scheme.removeprefix('hive+')}://{host}:{self.port}/cliservice/"
            if self.auth == "KERBEROS":
                header = partial(kerberos_login.negotiate_header, self.service, self.host)
            else:
                header = partial(transports.basic_header, self.user, password)
            endpoint = transport = transports.Http(url, header)
        endpoint.setTimeout(LOGIN_SECONDS * 1000)
        connection = _Connection(transport, self.user)
        endpoint.setTimeout(REPLY_SECONDS * 1000)
        return connection


class _Connection(hive.Connection):  # type: ignore[misc]
    """PyHive's own runs `USE default` as it opens, which a user may have no right to."""

    def __init__(self, transport: Any, user: str) -> None:
        self._transport = transport
        self._client = TCLIService.Client(TBinaryProtocol(transport))
        # The version whose results PyHive reads.
        version = ttypes.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6
        try:
            transport.open()
            response = self._client.OpenSession(ttypes.TOpenSessionReq(version, user, configuration={}))
            hive._check_status(response)
        except BaseException:
            transport.close()
            raise
        self._sessionHandle = response.sessionHandle

    def version(self) -> str:
        """The server's version, such as 3.1.3."""
        request = ttypes.TGetInfoReq(self._sessionHandle, ttypes.TGetInfoType.CLI_DBMS_VER)
        response = self._client.GetInfo(request)
        hive._check_status(response)
        return str(response.infoValue.stringValue)
