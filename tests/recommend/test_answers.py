"""Plugins, the split of traffic, and what live events do to an answer."""

import inspect
import json
import re
from collections import Counter

import pytest

from honeyhouse import HoneyhouseError, UsageError
from honeyhouse.events import beacon
from honeyhouse.recommend import catalog, changes
from honeyhouse.recommend.algorithms import read_algorithms
from tests.support import ROOT, wait_for

BY_POPULARITY = ["seen", "popular", "covisits", "clusters", "itemcf", "entities", "topics"]


def only(time_limit_ms=60_000, **keys):
    # A busy machine must not make a plugin late.
    return json.dumps({"time_limit_ms": time_limit_ms, "algorithms": {"only": keys}})


def test_each_selection_has_its_say_and_the_popular_make_up_the_rest(running):
    for name in BY_POPULARITY[1:]:
        running.use(only(selection=name))
        assert running.urls("ann") == [name, *(each for each in BY_POPULARITY[1:] if each != name)]
        assert running.urls("new") == running.urls() == BY_POPULARITY


def test_weights_blend_and_scorings_add(running):
    running.use(only(selection={"itemcf": 1, "entities": 2, "topics": 0.5}, scoring={"interest": 1}))
    assert [(each.url, each.score, each.reason) for each in running.ask("ann", n=2).items] == [
        ("entities", 2, "Mentions london"),
        ("topics", 1.5, "On a topic that you read"),
    ]
    running.use(only(selection="popular", scoring={"engagement": 50}))
    assert running.urls("ann", n=1) == ["clusters"]


def test_coverage_trades_score_for_a_new_topic_and_a_new_entity(running):
    running.use(only(selection="popular", result="coverage"))
    assert running.urls("ann", n=4) == ["popular", "topics", "entities", "covisits"]


def test_events_change_history_counts_covisits_and_clusters(running):
    found = running.state.catalog
    for _ in range(2):
        running.send(curl="topics", uid="ann", eid="sent-twice")
    assert running.views("topics") == 16
    assert found.covisited("topics") == {"seen": 0.025}
    assert found.covisited("seen")["topics"] == 0.025
    assert found.opened_by("c")["topics"] == 1 / 8
    for event in ("view", "leave", "comment"):
        running.send(curl="topics", uid="ann", ev=event)
    assert (found.covisited("topics"), found.opened_by("c")["topics"]) == ({"seen": 0.025}, 1 / 8)
    running.send(curl="home", to="topics", uid="ann", ev="like")
    assert found.covisited("topics")["seen"] == pytest.approx(0.025 + 1700**-0.5, abs=1e-6)
    assert found.popular()["topics"] == 1 + 17 + 2 + 3

    running.send(curl="seen?utm_source=mail#comments", sid="s1")
    running.send(curl="no article", sid="s1")
    assert running.urls(session_id="s1", algorithm="blend")[0] == "covisits"
    assert not {"seen", "popular"} & set(running.urls("bob", session_id="s1"))


def test_a_full_index_lets_a_newcomer_in_and_a_rewritten_document_out(running, monkeypatch):
    monkeypatch.setitem(catalog.INDEX_LENGTHS, "entities", 2)
    for url, weight in (("a", 1), ("b", 0.9), ("c", 0.1)):
        running.state.set_profile(url, [], {"york": weight}, {})
    assert list(running.state.catalog.with_entity("york")) == ["a", "c"]
    running.state.set_profile("a", [], {}, {})
    assert list(running.state.catalog.with_entity("york")) == ["c"]


def test_past_its_limit_a_session_forgets_its_oldest_page(running, monkeypatch):
    monkeypatch.setattr(changes, "MAX_SESSION_PAGES", 2)
    for url in ("popular", "covisits", "clusters"):
        running.send(curl=url, uid="cy")
    assert {"popular", "covisits", "clusters"} & set(running.urls("cy")) == {"popular"}


def test_the_plugins_in_the_manual_work(running):
    page = (ROOT / "docs/recommender.md").read_text()
    running.use(re.search(r"(?s)```yaml\n(.*?)```", page)[1])
    running.shop.write("recommend/mine.py", re.search(r"(?s)```python\n(.*?)```", page)[1])
    for url in ("/en/a", "/en/a/part-2"):
        running.state.set_profile(url, [], {}, {})
    running.state.set_metrics("/en/a/part-2", {"comments": 5})
    running.send(curl="/en/a", uid="ann")
    running.use(only(selection=["mine.sequel", "itemcf"], scoring="mine.discussed", result="mine.english"))
    answer = running.ask("ann", n=2)
    assert ([(each.url, each.score) for each in answer.items], answer.degraded) == (
        [("/en/a/part-2", 1.5)],
        [],
    )


@pytest.mark.parametrize(
    "body", ["1 / 0", "None", "['x']", "float('nan')", "[Candidate('x', float('inf'), '')]", "sys.exit()"]
)
def test_a_failing_plugin_is_left_out_and_named(running, body):
    running.shop.write(
        "recommend/my.py", f"import sys\nfrom honeyhouse.recommend import *\ndef bad(*_): return {body}"
    )
    running.use(only(selection=["itemcf", "my.bad"], scoring="my.bad", result="my.bad"))
    answer = running.ask("ann", n=2)
    assert answer.degraded == ["selection my.bad", "scoring my.bad", "result my.bad"]
    assert [each.url for each in answer.items] == ["itemcf", "popular"]


def test_a_slow_plugin_is_left_out_and_named_until_its_call_ends(running, caplog):
    plugins = (
        "import threading\n"
        "go, calls = threading.Event(), []\n"
        "def select(*_):\n    calls.append(1)\n    go.wait()\n    yield from ()\n"
        "def score(*_):\n    return go.wait()\n"
        "def pick(candidates, *_):\n    return go.wait() and candidates\n"
    )
    running.shop.write("recommend/slow.py", plugins)
    running.use(only(250, selection=["itemcf", "slow.select"], scoring="slow.score", result="slow.pick"))
    module = inspect.getmodule(running.recommender.algorithms.by_name["only"].result[1])
    for _ in range(3):
        answer = running.ask("ann", n=2)
        assert answer.degraded == ["selection slow.select", "scoring slow.score", "result slow.pick"]
        assert [(each.url, each.score) for each in answer.items] == [("itemcf", 1), ("popular", 0)]
    assert module.calls == [1]
    assert "without selection slow.select. It took over 250 ms" in caplog.text
    module.go.set()
    wait_for(lambda: not running.ask("ann").degraded)
    assert running.ask("ann").items[0].score == 2


def test_the_log_has_the_line_at_which_a_plugin_failed(running, caplog):
    running.shop.write("recommend/my.py", "import json\n\ndef bad(*_):\n    yield json.loads('')")
    running.use(only(selection="my.bad"))
    running.ask()
    assert "recommend/my.py:4: JSONDecodeError" in caplog.text


def test_live_events_and_the_warehouse_cut_urls_alike():
    assert f"'{beacon.AFTER_THE_PAGE.pattern}'" in (ROOT / "macros/pages.sql").read_text()


def test_answers_are_logged_unless_the_algorithm_was_picked(running):
    answer = running.ask('a"\nb', n=1)
    running.ask("ann", algorithm="blend")
    [line] = (line for file in running.impressions.folder.iterdir() for line in file.read_text().splitlines())
    assert json.loads(line).items() > {"id": answer.id, "visitor": 'user:a"\nb', "urls": ["seen"]}.items()
    with pytest.raises(UsageError, match='Did you mean "blend"'):
        running.ask(algorithm="blnd")
    with pytest.raises(UsageError, match="user_id is over the limit"):
        running.ask("a" * 257)


def test_traffic_is_split_by_weight_and_stays_put(shop):
    def chosen(split, **weights):
        algorithms = {name: {"weight": weight, "selection": "popular"} for name, weight in weights.items()}
        shop.write("recommend/algorithms.yaml", json.dumps({"split": split, "algorithms": algorithms}))
        found = read_algorithms(shop.root)
        return [found.choose(f"user:{number}", "192.0.2.1").name for number in range(5000)]

    before = chosen("user", a=70, b=20, c=10, off=0)
    assert Counter(before) == pytest.approx({"a": 3500, "b": 1000, "c": 500}, abs=120)
    assert chosen("user", c=1, b=2, a=7) == before
    assert {new for old, new in zip(before, chosen("user", a=70, b=20, c=30), strict=True) if old != new} == {
        "c"
    }
    assert len(set(chosen("address", a=1, b=1))) == 1
    assert chosen("random", a=1, b=1) != chosen("random", a=1, b=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "algorithms:\n  a:\n    selection:\n      topcs: 1",
            r'yaml:4: .* selection plugin "topcs". Did you mean "topics"',
        ),
        ("algorithms:\n  a:\n    wieght: 1\n    selection: topics", 'yaml:3: .* Did you mean "weight"'),
        ("algorithms: {a: {weight: -1, selection: topics}}", "greater than or equal to 0"),
        ("algorithms: {a: {weight: nan, selection: topics}}", "algorithms.a.weight"),
        ("algorithms: {a: {weight: 0, selection: topics}}", "no algorithm has a weight above 0"),
        ("algorithms: {a: {selection: broken.x}}", "recommend/broken.py:2: ZeroDivisionError"),
        ("", '"algorithms" is missing'),
    ],
)
def test_a_wrong_file_says_where(shop, text, message):
    shop.write("recommend/broken.py", "\n1 / 0")
    shop.write("recommend/algorithms.yaml", text)
    with pytest.raises(HoneyhouseError, match=message):
        read_algorithms(shop.root)
