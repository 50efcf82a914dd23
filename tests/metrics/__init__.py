"""A month of visits, with metrics on them, and the same rows in Python to count by."""

import json
import random
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.support.projects import Shop
from tests.web import MARKUP, QUOTE

DESCRIPTOR = {
    "sources": {
        "v1": {
            "type": "json",
            "ref": [
                {"name": "ts", "type": "time"},
                {"name": "who"},
                {"name": "page"},
                {"name": "status", "type": "int"},
                {"name": "paid", "type": "decimal(8,2)"},
            ],
        }
    }
}
METRICS = """\
table: visits
where: who <> 'robot'
time: ts
days: 7
dimensions:
  page: page
  status: status
  kind: {value: "if(status >= 400, 'error', 'ok')", description: How it ended.}
measures:
  requests: count(*)
  visitors: count(DISTINCT who)
  paid: sum(paid)
  error_rate: {value: "avg(if(status >= 400, 1, 0))", format: percent, better: lower}
"""
REPORT = """\
title: Visits
days: 7
filters: [page, kind]
panels:
  - {title: Visitors, type: number, metrics: visits, values: visitors}
  - {title: Trend, type: line, metrics: visits, grain: day, values: [requests, error_rate]}
  - {title: Errors, type: bar, metrics: visits, where: "kind = 'error'", by: [period, status], values: requests}
  - {title: Leaders, type: bar, metrics: visits, by: page, values: requests, limit: 3}
  - {title: Heat, type: heatmap, metrics: visits, by: [kind, period], values: requests}
  - {title: Pages, type: table, metrics: visits, by: page, values: {Hits: requests, Error rate: error_rate}}
  - {title: Pairs, type: table, metrics: visits, by: [page, status]}
  - {title: Steps, type: funnel, metrics: visits, values: [requests, visitors]}
"""
PAGES = ["/", "/", "/", "/a", "/a", "/蜂", MARKUP, QUOTE, "x' OR '1'='1", "a=b&c", "", None]
# This day has no input, and the last is partial.
GAP = 12
LAST = 30


class Visit(NamedTuple):
    ts: datetime
    who: str
    page: str | None
    status: int
    paid: str

    @property
    def kind(self):
        return "error" if self.status >= 400 else "ok"


def _visits():
    chance = random.Random(17)
    for day in range(1, LAST + 1):
        for _ in range(0 if day == GAP else 30 + day):
            yield Visit(
                datetime(2024, 3, day) + timedelta(seconds=chance.randrange(86400)),
                chance.choice(["robot", *(f"p{n}" for n in range(60))]),
                chance.choice(PAGES),
                chance.choice([200, 200, 200, 404, 500]),
                f"{chance.randrange(1000) / 100:.2f}",
            )


VISITS = sorted(_visits(), key=lambda visit: visit.ts)


def people(first=1, last=LAST):
    return [each for each in VISITS if each.who != "robot" and first <= each.ts.day <= last]


def load(shop, visits, **options):
    lines = [json.dumps(each._asdict(), default=str) for each in visits]
    shop.load("visits", lines, **options)


def visited_shop(root):
    shop = Shop(root)
    shop.source("visits", DESCRIPTOR)
    shop.write("metrics/visits.yaml", METRICS)
    load(shop, VISITS)
    return shop
