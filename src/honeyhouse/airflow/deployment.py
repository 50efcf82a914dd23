"""Which project and target the DAGs run, and its credentials from Airflow's connections."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from honeyhouse.errors import ProjectError, suggest

if TYPE_CHECKING:
    from honeyhouse.workspace import Workspace

_SCHEMES = {"hiveserver2": "hive", "hive_cli": "hive"}


@dataclass(frozen=True, eq=False)
class Deployment:
    """The project and target that Airflow works on.

    `connections` maps settings to the ids of Airflow's connections.
    """

    root: Path
    target: str | None
    connections: Mapping[str, str]
    cache: Path

    def open(self) -> Workspace:
        """Open the warehouse, with Airflow's connections in place of its settings.

        Only a running task or a request calls this, so that parsing looks up no connection.
        """
        from honeyhouse.settings import FILE, TargetSettings, target_name
        from honeyhouse.workspace import Workspace

        workspace = Workspace(self.root, self.target)
        settings = workspace.settings
        name = target_name(workspace.settings, self.target)
        known = {*TargetSettings.model_fields, "smtp", *settings.connections}
        # With a misspelt "database", the work would go to the default one.
        if unknown := self.connections.keys() - known:
            key = min(unknown)
            raise ProjectError(
                f'connections: "{key}" is no setting, and is not under `connections` in {FILE}',
                remedy=suggest(key, known),
            )
        urls = {key: _url(conn_id) for key, conn_id in self.connections.items()}
        own = {key: urls.pop(key) for key in list(urls) if key in TargetSettings.model_fields}
        workspace.settings = settings.model_copy(
            update={
                "targets": settings.targets
                | {name: (settings.targets.get(name) or TargetSettings()).model_copy(update=own)},
                "notify": settings.notify.model_copy(update={"smtp": urls.pop("smtp", settings.notify.smtp)}),
                "connections": settings.connections | urls,
            }
        )
        return workspace


def _url(conn_id: str) -> str:
    """One of Airflow's connections, as the URL that a setting would have."""
    try:
        found = BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise ProjectError(
            f'Airflow has no connection "{conn_id}"', remedy="Add it under Admin, Connections."
        ) from None
    user = quote(found.login or "", safe="")
    if found.password:
        user += ":" + quote(found.password, safe="")
    if user:
        user += "@"
    scheme = _SCHEMES.get(found.conn_type or "", found.conn_type)
    port = f":{found.port}" if found.port else ""
    extras = _hive_options(found.extra_dejson) if scheme == "hive" else found.extra_dejson
    query = f"?{urlencode(extras)}" if extras else ""
    return f"{scheme}://{user}{found.host or ''}{port}/{found.schema or ''}{query}"


def _hive_options(extras: dict[str, Any]) -> dict[str, Any]:
    """The Hive provider's extras as the engine's options, but for those that only its own clients use."""
    options = {key: extras[key] for key in extras.keys() - {"use_beeline", "run_set_variable_statements"}}
    # PLAIN is the provider's default: a name, with a password if there is one.
    auth = str(options.pop("auth_mechanism", "PLAIN")).upper()
    if auth != "PLAIN":
        options["auth"] = auth
    return options
