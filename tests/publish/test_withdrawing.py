"""A table that is no longer published, or is published under a new name, does not stay behind."""

from contextlib import closing

import pytest

from honeyhouse import HoneyhouseError, PublishError
from honeyhouse.project.loader import load_project
from honeyhouse.publish.publisher import withdraw_abandoned
from honeyhouse.workspace import Workspace


@pytest.fixture
def shop(shop, any_database):
    shop.use_database(any_database)
    shop.task("a", "SELECT 1 AS n", publish=True)
    shop.task("b", "SELECT 2 AS n", publish=True)
    shop.run()
    return shop


def withdraw(shop, **options):
    with closing(Workspace(shop.root)) as workspace:
        return withdraw_abandoned(load_project(shop.root, workspace.settings, **options), workspace.ledger)


def published(shop):
    """The value in each published table, by its name."""
    names = [name for (name,) in shop.sql("SELECT target FROM hh_publications")]
    return {name: shop.sql(f"SELECT n FROM {name}")[0][0] for name in names}


def test_a_table_that_is_no_longer_published_goes_unless_its_task_is_not_loaded(shop):
    shop.task("a", "SELECT 1 AS n")
    assert withdraw(shop, only=["sql/tasks/b.sql"]) == []
    assert withdraw(shop) == ["a"]
    assert published(shop) == {"b": 2}
    shop.sql("CREATE TABLE a (theirs INT)")
    assert withdraw(shop) == []


def test_the_old_name_stays_until_the_new_one_is_whole(shop):
    shop.sql("CREATE TABLE c (theirs INT)")
    shop.task("a", "SELECT 1 AS n", publish={"table": "c"})
    with pytest.raises(PublishError):
        shop.run()
    assert withdraw(shop) == []
    shop.sql("DROP TABLE c")
    shop.run()
    withdraw(shop)
    assert published(shop) == {"b": 2, "c": 1}


def test_a_broken_or_deleted_task_keeps_its_table(shop):
    shop.task("a", "SELECT nothing AS n")
    (shop.root / "sql/tasks/b.sql").unlink()
    with pytest.raises(HoneyhouseError):
        shop.run()
    assert withdraw(shop) == []
    assert published(shop) == {"a": 1, "b": 2}


def test_two_tasks_swap_names(shop):
    shop.task("a", "SELECT 1 AS n", publish={"table": "b"})
    shop.task("b", "SELECT 2 AS n", publish={"table": "a"})
    assert withdraw(shop) == []
    shop.run("a")
    withdraw(shop)
    assert published(shop) == {"b": 1}
    shop.run()
    assert withdraw(shop) == []
    assert published(shop) == {"a": 2, "b": 1}


def test_a_name_may_change_only_its_letter_case(shop):
    shop.task("a", "SELECT 1 AS n", publish={"table": "A"})
    shop.run()
    withdraw(shop)
    assert published(shop) == {"A": 1, "b": 2}
