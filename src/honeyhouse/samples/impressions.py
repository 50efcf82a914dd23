"""Answers of the recommender to the blog's readers, and clicks on them. The rates are made up."""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from urllib.parse import urlencode

from honeyhouse.samples import traffic
from honeyhouse.samples.blog import Article

_RATES = (("blend", 0.16), ("blend", 0.16), ("diverse", 0.13), ("popular", 0.06))


def answers_and_clicks(
    day: date, articles: Sequence[Article], count: int = 400
) -> tuple[list[str], list[str]]:
    """A day's lines for rec_impressions, and for file_pv_track."""
    rng = random.Random(day.weekday())
    answers = []
    clicks = []
    for number in range(count):
        moment = datetime.combine(day, time(9)) + timedelta(hours=6 * number / count)
        visitor = rng.randrange(1000)
        name = f"{day:%Y%m%d}-{number}"
        algorithm, rate = _RATES[visitor % len(_RATES)]
        page, *urls = (each.url for each in rng.sample(articles, 6))
        answer = {"ts": int(moment.replace(tzinfo=UTC).timestamp()), "id": name, "algorithm": algorithm}
        answers.append(
            json.dumps(answer | {"visitor": f"session:{visitor}", "urls": urls, "degraded": []}) + "\n"
        )
        if rng.random() < rate:
            click = {"curl": page, "sid": visitor, "eid": name, "ev": "click", "to": urls[0], "rec": name}
            path = f"/track.gif?{urlencode(click)}"
            agent = traffic.pick(rng, traffic.BROWSERS)
            address = f"198.19.{8 + visitor // 250}.{visitor % 250 + 1}"
            clicks.append(traffic.hit(address, moment + timedelta(seconds=20), path, 200, 43, "-", agent)[1])
    return answers, clicks
