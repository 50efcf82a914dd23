"""The operators. They import the warehouse only when they run, which keeps parsing fast."""

from __future__ import annotations

from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowRescheduleException, AirflowSkipException

from honeyhouse.airflow.deployment import Deployment
from honeyhouse.errors import HoneyhouseError, TransientError, each_of

if TYPE_CHECKING:
    from airflow.sdk import Context

    from honeyhouse.airflow.work import Work
    from honeyhouse.workers.worker import Worker

_POLLING_SECONDS = 50


class WarehouseOperator(BaseOperator):
    """Opens the warehouse for one try, and lets Airflow retry only what is transient."""

    def __init__(self, *, deployment: Deployment, node: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deployment = deployment
        self.node = node
        self._work: Work | None = None

    def perform(self, work: Work) -> None:
        """Do this operator's part of the work."""
        raise NotImplementedError

    def execute(self, context: Context) -> None:
        """Run one try. An error that is not transient fails the task with no retry."""
        from honeyhouse.airflow.work import Work

        try:
            with closing(self.deployment.open()) as workspace:
                # The tasks of one run of a DAG are one run in the history.
                workspace.run_name = f"{self.dag_id} {context.get('run_id')}"
                self._work = Work(self.deployment, workspace, self.node, context, self.log)
                self._perform(self._work, context)
        except HoneyhouseError as error:
            self.log.error("%s", error)
            if _is_transient(error):
                raise
            raise AirflowFailException(str(error)) from None

    def _perform(self, work: Work, context: Context) -> None:
        """Perform, and alert at once on a recovery or on a failure that will not be retried."""
        try:
            self.perform(work)
        except (AirflowRescheduleException, AirflowSkipException):
            raise
        except HoneyhouseError as error:
            if work.is_cancelled and not _is_last_try(context):
                # Its worker is being stopped. If a person has marked it failed, Airflow does not retry it.
                raise TransientError("the task was stopped before it had finished") from error
            if not _is_transient(error) or _is_last_try(context):
                work.note_failure(error)
                work.alert()
            raise
        except Exception as error:
            self.log.exception("Honeyhouse itself failed.")
            work.note_failure(error)
            work.alert()
            raise AirflowFailException(repr(error)) from None
        work.alert()

    def on_kill(self) -> None:
        """Cancel the running statement, which on a cluster would outlive this process."""
        if self._work:
            self._work.cancel()


def _is_last_try(context: Context) -> bool:
    return context["ti"].try_number > (context["ti"].max_tries or 0)


def _is_transient(error: Exception) -> bool:
    causes = each_of(error) if isinstance(error, HoneyhouseError) else (error,)
    return any(isinstance(each, TransientError) for each in causes)


class TaskOperator(WarehouseOperator):
    """Builds one task of the project. While it waits, it is rescheduled and holds no worker."""

    custom_operator_name = "Honeyhouse"
    ui_color = "#fdf1cf"
    template_fields = ("sql",)
    template_fields_renderers = {"sql": "sql"}  # noqa: RUF012
    overwrite_rtif_after_execution = True
    sql = ""

    def render_template_fields(self, context: Context, jinja_env: object = None) -> None:
        """Show the task's SQL as Honeyhouse renders it, since Airflow's own `ds` is the date in UTC."""
        from honeyhouse.airflow.work import Work

        # An error here comes again when the task is executed, where it is handled.
        with suppress(HoneyhouseError), closing(self.deployment.open()) as workspace:
            self.sql = Work(self.deployment, workspace, self.node, context, self.log).sql()

    def perform(self, work: Work) -> None:
        """Build the task, and keep the SQL that really ran for Airflow to show."""
        try:
            work.build()
        finally:
            self.sql = work.last_sql or self.sql


class InboxOperator(WarehouseOperator):
    """Loads what is new in one source's inbox or database."""

    def perform(self, work: Work) -> None:
        work.scan_inbox()


class LoadedOperator(BaseOperator):
    """Fails an intake run in which a load failed.

    A run's state is that of its last tasks, and `repair` succeeds even then.
    """

    inherits_from_empty_operator = True  # The scheduler settles it, with no worker.

    def execute(self, context: Context) -> None:
        pass


class RepairOperator(WarehouseOperator):
    """Rebuilds the partitions that late data has changed."""

    def perform(self, work: Work) -> None:
        work.repair()


class ExpireOperator(WarehouseOperator):
    """Drops what is past its retention."""

    def perform(self, work: Work) -> None:
        work.expire()


class AlertOperator(WarehouseOperator):
    """Sends the alerts, recoveries and reports that are due."""

    def perform(self, work: Work) -> None:
        work.alert_all()


class JobsOperator(BaseOperator):
    """A worker for most of its minute, so that a job need not wait for the next run."""

    def __init__(self, *, deployment: Deployment, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.deployment = deployment
        self._worker: Worker | None = None

    def execute(self, context: Context) -> None:
        """Run jobs until the time is up and none is waiting."""
        from honeyhouse.workers.worker import Worker

        with closing(self.deployment.open()) as workspace, closing(Worker(workspace)) as self._worker:
            self._worker.drain(_POLLING_SECONDS)

    def on_kill(self) -> None:
        """Give the running job back to the queue."""
        if self._worker:
            self._worker.stop()
