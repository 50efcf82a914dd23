"""The whole contract, with Hive 4's tables on S3."""

from contextlib import ExitStack

import pytest

from tests.cluster import s3, servers
from tests.engines.contract import Contract


@pytest.fixture(scope="module")
def hive_port(hdfs, tmp_path_factory):
    with ExitStack() as stack:
        yield servers.start_hive(stack, tmp_path_factory.mktemp("hive"), hdfs[0]).port


class TestContract(Contract):
    batched_queries = 4

    @pytest.fixture
    def target(self, hive_port, new_target, s3_server):
        return s3.on_s3(new_target(hive_port), s3_server.port)
