"""What the editor says of days whose input has expired."""

from contextlib import closing

import pytest

from honeyhouse.periods import utc_now
from tests.support.editing import Editor
from tests.support.environments import DAILY, DAYS, EDITED
from tests.support.projects import event
from tests.support.serving import Site

FILE = "sql/tasks/daily.sql"


@pytest.mark.slow
def test_only_the_chosen_days_that_are_frozen_are_called_so(shop):
    today = f"{utc_now():%Y-%m-%d}"
    shop.source()
    shop.task("daily", DAILY)
    shop.load("events", [event(DAYS[0]), event(f"{today} 00:00:00")])
    shop.run()
    shop.configure(retention={"events": "30d"})
    shop.cli("expire")
    with closing(Site(shop)) as site, site.working():
        ann = Editor(site, "ann")

        def said(kind, path, day):
            return " ".join(ann.errand(kind, path, day)["messages"])

        ann.save(FILE, EDITED)
        assert "frozen" not in said("preview", FILE, today)
        assert "frozen" in said("preview", FILE, DAYS[0])
        assert "frozen" in said("diff", FILE, DAYS[0])
        ann.apply()
        assert "frozen" not in said("run", FILE, today)
        assert "frozen" in said("run", FILE, DAYS[0])
        ann.save("sql/new.sql", DAILY)
        assert "expired" in said("preview", "sql/new.sql", DAYS[0])
