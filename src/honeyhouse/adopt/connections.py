"""Sqoop's databases, as `connections` whose passwords are in the environment."""

from __future__ import annotations

import re
from urllib.parse import quote

from honeyhouse.adopt.days import UNKNOWN
from honeyhouse.adopt.steps import SqoopCall
from honeyhouse.errors import ProjectError

_JDBC = re.compile(r"jdbc:(?:mysql|mariadb)://(?:[^/@]*@)?([^/@]+)/([^?;\s]+)")


class Connections:
    """`urls` has each database that was asked for, by its name."""

    def __init__(self) -> None:
        self.urls: dict[str, str] = {}
        self._names: dict[tuple[str, str, str], str] = {}

    def name_of(self, call: SqoopCall) -> str:
        """The connection that a call of Sqoop uses. Raises if Honeyhouse cannot reach such a database."""
        address = _JDBC.match(call.options.get("--connect", ""))
        if not address or re.search(UNKNOWN, address[0]):
            raise ProjectError(
                "its --connect names no MySQL database",
                remedy="Honeyhouse reaches only MySQL. For any other, use `load` and `export` with files.",
            )
        host, database = (_from_environment(part) for part in address.groups())
        user = call.options.get("--username", "")
        if (host, database, user) not in self._names:
            name = re.sub(r"\W+", "_", database, flags=re.ASCII).strip("_").lower() or "mysql"
            if name in self.urls:
                name += f"_{len(self.urls) + 1}"
            login = quote(user) if re.fullmatch(r"[\w.@-]+", user) else f"${{{name.upper()}_USER}}"
            self.urls[name] = f"mysql://{login}:${{{password_variable(name)}}}@{host}/{database}"
            self._names[host, database, user] = name
        return self._names[host, database, user]


def password_variable(connection: str) -> str:
    """The environment variable that holds a connection's password."""
    return f"{connection.upper()}_PASSWORD"


def _from_environment(text: str) -> str:
    return text.replace("${env:", "${")
