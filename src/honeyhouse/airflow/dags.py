"""A project's outline as DAGs: one for each folder and schedule, and those that keep house."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

import pendulum
from airflow.sdk import (
    DAG,
    Asset,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    Param,
    get_parsing_context,
)

from honeyhouse.airflow.deployment import Deployment
from honeyhouse.airflow.operators import (
    AlertOperator,
    ExpireOperator,
    InboxOperator,
    JobsOperator,
    LoadedOperator,
    RepairOperator,
    TaskOperator,
)
from honeyhouse.airflow.outline_cache import read_outline
from honeyhouse.project.outline import NodeOutline

_RETRIES = 2
_LONGEST_KEY = 180  # Of Airflow's 250, which must hold a prefix too.
_NAMES = {
    "0 * * * *": "hourly",
    "0 0 * * *": "daily",
    "0 0 * * 1": "weekly",
    "0 0 1 * *": "monthly",
    "@weekly": "sundays",
}
_CRON_SIGNS = str.maketrans({" ": "_", "*": "x", "/": "e", ",": ".", "#": "n", "@": ""})


def _airflow_id(text: str) -> str:
    """An id that Airflow takes. One that it refuses would stop every DAG of the file."""
    key = re.sub(r"[^\w.-]", "_", re.sub(r"[/.]+", ".", text))
    return key if len(key) <= _LONGEST_KEY else f"{key[:_LONGEST_KEY]}-{_checksum(text)}"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(ascii(text).encode()):08x}"


def _task_id(folder: str, entry: NodeOutline) -> str:
    # Files whose names cannot name a table may differ only in signs that an id cannot have.
    name = entry.name if re.fullmatch(r"\w+", entry.name) else f"{entry.name}-{_checksum(entry.file)}"
    return _airflow_id(f"{folder}.{name}" if folder else name)


def _form(timezone: str) -> dict[str, Param]:
    """The fields that Airflow shows when a DAG is triggered, and also when it is backfilled.

    For a backfill, the browser turns the days picked into instants, in the zone that Airflow's pages are
    set to. A task learns neither that zone nor the range, so all that can be done is to say so here.
    """

    def date(title: str, more: str) -> Param:
        description = f"A day, 2024-03-01, or an hour, 2024-03-01T07, in {timezone}. {more}"
        return Param(None, type=["null", "string"], title=title, description_md=description)

    backfill_days = (
        f"**For a backfill, first set Airflow's time zone to {timezone},** with the clock in the sidebar."
        f" Airflow reads Date Range in its own zone, and builds the days in {timezone} that begin within it."
        " From a zone further west, those are a day later than the days picked."
        " Leave From, To, Date and Variables empty. Or choose Single Run, where From and To are exact."
    )
    backfill_force = "**A backfill ignores this unless you tick *Override parameters on existing runs*.**"
    return {
        "from": date(
            "From", f"If empty, the first that has data. Logical Date is not used.\n\n{backfill_days}"
        ),
        "to": date("To", "It is included. If empty, the last period that has data."),
        "date": date("Date", "In place of a range."),
        "vars": Param({}, type=["null", "object"], title="Variables", description='Such as {"top": 10}.'),
        "force": Param(
            False,
            type="boolean",
            title="Force",
            description_md=f"Build what is fresh too.\n\n{backfill_force}",
        ),
    }


class Dags:
    """Makes a project's DAGs from its outline, which is all of the project that parsing needs."""

    def __init__(self, deployment: Deployment, prefix: str) -> None:
        self.deployment = deployment
        self.prefix = prefix
        self.outline = read_outline(deployment.root, deployment.cache)
        self.dags: dict[str, DAG] = {}
        self._assets: dict[str, Asset] = {}
        # Before a task runs, Airflow parses the file again for that task's DAG alone.
        self._wanted = get_parsing_context().dag_id

    def build(self, intake: str) -> dict[str, DAG]:
        """The DAGs by id. `intake` is the cron schedule of the intake and alerts DAGs."""
        groups: dict[str, list[NodeOutline]] = {}
        for entry in self.outline.entries:
            if entry.schedule:
                groups.setdefault(self._name(entry.folder, entry.schedule), []).append(entry)
        for name, entries in groups.items():
            self._tasks(name, entries)
        self._intake(intake)
        self._housekeeping()
        if dag := self._maintenance_dag("jobs", "* * * * *", "Runs the SQL that was submitted over HTTP."):
            JobsOperator(task_id="work", dag=dag, deployment=self.deployment)
        if self.outline.notifies and (
            dag := self._maintenance_dag("alerts", intake, "Sends alerts, recoveries and reports.")
        ):
            AlertOperator(task_id="alerts", dag=dag, deployment=self.deployment)
        return self.dags

    @staticmethod
    def _name(folder: str, cron: str) -> str:
        when = _NAMES.get(cron) or cron.translate(_CRON_SIGNS)
        return _airflow_id(f"{folder or 'sql'}_{when}")

    def _dag(self, name: str, tags: Iterable[str] = (), **options: Any) -> DAG | None:
        """A new DAG, or None if Airflow is parsing the file for another one."""
        dag_id = f"{self.prefix}_{name}"
        if self._wanted not in (None, dag_id):
            return None
        self.dags[dag_id] = DAG(
            dag_id,
            # Runs are not caught up: the next one builds the periods that were missed.
            start_date=datetime(1990, 1, 1, tzinfo=pendulum.timezone(self.outline.timezone)),
            catchup=False,
            tags={self.prefix, *tags},
            **options,
        )
        return self.dags[dag_id]

    def _maintenance_dag(self, name: str, cron: str, description: str, **options: Any) -> DAG | None:
        timetable = CronTriggerTimetable(cron, timezone=self.outline.timezone)
        return self._dag(name, schedule=timetable, description=description, max_active_runs=1, **options)

    def _assets_of(self, tables: Iterable[str]) -> list[Asset]:
        for table in tables:
            if table not in self._assets:
                # Airflow refuses these two names, and any that is not ASCII.
                is_bare = self.prefix == "honeyhouse" and table not in ("self", "context")
                self._assets[table] = Asset(quote(table if is_bare else f"{self.prefix}.{table}"))
        return [self._assets[table] for table in tables]

    def _about(self, entry: NodeOutline) -> dict[str, Any]:
        """The arguments that show a node in the UI. Each costs time, so none is passed for nothing."""
        about: dict[str, Any] = {"doc_md": f"{entry.description}\n\n`{entry.file}`".lstrip()}
        if entry.error:
            about["doc_md"] = f"**This cannot run.**\n\n{_quoted([entry])}\n\n{about['doc_md']}"
        if entry.owner:
            about["owner"] = entry.owner
        return about

    def _tasks(self, name: str, entries: list[NodeOutline]) -> None:
        """Add the DAG of the tasks that share a folder and a schedule."""
        broken = [entry for entry in entries if entry.error]
        folder = f"sql/{entries[0].folder}"
        dag = self._dag(
            name,
            tags=["broken"] if broken else [],
            # With a bare cron string the interval is empty, and says nothing of the period.
            schedule=CronDataIntervalTimetable(str(entries[0].schedule), self.outline.timezone),
            description=f"Builds the tables of {folder}.",
            doc_md=f"**These cannot run:**\n\n{_quoted(broken)}" if broken else None,
        )
        if dag is None:
            return
        operators: dict[str, TaskOperator] = {}
        for entry in entries:
            operators[entry.name] = TaskOperator(
                task_id=_task_id(entry.folder, entry),
                dag=dag,
                deployment=self.deployment,
                node=entry.name,
                retries=_RETRIES if entry.retries is None else entry.retries,
                **self._about(entry),
            )
            operators[entry.name].inlets = self._assets_of(entry.inputs)
            operators[entry.name].outlets = self._assets_of(entry.outputs)
        # Given sooner, the form would be validated for each DAG and deep-copied into each task.
        dag.params.update(_form(self.outline.timezone))
        for entry in entries:
            if upstream := [operators[parent] for parent in entry.parents if parent in operators]:
                operators[entry.name].set_upstream(upstream)

    def _intake(self, cron: str) -> None:
        sources = [entry for entry in self.outline.entries if entry.is_taken_in]
        tags = ["broken"] if any(entry.error for entry in sources) else []
        if dag := self._maintenance_dag(
            "intake", cron, "Loads the inboxes and databases, and repairs what late data changed.", tags=tags
        ):
            repair = RepairOperator(
                task_id="repair", dag=dag, deployment=self.deployment, trigger_rule="all_done"
            )
            loaded = LoadedOperator(task_id="loaded", dag=dag, trigger_rule="none_failed")
            for entry in sources:
                InboxOperator(
                    task_id=_task_id("load", entry),
                    dag=dag,
                    deployment=self.deployment,
                    node=entry.name,
                    retries=_RETRIES,
                    retry_delay=timedelta(seconds=30),
                    outlets=self._assets_of(entry.outputs),
                    **self._about(entry),
                ).set_downstream([repair, loaded])

    def _housekeeping(self) -> None:
        form = {
            "orphans": Param(False, type="boolean", title="Also drop the tables of deleted tasks"),
            "dry_run": Param(False, type="boolean", title="Only log what would be dropped"),
        }
        if dag := self._maintenance_dag(
            "housekeeping", "0 12 * * *", "Drops what is past its retention.", params=form
        ):
            ExpireOperator(task_id="expire", dag=dag, deployment=self.deployment, retries=_RETRIES)


def _quoted(entries: list[NodeOutline]) -> str:
    """Errors as an indented block, in which nothing is taken for Markdown."""
    return "\n".join(f"    {line}" for each in entries for line in f"{each.name}: {each.error}".splitlines())
