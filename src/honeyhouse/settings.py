"""`warehouse.yaml`, and the environment variables that override it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Annotated
from urllib.parse import SplitResult, quote

from pydantic import AfterValidator, ByteSize, Field, PositiveInt, TypeAdapter, ValidationError

from honeyhouse import config
from honeyhouse.config import Duration, Form, OneOrMore, Variables, Zone
from honeyhouse.errors import ProjectError, UsageError, suggest
from honeyhouse.events.beacon import Event
from honeyhouse.periods import Grain
from honeyhouse.roles import Roles, SignIn
from honeyhouse.urls import split_with_login

FILE = "warehouse.yaml"
# The engine needs this much for the buffers of even a small query.
_LEAST_MEMORY = 100_000_000
DEFAULT_TARGET = "local"


class TargetSettings(Form):
    """One entry under `targets`, as it is written, with its `${VARIABLES}` unfilled."""

    engine: str = "duckdb"
    storage: str | None = None
    database: str | None = None
    publish_to: str | None = None
    redis: str | None = None
    hbase: str | None = None
    memory: str | None = None


class OutsideTable(Form):
    """A Hive table that someone else fills. `partition` maps its columns to date patterns."""

    every: Grain = Grain.NONE
    partition: dict[str, str] = {}
    columns: dict[str, str] = {}


class Notify(Form):
    """Where alerts are sent: to a webhook, to chat services and by mail. `url` is where their links lead."""

    webhook: str | None = None
    chat: OneOrMore[str] = ()
    email: OneOrMore[str] = ()
    smtp: str | None = None
    sender: str | None = None
    url: str = "http://127.0.0.1:8000"

    @property
    def pages_url(self) -> str:
        """The address of the dashboards, with no slash at its end."""
        return expand(self.url).strip().rstrip("/")


def _beacon_column(name: str) -> str:
    if name not in Event._fields:
        raise ValueError(f'a beacon has no column "{name}". {suggest(name, Event._fields)}')
    return name


def _table_name(name: str) -> str:
    # It becomes a folder's name, and part of a query.
    if not re.fullmatch(r"\w+", name.strip()):
        raise ValueError("a table's name has only letters, digits and _")
    return name.strip().lower()


_TableName = Annotated[str, AfterValidator(_table_name)]


class Collect(Form):
    """The collector's settings.

    `beacons` is the source that takes beacons, and `tables` are those that take JSON batches. `filter`
    chooses the beacons for the queue, and `rate` is events a second from one address.
    """

    beacons: _TableName = "file_pv_track"
    tables: OneOrMore[str] = ()
    filter: dict[Annotated[str, AfterValidator(_beacon_column)], OneOrMore[str]] = {}
    rate: PositiveInt = 1000

    def errors(self, sources: Collection[str]) -> list[ProjectError]:
        """An error for each table here that is not among the project's sources."""
        named = [("tables", table) for table in self.tables]
        # A project that takes no beacons need not have the default table.
        if self.given("beacons"):
            named.append(("beacons", self.beacons))
        return [
            ProjectError(
                f'collect.{key}: there is no source "{table}"', file=FILE, remedy=suggest(table, sources)
            )
            for key, table in named
            if table not in sources
        ]


class Recommend(Form):
    """The recommender's tables: the published one that it serves, and the source that logs its answers."""

    profiles: _TableName = "rec_profiles"
    impressions: _TableName = "rec_impressions"


class JobLimits(Form):
    """The limits on SQL that is submitted over HTTP.

    `at_once` is for each worker, and `max_queue` for each token. `keep` is how long a result lasts.
    """

    at_once: Annotated[int, Field(ge=1, le=64)] = 4
    timeout: Duration = timedelta(minutes=10)
    max_memory_mb: Annotated[int, Field(ge=256)] = 2048
    max_rows: PositiveInt = 1_000_000
    max_result_mb: PositiveInt = 100
    max_queue: PositiveInt = 2000
    keep: Duration = timedelta(days=1)


class MetricLimits(Form):
    """The limits on a question about metrics. The memory is for all that one process answers at once."""

    timeout: Duration = timedelta(seconds=30)
    max_memory_mb: Annotated[int, Field(ge=100)] = 512
    max_rows: PositiveInt = 100_000
    max_copy_mb: PositiveInt = 2048


class EnvironmentSettings(Form):
    """`keep` is how long after its last run an environment is dropped."""

    keep: Duration = timedelta(days=14)


class HistorySettings(Form):
    """`keep` is how long the record of a run lasts."""

    keep: Duration = timedelta(days=30)


class AuditSettings(Form):
    """`keep` is how long a line of the audit log lasts."""

    keep: Duration = timedelta(days=400)


class Settings(Form):
    """The whole of `warehouse.yaml`."""

    timezone: Zone = "UTC"
    vars: Variables = {}
    connections: dict[str, str] = {}
    tables: dict[str, OutsideTable] = {}
    # These two are for a warehouse that was adopted. docs/adopting.md explains them.
    switched_over: bool | None = None
    read_in_place: OneOrMore[Annotated[str, AfterValidator(str.lower)]] = ()
    retention: dict[str, Duration] = {}
    notify: Notify = Notify()
    collect: Collect = Collect()
    recommend: Recommend = Recommend()
    jobs: JobLimits = JobLimits()
    metrics: MetricLimits = MetricLimits()
    environments: EnvironmentSettings = EnvironmentSettings()
    history: HistorySettings = HistorySettings()
    roles: Roles = {}
    sign_in: SignIn = SignIn()
    audit: AuditSettings = AuditSettings()
    targets: dict[str, TargetSettings | None] = {}

    @property
    def always_asks_to_sign_in(self) -> bool:
        """Whether even a request from this machine must. Otherwise a role could be escaped by signing out."""
        return self.sign_in.always or bool(self.roles or self.sign_in.proxy)


@dataclass(frozen=True)
class Neighbours:
    """The tables that a cluster has besides Honeyhouse's own."""

    # Those of `tables`, and the sources that are not loaded, but read from Hive's tables of their names.
    outside: frozenset[str] = frozenset()
    read_in_place: frozenset[str] = frozenset()
    # None unless the project was adopted from a warehouse, whose tables have the names of its own.
    switched_over: bool | None = None


@dataclass(frozen=True)
class Target:
    """Where the work is done and kept. `storage` is a URL or an absolute path."""

    name: str
    engine: str = field(repr=False)
    storage: str = field(repr=False)
    database: str = field(repr=False)
    # The most bytes that the embedded engine takes.
    memory: int | None = None
    neighbours: Neighbours = Neighbours()
    # The database for BI tools. Its `${VARIABLES}` are unfilled, so that only what publishes needs them.
    publish_to: str | None = field(default=None, repr=False)


def read_settings(root: Path) -> Settings:
    """Read and check a project's `warehouse.yaml`, and apply the environment to it."""
    if not (root / FILE).is_file():
        raise ProjectError(
            f"{root} is not a project: it has no {FILE}",
            remedy="Make one with `honeyhouse init DIR`, or name one with -p DIR.",
        )
    text = config.read_text(root / FILE, FILE)
    return with_environment(config.validate(Settings, config.parse_yaml(text, FILE), text, FILE))


def with_environment(settings: Settings | None = None) -> Settings:
    """The settings, or else the defaults, with HONEYHOUSE_TIMEZONE in place of their time zone."""
    settings = settings or Settings()
    if zone := os.environ.get("HONEYHOUSE_TIMEZONE"):
        return config.validate(Settings, {"timezone": zone}, "", "HONEYHOUSE_TIMEZONE").over(settings)
    return settings


def target_name(settings: Settings, name: str | None) -> str:
    """The target to use: the one named, or else that in HONEYHOUSE_TARGET, or else the local one."""
    name = name or os.environ.get("HONEYHOUSE_TARGET") or DEFAULT_TARGET
    if name != DEFAULT_TARGET and name not in settings.targets:
        raise UsageError(
            f'there is no target "{name}"',
            file=FILE,
            remedy=suggest(name, {DEFAULT_TARGET, *settings.targets}),
        )
    return name


def home_of(root: Path, target: str) -> Path:
    """The folder for what a target keeps on this machine."""
    return root / "var" if target == DEFAULT_TARGET else root / "var" / "targets" / target


def environment_home(root: Path, target: str, environment: str) -> Path:
    """The folder for what `serve` keeps of an environment on this machine."""
    return home_of(root, target) / "environments" / environment


def choose_target(root: Path, settings: Settings, name: str | None) -> Target:
    """Work out a target's engine, storage and database.

    Each comes from its HONEYHOUSE_ variable, or else from `warehouse.yaml`, or else is the embedded default.
    """
    name = target_name(settings, name)
    written = settings.targets.get(name) or TargetSettings()
    home = home_of(root, name)

    def setting(key: str, default: str) -> str:
        return os.environ.get(f"HONEYHOUSE_{key.upper()}") or expand(getattr(written, key) or "") or default

    storage = setting("storage", str(home)).removeprefix("file://")
    database = _from_root(root, setting("database", f"sqlite:///{home / 'honeyhouse.db'}"))
    if "://" not in storage:
        storage = str(root / storage)
    engine = setting("engine", "duckdb")
    neighbours = Neighbours()
    if engine != "duckdb":
        outside = frozenset(map(str.lower, settings.tables))
        neighbours = Neighbours(outside, frozenset(settings.read_in_place), settings.switched_over)
    publish_to = _from_root(root, os.environ.get("HONEYHOUSE_PUBLISH_TO") or written.publish_to or "") or None
    return Target(name, engine, storage, database, _bytes(setting("memory", "")), neighbours, publish_to)


def _from_root(root: Path, database: str) -> str:
    """A database's URL, in which a SQLite file's path is from the project's folder."""
    if database.startswith("sqlite:///"):
        return f"sqlite:///{root / database.removeprefix('sqlite:///')}"
    return database


def _bytes(size: str) -> int | None:
    if not size:
        return None
    with suppress(ValidationError):
        found = int(TypeAdapter(ByteSize).validate_python(size))
        if found >= _LEAST_MEMORY:
            return found
    raise ProjectError(f'memory: "{size}" is not a size of 100MB or more, such as 2GB or 512MiB', file=FILE)


def choose_redis(settings: Settings, name: str | None) -> str | None:
    """The URL of a target's Redis, if it has one.

    It is apart from `choose_target`, so that only the commands that use Redis need its password.
    """
    written = settings.targets.get(target_name(settings, name)) or TargetSettings()
    return os.environ.get("HONEYHOUSE_REDIS") or expand(written.redis or "") or None


def choose_hbase(settings: Settings, name: str | None) -> str | None:
    """The address of the HBase in which a target keeps the recommender's profiles, if it has one."""
    written = settings.targets.get(target_name(settings, name)) or TargetSettings()
    return os.environ.get("HONEYHOUSE_HBASE") or expand(written.hbase or "") or None


def split_url(setting: str, key: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    """The parts of a setting that is a URL. The error does not show it, as it may hold a secret."""
    parts = split_with_login(expand(setting).strip(), key)
    with suppress(ValueError):  # Reading `port` is what checks it.
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and " " not in parts.hostname:
            return parts
    raise ProjectError(f"{key} is not a valid address", file=FILE, remedy=f"Write it as {example}.")


def expand(setting: str) -> str:
    """Fill in `${NAME}` from the environment. Done at use, so other targets' secrets may be unset."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ProjectError(f"the environment variable {match[1]} is not set", file=FILE)
        in_credentials = "://" in setting[: match.start()] and "@" in setting[match.end() :]
        return quote(os.environ[match[1]], safe="") if in_credentials else os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, setting)
