"""The manual's two ways to point the recommender at a real site: its sitemap, and its CMS's table."""

import json
import re

import pytest

from tests.support import ROOT
from tests.support.projects import Shop
from tests.support.recommending import beacon_line
from tests.support.scheduling import fire, in_airflow
from tests.support.serving import chromium
from tests.support.sites import CHINESE, article, site, sitemap

MANUAL = (ROOT / "docs/recommender.md").read_text()
FROM_THE_WEB, FROM_A_CMS = re.findall(r'(?s)```json\n(\{"partition".*?)```', MANUAL)
SLUGS = ["wax", '蜂蜜 "café" 🐝', "%E8%9C%A1"]
# In the order of Airflow's edges.
STAGES = "events reads articles plsi clusters cluster_clicks covisits interests itemcf profiles"
TASKS = ["beacon_ids", "page_events", "blog_texts", *(f"rec_{stage}" for stage in STAGES.split())]
INTAKE = """
from types import SimpleNamespace as Just
dag = dags["honeyhouse_intake"]
context = dict(dag=dag, params={}, dag_run=Just(run_type="manual", conf={}), ti=Just(try_number=1, max_tries=2))
found = dag.task_dict["load.blog"].execute(context)
"""


@pytest.fixture(scope="module")
def web():
    """A site, and in `seen_as` the URL that Chromium has for each of its articles."""
    with site() as served:
        with chromium() as browser:
            written = [f"{served.url}/posts/{slug}" for slug in SLUGS]
            served.seen_as = browser.new_page().evaluate(
                "urls => urls.map(url => new URL(url).href)", written
            )
        for slug, url in zip(SLUGS, served.seen_as, strict=True):
            served.pages[url.removeprefix(served.url)] = article(slug, CHINESE)
        yield served


def from_the_web(reference, web, request):
    reference.write("schemas/blog.json", FROM_THE_WEB.replace("https://example.com", web.url))

    def publish(slugs):
        web.pages["/sitemap.xml"] = sitemap(*(f"{web.url}/posts/{slug}" for slug in slugs))

    return publish


def from_a_cms(reference, web, request):
    cms = Shop(request.getfixturevalue("tmp_path") / "cms")
    cms.database = request.getfixturevalue("database_server")("mariadb").new_database()
    cms.sql("CREATE TABLE posts (slug TEXT, title TEXT, content TEXT, status TEXT) CHARACTER SET utf8mb4")
    reference.configure(connections={"cms": cms.database})
    reference.write("schemas/blog.json", FROM_A_CMS.replace("https://example.com", web.url))

    def publish(slugs):
        cms.sql("DELETE FROM posts")
        cms.sql("INSERT INTO posts VALUES ('draft', 'Draft', '', 'draft')")
        for slug in slugs:
            hexed = slug.encode().hex()
            cms.sql(f"INSERT INTO posts VALUES (X'{hexed}', 'Bees', '<p>Wax <b>melts</b></p>', 'published')")

    return publish


@pytest.mark.parametrize("connect", [from_the_web, from_a_cms])
def test_a_new_article_is_recommended_after_the_next_run(reference, start, web, connect, request):
    publish = connect(reference, web, request)
    old, read, new = web.seen_as
    publish(SLUGS[:2])
    reference.warehouse.load("blog")
    running = start(database=f"sqlite:///{reference.root}/var/honeyhouse.db")
    view = beacon_line(1709283600, curl=f"{read}?utm_source=mail", uid="ann")
    reference.load("file_pv_track", view, complete_through="2024-03-02")
    reference.run("rec_profiles")
    assert running.refresh().views(read) == 1
    assert running.urls("ann") == [old]

    publish(SLUGS)
    in_airflow(reference, INTAKE)
    for task in TASKS:
        fire(reference, task, "2024-03-03", now="2024-03-03T07")
    assert set(running.refresh().urls("ann")) == {old, new}
    assert "<" not in json.dumps(reference.rows("SELECT body FROM blog"))
