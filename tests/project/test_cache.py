"""The parsed project is kept between commands, and is never staler than its files."""

from contextlib import closing

import pytest

from honeyhouse.project import loader
from honeyhouse.workspace import Workspace


def opened(shop):
    with closing(Workspace(shop.root)) as workspace:
        return workspace.project()


def codes(shop):
    return {name: node.code for name, node in opened(shop).nodes.items()}


def test_an_unchanged_project_is_not_parsed_again(reference, monkeypatch):
    first = opened(reference)
    monkeypatch.setattr(loader, "load_project", lambda *_: pytest.fail("it was parsed again"))
    again = opened(reference)
    assert again.tables == first.tables
    for one, other in zip(first.nodes.values(), again.nodes.values(), strict=True):
        assert (one.code, one.reads) == (other.code, other.reads)
    for name, task in first.tasks.items():
        assert task.producer.queries == again.tasks[name].producer.queries


def test_every_change_is_seen(shop, monkeypatch):
    shop.task("one", "SELECT twice({{ var.n }}) AS n")
    shop.write("macros/m.sql", "CREATE TEMPORARY MACRO twice(n INT) n * 2;")
    shop.configure(vars={"n": 1})
    seen = [codes(shop)["one"]]
    for change in (
        lambda: shop.task("one", "SELECT twice({{ var.n }}) AS m"),
        lambda: shop.write("macros/m.sql", "CREATE TEMPORARY MACRO twice(n INT) n + n;"),
        lambda: shop.configure(vars={"n": 2}),
        lambda: shop.write("sql/_defaults.yaml", "vars: {n: 3}"),
        lambda: monkeypatch.setenv("HONEYHOUSE_TIMEZONE", "Asia/Tokyo"),
    ):
        change()
        seen.append(codes(shop)["one"])
    assert len(set(seen)) == len(seen)


def test_a_package_that_is_installed_later_mends_its_task(shop, tmp_path, monkeypatch):
    shop.write(
        "sql/one.py",
        "import late_package\nfrom honeyhouse import task\n@task(inputs={}, columns={'n': 'int'})\ndef one(): ...",
    )
    assert "late_package" in str(opened(shop).errors[0])
    (tmp_path / "late_package.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert opened(shop).errors == []


def test_a_damaged_or_unwritable_cache_does_no_harm(shop):
    shop.task("one", "SELECT 1 AS n")
    before, file = codes(shop), shop.root / "var/cache/project"
    file.write_bytes(file.read_bytes()[:100])
    assert codes(shop) == before
    file.unlink()
    file.mkdir()
    assert codes(shop) == before
    assert list(file.parent.iterdir()) == [file]


def test_text_beyond_ascii_survives_an_ascii_locale(shop):
    shop.configure(vars={"site": "Zürich 博客", "blank": None})
    shop.task("t", "SELECT '{{ var.site }}{% if var.blank %}!{% endif %}' AS site")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shop.cli("run", **plain)
    assert shop.cli("query", "SELECT * FROM t", "--format", "csv", **plain).stdout == "site\nZürich 博客\n"
