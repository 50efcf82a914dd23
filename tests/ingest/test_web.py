"""Sources that are pulled from web sites."""

import gzip
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import date
from itertools import pairwise

import pytest

from honeyhouse import LoadError
from honeyhouse.articles import client, crawl
from honeyhouse.workspace import Workspace
from tests.support import ROOT
from tests.support.sites import CHINESE, ENGLISH, article, site, sitemap, web_source

pytestmark = pytest.mark.slow

MARCH = date(2024, 3, 1)


@pytest.fixture
def web():
    with site() as served:
        yield served


def listed(shop, web, *names, **keys):
    """Serve these articles, with a sitemap that the source `blog` starts from."""
    for name in names:
        web.pages.setdefault(f"/{name}", article(name.title()))
    web.pages["/sitemap.xml"] = sitemap(*(f"{web.url}/{name}" for name in names))
    shop.source("blog", web_source(f"{web.url}/sitemap.xml", **keys))


def pull(shop, web, **options):
    """The status of each path that was asked for."""
    web.asked.clear()
    shop.warehouse.load("blog", **options)
    return {path: status for path, status, _ in web.asked}


def poll(shop, web):
    web.asked.clear()
    with closing(Workspace(shop.root)) as workspace:
        deliveries = workspace.scan_inbox(workspace.project(), "blog")
    return len(deliveries), {path for path, *_ in web.asked} - {"/robots.txt", "/sitemap.xml"}


def titles(shop):
    return sorted(title for (title,) in shop.rows("SELECT title FROM blog"))


def reasons(shop, web):
    """By the path, or the URL, that each is for."""
    found = (reason.rpartition(": ") for (reason,) in shop.rows("SELECT reason FROM blog_rejects"))
    return {url.removeprefix(web.url): reason for reason, _, url in found}


def test_sitemaps_indexes_feeds_and_pages(shop, web):
    for name in ("mapped", "zipped", "rss", "atom", "plain"):
        web.pages[f"/{name}"] = article(name.title())
    web.pages |= {
        "/index.xml": sitemap(
            *(f"{web.url}/{name}" for name in ("a.xml", "b.xml.gz", "index.xml")), root="sitemapindex"
        ),
        "/a.xml": sitemap(f"{web.url}/mapped", f"{web.url}/plain", f"{web.url}/rss#comments"),
        "/b.xml.gz": (
            200,
            {"Content-Encoding": "gzip"},
            gzip.compress(gzip.compress(sitemap("/zipped").encode())),
        ),
        "/rss.xml": (
            '<?xml version="1.0" encoding="gb2312"?><rss version="2.0"><channel><title>蜂</title><link>/home</link>'
            f"<item><link>{web.url}/rss?utm_source=rss&amp;utm_medium=feed</link></item></channel></rss>"
        ).encode("gbk"),
        "/atom.xml": (
            '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="edit" href="/edit"/><link href="atom"/>'
            "<published>2023-05-06T07:00:00Z</published></entry></feed>"
        ),
        "/empty.xml": '<rss version="2.0"><channel/></rss>',
        "/atom": article("Atom", head=""),
    }
    shop.source(
        "blog",
        web_source(
            *(f"{web.url}/{name}" for name in ("index.xml", "rss.xml", "atom.xml", "empty.xml", "plain"))
        ),
    )
    assert "blog: 5 rows, 0 rejects" in shop.cli("load", "blog").stderr
    assert len(web.asked) == len(web.pages) + 1
    assert shop.rows("SELECT url, title, body, published FROM blog ORDER BY url") == [
        (f"{web.url}/{name.lower()}", name, "\n".join(ENGLISH).format(title=name), day)
        for name, day in [
            ("Atom", date(2023, 5, 6)),
            *((name, MARCH) for name in ("Mapped", "Plain", "Rss", "Zipped")),
        ]
    ]


def test_chinese_in_utf_8_and_gbk_however_it_is_declared(shop, web):
    page = article("蜂蜜的故事", CHINESE, head="")
    page = page.replace("<article>", "<div><span>发表于 2024年3月1日</span></div><article>")
    web.pages |= {
        "/utf8": page,
        "/header": (200, {"Content-Type": "text/html; charset=GBK"}, page.encode("gbk")),
        # 镕 is in GBK and not in GB2312, for which browsers take the other.
        "/meta": page.replace("<head>", '<head><meta charset="gb2312">').encode("gbk"),
        "/undeclared": page.encode("gbk"),
    }
    listed(shop, web, "utf8", "header", "meta", "undeclared")
    pull(shop, web)
    expected = ("蜂蜜的故事", "\n".join(CHINESE).format(title="蜂蜜的故事"), MARCH)
    assert shop.rows("SELECT title, body, published FROM blog") == [expected] * 4


def test_a_short_article_has_no_menu_and_no_date_from_its_text_or_footer(shop, web):
    page = article("蜡", ["2020年5月6日，蜂蜡涨价了。"], head="")
    web.pages["/short"] = page.replace("<nav><ul>", "<nav><a href='/'>MENU</a><ul>")
    listed(shop, web, "short")
    pull(shop, web)
    assert shop.rows("SELECT body, published FROM blog") == [("2020年5月6日，蜂蜡涨价了。", None)]


def test_a_second_pull_asks_little_and_keeps_one_row_for_each_article(shop, web):
    web.pages["/dated"] = (200, {"Last-Modified": "Fri, 01 Mar 2024 09:00:00 GMT"}, article("Dated"))
    listed(shop, web, "dated", "edited", "moved", "unlisted")
    pull(shop, web)
    shop.task("counted", "SELECT count(*) AS n FROM blog")
    shop.run()
    assert set(pull(shop, web).items()) - {("/robots.txt", 404)} == {(path, 304) for path in web.pages}
    assert shop.warehouse.run() == []

    web.pages |= {"/edited": article("Edited again"), "/moved": (301, {"Location": "new"}, "")}
    listed(shop, web, "dated", "edited", "moved", "new")
    pull(shop, web)
    assert titles(shop) == ["Dated", "Edited again", "New", "Unlisted"]
    assert len(list((shop.root / "var/raw/blog").iterdir())) == 1
    pull(shop, web, replace=True)
    assert titles(shop) == ["Dated", "Edited again", "New"]


def test_a_page_that_fails_is_a_reject_and_its_earlier_row_stays(shop, web, monkeypatch):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        for _ in range(300):
            handler.wfile.write(b"x")
            time.sleep(0.1)

    broken = {
        "/error": ((500, {}, ""), "HTTP 500 Internal Server Error"),
        "/gone": ((404, {}, ""), "HTTP 404 Not Found"),
        "/blank": ("<html><body></body></html>", "no text was found in it"),
        "/pdf": (
            (200, {"Content-Type": "application/pdf"}, "%PDF"),
            "it is application/pdf, and no web page, sitemap or feed",
        ),
        "/large": ("x" * (6 << 20), "it is over the limit of 5 MiB"),
        "/inflates": (gzip.compress(b"x" * (6 << 20)), "it is over the limit of 5 MiB"),
        "/damaged": (gzip.compress(b"text")[:-9], "its gzip is damaged"),
        "/loop": ((302, {"Location": "/loop"}, ""), "it redirects more than 5 times"),
        "/ftp": ((302, {"Location": "ftp://127.0.0.1/a"}, ""), "it is no URL of HTTP or HTTPS"),
        "/cut": (lambda _: None, "the request failed (Server disconnected without sending a response.)"),
        "/slow": (drip, "it took over 2 seconds"),
    }
    names = [path[1:] for path in broken]
    listed(shop, web, *names)
    pull(shop, web)
    sound = dict(web.pages)
    web.pages |= {path: page for path, (page, _) in broken.items()}
    listed(shop, web, *names, "fresh")
    monkeypatch.setattr(client, "REQUEST_SECONDS", 2)
    pull(shop, web)
    assert reasons(shop, web) == {path: reason for path, (_, reason) in broken.items()}
    assert titles(shop) == sorted(name.title() for name in [*names, "fresh"])
    web.pages |= sound
    pull(shop, web)
    assert reasons(shop, web) == {}


@pytest.mark.parametrize(
    ("path", "page", "cause"),
    [
        ("/sitemap.xml", (503, {}, ""), "HTTP 503"),
        ("/sitemap.xml", sitemap("/a")[:-5], "not well-formed XML"),
        ("/sitemap.xml", article("Back soon"), "no longer a sitemap or a feed"),
        ("/robots.txt", (500, {}, ""), r"robots.txt cannot be read \(HTTP 500"),
    ],
    ids=["outage", "cut", "notice", "robots"],
)
def test_a_site_that_is_down_fails_the_load_and_loses_nothing(shop, web, path, page, cause):
    listed(shop, web, "a")
    pull(shop, web)
    sound = dict(web.pages)
    web.pages[path] = page
    with pytest.raises(LoadError, match=cause):
        pull(shop, web)
    shop.cli("status", "--check", code=1)
    web.pages["/sitemap.xml"] = (503, {}, "")
    with pytest.raises(LoadError, match='nothing in "start" could be read'):
        pull(shop, web, replace=True)
    assert titles(shop) == ["A"]
    web.pages = sound
    assert pull(shop, web)["/a"] == 304
    shop.cli("status", "--check")


def test_robots_txt_and_other_hosts(shop, web):
    with site() as other:
        web.pages |= {
            "/robots.txt": "\ufeffUser-agent: honeyhouse\nDisallow: /private*\n\nUser-agent: *\nDisallow: /\n",
            "/open": article("Open"),
            "/sneaks": (302, {"Location": "/private"}, ""),
            "/leaves": (302, {"Location": f"{other.url}/b"}, ""),
            "/pages.xml": sitemap("/open", "/private", "/sneaks", "/leaves", f"{other.url}/a"),
            "/index.xml": sitemap("/pages.xml", f"{other.url}/c.xml", root="sitemapindex"),
        }
        shop.source("blog", web_source(f"{web.url}/index.xml"))
        assert "/private" not in pull(shop, web)
        host = f'the host {other.url.removeprefix("http://")}, which is not in "start"'
        assert reasons(shop, web) == {
            "/private": "robots.txt forbids it",
            "/sneaks": "robots.txt forbids it",
            "/leaves": f"it redirects to {host}",
            f"{other.url}/a": f"it is on {host}",
            f"{other.url}/c.xml": f"it is on {host}",
        }
        web.pages["/robots.txt"] = (301, {"Location": f"{other.url}/robots.txt"}, "")
        with pytest.raises(LoadError, match="it redirects to the host"):
            pull(shop, web)
        assert (other.asked, titles(shop)) == ([], ["Open"])


def test_a_sitemap_cannot_bring_in_a_file(shop, web, tmp_path):
    (tmp_path / "secret").write_text("s3cret")
    listed(shop, web, "a")
    entity = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>'
    web.pages["/sitemap.xml"] = (
        f"{entity}<urlset><url><loc>/a&e;</loc></url><url><loc>file://{tmp_path}/secret</loc></url></urlset>"
    )
    assert set(pull(shop, web)) == {"/robots.txt", "/sitemap.xml", "/a"}
    assert list(reasons(shop, web).values()) == ["it is no URL of HTTP or HTTPS"]


@pytest.mark.parametrize(("rate", "robots"), [(10, ""), (1000, "User-agent: *\nCrawl-delay: 0.1")])
def test_the_rate_is_kept(shop, web, rate, robots):
    web.pages["/robots.txt"] = robots
    listed(shop, web, "a", "b", rate=rate)
    assert len(pull(shop, web)) == 4
    assert min(later[2] - earlier[2] for earlier, later in pairwise(web.asked)) >= 0.1


def test_past_a_limit_the_rest_is_left_for_the_next_pull(shop, web, monkeypatch):
    listed(shop, web, *"abcde", max_pages=2)
    assert "3 new or changed pages are left" in shop.cli("load", "blog").stderr
    pull(shop, web)
    assert titles(shop) == [*"ABCD"]

    web.pages["/e"] = (429, {}, "")
    listed(shop, web, *"abcdef")
    assert list(pull(shop, web)) == ["/robots.txt", "/sitemap.xml", "/e"]
    del web.pages["/e"]
    web.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 600"
    listed(shop, web, *"abcdef", timeout="5m")
    assert list(pull(shop, web)) == ["/robots.txt"]
    del web.pages["/robots.txt"]
    pull(shop, web)
    assert titles(shop) == [*"ABCDEF"]

    monkeypatch.setattr(crawl, "MAX_SITEMAPS", 2)
    web.pages["/sitemap.xml"] = sitemap("/1.xml", "/2.xml", "/3.xml", root="sitemapindex")
    with pytest.raises(LoadError, match="over the limit of 2 sitemaps"):
        pull(shop, web)
    assert "/3.xml" not in [path for path, *_ in web.asked]


def test_a_pull_that_is_killed_loses_nothing(shop, web):
    listed(shop, web, "old")
    pull(shop, web)
    reached = threading.Event()
    released = threading.Event()
    web.pages["/stuck"] = lambda _: (reached.set(), released.wait(60))
    listed(shop, web, "old", "fetched", "stuck")
    code = "from honeyhouse.ingest import web; web.SAVE_SECONDS = 0; from honeyhouse import Warehouse; Warehouse('.').load('blog')"
    with subprocess.Popen([sys.executable, "-c", code], cwd=shop.root) as process:
        assert reached.wait(120)
        process.kill()
    released.set()
    assert titles(shop) == ["Fetched", "Old"]
    web.pages["/stuck"] = article("Stuck")
    assert pull(shop, web).items() > {"/fetched": 304, "/stuck": 200}.items()
    assert titles(shop) == ["Fetched", "Old", "Stuck"]


def test_on_a_schedule_only_what_the_sitemap_shows_to_be_new_is_asked_for(shop, web):
    web.pages["/down"] = (500, {}, "")
    listed(shop, web, "a", "b", "down")
    assert poll(shop, web) == (1, {"/a", "/b", "/down"})
    assert poll(shop, web) == (0, {"/down"})
    web.pages |= {"/b": article("B again"), "/c": article("C"), "/down": article("Up")}
    web.pages["/sitemap.xml"] = sitemap("/a", "/b", "/c", "/down", b="2024-03-02")
    assert poll(shop, web) == (1, {"/b", "/c", "/down"})
    assert poll(shop, web) == (0, set())
    assert titles(shop) == ["A", "B again", "C", "Up"]


def test_articles_that_were_loaded_from_a_file_are_kept(shop, web):
    shop.write("schemas/blog.json", (ROOT / "schemas/blog.json").read_text())
    shop.load("blog", [json.dumps({"url": f"{web.url}/{name}", "title": "Filed"}) for name in "ab"])
    listed(shop, web, "b")
    pull(shop, web)
    assert titles(shop) == ["B", "Filed"]


@pytest.mark.parametrize(
    ("descriptor", "message"),
    [
        (web_source("example.com/sitemap.xml"), "write a whole URL"),
        (web_source(), '"start" must list'),
        (web_source("https://example.com", ref=[{"name": "titel"}]), 'no "titel". Did you mean "title"'),
        (web_source("https://example.com") | {"partition": "day"}, 'needs "partition": "none"'),
        (web_source("https://example.com") | {"inbox": "in/*"}, 'has no "inbox"'),
        ({"sources": {"v1": {"type": "text", "rate": 1}}}, '"rate" is for the type web'),
    ],
)
def test_a_wrong_descriptor(shop, descriptor, message):
    shop.source("blog", descriptor)
    assert re.search(message, shop.cli("check", code=1).stderr)


def test_a_parameter_after_a_campaign_tag_still_names_the_article(shop, web):
    web.pages |= {"/": article("Home"), "/?p=5": article("Five"), "/?utm_source=x&p=6": article("Six")}
    web.pages["/old"] = (301, {"Location": "/?utm_source=x&p=6"}, "")
    web.pages["/list.txt"] = f"{web.url}/?utm_source=rss&p=5\r\n\r\n{web.url}/old\r\n"
    shop.source("blog", web_source(f"{web.url}/list.txt"))
    pull(shop, web)
    assert shop.rows("SELECT url, title FROM blog ORDER BY url") == [
        (f"{web.url}/?p=5", "Five"),
        (f"{web.url}/?p=6", "Six"),
    ]


@pytest.mark.parametrize("written", ["Fri, 01 Mar 2024 01:00:00 +0800", "2024-03-01T23:00:00-05:00"])
def test_a_feed_s_day_is_the_site_s_own(shop, web, written):
    item = f"<item><link>{web.url}/a</link><pubDate>{written}</pubDate></item>"
    web.pages |= {"/a": article("A", head=""), "/rss": f'<rss version="2.0"><channel>{item}</channel></rss>'}
    shop.source("blog", web_source(f"{web.url}/rss"))
    pull(shop, web)
    assert shop.rows("SELECT published FROM blog") == [(MARCH,)]
