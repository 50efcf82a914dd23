"""The job API, with a real worker, as another system uses it."""

import io
import json
from contextlib import closing
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from honeyhouse.jobs.templates import check_templates
from tests.support import field_report
from tests.support.projects import Shop, event
from tests.support.serving import Site

pytestmark = pytest.mark.xdist_group("job api")
NUMBERS = "SELECT i FROM (SELECT posexplode(split(space({} - 1), ' ')) AS (i, blank)) t"
HOSTILE = ["o'hara", "' OR ''='", "a\\", "\\' --", "${x} {{ 1 }} :who %s", "蜂🐝\n\t"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("api") / "shop")
    shop.configure(vars={"x": "secret"}, jobs={"max_rows": 12_000, "max_result_mb": 3})
    shop.source()
    shop.load(
        "events",
        [event("2024-03-01", "ann", 1), event("2024-03-02", "o'hara", 2), event("2024-03-03", "bo", 3)],
    )
    shop.write("macros/twice.sql", "CREATE TEMPORARY MACRO twice(n INT) 2 * n;")
    with closing(Site(shop)) as opened, opened.working():
        yield opened


@pytest.fixture(scope="module")
def client(site):
    return site.client("mailer")


def template(site, params, sql):
    site.shop.write("jobs/it.sql", f"/* job\nparams: {params}\n*/\n{sql}")


def test_a_job_is_accepted_polled_and_read(client):
    answer = client.submit(
        "SELECT who, twice(n) AS n FROM events WHERE ds > '2024-03-01' ORDER BY n; -- done"
    )
    assert (answer.status_code, answer.json()["status"]) == (202, "pending")
    assert answer.headers["Location"] == f"/api/jobs/{answer.json()['id']}"
    job = client.ended(answer.json())
    assert (job["status"], job["row_count"], job["error"]) == ("succeeded", 2, None)
    assert client.result(job).json() == {
        "columns": ["who", "n"],
        "types": ["string", "int"],
        "rows": [["o'hara", 4], ["bo", 6]],
        "row_count": 2,
        "next_offset": None,
    }
    assert client.http.delete(f"api/jobs/{job['id']}").json()["status"] == "succeeded"
    assert client.http.post("api/jobs?wait=true", json={"sql": "SELECT 1"}).json()["status"] == "succeeded"


def test_pages_and_files_have_the_same_rows(client):
    job, rows, offset = client.run(NUMBERS.format(12_000) + " ORDER BY i"), [], 0
    while offset is not None:
        page = client.result(job, offset=offset, limit=3333).json()
        rows, offset = rows + page["rows"], page["next_offset"]
    assert rows == [[i] for i in range(12_000)]
    assert client.result(job, offset=12_000).json()["rows"] == []
    assert client.result(job, format="csv").text.split() == ["i", *map(str, range(12_000))]
    assert pq.read_table(io.BytesIO(client.result(job, format="parquet").content))["i"].to_pylist() == list(
        range(12_000)
    )


def test_values_are_exact_and_text_stays_text(client):
    wide = "12345678901234567890.123456789"
    job = client.run(
        f"SELECT {wide}BD AS a, '=1+1' AS a, map('k', array(1)) AS m, NULL AS z, CAST('NaN' AS DOUBLE) AS x, ',\\n' AS t"
    )
    assert json.loads(client.result(job).text, parse_float=Decimal)["rows"] == [
        [Decimal(wide), "=1+1", {"k": [1]}, None, "NaN", ",\n"]
    ]
    assert client.result(job, format="csv").text.splitlines()[1].startswith(f"{wide},'=1+1,")
    assert pq.read_table(io.BytesIO(client.result(job, format="parquet").content))["a"].to_pylist() == [
        Decimal(wide)
    ]
    empty = client.run("SELECT who, ts FROM events WHERE false")
    assert (client.result(empty).json()["rows"], client.result(empty, format="csv").text) == ([], "who,ts\n")
    assert pq.read_table(io.BytesIO(client.result(empty, format="parquet").content)).column_names == [
        "who",
        "ts",
    ]


def test_field_reports(client):
    assert client.rows(field_report("hive-percent-in-sql")["input"]) == [[1, "5%s or 5%%", 2]]
    rows = client.rows(field_report("hive-newline-in-value")["input"])
    assert sorted(rows) == [[1, "top\nbottom\tright", 7], [2, "plain", 8]]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("", "no SQL"),
        ("DROP TABLE events", "only reads"),
        ("SET hive.x=1", "only reads"),
        ("SELECT 1; DROP TABLE events", "second statement"),
        ("FROM events INSERT OVERWRITE TABLE events SELECT *", "only reads"),
        ("WITH a AS (SELECT 1) INSERT OVERWRITE DIRECTORY 'out' SELECT * FROM a", "only reads"),
        ("SELECT * INTO copy FROM events", "INTO"),
        ("SELECT TRANSFORM(who) USING 'cat' AS x FROM events", "TRANSFORM"),
        ("SELECT * FROM read_text('warehouse.yaml')", ""),
        ("SELECT * FROM `warehouse.yaml`", ""),
        ("SELECT in_file('a', 'warehouse.yaml')", "in_file"),
        ("SELECT reflect('java.lang.Math', 'abs', 1)", "reflect"),
        ("SELECT current_setting('threads')", "current_setting"),
        ("SELECT * FROM hh_tokens", "hh_tokens"),
        ("SELECT {{ 1 }}", "no Jinja"),
        ("SELECT ${x}", "no Jinja"),
        ("SELECT who FROM events WHERE ds = '{{ ds }}'", "no Jinja"),
        ("SELECT who FROM events WHERE ds IN ('${hivevar:dt}')", "no Jinja"),
        ("SELECT :x", "only a template"),
        ("SELECT wh FROM events", 'Did you mean "who"?'),
        ("SELECT " + "(" * 31 + "1" + ")" * 31, "nested"),
        ("SELECT " + "NOT " * 5000 + "true", "nested"),
        ("SELECT " + "1" * 200_000, "200,000 characters"),
        (NUMBERS.format(12_001), "12,000 rows"),
        ("SELECT repeat('x', 1500000) FROM events", "3 MiB"),
        ("SELECT repeat('x', 2200000)", "a row is over"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_not_one_small_query_is_refused(client, sql, said):
    refusal = client.refusal(sql)
    assert said in refusal
    assert "itself failed" not in refusal


def test_the_edge_of_what_is_accepted(site, client):
    template(site, "{ids: array<int>}", "SELECT 1 WHERE 1 IN (:ids)")
    for more, status in ((0, 202), (1, 400)):
        key = {"Idempotency-Key": "k" * (255 + more)}
        answers = (
            client.submit(f"SELECT {'(' * (30 + more)}1{')' * (30 + more)}"),
            client.submit("SELECT 1 --".ljust(200_000 + more, "x")),
            client.submit(template="it", params={"ids": [1] * (10_000 + more)}),
            client.http.post("api/jobs", json={"sql": "SELECT 1"}, headers=key),
        )
        assert [each.status_code for each in answers] == [status] * 4


def test_nothing_in_a_string_is_expanded(client):
    assert client.rows("SELECT '${x} {{ var.x }}; ${env:HOME}'") == [["${x} {{ var.x }}; ${env:HOME}"]]
    assert client.rows("SELECT '{{ ds }}' WHERE '${a}b' LIKE '${a}%'") == [["{{ ds }}"]]


def test_a_file_that_windows_saved_may_be_sent(client):
    answer = client.http.post("api/jobs", content='{"sql": "\ufeffSELECT 1"}'.encode("utf-8-sig"))
    assert answer.json()["sql"] == "SELECT 1"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff", 400),
        (b"[]", 400),
        (b"{}", 400),
        (b'{"sql": 1}', 400),
        (b'{"sql": "SELECT \'\\ud800\'"}', 400),
        (b'{"query": "SELECT 1"}', 400),
        (b'{"sql": "SELECT 1", "template": "it"}', 400),
        (b'{"template": "../warehouse"}', 400),
        (b'{"template": "it", "params": ' + b"[" * 100_000, 400),
        (b" " * (2**20 + 1), 413),
        (iter([b" " * 2**19] * 3), 413),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, bytes | int) else "chunked",
)
def test_a_bad_body_gets_its_status_and_a_reason(client, body, status):
    answer = client.http.post("api/jobs", content=body)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])


def test_a_key_makes_a_retry_safe(site, client):
    def post(who, sql):
        return who.http.post("api/jobs", json={"sql": sql}, headers={"Idempotency-Key": "k"})

    first = post(client, "SELECT 1").json()["id"]
    assert post(client, "SELECT 1").json()["id"] == first
    assert post(client, "SELECT 2").status_code == 409
    assert post(site.client("retrier"), "SELECT 1").json()["id"] != first


def test_a_token_has_only_its_own_jobs_and_scope(site, client):
    job, other = client.run("SELECT 1"), site.client("other", "templates")
    path = f"api/jobs/{job['id']}"
    assert {
        each.status_code for each in (other.http.get(path), other.result(job), other.http.delete(path))
    } == {404}
    assert other.submit("SELECT 1").status_code == 403
    template(site, "{n: int}", "SELECT :n")
    assert site.client("reader", "reports").submit(template="it", params={"n": 1}).status_code == 403
    own = [other.run(template="it", params={"n": n})["id"] for n in range(3)]
    page = other.http.get("api/jobs?limit=2&status=succeeded").json()
    assert ([each["id"] for each in page["jobs"]], page["next_offset"]) == (own[:0:-1], 2)
    site.service.tokens.revoke("other")
    assert site.client("other").http.get("api/jobs").json()["jobs"] == []


def test_openapi_has_every_route(client):
    paths = client.http.get("openapi.json").json()["paths"]
    assert {path: sorted(methods) for path, methods in paths.items()} == {
        "/api/jobs": ["get", "post"],
        "/api/jobs/{id}": ["delete", "get"],
        "/api/jobs/{id}/result": ["get"],
        "/api/metrics/{name}": ["get"],
        "/api/templates": ["get"],
    }


def test_a_parameter_is_a_value(site, client):
    template(site, "{who: string}", "SELECT :who, ':who', count(*) FROM events WHERE who = :who")
    for text in HOSTILE:
        assert client.rows(template="it", params={"who": text}) == [[text, ":who", int(text == "o'hara")]]


def test_defaults_are_listed_with_their_types(site, client):
    given = {"int": "07", "boolean": "False", "string": "07", "array<double>": "[.5]", "date": "null"}
    params = (f"p{at}: {{type: '{kind}', default: {text}}}" for at, (kind, text) in enumerate(given.items()))
    template(site, f"{{{', '.join(params)}}}", "SELECT :p0 +")
    [listed] = client.http.get("api/templates").json()
    assert [each["default"] for each in listed["params"].values()] == [7, False, "07", [0.5], None]
    assert client.refusal(template="it").startswith("jobs/it.sql:4: ")


def test_a_decimal_parameter_keeps_every_digit(site, client):
    template(site, "{price: 'decimal(30,2)'}", "SELECT :price")

    def post(number):
        return client.http.post("api/jobs", content=f'{{"template": "it", "params": {{"price": {number}}}}}')

    assert (
        "[[1000000000000000000.01]]"
        in client.result(client.ended(post("1000000000000000000.01").json())).text
    )
    assert {
        post(each).status_code for each in ("1e999999999", "1e" + "9" * 30, "NaN", "9" * 5000, "[1.5]")
    } == {400}


def test_parameters_have_their_types(site, client):
    params = "{from: date, big: bigint, price: 'decimal(5,2)', on: boolean, x: double, at: {type: timestamp, default: null}}"
    template(site, params, "SELECT date_add(:from, 1), 1-:big, :price, NOT :on, :x, :at")
    given = {"from": "2024-02-28", "big": -(2**53), "price": "1.50", "on": True, "x": 1e-7}
    assert client.rows(template="it", params=given) == [["2024-02-29", 2**53 + 1, 1.5, False, 1e-7, None]]
    for name, wrong in [
        ("from", "2024-02-30"),
        ("big", 2**63),
        ("big", "1 OR 1"),
        ("big", True),
        ("big", None),
        ("price", 1.234),
        ("on", 2),
        ("x", [1]),
    ]:
        assert (
            f"{name} takes a value of type"
            in client.submit(template="it", params=given | {name: wrong}).json()["error"]
        )
    assert 'Did you mean "price"?' in client.refusal(template="it", params=given | {"prise": 1})
    assert '"from" is missing' in client.refusal(template="it")


@pytest.mark.parametrize(
    ("left_out", "size", "rows"),
    [([], 9, ["ann", "bo", "o'hara"]), (HOSTILE, 9, ["ann", "bo"]), (["ann"], 1, ["bo"])],
)
def test_a_list_and_a_limit(site, client, left_out, size, rows):
    template(
        site,
        "{but: array<string>, size: int}",
        "SELECT who FROM events WHERE who NOT IN (:but) ORDER BY who LIMIT :size",
    )
    assert client.rows(template="it", params={"but": left_out, "size": size}) == [[each] for each in rows]


@pytest.mark.parametrize(
    ("params", "sql", "said"),
    [
        ("{who: string}", "SELECT :woh, :who", 'no parameter "woh"'),
        ("{who: string}", "SELECT ':who'", '"who" is not used'),
        ("{who: strng}", "SELECT :who", "jobs/it.sql:2"),
        ("{n: {type: int, default: many}}", "SELECT :n", "type int"),
        ("{}", "SELECT wh FROM events", 'jobs/it.sql:4: column "wh"'),
        ("{}", "DROP TABLE events", "only reads"),
    ],
)
def test_check_validates_templates(site, params, sql, said):
    template(site, params, sql)
    [fault] = check_templates(site.workspace.project(), site.workspace.engine)
    assert said in str(fault)
