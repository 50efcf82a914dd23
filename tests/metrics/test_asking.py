"""Questions get the answers that counting the rows in Python gives."""

import threading
from collections import Counter, defaultdict
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from honeyhouse import UsageError
from honeyhouse.engines import scratch_engine
from honeyhouse.engines.duckdb.engine import DuckDBEngine
from honeyhouse.hiveql import tree
from honeyhouse.metrics import running
from honeyhouse.metrics.check import check_metrics
from honeyhouse.metrics.copies import Copies
from honeyhouse.periods import utc_now
from honeyhouse.workspace import Workspace
from tests.metrics import DESCRIPTOR, GAP, METRICS, PAGES, VISITS, Visit, load, people, visited_shop
from tests.support.projects import event
from tests.support.serving import Site


def ask(site, name="visits", status=200, **words):
    answer = site.http.get(f"/api/metrics/{name}", params=words)
    assert answer.status_code == status, answer.text
    return answer.json()


def caveats(site, name="visits", **words):
    return site.http.get(f"/api/metrics/{name}", params=words).headers.get("Honeyhouse-Caveats", "")


def test_the_command_the_route_and_the_call_agree_with_a_count(visited, site):
    by_page = defaultdict(set)
    for each in people(3, 20):
        by_page[each.page].add(each.who)
    wanted = sorted(by_page.items(), key=lambda pair: (-len(pair[1]), pair[0] is None, pair[0]))
    wanted = [{"page": page, "visitors": len(who)} for page, who in wanted]
    words = ["--measure", "visitors", "--by", "page", "--from", "2024-03-03", "--to", "2024-03-20"]
    assert visited.json("metrics", "visits", *words) == wanted
    days = {"from": "2024-03-03", "to": "2024-03-20"}
    assert ask(site, measure="Visitors", by="page", **days) == wanted
    assert (
        visited.warehouse.metrics("visits", measure=["visitors"], by=["page"], **days).to_pylist() == wanted
    )
    called = visited.warehouse.metrics(
        "visits", "visitors", by="page", start=date(2024, 3, 3), end="20240320", limit=2
    )
    assert called.to_pylist() == wanted[:2]
    assert called.schema.metadata == {b"caveats": b"no-input"}


@pytest.mark.parametrize(
    ("grain", "period"),
    [
        ("hour", lambda ts: f"{ts:%Y-%m-%dT%H}"),
        ("day", lambda ts: f"{ts:%Y-%m-%d}"),
        ("week", lambda ts: f"{ts - timedelta(ts.weekday()):%Y-%m-%d}"),
        ("month", lambda ts: "2024-03-01"),
    ],
)
def test_rows_are_by_period_and_then_by_the_first_measure(site, grain, period):
    counts = Counter((period(each.ts), each.kind) for each in people())
    wanted = sorted(counts.items(), key=lambda pair: (pair[0][0], -pair[1], pair[0][1]))
    rows = ask(site, measure="requests", by="kind", grain=grain)
    assert [list(row.items()) for row in rows] == [
        [("period", key), ("kind", kind), ("requests", count)] for (key, kind), count in wanted
    ]


@pytest.mark.parametrize(
    ("where", "keeps"),
    [
        *(
            ([f"page={page}"], lambda each, page=page: each.page == page)
            for page in dict.fromkeys(PAGES[:-1])
        ),
        ([r"page=\N"], lambda each: each.page is None),
        (["page=/", "page=/a", "status=404"], lambda each: each.page in ("/", "/a") and each.status == 404),
        (["page!=/", "page!=/a"], lambda each: each.page not in ("/", "/a")),
        (["page!=/", r"page!=\N"], lambda each: each.page not in ("/", None)),
        (["page = '/a'", "status <> 404"], lambda each: each.page == "/a" and each.status != 404),
        (["page = 'x'' OR ''1''=''1'"], lambda each: each.page == "x' OR '1'='1"),
        (["page= /a"], lambda each: False),
        (["status=4294967500"], lambda each: False),
        (["page=\0${x}\\"], lambda each: False),
    ],
)
def test_a_filter_is_a_value(site, where, keeps):
    assert ask(site, measure="requests", where=where) == [{"requests": sum(map(keeps, people()))}]


def test_decimals_and_hours_are_exact(visited, site):
    [row] = visited.warehouse.metrics(
        "visits", "paid", where={"status": [404, 500], "page": None}
    ).to_pylist()
    assert row["paid"] == sum(
        Decimal(each.paid) for each in people() if each.status > 200 and each.page is None
    )
    start, end = datetime(2024, 3, 2, 7), datetime(2024, 3, 3, 10)
    wanted = sum(start <= each.ts < end for each in people())
    assert ask(site, measure="requests", **{"from": "2024-03-02T07", "to": "2024-03-03T09"}) == [
        {"requests": wanted}
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ({"measure": "visitor"}, 'Did you mean "visitors"?'),
        ({"by": "pge"}, 'Did you mean "page"?'),
        ({"where": "knd=ok"}, 'Did you mean "kind"?'),
        ({"where": "status>4"}, "Write DIMENSION=VALUE"),
        ({"where": "status=1 OR 1=1"}, "takes a value of type int"),
        ({"wher": "kind=ok"}, 'Did you mean "where"?'),
        ({"grain": "year"}, "Choose from: day, hour, month, week"),
        ({"from": "2024-03-05", "to": "2024-03-04"}, "before it starts"),
    ],
)
def test_a_wrong_question_is_refused(site, words, said):
    assert said in ask(site, status=400, **words)["error"]


def test_who_may_ask_and_of_what(visited, site):
    assert 'Did you mean "visits"?' in ask(site, "visit", status=404)["error"]
    assert 'Did you mean "visits"?' in visited.cli("metrics", "visit", code=2).stderr
    assert site.visitor(Host="bi.example").get("/api/metrics/visits").status_code == 401
    assert site.client("mailer", "templates").http.get("/api/metrics/visits").status_code == 403


def test_missing_and_partial_input_are_told(visited, site):
    assert caveats(site, **{"from": "2024-03-01", "to": f"2024-03-{GAP - 1}"}) == ""
    assert caveats(site, to=f"2024-03-{GAP}") == "no-input"
    assert caveats(site, **{"from": "2024-03-29"}) == "partial"
    assert caveats(site, **{"from": "2024-05-01"}) == "no-input"
    said = visited.cli("metrics", "visits").stderr
    assert f"There is no input for 2024-03-{GAP}." in said
    assert "Input is not complete for 2024-03-30." in said


def test_an_answer_is_kept_until_what_it_read_changes(tmp_path, monkeypatch):
    shop = visited_shop(tmp_path / "shop")
    reads = []
    read = running.Runner._read
    monkeypatch.setattr(
        running.Runner, "_read", lambda *args: reads.append(args[-1]["visits"]) or read(*args)
    )
    early = {"measure": "requests", "to": "2024-03-02"}
    with closing(Site(shop)) as site:
        assert ask(site, **early) == ask(site, **early) == [{"requests": len(people(1, 2))}]
        # The first looks up the partitions' times.
        assert reads[1:] == [("ds=2024-03-01", "ds=2024-03-02")]
        load(shop, [Visit(datetime(2024, 3, 9), "late", "/", 200, "0")])
        ask(site, **early)
        assert reads[2:] == [("ds=2024-03-09",)]
        load(shop, [Visit(datetime(2024, 3, 2), "late", "/", 200, "0")])
        assert ask(site, **early) == [{"requests": len(people(1, 2)) + 1}]
        shop.write("metrics/visits.yaml", METRICS.replace("count(*)", "2 * count(*)"))
        assert ask(site, **early) == [{"requests": 2 * len(people(1, 2)) + 2}]


def test_expired_periods_and_failed_tasks_are_told(shop):
    shop.source()
    shop.configure(retention={"events": "30d"})
    shop.task("daily", "SELECT count(*) AS n FROM events WHERE ds = '{{ ds }}'", checks={"assert": ["n < 2"]})
    shop.write("metrics/raw.yaml", "table: events\nmeasures: {n: count(*)}")
    shop.write("metrics/daily.yaml", "table: daily\nmeasures: {mean: avg(n)}")
    recent = date.today() - timedelta(5)
    shop.load("events", [event("2024-03-01"), event(str(recent)), event(str(recent + timedelta(2)))])
    shop.run()
    shop.cli("expire")
    done = shop.cli("metrics", "raw", "--format", "csv")
    assert done.stdout == "n\n2\n"
    assert "Expired: 2024-03-01 has expired from events" in done.stderr
    with closing(Site(shop)) as site:
        assert "expired" not in caveats(site, "raw", **{"from": recent})
        # The 0 of the day with no input is not in the mean.
        assert ask(site, "daily") == [{"mean": 1}]
        shop.load("events", [event(str(recent), "bo")])
        assert "stale" in caveats(site, "daily")
        shop.cli("run", code=1)
        assert "failed" in caveats(site, "daily")


def test_a_time_that_lies_outside_its_partition_a_view_and_a_script(shop):
    shop.source()
    shop.write(
        "macros/shout.py",
        "from honeyhouse import function\n@function\ndef shout(text: str) -> str:\n    return text.upper()\n",
    )
    shop.task(
        "orders",
        "SELECT who, n, date_format(date_sub(ts, n), 'yyyyMMdd') AS placed FROM events WHERE ds = '{{ ds }}'",
    )
    shop.write(
        "sql/tasks/split.hql",
        """CREATE VIEW large AS SELECT ts, who FROM events WHERE n > 1;
        CREATE TABLE IF NOT EXISTS by_person (n bigint) PARTITIONED BY (dt string, who string);
        INSERT OVERWRITE TABLE by_person PARTITION (dt = '{{ ds_nodash }}', who)
        SELECT sum(n), who FROM events WHERE ds = '{{ ds }}' GROUP BY who;""",
    )
    shop.write(
        "metrics/orders.yaml",
        "table: orders\ntime: placed\ndimensions: {who: shout(who)}\nmeasures: {n: sum(n)}",
    )
    shop.write("metrics/large.yaml", "table: large\ntime: ts\ndimensions: [who]\nmeasures: {n: count(*)}")
    shop.write("metrics/people.yaml", "table: by_person\ndimensions: [who]\nmeasures: {n: sum(n)}")
    shop.load(
        "events", [event("2024-03-02", "ann", 1), event("2024-03-05", "bo", 4), event("2024-03-06", "ann", 2)]
    )
    shop.run()
    shop.cli("check")
    with closing(Site(shop)) as site:
        assert ask(site, "orders", by="who", to="2024-03-01") == [
            {"who": "BO", "n": 4},
            {"who": "ANN", "n": 1},
        ]
        assert ask(site, "orders", where="who=BO", grain="day") == [{"period": "2024-03-01", "n": 4}]
        assert ask(site, "large", by="who", to="2024-03-05") == [{"who": "bo", "n": 1}]
        assert ask(site, "people", grain="week", where="who=ann") == [
            {"period": "2024-02-26", "n": 1},
            {"period": "2024-03-04", "n": 2},
        ]
        assert "cannot be asked by hour" in ask(site, "people", status=400, grain="hour")["error"]


def test_a_placeholder_date_is_in_an_open_range_and_null_in_none(shop):
    shop.source()
    shop.task(
        "plans",
        "SELECT CAST(if(n = 0, '9999-12-31', if(n = 2, NULL, ds)) AS DATE) AS ends FROM events WHERE ds = '{{ ds }}'",
    )
    shop.write("metrics/plans.yaml", "table: plans\ntime: ends\nmeasures: {n: count(*)}")
    shop.load(
        "events",
        [event("2024-03-01", n=0), event("2024-03-01"), event("2024-03-02"), event("2024-03-02", n=2)],
    )
    shop.run()
    assert shop.warehouse.metrics("plans", start="2024-03-02").to_pylist() == [{"n": 2}]
    assert shop.warehouse.metrics("plans", start="2024-03-02", end="2024-03-02").to_pylist() == [{"n": 1}]


def test_a_table_by_hour_and_one_with_no_time(shop):
    shop.source(partition="hour")
    shop.task("everyone", "SELECT DISTINCT who FROM events")
    shop.write("metrics/hours.yaml", "table: events\nmeasures: {n: count(*)}")
    shop.write("metrics/people.yaml", "table: everyone\nmeasures: {n: count(*)}")
    assert shop.warehouse.metrics("hours").schema.metadata == {b"caveats": b"no-input"}
    shop.load(
        "events", [event("2024-03-01 07:10:00"), event("2024-03-01 08:00:00"), event("2024-03-01 08:59:00")]
    )
    shop.run()
    assert shop.warehouse.metrics("hours", grain="hour", start="2024-03-01T08").to_pylist() == [
        {"period": "2024-03-01T08", "n": 2}
    ]
    assert shop.warehouse.metrics("people").to_pylist() == [{"n": 1}]
    with pytest.raises(UsageError, match="have no time"):
        shop.warehouse.metrics("people", start="2024-03-01")


def test_limits_and_a_heavy_question_beside_a_light_one(shop, monkeypatch):
    shop.source()
    shop.load("events", [event("2024-03-01", f"p{n}", n) for n in range(1000)])
    shop.write(
        "sql/tasks/v.hql",
        "CREATE VIEW vast AS SELECT a.n + b.n * c.n + d.n AS n FROM events a, events b, events c, events d",
    )
    shop.write("metrics/vast.yaml", "table: vast\nmeasures: {n: max(n)}")
    shop.write("metrics/few.yaml", "table: events\ndimensions: [who]\nmeasures: {n: count(*)}")
    shop.configure(metrics={"timeout": "1s", "max_rows": 999})
    # No question's time runs until the light ones are answered, however slow the machine is.
    clock = threading.Event()
    keep_cancelling = running.keep_cancelling

    def later(*args, **options):
        threading.Thread(
            target=lambda: clock.wait() and keep_cancelling(*args, **options), daemon=True
        ).start()

    monkeypatch.setattr(running, "keep_cancelling", later)
    with closing(Site(shop)) as site:
        assert "over the limit of 999 rows" in ask(site, "few", status=400, by="who")["error"]
        heavy = []
        thread = threading.Thread(target=lambda: heavy.append(site.visitor().get("/api/metrics/vast")))
        thread.start()
        while thread.is_alive() and not site.service.answers._runner._running:
            thread.join(0.01)
        try:
            assert len(ask(site, "few", by="who", limit=999)) == 999
            assert not heavy
            monkeypatch.setattr(running, "MOST_AT_ONCE", 1)
            ask(site, "few", status=429)
        finally:
            clock.set()
            thread.join()
        assert heavy[0].status_code == 422
        assert "longer than the limit of 1 s" in heavy[0].json()["error"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("table: visits", "table: visit", ':1: table: there is no table "visit". Did you mean "visits"?'),
        ("who <> 'robot'", "count(*) > 1", ':2: where: "count" is an aggregate'),
        ("time: ts", "time: status", ":3: time: it must be a date"),
        (
            "page: page",
            "page: pge",
            ':6: dimensions.page: column "pge" is not in visits. Did you mean "page"?',
        ),
        ("page: page", "page: split(page, '/')", "it is of type array<string>"),
        ("page: page", "page: explode(split(page, '/'))", "a table function"),
        ("page: page", "page: (SELECT 1)", "cannot hold a query"),
        ("page: page", "page: page FROM other", "FROM is not supported"),
        ("page: page", "period: page", "is kept for the column"),
        ("page: page", "paid: page", "both a dimension and a measure"),
        ("page: page", "page: {value: if(a, b, c)}", "put quotes around"),
        ("sum(paid)", "paid", ':12: measures.paid: say how "paid" is combined'),
        ("sum(paid)", "sum(paid) OVER ()", "window function"),
        ("measures:", "measure:", 'Did you mean "measures"?'),
        ("days: 7", "alerts: [{name: a, measure: request, when: value > 1}]", 'Did you mean "requests"?'),
        ("days: 7", "alerts: [{name: a, measure: paid, when: value > usal}]", 'Did you mean "usual"?'),
        ("days: 7", "alerts: [{name: a, measure: paid, when: value}]", "not a condition"),
        *(
            (
                "days: 7",
                f'alerts: [{{name: a, measure: paid, when: value > 1, where: "{where}"}}]',
                "one value",
            )
            for where in ("page='/' AND status=404", "page=/ or page=/a")
        ),
    ],
)
def test_check_finds_a_fault_with_no_data(shop, old, new, said):
    shop.source("visits", DESCRIPTOR)
    shop.write("metrics/visits.yaml", METRICS.replace(old, new))
    with closing(Workspace(shop.root)) as workspace, scratch_engine("UTC") as engine:
        assert said in "\n".join(map(str, check_metrics(workspace.project(), engine)))


def test_a_cluster_is_copied_by_period_column_and_version(tmp_path):
    """Here the embedded engine stands on both sides. tests/cluster/test_metrics.py has Hive on one."""
    shop = visited_shop(tmp_path / "shop")
    with closing(Workspace(shop.root)) as workspace, closing(DuckDBEngine(tmp_path / "copy", "UTC")) as local:

        def copy(copies, days, *columns):
            stored = workspace.ledger.table("visits")
            partitions = [stored.partitions[f"ds=2024-03-{day:02}"] for day in days]
            with copies.of(stored.table, partitions, columns, workspace.engine, local) as names:
                read = tree.read(stored.table, names, stored.table.all_columns)
                return local.query(tree.Query(read)).read_all().to_pydict()

        def files():
            return sorted((tmp_path / "copy/tables").rglob("*.parquet"))

        copies = Copies(tmp_path / "copy", 10**6)
        rows = copy(copies, [1, 2], "who", "status")
        assert Counter(rows["who"]) == Counter(each.who for each in VISITS if each.ts.day < 3)
        assert (set(rows["page"]), set(rows["ds"])) == ({None}, {"2024-03-01", "2024-03-02"})
        copy(copies, [2], "who")
        assert len(files()) == 2
        load(shop, [Visit(datetime(2024, 3, 2), "late", "/", 200, "0")])
        assert "late" in copy(copies, [2], "who")["who"]

        cap = 3 * files()[0].stat().st_size
        with pytest.raises(UsageError, match="summarise the table in a task"):
            copy(Copies(tmp_path / "copy", cap), range(1, 10), "who", "status")
        assert 0 < sum(file.stat().st_size for file in files()) <= cap


def test_a_server_notices_a_data_file_that_comes_and_changes(shop):
    shop.source()
    shop.load("events", [event("2024-03-01")])
    shop.write(
        "macros/teams.py",
        """\
from pathlib import Path
from honeyhouse import function

FILE = Path(__file__).parents[1] / "data" / "team.txt"
TEAM = FILE.read_text() if FILE.exists() else "none"

@function
def team(who: str) -> str:
    return TEAM
""",
    )
    shop.write("metrics/teams.yaml", "table: events\ndimensions: {team: team(who)}\nmeasures: {n: count(*)}")
    with closing(Site(shop)) as site:
        assert ask(site, "teams", by="team") == [{"team": "none", "n": 1}]
        for name in ("red", "tan"):
            shop.write("data/team.txt", name)
            assert ask(site, "teams", by="team") == [{"team": name, "n": 1}]


@pytest.mark.slow
def test_a_question_that_runs_out_of_memory_is_stopped_and_the_next_is_answered(shop):
    shop.source()
    shop.load("events", [event("2024-03-01", f"p{n}", n) for n in range(300)])
    shop.write(
        "sql/tasks/v.hql",
        "CREATE VIEW vast AS SELECT concat(a.who, b.who, c.who) AS who FROM events a, events b, events c",
    )
    shop.write("metrics/vast.yaml", "table: vast\nmeasures: {n: size(collect_list(who))}")
    shop.write("metrics/few.yaml", "table: events\nmeasures: {n: count(DISTINCT who)}")
    shop.configure(metrics={"max_memory_mb": 100, "timeout": "5m"})
    with closing(Site(shop)) as site:
        assert "more than the limit of 100 MiB" in ask(site, "vast", status=422)["error"]
        assert "metrics.max_memory_mb" in site.http.get("/explore/vast").text
        assert ask(site, "few") == [{"n": 300}]


@pytest.mark.slow
def test_a_lost_file_is_no_answer_and_a_skipped_hour_among_expired_ones_is_no_gap(shop):
    shop.configure(timezone="America/New_York")
    shop.source(partition="hour")
    now = f"{utc_now():%Y-%m-%dT%H:%M:%S}Z"
    shop.load("events", [event("2024-03-10T06:30:00Z"), event("2024-03-10T07:30:00Z"), event(now)])
    shop.write("metrics/hours.yaml", "table: events\nmeasures: {n: count(*)}")
    shop.configure(retention={"events": "30d"})
    shop.cli("expire")
    with closing(Site(shop)) as site:
        assert caveats(site, "hours", **{"from": "2024-03-10T01", "to": "2024-03-10T03"}) == "expired"
        for file in (shop.root / "var/tables/events").rglob("*.parquet"):
            file.unlink()
        assert "the storage cannot be read" in ask(site, "hours", status=503)["error"]
