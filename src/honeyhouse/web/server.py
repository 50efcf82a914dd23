"""Serving the application on a port."""

from __future__ import annotations

import socket
from collections.abc import Callable

from honeyhouse import servers
from honeyhouse.config.reopening import Reopening
from honeyhouse.web.access import TokenGate
from honeyhouse.web.app import create_app
from honeyhouse.web.service import Service


def serve(
    services: Reopening[Service], listener: socket.socket, on_ready: Callable[[str, bool], None]
) -> None:
    """Answer until a signal comes. `on_ready` gets the URL, and whether reports need no token."""
    host, port, *_ = listener.getsockname()
    is_local = servers.is_loopback(host)
    app = create_app(services, TokenGate(is_local))
    host_in_url = f"[{host}]" if ":" in host else host
    on_ready(f"http://{host_in_url}:{port}", is_local)
    servers.run(app, listener, log_level="warning")
