"""Telling each channel of an incident once, and once more when it is over."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from honeyhouse.errors import HoneyhouseError, raise_all
from honeyhouse.monitoring.channels import Alert, channels
from honeyhouse.monitoring.mail import PartlySent
from honeyhouse.monitoring.status import status
from honeyhouse.monitoring.storage import UNCHECKED, Inspection
from honeyhouse.project.graph import Project
from honeyhouse.settings import Notify
from honeyhouse.state.alerts import Incident, note_told, told
from honeyhouse.state.ledger import Ledger

_TITLES = {
    "failed": ("{} has failed", "{} no longer fails"),
    "late": ("{} has missed its deadline", "{} has caught up"),
    "quiet": ("{} has gone quiet", "{} has data again"),
    "refused": ("{} was refused", "{} is no longer refused"),
    "short": ("{} was built from too little input", "{} no longer lacks input"),
    "damaged": ("{} is damaged", "{} is mended"),
    "down": ("{} cannot be used", "{} works again"),
}


def send_alerts(
    project: Project,
    ledger: Ledger,
    now: datetime,
    *,
    node: str | None = None,
    storage: Inspection | None = None,
) -> list[Alert]:
    """Send what has changed, of one `node` or of all. A channel that fails is told at the next call."""
    storage = storage or Inspection()
    sent = []
    errors: list[HoneyhouseError] = []
    if not (openers := channels(project.settings.notify)):
        return []
    with ledger.leases.hold("alerts:"):
        current = [
            each for each in status(project, ledger, now, storage).incidents if node in (None, each.node)
        ]
        for channel, open_channel in openers.items():
            known = [each for each in told(ledger.database, channel) if node in (None, each.node)]
            news = [(each, False) for each in current if each not in known]
            news += [
                (each, True)
                for each in known
                if each not in current and not _is_hidden(project, each, storage)
            ]
            try:
                # Even with no news, so that a wrong setting shows before the first incident.
                send = open_channel()
                for incident, is_over in news:
                    alert = _alert(project.root.name, incident, is_over)
                    with noting_refusals(errors):
                        send(alert)
                    note_told(ledger.database, channel, incident, is_over=is_over)
                    sent.append(alert)
            except HoneyhouseError as error:
                errors.append(error)
    raise_all(errors)
    return sent


def send_outage(
    root: Path, notify: Notify, folder: Path, failure: HoneyhouseError | None
) -> tuple[list[Alert], list[HoneyhouseError]]:
    """Tell that the database has met a `failure`, or that it no longer does. Returns what was sent, and not.

    The database cannot keep what has been told of this, so a file in `folder` does, for each channel.
    """
    incident = Incident("down", "", "the database", str(failure or ""))
    alert = _alert(root.name, incident, is_over=failure is None)
    sent = []
    errors: list[HoneyhouseError] = []
    for channel, open_channel in channels(notify).items():
        mark = folder / f"down {channel}"
        if mark.exists() == (failure is not None):
            continue
        try:
            with noting_refusals(errors):
                open_channel()(alert)
        except HoneyhouseError as error:
            errors.append(error)
            continue
        sent.append(alert)
        # A full disk may be the very cause. Then it is told each time.
        with suppress(OSError):
            if failure is None:
                mark.unlink()
            else:
                folder.mkdir(parents=True, exist_ok=True)
                mark.touch()
    return sent, errors


@contextmanager
def noting_refusals(errors: list[HoneyhouseError]) -> Iterator[None]:
    """A mail that some recipients have counts as sent. That others were refused is added to `errors`."""
    try:
        yield
    except PartlySent as error:
        if str(error) not in map(str, errors):
            errors.append(error)


def _is_hidden(project: Project, incident: Incident, storage: Inspection) -> bool:
    """Whether it cannot be told now if an incident still holds, which is no recovery."""
    if not storage.is_complete and (incident.kind == "damaged" or incident == UNCHECKED):
        return True
    node = project.nodes.get(incident.node)
    return incident.kind != "failed" and node is not None and node.is_broken


def _alert(name: str, incident: Incident, is_over: bool) -> Alert:
    firing, resolved = _TITLES[incident.kind]
    title = f"Recovered: {resolved}" if is_over else firing
    title = f"[{name}] {title.format(incident.subject)}"
    return Alert(
        name, "resolved" if is_over else "firing", incident.kind, incident.subject, title, incident.message
    )
