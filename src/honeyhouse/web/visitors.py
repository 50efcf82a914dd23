"""Who is asking, what they may do, and the project as they see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fastapi import HTTPException

from honeyhouse.project.graph import Project
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.files import Report
from honeyhouse.roles import Role
from honeyhouse.scopes import Scope
from honeyhouse.state.audit import Action
from honeyhouse.web.service import Service

REPORTS = "reports"
TEMPLATES = "templates"
SQL = "sql"
EDIT = "edit"
# Nobody who has a role has these. The first shows every table's errors and rejects. What the second puts
# into the project runs with no restriction.
OVERSEE = "oversee"
APPLY = "apply"
RIGHTS: Mapping[str, frozenset[str]] = {
    Scope.REPORTS: frozenset([REPORTS, OVERSEE]),
    Scope.TEMPLATES: frozenset([TEMPLATES]),
    Scope.SQL: frozenset([REPORTS, OVERSEE, TEMPLATES, SQL]),
    Scope.EDIT: frozenset([REPORTS, OVERSEE, TEMPLATES, SQL, EDIT, APPLY]),
    Scope.DOCUMENTS: frozenset(),
}
_DOING = {
    REPORTS: "see reports",
    OVERSEE: "see the state of the whole warehouse",
    TEMPLATES: "submit jobs",
    SQL: "submit SQL",
    EDIT: "edit the project",
    APPLY: "change the project or its data",
}
_NEEDS_TOKEN = "Send `Authorization: Bearer TOKEN`. Make a token with `honeyhouse token create NAME`."
# How someone came who is whoever started the server.
BY_LINK = "local"


def unauthorized(message: str = _NEEDS_TOKEN) -> Exception:
    """The 401 that asks for a token."""
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


class Visitor(NamedTuple):
    """Whoever sent a request. One who has not signed in has no name.

    `owner` is on their jobs and drafts. It begins with how they came, as in `token:` or `proxy:`.
    """

    name: str = ""
    owner: str = ""
    rights: frozenset[str] = RIGHTS[Scope.REPORTS]
    role: Role | None = None

    @property
    def came_by(self) -> str:
        """`token`, `proxy`, `airflow` or `local`."""
        return self.owner.partition(":")[0]

    @property
    def can_sign_out(self) -> bool:
        """Whether it was this server that signed them in."""
        return self.came_by in ("token", BY_LINK)

    @property
    def role_for_jobs(self) -> dict[str, Any] | None:
        """Their role, as a job keeps it."""
        return self.role.to_json() if self.role else None

    def may(self, right: str) -> bool:
        """Whether the visitor has a right."""
        return right in self.rights and not (self.role and right in (OVERSEE, APPLY))

    def require(self, right: str) -> None:
        """Refuse a visitor who lacks a right. One who has not signed in is asked to."""
        if self.may(right):
            return
        if not self.name:
            raise unauthorized()
        why = f", as they have the role {self.role.name}" if self.role and right in self.rights else ""
        raise HTTPException(403, f"{self.name} may not {_DOING[right]}{why}.")


@dataclass
class Visit:
    """One request that has been admitted. A route reads through its `project`, and so obeys their role."""

    service: Service
    visitor: Visitor

    @cached_property
    def project(self) -> Project:
        """The project's files as they are now."""
        return self.service.project().under(self.visitor.role)

    def dashboard(self, report: Report, asked: Mapping[str, str], page_rows: int = 10) -> Dashboard:
        """A report, as a URL's parameters ask for it."""
        return self.service.dashboard(self.project, report, asked, page_rows)

    def note(self, action: Action, what: str) -> None:
        """Add a line to the audit log."""
        visitor = self.visitor
        who = f"{visitor.came_by}:{visitor.name}" if visitor.name else "anonymous"
        self.service.audit.note(who, visitor.role.name if visitor.role else "", action, what)
