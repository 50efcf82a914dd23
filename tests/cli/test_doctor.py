"""`honeyhouse doctor`, against real servers."""

import json

import pytest

from tests.support import free_port
from tests.support.collecting import redis_server
from tests.support.listeners import mail_server, webhook
from tests.support.projects import run_sql

pytestmark = pytest.mark.slow


def doctor(shop, *options, code):
    done = shop.cli("doctor", *options, "--format", "json", code=code)
    assert "s3cret" not in done.stdout + done.stderr
    return {each["part"]: f"{each['status']} {each['about']}" for each in json.loads(done.stdout)}


def test_a_sound_target_passes_and_nothing_is_left_behind(shop, database_server, tmp_path):
    database = database_server("mariadb").new_database()
    tools = database_server("postgresql").new_database()
    with webhook() as hook, mail_server() as box, redis_server(tmp_path) as redis:
        shop.configure(
            targets={"local": {"database": database, "publish_to": tools, "redis": redis.url}},
            connections={"orders": database},
            notify={"webhook": hook.url, "email": "bi@example.com", "smtp": f"smtp://127.0.0.1:{box.port}"},
        )
        found = doctor(shop, code=0)
        assert (hook.received, box.received) == ([], [])
        doctor(shop, "--send", code=0)
        assert (len(hook.received), len(box.received)) == (1, 1)
    assert (
        ", ".join(found)
        == "database, publish_to, storage, engine, connection orders, redis, smtp, webhook, email"
    )
    assert run_sql(database, "SHOW TABLES") == []
    assert run_sql(tools, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    assert [path for path in (shop.root / "var").rglob("*") if path.is_file()] == []
    shop.cli("status", "--check")


def test_each_fault_is_named_and_hides_no_other(shop, database_server):
    server = database_server("mariadb")
    database = server.new_database("guarded")
    for statement in (
        "CREATE USER reader@localhost IDENTIFIED BY 's3cret'",
        "GRANT SELECT, CREATE, DROP, INDEX, INSERT ON guarded.* TO reader@localhost",
    ):
        run_sql(database, statement)
    tools = database_server("postgresql").new_database()
    run_sql(tools, "REVOKE CREATE ON SCHEMA public FROM pg_database_owner")
    shop.write("a file", "")
    closed = f"127.0.0.1:{free_port()}"
    with mail_server() as box:
        shop.configure(
            targets={
                "local": {
                    "database": database.replace("root", "reader:s3cret"),
                    "publish_to": tools,
                    "storage": "a file",
                    "redis": "redis://:${UNSET}@127.0.0.1",
                    "hbase": closed,
                }
            },
            connections={
                "orders": database.replace("root", "reader:not-s3cret"),
                "old": "sqlite:///missing.db",
            },
            notify={
                "webhook": f"http://{closed}/s3cret",
                "email": ["bi@example.com", "gone@example.com"],
                "smtp": f"smtp://127.0.0.1:{box.port}",
            },
        )
        found = doctor(shop, "--send", code=1)
    for part, words in {
        "database": "cannot rename a table",
        "publish_to": "permission denied for schema public",
        "storage": "Not a directory",
        "engine": "Not a directory",
        "connection orders": "Access denied for user 'reader'",
        "connection old": "unable to open",
        "redis": "UNSET is not set",
        "hbase": f"HBase at {closed} failed",
        "smtp": "refused mail for gone@example.com",
        "webhook": "cannot be reached",
    }.items():
        assert found[part].startswith("failed"), part
        assert words in found[part]
    assert run_sql(database, "SHOW TABLES") == []
