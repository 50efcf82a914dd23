"""What a server keeps open between requests: the database, and the answers about metrics."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from honeyhouse.config.reopening import Reopening
from honeyhouse.editing.applying import recover
from honeyhouse.engines import open_engine
from honeyhouse.metrics.asking import Answers
from honeyhouse.project.graph import Project
from honeyhouse.reports.dashboard import Dashboard
from honeyhouse.reports.files import Report
from honeyhouse.reports.previews import Previews
from honeyhouse.reports.published import Publications
from honeyhouse.settings import FILE
from honeyhouse.state.audit import AuditLog
from honeyhouse.state.database import Database
from honeyhouse.state.jobs import Jobs
from honeyhouse.state.migrations import migrate
from honeyhouse.state.overlay import EnvironmentLedger
from honeyhouse.state.tokens import Tokens
from honeyhouse.watching import Watch
from honeyhouse.workers.supervisor import Supervisors
from honeyhouse.workspace import Workspace

_SCOPE_KEY = "honeyhouse.service"


class Service:
    """All that the pages and the job API read, under one version of the settings.

    Setting `submitted` wakes a worker in this process, which would otherwise find a new job only at
    its next look.
    """

    def __init__(self, workspace: Workspace, submitted: threading.Event | None = None) -> None:
        self.root = workspace.root
        self.settings = workspace.settings
        self.ledger = workspace.ledger
        self.watch = Watch(workspace)
        self.answers = Answers(self.root, workspace.target, self.settings, self.ledger, self.watch.of_tables)
        self.tokens = Tokens(self.ledger.database)
        self.audit = AuditLog(self.ledger.database)
        self.submitted = submitted or threading.Event()
        self.project = workspace.watched_project
        self._pages_database = self.ledger.database
        self.publications = Publications(self.ledger)
        if isinstance(self.ledger, EnvironmentLedger):
            self._pages_database = Database(workspace.pages_database)
            migrate(self._pages_database)
            self.publications = Previews(
                self.ledger,
                self._pages_database,
                self.project,
                lambda: open_engine(workspace.target, self.settings.timezone),
            )
        # For drafts, whose Jinja this process must not render.
        self.supervisors = Supervisors(workspace)
        if not workspace.environment:
            recover(self.root, self.ledger)
        self.jobs = Jobs(self._pages_database, self.settings.jobs.keep)

    def dashboard(
        self, project: Project, report: Report, asked: Mapping[str, str], page_rows: int = 10
    ) -> Dashboard:
        """A report, as a URL's parameters ask for it, and under the project's role if it has one."""
        return Dashboard(
            report, self.publications, self.answers, project, self.watch.of_tables, asked, page_rows
        )

    def close(self) -> None:
        """Close the idle connections. A request that is under way still finishes."""
        self.audit.flush()
        self.answers.close()
        self.supervisors.close()
        self.ledger.database.close()
        self._pages_database.close()


def following_settings(service: Service, open_workspace: Callable[[], Workspace]) -> Reopening[Service]:
    """A service that gives way to a new one whenever the project's settings change."""
    return Reopening(service.root / FILE, service, lambda: Service(open_workspace(), service.submitted))


def with_service(app: ASGIApp, services: Reopening[Service]) -> ASGIApp:
    """Middleware that gives each request the service of the settings as they are when it comes."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if services.is_due():
            await run_in_threadpool(services.current)
        scope[_SCOPE_KEY] = services.latest
        await app(scope, receive, send)

    return answer


def service_of(request: Request) -> Service:
    """The service that answers a request."""
    service: Service = request.scope[_SCOPE_KEY]
    return service


# FastAPI would give a dependency that is not async a thread of its own.
async def _service(request: Request) -> Service:
    return service_of(request)


Served = Annotated[Service, Depends(_service)]
