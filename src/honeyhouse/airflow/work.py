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
from honeyhouse.airflow.outline_cache import read_outline
from honeyhouse.building.results import RunResult
from honeyhouse.building.scheduled import gives_up_at
from honeyhouse.errors import EngineError, HoneyhouseError, ProjectError, UsageError, raise_all, suggest
from honeyhouse.monitoring.alerts import send_alerts
from honeyhouse.periods import Period, to_local, utc_now
from honeyhouse.planning.firing import Firing
from honeyhouse.planning.readiness import Wait
from honeyhouse.planning.request import RunRequest, make_request
from honeyhouse.planning.steps import Reason, Step
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Task
from honeyhouse.workspace import Workspace

if TYPE_CHECKING:
    from airflow.sdk import Context


def _utc(moment: Any) -> datetime:
    return datetime.fromtimestamp(moment.timestamp(), UTC).replace(tzinfo=None)


@dataclass
class Work:
    """What the operators call. `node` is None for one that concerns the whole project."""

    deployment: Deployment
    workspace: Workspace
    node: str | None
    context: Context
    log: Any
    last_sql: str = ""
    is_cancelled: bool = False
    _step: Step | None = None

    @cached_property
    def firing(self) -> Firing | None:
        """None for a run that someone triggered. The dates that Airflow gives such a run mean nothing."""
        run = self.context["dag_run"]
        if run.run_type not in ("scheduled", "backfill"):
            return None
        since = _utc(run.data_interval_start)
        at = _utc(run.data_interval_end)
        return Firing(since, at, backfill=run.run_type == "backfill", force=bool(self.form.get("force")))

    @property
    def form(self) -> Mapping[str, Any]:
        """What was filled in when the run was triggered."""
        return self.context["params"]

    @cached_property
    def project(self) -> Project:
        """For one node, only the files of what it reads are parsed. Variables may change what that is."""
        variables = None if self.firing else self.form.get("vars")
        if variables or not self.node:
            return self.workspace.project(variables)
        return self.workspace.project_for(
            self.node, read_outline(self.deployment.root, self.deployment.cache)
        )

    @property
    def task(self) -> Task:
        """The task that this try is for. Raises if it is broken, or has gone."""
        name = self.node or ""
        if name in self.project.tasks:
            return self.project.tasks[name]
        if name in self.project.nodes:
            self.project.require_sound(self.project.nodes[name])
        raise ProjectError(f"{name} is no longer a task of the project")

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
        task = self.task
        zone = self.project.zone
        if period is None and self.firing:
            period = self.firing.periods(task.grain, zone)[-1]
        if period is None:
            last = self._request().last
            end = last.end if last else to_local(utc_now(), zone)
            period = Period.holding(end - timedelta(seconds=1), task.grain)
        return task.producer.sql_at(period) or (self.project.root / task.file).read_text(errors="replace")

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
        """Build the task, for its schedule's periods or for those in the form."""
        self._check_form()
        if self.firing and self.firing.backfill:
            self._describe_backfill(self.firing)
        task = self.task
        earlier = RunResult()
        if self.firing:
            result = self.workspace.run_scheduled(self.project, task, self.firing, self._on_step)
            if result.waits:
                self._wait(self.firing, result.waits)
            outcome = result.own
            earlier = result.earlier
        else:
            outcome = self.workspace.run(self.project, self._request(), self._on_step, jobs=1)
        # A failure of an earlier period, or of `publish_to`, is alerted on. It must not stop today's readers.
        for error in earlier.errors:
            self.log.error("This failed, and does not fail the task: %s", error)
        self._report(outcome, earlier)
        if task.name in outcome.waiting:
            self.log.info("Waiting, as %s.", outcome.waiting[task.name])

    def _wait(self, firing: Firing, waits: list[Wait]) -> None:
        now = utc_now()
        what = "; ".join(wait.what for wait in waits)
        started = _utc(self.context["dag_run"].start_date or datetime.now(UTC))
        if now > gives_up_at(self.project, firing, started):
            raise EngineError(f"{self.node} gave up waiting for {what}", remedy="Is its DAG paused?")
        self.log.info("Waiting for %s.", what)
        pause = min(10 * 1.5 ** min(self.context.get("task_reschedule_count") or 0, 10), 300)
        again = min([now + timedelta(seconds=pause), *(wait.ends for wait in waits if wait.ends)])
        raise AirflowRescheduleException(again.replace(tzinfo=UTC))  # type: ignore[no-untyped-call]

    def scan_inbox(self) -> None:
        """Load what has come for the source."""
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
        """Rebuild what late data has changed, and what the storage has lost."""
        self._report(self.workspace.repair(self.project, self._on_step))

    def expire(self) -> None:
        """Apply the retention and, if the form says so, drop the tables of deleted tasks."""
        dry_run = bool(self.form["dry_run"])
        self._expire(orphans=False, dry_run=dry_run)
        if self.form["orphans"]:
            self._expire(orphans=True, dry_run=dry_run)

    def _expire(self, *, orphans: bool, dry_run: bool) -> None:
        verb = "Would drop" if dry_run else "Dropped"
        for table, partition, rows, *_ in self.workspace.expire(orphans=orphans, dry_run=dry_run):
            self.log.info("%s %s %s: %s rows.", verb, table, partition, rows)

    def alert_all(self) -> None:
        """Tell of every incident that has begun or ended, and send the reports and alerts that are due."""
        from honeyhouse.telling.due import send_due

        send_due(
            self.workspace,
            utc_now(),
            lambda each: self.log.info("%s: %s", each.status.capitalize(), each.about),
        )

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
                task = self.project.tasks.get(self.node or "")
                if task:
                    period = self.firing.periods(task.grain, self.project.zone)[-1]
                    ledger.note_failure(task.name, period, text)

    def cancel(self) -> None:
        """Stop the running statement, and start no other. This is called in a signal handler."""
        self.is_cancelled = True
        self.workspace.cancel()

    def _on_step(self, step: Step, done: int, total: int) -> None:
        if self.is_cancelled:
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
            verb = "Took over" if each.reused else "Built"
            self.log.info("%s %s %s: %s rows in %s s.", verb, *each[:4])
        for each in outcome.dropped:
            self.log.info("Dropped %s %s, which no longer has data.", each.table, each.partition)
        if not (built or outcome.dropped or outcome.errors):
            self.log.info("Nothing to build.")
        raise_all(outcome.errors)
