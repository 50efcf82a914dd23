"""p(d|q), from beacons to a corpus and a regression."""

import csv
from contextlib import closing
from datetime import date

import pytest
import yaml
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer

from honeyhouse import samples
from tests.support import field_report, shared
from tests.support.projects import Shop
from tests.support.serving import Site
from tests.support.tiers import slow

pytestmark = pytest.mark.slow

REFERRERS = {
    "https://www.google.com.hk/search?oq=b&q=Bee+hive&aq=c": "Bee hive",
    "https://www.google.com/search?q=old#q=new": "new",
    "https://www.google.com/search?q=100%": "100%",
    "https://www.google.com/search?q=c%2B%2B": "c++",
    "https://www.google.com/search?q=%CC%EC%C6%F8": "天气",
    "https://www.google.de/search?q=M%FCller&ie=ISO-8859-1": "Müller",
    "https://cn.bing.com/search?q=%E5%A4%A9%E6%B0%94": "天气",
    "https://m.baidu.com/from=1/s?word=%CC%EC%C6%F8": "天气",
    "https://www.baidu.com/s?wd=%CC%EC%C6%F8&ie=utf-8": "天气",
    "https://www.baidu.com/s?wd=%E5%A4%A9%E6%B0%94&ie=gbk": "天气",
    "https://www.baidu.com/s?wd=%CD%BC%C6%AC": "图片",
    "https://www.baidu.com/s?wd=caf%C3%A9": "café",
    "https://www.sogou.com/web?query=%E9F": "镕",
    "https://www.sogou.com/web?query=%u5929%u6C14+a": "天气 a",
    "https://www.so.com/s?q=wax": "wax",
    "https://search.yahoo.co.jp/search?p=wax": "wax",
    "https://yandex.ru/yandsearch?text=%EC%B8%E4": "мёд",
    "HTTPS://DuckDuckGo.com:443/?q=wax": "wax",
    "https://www.google.de/search?q=M%FCller": None,
    "https://www.google.com/search?q=%E8%9C": None,
    "https://www.google.com/search?q=+": None,
    "https://www.google.com/url?q=https://blog.example.com/": None,
    "https://www.google.com/": None,
    "https://mail.google.com/?q=wax": None,
    "https://google.example.com/?q=wax": None,
    "http://[": None,
    "-": None,
}


def extracted(project, urls):
    project.load("text_lines", list(urls))
    return dict(project.rows("SELECT line, extract_query_from_ref(line) FROM text_lines"))


def test_the_words_of_a_referrer(reference):
    assert extracted(reference, REFERRERS) == REFERRERS


def test_every_listed_engine_with_its_words_in_a_parameter(reference):
    urls = {
        f"http://{host.replace('{}', 'de')}{'' if '/' in host else '/'}?{name}=bee+hive"
        for entries in yaml.safe_load(shared("data/search_engines.yml").read_text()).values()
        for entry in entries
        for host in entry["urls"]
        for name in entry.get("params") or entries[0]["params"]
        if name.strip() and not name.startswith("/") and not host.startswith("android-app")
    }
    assert len(urls) > 700
    assert extracted(reference, urls) == dict.fromkeys(urls, "bee hive")


def test_the_field_report_on_gbk(reference):
    lines = field_report("load-gbk-escapes")["input"]
    reference.load("access_log", [line.replace("search.example.com", "www.baidu.com") for line in lines])
    words = reference.rows("SELECT extract_query_from_ref(referrer) FROM access_log ORDER BY bytes")
    assert words == [("天气",), ("天气",), (None,)]


def test_vec_is_scikit_learns_tf_idf(reference):
    texts = ["wax wax honey", "honey mead", "honey wax clover clover clover"]
    reference.load("blog", [f'{{"url": "/{at}", "body": "{text}"}}' for at, text in enumerate(texts)])
    reference.run("14000_word")
    wanted = TfidfVectorizer(vocabulary=["honey", "wax", "clover", "mead"]).fit_transform(texts).toarray()
    vectors = reference.rows("SELECT vec(body, '14000_word', 3, 7), url FROM blog ORDER BY url")
    for (vector, _), weights in zip(vectors, wanted, strict=True):
        pairs = [pair.split(":") for pair in vector.split(" ")]
        assert [int(index) for index, _ in pairs] == list(7 + weights.nonzero()[0])
        assert [float(weight) for _, weight in pairs] == pytest.approx(weights[weights > 0], abs=1e-6)
    assert reference.rows("SELECT vec('unheard', '14000_word', 3, 1), vec(NULL, '14000_word', 3, 1)") == [
        ("", None)
    ]


def test_an_article_with_no_url_is_a_reject(reference):
    reference.load("blog", ['{"url": " /a "}', '{"title": "Wax"}'])
    assert reference.rows("SELECT url FROM blog") == [("/a",)]
    assert reference.rows("SELECT reason FROM blog_rejects") == [("url: the value is missing",)]


def test_the_shared_case_and_a_teams_own_script(reference):
    reference.warehouse.load("file_pv_track", shared("cases/search/pv.log"))
    reference.warehouse.load("blog", shared("cases/search/blog.jsonl"))
    reference.write(
        "sql/search/query_blog_vector.hql", shared("cases/search/query_blog_vector.hql").read_text()
    )
    reference.run("search")
    with shared("cases/search/query_blog.csv").open() as file:
        wanted = [
            (query, url, int(n), int(of), float(p)) for query, url, n, of, p in list(csv.reader(file))[1:]
        ]
    assert sorted(reference.sql("SELECT query, url, clicks, query_clicks, p FROM query_blog")) == wanted
    assert sorted(reference.rows("SELECT q_b_c, q_c, score FROM query_blog_vector")) == sorted(
        row[2:] for row in wanted
    )
    assert reference.sql("SELECT count(rmse) FROM search_model") == [(3,)]


@pytest.fixture(scope="module")
@slow
def demo(tmp_path_factory):
    project = Shop(tmp_path_factory.mktemp("search") / "project", empty=False)
    files = samples.write_samples(project.root / "in", date(2024, 3, 14))
    for table in ("blog", "file_pv_track"):
        project.warehouse.load(table, *files[table])
    project.run("search")
    return project


def test_only_match_features_beat_the_mean(demo):
    errors = dict(demo.sql("SELECT model, rmse FROM search_model"))
    assert errors["vectors"] == pytest.approx(errors["mean"], rel=0.05)
    assert errors["vectors and matches"] < 0.95 * min(errors["mean"], errors["vectors"])


def test_the_corpus_is_exported_in_both_forms(demo):
    wanted = demo.rows("SELECT p, query_vector, article_vector, text_match FROM search_features")
    demo.cli("export", "search_corpus", "corpus.txt")
    lines = (line.split("\t") for line in (demo.root / "corpus.txt").read_text().splitlines())
    assert sorted((float(p), features) for p, features in lines) == sorted(
        (p, f"{query} {article}") for p, query, article, _ in wanted if query
    )
    demo.cli("export", "search_corpus_matched", "corpus.libsvm")
    features, labels = load_svmlight_file(demo.root / "corpus.libsvm", zero_based=False)
    assert sorted(labels) == sorted(p for p, query, *_ in wanted if query)
    assert features[:, 2 * 13397].sum() == pytest.approx(sum(row[3] for row in wanted), abs=1e-3)


def test_the_report_and_the_audience_template(demo):
    pages = {}
    for user, url in demo.rows(
        "SELECT user_name, curl FROM file_pv_track WHERE ds >= '2024-03-13' AND event = 'view'"
    ):
        if user and "/en/" in url:
            pages.setdefault(user, set()).add(url)
    first, *rest = sorted((-len(urls), user) for user, urls in pages.items() if len(urls) >= 3)
    params = {"from": "2024-03-13", "to": "2024-03-14", "url_holds": "/en/", "except": [first[1]]}
    with closing(Site(demo)) as site, site.working():
        assert 'class="blank' not in site.http.get("/reports/search").text
        rows = site.client("mailer", "templates").rows(template="audience", params=params)
    assert [(-count, user) for user, count, _ in rows] == rest != []
