"""Sending one alert, to a webhook or by email. No error shows an address that may hold a secret."""

from __future__ import annotations

import html
import http.client
import json
import re
import smtplib
import ssl
import urllib.error
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formataddr, formatdate, getaddresses, make_msgid
from functools import partial
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.settings import FILE, Notify, expand

_TIMEOUT_SECONDS = 20
_SERVER = "smtp://USER:PASSWORD@HOST:587"


class Alert(NamedTuple):
    """`status` is `firing` or `resolved`."""

    project: str
    status: str
    kind: str
    subject: str
    title: str
    message: str


Send = Callable[[Alert], None]


def channels(notify: Notify) -> dict[str, Callable[[], Send]]:
    """The channels that are set. Each is opened by a call, which checks its settings and sends nothing."""
    openers = {"webhook": (notify.webhook, _webhook), "email": (notify.email, _email)}
    return {name: partial(opener, notify) for name, (address, opener) in openers.items() if address}


def notify_errors(notify: Notify) -> Iterator[HoneyhouseError]:
    """The faults of what is written out. A variable, or the mail server, may be set only in Airflow."""
    written: list[tuple[Callable[[str], object], str | None]] = [
        (_url, notify.webhook),
        (_server, notify.smtp),
        *((_addresses, each) for each in (*notify.email, notify.sender)),
    ]
    for read, text in written:
        try:
            if text and "${" not in text:
                read(text)
        except HoneyhouseError as error:
            yield error


def _split(setting: str, key: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    text = expand(setting).strip()
    with suppress(ValueError):  # Reading `port` is what checks it.
        parts = urlsplit(text)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and " " not in parts.hostname:
            return parts
    raise ProjectError(f"notify.{key} is not a valid address", file=FILE, remedy=f"Write it as {example}.")


def _url(setting: str) -> SplitResult:
    return _split(setting, "webhook", ("http", "https"), "https://HOST/PATH")


def _server(setting: str) -> SplitResult:
    return _split(setting, "smtp", ("smtp", "smtps"), _SERVER)


def _addresses(setting: str) -> list[str]:
    """One address, or several as a mail program lists them."""
    text = expand(setting)
    found = getaddresses([text.replace(";", ",").strip(", ")])
    if not found or not all(re.fullmatch(r"[!-?A-~]+@[!-?A-~]+", address) for _, address in found):
        raise ProjectError(f'notify: "{setting}" is not an email address', file=FILE)
    return list(map(formataddr, found))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST arrives as a GET with no body, which would pass for a delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _webhook(notify: Notify) -> Send:
    parts = _url(notify.webhook or "")
    headers = {"Content-Type": "application/json"}
    # urllib would take a user and password for part of the host's name.
    login, _, host = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
    return partial(_post, parts._replace(netloc=host).geturl(), headers)


def _post(url: str, headers: dict[str, str], alert: Alert) -> None:
    # Chat services show `text`, and take <...> in it for a link or a mention.
    text = html.escape(f"{alert.title}\n{alert.message}".strip(), quote=False)
    body = json.dumps({"text": text, **alert._asdict()}).encode()
    try:
        request = urllib.request.Request(url, body, headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        raise TransientError(f"the alert webhook answered {error.code}") from None
    except (ValueError, http.client.InvalidURL):
        raise ProjectError("notify.webhook is not a valid address", file=FILE) from None
    except (OSError, http.client.HTTPException) as error:
        raise TransientError(
            f"the alert webhook cannot be reached: {getattr(error, 'reason', error)}"
        ) from None


def _email(notify: Notify) -> Send:
    if not notify.smtp:
        raise ProjectError(
            "notify.email needs a mail server", file=FILE, remedy=f"Set notify.smtp to {_SERVER}."
        )
    to = [address for each in notify.email for address in _addresses(each)]
    return partial(_mail, _server(notify.smtp), _addresses(notify.sender or to[0])[0], to)


def _mail(server: SplitResult, sender: str, to: list[str], alert: Alert) -> None:
    host = server.hostname or ""
    message = EmailMessage()
    message["From"] = sender
    message["To"] = ", ".join(to)
    message["Subject"] = " ".join(alert.title.split())
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain="honeyhouse")
    message.set_content(alert.message or alert.title)
    tls = ssl.create_default_context()
    # Port 465 never speaks first, and an Airflow connection of the type smtp has no other scheme.
    is_tls = server.scheme == "smtps" or server.port == smtplib.SMTP_SSL_PORT
    connect = partial(smtplib.SMTP_SSL, context=tls) if is_tls else smtplib.SMTP
    try:
        with connect(host, server.port or 0, timeout=_TIMEOUT_SECONDS) as client:
            if server.username:
                if not is_tls:
                    client.starttls(context=tls)  # A password never goes in the clear.
                client.login(unquote(server.username), unquote(server.password or ""))
            client.send_message(message)
    except (OSError, UnicodeError) as error:
        raise TransientError(f"the alert cannot be mailed through {host}: {error}") from None
