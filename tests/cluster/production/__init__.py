"""Set-ups that take too long for CI. `make test-production` runs them."""

import socket

import pytest


def require_only_loopback(port):
    """Skip a test whose server opens a port on every interface, unless loopback is the only one."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip(f"{port} is open on every interface, so `make test-production` leaves it only loopback")
