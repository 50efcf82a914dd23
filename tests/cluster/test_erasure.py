"""An erasure on a cluster, which keeps old versions of its partitions for some hours."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from honeyhouse.storage import open_volume
from tests.support.erasing import GONE, MARKED
from tests.support.projects import event


@pytest.mark.parametrize("server", ["hive"])
def test_no_file_of_the_storage_has_the_person(shop, target):
    require_erasure_from_storage(shop, target)


def require_erasure_from_storage(shop, target):
    shop.configure(targets={"local": target}, retention={"events": "5000d"})
    shop.source(descriptor=MARKED)
    shop.task("people", "SELECT who, n FROM events WHERE ds = '{{ ds }}'", publish=True)
    days = ("2001-01-01", "2024-03-01")
    shop.load("events", [event(day, who) for day in days for who in ("ann", GONE)])
    shop.run()
    shop.cli("expire")

    shop.warehouse.erase(f"user={GONE}")

    assert shop.sql("SELECT ds, who FROM people ORDER BY ds") == [(day, "ann") for day in days]
    volume = open_volume(target["storage"])
    contents = [volume.files.cat_file(path) for path in volume.files.find(volume.root)]
    tables = [pq.read_table(pa.BufferReader(each)).to_pydict() for each in contents if each[:4] == b"PAR1"]
    assert "ann" in repr(tables)
    assert GONE not in repr([contents, tables])
