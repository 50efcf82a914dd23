"""Servers that start at first use and last for the session.

To use ones that are already up on 127.0.0.1, set HONEYHOUSE_TEST_HIVE_PORT, HONEYHOUSE_TEST_SPARK_PORT,
or HONEYHOUSE_TEST_HDFS with HONEYHOUSE_TEST_WEBHDFS.
"""

import os
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest

from tests.cluster import s3, servers


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    """The URL by which servers know HDFS, and its WebHDFS URL."""
    if "HONEYHOUSE_TEST_HDFS" in os.environ:
        yield os.environ["HONEYHOUSE_TEST_HDFS"], os.environ["HONEYHOUSE_TEST_WEBHDFS"]
        return
    with ExitStack() as stack:
        yield servers.start_hdfs(stack, tmp_path_factory.mktemp("hdfs"))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """An S3 server, whose keys are in the environment from now on."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name, value in servers.S3_ENVIRONMENT.items():
            patch.setenv(name, value)
        yield s3.start_s3(stack, tmp_path_factory.mktemp("s3"))


def _port(request, name, start):
    if port := os.environ.get(f"HONEYHOUSE_TEST_{name.upper()}_PORT"):
        yield int(port)
        return
    folder = request.getfixturevalue("tmp_path_factory").mktemp(name)
    with ExitStack() as stack:
        yield start(stack, folder, request.getfixturevalue("hdfs")[0]).port


@pytest.fixture(scope="session")
def hive_port(request):
    yield from _port(request, "hive", servers.start_hive)


@pytest.fixture(scope="session")
def spark_port(request):
    yield from _port(request, "spark", servers.start_spark)


@pytest.fixture(scope="session")
def hbase_server(tmp_path_factory):
    """The Thrift server of a standalone HBase. A test that stops it starts it again."""
    with ExitStack() as stack:
        yield servers.start_hbase(stack, tmp_path_factory.mktemp("hbase"))


@pytest.fixture(scope="session")
def hive_cursor(hive_port):
    """A raw PyHive cursor on Apache Hive, with the server's own settings."""
    with closing(servers.raw_cursor(hive_port)) as cursor:
        yield cursor


@pytest.fixture(scope="session")
def new_target(hdfs):
    """A function from a server's port to the settings of a target with an empty database and storage."""

    def new(port):
        name = f"t{uuid4().hex[:12]}"
        return {"engine": f"hive://test@127.0.0.1:{port}/{name}", "storage": f"{hdfs[1]}/targets/{name}"}

    return new


@pytest.fixture(params=["hive", "spark"])
def server(request):
    return request.param


@pytest.fixture
def target(request, server, new_target):
    """An empty target on each server."""
    return new_target(request.getfixturevalue(f"{server}_port"))
