"""The list of a target's environments, and the names under which each keeps what is its own."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import UsageError, suggest
from honeyhouse.hiveql.tables import ENVIRONMENT
from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database, put
from honeyhouse.state.schema import environments

_LATEST_FIRST = sa.select(environments).order_by(environments.c.used_at.desc())


class Environment(NamedTuple):
    """An environment, with the UTC times of its first run and of its last."""

    name: str
    created_at: datetime
    used_at: datetime


def environment_name(typed: str) -> str:
    """A name in its one spelling. It becomes part of a folder's name, and of a Hive database's."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_]{0,31}", typed):
        raise UsageError(
            f'"{typed[:100]}" cannot name an environment',
            remedy="Use a plain word of up to 32 letters, digits and _, such as dev or pr_12.",
        )
    return typed.lower()


def own_name(environment: str, name: str) -> str:
    """The name that an environment's table or node has in the ledger and in the engine.

    >>> own_name("dev", "shop.orders")
    'hh_env_dev.shop-orders'
    """
    return f"{ENVIRONMENT}{environment}.{name.replace('.', '-')}"


def plain_name(name: str) -> str:
    """The inverse of `own_name`."""
    return name.partition(".")[2].replace("-", ".")


def environment_of(name: str) -> str | None:
    """The environment whose own a name is, if any."""
    return name.partition(".")[0].removeprefix(ENVIRONMENT) if name.startswith(ENVIRONMENT) else None


class Environments:
    """The ledger's part that lists the environments."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Environment]:
        """The one that was run last comes first."""
        return [Environment(*row) for row in self._database.rows(_LATEST_FIRST)]

    def require(self, name: str) -> None:
        """Raise if there is none of a name."""
        names = [each.name for each in self.all()]
        if name not in names:
            remedy = suggest(name, names) or f"`honeyhouse --env {name} run` makes it."
            raise UsageError(f'there is no environment "{name}"', remedy=remedy)

    def note_run(self, name: str) -> None:
        """Record that an environment is being run. Its first run makes it."""
        now = utc_now()
        created_at = next((each.created_at for each in self.all() if each.name == name), now)
        with self._database.transaction() as connection:
            put(connection, environments, name=name, created_at=created_at, used_at=now)

    def forget(self, name: str) -> None:
        """Take one off the list."""
        with self._database.transaction() as connection:
            connection.execute(sa.delete(environments).filter_by(name=name))
