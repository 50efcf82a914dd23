"""A whole warehouse, adopted. tests/cluster/test_adopt.py holds the same one to what Hive gives."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import yaml

from tests.support.legacy import LEGACY, load_all
from tests.support.scheduling import fire, in_airflow


def project_files(shop):
    paths = (
        path
        for path in shop.root.rglob("*")
        if path.is_file() and "var" not in path.relative_to(shop.root).parts
    )
    return {path.relative_to(shop.root).as_posix(): path.read_text() for path in paths}


def test_it_gives_what_cron_gave_and_exports_only_after_the_switch(shop):
    report = shop.json("adopt", LEGACY)
    assert {row["status"] for row in report} == {"adopted"}
    assert len(report) == 11
    written = project_files(shop)
    assert "w4x-and-comb" not in str(written) + str(report)
    assert "# Where days begin and end." in written["warehouse.yaml"]
    assert "-- A member who has changed gets a new row; the old" in written["sql/dim/dim_member.sql"]
    assert "schedule: 30 1 * * *" in written["sql/ads/ads_sales.sql"]
    settings = yaml.safe_load(written["warehouse.yaml"])
    assert settings["connections"] == {"report": "mysql://bi:${REPORT_PASSWORD}@127.0.0.1:1/report"}
    assert shop.cli("check").stderr.startswith("No errors")

    load_all(shop)
    shop.run()
    assert shop.rows("SELECT town, start_day, end_day FROM apiary.dim_member WHERE id = 1 ORDER BY 2") == [
        ("Leeds", "1970-01-01", "2024-02-28"),
        ("Hull", "2024-02-29", "2024-02-29"),
        ("Leeds", "2024-03-01", "9999-12-31"),
    ]
    assert shop.rows(
        "SELECT id, town, has_coupon FROM apiary.dwd_order WHERE dt = '2024-02-29' ORDER BY 1"
    ) == [
        (3, "Hull", True),
        (4, None, False),
        (5, None, False),
    ]
    totals = "SELECT orders, amount FROM apiary.dws_member_total WHERE member_id = 1 ORDER BY dt"
    assert shop.rows(totals) == [(1, 10), (2, Decimal("12.25")), (3, Decimal("16.25"))]
    sales = [("2024-02-28", 15.5, 15.5), ("2024-02-29", 3.25, 18.75), ("2024-03-01", 12, 12)]
    assert shop.rows("SELECT * FROM apiary.ads_sales ORDER BY dt") == sales

    with closing(sqlite3.connect(shop.root / "var/report.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE sales (dt TEXT, day_amount REAL, month_amount REAL)")
        database.execute("INSERT INTO sales VALUES ('2020-01-01', 1, 1), ('2024-02-28', 0, 0)")
        shop.configure(connections={"report": f"sqlite:///{shop.root}/var/report.db"})
        shop.run()
        assert database.execute("SELECT sum(day_amount) FROM sales").fetchall() == [(1,)]
        shop.configure(switched_over=True)
        assert shop.run() == []
        assert database.execute("SELECT * FROM sales ORDER BY dt").fetchall() == [
            ("2020-01-01", 1, 1),
            *sales,
        ]


def test_adopting_again_overwrites_nothing(shop):
    shop.configure(connections={"mine": "sqlite:///mine.db"})
    shop.cli("adopt", LEGACY)
    edited = shop.root / "sql/ads/ads_sales.sql"
    edited.write_text(edited.read_text() + "-- Mine.\n")
    before = project_files(shop)
    assert list(yaml.safe_load(before["warehouse.yaml"])["connections"]) == ["report", "mine"]
    assert "sql/ads/ads_sales.sql was there already" in shop.cli("adopt", LEGACY).stdout
    assert project_files(shop) == before


def test_its_schedules_become_dags_and_each_night_builds_its_day(shop):
    shop.cli("adopt", LEGACY)
    load_all(shop)
    tasks = in_airflow(shop, "found = sorted(task for dag in dags.values() for task in dag.task_ids)")
    assert {"dim.dim_member", "export.export_sales"} <= set(tasks)
    assert len([task for task in tasks if task.startswith("load.apiary")]) == 2
    for night in ("2024-02-29", "2024-03-01"):
        fire(shop, "dim_member", f"{night} 01:30")
    assert shop.rows("SELECT start_day FROM apiary.dim_member WHERE id = 1 ORDER BY 1") == [
        ("1970-01-01",),
        ("2024-02-29",),
    ]
