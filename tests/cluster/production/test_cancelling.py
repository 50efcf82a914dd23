"""A cancelled statement stops on Hive.

Tez takes the order to stop over the network, on a port that it opens on every interface. So CI's Hive, which
does without, lets a cancelled statement run on.
"""

import threading
from contextlib import ExitStack

import pytest

from honeyhouse.errors import Cancelled
from tests.cluster import servers
from tests.cluster.production import require_only_loopback
from tests.engines.contract import MANY, bound, many, opened, rows

# It would take hours.
ENDLESS = "SELECT max(md5(repeat(n, 1000000))) AS m FROM t"


def test_a_cancelled_statement_frees_a_server_that_runs_one_at_a_time(tmp_path, hdfs, new_target):
    require_only_loopback("Tez's port")
    with ExitStack() as stack:
        server = servers.start_hive(stack, tmp_path, hdfs[0], {"tez.local.mode.without.network": "false"})
        engine = stack.enter_context(opened(new_target(server.port)))
        t = many(engine)
        assert rows(engine, "SELECT count(*) AS c FROM t", t=t) == [(MANY,)]
        threading.Timer(10, engine.cancel).start()
        with pytest.raises(Cancelled):
            engine.stage(bound(ENDLESS, t=t))
        assert rows(engine, "SELECT count(*) AS c FROM t", t=t) == [(MANY,)]
