"""Sending one alert, to a webhook or by email. No error shows an address that may hold a secret."""

from __future__ import annotations

import html
import http.client
import json
import smtplib
import ssl
import urllib.error
import urllib.request
from collections.abc import Callable
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from honeyhouse.errors import ProjectError, TransientError
from honeyhouse.project.settings import FILE, Notify, expand

_TIMEOUT_SECONDS = 20


class Alert(NamedTuple):
    """`status` is `firing` or `resolved`."""

    project: str
    status: str
    kind: str
    subject: str
    title: str
    message: str


def channels(notify: Notify) -> dict[str, Callable[[Alert], None]]:
    senders = {"webhook": (notify.webhook, _post), "email": (notify.email, _mail)}
    return {name: partial(send, notify) for name, (address, send) in senders.items() if address}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST arrives as a GET with no body, which would pass for a delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _post(notify: Notify, alert: Alert) -> None:
    url = expand(notify.webhook or "")
    if not url.lower().startswith(("http://", "https://")):
        raise ProjectError("notify.webhook is not an http or https address", file=FILE)
    # Chat services show `text`, and take <...> in it for a link or a mention.
    text = html.escape(f"{alert.title}\n{alert.message}".strip(), quote=False)
    body = json.dumps({"text": text, **alert._asdict()}).encode()
    try:
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        raise TransientError(f"the alert webhook answered {error.code}") from None
    except (ValueError, http.client.InvalidURL):
        raise ProjectError("notify.webhook is not a valid address", file=FILE) from None
    except (OSError, http.client.HTTPException) as error:
        raise TransientError(
            f"the alert webhook cannot be reached: {getattr(error, 'reason', error)}"
        ) from None


def _mail(notify: Notify, alert: Alert) -> None:
    message = EmailMessage()
    try:
        server = urlsplit(expand(notify.smtp or ""))
        host, port = server.hostname, server.port or 0
        message["From"] = expand(notify.sender or notify.email[0])
        message["To"] = ", ".join(map(expand, notify.email))
    except ValueError:
        raise ProjectError("notify has an email address or a server that is not valid", file=FILE) from None
    if server.scheme not in ("smtp", "smtps") or not host:
        raise ProjectError(
            "notify.email needs a mail server",
            file=FILE,
            remedy="Set notify.smtp to smtp://USER:PASSWORD@HOST:587.",
        )
    message["Subject"] = " ".join(alert.title.split())
    message["Date"], message["Message-ID"] = formatdate(localtime=True), make_msgid(domain="honeyhouse")
    message.set_content(alert.message or alert.title)
    tls = ssl.create_default_context()
    connect = partial(smtplib.SMTP_SSL, context=tls) if server.scheme == "smtps" else smtplib.SMTP
    try:
        with connect(host, port, timeout=_TIMEOUT_SECONDS) as client:
            if server.username:
                if server.scheme == "smtp":
                    client.starttls(context=tls)  # A password never goes in the clear.
                client.login(unquote(server.username), unquote(server.password or ""))
            client.send_message(message)
    except OSError as error:
        raise TransientError(f"the alert cannot be mailed through {host}: {error}") from None
