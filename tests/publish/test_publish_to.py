"""A target's `publish_to`: a database for BI tools, beside the one that holds the ledger."""

import json
import shutil
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from honeyhouse import ProjectError, PublishError, TransientError
from honeyhouse.periods import utc_now
from honeyhouse.publish.destinations.protocol import Destination
from tests.support.projects import connect, event, run_sql
from tests.support.serving import Site

pytestmark = pytest.mark.slow
FIRST = date(2024, 3, 1)
SECOND = date(2024, 3, 2)
TOTALS = "SELECT who, sum(n) AS n{} FROM events WHERE ds = '{{{{ ds }}}}' GROUP BY who"
on_postgresql = pytest.mark.parametrize("tools", ["postgresql"], indirect=True)
on_each = pytest.mark.parametrize("tools", ["mariadb", "mysql", "postgresql"], indirect=True)


@pytest.fixture(params=["mariadb", "postgresql"])
def tools(request, shop, database_server):
    url = database_server(request.param).new_database()
    publish_to(shop, url)
    return url


def publish_to(shop, url):
    shop.configure(targets={"local": {"publish_to": url}})


def fill(shop, **options):
    shop.source()
    shop.load("events", [event("2024-03-01", n=1), event("2024-03-02", n=2)])
    shop.task("totals", TOTALS.format(""), publish=options or True)


def totals(url):
    return run_sql(url, "SELECT * FROM totals ORDER BY ds, who")


def tables(url):
    with connect(url) as connection:
        return set(sa.inspect(connection).get_table_names()) - {"hh_publications", "hh_published"}


def types(url, table):
    with connect(url) as connection:
        return [str(each["type"]).split()[0] for each in sa.inspect(connection).get_columns(table)]


@on_each
def test_it_follows_late_data_columns_retention_and_deletion(shop, tools):
    fill(shop, key="who")
    shop.run()
    assert totals(tools) == [(FIRST, "ann", 1), (SECOND, "ann", 2)]
    assert tables(tools) == {"totals"}
    shop.load("events", [event("2024-03-01", n=4), event("2024-03-01", "bob", 8)])
    shop.run()
    assert totals(tools) == [(FIRST, "ann", 5), (FIRST, "bob", 8), (SECOND, "ann", 2)]
    shop.task("totals", TOTALS.format(", max(who) AS last"), publish={"key": "who"})
    shop.run(date="2024-03-02")
    assert [row[3] for row in totals(tools)] == [None, None, "ann"]
    shop.task("totals", TOTALS.format(""), publish={"key": "who"})
    # A removed column stays until all of its history has been rebuilt.
    shop.run(date="2024-03-01", force=True)
    assert [row[3] for row in totals(tools)] == [None, None, "ann"]
    shop.run()
    assert totals(tools)[0] == (FIRST, "ann", 5)
    shop.configure(retention={"totals": f"{(utc_now().date() - SECOND).days}d"})
    shop.cli("expire")
    assert totals(tools) == [(SECOND, "ann", 2)]
    shop.task("totals", TOTALS.format(""), publish={"table": "Sums"})
    shop.run()
    assert tables(tools) == {"Sums"}
    shop.configure(retention={})
    (shop.root / "sql/tasks/totals.sql").unlink()
    shop.cli("expire", "--orphans", "--force")
    assert tables(tools) == set()


@on_each
def test_types(shop, tools):
    shop.task(
        "t",
        "SELECT 'a' AS word, 19.99 AS price, CAST(1 AS tinyint) AS small, 0.1e0 + 0.2e0 AS sum, true AS flag,"
        " CAST('2024-03-01 07:30:00.25' AS timestamp) AS at, CAST('hi' AS binary) AS bytes, map('k', '天') AS `the % map`",
        every="hour",
        publish=True,
    )
    shop.run(date="2024-03-01T07")
    [(*plain, nested)] = run_sql(tools, "SELECT * FROM t WHERE ds BETWEEN '2024-03-01' AND '2024-03-31'")
    at = datetime(2024, 3, 1, 7, 30, 0, 250000)
    assert plain == [FIRST, 7, "a", Decimal("19.99"), 1, 0.1 + 0.2, True, at, b"hi"]
    assert (json.loads(nested) if isinstance(nested, str) else nested) == {"k": "天"}
    assert types(tools, "t")[:3] == ["DATE", "INTEGER", "TEXT" if "postgres" in tools else "VARCHAR(255)"]


def test_a_day_is_a_date_however_its_table_spells_it(shop, tools):
    shop.write(
        "sql/tasks/old.hql",
        "/* task\nevery: day\npublish: true\n*/\nCREATE TABLE IF NOT EXISTS old (n int) PARTITIONED BY (dt string, site string);"
        "INSERT OVERWRITE TABLE old PARTITION (dt='{{ ds_nodash }}', site='007') SELECT 1;",
    )
    shop.run(date="2024-03-01")
    assert run_sql(tools, "SELECT * FROM old") == [(FIRST, "007", 1)]


@on_each
def test_a_long_text_arrives_whole_even_as_a_key(shop, tools):
    words = "concat_ws('', collect_list(md5(CAST(pos AS string))))"
    rows = "(SELECT posexplode(split(space(day('{{ ds }}') * day('{{ ds }}') * 20), ' '))) p"
    shop.task("t", f"SELECT {words} AS path, 'a' AS word FROM {rows}", every="day", publish={"key": "path"})
    widths = []
    for day in ("2024-03-01", "2024-03-02", "2024-03-03"):
        shop.run(date=day)
        widths.append(types(tools, "t")[1])
    assert run_sql(tools, "SELECT path FROM t ORDER BY ds") == shop.rows("SELECT path FROM t ORDER BY ds")
    if "mysql" in tools:
        assert widths == ["VARCHAR(1024)", "VARCHAR(4096)", "LONGTEXT"]


def test_more_texts_than_a_row_has_varchars_for(shop, tools):
    shop.task("t", "SELECT " + ", ".join(f"repeat('🐝', 300) AS c{n}" for n in range(80)), publish=True)
    shop.run()
    assert run_sql(tools, "SELECT * FROM t") == [("🐝" * 300,) * 80]


def test_setting_it_later_or_changing_it_sends_everything_and_builds_nothing(shop, database_server):
    fill(shop)
    shop.run()
    for kind in ("postgresql", "mariadb"):
        url = database_server(kind).new_database()
        publish_to(shop, url)
        assert shop.run() == []
        assert totals(url) == [(FIRST, "ann", 1), (SECOND, "ann", 2)]
    run_sql(url, "DROP TABLE totals")
    assert shop.run() == []
    assert len(totals(url)) == 2


@on_postgresql
def test_a_new_ledger_does_not_take_the_old_ones_versions_for_its_own(shop, tools):
    run_sql(tools, "CREATE TABLE theirs (n int)")
    for n in (1, 2):
        shutil.rmtree(shop.root / "var", ignore_errors=True)
        shop.task("t", f"SELECT {n} AS n", publish=True)
        shop.run()
        assert run_sql(tools, "SELECT n FROM t") == [(n,)]
    assert tables(tools) == {"t", "theirs"}


@pytest.mark.parametrize("columns", ["", ", 1 AS added"])
def test_a_copy_that_was_cut_short_leaves_whole_periods_and_the_next_run_finishes_it(
    shop, tools, monkeypatch, columns
):
    fill(shop)
    shop.task("totals", TOTALS.format(columns), publish=True)
    shop.run()
    before = totals(tools)
    shop.task("totals", TOTALS.format(""), publish=True)
    shop.load("events", [event("2024-03-01", n=4)])
    count = Destination.count

    def die(self, *args):
        if self.for_bi_tools:
            raise KeyboardInterrupt
        return count(self, *args)

    with monkeypatch.context() as patch:
        patch.setattr(Destination, "count", die)
        with pytest.raises(KeyboardInterrupt):
            shop.run()
    assert totals(tools) == before
    assert shop.run() == []
    assert totals(tools) == [(FIRST, "ann", 5), (SECOND, "ann", 2)]
    assert tables(tools) == {"totals"}


@on_postgresql
def test_while_it_is_down_the_dashboards_are_current_and_it_is_an_incident(shop, tools, database_server):
    fill(shop)
    shop.task("later", "SELECT sum(n) AS n FROM totals WHERE ds = '{{ ds }}'", publish=True)
    shop.write(
        "reports/r.yaml", "title: R\npanels: [{title: Total, type: number, table: later, values: sum(n)}]"
    )
    database_server("postgresql").stop()
    try:
        with pytest.raises(TransientError, match=r"PostgreSQL at 127\.0\.0\.1"):
            shop.run()
        assert "Connection refused" in shop.cli("status", "--check", code=1).stderr
        with closing(Site(shop)) as site:
            assert ">3<" in site.panel("/reports/r/total")
    finally:
        database_server("postgresql").start()
    assert shop.run() == []
    assert tables(tools) == {"totals", "later"}
    shop.cli("status", "--check")


@pytest.mark.parametrize("tools", ["mariadb"], indirect=True)
def test_a_value_that_it_cannot_hold_stops_only_its_own_period(shop, tools):
    shop.task(
        "t",
        "SELECT repeat('x', if('{{ ds }}' = '2024-03-02', 17000000, 1)) AS body",
        every="day",
        publish=True,
    )
    shop.run(date="2024-03-01")
    with pytest.raises(PublishError, match='column "body"'):
        shop.run(start="2024-03-01", end="2024-03-03")
    assert run_sql(tools, "SELECT day(ds) FROM t ORDER BY ds") == [(1,), (3,)]
    publish_to(shop, None)
    shop.run()
    shop.cli("status", "--check")


@on_postgresql
def test_postgresql_keeps_grants_views_and_indexes_when_the_columns_change(shop, tools):
    shop.task("t", "SELECT 1 AS kept, 2 AS gone, 3 AS retyped", publish={"key": "kept"})
    shop.run()
    run_sql(tools, "GRANT SELECT ON t TO PUBLIC; CREATE VIEW mine AS SELECT kept FROM t")
    shop.task("t", "SELECT 7 AS kept, 'three' AS `retyped`", publish={"key": ["kept", "retyped"]})
    shop.run()
    assert run_sql(tools, "SELECT *, has_table_privilege('public', 't', 'SELECT') FROM t") == [
        (7, "three", True)
    ]
    assert run_sql(tools, "SELECT count(*) FROM pg_indexes WHERE tablename = 't'") == [(2,)]
    shop.task("t", "SELECT 8 AS other", publish=True)
    with pytest.raises(PublishError, match=r"view mine depends on column kept.*Change or drop the view"):
        shop.run()
    assert run_sql(tools, "SELECT * FROM mine") == [(7,)]


@on_postgresql
def test_what_postgresql_cannot_hold(shop, tools, caplog):
    shop.task("t", r"SELECT 'a\000b' AS word, array('\000', concat('\\', 'u0000')) AS words", publish=True)
    shop.run()
    assert run_sql(tools, "SELECT * FROM t") == [("a\ufffdb", ["\ufffd", "\\u0000"])]
    assert 'NUL in column "word"' in caplog.text
    shop.task("t", f"SELECT 1 AS {'n' * 64}", publish=True)
    with pytest.raises(PublishError, match="its limit is 63 bytes"):
        shop.run()


def test_into_an_existing_table_of_postgresql(shop, database_server):
    url = database_server("postgresql").new_database()
    run_sql(url, "CREATE TABLE sales (ds date, city varchar(20), n int)")
    shop.configure(connections={"report": url})
    options = {"existing": True, "connection": "report", "table": "sales", "key": "city"}
    for n in (1, 2):
        shop.task("t", "SELECT explode(array('Oslo', NULL)) AS city", every="day")
        shop.task("u", f"SELECT city, {n} AS n FROM t WHERE ds = '{{{{ ds }}}}'", publish=options)
        shop.run(date="2024-03-01")
    assert run_sql(url, "SELECT * FROM sales ORDER BY city") == [(FIRST, "Oslo", 2), (FIRST, None, 2)]


def test_wrong_settings(shop):
    shop.task("t", "SELECT 1 AS n", publish=True)
    for url, message in {
        "sqlite:///var/honeyhouse.db": "holds a ledger",
        "oracle://bi@127.0.0.1/bi": "the publish_to setting is not understood",
        "postgresql://bi:${UNSET_PASSWORD}@127.0.0.1/bi": "UNSET_PASSWORD is not set",
    }.items():
        publish_to(shop, url)
        with pytest.raises(ProjectError, match=message):
            shop.run()
        assert shop.rows("SELECT n FROM t") == [(1,)]
    shop.use_database("postgresql://bi@127.0.0.1:1/bi")
    with pytest.raises(ProjectError, match="set publish_to"):
        shop.run()
