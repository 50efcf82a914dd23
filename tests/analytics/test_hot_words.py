"""Hot words, from a text to its top 200."""

import csv

import pytest

from tests.support import shared

pytestmark = pytest.mark.slow

TOP = "SELECT rank, word, freq FROM hot_words ORDER BY rank"


def test_a_novel(reference):
    reference.warehouse.load("text_lines", shared("data/pride_and_prejudice.txt"))
    reference.run("hot_words")
    with shared("cases/hot_words/pride_top200.csv").open() as file:
        wanted = [(int(row["rank"]), row["word"], int(row["freq"])) for row in csv.DictReader(file)]
    assert reference.sql(TOP) == wanted


def test_editing_the_stop_words_rebuilds(reference):
    reference.load("text_lines", ["The wax, the honey"])
    reference.run("hot_words")
    assert reference.sql(TOP) == [(1, "honey", 1), (2, "wax", 1)]
    reference.write("macros/stop_words.txt", "\ufeff# Mine\r\n Wax \r\n\r\n")
    assert reference.run("hot_words") == ["hot_words"]
    assert reference.sql(TOP) == [(1, "the", 2), (2, "honey", 1)]


def test_words_in_other_scripts(reference):
    text = "Cafe\u0301 CAFÉ x2y МЁД हिन्दी，Hive蜂蜜的价格😀ＳＱＬ™"
    assert reference.rows(f"SELECT split_words('{text}')") == [
        (["café", "café", "x", "мёд", "हिन्दी", "hive", "蜂蜜", "价格", "sql"],)
    ]
