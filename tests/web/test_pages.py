"""The catalogue, the health page, and who may see what."""

import hashlib
from contextlib import closing

import pytest

from honeyhouse import HoneyhouseError
from tests.support.serving import Site, text_of
from tests.web import published_shop

pytestmark = pytest.mark.xdist_group("pages")
PAGES = [
    "/",
    "/reports/sales",
    "/reports/sales/total.csv",
    "/reports/sales/total.html",
    "/reports/sales/filters/who",
]
PAGES += ["/tables", "/tables/daily", "/tables/daily/rows.csv", "/health"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(published_shop(tmp_path_factory.mktemp("pages") / "shop"))) as opened:
        yield opened


def statuses(http, **headers):
    return {http.get(path, headers=headers).status_code for path in PAGES}


def test_the_catalogue_has_every_table_and_its_definition(site):
    listed = site.http.get("/tables").text
    assert all(
        f'href="/tables/{name}"' in listed for name in ("events", "events_rejects", "daily", "private")
    )
    daily = text_of(site.http.get("/tables/daily").text)
    for part in (
        "The day in one row.",
        "People by day",
        "Lineage events",
        "DISTINCT who",
        "Sales: Latest last(people)",
    ):
        assert part in daily
    assert "only in the warehouse" in site.http.get("/tables/private").text
    assert 'Did you mean "daily"?' in text_of(site.http.get("/tables/dialy").text)
    assert [site.http.get(f"/tables/{name}/rows.csv").status_code for name in ("private", "hh_tokens")] == [
        404,
        404,
    ]


def test_health_shows_sources_rejects_and_failed_checks(site):
    shown = text_of(site.http.get("/health").text)
    assert "events Fresh 1 14 13 1 0" in shown
    assert '"lots" is not an int' in shown
    site.shop.task("strict", "SELECT -1 AS n", checks={"assert": ["n > 0"]})
    with pytest.raises(HoneyhouseError):
        site.shop.run()
    site.shop.task("typo", "SELECT wh FROM events")
    shown = text_of(site.http.get("/health").text)
    assert all(part in shown for part in ("n > 0", "strict Failed", "typo Broken"))
    assert statuses(site.http) == {200}


@pytest.mark.parametrize(
    "asked",
    [
        "from=soon",
        "from=2024-03-05&to=2024-03-01",
        "to=2024-02-30",
        "sort.many=x",
        "from=0001-01-01&to=9999-12-31",
        "to=0001-01-01",
        "from=9999-12-31",
    ],
)
def test_a_url_that_makes_no_sense_is_told_so(site, asked):
    assert site.http.get(f"/reports/sales/many.csv?{asked}").status_code == 400
    page = site.http.get(f"/reports/sales?{asked}")
    assert 'role="alert"' in page.text
    # A form can send a wrong day, and the report then stays.
    assert ('data-panel="total"' in page.text) == ("sort" not in asked)


def test_a_new_project_has_every_page(reference):
    with closing(Site(reference)) as new:
        for name in ("traffic", "retention", "search", "words", "itemcf", "ctr"):
            assert "Nothing is published yet" in new.http.get(f"/reports/{name}").text
        assert {
            new.http.get(path).status_code for path in ("/", "/tables", "/tables/access_log", "/health")
        } == {200}


def test_on_loopback_only_this_machine_s_own_pages_need_no_token(site):
    assert statuses(site.http) == statuses(site.http, Host="localhost:8000") == {200}
    assert statuses(site.http, Host="rebound.example") == {401}
    assert statuses(site.http, **{"X-Forwarded-For": "192.0.2.1"}) == {401}
    assert statuses(site.http, Origin="https://other.example") == {403}
    assert statuses(site.http, **{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "cors"}) == {403}
    assert statuses(site.http, **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}) == {200}
    assert site.http.post("/api/jobs", json={"sql": "SELECT 1"}).status_code == 401
    assert site.http.get("/api/jobs").headers["WWW-Authenticate"] == "Bearer"


def test_on_any_other_address_every_page_needs_a_token(site):
    with closing(Site(site.shop, is_local=False)) as public:
        assert statuses(public.http) == {401}
        assert "Sales" not in public.http.get("/").text + public.http.get("/nowhere").text
        # The first page sends a token for templates on to the query page.
        for scope, found in {"reports": {200}, "templates": {307, 403}, "sql": {200}, "edit": {200}}.items():
            assert statuses(public.client(f"any-{scope}", scope).http) == found
        assert public.http.get("/healthz").status_code == public.http.head("/healthz").status_code == 200
        assert public.http.head("/health").status_code == 401


def test_signing_in_leads_only_to_this_site(site):
    http, secret = site.visitor(Host="bi.example"), site.service.tokens.create("browser", "reports")
    assert http.post("/sign-in", data={"token": "wrong"}).status_code == 401
    for wanted, led in {
        "/health?a=1": "/health?a=1",
        "//other.example": "/",
        "https://other.example": "/",
    }.items():
        answer = http.post("/sign-in", data={"token": secret, "next": wanted})
        assert answer.headers["Location"] == led
    assert "HttpOnly" in answer.headers["Set-Cookie"]


def test_a_token_is_shown_once_kept_as_a_hash_and_revoked_at_once(site):
    shop = site.shop
    secret = shop.cli("token", "create", "mailer", "--scope", "templates").stdout.strip()
    [stored] = shop.sql("SELECT * FROM hh_tokens WHERE name = 'mailer'")
    assert (secret in str(stored), hashlib.sha256(secret.encode()).hexdigest() in stored) == (False, True)
    assert {each["name"]: each["scope"] for each in shop.json("token", "list")}["mailer"] == "templates"
    with pytest.raises(HoneyhouseError, match="already a token"):
        site.service.tokens.create("mailer", "sql")
    http = site.visitor(Authorization=f"Bearer {secret}")
    assert http.get("/api/jobs").status_code == 200
    shop.cli("token", "revoke", "mailer")
    assert http.get("/api/jobs").status_code == 401
