"""Random daily tasks, each built in batches and again one period at a time."""

import json
import random
from contextlib import closing
from unittest import mock

from honeyhouse.building import batches, compute_batch
from honeyhouse.testing.rows import compare
from honeyhouse.workspace import Workspace

DESCRIPTOR = {
    "sources": {
        "v1": {
            "type": "custom",
            "ref": [{"name": "ts", "type": "time"}, {"name": "who"}, {"name": "n", "type": "int"}],
        }
    }
}
LOOKUP = "SELECT 'ann' AS who, 100 AS n UNION ALL SELECT 'zed', 7 UNION ALL SELECT NULL, 1"
WINDOWS = [
    "ds = '{{ ds }}'",
    "ds BETWEEN date_sub('{{ ds }}', 2) AND '{{ ds }}'",
    "ds = '{{ ds_add(-1) }}' AND n > 2",
    "ds <= '{{ ds }}' AND (ds = '{{ ds }}' OR n % 2 = 0)",
    "to_date(ts) = '{{ ds }}'",
]
# Each makes the columns `who` and `n` from one or two queries that have them.
SHAPES = [
    "SELECT who, sum(n) AS n FROM ({0}) t GROUP BY who HAVING count(*) < 4",
    "SELECT max(who) AS who, count(*) + count(DISTINCT n) AS n FROM ({0}) t",
    "SELECT '{{{{ ds }}}}' AS who, avg(n) AS n FROM ({0}) t WHERE n > 5 HAVING count(*) <> 1",
    "SELECT DISTINCT who, n % 3 AS n FROM ({0}) t",
    "SELECT who, n FROM ({0}) t ORDER BY n DESC, who LIMIT 3",
    "SELECT who, count(*) AS n FROM ({0}) t GROUP BY who ORDER BY sum(n), 1 LIMIT 1, 2",
    "SELECT who, rank() OVER (ORDER BY n) + sum(n) OVER (PARTITION BY who) AS n FROM ({0}) t",
    "SELECT concat(who, '{{{{ ds_nodash }}}}') AS who, n + datediff('{{{{ ds }}}}', '2024-03-01') AS n FROM ({0}) t",
    "SELECT who, n + more AS n FROM ({0}) t LATERAL VIEW explode(array(0, day('{{{{ ds }}}}'))) e AS more",
    "SELECT who, size(collect_set(n)) AS n FROM ({0}) t GROUP BY who",
    "SELECT who, n FROM ({0}) t WHERE n > (SELECT min(n) FROM lookup)",
    "SELECT who, n FROM ({0}) a UNION ALL SELECT who, n FROM ({1}) b",
    "SELECT who, n FROM ({0}) a EXCEPT SELECT who, n FROM ({1}) b",
    "SELECT a.who, a.n FROM ({0}) a LEFT SEMI JOIN ({1}) b ON a.who = b.who",
    "SELECT a.who, a.n FROM ({0}) a LEFT ANTI JOIN ({1}) b ON a.n = b.n",
    "SELECT a.who, a.n * b.n AS n FROM ({0}) a CROSS JOIN (SELECT count(*) AS n FROM ({1}) t) b",
    *(
        "SELECT coalesce(a.who, b.who) AS who, coalesce(a.n, 0) - coalesce(b.n, 50) + day('{{{{ ds }}}}') AS n"
        f" FROM ({{0}}) a {kind} JOIN ({{1}}) b ON a.who = b.who AND b.n <> day('{{{{{{{{ ds }}}}}}}}')"
        for kind in ("INNER", "LEFT", "RIGHT", "FULL")
    ),
]


def random_query(chance, depth):
    if depth == 0:
        if chance.random() < 0.2:
            return "SELECT who, n FROM lookup"
        return f"SELECT who, n FROM batched_events WHERE {chance.choice(WINDOWS)}"
    return chance.choice(SHAPES).format(random_query(chance, depth - 1), random_query(chance, depth - 1))


def require_batches_to_agree(project, seed, count):
    """`project` is a Shop. Days 3 and 4 have no rows."""
    chance = random.Random(seed)
    project.write("schemas/batched_events.json", json.dumps(DESCRIPTOR))
    lines = [
        f"2024-03-0{day} 09:00:00\t{chance.choice(['ann', 'bob', 'cy'])}\t{chance.randint(1, 9)}"
        for day in (1, 2, 5)
        for _ in range(chance.randint(2, 6))
    ]
    project.load("batched_events", lines)
    project.task("lookup", LOOKUP)
    project.run()
    for number in range(count):
        first = random_query(chance, chance.randint(1, 2))
        sql = f"WITH first_part AS ({first}) " + chance.choice(SHAPES).format(
            "SELECT who, n FROM first_part", random_query(chance, 0)
        )
        project.task(f"together{number}", sql, every="day", warn={"not_null": ["who"], "unique": ["who"]})
        project.task(f"alone{number}", sql, every="day", warn={"not_null": ["who"], "unique": ["who"]})
    days = {"start": "2024-03-01", "end": "2024-03-05"}
    results = compute_batch.BatchComputation.results
    batched = []

    def noting(computation):
        found = results(computation)
        batched.append(len(found))
        return found

    with mock.patch.object(compute_batch.BatchComputation, "results", noting):
        project.run(*(f"together{number}" for number in range(count)), **days)
    with mock.patch.object(batches, "MOST_PERIODS", 1):
        project.run(*(f"alone{number}" for number in range(count)), **days)
    with closing(Workspace(project.root)) as workspace:
        tasks = workspace.project().tasks
        period = next(iter(workspace.ledger.steps("alone0")))
        batchable = [n for n in range(count) if not batches.why_not_batched(tasks[f"together{n}"], period)]
        # No batch may have failed, and been made up for one period at a time.
        assert batched == [5] * len(batchable)
        assert len(batchable) > count * 0.7
        for number in batchable:
            names = (f"alone{number}", f"together{number}")
            alone, together = (project.rows(f"SELECT ds, who, n FROM {name}") for name in names)
            assert not compare(alone.copy, together.copy), tasks[names[0]].producer.rendered.text
            warnings = [
                {day: each.warnings for day, each in workspace.ledger.steps(name).items()} for name in names
            ]
            assert warnings[0] == warnings[1]
