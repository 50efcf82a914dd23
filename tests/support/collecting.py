"""The collector, Redis and nginx, each as a real process on a loopback port."""

import http.client
import json
import os
import socket
import subprocess
from types import SimpleNamespace

from tests.support import free_port, program, wait_for


class Service:
    def __init__(self, command, port, log, **environment):
        self.command, self.port, self.log, self._environment = command, port, log, environment
        self.url = f"http://127.0.0.1:{port}"

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | self._environment
            )
        wait_for(self._listens, what=f"the start of {self.command[0]}")
        return self

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def send(self, path, body=None, method=None, **headers):
        """A GET or, with a body, a POST. A body that is not bytes is sent as JSON."""
        body = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self.connect()
        try:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            answer = connection.getresponse()
            text = answer.read().decode(errors="replace")
            return SimpleNamespace(status=answer.status, text=text, headers=answer.headers)
        finally:
            connection.close()


def collector(shop, *options, **environment):
    port = free_port()
    command = shop.command("collect", "--port", port, *options)
    return Service(command, port, shop.root / f"collect{port}.out", **environment)


def redis_server(folder):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--appendonly", "yes"]
    server = Service([program("redis-server"), *options], port, folder / "redis.out")
    server.url = f"redis://127.0.0.1:{port}/0"
    return server


def nginx(folder, site, **environment):
    """nginx with two workers and one of deploy/nginx's files, given as text."""
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    assert "listen 8091;" in site
    (folder / "nginx.conf").write_text(
        f"daemon off; worker_processes 2; pid {folder}/nginx.pid; {'user root;' * (os.geteuid() == 0)}"
        f"{''.join(f'env {name};' for name in environment)} events {{}} http {{ access_log off;"
        f"{''.join(f'{kind}_temp_path {folder}/{kind};' for kind in kinds)}\n"
        f"{site.replace('listen 8091;', f'listen 127.0.0.1:{port};')} }}"
    )
    command = [program("nginx"), "-e", "stderr", "-c", str(folder / "nginx.conf")]
    return Service(command, port, folder / "nginx.out", **environment)


def nginx_alone(shop, folder, **environment):
    """nginx as the only receiver of a project's beacons."""
    (shop.root / "inbox/file_pv_track").mkdir(parents=True)
    site = (shop.root / "deploy/nginx/track.conf").read_text().replace("/srv/warehouse", str(shop.root))
    return nginx(folder, site, **environment)


def beacon_logs(shop):
    return sorted((shop.root / "inbox/file_pv_track").glob("*.log"))


def beacon_lines(shop):
    return [line for path in beacon_logs(shop) for line in path.read_text().splitlines()]
