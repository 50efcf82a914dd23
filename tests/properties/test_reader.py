"""Whatever a file holds, and however it is delivered, each record is accounted for once."""

import gzip
import random

import pytest

from honeyhouse.ingest import lines
from tests.support.projects import event

pytestmark = pytest.mark.slow

SKIPPED = [b"", b"  ", b"# a comment"]


def junk(chance):
    return b"?" + bytes(chance.choices(b"ab \t\"'\\\x01\x7f\xc3\xe5\xa4\xff", k=chance.randrange(40)))


@pytest.mark.parametrize("seed", range(8))
def test_a_file_that_is_loaded_as_it_grows_equals_the_whole(shop, monkeypatch, seed):
    chance = random.Random(seed)
    good = [
        (
            f"2024-03-0{chance.randrange(1, 4)}",
            "".join(chance.choices('aé天🐝" \\,', k=4)),
            chance.randrange(999),
        )
        for _ in range(30)
    ]
    # Two identical lines are two events.
    good += chance.sample(good, 3)
    bad = [junk(chance) for _ in range(chance.randrange(8))]
    records = [event(*each).encode() for each in good] + bad + chance.choices(SKIPPED, k=5)
    first, rest = records[0], records[1:]
    chance.shuffle(rest)
    content = b"".join(record + chance.choice([b"\n", b"\r\n"]) for record in [first, *rest])
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", chance.randrange(50, 900))
    shop.source()

    cuts = [*sorted(chance.sample(range(len(first), len(content)), 3)), len(content)]
    counts = [
        shop.load("events", chance.choice([bytes, gzip.compress])(content[:cut]))
        for cut in [*cuts, chance.choice(cuts)]
    ]

    assert sorted(shop.rows("SELECT ds, who, n FROM events")) == sorted(good)
    numbers = [number for number, record in enumerate(rest, 2) if record in bad]
    assert shop.rows("SELECT line_no FROM events_rejects ORDER BY 1") == [(number,) for number in numbers]
    assert counts[-1] == {"rows": 0, "rejects": 0, "skipped": 0}
    assert sum(each["rows"] for each in counts) == len(good)
    assert sum(each["skipped"] for each in counts) == 5
