"""Wrong passwords, errors and a server that dies.

This Hive logs users in through OpenLDAP, is in strict mode, guards some settings, and is not in UTC.
"""

import json
import socket
import subprocess
from contextlib import ExitStack
from datetime import datetime
from urllib.parse import quote

import fsspec
import pytest
from TCLIService import TCLIService

from honeyhouse.engines.hive.servers import Server, hive_of_version
from honeyhouse.errors import EngineError, SqlError, TransientError
from honeyhouse.hiveql.tables import Table
from tests.cluster import servers
from tests.descriptors.test_rows import one
from tests.engines.contract import columns, opened, rows, upload
from tests.support import free_port, program, wait_for

PASSWORD = "p@ss/w%rd"
PEOPLE = "dc=example,dc=com"


def start_ldap(stack, folder):
    (folder / "data").mkdir()
    settings = [
        "include /etc/ldap/schema/core.schema",
        "moduleload back_mdb",
        "database mdb",
        f"suffix {PEOPLE}",
    ]
    settings += [f"directory {folder}/data", f"rootdn uid=etl,{PEOPLE}", f"rootpw {PASSWORD}"]
    (folder / "slapd.conf").write_text("\n".join(settings) + "\n")
    port = free_port()
    command = [program("slapd"), "-d", "0", "-f", folder / "slapd.conf", "-h", f"ldap://127.0.0.1:{port}"]
    server = servers.Process(command, folder / "ldap.log", port)
    stack.callback(server.stop)
    return f"ldap://127.0.0.1:{server.wait().port}"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, hdfs):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        settings = {
            "hive.server2.authentication": "LDAP",
            "hive.server2.authentication.ldap.url": start_ldap(stack, tmp_path_factory.mktemp("ldap")),
            "hive.server2.authentication.ldap.baseDN": PEOPLE,
            "hive.mapred.mode": "strict",
            "hive.conf.restricted.list": "hive.stats.autogather,tez.queue.name",
        }
        patch.setenv("JAVA_TOOL_OPTIONS", "-Duser.timezone=America/New_York")
        yield servers.start_hive(stack, tmp_path_factory.mktemp("guarded"), hdfs[0], settings)


@pytest.fixture
def project(shop, guarded, new_target, monkeypatch):
    target = new_target(guarded.port)
    shop.configure(
        targets={"local": target | {"engine": target["engine"].replace("test@", "etl:${HIVE_PASSWORD}@")}}
    )
    monkeypatch.setenv("HIVE_PASSWORD", PASSWORD)
    return shop


@pytest.fixture
def target_on_hive(hive_port, new_target):
    return new_target(hive_port)


def only_message(done):
    [message] = [line for line in done.stderr.splitlines() if line.startswith("sql/")]
    assert "org.apache" not in done.stderr
    assert "\tat " not in done.stderr
    return message


def test_an_unreachable_server(shop):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        shop.configure(targets={"local": {"engine": f"hive://etl:secret@{address}/bi"}})
        shop.task("t", "SELECT 1 AS n")
        done = shop.cli("run", code=1)
        shop.cli("check")
    assert only_message(done).startswith(f"sql/tasks/t.sql: Hive at {address} cannot be reached")
    assert "secret" not in done.stderr


def test_a_wrong_password(project):
    project.task("t", "SELECT 1 AS n")
    done = project.cli("run", code=1, HIVE_PASSWORD="a guess")
    assert 'refused the login of "etl"' in only_message(done)
    assert "guess" not in done.stderr


def test_strict_mode_refuses_neither_a_load_nor_an_order(project):
    project.write("schemas/hits.json", json.dumps(one("csv", "page")))
    project.warehouse.load("hits", project.write("hits.csv", "page\n/b\n/a\n"), date="2024-03-01")
    assert [tuple(row) for row in project.rows("SELECT page FROM hits ORDER BY page")] == [("/a",), ("/b",)]


def test_hives_explanation_is_kept_whole(target_on_hive):
    with opened(target_on_hive) as engine:
        engine._session.run("SET hive.mapred.mode=strict")
        t = upload(engine, columns(n="int"), (1,)).table
        with pytest.raises(SqlError, match=r"statement: Order by-s without limit are disabled .* near token"):
            rows(engine, "SELECT n FROM t ORDER BY n", t=t)


def test_a_setting_that_the_server_guards(project, guarded):
    engine = f"hive://etl:{quote(PASSWORD, safe='')}@127.0.0.1:{guarded.port}/bi"
    done = project.cli("query", "SELECT 1", code=1, HONEYHOUSE_ENGINE=f"{engine}?tez.queue.name=etl")
    assert "does not let a session set tez.queue.name" in done.stderr


def test_no_other_database_is_used(target_on_hive, monkeypatch):
    sent = []
    execute = TCLIService.Client.ExecuteStatement

    def noting(client, request):
        sent.append(request.statement)
        return execute(client, request)

    monkeypatch.setattr(TCLIService.Client, "ExecuteStatement", noting)
    with opened(target_on_hive) as engine:
        rows(engine, "SELECT 1 AS n")
    database = target_on_hive["engine"].rpartition("/")[2]
    assert {statement for statement in sent if statement.startswith("USE")} == {f"USE `{database}`"}


@pytest.mark.parametrize("scheme", ["hive", "hive+http", "hive+https"])
def test_a_frozen_server(scheme, tmp_path, monkeypatch):
    monkeypatch.setattr("honeyhouse.engines.hive.address.LOGIN_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        target = {"engine": f"{scheme}://127.0.0.1:{frozen.getsockname()[1]}/bi", "storage": str(tmp_path)}
        with opened(target) as engine, pytest.raises(TransientError, match=r"cannot be reached: .*timed out"):
            rows(engine, "SELECT 1 AS n")


def test_an_old_hive_is_told_which_versions_work():
    assert hive_of_version("3.1.3000.7.1.9.0-387", "hive:10000") is Server.HIVE_3
    for version in ("1.1.0-cdh5.16.2", "2.3.10", "3.0.0"):
        with pytest.raises(EngineError, match=rf"is Hive {version}, which is too old.*Hive 3\.1, Hive 4"):
            hive_of_version(version, "hive:10000")


def test_an_error_on_the_server(shop, target, server):
    shop.configure(targets={"local": target})
    shop.task("t", "SELECT regexp_extract(s, 'a', 3) AS n FROM (SELECT explode(array('a')) AS s) t")
    message = only_message(shop.cli("run", code=1))
    assert message.startswith(f"sql/tasks/t.sql: {server.title()} ")
    assert "group" in message


def test_a_killed_server_leaves_the_previous_partition_and_the_next_run_finishes(project, guarded):
    # That night has no 02:30 in the server's zone.
    project.task("t", "SELECT 1 AS n, CAST('2024-03-10 02:30:00' AS timestamp) AS at", publish=True)
    project.run()
    project.task(
        "t",
        "SELECT max(md5(repeat(c, 9999))) AS n FROM (SELECT explode(split(repeat('a,', 999999), ',')) AS c) x",
    )
    logged = guarded.log.stat().st_size
    with subprocess.Popen(project.command("run"), stderr=subprocess.PIPE, text=True) as run:
        wait_for(
            lambda: b"Starting to run new task" in guarded.log.read_bytes()[logged:],
            what="the statement's start",
        )
        guarded.stop()
        assert "sql/tasks/t.sql: the connection to Hive" in run.communicate()[1]
    assert run.returncode == 1
    guarded.start()
    guarded.wait()
    assert [tuple(row) for row in project.rows("SELECT * FROM t")] == [(1, datetime(2024, 3, 10, 2, 30))]
    project.task("t", "SELECT 2 AS n")
    assert project.run() == ["t"]
    assert [tuple(row) for row in project.rows("SELECT * FROM t")] == [(2,)]


def test_a_session_that_the_server_ended_is_opened_again(target):
    with opened(target) as engine:
        staged = upload(engine, columns(n="int"), (1,)).table
        assert rows(engine, "SELECT n FROM t", t=staged) == [(1,)]
        engine._session._connection.close()
        assert rows(engine, "SELECT n FROM t", t=staged) == [(1,)]


def test_a_replaced_partition_is_kept_for_its_readers_and_then_removed(target, monkeypatch):
    files, root = fsspec.core.url_to_fs(target["storage"])
    table = Table("t", columns(n="int"))
    with opened(target) as engine:
        for n in (1, 2):
            engine.commit(table, "", upload(engine, table.columns, (n,)))
    for seconds, versions in ((3600, 2), (-1, 1)):
        monkeypatch.setattr("honeyhouse.engines.hive.storage.RETIRED_SECONDS", seconds)
        with opened(target) as engine:
            upload(engine, table.columns)
            assert len(files.ls(f"{root}/tables/t")) == versions
            assert rows(engine, "SELECT n FROM t", [""], t=table) == [(2,)]


def test_storage_that_the_server_does_not_see(shop, target, hdfs):
    shop.configure(targets={"local": target | {"engine": f"{target['engine']}?location={hdfs[0]}/elsewhere"}})
    shop.task("t", "SELECT 1 AS n")
    assert "Both must see the same files" in only_message(shop.cli("run", code=1))
