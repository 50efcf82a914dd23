"""Sending all that is due, once. `honeyhouse notify` and Airflow's alerts DAG both call this."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from honeyhouse.errors import EngineError, HoneyhouseError, TransientError, each_of, raise_all
from honeyhouse.metrics.files import MetricsFile, read_metrics
from honeyhouse.metrics.model import MetricAlert
from honeyhouse.monitoring.alerts import noting_refusals, send_alerts, send_outage
from honeyhouse.monitoring.channels import Alert, channels
from honeyhouse.monitoring.mail import mailer
from honeyhouse.periods import to_local
from honeyhouse.project.graph import Project
from honeyhouse.reports.files import ReportFile, read_reports
from honeyhouse.settings import home_of
from honeyhouse.state.alerts import last_period, note_period
from honeyhouse.state.audit import Action
from honeyhouse.telling import metric_alerts, report_mail
from honeyhouse.web.rendering import Links
from honeyhouse.web.service import Service
from honeyhouse.workspace import Workspace


class Notice(NamedTuple):
    """Something that was `sent`, or that is `waiting`. `kind` is `report`, `metric` or an incident's."""

    kind: str
    name: str
    status: str
    about: str


def send_due(workspace: Workspace, now: datetime, on_notice: Callable[[Notice], None]) -> None:
    """Tell of incidents, then of metrics, and then mail reports. A failure stops only its own notice."""
    unsent = _check_database(workspace, on_notice)
    project = workspace.project()
    teller = _Teller(workspace, project, now, on_notice)
    teller.errors += unsent
    try:
        with teller.gathering_errors():
            storage = workspace.inspect_storage(project)
            for alert in send_alerts(project, workspace.ledger, now, storage=storage):
                on_notice(Notice(alert.kind, alert.subject, "sent", alert.title))
        with workspace.ledger.leases.hold("notices:"):
            for metrics in read_metrics(project.root):
                teller.check_metrics(metrics)
            for report in read_reports(project.root):
                with teller.gathering_errors():
                    teller.mail_report(report)
    finally:
        teller.close()
    raise_all(teller.errors)


def _check_database(workspace: Workspace, on_notice: Callable[[Notice], None]) -> list[HoneyhouseError]:
    """Tell if the database is down, and then raise; or that it is back. Returns the channels' failures."""
    failure = None
    try:
        # A lease is a write, which a database that is full or read-only refuses too.
        with workspace.ledger.leases.hold("alerts:"):
            pass
    except (TransientError, EngineError) as error:
        failure = error
    folder = home_of(workspace.root, workspace.target.name) / "alerts"
    sent, errors = send_outage(workspace.root, workspace.settings.notify, folder, failure)
    for alert in sent:
        on_notice(Notice(alert.kind, alert.subject, "sent", alert.title))
    if failure:
        raise_all([failure, *errors])
    return errors


class _Teller:
    """Each notice is recorded by its period, just after it is sent. No earlier period is sent after that."""

    def __init__(
        self, workspace: Workspace, project: Project, now: datetime, on_notice: Callable[[Notice], None]
    ) -> None:
        self.errors: list[HoneyhouseError] = []
        self._service = Service(workspace)
        self._database = workspace.ledger.database
        self._project = project
        self._notify = workspace.settings.notify
        self._now = to_local(now, project.zone)
        self._on_notice = on_notice

    @contextmanager
    def gathering_errors(self) -> Iterator[None]:
        try:
            yield
        except HoneyhouseError as error:
            known = set(map(str, self.errors))
            self.errors += [each for each in each_of(error) if str(each) not in known]

    def close(self) -> None:
        self._service.audit.flush()
        self._service.answers.close()

    def check_metrics(self, file: MetricsFile) -> None:
        if file.error and _has_key(file.text, "alerts"):
            self.errors += each_of(file.error)
        for alert in file.metrics.alerts if file.metrics else ():
            with self.gathering_errors():
                self._check_alert(file, alert)

    def _check_alert(self, file: MetricsFile, alert: MetricAlert) -> None:
        name = f"{file.name}.{alert.name}"
        openers = channels(self._notify)
        if not openers:
            self._on_notice(
                Notice("metric", name, "waiting", "warehouse.yaml has no `notify` to send it to.")
            )
            return
        asker = self._service.answers.open(self._project, file)
        period = metric_alerts.last_complete(asker, alert, self._now)
        if period is None:
            return
        # Periods of one grain are told in order, whichever grain the alert had before.
        untold = [
            channel
            for channel in openers
            if last_period(self._database, f"{channel} metrics", f"{name}/{period.grain}") < period.key
        ]
        if not untold:
            return
        if metric_alerts.is_being_built(asker, period):
            self._on_notice(Notice("metric", name, "waiting", f"{asker.metrics.table} is out of date."))
            return
        finding = metric_alerts.examine(asker, alert, period, self._links())
        for channel in untold:
            with self.gathering_errors():
                if finding:
                    project = self._project.root.name
                    title = f"[{project}] {finding.title}"
                    with noting_refusals(self.errors):
                        openers[channel]()(Alert(project, "firing", "metric", name, title, finding.message))
                    self._on_notice(Notice("metric", name, "sent", title))
                # A period that was in order is recorded too, so that its repair raises no alert.
                note_period(self._database, f"{channel} metrics", f"{name}/{period.grain}", period.key)

    def mail_report(self, file: ReportFile) -> None:
        if file.error and _has_key(file.text, "send"):
            raise file.error
        if not (file.report and file.report.send):
            return
        sending = file.report.send
        # Even when nothing is due, so that a wrong setting shows before the first mail.
        send = mailer(self._notify, sending.to, file.file).send
        firing = report_mail.last_firing(sending.schedule, self._now)
        if last_period(self._database, "email reports", file.name) >= str(firing.day):
            return
        draft = report_mail.draft(self._service, file, firing.day)
        if draft.awaits and self._now < firing.at + sending.wait:
            until = f"{firing.at + sending.wait:%Y-%m-%d %H:%M}"
            self._on_notice(
                Notice("report", file.name, "waiting", f"Its input is not complete. It goes by {until}.")
            )
            return
        mail = report_mail.write(self._service, draft, self._links())
        with noting_refusals(self.errors):
            send(mail)
        note_period(self._database, "email reports", file.name, str(firing.day))
        self._service.audit.note("notify", sending.role or "", Action.EXPORT, f"report {file.name}, by mail")
        self._on_notice(Notice("report", file.name, "sent", mail.subject))

    def _links(self) -> Links:
        return Links(self._notify.pages_url)


def _has_key(text: str, key: str) -> bool:
    """Whether a file that cannot be read was meant to send something."""
    return re.search(rf"(?m)^{key}\s*:", text) is not None
