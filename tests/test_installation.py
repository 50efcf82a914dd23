"""Honeyhouse installed outside the checkout, with only what it declares."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from tests.support import ROOT, free_port, shared
from tests.support.collecting import Service, redis_server
from tests.support.legacy import LEGACY
from tests.support.listeners import webhook
from tests.support.serving import remote
from tests.support.sites import article, site, web_source
from tests.test_main_job import TRAFFIC, expected_traffic

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("installation"), pytest.mark.timeout(900)]
PINS = ("--constraint", ROOT / "requirements.txt")


class Outside:
    """A folder with an environment of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.call(sys.executable, "-m", "uv", "venv", "--python", sys.executable, "venv")

    def call(self, *command, code=0, **environment):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=self.folder, env=inherited | environment, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done.stdout if code == 0 else done.stderr

    def install(self, requirement):
        """Whatever it does not need is removed."""
        uv = [sys.executable, "-m", "uv", "--native-tls", "--quiet", "pip", "install", "--python", "venv"]
        self.call(*uv, "--exact", "--reinstall-package", "honeyhouse", *PINS, requirement)

    def honeyhouse(self, *args, **keywords):
        return self.call("venv/bin/honeyhouse", *args, **keywords)

    def python(self, code, **environment):
        return self.call("venv/bin/python", "-c", code, **environment)


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return Outside(tmp_path_factory.mktemp("outside"))


@pytest.fixture(scope="module")
def wheel(outside):
    outside.call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    [built] = outside.folder.glob("dist/*.whl")
    return built


def test_the_demo_runs_and_is_served_from_a_git_url(outside, tmp_path):
    outside.call("git", "clone", "--quiet", ROOT, tmp_path / "honeyhouse")
    outside.install(f"honeyhouse @ git+file://{tmp_path}/honeyhouse")
    shutil.rmtree(tmp_path / "honeyhouse")
    assert "Top pages" in outside.honeyhouse("demo")
    days = outside.honeyhouse(
        "-p", "honeyhouse-demo", "query", "SELECT ds FROM traffic_daily", "--format", "json"
    )
    assert len(json.loads(days)) == 14
    report = (outside.folder / "honeyhouse-demo/report.html").read_text()
    pages = set(re.findall(r'data-page="#reports/(\w+)"', report))
    assert pages >= {"traffic", "retention", "search", "words", "itemcf"}
    assert "This panel cannot be shown" not in report

    port, demo = (
        free_port(),
        [outside.folder / "venv/bin/honeyhouse", "-p", outside.folder / "honeyhouse-demo"],
    )
    with Service(
        [*demo, "serve", "--port", str(port)], port, tmp_path / "serve.out", PYTHONPATH=""
    ) as served:
        client = remote(served.url, outside.call(*demo, "token", "create", "mailer").strip())
        for path in ("/", "tables/hot_words", "health", "static/plotly.min.js"):
            assert client.http.get(path).status_code == 200, path
        assert (
            len(
                client.rows(template="audience", params={"from": "2000-01-01", "to": "2999-01-01", "size": 5})
            )
            == 5
        )
    shutil.rmtree(outside.folder / "honeyhouse-demo")


def test_the_main_job_runs_from_the_wheel_and_a_missing_extra_is_named(outside, wheel):
    outside.install(wheel)
    assert "Top pages" in outside.honeyhouse("demo", shared("data/access.log"))
    rows = json.loads(outside.honeyhouse("-p", "honeyhouse-demo", "query", TRAFFIC, "--format", "json"))
    assert [tuple(row.values()) for row in rows] == expected_traffic("UTC")
    assert '".[airflow]"' in outside.honeyhouse("-p", "honeyhouse-demo", "airflow", code=1)
    assert '".[recommend]"' in outside.honeyhouse("-p", "honeyhouse-demo", "recommend", code=1)
    shutil.rmtree(outside.folder / "honeyhouse-demo")


def try_airflow(outside, project):
    code = f"from honeyhouse.airflow import build_dags, build_plugin; build_plugin('{project}'); print(*build_dags('{project}'))"
    assert "honeyhouse_traffic_daily" in outside.python(code, AIRFLOW_HOME=str(project / "airflow"))


def try_chat(outside, project):
    with webhook() as hook:
        (project / "warehouse.yaml").write_text(f"notify: {{chat: '{hook.url.replace('http', 'json')}'}}")
        outside.honeyhouse("-p", project, "doctor", "--send")
    assert "This is a test" in hook.received[0]["message"]


def try_postgresql(outside, project):
    # tests/publish has the server. Here it is enough that the driver gets as far as the port.
    tools = {"HONEYHOUSE_PUBLISH_TO": f"postgresql://bi@127.0.0.1:{free_port()}/bi"}
    (project / "sql/t.sql").write_text("/* task\npublish: true\n*/ SELECT 1 AS n")
    assert "Connection refused" in outside.honeyhouse("-p", project, "run", "t", code=1, **tools)


def try_geo(outside, project):
    writer = MMDBWriter()
    writer.insert_network(IPSet(["192.0.2.0/24"]), {"country": {"iso_code": "DE"}})
    writer.to_db_file(str(project / "places.mmdb"))
    macro = project / "macros/geo.py"
    macro.write_text(macro.read_text().replace('DATABASE = ""', 'DATABASE = "places.mmdb"'))
    assert "DE" in outside.honeyhouse("-p", project, "query", "SELECT country('192.0.2.1')")


def try_hbase(outside, project):
    # tests/cluster has the server. Here it is enough that the client gets as far as the port.
    (project / "sql/recommend/rec_profiles.sql").write_text(
        "/* task\npublish: true\n*/ SELECT 'push' AS kind, '' AS name, '[]' AS facts"
    )
    hbase = {"HONEYHOUSE_HBASE": f"127.0.0.1:{free_port()}"}
    assert "Could not connect" in outside.honeyhouse("-p", project, "run", "rec_profiles", code=1, **hbase)


def try_hive(outside, project):
    # tests/cluster has the servers. Here it is enough that the driver gets as far as the port.
    cluster = {
        "HONEYHOUSE_ENGINE": f"hive://127.0.0.1:{free_port()}/bi",
        "HONEYHOUSE_STORAGE": str(project / "var"),
    }
    assert "cannot be reached" in outside.honeyhouse("-p", project, "query", "SELECT 1", code=1, **cluster)
    outside.python("import fsspec.implementations.webhdfs, thrift_sasl, puresasl.client")


def try_mining(outside, project):
    assert "天气" in outside.honeyhouse("-p", project, "query", "SELECT split_words('今天天气很好')")
    outside.python("import sklearn.decomposition, sklearn.ensemble")


def try_recommend(outside, project):
    (project / "blog.jsonl").write_text('{"url": "/wax", "title": "Wax", "body": "蜂蜡"}')
    outside.honeyhouse("-p", project, "load", "blog", project / "blog.jsonl")
    outside.honeyhouse("-p", project, "run", "recommend")
    ports = ["--port", str(port := free_port()), "--thrift-port", str(free_port())]
    command = [outside.folder / "venv/bin/honeyhouse", "-p", project, "recommend", *ports]
    with Service(command, port, project / "recommend.out", PYTHONPATH="") as served:
        assert '"url":"/wax"' in served.send("/recommendations").text


def try_redis(outside, project):
    with redis_server(project) as redis:
        code = f"from honeyhouse.events.queue import open_queue; print(open_queue(None, 'beacons', {{}}, '{redis.url}').read('', 0)[0])"
        assert outside.python(code) == "[]\n"


def try_adopt(outside, project):
    assert "needs work" not in outside.honeyhouse("-p", project, "adopt", LEGACY)
    assert (project / "sql/dim/dim_member.sql").is_file()


def try_web(outside, project):
    with site() as served:
        served.pages["/wax"] = article("Wax")
        (project / "schemas/blog.json").write_text(json.dumps(web_source(f"{served.url}/wax")))
        outside.honeyhouse("-p", project, "load", "blog")
    assert "Wax" in outside.honeyhouse("-p", project, "query", "SELECT title FROM blog")


EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys() - {
    "all"
}


@pytest.mark.parametrize("extra", sorted(EXTRAS))
def test_each_extra_works_alone(outside, wheel, extra, tmp_path):
    outside.install(f"{wheel}[{extra}]")
    outside.honeyhouse("init", tmp_path / "shop")
    globals()[f"try_{extra}"](outside, tmp_path / "shop")
