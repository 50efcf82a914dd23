"""Sending one message, to a webhook or by email. No error shows an address that may hold a secret."""

from __future__ import annotations

import html
import http.client
import json
import logging
import re
import smtplib
import ssl
import urllib.error
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formataddr, formatdate, getaddresses, make_msgid
from functools import partial
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.settings import FILE, Notify, expand

log = logging.getLogger(__name__)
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


class Mail(NamedTuple):
    """A message, with or without a version in HTML."""

    subject: str
    text: str
    html: str = ""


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
        (_pages, notify.url),
        *((addresses, each) for each in (*notify.email, notify.sender)),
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


def _pages(setting: str) -> SplitResult:
    return _split(setting, "url", ("http", "https"), "https://HOST")


def _server(setting: str) -> SplitResult:
    return _split(setting, "smtp", ("smtp", "smtps"), _SERVER)


def addresses(setting: str, file: str = FILE) -> list[str]:
    """One address, or several as a mail program lists them."""
    text = expand(setting)
    found = getaddresses([text.replace(";", ",").strip(", ")])
    if not found or not all(re.fullmatch(r"[!-?A-~]+@[!-?A-~]+", address) for _, address in found):
        key = "notify" if file == FILE else "send"
        raise ProjectError(f'{key}: "{setting}" is not an email address', file=file)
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
    send = mailer(notify, notify.email, FILE)
    return lambda alert: send(Mail(alert.title, alert.message or alert.title))


def mailer(notify: Notify, recipients: Sequence[str], file: str) -> Callable[[Mail], None]:
    """What mails the recipients that a file names. Making it checks the settings, and sends nothing."""
    if not notify.smtp:
        key = "notify.email" if file == FILE else "send"
        raise ProjectError(f"{key} needs a mail server", file=file, remedy=f"Set notify.smtp to {_SERVER}.")
    to = [address for each in recipients for address in addresses(each, file)]
    sender = addresses(notify.sender or next(iter(notify.email), to[0]))[0]
    return partial(_mail, _server(notify.smtp), sender, to)


def _mail(server: SplitResult, sender: str, to: list[str], mail: Mail) -> None:
    host = server.hostname or ""
    message = EmailMessage()
    message["From"] = sender
    message["To"] = ", ".join(to)
    message["Subject"] = " ".join(mail.subject.split())
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain="honeyhouse")
    # A server need not take bytes beyond ASCII.
    message.set_content(mail.text, cte=None if mail.text.isascii() else "quoted-printable")
    if mail.html:
        message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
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
            for address in client.send_message(message):
                log.warning("%s refused mail for %s. The others have it.", host, address)
    except (OSError, UnicodeError) as error:
        raise TransientError(f"the message cannot be mailed through {host}: {error}") from None
