"""The recommender's time to answer over HTTP, with 10,000 and 100,000 documents and 100 writes a second.

The profiles are generated, with every list as long as the tasks let it be. Half of the writes are
beacons in the queue, and half are Thrift calls.
"""

import itertools
import json
import random
import sqlite3
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.recommending import recommender
from honeyhouse.events.hourly import HourlyLog, folder_of
from tests.support.projects import Shop
from tests.support.recommending import IDL, beacon_line, publish, row, settings, thrift

READERS, TOPICS, CLUSTERS, REQUESTS = 10_000, 20, 2000, 10_000


class Corpus:
    def __init__(self, documents):
        self.documents, self.chance = documents, random.Random(1)

    def skewed(self, prefix, among):
        """Low numbers come up most."""
        return f"{prefix}{int(among * self.chance.random() ** 3)}"

    def weights(self, prefix, among, count):
        return {self.skewed(prefix, among): round(self.chance.random(), 3) for _ in range(count)}

    def urls(self, count):
        return self.weights("/articles/", self.documents, count)

    def interests(self, topics, entities):
        return {
            "topics": self.weights("", TOPICS, topics),
            "entities": self.weights("name", 20_000, entities),
        }

    def rows(self):
        for number in range(self.documents):
            parts = {"counts": {"views": self.documents // (number + 1)}, "covisits": self.urls(50)}
            words = self.weights("word", 50_000, 10)
            yield row("page", f"/articles/{number}", words=words, **parts, **self.interests(3, 10))
        for number in range(CLUSTERS):
            yield row("cluster", f"c{number}", clicks=self.urls(100), size={"members": 20})
        for number in range(READERS):
            parts = {"history": self.urls(50), "itemcf": self.urls(100)}
            clusters = self.weights("c", CLUSTERS, 8)
            yield row("reader", f"user:{number}", clusters=clusters, **parts, **self.interests(10, 10))


def write(corpus, shop, port, stop):
    """Gives the writes a second that it reached."""
    documents, started = thrift(IDL.Documents, port), time.monotonic()
    with closing(HourlyLog(folder_of(shop.root, "file_pv_track"))) as log:
        for count in itertools.count():
            if stop.wait(max(started + count / 100 - time.monotonic(), 0)):
                break
            [url] = corpus.urls(1)
            if count % 2:
                log.append(beacon_line(curl=url, uid=corpus.chance.randrange(READERS)), time.time())
            elif count % 4:
                documents.SetDocMetrics(IDL.DocMetrics(url, views=count), None)
            else:
                topics = [0.5 * (at % 10 == count % 10) for at in range(TOPICS)]
                entities = corpus.weights("name", 20_000, 10)
                documents.SetDocProfile(IDL.DocProfile(f"/new/{count}", topics, entities), None)
    return count / (time.monotonic() - started)


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def milliseconds(documents):
    """The median and the 99th percentile."""
    with tempfile.TemporaryDirectory() as folder:
        shop, corpus, times = Shop(Path(folder, "project")), Corpus(documents), []
        publish(shop, [settings(topics=TOPICS)])
        with closing(sqlite3.connect(shop.root / "var/honeyhouse.db")) as database, database:
            rows = ((each["kind"], each["name"], json.dumps(each["facts"])) for each in corpus.rows())
            database.executemany("INSERT INTO rec_profiles VALUES (?, ?, ?)", rows)
        started, stop = time.perf_counter(), threading.Event()
        with recommender(shop.root) as client, ThreadPoolExecutor() as pool:
            ready = time.perf_counter() - started
            cpu_before = cpu_seconds(client.process)
            writer = pool.submit(write, corpus, shop, client.thrift_port, stop)
            try:
                for user in random.Random(2).choices(range(READERS), k=REQUESTS):
                    started = time.perf_counter()
                    assert len(client.ask(user_id=user)) == 10
                    times.append(1000 * (time.perf_counter() - started))
            finally:
                stop.set()
            rate = writer.result()
            cpu = 1000 * (cpu_seconds(client.process) - cpu_before) / REQUESTS
            megabytes = client.process.memory_info().rss >> 20
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"{documents:,} documents, taken in {ready:.0f} s, and {rate:.0f} writes a second; {megabytes} MB")
    print(
        f"  median {median:.1f} ms, p99 {p99:.1f} ms, {cpu:.1f} ms of CPU a request with its writes",
        flush=True,
    )
    return median, p99


def main():
    (small, _), (large, p99) = milliseconds(10_000), milliseconds(100_000)
    for name, found, goal in (("p99 in ms", p99, 20), ("ratio of medians", large / small, 2)):
        print(f"  {name} {found:.2f}, goal at most {goal}: {'met' if found <= goal else 'MISSED'}")
