"""Questions about a cluster's tables are answered from copies on this machine."""

from datetime import datetime

import pyarrow.parquet as pq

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
