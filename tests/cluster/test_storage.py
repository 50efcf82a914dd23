"""The storage on real HDFS and S3: what is kept there, and what is said when they fail."""

import base64
import gzip
import socket
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote
from uuid import uuid4

import pyarrow as pa
import pytest

from honeyhouse.engines.hive.storage import Storage
from honeyhouse.errors import EngineError, ProjectError, TransientError
from honeyhouse.ingest.store import RawStore
from honeyhouse.storage import open_volume
from tests.cluster import s3, servers
from tests.engines.contract import Contract, bound, columns, opened, upload
from tests.support import free_port

SHAPE = columns(n="int")


@pytest.fixture
def s3_url(s3_server):
    return f"s3://{s3.BUCKET}/{uuid4().hex}?endpoint_url=http://127.0.0.1:{s3_server.port}"


@pytest.fixture
def hdfs_url(hdfs):
    return f"{hdfs[1]}/{uuid4().hex}"


@pytest.fixture(params=["s3", "hdfs"])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


def stage(storage, *numbers):
    folder = storage.new_folder()
    storage.write(folder, [pa.record_batch({"n": pa.array(numbers, pa.int32())})], SHAPE)
    return folder


def numbers_in(storage, folder):
    return [n for batch in storage.read(folder, SHAPE) for n in batch["n"].to_pylist()]


def keep(url, folder, content=b"one\ntwo\n"):
    (folder / "delivered").write_bytes(content)
    with closing(RawStore(url, folder)) as store:
        key = store.spool("hits", str(folder / "delivered"))
        store.keep([key])
    return key


def require_every_use_to_fail(url, folder, kind, message):
    store = RawStore(url, folder)
    uses = [
        lambda: stage(Storage(url, print), 1),
        lambda: keep(url, folder),
        lambda: store.kept("hits"),
        lambda: store.folders_with_files("raw"),
        lambda: store.open("raw/hits/any").__enter__(),
        lambda: store.remove("raw/hits/any"),
    ]
    for use in uses:
        with pytest.raises(kind, match=message):
            use()


@contextmanager
def frozen_port():
    """A port that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_raw_files_are_kept_listed_read_and_removed(url, tmp_path):
    store = RawStore(url, tmp_path)
    assert store.folders_with_files("raw") == []
    key = keep(url, tmp_path, gzip.compress(b"one\ntwo\n"))
    assert (store.kept("hits"), store.folders_with_files("raw")) == ({key}, ["hits"])
    with store.open(key) as content:
        assert list(content) == [b"one\n", b"two\n"]
    for _ in range(2):
        store.remove(key)
    assert (store.kept("hits"), store.folders_with_files("raw")) == (set(), [])


def test_a_version_is_placed_retired_and_swept(url, monkeypatch):
    storage = Storage(url, print)
    home = storage.table_folder("t", "ds=a%2Fb")
    old, new = (storage.place(stage(storage, n), home) for n in (1, 2))
    storage.retire(home, but=new)
    assert storage.versions_in_use([home]) == {home: [new]}
    assert numbers_in(storage, old) == [1]
    monkeypatch.setattr("honeyhouse.engines.hive.storage.RETIRED_SECONDS", -5)
    Storage(url, print).new_folder()
    assert (numbers_in(storage, old), numbers_in(storage, new)) == ([], [2])


def test_what_another_host_staged_is_removed_once_it_is_old(url, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("honeyhouse.engines.hive.storage.this_process", lambda: "1@elsewhere")
        other = Storage(url, print)
    folder = stage(other, 1)
    for seconds, left in ((3600, [1]), (-5, [])):
        monkeypatch.setattr("honeyhouse.engines.hive.storage.ABANDONED_SECONDS", seconds)
        Storage(url, lambda owner: None).new_folder()
        assert numbers_in(other, folder) == left


def test_a_file_that_is_too_large_for_s3_to_copy_is_placed(s3_url, monkeypatch):
    monkeypatch.setattr("honeyhouse.storage.s3.LARGEST_COPY", 0)
    storage = Storage(s3_url, print)
    assert numbers_in(storage, storage.place(stage(storage, 1, 2), storage.table_folder("t"))) == [1, 2]


def test_s3_takes_keys_from_the_url_and_names_wrong_ones(s3_url, tmp_path):
    keep(s3_url.replace("//", f"//{servers.S3_KEY}:{quote(servers.S3_SECRET, safe='')}@", 1), tmp_path)
    wrong = s3_url.replace("//", f"//{servers.S3_KEY}:guess@", 1)
    require_every_use_to_fail(wrong, tmp_path, EngineError, 'denied access to the bucket "warehouse"')


def test_a_misspelt_bucket_is_not_made(s3_url, tmp_path):
    with pytest.raises(EngineError, match='no bucket "wharehouse"'):
        keep(s3_url.replace(s3.BUCKET, "wharehouse"), tmp_path)


def test_s3_that_stops_in_the_midst_of_a_file_has_not_damaged_it(s3_url, s3_server, tmp_path, monkeypatch):
    monkeypatch.setattr("honeyhouse.storage.s3.REPLY_SECONDS", 1)
    key = keep(s3_url, tmp_path, gzip.compress(bytes(10_000_000), 0))
    with RawStore(s3_url, tmp_path).open(key) as content:
        content.read(10)
        with s3_server.frozen(), pytest.raises(TransientError, match="cannot be reached"):
            content.read()


def test_hdfs_that_is_down(tmp_path):
    url = f"webhdfs://127.0.0.1:{free_port()},127.0.0.1:{free_port()}/bi"
    require_every_use_to_fail(url, tmp_path, TransientError, "cannot be reached; .* cannot be reached")


def test_hdfs_that_is_frozen(tmp_path, monkeypatch):
    monkeypatch.setattr("honeyhouse.storage.webhdfs.REPLY_SECONDS", 0.1)
    with frozen_port() as port:
        require_every_use_to_fail(
            f"webhdfs://127.0.0.1:{port}/bi", tmp_path, TransientError, "did not answer"
        )


def test_a_name_node_that_is_down_is_passed_over(hdfs_url, tmp_path):
    key = keep(hdfs_url.replace("//", f"//etl@127.0.0.1:{free_port()},"), tmp_path)
    assert RawStore(hdfs_url, tmp_path).kept("hits") == {key}


def test_hdfs_in_safe_mode(hdfs, hive_port, new_target, tmp_path):
    target = new_target(hive_port)
    with opened(target) as engine:
        query = bound("SELECT n FROM t", t=upload(engine, SHAPE, (1,)).table)
        engine.stage(query)
        uses = [
            lambda: keep(target["storage"], tmp_path),
            lambda: upload(engine, SHAPE),
            lambda: engine.stage(query),
        ]
        servers.hdfs_admin(tmp_path, "DFSAdmin", "-fs", hdfs[0], "-safemode", "enter")
        try:
            for use in uses:
                with pytest.raises(TransientError, match="safe mode"):
                    use()
        finally:
            servers.hdfs_admin(tmp_path, "DFSAdmin", "-fs", hdfs[0], "-safemode", "leave")


@pytest.mark.parametrize("spelling", ["s{}", "{}?use_https=true"])
def test_https_is_spoken_when_it_is_asked_for(hdfs_url, tmp_path, spelling):
    with pytest.raises(EngineError, match="does not speak HTTPS"):
        keep(spelling.format(hdfs_url), tmp_path)


def test_a_password_reaches_the_gateway_as_it_is_typed(tmp_path):
    # HDFS itself takes no password, so this stands in for a gateway.
    logins = []

    class Gateway(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(base64.b64decode(self.headers["Authorization"].split()[1]))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.handle_request, daemon=True).start()
        store = RawStore(f"webhdfs://a%40b:p%40ss%2Fw%25rd@127.0.0.1:{gateway.server_port}/bi", tmp_path)
        with pytest.raises(EngineError, match="refused the login"):
            store.kept("hits")
    assert logins == [b"a@b:p@ss/w%rd"]


@pytest.mark.parametrize(
    ("kind", "body"), [("text/html", b"<p>Hello"), ("application/json", b"{}"), ("text/plain", b"ok")]
)
def test_another_program_at_the_port(tmp_path, kind, body):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_DELETE = do_GET

    with HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        url = f"webhdfs://127.0.0.1:{other.server_port}/bi"
        require_every_use_to_fail(url, tmp_path, EngineError, "not as WebHDFS")
        other.shutdown()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("webhdfs://127.0.0.1:1/bi?kerberos=maybe", "Write true or false"),
        ("webhdfs://127.0.0.1:port/bi", "not valid"),
        ("s3://127.0.0.1:9000/bucket", "endpoint_url="),
        ("nosuch://127.0.0.1/bi", "nosuch:// cannot be opened"),
    ],
)
def test_a_wrong_url(given, message):
    with pytest.raises(ProjectError, match=message):
        open_volume(given)


def test_an_unknown_option_is_passed_over_with_a_warning(caplog):
    assert open_volume("webhdfs://127.0.0.1:1/bi?kerbros=true").root == "/bi"
    assert 'Did you mean "kerberos"' in caplog.text


class TestHiveOnS3:
    """A part of the contract. `make test-production` runs more."""

    @pytest.fixture
    def target(self, hive_port, new_target, s3_server):
        return s3.on_s3(new_target(hive_port), s3_server.port)

    engine = Contract.engine
    project = Contract.project
    test_commits = Contract.test_an_unpartitioned_table_is_replaced_dropped_and_made_again
    test_a_load = Contract.test_the_legacy_descriptor_gives_its_rows
