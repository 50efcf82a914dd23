"""Drafts, versions and the history of runs, with the ledger in MariaDB."""

from contextlib import closing

import pytest

from tests.support.editing import Editor
from tests.support.environments import DAYS, EDITED, start
from tests.support.serving import Site, text_of


@pytest.mark.slow
def test_a_draft_is_tried_applied_and_run(shop, database_server):
    shop.use_database(database_server("mariadb").new_database())
    start(shop)
    # It is longer than MySQL's TEXT, and has characters of four bytes.
    text = f"-- {'🐝' * 20_000}\n{EDITED}"
    with closing(Site(shop)) as site, site.working():
        ann = Editor(site, "ann")
        ann.save("sql/tasks/daily.sql", text)
        ann.call("POST", "rename", json={"path": "sql/tasks/people.sql", "to": "sql/tasks/People.sql"})
        assert len(ann.changes()) == 3
        assert ann.errand("preview", "sql/tasks/daily.sql", DAYS[1])["tables"][0]["rows"] == [["20", DAYS[1]]]
        assert len(ann.apply()["applied"]) == 3
        assert ann.changes() == {}
        [version] = ann.call("GET", "versions", params={"path": "sql/tasks/daily.sql"})
        assert version["text_after"] == text
        assert ann.errand("run", "sql/tasks/daily.sql")["errors"] == []
        assert "ann in the editor" in text_of(ann.http.get("runs").text)
    assert shop.sql("SELECT sum(n) FROM twice") == [(120,)]
    assert {each["reason"] for each in shop.json("history", "daily")} == {
        "missing",
        "taken over",
        "code changed",
    }
