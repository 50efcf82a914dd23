"""An upgrade from the first release rebuilds the tasks whose joins it corrects, and no others."""

from honeyhouse.workspace import Workspace

A = "(SELECT 1 AS id) a"
B = "(SELECT 1 AS id) b ON b.id = a.id"
WRONG = f"SELECT count(*) AS n FROM {A} JOIN {B} FULL JOIN leads c ON c.id = a.id"
PYTHON = """
from honeyhouse import task
@task(inputs={{"rows": "{}"}}, columns={{"n": "bigint"}})
def copied(rows): return rows
"""
CORRECTED = {
    "full_join.sql": WRONG,
    "in_a_cte.sql": f"WITH counted AS ({WRONG}) SELECT n FROM counted",
    "in_a_view.sql": "SELECT n FROM wrong_inside",
    "from_first.sql": "FROM leads c JOIN (SELECT 1 AS id) a ON a.id = c.id SELECT count(*) AS n",
    "exploded.sql": f"SELECT count(*) AS n FROM {A} LATERAL VIEW explode(array(1, 2)) e AS x RIGHT JOIN leads c ON c.id = a.id",
    "script.sql": f"CREATE TABLE script AS {WRONG};",
    "star.sql": f"CREATE TABLE star (x int, n int, y int); INSERT INTO star SELECT * FROM {A} JOIN {B} JOIN leads c ON true;",
    "python.py": PYTHON.format(WRONG),
}
UNCHANGED = {
    "inner_joins.sql": f"SELECT count(*) AS n FROM {A} JOIN {B} JOIN leads c ON c.id > a.id",
    "left_joins.sql": f"SELECT count(*) AS n FROM {A} LEFT JOIN {B} LEFT JOIN leads c ON c.id = a.id",
    "view_first.sql": f"SELECT count(*) AS n FROM {A} FULL JOIN leads c ON c.id = a.id JOIN {B}",
    "no_view.sql": WRONG.replace("leads", "(SELECT 2 AS id)"),
    "beside_a_wrong_view.sql": "SELECT id AS n FROM defined_after",
    "defines_a_wrong_view.sql": f"CREATE VIEW unread AS {WRONG}; CREATE TABLE defines_a_wrong_view AS SELECT 1 AS n;",
    "python_right.py": PYTHON.format("SELECT id AS n FROM leads"),
}
VIEWS = f"""CREATE VIEW leads AS SELECT 2 AS id;
CREATE VIEW wrong_inside AS {WRONG};
CREATE VIEW defined_after AS SELECT 3 AS id;"""
FILES = {"views.sql": VIEWS} | CORRECTED | UNCHANGED
# The start of each task's code, as commit 19650a9 computes it for these files.
RELEASED = {
    "views": "b7e971c39f",
    "no_view": "f864d279c9",
    "beside_a_wrong_view": "f2f0167557",
    "defines_a_wrong_view": "044b6ad06e",
    "exploded": "2b0f3a4ee1",
    "from_first": "812b520341",
    "full_join": "23a6defc4f",
    "in_a_cte": "8101b1f4d8",
    "in_a_view": "c38b14485d",
    "inner_joins": "d86eb005ba",
    "left_joins": "144894cc98",
    "python": "a189dfae1d",
    "python_right": "0da4d1b2b4",
    "script": "dcfa0f78fb",
    "star": "207b188b65",
    "view_first": "7592367f08",
}


def test_only_corrected_tasks_get_another_code(shop):
    for name, text in FILES.items():
        shop.write(f"sql/a/{name}", text)
    nodes = Workspace(shop.root).project().nodes
    changed = {name for name, code in RELEASED.items() if not nodes[name].code.startswith(code)}
    assert RELEASED.keys() == nodes.keys()
    assert changed == {name.partition(".")[0] for name in CORRECTED}
