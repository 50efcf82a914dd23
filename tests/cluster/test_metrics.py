"""Questions about a cluster's tables are answered from copies on this machine."""

from contextlib import closing
from datetime import datetime

import pyarrow.parquet as pq
import pytest

from honeyhouse.metrics.question import Words
from honeyhouse.roles import role_named
from honeyhouse.workspace import Workspace
from tests.metrics import DESCRIPTOR, METRICS, VISITS, Visit, load, people


def test_a_question_copies_what_it_needs_and_sees_late_data(shop, target):
    shop.configure(targets={"local": target})
    shop.source("visits", DESCRIPTOR)
    shop.write("metrics/visits.yaml", METRICS)
    load(shop, [each for each in VISITS if each.ts.day <= 3])

    def visitors():
        return shop.warehouse.metrics("visits", "visitors", start="2024-03-02", where="kind=ok").to_pylist()

    wanted = len({each.who for each in people(2, 3) if each.kind == "ok"})
    assert visitors() == [{"visitors": wanted}]
    copies = list((shop.root / "var/cache/metrics/tables").rglob("*.parquet"))
    assert sorted(each.parent.name for each in copies) == ["ds=2024-03-02", "ds=2024-03-03"]
    assert set(pq.read_schema(copies[0]).names) - {"ts"} == {"who", "status"}

    load(shop, [Visit(datetime(2024, 3, 2), "late", "/", 200, "0")])
    assert visitors() == [{"visitors": wanted + 1}]


@pytest.mark.parametrize("server", ["hive"])
def test_a_role_s_job_and_question(shop, target):
    rule = {"rows": "lower(page) = '/'", "hide": ["paid"]}
    shop.configure(targets={"local": target}, roles={"home": {"tables": {"visits": rule}}})
    shop.source("visits", DESCRIPTOR)
    shop.write("metrics/visits.yaml", METRICS)
    day = datetime(2024, 3, 2)
    load(shop, [Visit(day, "ann", "/", 200, "1"), Visit(day, "bo", "/private(", 500, "2")])
    with closing(Workspace(shop.root)) as workspace:
        workspace.role = role_named(workspace.settings.roles, "home")
        # Hive tests the reader's condition first, and the other row's page is no pattern.
        sql = "SELECT page FROM visits WHERE '/' RLIKE page"
        assert workspace.query(sql).read_all().to_pylist() == [{"page": "/"}]
        assert workspace.ask("visits", Words(["requests"])).rows.to_pylist() == [{"requests": 1}]
    [copy] = (shop.root / "var/cache/metrics/tables").rglob("*.parquet")
    assert set(pq.read_schema(copy).names) - {"ts"} == {"who", "page"}
