"""docker-compose.yaml, with no Docker engine: the file is valid, and its commands work as processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster import servers
from tests.support import ROOT, free_port, program, wait_for
from tests.support.airflow import Api
from tests.support.serving import remote


def compose(folder):
    tool = os.environ.get("HONEYHOUSE_TEST_COMPOSE") or program("docker-compose")
    command = [tool, "--file", ROOT / "docker-compose.yaml", "--env-file", folder / ".env", "--profile", "*"]
    return subprocess.run(
        [*command, "config", "--format", "json"],
        capture_output=True,
        text=True,
        env={"PATH": os.environ["PATH"]},
    )


@pytest.fixture
def services(tmp_path):
    subprocess.run([ROOT / "deploy/new-env"], cwd=tmp_path, check=True)
    done = compose(tmp_path)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password(tmp_path):
    (tmp_path / ".env").touch()
    done = compose(tmp_path)
    assert done.returncode != 0
    assert "run deploy/new-env" in done.stderr


def test_images_are_pinned_ports_are_local_and_servers_are_checked(services):
    for name, service in services.items():
        assert "build" in service or re.fullmatch(r"[\w/]+:\d+\.\d+\.\d+", service["image"]), name
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}, name
        assert ("healthcheck" in service) == ("restart" in service), name
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind"), (
            name
        )


def test_hive_keeps_its_process_id_where_a_restart_forgets_it(services):
    assert services["hive"]["environment"]["HIVESERVER2_PID_DIR"] == "/dev/shm"
    # With another container's or the host's, /dev/shm would outlast a start.
    assert "ipc" not in services["hive"]


def mysqlclient(folder):
    """The version that the image has. It needs a compiler, so requirements.txt leaves it out."""
    [pin] = re.findall(r"mysqlclient==\S+", (ROOT / "deploy/Dockerfile").read_text())
    program("mariadb_config")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, pin], check=True)
    return folder


def test_the_commands_work_as_processes(services, tmp_path, shop, database_server, hive_port):
    modules = [mysqlclient(tmp_path / "modules"), *filter(None, [os.environ.get("PYTHONPATH")])]
    shop.task("one", "SELECT 1 AS n", publish=True)
    shop.task("two", "SELECT n + 1 AS n FROM one", folder="later", publish=True)
    mysql, secret = database_server("mysql"), services["mysql"]["environment"]["MYSQL_PASSWORD"]
    with mysql.connect() as connection:
        made = f"CREATE DATABASE bi; CREATE USER bi IDENTIFIED BY '{secret}'; GRANT ALL ON bi.* TO bi;"
        for statement in (made + (ROOT / "deploy/mysql.sql").read_text()).split(";")[:-1]:
            connection.cursor().execute(statement)
    api, proxy, redis, collect, serve, recommend, thrift = (free_port() for _ in range(7))
    # Each container's name, port and volume, as it is here.
    places = {
        "hive:10000/bi": f"127.0.0.1:{hive_port}/compose{api}",
        "mysql:3306": f"127.0.0.1:{mysql.port}",
        "airflow-api:8080": f"127.0.0.1:{api}",
        "127.0.0.1:8080": f"127.0.0.1:{proxy}",
        "listen 8080": f"listen 127.0.0.1:{proxy}",
        "0.0.0.0": "127.0.0.1",
        "redis:6379": f"127.0.0.1:{redis}",
        "^8080": str(api),
        r"\b8090\b": str(collect),
        r"\b8070\b": str(recommend),
        r"\b8071\b": str(thrift),
        r"\b8000\b": str(serve),
        "^/project/deploy": f"{ROOT}/deploy",
        "^/project": str(shop.root),
        "^/airflow": f"{tmp_path}/airflow",
        "^/opt/hive/data/warehouse": f"{tmp_path}/warehouse",
    }

    def here(text):
        for old, new in places.items():
            text = re.sub(old, new, text)
        return text

    def environment(name):
        given = {key: here(value) for key, value in services[name].get("environment", {}).items()}
        given["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return os.environ | given | {"PYTHONPATH": ":".join(map(str, modules))}

    def run(name, *command):
        return subprocess.run(
            list(map(here, command)), cwd=tmp_path, env=environment(name), capture_output=True, text=True
        )

    def is_healthy(name):
        kind, *check = services[name]["healthcheck"]["test"]
        shell = [] if kind == "CMD" else ["sh", "-c"]
        return (
            run(
                name, *shell, *(each.replace("redis-cli", f"redis-cli -p {redis}") for each in check)
            ).returncode
            == 0
        )

    done = run("airflow-init", *services["airflow-init"]["command"])
    assert done.returncode == 0, done.stdout + done.stderr
    site = here((ROOT / "deploy/nginx-airflow.conf").read_text())
    temporary = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {temporary} {site} }}"
    )
    ours = [name for name, service in services.items() if "build" in service and "restart" in service]
    commands = {name: list(map(here, services[name]["command"])) for name in ours}
    commands["redis"] = [
        program("redis-server"),
        *services["redis"]["command"][1:],
        "--bind",
        "127.0.0.1",
        "--port",
        str(redis),
    ]
    commands["nginx"] = [program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    with ExitStack() as stack:
        for name, command in commands.items():
            stack.callback(servers.Process(command, tmp_path / f"{name}.log", None, **environment(name)).stop)
        done = run("honeyhouse", *services["honeyhouse"]["entrypoint"], "run", "one")
        assert done.returncode == 0, done.stderr
        for name in commands:
            wait_for(lambda name=name: is_healthy(name), 180, what=f"the health of {name}")
        airflow = Api(proxy)
        assert not airflow.authenticate("admin")
        assert airflow.authenticate(services["airflow-api"]["environment"]["AIRFLOW_ADMIN_PASSWORD"])
        assert airflow.finished(airflow.trigger("later_daily")) == {"later.two": "success"}
        token = run("honeyhouse", "honeyhouse", "token", "create", "mailer").stdout.strip()
        assert remote(f"http://127.0.0.1:{serve}", token).rows("SELECT n, array(n) AS ns FROM two") == [
            [2, [2]]
        ]
    with mysql.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SELECT one.n, two.n FROM bi.one, bi.two")
        assert cursor.fetchall() == ((1, 2),)
