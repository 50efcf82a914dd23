import time
from contextlib import ExitStack, closing

import pytest

from honeyhouse.events.hourly import HourlyLog, folder_of
from honeyhouse.events.queue import open_queue
from honeyhouse.recommend.algorithms import read_algorithms
from honeyhouse.recommend.answers import Question, Recommender
from honeyhouse.recommend.pushes import PublishedProfiles
from honeyhouse.recommend.state import State
from honeyhouse.recommend.store import Store
from tests.support.projects import Shop
from tests.support.recommending import beacon_line, publish, row, settings


class Running:
    """A recommender in this process, whose background work is done when the test says."""

    def __init__(self, shop, database=None, redis=None):
        self.shop, self.stack = shop, ExitStack()
        self.store = self.stack.enter_context(closing(Store(shop.root / "var/recommend")))
        self.impressions, self._beacons = (
            self.stack.enter_context(closing(HourlyLog(folder_of(shop.root, table))))
            for table in ("rec_impressions", "file_pv_track")
        )
        self.state = State(self.store, redis)
        self.publication = PublishedProfiles(
            database or f"sqlite:///{shop.root}/var/honeyhouse.db", "rec_profiles"
        )
        self.recommender = Recommender(self.state, read_algorithms(shop.root), self.impressions)

    def refresh(self):
        self.state.refresh(self.publication)
        return self

    def send(self, moment=None, **parameters):
        self._beacons.append(beacon_line(moment, **parameters), time.time())
        self.consume()

    def consume(self):
        self.state.consume(open_queue(self.shop.root, "file_pv_track", {}, None), 0)

    def use(self, algorithms):
        self.shop.write("recommend/algorithms.yaml", algorithms)
        self.recommender.algorithms = read_algorithms(self.shop.root)

    def ask(self, user_id=None, **question):
        return self.recommender.answer(Question(user_id, **question))

    def urls(self, user_id=None, **question):
        return [each.url for each in self.ask(user_id, **question).items]

    def views(self, url):
        return self.state.catalog.document(url).views


@pytest.fixture
def start(shop):
    """Starts one for the project `shop`, or starts it again."""
    started = []

    def start(**places):
        for each in started:
            each.stack.close()
        started.append(Running(shop, **places))
        return started[-1]

    yield start
    for each in started:
        each.stack.close()


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A database with a push in which each selection has a favourite of its own for ann."""
    shop = Shop(tmp_path_factory.mktemp("pushed") / "shop")
    ann = {"topics": {1: 1}, "entities": {"london": 1}, "clusters": {"c": 1}, "itemcf": {"itemcf": 1}}
    rows = [
        settings(),
        row("page", "home", counts={"views": 900}),
        row("page", "seen", counts={"views": 100}, topics={0: 1}, covisits={"covisits": 1, "gone": 2}),
        row("page", "popular", counts={"views": 50}, topics={0: 1}),
        row("page", "covisits", counts={"views": 40}, topics={0: 1}),
        row("page", "clusters", counts={"views": 30, "likes": 1}, topics={0: 1}),
        row("page", "itemcf", counts={"views": 25}, topics={0: 1}),
        row("page", "entities", counts={"views": 20}, topics={0: 1}, entities={"london": 0.1}),
        row("page", "topics", counts={"views": 15}, topics={0: 0, 1: 1}),
        row("cluster", "c", clicks={"clusters": 1.5, "seen": 3}, size={"members": 3}),
        row("reader", "user:ann", history={"seen": 1}, liked={"seen": 1}, **ann),
        row("reader", "user:bob", history={"popular": 1}, clusters={"c": 1}),
    ]
    publish(shop, rows)
    return f"sqlite:///{shop.root}/var/honeyhouse.db"


@pytest.fixture
def running(start, small):
    return start(database=small).refresh()
