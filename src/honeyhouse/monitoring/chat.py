"""Sending one message to a chat service, through Apprise. It needs the extra `chat`."""

from __future__ import annotations

import json
import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from honeyhouse.errors import ProjectError, TransientError, install
from honeyhouse.settings import FILE, expand

# WeCom takes the least: 2,048 bytes.
_MESSAGE_BYTES = 2000
# Such as <!channel>, <at user_id="all"> and @everyone, which a file's name or a log's value could hold.
# A space of no width after the sign leaves them as text.
_MENTION = re.compile(r"<(?=\S)|[!@](?=\w)")
# Feishu's codes of failure begin here. Other programs' webhooks answer with a `code` of 1 or 200 for success.
_LEAST_FEISHU_CODE = 9000
_WATCHING = threading.Lock()


def service(setting: str) -> Any:
    """Apprise's client for a URL of its own, or for a webhook's address as a service hands it out."""
    try:
        from apprise import Apprise
    except ModuleNotFoundError:
        raise ProjectError("notify.chat needs the package apprise", remedy=install("chat")) from None
    # Apprise logs a mistyped address with its token, which Airflow would keep in the task's log.
    logging.getLogger("apprise").propagate = False
    try:
        found = Apprise.instantiate(_apprise_url(expand(setting).strip()))
    except ValueError:
        found = None
    if found is None:
        raise ProjectError(
            "notify.chat has an address that is no chat service's",
            file=FILE,
            remedy="Paste the bot's whole webhook address, or write one of Apprise's URLs.",
        )
    return found


def _apprise_url(url: str) -> str:
    """Apprise itself knows the other services' addresses."""
    parts = urlsplit(url)
    if parts.hostname == "open.feishu.cn":
        return f"feishu://{parts.path.rstrip('/').rpartition('/')[2]}"
    if parts.hostname == "oapi.dingtalk.com":
        options = parse_qs(parts.query)
        secret = "".join(f"{each}@" for each in options.get("secret", ()))
        return f"dingtalk://{secret}{''.join(options.get('access_token', ()))}"
    return url


def send(client: Any, title: str, message: str) -> None:
    """Raise unless the service has taken the message."""
    from apprise import Apprise, NotifyFormat

    text = _MENTION.sub("\\g<0>\u200b", f"{title}\n{message}".strip())
    text = text.encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")
    with _watching(client) as answers:
        is_sent = Apprise(client).notify(text, body_format=NotifyFormat.TEXT)
    for answer in answers:
        if refusal := refusal_in(answer.content):
            raise TransientError(f"{client.service_name} refused the message: {refusal}")
    if not is_sent:
        how = f"it answered {answers[-1].status_code}" if answers else "it cannot be reached"
        raise TransientError(f"{client.service_name} did not take the message: {how}")


def refusal_in(body: bytes) -> str | None:
    """Feishu, DingTalk and WeCom refuse a message in the body of an HTTP 200.

    >>> refusal_in(b'{"errcode": 310000, "errmsg": "keywords not in content"}')
    '310000 keywords not in content'
    >>> refusal_in(b'{"code": 200, "msg": "queued"}'), refusal_in(b"ok")
    (None, None)
    """
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match answer:
        case {"errcode": int(code), "errmsg": str(reason)} if code not in (0, 200):
            pass
        case {"code": int(code), "msg": str(reason)} if code >= _LEAST_FEISHU_CODE:
            pass
        case _:
            return None
    if reason.lower() in ("", "ok", "success", "成功"):
        return None
    return f"{code} {reason[:200]}"


@contextmanager
def _watching(client: Any) -> Iterator[list[Any]]:
    """The HTTP answers that a client gets within the block.

    Apprise takes any 200 from DingTalk or WeCom for success, and shows its caller no answer. So its module
    for the service is lent a `requests` that keeps them.
    """
    import requests

    answers: list[Any] = []

    def request(method: str, url: str, **details: Any) -> Any:
        if "sign" in (details.get("params") or {}):
            # Apprise has encoded DingTalk's signature, which `requests` is about to do again.
            details["params"]["sign"] = unquote(details["params"]["sign"])
        answers.append(requests.request(method, url, **details))
        return answers[-1]

    lent = SimpleNamespace(**vars(requests) | {"request": request, "post": partial(request, "post")})
    names = vars(sys.modules[type(client).__module__])
    with _WATCHING:
        names["requests"] = lent
        try:
            yield answers
        finally:
            names["requests"] = requests
