"""Servers as production has them: strict, behind TLS, busy or frozen."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
import trustme

from honeyhouse import EngineError, ProjectError, PublishError, TransientError
from honeyhouse.publish.destinations import protocol
from honeyhouse.state.database import Database
from tests.support.projects import connect, run_sql

PRIMARY_KEY = {"mysql": "sql_require_primary_key", "mariadb": "innodb_force_primary_key"}


@pytest.mark.parametrize("flavour", PRIMARY_KEY)
def test_a_server_that_demands_primary_keys(shop, database_server, flavour):
    server = database_server(flavour)
    tools = server.new_database()
    shop.use_database(server.new_database())
    shop.task("older", "SELECT 1 AS n", publish=True)
    shop.run()
    with server.switched_on(PRIMARY_KEY[flavour]):
        shop.task("older", "SELECT 1 AS n, 2 AS added", publish=True)
        shop.task("t", "SELECT 'a' AS word UNION ALL SELECT 'a'", publish=True)
        shop.configure(targets={"local": {"database": shop.database, "publish_to": tools}})
        shop.run()
        for url in (shop.database, tools):
            assert run_sql(url, "SELECT * FROM older") == [(1, 2)]
            assert run_sql(url, "SELECT * FROM t") == [("a",), ("a",)]
        shop.use_database(server.new_database())
        assert shop.run() == ["older", "t"]


@pytest.mark.parametrize("flavour", ["mariadb", "mysql"])
def test_250_texts_arrive_unless_the_server_has_no_room_for_their_row(shop, database_server, flavour):
    def publish(length):
        shop.task(
            "t", "SELECT " + ", ".join(f"repeat('x', {length}) AS c{n}" for n in range(250)), publish=True
        )
        shop.run()

    shop.use_database(database_server(flavour).new_database())
    # A text of over 40 bytes can be kept outside its row.
    for length in (20, 100):
        publish(length)
        assert shop.sql("SELECT * FROM t") == [("x" * length,) * 250]
    with pytest.raises(PublishError, match=r"a row is too wide.*Publish fewer columns"):
        publish(36)
    assert shop.sql("SELECT length(c249) FROM t") == [(100,)]


def cipher(url):
    with closing(Database(url)) as database:
        return database.rows(sa.text("SHOW SESSION STATUS LIKE 'Ssl_cipher'"))[0][1]


def test_each_ssl_mode(database_server):
    server = database_server("mysql")
    url = server.new_database()
    authority = server.data / "ca.pem"
    assert not cipher(f"{url}?ssl-mode=DISABLED")
    with server.switched_on("require_secure_transport"):
        for options in ("ssl-mode=REQUIRED", "ssl_mode=required", f"ssl-mode=VERIFY_CA&ssl-ca={authority}"):
            assert cipher(f"{url}?{options}")
        # As released.
        assert cipher(f"{url}?ssl_ca={authority}&ssl_check_hostname=false")
        for options, message in {
            "ssl-mode=DISABLED": "insecure transport",
            "ssl-mode=VERIFY_CA": "certificate verify failed",
            f"ssl-mode=VERIFY_IDENTITY&ssl-ca={authority}": "not valid for '127.0.0.1'",
            "ssl_ca=missing.pem": "cannot be read",
        }.items():
            with pytest.raises(EngineError, match=message):
                cipher(f"{url}?{options}")
    with pytest.raises(EngineError, match="Turn TLS on in the server"):
        cipher(f"{database_server('mariadb').new_database()}?ssl-mode=REQUIRED")


def test_postgresql_s_certificate_is_checked(shop, database_server):
    server = database_server("postgresql")
    url = f"{server.new_database()}?sslmode=verify-full&sslrootcert={shop.root}/ca.pem"
    shop.configure(targets={"local": {"publish_to": url}})
    shop.task("t", "SELECT 1 AS n", publish=True)
    shop.write("ca.pem", trustme.CA().cert_pem.bytes())
    with pytest.raises(EngineError, match="certificate verify failed"):
        shop.run()
    shop.write("ca.pem", server.authority.cert_pem.bytes())
    shop.run()
    assert run_sql(url, "SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("useSSL=true", r"write \?ssl-mode=REQUIRED"),
        ("ssl-mode=REQUIRE", 'Did you mean "REQUIRED"'),
        ("read_timout=5", 'Did you mean "read_timeout"'),
        ("read_timeout=5s", "not a number of seconds"),
        ("ssl-mode=VERIFY_CA&ssl-ca=missing.pem", "cannot be read"),
        ("local_infile=maybe", "wrong value.*maybe"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ProjectError, match=message):
        Database(f"mysql://bi@127.0.0.1:1/bi?{options}")


@pytest.mark.timeout(100)
@pytest.mark.parametrize(("flavour", "sleep"), [("mariadb", "sleep"), ("postgresql", "pg_sleep")])
def test_a_frozen_server_is_given_up_on_and_a_slow_statement_is_not(database_server, flavour, sleep):
    server = database_server(flavour)
    url = server.new_database()
    with closing(Database(f"{url}?connect_timeout=2")) as database:
        database.rows(sa.text(f"SELECT {sleep}(2.5)"))
        with server.frozen(), pytest.raises(TransientError, match="did not answer in time"):
            database.rows(sa.select(1))
        assert database.rows(sa.select(1)) == [(1,)]
    with (
        closing(Database(f"{url}?read_timeout=1")) as database,
        pytest.raises(TransientError, match="did not answer in time"),
        database.connect() as connection,
        server.frozen(),
    ):
        connection.execute(sa.select(1))


@pytest.mark.parametrize("flavour", ["mariadb", "mysql", "postgresql"])
def test_an_open_transaction_delays_a_change_of_columns_and_not_the_readers(
    shop, database_server, monkeypatch, flavour
):
    monkeypatch.setattr(protocol, "_ALTER_TRIES", 1)
    url = database_server(flavour).new_database()
    shop.configure(targets={"local": {"publish_to": url}})
    shop.task("t", "SELECT 1 AS n", publish=True)
    shop.run()
    with connect(url) as analyst, ThreadPoolExecutor() as pool:
        analyst.execute(sa.text("SELECT * FROM t"))
        for columns in ("1 AS n, 2 AS added", "3 AS other"):
            shop.task("t", f"SELECT {columns}", publish=True)
            run = pool.submit(shop.run)
            while not run.done():
                assert run_sql(url, "SELECT * FROM t") == [(1,)]
                time.sleep(0.1)
            with pytest.raises(TransientError, match="another session's transaction has it open"):
                run.result()
    assert shop.run() == []
    assert run_sql(url, "SELECT * FROM t") == [(3,)]
