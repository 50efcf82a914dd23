"""Several people's jobs on one worker, and the statements that ask about the warehouse."""

from contextlib import closing

import pytest

from tests.support import wait_for
from tests.support.environments import DAYS, start
from tests.support.projects import Shop
from tests.support.serving import ENDLESS, Site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("sharing")]

SHOUT = """from honeyhouse import function

@function
def shout(text: str) -> str:
    return text.upper()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    shop = start(Shop(tmp_path_factory.mktemp("sharing") / "shop"))
    shop.write("macros/shout.py", SHOUT)
    shop.configure(jobs={"at_once": 2})
    with closing(Site(shop)) as made, made.working():
        yield made


def test_long_jobs_hold_up_nobody_else_and_an_operator_ends_them(site):
    greedy = site.client("greedy")
    first, second, third = (greedy.submit(ENDLESS).json() for _ in range(3))
    wait_for(lambda: greedy.state(first)["status"] == "running", what="the first job")
    assert site.client("brief").rows("SELECT 1") == [[1]]
    statuses = {each["id"]: each["status"] for each in site.shop.json("job", "list")}
    assert [statuses[each["id"]] for each in (first, second, third)] == ["running", "pending", "pending"]
    site.shop.cli("job", "cancel", first["id"])
    assert greedy.state(first)["status"] == "cancelled"
    site.shop.cli("token", "revoke", "greedy")
    assert [each["status"] for each in site.shop.json("job", "list")] == ["succeeded", *["cancelled"] * 3]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("show tables like 'e*';", [["events"], ["events_rejects"]]),
        ("SHOW TABLES 'daily' /* one\nonly */; -- it's there", [["daily"]]),
        ("SHOW PARTITIONS daily", [[f"ds={day}"] for day in DAYS]),
        ("SELECT count(*), shout('x') FROM events", [[3, "X"]]),
    ],
)
def test_a_job_and_the_terminal_give_the_same(site, sql, rows):
    assert site.client(f"c{abs(hash(sql))}").rows(sql) == rows
    assert [list(row) for row in site.shop.rows(sql)] == rows


def test_describe_and_explain(site):
    client = site.client("curious")
    assert [row[:2] for row in client.rows("DESCRIBE daily")] == [["n", "bigint"], ["ds", "string"]]
    plan = str(client.rows(f"EXPLAIN SELECT n FROM daily WHERE ds = '{DAYS[1]}'"))
    assert DAYS[1] in plan
    assert DAYS[0] not in plan
    assert '"daily"' in client.refusal("DESCRIBE daly")
    assert client.refusal("EXPLAIN DROP TABLE daily")
    assert "SELECT" in site.shop.cli("query", "SELEC 1", code=1).stderr
    assert "'2024-03-01'" in site.shop.cli("query", "SELECT n FROM daily WHERE ds = 2024-03-01").stderr


def test_each_kind_of_visitor_has_a_way_on(site):
    assert site.client("forms", "templates").http.get("/").headers["location"] == "/query"
    assert "Sign in with another token" in site.client("viewer", "reports").http.get("/query").text
    assert site.http.get("/sign-in").status_code == 200
    assert site.http.get("/sign-in?token=guess").status_code == 401
