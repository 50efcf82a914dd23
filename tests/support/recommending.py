"""The recommender's clients, and pushes that are written out row by row."""

import json
import time
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import thriftpy2
from thriftpy2.rpc import make_client
from thriftpy2.transport import TFramedTransportFactory

from honeyhouse.events import beacon
from honeyhouse.events.hourly import HourlyLog, folder_of
from honeyhouse.events.queue import open_queue
from honeyhouse.profiles.hbase import HBasePushes
from honeyhouse.profiles.published import PublishedProfiles
from honeyhouse.profiles.store import Store
from honeyhouse.recommend.algorithms import read_algorithms
from honeyhouse.recommend.answers import Question, Recommender
from honeyhouse.recommend.state import State
from honeyhouse.state.database import Database
from honeyhouse.state.ledger import Ledger
from tests.support import ROOT

IDL = thriftpy2.load(str(ROOT / "src/honeyhouse/recommend/recommender.thrift"), module_name="client_thrift")
FACTS = "array<struct<part:string,item:string,amount:double>>"


def thrift(service, port, **options):
    options = {"trans_factory": TFramedTransportFactory(), "timeout": 30_000} | options
    return make_client(service, "127.0.0.1", port, **options)


def beacon_line(moment=None, **parameters):
    query = beacon.checked(urlencode(parameters).encode())
    return beacon.line(moment or time.time(), "192.0.2.1", "GET", query, b"", b"")


def row(kind, name, **parts):
    facts = [
        {"part": part, "item": str(item), "amount": amount}
        for part, amounts in parts.items()
        for item, amount in amounts.items()
    ]
    return {"kind": kind, "name": name, "facts": facts}


def settings(**changed):
    return row("push", "", settings={"format": 1, "topics": 2, "window": 10, "counted_until": 0} | changed)


def publish(shop, rows, table="rec_profiles"):
    """Make these the published profiles, in an empty project."""
    fields = [{"name": "kind"}, {"name": "name"}, {"name": "facts", "type": FACTS}]
    shop.source("given", {"partition": "none", "sources": {"v1": {"type": "json", "ref": fields}}})
    shop.task(table, "SELECT kind, name, facts FROM given", publish=True)
    shop.load("given", list(map(json.dumps, rows)), replace=True)
    shop.run()


def small_push():
    """Rows in which each selection has a favourite of its own for ann."""
    ann = {"topics": {1: 1}, "entities": {"london": 1}, "clusters": {"c": 1}, "itemcf": {"itemcf": 1}}
    return [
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


class Running:
    """A recommender in this process, whose background work is done when the test says."""

    def __init__(self, shop, database=None, redis=None, hbase=None, origin=""):
        self.shop, self.stack = shop, ExitStack()
        self.store = self.stack.enter_context(closing(Store(shop.root / f"var/recommend{origin}")))
        self.impressions, self._beacons = (
            self.stack.enter_context(closing(HourlyLog(folder_of(shop.root, table, origin))))
            for table in ("rec_impressions", "file_pv_track")
        )
        self.state = State(self.store, redis, hbase)
        if hbase:
            self.feed = HBasePushes(hbase, "rec_profiles")
        else:
            self.ledger = Ledger(Database(database or f"sqlite:///{shop.root}/var/honeyhouse.db"))
            self.stack.callback(self.ledger.database.close)
            self.feed = PublishedProfiles(lambda: self.ledger.database, "rec_profiles")
        self.recommender = Recommender(self.state, read_algorithms(shop.root), self.impressions)

    def refresh(self):
        self.state.refresh(self.feed)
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
