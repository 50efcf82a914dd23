"""Airflow's workers when things go wrong: retries, Ctrl-C and kills, locally and under Celery on Redis."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from honeyhouse.processes import is_dead
from tests.support import free_port
from tests.support.airflow import Airflow, Api, until
from tests.support.collecting import redis_server
from tests.support.listeners import webhook
from tests.support.projects import Shop

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("workers"), pytest.mark.timeout(1500)]
NUMBERS = "(SELECT posexplode(split(space(9999), ' ')))"
ENDLESS = f"SELECT sum(length(concat(a.pos, b.pos, c.pos))) AS n FROM {NUMBERS} a, {NUMBERS} b, {NUMBERS} c"
# Only the runs that a test triggers take place.
NEVER = "0 0 29 2 *"
DAG = "tasks_0_0_29_2_x"
SETTINGS = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "15",
    "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "60",
}


class Celery(Api):
    """Airflow as a team runs it: on PostgreSQL, with a Celery worker that takes its tasks from Redis."""

    def __init__(self, python, shop, database, redis):
        super().__init__(free_port())
        self._python = python
        self._home = shop.root / "airflow"
        self._processes = {}
        passwords = shop.write("airflow/passwords.json", json.dumps({"admin": "admin"}))
        options = {
            "api__host": "127.0.0.1",
            "api__port": self.port,
            "api__base_url": self.url,
            "api_auth__jwt_secret": "s" * 64,
            "celery__broker_url": redis,
            "celery__result_backend": redis,
            "celery__worker_concurrency": 1,
            "core__dags_folder": shop.root / "dags",
            "core__execution_api_server_url": f"{self.url}/execution/",
            "core__executor": "CeleryExecutor",
            "core__load_examples": False,
            "core__simple_auth_manager_passwords_file": passwords,
            "database__sql_alchemy_conn": database.replace("postgresql", "postgresql+psycopg"),
            "workers__execution_api_timeout": 60,
            "celery__operation_timeout": 60,
        }
        self._environment = os.environ | SETTINGS | {"AIRFLOW_HOME": str(self._home), "no_proxy": "127.0.0.1"}
        self._environment |= {f"AIRFLOW__{name.upper()}": str(value) for name, value in options.items()}

    def start(self):
        assert self._start("db", "migrate").wait() == 0
        self._start("api-server")
        self._start("scheduler", "--skip-serve-logs")
        self._start("dag-processor")
        self.start_worker()
        until(self._lets_in, "the API server")

    def start_worker(self):
        self.worker = self._start("celery", "worker", "--skip-serve-logs")

    def _start(self, name, *arguments):
        with (self._home / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(
                [self._python, "-m", "airflow", name, *arguments],
                env=self._environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self._processes[name]

    def _lets_in(self):
        with suppress(httpx.TransportError):
            return self.authenticate("admin")

    def stop(self):
        for process in self._processes.values():
            if process.poll() is None:
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
                process.wait()


@pytest.fixture(scope="module")
def hook():
    with webhook() as started:
        yield started


def new_shop(folder, database_server, hook):
    shop = Shop(folder / "shop")
    shop.use_database(database_server("mariadb").new_database())
    shop.configure(notify={"webhook": hook.url})
    write_task(shop, "SELECT 0 AS n")
    return shop


def write_task(shop, sql, **header):
    shop.task("t", sql, publish=True, schedule=NEVER, **header)


def building_process(shop):
    def holder():
        for (name,) in shop.sql("SELECT holder FROM hh_leases WHERE name = 't/' AND holder IS NOT NULL"):
            if not is_dead(name):
                return psutil.Process(int(name.partition("@")[0]))
        return None

    return until(holder, "the statement's start")


def tries(airflow, run):
    return airflow.api(f"{run}/taskInstances/tasks.t")["try_number"]


def test_ctrl_c_stops_the_local_airflow_and_its_next_start_finishes_the_task(tmp_path, database_server, hook):
    shop = new_shop(tmp_path, database_server, hook)
    shop.run()
    write_task(shop, ENDLESS)
    with ExitStack() as stack:
        airflow = Airflow(shop, **SETTINGS)
        stack.callback(airflow.stop)
        airflow.log_in()
        run = airflow.trigger(DAG)
        worker = building_process(shop)
        airflow.process.send_signal(signal.SIGINT)
        assert airflow.process.wait(120) == 0
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
        assert shop.sql("SELECT n FROM t") == [(0,)]
        write_task(shop, "SELECT 1 AS n")
        airflow = Airflow(shop, **SETTINGS)
        stack.callback(airflow.stop)
        airflow.log_in()
        assert (airflow.finished(run), tries(airflow, run)) == ({"tasks.t": "success"}, 2)
    assert shop.sql("SELECT n FROM t") == [(1,)]
    assert hook.received == []


@pytest.fixture(scope="module")
def celery(tmp_path_factory, constrained_python, database_server, hook):
    folder = tmp_path_factory.mktemp("celery")
    shop = new_shop(folder, database_server, hook)
    shop.run()
    with redis_server(folder) as redis, ExitStack() as stack:
        airflow = Celery(constrained_python, shop, database_server("postgresql").new_database(), redis.url)
        airflow.shop = shop
        stack.callback(airflow.stop)
        airflow.start()
        yield airflow


def test_a_task_is_retried_until_its_database_is_back(celery, database_server, hook):
    write_task(celery.shop, "SELECT 1 AS n")
    hook.received.clear()
    server = database_server("mariadb")
    server.stop()
    try:
        celery.finished(celery.trigger("alerts"))
        run = celery.trigger(DAG)
        celery.reaches(run, "tasks.t", "up_for_retry")
    finally:
        server.start()
    assert celery.finished(run) == {"tasks.t": "success"}
    assert celery.shop.sql("SELECT n FROM t") == [(1,)]
    assert celery.finished(celery.trigger("alerts")) == {"alerts": "success"}
    assert [(each["status"], each["kind"]) for each in hook.received] == [
        ("firing", "down"),
        ("resolved", "down"),
    ]


def test_a_worker_that_is_stopped_by_ctrl_c_leaves_its_task_to_the_next(celery):
    write_task(celery.shop, ENDLESS)
    run = celery.trigger(DAG)
    building_process(celery.shop)
    write_task(celery.shop, "SELECT 2 AS n")
    # As a terminal does. Celery waits for its tasks after the first, and ends them after the second.
    for _ in range(2):
        with suppress(subprocess.TimeoutExpired, ProcessLookupError):
            os.killpg(celery.worker.pid, signal.SIGINT)
            celery.worker.wait(10)
    celery.worker.wait(120)
    celery.start_worker()
    assert (celery.finished(run), tries(celery, run)) == ({"tasks.t": "success"}, 2)
    assert celery.shop.sql("SELECT n FROM t") == [(2,)]


def test_a_task_that_is_killed_each_time_is_alerted_on(celery, hook):
    write_task(celery.shop, ENDLESS)
    hook.received.clear()
    run = celery.trigger(DAG)
    for attempt in (1, 2, 3):
        until(lambda attempt=attempt: tries(celery, run) == attempt, "the next try")
        building_process(celery.shop).kill()
    assert celery.finished(run) == {"tasks.t": "failed"}
    celery.finished(celery.trigger("alerts"))
    [alert] = hook.received
    assert "t was not finished: its process was killed" in alert["message"]
