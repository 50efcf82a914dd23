"""A local Airflow for one project, on loopback, with its home in `var/`."""

from __future__ import annotations

import fcntl
import json
import os
import secrets
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from honeyhouse.airflow import _require_airflow
from honeyhouse.airflow.logs import prune_logs
from honeyhouse.errors import EngineError, ProjectError
from honeyhouse.servers import listen

USER = "admin"
_HOST = "127.0.0.1"
_AUTH_MANAGER = "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager"
_START_SECONDS = 600
_STOP_SECONDS = 20
_PRUNE_SECONDS = 3600
# `airflow standalone` would also open log servers on every interface.
_SERVICES = {"api-server": (), "scheduler": ("--skip-serve-logs",), "dag-processor": ()}


class LocalAirflow:
    """Starts, watches and stops the three services that make up `honeyhouse airflow`."""

    def __init__(self, root: Path, target: str, port: int) -> None:
        _require_airflow()
        if not any((root / "dags").glob("*.py")):
            raise ProjectError(
                f"{root} has no DAG file", remedy="Copy dags/ from a project that `honeyhouse init` made."
            )
        self.root = root
        self.target = target
        self.port = port
        self.home = root / "var" / ("airflow" if target == "local" else f"airflow-{target}")
        self.url = f"http://{_HOST}:{port}"
        self.password_file = self.home / "passwords.json"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._record = self.home / "services"

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start Airflow and wait until it answers. It is stopped when the block ends, however it does."""
        self.home.parent.mkdir(exist_ok=True)
        self.home.mkdir(mode=0o700, exist_ok=True)
        with (self.home / "lock").open("w") as lock, ExitStack() as stack:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise EngineError("Airflow is already running for this project") from None
            _end(self._left_behind())
            listen(_HOST, self.port, "--port").close()
            stack.callback(self._stop)
            environment = self._environment()
            if self._start("migrate", ("db", "migrate"), environment).wait():
                raise self._failure("migrate")
            del self._processes["migrate"]
            for name, options in _SERVICES.items():
                self._start(name, (name, *options), environment)
            deadline = time.monotonic() + _START_SECONDS
            while not self._is_healthy():
                self._check()
                if time.monotonic() > deadline:
                    raise EngineError("Airflow did not start", remedy=f"Its logs are in {self.home}.")
                time.sleep(0.5)
            yield

    def watch(self) -> None:
        """Wait until a service ends, and raise its failure. Meanwhile, keep the logs within bounds."""
        while True:
            prune_logs(self.home)
            next_pruning = time.monotonic() + _PRUNE_SECONDS
            while time.monotonic() < next_pruning:
                self._check()
                time.sleep(0.5)

    def _environment(self) -> dict[str, str]:
        """The services' environment.

        The user's own variables win over the tunable options, and not the fixed.
        """
        _secret(self.password_file, json.dumps({USER: secrets.token_urlsafe(16)}))
        tunable = {
            "core__dags_are_paused_at_creation": False,
            "core__parallelism": 4,  # Each worker takes 150 MB, even when idle.
            "core__simple_auth_manager_users": f"{USER}:admin",
            "core__dagbag_import_timeout": 300,
            "core__min_serialized_dag_update_interval": 5,
            "dag_processor__dag_file_processor_timeout": 330,
            "dag_processor__min_file_process_interval": 10,
            "dag_processor__refresh_interval": 30,
            "workers__execution_api_timeout": 60,  # A busy laptop misses the default 5 s.
            "workers__min_heartbeat_interval": 1,  # Or each task stalls for 5 s.
        }
        fixed = {
            "api__host": _HOST,
            "api__port": self.port,
            "api__base_url": self.url,
            "api_auth__jwt_secret": _secret(self.home / "jwt_secret", secrets.token_urlsafe(64)),
            "core__auth_manager": _AUTH_MANAGER,
            "core__dags_folder": self.root / "dags",
            "core__execution_api_server_url": f"{self.url}/execution/",
            "core__executor": "LocalExecutor",
            "core__load_examples": False,
            "core__plugins_folder": self.root / "plugins",
            "core__simple_auth_manager_all_admins": False,
            "core__simple_auth_manager_passwords_file": self.password_file,
            # Never the database of another Airflow that this shell is set up for.
            "database__sql_alchemy_conn": f"sqlite:///{self.home}/airflow.db",
        }
        own = {"AIRFLOW_HOME": str(self.home), "AIRFLOW_CONFIG": str(self.home / "airflow.cfg")}
        own |= {"HONEYHOUSE_PROJECT": str(self.root), "HONEYHOUSE_TARGET": self.target}
        own["no_proxy"] = ",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), _HOST])
        )
        return {**_variables(tunable), **os.environ, **_variables(fixed), **own}

    def _start(
        self, name: str, arguments: tuple[str, ...], environment: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        # As it only appends, a service writes on from the start of a log that has been emptied.
        with (self.home / f"{name}.log").open("ab") as log:
            log.truncate(0)
            self._processes[name] = subprocess.Popen(
                [sys.executable, "-m", "airflow", *arguments],
                cwd=self.home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        with self._record.open("a") as record:
            pid = self._processes[name].pid
            print(name, pid, psutil.Process(pid).create_time(), file=record)
        return self._processes[name]

    def _is_healthy(self) -> bool:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/api/v2/monitor/health", timeout=10) as answer:
                health = json.load(answer)
        except OSError:
            return False
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))

    def _check(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise self._failure(name)

    def _failure(self, name: str) -> EngineError:
        return EngineError(f"Airflow's {name} has stopped", remedy=f"See {self.home / name}.log.")

    def _stop(self) -> None:
        _end({name: each.pid for name, each in self._processes.items() if each.poll() is None})
        for process in self._processes.values():
            process.wait()
        self._record.unlink(missing_ok=True)

    def _left_behind(self) -> dict[str, int]:
        """The services of a `honeyhouse airflow` that was killed. An id may since have gone to another."""
        if not self._record.exists():
            return {}
        left = {}
        for line in self._record.read_text().splitlines():
            with suppress(psutil.Error, OSError, ValueError):
                name, pid, created = line.split()
                found = psutil.Process(int(pid))
                # A copy of a running project has its record too.
                if found.create_time() == float(created) and self.home.samefile(found.cwd()):
                    left[name] = int(pid)
        return left


def _variables(options: Mapping[str, object]) -> dict[str, str]:
    """Airflow's options, written as section__key, as environment variables."""
    return {f"AIRFLOW__{name.upper()}": str(value) for name, value in options.items()}


def _end(services: dict[str, int]) -> None:
    """End processes and their descendants. Running tasks report to the API server, so it goes last."""
    for names in (services.keys() - {"api-server"}, services.keys() & {"api-server"}):
        family = []
        for name in names:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(services[name])
                family += [parent, *parent.children(recursive=True)]
        for number, seconds in ((signal.SIGTERM, _STOP_SECONDS), (signal.SIGKILL, 5)):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(number)
            deadline = time.monotonic() + seconds
            while any(map(_is_alive, family)) and time.monotonic() < deadline:
                time.sleep(0.1)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _secret(path: Path, new: str) -> str:
    """The content of a file that only its owner can read, which is made at first use."""
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(new)
    return path.read_text()
