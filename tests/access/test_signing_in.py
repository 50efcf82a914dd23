"""Tokens that expire, people whom a proxy signs in, and the server behind a real nginx or oauth2-proxy."""

import base64
import hashlib
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.access import NORTH, two_brands
from tests.support import ROOT, collecting, free_port, program
from tests.support.serving import Site, server, type_code

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("signing in")]
PROXY_SECRET = "only-the-proxy-knows-this"
PEOPLE = [
    {"user": "Zoë@*", "scope": "edit"},
    {"group": "Marketing", "role": "north", "scope": "sql"},
    {"group": ["finance", "board"]},
]
TOTAL = "/api/metrics/orders?measure=amount"


@pytest.fixture(scope="module")
def brands(tmp_path_factory):
    return two_brands(tmp_path_factory.mktemp("signing_in") / "shop")


@pytest.fixture
def shop(brands):
    brands.configure(roles={"north": NORTH}, sign_in={})
    return brands


def test_a_token_has_a_role_and_an_end(shop):
    secret = shop.cli("token", "create", "temp", "--role", "North", "--expires", "2999-01-31").stdout.strip()
    [listed] = (each for each in shop.json("token", "list") if each["name"] == "temp")
    assert (listed["role"], listed["expires_at"]) == ("north", "2999-02-01 00:00:00")
    with closing(Site(shop)) as site:
        http = site.visitor()
        http.post("/sign-in", data={"token": secret})
        assert http.get(TOTAL).json() == [{"amount": 7}]
        shop.sql("UPDATE hh_tokens SET expires_at = '2024-01-01 00:00:00.000000'")
        assert http.get(TOTAL).status_code == 401
    assert 'Did you mean "north"?' in shop.cli("token", "create", "a", "--role", "nort", code=2).stderr
    for when in ("2024-01-01", "soon", ""):
        assert "--expires takes" in shop.cli("token", "create", "a", "--expires", when, code=2).stderr
    assert "until 2999-02-01" in shop.json("audit", "--action", "grant")[0]["what"]


def test_this_machine_signs_in_too_if_there_are_roles_or_the_settings_say_so(shop):
    with closing(Site(shop)) as site:
        for roles, always, status in (({"north": NORTH}, False, 401), ({}, True, 401), ({}, False, 200)):
            shop.configure(roles=roles, sign_in={"always": always})
            assert site.http.get(TOTAL).status_code == status


def test_a_proxy_s_word_counts_only_with_its_secret(shop):
    shop.configure(sign_in={"proxy": {"secret": PROXY_SECRET}, "people": PEOPLE})
    with closing(Site(shop)) as site:

        def get(path, user, groups="", secret=PROXY_SECRET):
            headers = {
                "X-Forwarded-User": user.encode(),
                "X-Forwarded-Groups": groups,
                "X-Honeyhouse-Secret": secret,
            }
            return site.http.get(path, headers=headers)

        assert get(TOTAL, "bo", "staff, marketing,finance").json() == [{"amount": 7}]
        assert get(TOTAL, "cy", "board").json() == [{"amount": 707}]
        assert get("/api/jobs", "cy", "board").status_code == 403
        assert get("/api/edit/files", "zoë@example.com", "marketing").status_code == 200
        assert get(TOTAL, "di", "staff").status_code == 403
        assert get(TOTAL, "", "board").status_code == 401
        assert [get(TOTAL, "cy", "board", secret).status_code for secret in ("", "a-guess")] == [401, 401]
    shop.configure(sign_in={"proxy": {"secret": "short"}, "people": PEOPLE})
    assert "at least 16 characters" in shop.cli("serve", "--port", "0", code=1).stderr


@pytest.fixture(scope="module")
def browser_from_afar():
    """Over plain HTTP to a name that is not loopback's, a browser does not say which site a request is from."""
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP *.test 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=arguments)


def submit_a_query(page, url):
    page.goto(f"{url}/query")
    type_code(page, "SELECT sum(amount) FROM orders")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#result td")).to_have_text("7", timeout=60_000)


def test_behind_nginx(shop, browser_from_afar, tmp_path):
    secret = shop.cli("token", "create", "behind", "--role", "north").stdout.strip()
    bare = "server { listen 8091; location / { proxy_pass http://127.0.0.1:8000; %s } }"
    sites = {
        "shipped": (ROOT / "deploy/nginx/serve.conf").read_text(),
        "bare": bare % "",
        "forwarded": bare % "proxy_set_header X-Forwarded-For $remote_addr;",
    }
    with server(shop) as serving:
        for name, site in sites.items():
            (tmp_path / name).mkdir()
            site = site.replace("127.0.0.1:8000", f"127.0.0.1:{serving.port}")
            with (
                collecting.nginx(tmp_path / name, site) as nginx,
                closing(browser_from_afar.new_context()) as context,
            ):
                assert nginx.send(TOTAL).status == 401
                url = f"http://bi.test:{nginx.port}"
                page = context.new_page()
                page.goto(url)
                page.get_by_label("Token").fill(secret)
                page.get_by_role("button", name="Sign in").click()
                expect(page.locator("[data-panel=total] .value")).to_have_text("7", timeout=60_000)
                submit_a_query(page, url)
                cookies = "; ".join(f"{each['name']}={each['value']}" for each in context.cookies())
                other = nginx.send(
                    "/api/jobs", {"sql": "SELECT 1"}, Cookie=cookies, Origin="http://other.bi.test"
                )
                assert other.status == 403
                page.get_by_role("button", name="Sign out").click()
                expect(page.get_by_label("Token")).to_be_visible()


def test_behind_oauth2_proxy(shop, browser_from_afar, tmp_path):
    shop.configure(sign_in={"proxy": {"secret": PROXY_SECRET}, "people": PEOPLE})
    hashed = base64.b64encode(hashlib.sha1(b"a password").digest()).decode()
    (tmp_path / "users").write_text(f"bo:{{SHA}}{hashed}\n")
    port = free_port()
    with server(shop) as serving:
        # Its own file of users stands in for a provider, which is never asked.
        options = {
            "http-address": f"127.0.0.1:{port}",
            "upstream": serving.url,
            "basic-auth-password": PROXY_SECRET,
            "htpasswd-file": tmp_path / "users",
            "htpasswd-user-group": "marketing",
            "provider": "oidc",
            "skip-oidc-discovery": "true",
            **dict.fromkeys(["oidc-issuer-url", "login-url", "redeem-url", "oidc-jwks-url"], serving.url),
            "client-id": "none",
            "client-secret": "none",
            "cookie-secret": "c" * 32,
            "cookie-secure": "false",
            "email-domain": "*",
        }
        command = [program("oauth2-proxy"), *(f"--{name}={value}" for name, value in options.items())]
        with (
            collecting.Service(command, port, tmp_path / "proxy.out"),
            closing(browser_from_afar.new_context()) as context,
        ):
            # A visitor's own headers must not get past the proxy.
            context.set_extra_http_headers({"X-Forwarded-User": "zo", "X-Forwarded-Groups": "board"})
            url = f"http://bi.test:{port}"
            page = context.new_page()
            page.goto(url)
            page.locator("[name=username]").fill("bo")
            page.locator("[name=password]").fill("a password")
            page.keyboard.press("Enter")
            expect(page.locator("[data-panel=total] .value")).to_have_text("7", timeout=60_000)
            expect(page.locator(".who")).to_have_text("bo (north)")
            submit_a_query(page, url)
    assert {each["who"] for each in shop.json("audit", "--who", "bo")} == {"proxy:bo"}
