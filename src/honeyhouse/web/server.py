"""Serving the application on a port."""

from __future__ import annotations

import secrets
import socket
from collections.abc import Callable

from honeyhouse import servers
from honeyhouse.config.reopening import Reopening
from honeyhouse.web.access import TokenGate, proxy_secret
from honeyhouse.web.app import create_app
from honeyhouse.web.service import Service


def serve(
    services: Reopening[Service], listener: socket.socket, on_ready: Callable[[str, str | None], None]
) -> None:
    """Answer until a signal comes. `on_ready` gets the URL and, on loopback, the link that signs one in."""
    if proxy := services.latest.settings.sign_in.proxy:
        proxy_secret(proxy)  # A variable that is not set shows now, and not at the first visit.
    host, port, *_ = listener.getsockname()
    is_local = servers.is_loopback(host)
    secret = secrets.token_urlsafe(32) if is_local else None
    app = create_app(services, TokenGate(is_local, secret))
    host_in_url = f"[{host}]" if ":" in host else host
    url = f"http://{host_in_url}:{port}"
    on_ready(url, secret and f"{url}/sign-in?token={secret}")
    servers.run(app, listener, log_level="warning")
