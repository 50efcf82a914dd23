"""Clients that stop halfway, against each HTTP service, under caps on its memory and its descriptors."""

import resource
import socket
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support import free_port, wait_for
from tests.support.collecting import Service, beacon_lines

pytestmark = pytest.mark.slow
MEBIBYTE = 1 << 20
HALF_A_HEAD = b"GET /health HTTP/1.1\r\nCookie: "
# For each service: its options, a path that takes a body, and one that must go on answering.
SERVICES = {
    "collect": ([], "/events", "/track.gif?curl=http://a/"),
    "serve": (["--no-worker"], "/sign-in", "/healthz"),
    "recommend": (["--thrift-port"], "/recommendations", "/recommendations"),
}


def started(shop, name, setup):
    port = free_port()
    options = [*SERVICES[name][0], str(free_port())] if name == "recommend" else SERVICES[name][0]
    code = f"import resource, threading; from honeyhouse import cli, connections; {setup}; cli.main()"
    command = [sys.executable, "-c", code, "-p", str(shop.root), name, *options, "--port", str(port)]
    return Service(command, port, shop.root / "out")


def stall(stack, service, sent):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", service.port), 30))
    with suppress(ConnectionError):
        connection.sendall(sent)
    return connection


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.fixture
def stack():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    with ExitStack() as opened:
        yield opened
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("name", SERVICES)
def test_stalled_clients_neither_fill_the_memory_nor_shut_others_out(shop, stack, name):
    _, takes_body, path = SERVICES[name]
    # The cap counts the whole of each thread's stack, though little of it is ever touched.
    setup = "resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)); threading.stack_size(1 << 19)"
    with started(shop, name, setup) as service:
        assert service.send(path).status == 200
        process = psutil.Process(service.process.pid)
        # The uploads below would take twice this.
        cap = process.memory_info().data + 150 * MEBIBYTE
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        head = f"POST {takes_body} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {MEBIBYTE}\r\n\r\n"
        for _ in range(300):
            stall(stack, service, head.encode() + bytes(MEBIBYTE - 1))
        for _ in range(1100):
            stall(stack, service, HALF_A_HEAD)
        assert service.send(path).status == 200
    log = service.log.read_text()
    assert log.count("Stalled clients are being disconnected, to stay within 768 connections.") == 1
    assert log.count("as unfinished requests hold over 64 MiB") == 1
    assert "MemoryError" not in log
    assert "Traceback" not in log
    if name == "collect":
        assert len(beacon_lines(shop)) == 2


def test_a_client_has_a_limited_time_to_send_and_to_read(shop, stack):
    shop.write("deploy/nginx/track.js", bytes(20 * MEBIBYTE))
    with started(shop, "collect", "connections.REQUEST_SECONDS = 1; connections.IDLE_SECONDS = 2") as service:
        process = psutil.Process(service.process.pid)
        assert service.send("/health").status == 204
        stall(stack, service, b"GET /track.js HTTP/1.1\r\nHost: a\r\n\r\n")
        body = b"POST /events HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n["
        stalled = [stall(stack, service, sent) for sent in (b"", HALF_A_HEAD, body)]
        trickling = stall(stack, service, HALF_A_HEAD)

        def is_refused():
            try:
                trickling.sendall(b"x")
            except ConnectionError:
                return True

        wait_for(is_refused, what="the end of a head that never ends")
        assert all(map(is_closed, stalled))
        wait_for(
            lambda: len(process.net_connections("tcp")) == 1, what="the end of the one that reads nothing"
        )
    assert "Stalled clients are being disconnected, after 1 seconds." in service.log.read_text()
