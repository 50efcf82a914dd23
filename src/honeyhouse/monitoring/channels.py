"""The channels that are told of alerts. No error shows an address that may hold a secret."""

from __future__ import annotations

import hashlib
import html
import http.client
import json
import urllib.error
import urllib.request
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.monitoring import chat
from honeyhouse.monitoring.mail import TIMEOUT_SECONDS, Mail, addresses, mail_server, mailer
from honeyhouse.settings import FILE, Notify, split_url

_ANSWER_BYTES = 4096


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
    openers: dict[str, Callable[[], Send]] = {}
    if notify.webhook:
        openers["webhook"] = partial(_webhook, notify.webhook)
    for setting in notify.chat:
        # The ledger knows a chat by this, whatever its place in the list.
        digest = hashlib.sha256(setting.encode()).hexdigest()[:12]
        openers[f"chat {digest}"] = partial(_chat, setting)
    if notify.email:
        openers["email"] = partial(_email, notify)
    return openers


def notify_errors(notify: Notify) -> Iterator[HoneyhouseError]:
    """The faults of what is written out. A variable, or the mail server, may be set only in Airflow."""
    written: list[tuple[Callable[[str], object], str | None]] = [
        (_url, notify.webhook),
        (mail_server, notify.smtp),
        *((chat.service, each) for each in notify.chat),
        (_pages, notify.url),
        *((addresses, each) for each in (*notify.email, notify.sender)),
    ]
    for read, text in written:
        try:
            if text and "${" not in text:
                read(text)
        except HoneyhouseError as error:
            yield error


def _url(setting: str) -> SplitResult:
    return split_url(setting, "notify.webhook", ("http", "https"), "https://HOST/PATH")


def _pages(setting: str) -> SplitResult:
    return split_url(setting, "notify.url", ("http", "https"), "https://HOST")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST arrives as a GET with no body, which would pass for a delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _webhook(setting: str) -> Send:
    parts = _url(setting)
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
        response = urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        raise TransientError(f"the alert webhook answered {error.code}") from None
    except (ValueError, http.client.InvalidURL):
        raise ProjectError("notify.webhook is not a valid address", file=FILE) from None
    except (OSError, http.client.HTTPException) as error:
        raise TransientError(
            f"the alert webhook cannot be reached: {getattr(error, 'reason', error)}"
        ) from None
    # It has taken the alert, unless it says otherwise.
    with response, suppress(OSError, http.client.HTTPException):
        if refusal := chat.refusal_in(response.read(_ANSWER_BYTES)):
            raise TransientError(
                f"the alert webhook refused the message: {refusal}",
                remedy="A chat service's address goes under notify.chat.",
            )


def _chat(setting: str) -> Send:
    service = chat.service(setting)
    return lambda alert: chat.send(service, alert.title, alert.message)


def _email(notify: Notify) -> Send:
    send = mailer(notify, notify.email, FILE).send
    return lambda alert: send(Mail(alert.title, alert.message or alert.title))
