"""One try of an Airflow task: its run's kind, dates and form, as calls on the warehouse."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.sdk.exceptions import AirflowRescheduleException, AirflowSkipException

from honeyhouse.airflow.deployment import Deployment
from honeyhouse.building.run import RunResult
from honeyhouse.building.scheduled import Firing, repair, run_scheduled
from honeyhouse.errors import EngineError, HoneyhouseError, ProjectError, UsageError, raise_all, suggest
from honeyhouse.monitoring.alerts import send_alerts
from honeyhouse.periods import Period, to_local, utc_now
from honeyhouse.planning.plan import Reason, RunRequest, Step
from honeyhouse.planning.readiness import Wait
from honeyhouse.project.nodes import Broken, Project, ScriptTask, SelectTask, Source, Task
from honeyhouse.project.outline import read_outline
from honeyhouse.workspace import Workspace, make_request

if TYPE_CHECKING:
    from airflow.sdk import Context

# How long a run waits for another task, once its sources have had their grace.
_PATIENCE = timedelta(hours=24)


def _utc(moment: Any) -> datetime:
    return datetime.fromtimestamp(moment.timestamp(), UTC).replace(tzinfo=None)


@dataclass
class Work:
    deployment: Deployment
    workspace: Workspace
    node: str | None
    context: Context
    log: Any
    last_sql: str = ""
    _step: Step | None = None
    _cancelled: bool = False

    @cached_property
    def firing(self) -> Firing | None:
        """None for a run that someone triggered. The dates that Airflow gives such a run mean nothing."""
        run = self.context["dag_run"]
        if run.run_type not in ("scheduled", "backfill"):
            return None
        since, at = _utc(run.data_interval_start), _utc(run.data_interval_end)
        return Firing(since, at, backfill=run.run_type == "backfill", force=bool(self.form.get("force")))

    @property
    def form(self) -> Mapping[str, Any]:
        return self.context["params"]

    @cached_property
    def project(self) -> Project:
        """For one node, only the files of what it reads are parsed. Variables may change what that is."""
        variables = None if self.firing else self.form.get("vars")
        if variables or not self.node:
            return self.workspace.project(variables)
        entries = {
            each.name: each for each in read_outline(self.deployment.root, self.deployment.cache).entries
        }
        names = set(pending := [self.node] if self.node in entries else [])
        while pending:
            new = set(entries[pending.pop()].parents) - names
            names |= new
            pending += new
        part = self.workspace.project(only={entries[n].file for n in names})
        # A view or a declaration in some other file may be needed too, and then the code differs.
        is_enough = all(
            name in part.nodes and not entries[name].error and part.nodes[name].code == entries[name].code
            for name in names
        )
        return part if is_enough else self.workspace.project()

    @property
    def task(self) -> Task:
        node = self.project.nodes.get(self.node or "")
        if isinstance(node, Broken):
            self.project.require_sound(node)
        if not isinstance(node, Task):
            raise ProjectError(f"{self.node} is no longer a task of the project")
        return node

    def _check_form(self) -> None:
        known = list(self.context["dag"].params)
        for key in (self.context["dag_run"].conf or {}).keys() - set(known):
            if "/" not in key:  # Airflow's own keys have one.
                raise UsageError(
                    f'the run\'s configuration has the unknown key "{key}"', remedy=suggest(key, known)
                )
        # Airflow shows the form for a backfill too.
        if self.firing and (given := [key for key in ("from", "to", "date", "vars") if self.form.get(key)]):
            raise UsageError(
                f'a backfill takes no "{given[0]}"', remedy="Leave it empty, or trigger a single run instead."
            )

    def _request(self) -> RunRequest:
        date, start, end = (self.form.get(key) or None for key in ("date", "from", "to"))
        return make_request([self.task.file], date, start, end, bool(self.form.get("force")))

    def sql(self, period: Period | None = None) -> str:
        """The task's SQL for a period; by default, for the run's last."""
        task, zone = self.task, self.project.zone
        if period is None and self.firing:
            period = self.firing.periods(task.grain, zone)[-1]
        if period is None:
            end = self._request().end or to_local(utc_now(), zone)
            period = Period.holding(end - timedelta(seconds=1), task.grain)
        if isinstance(task, SelectTask | ScriptTask):
            return task.rendered.slots.fill(task.rendered.text, period).strip()
        return (self.project.root / task.file).read_text(errors="replace")

    def _describe_backfill(self, firing: Firing) -> None:
        """Say what Airflow made of its backfill form, which may not be what was picked there."""
        zone = self.project.zone
        periods = [period.key or "the whole table" for period in firing.periods(self.task.grain, zone)]
        self.log.info(
            "This backfill run is for %s, in %s. Airflow reads the form's range in its own time zone.",
            ", ".join(periods),
            zone,
        )
        if firing.force:
            self.log.info("Force is on.")
        else:
            self.log.info('Force is off. The form sends it only with "Override parameters on existing runs".')

    def build(self) -> None:
        self._check_form()
        if self.firing and self.firing.backfill:
            self._describe_backfill(self.firing)
        task, workspace, earlier = self.task, self.workspace, RunResult()
        if self.firing:
            parsed = RunResult()
            workspace.refresh_sources(self.project, RunRequest((task.file,)), parsed)
            raise_all(parsed.errors)
            turn = run_scheduled(
                workspace.run_context(self.project), task, self.firing, utc_now(), self._on_step
            )
            if turn.waits:
                self._wait(self.firing, turn.waits)
            outcome, earlier = turn.own, turn.earlier
        else:
            outcome = workspace.run(self.project, self._request(), self._on_step)
        # An earlier period's failure is alerted on, and must not stop this period's readers.
        for error in earlier.errors:
            self.log.error("An earlier period failed: %s", error)
        self._report(outcome, earlier)
        if task.name in outcome.waiting:
            self.log.info("Waiting, as %s.", outcome.waiting[task.name])

    def _wait(self, firing: Firing, waits: list[Wait]) -> None:
        now, what = utc_now(), "; ".join(wait.what for wait in waits)
        started = _utc(self.context["dag_run"].start_date or datetime.now(UTC))
        graces = (each.descriptor.grace for each in self.project.nodes.values() if isinstance(each, Source))
        if now > max(started, firing.at + max(graces, default=timedelta())) + _PATIENCE:
            raise EngineError(f"{self.node} gave up waiting for {what}", remedy="Is its DAG paused?")
        self.log.info("Waiting for %s.", what)
        pause = min(10 * 1.5 ** min(self.context.get("task_reschedule_count") or 0, 10), 300)
        again = min([now + timedelta(seconds=pause), *(wait.ends for wait in waits if wait.ends)])
        raise AirflowRescheduleException(again.replace(tzinfo=UTC))  # type: ignore[no-untyped-call]

    def scan_inbox(self) -> None:
        deliveries = self.workspace.scan_inbox(self.project, self.node or "")
        for each in (each for each in deliveries if not each.error):
            self.log.info(
                "%s: %s rows, %s rejects, %s skipped.", each.path, each.rows, each.rejects, each.skipped
            )
        raise_all([each.error for each in deliveries if each.error])
        if not deliveries:
            # A skipped task emits no asset event.
            raise AirflowSkipException("There is nothing new.")

    def repair(self) -> None:
        parsed = RunResult()
        failed = self.workspace.refresh_sources(self.project, RunRequest(), parsed)
        outcome = repair(self.workspace.run_context(self.project), utc_now(), self._on_step, failed)
        outcome.errors += parsed.errors
        self._report(outcome)

    def expire(self) -> None:
        dry_run = bool(self.form["dry_run"])
        for orphans in (False, True) if self.form["orphans"] else (False,):
            for table, partition, rows, _ in self.workspace.expire(orphans=orphans, dry_run=dry_run):
                self.log.info(
                    "%s %s %s: %s rows.", "Would drop" if dry_run else "Dropped", table, partition, rows
                )

    def alert_all(self) -> None:
        for alert in send_alerts(self.project, self.workspace.ledger, utc_now()):
            self.log.info("Sent: %s", alert.title)

    def alert(self) -> None:
        """Tell of this node's failure or recovery at once. The alerts DAG makes up for what fails here."""
        try:
            if self.node and not self.form.get("vars"):
                send_alerts(self.project, self.workspace.ledger, utc_now(), node=self.node)
        except HoneyhouseError as error:
            self.log.warning("An alert was not sent: %s", error)

    def note_failure(self, error: Exception) -> None:
        """Make an incident of what no step has recorded: a crash, or a scheduled try that began none."""
        text = str(error) if isinstance(error, HoneyhouseError) else repr(error)
        with suppress(HoneyhouseError):
            ledger = self.workspace.ledger
            if self._step and not isinstance(error, HoneyhouseError):
                ledger.note_failure(
                    self._step.node.name, self._step.period, f"{self._step.node.file}: {text}"
                )
            elif not self._step and self.firing and not isinstance(error, UsageError):
                task = self.project.nodes.get(self.node or "")
                if isinstance(task, Task):
                    ledger.note_failure(
                        task.name, self.firing.periods(task.grain, self.project.zone)[-1], text
                    )

    def cancel(self) -> None:
        """Stop the running statement, and start no other. This is called in a signal handler."""
        self._cancelled = True
        self.workspace.cancel()

    def _on_step(self, step: Step, done: int, total: int) -> None:
        if self._cancelled:
            raise EngineError("the task was cancelled")
        self._step = step
        self.log.info("%s %s: %s (%s of %s).", step.node.name, step.period.key, step.reason, done + 1, total)
        if (
            step.node.name == self.node
            and step.reason not in (Reason.DROP, Reason.TOUCH_UP)
            and not self.last_sql
        ):
            # Airflow cuts a rendered field at 4,096 characters, and the log has it whole.
            self.last_sql = self.sql(step.period)
            self.log.info("%s", self.last_sql)

    def _report(self, outcome: RunResult, earlier: RunResult | None = None) -> None:
        built = outcome.built + (earlier.built if earlier else [])
        for each in built:
            self.log.info("Built %s %s: %s rows in %s s.", *each)
        for each in outcome.dropped:
            self.log.info("Dropped %s %s, which no longer has data.", each.table, each.partition)
        if not (built or outcome.dropped or outcome.errors):
            self.log.info("Nothing to build.")
        raise_all(outcome.errors)
