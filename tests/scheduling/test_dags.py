"""The DAGs as Airflow parses them, and the periods that its timetables give."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime
from itertools import pairwise

import psutil
import pytest

from honeyhouse import UsageError
from honeyhouse.airflow.local import LocalAirflow
from honeyhouse.periods import utc_now
from tests.support.listeners import webhook
from tests.support.projects import event, run_sql
from tests.support.scheduling import fire, in_airflow

DAILY = "SELECT count(*) AS n FROM events WHERE ds = '{{ ds }}'"


def test_dags_follow_folders_and_schedules_and_parsing_again_is_light(shop):
    shop.source(partition="hour", inbox="in/*")
    shop.task("hours", DAILY + " AND hr = '{{ hr }}'", folder="a")
    shop.task("typo", "SELEC '{{ hr }}'", folder="a")
    shop.task(
        "days",
        "SELECT sum(n) AS n FROM hours WHERE ds = '{{ ds }}'",
        folder="a",
        owner="ann",
        retries=5,
        description="Sums.",
    )
    shop.task("total", "SELECT sum(n) AS n FROM days", folder="a")
    shop.task("never", DAILY, folder="a", schedule="0 0 30 2 *")
    shop.task("night", DAILY, folder="b c/d", schedule="30 2 * * *")
    shop.configure(tables={"ods.orders": {"every": "day", "partition": {"dt": "yyyyMMdd"}}})
    shop.task("sold", "SELECT count(*) AS n FROM ods.orders WHERE dt = '{{ ds_nodash }}'", folder="out")
    shop.task("ping", "SELECT * FROM pong", folder="loop")
    shop.task("pong", "SELECT * FROM ping", folder="loop")
    # Names that Airflow refuses for an asset, or that come to the same id, or to one that is too long.
    shop.task("context", "SELECT 1 AS n", folder="odd./x")
    for name in ("copy (1)", "copy [1]", "n" * 250):
        shop.task(name, "SELECT 1 AS n", folder="odd./x")
    code = """
assert len(dags.pop("honeyhouse_odd.x_daily").tasks) == 4
graph = {name: {t.task_id: sorted(t.upstream_task_ids) for t in dag.tasks} for name, dag in dags.items()}
assert "broken" in dags["honeyhouse_a_hourly"].tags - dags["honeyhouse_out_daily"].tags
days, total = (dags["honeyhouse_a_daily"].task_dict[name] for name in ("a.days", "a.total"))
assert (days.retries, total.retries, days.doc_md.startswith("Sums.")) == (5, 2, True)
assert "shop_a_daily" in build_dags(".", prefix="shop")
found = graph, days.owner, "sqlglot" in sys.modules
"""
    graph = {
        "honeyhouse_a_hourly": {"a.hours": [], "a.typo": []},
        "honeyhouse_a_daily": {"a.days": [], "a.total": ["a.days"], "a.never": []},
        "honeyhouse_b_c.d_30_2_x_x_x": {"b_c.d.night": []},
        "honeyhouse_loop_daily": {"loop.ping": [], "loop.pong": []},
        "honeyhouse_out_daily": {"out.sold": []},
        "honeyhouse_intake": {"load.events": [], "repair": ["load.events"], "loaded": ["load.events"]},
        "honeyhouse_housekeeping": {"expire": []},
        "honeyhouse_jobs": {"work": []},
    }
    assert in_airflow(shop, code) == [graph, "ann", True]
    assert in_airflow(shop, code) == [graph, "ann", False]
    assert [each.name for each in (shop.root / "var").iterdir()] == ["cache"]


def test_what_comes_of_each_kind_of_try(shop):
    shop.task("fine", "SELECT 1 AS n")
    shop.task("checked", "SELECT 1 AS n", checks={"min_rows": 2})
    shop.task("paused", "SELECT 1 AS n", folder="other", every="day")
    shop.task("reader", "SELECT n FROM paused WHERE ds = '{{ ds }}'")
    code = """
import os, socket, sqlite3
from datetime import UTC, datetime
from types import SimpleNamespace as Just
def raised(name, kind="manual", started=None, **form):
    dag, (since, at) = dags["honeyhouse_tasks_daily"], (datetime(2024, 3, d, tzinfo=UTC) for d in (1, 2))
    run = Just(run_type=kind, conf=form, data_interval_start=since, data_interval_end=at, start_date=started)
    try:
        dag.task_dict[f"tasks.{name}"].execute(dict(dag=dag, params=form, dag_run=run, ti=Just(try_number=1, max_tries=2)))
    except Exception as error:
        return f"{type(error).__name__} {error}"
def built():
    return sqlite3.connect("var/honeyhouse.db").execute("SELECT built_at FROM hh_steps WHERE node = 'fine'").fetchall()
found = [raised("fine"), raised("checked"), raised("fine", "backfill", vars={"a": 1})]
first = built()
assert raised("fine", "backfill") is None and built() == first
assert raised("fine", "backfill", force=True) is None and built() > first
found += [raised("reader", "scheduled"), raised("reader", "scheduled", datetime(2024, 3, 2, tzinfo=UTC))]
with socket.socket() as deaf:
    deaf.bind(("127.0.0.1", 0))
    os.environ["HONEYHOUSE_DATABASE"] = f"mysql://root@127.0.0.1:{deaf.getsockname()[1]}/bi"
    found.append(raised("fine"))
dags = build_dags(".", connections={"databse": "bi"})
found.append(raised("fine"))
"""
    fine, checked, with_vars, waiting, tired, unreachable, misspelt = in_airflow(shop, code)
    assert fine is None
    assert checked.startswith("AirflowFailException")
    assert with_vars.startswith('AirflowFailException a backfill takes no "vars"')
    assert waiting.startswith("AirflowRescheduleException")
    assert tired.startswith("AirflowFailException reader gave up waiting for paused 2024-03-01")
    assert unreachable.startswith("TransientError")
    assert misspelt.endswith('Did you mean "database"?')
    # Each of these is an incident.
    failed = shop.sql("SELECT node, period FROM hh_steps WHERE error IS NOT NULL ORDER BY node")
    assert failed == [("checked", ""), ("reader", "2024-03-01")]


def test_connections_become_settings(shop):
    code = """
import os
from pathlib import Path
from honeyhouse.airflow.deployment import Deployment
from honeyhouse.engines.hive.address import Address
os.environ |= {
    "AIRFLOW_CONN_PLAIN": "hiveserver2://etl:p%40ss@hive:10009/bi?auth_mechanism=PLAIN&run_set_variable_statements=false",
    "AIRFLOW_CONN_KDC": "hiveserver2://hive/bi?auth_mechanism=Kerberos&kerberos_service_name=hs2&tez.queue.name=etl",
    "AIRFLOW_CONN_CLI": "hive-cli://hive/bi?principal=hs2%2F_HOST%40CORP.EXAMPLE&use_beeline=true&proxy_user=&high_availability=false",
    "AIRFLOW_CONN_FILES": "webhdfs://etl@namenode:9870/warehouse?use_ssl=True",
    "AIRFLOW_CONN_MAIL": "smtp://bot:secret@mail:587",
}
found = []
for engine in ("plain", "kdc", "cli"):
    opened = Deployment(Path.cwd(), None, {"engine": engine, "storage": "files", "smtp": "mail"}, Path.cwd()).open()
    at = Address.parse(opened.target.engine)
    found.append([str(at), at.password, at.auth, at.service, at.settings])
found += [opened.target.storage, opened.settings.notify.smtp]
"""
    assert in_airflow(shop, code) == [
        ["hive:10009", "p@ss", "LDAP", "hive", {}],
        ["hive:10000", None, "KERBEROS", "hs2", {"tez.queue.name": "etl"}],
        ["hive:10000", None, "KERBEROS", "hs2", {}],
        "webhdfs://etl@namenode:9870/warehouse?use_https=true",
        "smtp://bot:secret@mail:587/",
    ]


def test_connections_with_the_providers_extras_reach_mysql_over_tls_and_postgresql(shop, database_server):
    mysql = database_server("mysql")
    tls = {"ca": "ca.pem", "cert": "client-cert.pem", "key": "client-key.pem"}
    tls = {key: str(mysql.data / name) for key, name in tls.items()}
    extras = {"charset": "utf8", "cursor": "sscursor", "client": "mysqlclient", "local_infile": False}
    mysql.new_database("extras")
    with mysql.connect() as connection:
        connection.cursor().execute("CREATE USER certified REQUIRE X509")
        connection.cursor().execute("GRANT ALL ON extras.* TO certified")
    own = {
        "conn_type": "mysql",
        "host": "127.0.0.1",
        "port": mysql.port,
        "login": "certified",
        "schema": "extras",
    }
    tools = database_server("postgresql").new_database()
    connections = {
        "AIRFLOW_CONN_OBJECT": json.dumps(own | {"extra": extras | {"ssl": tls}}),
        "AIRFLOW_CONN_TEXT": json.dumps(own | {"extra": {"ssl": json.dumps(tls)}}),
        "AIRFLOW_CONN_TOOLS": f"{tools}?sslmode=disable&cursor=dictcursor",
    }
    shop.task("t", "SELECT 1 AS one", publish=True)
    code = f"""
import os
from pathlib import Path
from honeyhouse.airflow.deployment import Deployment
from honeyhouse.planning.request import RunRequest
os.environ |= {connections}
found = []
for database in ("object", "text"):
    opened = Deployment(Path.cwd(), None, {{"database": database, "publish_to": "tools"}}, Path.cwd()).open()
    found += map(str, opened.run(opened.project(), RunRequest()).errors)
"""
    assert in_airflow(shop, code) == []
    assert run_sql(tools, "SELECT * FROM t") == [(1,)]


def test_the_chores_expire_and_alert(shop):
    shop.source(quiet_after="0s")
    shop.load("events", [event("2024-03-01"), event(f"{utc_now():%Y-%m-%d} 00:00:00")])
    code = """
from types import SimpleNamespace as Just
for dag, task in (("housekeeping", "expire"), ("alerts", "alerts")):
    dag = dags[f"honeyhouse_{dag}"]
    dag.task_dict[task].execute(dict(dag=dag, params=dag.params.dump(), dag_run=Just(run_type="manual", conf={})))
found = None
"""
    with webhook() as hook:
        shop.configure(retention={"events": "30d"}, notify={"webhook": hook.url})
        in_airflow(shop, code)
        assert [(each["status"], each["subject"]) for each in hook.received] == [("firing", "events")]
    assert shop.rows("SELECT count(*), max(ds = '2024-03-01') FROM events") == [(1, False)]


def test_what_a_killed_airflow_left_is_ended_by_the_next_and_no_other_process_is(shop):
    record, started = shop.write("var/airflow/services", ""), []
    with ExitStack() as stack:
        # The second has an id that was another's, and the third belongs to another project.
        for name, folder, shift in (("a", record.parent, 0), ("b", record.parent, 9), ("c", shop.root, 0)):
            each = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, cwd=folder)
            )
            created = psutil.Process(each.pid).create_time() - shift
            record.write_text(f"{record.read_text()}{name} {each.pid} {created}\n")
            started.append(each)
        taken = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        with pytest.raises(UsageError, match="--port"):
            stack.enter_context(LocalAirflow(shop.root, "local", taken.getsockname()[1]).running())
        assert [each.poll() for each in started] == [-signal.SIGTERM, None, None]


@pytest.mark.timeout(600)
def test_daylight_saving(shop):
    # The field report schedule-daylight-saving.
    shop.configure(timezone="America/New_York")
    shop.source(partition="hour")
    shop.task("daily", DAILY, schedule="30 2 * * *")
    code = """
import pendulum
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction
timetable, found = coerce_to_core_timetable(dags["honeyhouse_tasks_30_2_x_x_x"].timetable), []
for start in ("2024-03-09", "2024-11-02"):
    last, limits = None, TimeRestriction(pendulum.parse(start), None, True)
    for _ in range(2):
        last = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=limits).data_interval
        found.append([each.in_timezone("UTC").naive().isoformat() for each in last])
"""
    intervals = in_airflow(shop, code)
    assert [a[1] == b[0] for a, b in pairwise(intervals)] == [True, False, True]
    times = (
        ["03-10T06:30", "03-10T07:30", "03-11T04:30"],
        ["11-03T05:30", "11-03T06:30", "11-04T04:30", "11-04T05:30"],
    )
    built = []
    for loaded, runs in zip(times, (intervals[:2], intervals[2:]), strict=True):
        shop.load("events", [event(f"2024-{each}:00Z") for each in loaded])
        for since, at in runs:
            turn = fire(shop, "daily", at, since=since)
            assert turn.waits == []
            built += [
                datetime.fromisoformat(each.partition[3:]).strftime("%m-%d")
                for each in turn.own.built + turn.earlier.built
            ]
    assert sorted(built) == ["03-09", "03-10", "03-11", "11-02", "11-03"]
    assert shop.rows("SELECT n FROM daily WHERE ds IN ('2024-03-10', '2024-11-03') ORDER BY ds") == [
        (2,),
        (3,),
    ]
