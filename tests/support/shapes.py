"""Files that each fill the table `t` from `events`, with other partitions."""

from tests.support.projects import event

_TODAY = "FROM events WHERE ds = '{{ ds }}'"
_CREATE = "CREATE TABLE IF NOT EXISTS t (n BIGINT)"
# Each with the values of `n` that it gives, in order.
SHAPES = {
    "a daily SELECT": (f"SELECT sum(n) AS n {_TODAY}", [1, 2, 4]),
    "a SELECT of all": ("SELECT sum(n) AS n FROM events", [7]),
    "overwritten each day": (f"{_CREATE}; INSERT OVERWRITE TABLE t SELECT sum(n) {_TODAY}", [4]),
    "by person": (
        f"{_CREATE} PARTITIONED BY (who STRING); INSERT INTO TABLE t PARTITION (who) SELECT n, who {_TODAY}",
        [1, 2, 4],
    ),
    "by day with no dashes": (
        f"{_CREATE} PARTITIONED BY (ds STRING);"
        f"INSERT OVERWRITE TABLE t PARTITION (ds = '{{{{ ds_nodash }}}}') SELECT sum(n) {_TODAY}",
        [1, 2, 4],
    ),
    "by day and person": (
        f"{_CREATE} PARTITIONED BY (ds STRING, who STRING);"
        f"INSERT OVERWRITE TABLE t PARTITION (ds = '{{{{ ds }}}}', who) SELECT n, who {_TODAY}",
        [1, 2, 4],
    ),
}


def load_three_days(shop):
    shop.source()
    lines = [event("2024-03-01", "ann", 1), event("2024-03-02", "bo", 2), event("2024-03-03", "ann", 4)]
    shop.load("events", lines)


def change_to(shop, shape):
    """Rewrite `t`, and require a clean rebuild's rows in the warehouse and in the database."""
    sql, expected = SHAPES[shape]
    shop.task("t", sql, publish=True)
    shop.run("t", force=True)
    assert [n for (n,) in shop.rows("SELECT n FROM t ORDER BY n")] == expected
    assert [n for (n,) in shop.sql("SELECT n FROM t ORDER BY n")] == expected
    assert shop.run() == []
