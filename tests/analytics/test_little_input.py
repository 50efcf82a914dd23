"""The analytics with no data, or without the mining extra."""

import os

import pytest

pytestmark = pytest.mark.slow

FOLDERS = ("itemcf", "search", "words", "ctr", "recommend")


def test_empty_inputs_give_empty_tables(reference):
    for table in ("ratings", "blog", "file_pv_track", "text_lines", "video_actions", "video_titles"):
        reference.load(table, "")
    built = {each["table"]: each["rows"] for each in reference.warehouse.run(*FOLDERS)}
    assert {
        "itemcf_evaluation",
        "query_blog",
        "search_model",
        "hot_words",
        "ctr_model",
        "rec_profiles",
    } < built.keys()
    assert set(built.values()) == {0}
    assert reference.sql("SELECT * FROM hot_words") == reference.rows("SELECT * FROM search_corpus") == []


def test_without_the_mining_extra_only_what_needs_it_fails(reference):
    for name in ("sklearn", "scipy", "rjieba"):
        reference.write(f"absent/{name}.py", f"raise ModuleNotFoundError('absent', name='{name}')")
    plain = {"PYTHONPATH": f"{reference.root / 'absent'}:{os.environ.get('PYTHONPATH', '')}"}
    reference.load("text_lines", ["Wax and honey"])
    reference.cli("run", **plain)
    assert reference.sql("SELECT count(*) FROM hot_words") == [(2,)]
    reference.load("text_lines", ["蜂蜜"])
    assert 'pip install ".[mining]"' in reference.cli("run", code=1, **plain).stderr
