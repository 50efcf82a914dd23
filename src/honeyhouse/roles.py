"""The `roles` and `sign_in` of `warehouse.yaml`: what each kind of person may see, and who is which."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import pydantic

from honeyhouse.config import AnyCase, Form, OneOrMore
from honeyhouse.errors import UsageError, suggest
from honeyhouse.scopes import Scope


def _role_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError("a role's name has up to 64 letters, digits, - and _")
    return name


def _named_once(given: Any) -> Any:
    """Of two roles whose names differ only in letter case, one would silently take the other's place."""
    if isinstance(given, dict):
        names = [str(each).strip().lower() for each in given]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'"{name}" is named twice')
    return given


def refuse_blank(given: Any, key: str, without_it: str) -> None:
    """Elsewhere a blank key has its default. Where that is to allow everything, it must not."""
    if isinstance(given, dict) and key in given and (given[key] is None or not str(given[key]).strip()):
        raise ValueError(f'"{key}" is blank. To {without_it}, leave the key out')


def _fits(name: str, pattern: str) -> bool:
    """Only `*` is special, so a group may be called `[BI] Admins`."""
    parts = map(re.escape, pattern.strip().lower().split("*"))
    return re.fullmatch(".*".join(parts), name.lower()) is not None


_Name = Annotated[str, AnyCase]
_Header = Annotated[str, pydantic.Field(pattern=r"^[A-Za-z0-9-]+$")]
RoleName = Annotated[_Name, pydantic.AfterValidator(_role_name)]


class TableRule(Form):
    """How much of a table a role has: the `rows` of which some HiveQL is true, less the columns to `hide`."""

    rows: str | None = None
    hide: OneOrMore[_Name] = ()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError('a rule is written as {rows: "CONDITION", hide: [COLUMN]}')
        refuse_blank(given, "rows", "give every row")
        refuse_blank(given, "hide", "give every column")
        return given

    @pydantic.field_validator("rows")
    @classmethod
    def _has_no_variable(cls, rows: str) -> str:
        """Between quotes it would be mere text, and `brand <> '${OTHER}'` would be true of every row."""
        if re.search(r"\$\{[\w:.]+\}|\{\{.*\}\}", rows):
            raise ValueError("a condition has no variables or Jinja. Write the value itself, or call a macro")
        return rows

    @property
    def is_open(self) -> bool:
        """Whether that is all of it."""
        return not (self.rows or self.hide)


class RoleSettings(Form):
    """One entry under `roles`. It allows only what it names."""

    reports: OneOrMore[str] = ()
    templates: OneOrMore[str] = ()
    tables: dict[str, TableRule] = pydantic.Field(default_factory=dict)

    @pydantic.field_validator("tables", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        """A table that is only named is allowed whole."""
        items = given if isinstance(given, list) else [given]
        rules: dict[str, Any] = {}
        for item in items:
            if item is None:
                continue
            for written, rule in (item if isinstance(item, dict) else {str(item): None}).items():
                name = str(written).strip().lower().removeprefix("default.")
                if name in rules:
                    raise ValueError(f'"{name}" is named twice')
                rules[name] = {} if rule is None else rule
        return rules


Roles = Annotated[dict[RoleName, RoleSettings], pydantic.BeforeValidator(_named_once)]


@dataclass(frozen=True)
class Role:
    """A role as one person has it. `user` is who they are, if a condition calls `current_user()`.

    In the editor, `draft` has the files that they have changed. The tables of those are their own.
    """

    name: str
    allowed: RoleSettings
    user: str = ""
    draft: frozenset[str] = frozenset()

    @cached_property
    def key(self) -> str:
        """A word that changes whenever what it allows does."""
        return hashlib.sha256(repr(self.to_json()).encode()).hexdigest()[:16]

    def has_all_of(self, table: str) -> bool:
        """Whether it has a table with every row and column."""
        return table in self.allowed.tables and self.allowed.tables[table].is_open

    def to_json(self) -> dict[str, Any]:
        """As a job keeps it."""
        allowed = self.allowed.model_dump(mode="json", exclude_defaults=True)
        return {"name": self.name, "user": self.user, "allowed": allowed}

    @classmethod
    def from_json(cls, kept: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`."""
        return cls(kept["name"], RoleSettings.model_validate(kept["allowed"]), kept["user"])


def role_named(roles: Mapping[str, RoleSettings], name: str, user: str = "") -> Role:
    """One of the settings' roles, for a user."""
    name = name.strip().lower()
    if name not in roles:
        remedy = suggest(name, roles) or "Define it under `roles` in warehouse.yaml."
        raise UsageError(f'there is no role "{name}"', remedy=remedy)
    conditions = (rule.rows or "" for rule in roles[name].tables.values())
    # Otherwise all who have the role see the same, and so share what is cached.
    is_personal = any("current_user" in each.lower() for each in conditions)
    return Role(name, roles[name], user if is_personal else "")


class Admission(Form):
    """One entry of `people`: whom it is for, and the scope and role that it gives them."""

    user: OneOrMore[str] = ()
    group: OneOrMore[str] = ()
    scope: Annotated[Scope | None, AnyCase] = None
    role: RoleName | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, given: Any) -> Any:
        refuse_blank(given, "role", "give every table")
        return given

    @pydantic.model_validator(mode="after")
    def _is_for_someone(self) -> Self:
        if bool(self.user) == bool(self.group):
            raise ValueError('an entry names either a "user" or a "group"')
        if self.scope is Scope.DOCUMENTS:
            raise ValueError("the scope documents is for a program's token")
        return self

    def is_for(self, user: str, groups: Collection[str]) -> bool:
        """Letter case makes no difference, and a `*` in a name stands for any text."""
        patterns, names = (self.user, [user]) if self.user else (self.group, groups)
        return any(_fits(name, each) for name in names for each in patterns)


class Proxy(Form):
    """A proxy that signs people in: the `secret` that it proves itself by, and the headers that it sets."""

    secret: str
    user: _Header = "X-Forwarded-User"
    groups: _Header = "X-Forwarded-Groups"


class SignIn(Form):
    """With `always`, nobody sees a page without signing in. Of `people`, the first entry that fits counts."""

    always: bool = False
    proxy: Proxy | None = None
    people: OneOrMore[Admission] = ()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, given: Any) -> Any:
        refuse_blank(given, "always", "ask nobody on this machine")
        refuse_blank(given, "people", "give Airflow's users every table")
        return given

    @pydantic.model_validator(mode="after")
    def _proxy_has_people(self) -> Self:
        if self.proxy and not self.people:
            raise ValueError('a "proxy" needs "people", which says whom to let in')
        return self

    def admission_of(self, user: str, groups: Collection[str]) -> Admission | None:
        """The entry for someone whom a proxy or Airflow has signed in, if there is one."""
        return next((each for each in self.people if each.is_for(user, groups)), None)
