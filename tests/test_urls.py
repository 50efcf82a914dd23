"""The URLs of databases, storages and servers, as people type them."""

import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import sqlalchemy as sa

from honeyhouse.engines.hive.address import Address
from honeyhouse.errors import EngineError, ProjectError
from honeyhouse.monitoring.mail import mail_server
from honeyhouse.settings import expand
from honeyhouse.state.database import Database
from honeyhouse.storage import open_volume
from tests.support.projects import run_sql

pytestmark = pytest.mark.slow
READERS = {"hive": Address.parse, "webhdfs": open_volume, "s3": open_volume, "smtp": mail_server}


@pytest.fixture(autouse=True)
def own_s3_endpoint(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@contextmanager
def web_server(status):
    """One that is no storage, and answers every request with a page."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"<html></html>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.mark.parametrize("scheme", READERS)
@pytest.mark.parametrize("password", ["a/s3cret", "a?s3cret", "12#s3cret", "P@s3cret#1", "a[s3cret"])
def test_a_password_that_would_be_misread_is_refused_and_not_shown(scheme, password, monkeypatch):
    with pytest.raises(ProjectError, match="percent-encode") as caught:
        READERS[scheme](f"{scheme}://etl:{password}@127.0.0.1/bi")
    assert "s3cret" not in str(caught.value)
    monkeypatch.setenv("PASSWORD", password)
    READERS[scheme](expand(scheme + "://etl:${PASSWORD}@127.0.0.1/bi"))


def test_an_at_sign_after_the_host_is_no_password():
    for login in ("", "etl@", "etl:pw@"):
        address = Address.parse(f"hive://{login}127.0.0.1:10000/bi?location=abfs://files@account/bi")
        assert (address.host, address.location) == ("127.0.0.1", "abfs://files@account/bi")
    assert open_volume("webhdfs://127.0.0.1:1,127.0.0.1:2/user/etl@CORP").root == "/user/etl@CORP"


@pytest.mark.parametrize("password", ["a@s3cret/b", "a/b@s3cret", "a@s3cret?b"])
def test_a_database_s_password_is_never_taken_for_its_host(password):
    with pytest.raises(ProjectError, match="percent-encode") as caught:
        Database(f"mysql://bi:{password}@127.0.0.1/bi")
    assert "s3cret" not in str(caught.value)


def test_mysql_takes_a_password_as_it_is_typed(database_server):
    url = database_server("mariadb").new_database("typed")
    for user, password in {"at": "P@ss:w@rd", "at@azure": "a/b?c#d", "chinese": "蜂蜜"}.items():
        run_sql(url, f"GRANT ALL ON typed.* TO '{user}'@localhost IDENTIFIED BY '{password}'")
        with closing(Database(url.replace("root", f"{user}:{password}"))) as database:
            assert database.rows(sa.text("SELECT current_user()")) == [(f"{user}@localhost",)]


@pytest.mark.parametrize("status", [200, 404])
def test_a_port_that_is_not_webhdfs(status):
    with web_server(status) as port, pytest.raises(EngineError, match="NameNode's web port"):
        open_volume(f"webhdfs://127.0.0.1:{port}/bi").entries("/bi")


def test_name_nodes_may_share_a_port():
    assert open_volume("webhdfs://127.0.0.1,127.0.0.2:9870/bi").files.url.startswith("http://127.0.0.1:9870/")


def test_a_doubled_slash_in_an_s3_folder():
    assert open_volume("s3://key:secret@bucket//bi//tables/").root == "bucket/bi/tables"


def test_an_s3_endpoint_that_lacks_its_http():
    with web_server(200) as port:
        volume = open_volume(f"s3://key:secret@bucket/bi?endpoint_url=127.0.0.1:{port}")
        with pytest.raises(EngineError, match="with http://"), volume.translate_errors():
            volume.entries(volume.root)


def test_a_user_s_name_may_be_an_email_address():
    assert mail_server("smtp://bi@example.com:s3cret@127.0.0.1:587").username == "bi@example.com"
    with pytest.raises(ProjectError, match="percent-encode"):
        mail_server("smtp://bi@example.com:a/s3cret@127.0.0.1:587")
