"""A column's meaning is written once, and passes along plain copies."""

from contextlib import closing

from honeyhouse.lineage.meanings import meanings
from honeyhouse.workspace import Workspace

PYTHON = """\
from honeyhouse import task

@task(inputs={"rows": "SELECT who FROM origin"}, columns={"who": "string", "N": ("int", "A guess.")})
def guessed(rows):
    return {"who": [], "n": []}
"""


def test_a_meaning_passes_along_copies_and_no_further(shop):
    shop.source()
    shop.task(
        "origin",
        "SELECT who, n, n + 1 AS part_1, n + 2 AS part_2 FROM events",
        columns={"who": "The buyer.", "n": "Items.", "part_*": "A part.", "part_2": "The last part."},
    )
    shop.task(
        "copied",
        "WITH inner_ AS (SELECT * FROM origin) SELECT who AS buyer, sum(n) AS n, part_1 FROM inner_"
        " GROUP BY who, part_1",
        columns={"part_1": "Its own."},
    )
    shop.task(
        "united",
        "SELECT who, n, part_1 FROM origin UNION ALL SELECT buyer, part_1, 1 FROM copied",
    )
    shop.write(
        "sql/tasks/script.hql",
        "CREATE TEMPORARY TABLE work AS SELECT buyer FROM copied;"
        " CREATE TABLE scripted AS SELECT buyer, letter FROM work"
        " LATERAL VIEW explode(split(buyer, '')) letters AS letter",
    )
    shop.write("sql/tasks/guessed.py", PYTHON)
    shop.task("wrong", "SELECT who FROM events", columns={"part_*": "A part."})
    with closing(Workspace(shop.root)) as workspace:
        project = workspace.project()
    assert meanings(project, "origin")["part_1"] == "A part."
    assert meanings(project, "origin")["part_2"] == "The last part."
    assert meanings(project, "copied") == {"buyer": "The buyer.", "part_1": "Its own."}
    assert meanings(project, "united") == {"who": "The buyer."}
    assert meanings(project, "scripted") == {"buyer": "The buyer."}
    assert meanings(project, "guessed") == {"n": "A guess."}
    assert 'column "part_*" is not in wrong' in str(project.nodes["wrong"].errors[0])
