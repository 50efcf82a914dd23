"""A recommender as a process of its own, for the two benchmarks of it."""

import http.client
import json
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import psutil

from benchmarks.measure import HONEYHOUSE
from tests.support import free_port


class Client:
    def __init__(self, port, thrift_port, pid):
        self.process = psutil.Process(pid)
        self.thrift_port = thrift_port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(self, **parameters):
        """None while it is not up, or does not know the algorithm yet."""
        try:
            self._connection.request("GET", f"/recommendations?{urlencode(parameters)}")
            answer = json.load(self._connection.getresponse())
        except ConnectionError:
            self._connection.close()
            return None
        assert not answer.get("degraded"), answer
        return None if "error" in answer else [each["url"] for each in answer["items"]]


@contextmanager
def recommender(project):
    port, thrift_port = free_port(), free_port()
    command = [
        *HONEYHOUSE,
        "-p",
        project,
        "recommend",
        "--port",
        str(port),
        "--thrift-port",
        str(thrift_port),
    ]
    with subprocess.Popen(command) as process:
        try:
            client = Client(port, thrift_port, process.pid)
            while client.ask() is None:
                assert process.poll() is None
                time.sleep(0.2)
            yield client
        finally:
            process.terminate()
