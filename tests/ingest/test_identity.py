"""A file is known by its content: what each delivery adds, and what unloading takes back."""

import gzip

import pytest

from honeyhouse import LoadError
from tests.support.projects import EVENTS, event

A, B, C, D = (event(f"2024-03-0{day}", n=day) for day in (1, 2, 3, 4))


@pytest.fixture(autouse=True)
def _events(shop):
    shop.source()


def numbers(shop):
    return [n for (n,) in shop.rows("SELECT n FROM events ORDER BY n")]


def raw_files(shop):
    return [path.read_bytes() for path in (shop.root / "var/raw/events").iterdir()]


def test_a_file_adds_only_its_new_lines(shop):
    assert shop.load("events", [A, A])["rows"] == 2
    grown = gzip.compress(f"{A}\n{A}\n{B}\n".encode())
    assert shop.load("events", grown)["rows"] == 1
    assert shop.load("events", [A])["rows"] == 0
    assert shop.load("events", f"{A}\n{A}\n{B[:5]}")["rows"] == 0
    assert numbers(shop) == [1, 1, 2]
    assert raw_files(shop) == [grown]


def test_one_load_of_a_folder_with_copies(shop):
    for name, content in {
        "a.log": [A],
        "b.log": [A, B],
        "sub/c.log": [A, B],
        "d.log": [C],
        ".hidden": [D],
        "_SUCCESS": ["x"],
    }.items():
        shop.write(f"logs/{name}", content)
    assert shop.warehouse.load("events", shop.root / "logs")["rows"] == 3
    assert numbers(shop) == [1, 2, 3]


def test_each_origin_has_its_own_files(shop):
    assert [shop.load("events", [A], origin=origin)["rows"] for origin in ("web1", "web2", "web1")] == [
        1,
        1,
        0,
    ]


def test_the_date_counts_only_where_rows_have_none(shop):
    shop.source("names", {"sources": {"v": {"type": "text"}}})
    with pytest.raises(LoadError, match="--date"):
        shop.load("names", ["ann"])
    assert [
        shop.load("names", ["ann"], date=day)["rows"] for day in ("2024-03-01", "2024-03-02", "2024-03-01")
    ] == [1, 1, 0]
    assert [shop.load("events", [A], date=day)["rows"] for day in ("2024-03-01", "2024-03-02")] == [1, 0]


def test_an_unended_line_is_replaced_and_other_days_are_left_alone(shop):
    shop.task("total", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'")
    shop.load("events", f"{A}\nbad\n{B[:8]}", "live.log")
    shop.load("events", f"{A}\nbad\n{B}", "live.log")
    shop.run()
    shop.load("events", f"{A}\nbad\n{B}5\n{C}\n", "live.log.1")
    assert numbers(shop) == [1, 3, 25]
    assert shop.rows("SELECT file, line_no FROM events_rejects") == [("live.log.1", 2)]
    assert shop.run() == ["total ds=2024-03-02", "total ds=2024-03-03"]


def test_a_quoted_value_that_was_cut_between_its_lines_is_replaced(shop):
    shop.source(
        "notes",
        {"partition": "none", "sources": {"v": {"type": "csv", "ref": [{"name": "a"}, {"name": "b"}]}}},
    )
    shop.load("notes", ["1,x", '2,"first', "second,third"])
    shop.load("notes", ["1,x", '2,"first', "second,third", 'fourth"'])
    assert shop.rows("SELECT a, b FROM notes ORDER BY a") == [
        ("1", "x"),
        ("2", "first\nsecond,third\nfourth"),
    ]
    assert shop.rows("SELECT * FROM notes_rejects") == []


def test_two_files_that_grew_from_one_share_its_lines_until_both_are_gone(shop):
    for name, content in {"a": [A], "b": [A, B], "c": [A, C]}.items():
        shop.load("events", content, name)
    assert numbers(shop) == [1, 2, 3]
    shop.cli("unload", "events", "in/b")
    assert numbers(shop) == [1, 3]
    shop.cli("unload", "events", "in/c")
    assert (numbers(shop), raw_files(shop)) == ([], [])


def test_unloading_by_name_and_by_number(shop):
    shop.load("events", [A, "bad"], "access.log")
    shop.load("events", [B, "worse"], "access.log")
    shop.write("in/access.log", [C])
    assert "none with this content" in shop.cli("unload", "events", "in/access.log", code=1).stderr
    assert "Would unload" in shop.cli("unload", "events", "#1", "--dry-run").stderr
    assert numbers(shop) == [1, 2]
    shop.cli("unload", "events", "#1")
    assert (numbers(shop), shop.rows("SELECT line FROM events_rejects")) == ([2], [("worse",)])
    shop.cli("unload", "events", "access.log")
    assert numbers(shop) == []


def test_replace_takes_all_of_its_files_or_none(shop):
    shop.task("total", "SELECT sum(n) AS n FROM events")
    shop.load("events", [A, B])
    with pytest.raises(LoadError):
        shop.warehouse.load("events", shop.write("c", [C]), shop.write("bad", ["x"]), replace=True)
    assert numbers(shop) == [1, 2]
    shop.load("events", [A], replace=True)
    assert (numbers(shop), shop.run()) == ([1], ["total"])
    shop.load("events", [A], replace=True)
    assert shop.run() == []


def test_a_refused_file_stops_no_other(shop):
    with pytest.raises(LoadError, match="bad:1"):
        shop.warehouse.load("events", shop.write("a", [A]), shop.write("bad", ["x"]), shop.write("b", [B]))
    assert numbers(shop) == [1, 2]


def test_a_corrected_descriptor_turns_rejects_into_rows(shop):
    shop.task("total", "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'")
    shop.load("events", [A, B + "\textra"])
    shop.run()
    shop.source(description="Only words changed.")
    assert shop.run() == []
    shop.source(sources={"v1": EVENTS["sources"]["v1"] | {"extra_fields": "ignore"}})
    shop.run()
    assert shop.rows("SELECT ds, n FROM total ORDER BY ds") == [("2024-03-01", 1), ("2024-03-02", 2)]
    assert shop.rows("SELECT * FROM events_rejects") == []
