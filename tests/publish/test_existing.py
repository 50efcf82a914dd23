"""Publishing into a table that someone else made."""

import pytest

from honeyhouse import HoneyhouseError, PublishError
from tests.support.projects import event

TOTALS = "SELECT who, sum(n) AS total FROM events WHERE ds = '{{ ds }}' GROUP BY who"


@pytest.fixture
def shop(shop, any_database):
    shop.use_database(any_database)
    shop.source()
    shop.load("events", [event("2024-03-01", "ann", 1), event("2024-03-02", "ann", 2)], "first")
    return shop


def test_rows_are_written_by_key_and_no_other_is_touched(shop):
    shop.sql("CREATE TABLE theirs (remark VARCHAR(9), Total INT, who VARCHAR(9), ds VARCHAR(10))")
    shop.sql("INSERT INTO theirs VALUES ('kept', 0, 'ann', '2024-03-01'), ('other', 7, 'bo', '2024-03-01')")
    shop.task("totals", TOTALS, publish={"table": "theirs", "existing": True, "key": "who"})
    shop.run()
    rows = [
        ("kept", 1, "ann", "2024-03-01"),
        ("other", 7, "bo", "2024-03-01"),
        (None, 2, "ann", "2024-03-02"),
    ]
    assert shop.sql("SELECT * FROM theirs ORDER BY ds, who") == rows
    assert shop.json("run", "--dry-run") == []
    shop.load("events", [event("2024-03-02", "ann", 5)])
    shop.run()
    rows[2] = (None, 7, "ann", "2024-03-02")
    assert shop.sql("SELECT * FROM theirs ORDER BY ds, who") == rows
    shop.cli("drop", "totals", "--date", "2024-03-01")
    shop.task("totals", TOTALS)
    shop.run()
    (shop.root / "sql/tasks/totals.sql").unlink()
    shop.cli("expire", "--orphans")
    assert shop.sql("SELECT * FROM theirs ORDER BY ds, who") == rows


def test_the_primary_key_and_columns_by_position(shop):
    shop.task("totals", "SELECT who, sum(n) AS total FROM events GROUP BY who", publish={"existing": True})
    with pytest.raises(PublishError, match='has no table "totals"'):
        shop.run()
    shop.sql("CREATE TABLE totals (total INT, person VARCHAR(9))")
    with pytest.raises(PublishError, match='has no column "who"'):
        shop.run()
    shop.sql("DROP TABLE totals")
    shop.sql("CREATE TABLE totals (person VARCHAR(9) PRIMARY KEY, total INT)")
    shop.sql("INSERT INTO totals VALUES ('ann', 0)")
    assert shop.run() == []
    assert shop.sql("SELECT * FROM totals") == [("ann", 3)]


def test_a_connection_must_be_known(shop):
    shop.task("totals", TOTALS, publish={"existing": True, "connection": "reprot"})
    shop.configure(connections={"report": "sqlite:///report.db"})
    with pytest.raises(HoneyhouseError, match='Did you mean "report"'):
        shop.run()
