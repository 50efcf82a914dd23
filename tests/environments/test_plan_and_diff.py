"""What a reviewer is told before a change is made."""

from contextlib import closing

import pytest

from tests.support.environments import (
    DAYS,
    EDITED,
    OWN_DAY,
    TWICE,
    edit,
    rename_both,
    rename_column,
    rename_task,
    run_in,
    values,
    with_double,
)
from tests.support.projects import event
from tests.support.serving import Site, text_of
from tests.support.trust import expire_first_day

pytestmark = pytest.mark.slow

METRICS = "table: twice\nmeasures: {total: sum(n), days: count(*)}"
REPORT = "title: Sums\npanels:\n- {title: Sum, type: number, table: daily, values: [sum(n)]}"


def with_readers(shop):
    shop.write("metrics/doubled.yaml", METRICS)
    shop.write("reports/sums.yaml", REPORT)
    shop.write(
        "reports/doubled.yaml",
        "title: Doubled\npanels:\n- {title: All, type: number, metrics: doubled, values: [total]}",
    )
    shop.task("views", "CREATE VIEW seen AS SELECT * FROM daily")
    shop.write("jobs/all.sql", "SELECT n FROM seen")
    shop.run()


def by_table(shop, *args):
    return {row.pop("table"): row for row in shop.json("plan", *args)}


def test_a_plan_has_a_row_for_each_table_and_builds_nothing(shop):
    with_readers(shop)
    assert shop.json("plan") == []
    shop.task("daily", f"SELECT sum(n) AS n, 1 AS one FROM events {OWN_DAY}", publish=True)
    shop.task("fresh", "SELECT 1 AS n")
    rows = by_table(shop)
    assert rows["daily"].pop("seconds") > 0
    assert rows["daily"] == {
        "reason": "code changed",
        "partitions": 3,
        "columns_added": ["one"],
        "columns_removed": [],
        "columns_retyped": [],
        "used_by": ["jobs/all.sql", "reports/sums.yaml"],
    }
    assert rows["twice"]["reason"] == "input changed"
    assert rows["twice"]["used_by"] == ["metrics/doubled.yaml", "reports/doubled.yaml"]
    assert (rows["fresh"]["reason"], rows["fresh"]["seconds"]) == ("new", None)
    assert rows.keys() == {"daily", "twice", "fresh"}
    assert by_table(shop, "--date", DAYS[0])["daily"]["partitions"] == 1
    assert len(shop.run()) == 4 + 3


def test_a_plan_tells_of_types_of_a_descriptor_and_of_an_environment(shop):
    shop.task("daily", f"SELECT sum(n) / 2 AS n FROM events {OWN_DAY}")
    rows = by_table(shop)
    assert [rows[name]["columns_retyped"] for name in ("daily", "twice")] == [["n"], ["n"]]
    assert "run daily --force" in shop.cli("plan").stderr
    with_double(shop)
    source = by_table(shop)["events"]
    assert (source["reason"], source["partitions"], source["columns_added"]) == ("parse again", 3, ["more"])
    run_in(shop)
    assert by_table(shop)["daily"]["seconds"] == 0
    assert "The environment dev has built 3 steps of daily" in shop.cli("--env", "dev", "plan").stderr


def test_the_markdown_tells_what_breaks_what_is_frozen_and_what_looks_like_a_rename(shop):
    with_readers(shop)
    expire_first_day(shop)
    rename_column(shop)
    text = shop.cli("plan", "--format", "markdown").stdout
    assert (
        "| `daily` | code changed | 2 | adds `total`; removes `n` | `jobs/all.sql`, `reports/sums.yaml` |"
        in text
    )
    breaks = text.partition("**Breaks**")[2].partition("\n\n|")[0]
    assert "reports/sums.yaml" in breaks
    assert "jobs/all.sql" in breaks
    assert "- daily 2024-03-01 is frozen" in text
    assert "`renamed_columns: {n: total}`" in text


def test_text_from_the_files_is_no_markup(shop):
    shop.task("daily", 'SELECT "<b>@all|*x*" + FROM')
    shop.write(
        "reports/odd.yaml", REPORT.replace("title: Sum,", "title: '<b>@all *x*',").replace("daily", "nosuch")
    )
    text = shop.cli("plan", "--format", "markdown", code=1).stdout
    assert "**Cannot run**" in text
    assert r"\<b\>@&#8203;all \*x\*" in text


def test_a_renamed_task_is_suggested_and_then_builds_nothing(shop):
    rename_task(shop)
    assert "`renamed_from: daily`" in shop.cli("plan").stderr
    rename_task(shop, renamed_from="daily")
    [(table, row)] = by_table(shop).items()
    assert (table, row["reason"], row["partitions"], row["columns_added"]) == (
        "sums",
        "renamed from daily",
        0,
        [],
    )


def test_a_diff_of_everything_goes_down_to_the_totals_and_leaves_nothing(shop):
    with_readers(shop)
    assert "No code differs" in shop.cli("diff").stdout
    edit(shop)
    said = shop.cli("diff").stdout
    assert "twice: 3 rows removed and 3 added, in 3 of 3 partitions." in said
    assert "metrics/doubled.yaml: total goes from 12 to 120." in said
    assert "metrics/doubled.yaml: days stays at 3." in said
    assert "people" not in said
    rows = shop.json("diff", "--date", DAYS[1])
    assert [(row["change"], row["table"], row["n"] or row["total"]) for row in rows] == [
        ("removed", "daily", 2),
        ("added", "daily", 20),
        ("removed", "twice", 4),
        ("added", "twice", 40),
        ("removed", "metrics/doubled.yaml", 4),
        ("added", "metrics/doubled.yaml", 40),
    ]
    assert shop.json("env", "list") == []
    assert values(shop, "twice") == [2, 4, 6]


def test_a_diff_in_an_environment_leaves_it_built(shop):
    edit(shop)
    shop.cli("--env", "dev", "diff")
    assert values(shop, "twice", "dev") == [20, 40, 60]
    said = shop.cli("--env", "dev", "diff", "twice").stdout
    assert "twice: 3 rows removed and 3 added" in said
    assert "stale" not in said


def test_a_diff_of_one_task_says_when_its_input_is_stale(shop):
    assert "stale" not in shop.cli("diff", "twice").stdout
    edit(shop)
    assert "The input of twice is stale: a run would first change daily." in shop.cli("diff", "twice").stdout


def test_a_diff_sees_through_renames_and_does_not_call_a_failure_unchanged(shop):
    rename_both(shop)
    said = shop.cli("diff").stdout
    assert (
        "sums is renamed from daily.\nsums renames n to total.\nsums: no row changes, in 3 partitions."
        in said
    )
    shop.task("people", EDITED, checks={"min_rows": 2})
    done = shop.cli("diff", code=1)
    assert "people" not in done.stdout
    assert "fails the check" in done.stderr


def test_serve_shows_the_environment_s_reports_and_answers_its_jobs(shop):
    with_readers(shop)
    shop.task("people", f"SELECT count(DISTINCT who) AS n FROM events {OWN_DAY}", publish=True)
    shop.write("reports/people.yaml", REPORT.replace("daily", "people").replace("sum(n)", "max(n)"))
    edit(shop)
    run_in(shop)
    with closing(Site(shop, environment="dev")) as site:

        def shown(report):
            return text_of(site.http.get(f"/reports/{report}").text)

        assert "This is the environment dev" in shown("sums")
        assert "Sum 60" in shown("sums")
        assert "All 120" in shown("doubled")
        assert "Sum 1" in shown("people")
        shop.load("events", [event(DAYS[0], "bob")])
        run_in(shop)
        assert "Sum 70" in shown("sums")
        with site.working():
            assert site.client("ann").rows("SELECT sum(n) FROM daily") == [[70]]
    assert shop.sql("SELECT sum(n) FROM daily") == [(6,)]
    assert shop.sql("SELECT count(*) FROM hh_jobs") == [(0,)]


def test_a_plan_tells_of_what_builds_nothing(shop):
    with_readers(shop)
    rename_task(shop, renamed_from="daily")
    shop.task("twice", TWICE.replace("daily", "sums"))
    shop.task("views", "CREATE VIEW seen AS SELECT * FROM sums WHERE n > 1")
    said = shop.cli("plan").stderr
    assert "A run would change 1 table, and build nothing." in said
    assert "sums would be published as the table sums." in said
    assert "The table daily would be dropped from the database." in said
    assert "The table twice would be dropped from the database." in said
    assert "sql/tasks/views.sql has changed." in said
    shop.run()
    assert "The table" not in shop.cli("plan").stderr


def test_a_task_that_waits_for_data_would_not_be_published(shop):
    shop.source("orders")
    shop.task("totals", "SELECT count(*) AS n FROM orders", publish=True)
    assert "published" not in shop.cli("plan").stderr
    shop.load("orders", [event(DAYS[0])])
    assert "totals would be published" in shop.cli("plan").stderr


def test_what_an_earlier_change_left_frozen_is_no_news(shop):
    expire_first_day(shop)
    edit(shop)
    shop.run()
    shop.task("people", EDITED)
    for said in (shop.cli("plan").stderr, shop.cli("diff").stdout):
        assert "people 2024-03-01 is frozen" in said
        assert "daily" not in said


def test_a_plan_sees_that_a_renamed_column_changes_its_type(shop):
    rename_column(shop)
    shop.task("daily", f"SELECT sum(n) / 2 AS total FROM events {OWN_DAY}", renamed_columns={"n": "total"})
    assert "run daily --force" in shop.cli("plan").stderr
    expire_first_day(shop)
    assert 'column "total" changes from bigint to double' in shop.cli("plan", code=1).stderr


def test_a_rename_gives_no_false_total(shop):
    shop.write("metrics/sums.yaml", "table: daily\nmeasures: {days: count(total)}")
    rename_column(shop, renamed_columns={"n": "total"})
    assert "days stays at 3." in shop.cli("diff").stdout
    shop.task("daily", EDITED.replace("AS n", "AS total"), renamed_columns={"n": "total"})
    assert "days comes to 3. It cannot be compared" in shop.cli("diff").stdout
