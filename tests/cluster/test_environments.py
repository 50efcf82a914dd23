"""An environment, its takeover and a rename, on each server."""

from contextlib import closing
from urllib.parse import urlsplit

from tests.cluster.servers import raw_cursor
from tests.support.environments import DAILY, DAYS, OWN_DAY, TWICE, of_days, reuse, run_in, values
from tests.support.projects import event


def test_a_change_is_tried_taken_over_and_renamed(shop, target):
    url = urlsplit(target["engine"])

    def on_the_server(statement):
        with closing(raw_cursor(url.port)) as cursor:
            cursor.execute(statement)
            return sorted(row[-1] if len(row) == 1 else row[1] for row in cursor.fetchall())

    database = url.path.strip("/")
    shop.configure(targets={"local": target})
    shop.source()
    shop.task("daily", DAILY)
    shop.task("twice", TWICE)
    shop.write("metrics/sums.yaml", "table: daily\nmeasures: {total: sum(n)}")
    shop.load("events", [event(day, n=n) for n, day in enumerate(DAYS[:2], 1)])
    shop.run()

    edited = f"SELECT sum(n) * 10 AS n, 1 AS one FROM events {OWN_DAY}"
    shop.task("daily", edited)
    assert run_in(shop, date=DAYS[1]) == of_days("daily", "twice", days=DAYS[1:2])
    assert values(shop, "daily", "dev", "n + coalesce(one, 0)") == [1, 21]
    assert shop.json("--env", "dev", "metrics", "sums") == [{"total": 21}]
    assert on_the_server(f"SHOW TABLES IN {database}") == ["daily", "events", "twice"]
    assert on_the_server(f"SHOW TABLES IN {database}_hh_env_dev") == ["daily", "twice"]
    assert reuse(shop, date=DAYS[1]) == dict.fromkeys(of_days("daily", "twice", days=DAYS[1:2]), True)
    shop.cli("env", "drop", "dev")
    assert f"{database}_hh_env_dev" not in on_the_server("SHOW DATABASES")
    assert values(shop, "twice") == [2, 40]

    (shop.root / "sql/tasks/daily.sql").unlink()
    shop.task(
        "sums", edited.replace("AS n", "AS total"), renamed_from="daily", renamed_columns={"n": "total"}
    )
    assert shop.run("sums", date=DAYS[1]) == []
    assert values(shop, "sums", column="total") == [1, 20]
    assert on_the_server(f"SHOW TABLES IN {database}") == ["events", "sums", "twice"]
