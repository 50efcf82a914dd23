"""Which project and target the DAGs run, and its credentials from Airflow's connections."""

from __future__ import annotations

import json
import re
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
    # Airflow's form stores a field that was left empty too.
    extras = {key: value for key, value in found.extra_dejson.items() if value not in (None, "")}
    if scheme and scheme in _OPTIONS:
        extras = _OPTIONS[scheme](extras)
    query = f"?{urlencode(extras)}" if extras else ""
    return f"{scheme}://{user}{found.host or ''}{port}/{found.schema or ''}{query}"


def _without(extras: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The extras, less those that only a provider's own clients use."""
    return {key: value for key, value in extras.items() if key not in keys}


def _hive_options(extras: dict[str, Any]) -> dict[str, Any]:
    """The Hive provider's extras as the engine's options."""
    options = _without(extras, "use_beeline", "run_set_variable_statements", "hive_cli_params")
    if not _is_on(options.get("high_availability")):
        options.pop("high_availability", None)
    # PLAIN is the provider's default: a name, with a password if there is one.
    auth = str(options.pop("auth_mechanism", "PLAIN")).upper()
    if auth != "PLAIN":
        options["auth"] = auth
    # The server's principal, as in hive/_HOST@REALM.
    if principal := options.pop("principal", None):
        options["auth"] = "KERBEROS"
        options["kerberos_service_name"] = re.split("[/@]", principal)[0]
    return options


def _mysql_options(extras: dict[str, Any]) -> dict[str, Any]:
    """The MySQL provider's extras as a URL's options. Its `ssl` holds `ca`, `cert` and `key`."""
    options = _without(extras, "client", "cursor", "cursorclass", "ssl")
    tls = extras.get("ssl")
    if isinstance(tls, str) and tls.lstrip().startswith("{"):
        try:
            tls = json.loads(tls)
        except ValueError:
            raise ProjectError('the extra "ssl" of a MySQL connection is not JSON') from None
    if isinstance(tls, dict):
        options |= {f"ssl_{key}": value for key, value in tls.items()}
        # As the provider's own client does, this checks who signed the certificate, and not for which host.
        options.setdefault("ssl_mode", "VERIFY_CA" if tls.keys() & {"ca", "capath"} else "REQUIRED")
    elif _is_on(tls):
        options.setdefault("ssl_mode", "REQUIRED")
    return options


def _postgres_options(extras: dict[str, Any]) -> dict[str, Any]:
    """The Postgres provider's extras, which but for a few are libpq's options."""
    return _without(extras, "cursor", "sqlalchemy_scheme", "sqlalchemy_query")


def _webhdfs_options(extras: dict[str, Any]) -> dict[str, Any]:
    """The HDFS provider's `use_ssl` is the storage's `use_https`."""
    options = _without(extras, "use_ssl")
    if _is_on(extras.get("use_ssl")):
        options["use_https"] = "true"
    return options


def _is_on(value: object) -> bool:
    return str(value).lower() in ("true", "1", "yes")


_OPTIONS = {
    "hive": _hive_options,
    "mysql": _mysql_options,
    "postgres": _postgres_options,
    "webhdfs": _webhdfs_options,
}
