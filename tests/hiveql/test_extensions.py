"""A function that Honeyhouse adds never displaces a project's own."""

import pytest

from honeyhouse.hiveql.functions import RESERVED
from tests.support.projects import event

OWN = {
    "macros/own.sql": "CREATE TEMPORARY MACRO url_decode(url STRING) concat('own ', url)",
    "macros/own.py": "from honeyhouse import function\n@function\ndef url_decode(url: str) -> str: return 'own ' + url",
}


@pytest.mark.parametrize("file", OWN)
def test_a_projects_function_wins_in_tasks_and_queries(shop, file):
    shop.source()
    shop.load("events", [event("2024-03-01", "%41", 1)])
    shop.write(file, OWN[file])
    shop.task("names", "SELECT url_decode(who) AS who FROM events")
    shop.run()
    assert list(map(tuple, shop.rows("SELECT who, url_decode(who) AS again FROM names"))) == [
        ("own %41", "own own %41")
    ]


def test_no_more_names_become_reserved():
    """A new function belongs in functions/extensions.py."""
    assert len(RESERVED) == 196
