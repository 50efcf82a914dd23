"""The history of runs, as `history` and /runs show it."""

from contextlib import closing
from datetime import timedelta

import pytest

from honeyhouse.state.history import Journal, Taken
from tests.support.environments import DAYS, OWN_DAY, start
from tests.support.projects import event
from tests.support.serving import Site, text_of

pytestmark = pytest.mark.slow


def test_each_step_is_kept_with_its_reason_rows_and_error(shop):
    start(shop)
    shop.load("events", [event(DAYS[1], "bob")])
    shop.task("people", f"SELECT who FROM events {OWN_DAY}", checks={"unique": "ds"})
    shop.cli("run", code=1)
    steps = [(each["period"], each["reason"], each["rows"]) for each in shop.json("history", "daily")]
    assert steps == [*((day, "missing", 1) for day in DAYS), (DAYS[1], "input changed", 1)]
    [failed] = [each for each in shop.json("history") if each["error"]]
    assert (failed["task"], failed["period"]) == ("people", DAYS[1])
    assert "unique" in failed["error"]
    assert "daily" in shop.cli("history", "daly", code=2).stderr
    with closing(Site(shop)) as site:
        assert "unique" in text_of(site.http.get("/runs", params={"run": failed["run"]}).text)
        assert "Load events" in text_of(site.http.get("/runs").text)
        assert "people failed" in text_of(site.http.get("/graph").text)

    shop.sql("UPDATE hh_history SET started_at = '2024-01-01 00:00:00.000000'")
    shop.run("daily", start=DAYS[0], end=DAYS[0], force=True)
    assert [each["task"] for each in shop.json("history")] == ["daily"]


def test_what_took_much_longer_than_usual_is_marked(shop):
    with closing(Site(shop)) as site:
        assert "No runs yet" in site.http.get("/runs").text
        for run, seconds in enumerate([9, 2, 2, 2, 1.9, 7]):
            journal = Journal(site.service.ledger.database, "run", timedelta(days=1), run=f"night {run}")
            journal.note("sums", [Taken(DAYS[0], "missing", 5, None)], seconds)
            shop.sql(
                f"UPDATE hh_history SET started_at = datetime('now', '-{9 - run} hours') WHERE run = 'night {run}'"
            )
        assert "Slow: usually 2s" in text_of(site.http.get("/runs", params={"run": "night 5"}).text)
    assert [each["slow"] for each in shop.json("history")] == [False] * 5 + [True]
