"""The web application, called in this process or served by `honeyhouse serve`."""

import csv
import html
import io
import json
import re
from contextlib import closing, contextmanager

import httpx
from playwright.sync_api import sync_playwright
from starlette.testclient import TestClient

from honeyhouse.web.access import TokenGate
from honeyhouse.web.app import create_app
from honeyhouse.web.service import Service, following_settings
from honeyhouse.workers.worker import Worker
from honeyhouse.workspace import Workspace
from tests.support import collecting, free_port, program

ENDLESS = "SELECT sum(a.i * b.i * c.i) AS n FROM" + ",".join(
    f" (SELECT posexplode(split(space(9999), ' ')) AS (i, s)) {name}" for name in "abc"
)


class Site:
    """`http` is a visitor on the same machine, with no token."""

    def __init__(self, shop, *, is_local=True, environment=None):
        self.shop, self.workspace = shop, Workspace(shop.root, environment=environment)
        self._services = following_settings(Service(self.workspace), self.workspace.reopened)
        self.app = create_app(self._services, TokenGate(is_local))
        self.http = self.visitor()

    @property
    def service(self):
        return self._services.current()

    def visitor(self, **headers):
        return TestClient(self.app, "http://127.0.0.1", headers=headers, follow_redirects=False)

    def client(self, name, scope="sql", role=None):
        return Client(self.visitor(Authorization=f"Bearer {self.service.tokens.create(name, scope, role)}"))

    def working(self):
        return Worker(self.workspace, self.service.submitted, self.workspace.reopened).in_background()

    def csv(self, path, **asked):
        answer = self.http.get(path, params=asked)
        assert answer.status_code == 200, answer.text
        return list(csv.reader(io.StringIO(answer.content.decode("utf-8-sig"))))

    def panel(self, path, **asked):
        answer = self.http.get(f"{path}.html", params=asked)
        assert answer.status_code == 200, answer.text
        return answer.text

    def close(self):
        self._services.latest.close()
        self.workspace.close()


class Client:
    """Another system, which submits jobs."""

    def __init__(self, http):
        self.http = http

    def submit(self, sql=None, **body):
        return self.http.post("api/jobs", json=({"sql": sql} if sql is not None else {}) | body)

    def run(self, sql=None, **body):
        answer = self.submit(sql, wait=60, **body)
        assert answer.status_code == 202, answer.text
        return self.ended(answer.json())

    def ended(self, job):
        while job["status"] in ("pending", "running"):
            job = self.state(job, wait=60)
        return job

    def state(self, job, **asked):
        return self.http.get(f"api/jobs/{job['id']}", params=asked).json()

    def result(self, job, **asked):
        return self.http.get(f"api/jobs/{job['id']}/result", params=asked)

    def rows(self, sql=None, **body):
        job = self.run(sql, **body)
        assert job["status"] == "succeeded", job["error"]
        return self.result(job).json()["rows"]

    def refusal(self, sql=None, **body):
        """Why it was refused, at once or by its worker."""
        answer = self.submit(sql, **body)
        if answer.status_code == 400:
            return answer.json()["error"]
        job = self.ended(answer.json())
        assert job["status"] == "failed"
        return job["error"]


def remote(url, token):
    return Client(
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120)
    )


def new_token(shop, name, scope="sql"):
    with closing(Site(shop)) as site:
        return site.service.tokens.create(name, scope)


def server(shop, *options):
    port = free_port()
    return collecting.Service(
        shop.command("serve", "--port", port, *options), port, shop.root / f"serve{port}.out"
    )


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@contextmanager
def watched_page(browser, url):
    """It must end with no error in a script, and with nothing asked of any other host."""
    with closing(browser.new_context(locale="en-US")) as context:
        opened, faults = context.new_page(), []
        opened.set_default_timeout(60_000)
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        opened.on(
            "request",
            lambda asked: (
                asked.url.startswith((url, "file:", "data:", "blob:", "about:")) or faults.append(asked.url)
            ),
        )
        yield opened
        assert faults == []


def type_code(page, text):
    """Put a text in the place of what the page's code editor has."""
    page.locator("#text.ace_editor, #sql.ace_editor").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_text("utf-8-sig")


def text_of(page):
    """What a reader sees of some HTML."""
    return " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]+>", " ", page)).split())


def chart_of(page):
    return json.loads(re.search(r'(?s)<script type="application/json">(.*?)</script>', page)[1])
