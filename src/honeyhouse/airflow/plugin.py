"""The web application inside Airflow's API server, behind Airflow's login and roles.

Every process of Airflow imports its plugins, so nothing heavy is imported before the first request.
"""

from __future__ import annotations

import logging
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

from honeyhouse.airflow.deployment import Deployment
from honeyhouse.errors import HoneyhouseError

if TYPE_CHECKING:
    from fastapi import Request
    from starlette.types import ASGIApp, Receive, Scope, Send

    from honeyhouse.web.visitors import Visitor

log = logging.getLogger(__name__)


def plugin(deployment: Deployment, prefix: str) -> type[AirflowPlugin]:
    """The plugin that mounts the pages at /PREFIX, and adds them to Airflow's menu."""
    base = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
    app = _Application(deployment, _Gate(f"{prefix}_jobs"), f"{base}/")
    title = prefix.capitalize()

    class Plugin(AirflowPlugin):
        name = prefix
        fastapi_apps = [{"name": title, "app": app, "url_prefix": f"/{prefix}"}]  # noqa: RUF012
        external_views = [  # noqa: RUF012
            {
                "name": title,
                "href": f"{base}/{prefix}/",
                "url_route": prefix,
                "destination": "nav",
                "icon": f"{base}/{prefix}/static/icon.svg",
            }
        ]

    return Plugin


@dataclass(frozen=True)
class _Gate:
    """Admits Airflow's users. Who may read the jobs DAG sees reports.

    Who may trigger it submits jobs too, and who may edit DAGs has the editor as well.
    If `sign_in.people` has any entry, it narrows those rights, and gives the roles.
    """

    dag_id: str

    async def __call__(self, request: Request) -> Visitor:
        from airflow.api_fastapi.app import get_auth_manager
        from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
        from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
        from fastapi import HTTPException
        from fastapi.concurrency import run_in_threadpool

        from honeyhouse.scopes import Scope
        from honeyhouse.web.access import admit
        from honeyhouse.web.service import service_of
        from honeyhouse.web.visitors import RIGHTS, Visitor

        # Airflow guards nothing that a plugin mounts.
        user = await get_user(request, None, await bearer_scheme(request))
        may = get_auth_manager().is_authorized_dag
        dag = DagDetails(id=self.dag_id)

        def scope() -> Scope:
            if not may(method="GET", details=dag, user=user):
                raise HTTPException(403, f"These pages are for those who may read the DAG {self.dag_id}.")
            # A draft may change any DAG, so it takes the right to edit them all.
            if may(method="PUT", details=DagDetails(), user=user):
                return Scope.EDIT
            triggers = may(method="POST", access_entity=DagAccessEntity.RUN, details=dag, user=user)
            return Scope.SQL if triggers else Scope.REPORTS

        def visitor() -> Visitor:
            signed_in = Visitor(user.get_name(), f"airflow:{user.get_id()}", RIGHTS[scope()])
            settings = service_of(request).settings
            if not settings.sign_in.people:
                return signed_in
            return admit(settings, signed_in, _groups_of(user), Scope.EDIT)

        return await run_in_threadpool(visitor)


def _groups_of(user: object) -> list[str]:
    """The simple login gives a user a role and teams. FAB's gives roles and groups, which have names."""
    found = [getattr(user, "role", None), *(getattr(user, "teams", None) or ())]
    for kind in ("roles", "groups"):
        found += [each.name for each in getattr(user, kind, None) or ()]
    return [name for name in found if name]


class _Application:
    """The web application, which is opened at its first request."""

    def __init__(self, deployment: Deployment, gate: _Gate, login: str) -> None:
        self._deployment = deployment
        self._gate = gate
        self._login = login
        self._app: ASGIApp | None = None
        self._opening = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from fastapi.concurrency import run_in_threadpool

        app = self._app or await run_in_threadpool(self._open)
        await app(scope, receive, send)

    def _open(self) -> ASGIApp:
        from fastapi.responses import JSONResponse

        from honeyhouse.web.app import create_app
        from honeyhouse.web.service import Service, following_settings

        with self._opening:
            if self._app:
                return self._app
            try:
                service = Service(self._deployment.open())
            except HoneyhouseError as error:
                log.error("%s", error)
                return JSONResponse({"error": "The warehouse cannot be opened. Airflow's log says why."}, 503)
            self._app = create_app(
                following_settings(service, self._deployment.open), self._gate, self._login
            )
            return self._app
