"""A load's work follows what it brings, and not what is stored already."""

from contextlib import closing

import pytest

from honeyhouse.ingest import identity, reasons
from honeyhouse.workspace import Workspace
from tests.support.projects import event


@pytest.mark.parametrize("padding", [0, 300, 5000])
def test_a_file_is_compared_only_with_those_that_begin_as_it_does(shop, monkeypatch, padding):
    """The files differ in their second line. A long first line makes their marks the same."""
    shop.source()
    first = event("2024-03-01", "x" * padding, 0)
    contents = [[first, event("2024-03-01", n=n), event("2024-03-02", "y" * n, n)] for n in range(1, 31)]
    for n, lines in enumerate(contents):
        shop.write(f"many/{n}.log", lines)
    compared = []
    holder = identity.holder
    monkeypatch.setattr(identity, "holder", lambda *args: compared.append(len(args[2])) or holder(*args))
    assert shop.warehouse.load("events", shop.root / "many")["rows"] == 90
    if padding < 4096:
        assert max(compared) == 0
    assert shop.load("events", contents[3])["rows"] == 0
    assert shop.load("events", contents[4][:2])["rows"] == 0
    assert shop.load("events", [*contents[5], event("2024-03-03")])["rows"] == 1


def test_new_rejects_are_added_to_the_tally_of_the_old(shop, monkeypatch):
    shop.source()
    shop.load(
        "events", [event("2024-03-01"), event("2024-03-01", n="a"), event("2024-03-01", n="b")], "b.log"
    )
    tallied = []
    tally = reasons.tally
    monkeypatch.setattr(reasons, "tally", lambda *args: tallied.append(args[1].rows) or tally(*args))
    shop.load("events", [event("2024-03-02"), event("2024-03-02", n="c"), "short"], "a.log")
    assert tallied == [2]
    with closing(Workspace(shop.root)) as workspace:
        added_up = workspace.ledger.files.reasons("events")
        shop.run("events", force=True)
        assert workspace.ledger.files.reasons("events") == added_up
    assert [each.records for each in added_up] == [3, 1]
    assert shop.rows("SELECT count(*) FROM events_rejects") == [(4,)]
