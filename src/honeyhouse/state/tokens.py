"""Bearer tokens. Only their hashes are kept."""

from __future__ import annotations

import hashlib
import re
import secrets
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import UsageError, suggest
from honeyhouse.periods import utc_now
from honeyhouse.state.database import Database
from honeyhouse.state.schema import tokens


class Token(NamedTuple):
    """What is known of a token, but for its secret. `owner` marks the jobs that it submits."""

    name: str
    scope: str
    created_at: datetime
    owner: str
    role: str | None
    expires_at: datetime | None

    @property
    def has_expired(self) -> bool:
        """Whether its time is up."""
        return self.expires_at is not None and self.expires_at <= utc_now()


_ALL = sa.select(*(tokens.c[name] for name in Token._fields)).order_by(tokens.c.name)
_BY_DIGEST = _ALL.where(tokens.c.digest == sa.bindparam("digest"))


class Tokens:
    """The tokens in a database."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, name: str, scope: str, role: str | None = None, expires_at: datetime | None = None
    ) -> str:
        """The secret, which cannot be had again. `expires_at` is in UTC."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise UsageError(
                f'"{name}" cannot name a token', remedy="Use up to 64 letters, digits and . @ - _."
            )
        secret = f"hh_{secrets.token_urlsafe(32)}"
        row = {
            "name": name,
            "digest": _digest(secret),
            "scope": scope,
            "owner": f"token:{name}:{secrets.token_hex(4)}",
            "created_at": utc_now(),
            "role": role,
            "expires_at": expires_at,
        }
        with self._database.transaction() as connection:
            try:
                connection.execute(sa.insert(tokens), row)
            except sa.exc.IntegrityError:
                raise UsageError(
                    f'there is already a token "{name}"', remedy="Revoke it, or choose another name."
                ) from None
        return secret

    def revoke(self, name: str) -> Token:
        """End a token at once. Returns what it was."""
        known = {each.name: each for each in self.all()}
        if name not in known:
            raise UsageError(f'there is no token "{name}"', remedy=suggest(name, known))
        with self._database.transaction() as connection:
            connection.execute(sa.delete(tokens).filter_by(name=name))
        return known[name]

    def all(self) -> list[Token]:
        """Every token, by name."""
        return [Token(*row) for row in self._database.rows(_ALL)]

    def find(self, secret: str) -> Token | None:
        """The token that has a secret, if any has and it has not expired."""
        rows = self._database.rows(_BY_DIGEST, {"digest": _digest(secret)})
        found = Token(*rows[0]) if rows else None
        return found if found and not found.has_expired else None


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
