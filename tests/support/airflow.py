"""`honeyhouse airflow` on a loopback port, and its REST API."""

import json
import os
import subprocess
import time

import httpx

from tests.support import free_port
from tests.support.tiers import slow

PATIENCE = 600
TRIES = 60


def until(condition, what):
    """As `wait_for`, but slowly: the API server shares its cores with the tasks."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"{what} did not come about"
        time.sleep(1)
    return found


class Api:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        # With no connection kept alive, none is found closed by the server.
        self.http = httpx.Client(
            base_url=self.url, timeout=120, trust_env=False, headers={"Connection": "close"}
        )

    def authenticate(self, password):
        answer = self.http.post("/auth/token", json={"username": "admin", "password": password})
        if answer.is_success:
            self.http.headers["Authorization"] = f"Bearer {answer.json()['access_token']}"
        return answer.is_success

    def api(self, path, body=None, method=None):
        # While its scheduler holds SQLite's lock, Airflow takes a change back and answers 500 or 503.
        for _ in range(TRIES):
            answer = self.http.request(
                method or ("GET" if body is None else "POST"), f"/api/v2/{path}", json=body
            )
            if not answer.is_server_error:
                break
            time.sleep(1)
        assert answer.is_success, answer.text
        return answer.json()

    def unpause(self, dag):
        until(lambda: self.http.get(f"/api/v2/dags/honeyhouse_{dag}/tasks").is_success, f"the DAG {dag}")
        self.api(f"dags/honeyhouse_{dag}", {"is_paused": False}, "PATCH")

    def trigger(self, dag, **conf):
        """The path of the new run."""
        self.unpause(dag)
        run = self.api(f"dags/honeyhouse_{dag}/dagRuns", {"logical_date": None, "conf": conf})
        return f"dags/honeyhouse_{dag}/dagRuns/{run['dag_run_id']}"

    def backfill(self, dag, day):
        self.unpause(dag)
        body = {"dag_id": f"honeyhouse_{dag}", "from_date": f"{day}T00:00:00Z", "to_date": f"{day}T12:00:00Z"}
        self.api("backfills", body)
        return self.run_of(dag, "backfill")

    def run_of(self, dag, kind):
        path = f"dags/honeyhouse_{dag}/dagRuns"
        runs = until(lambda: self.api(f"{path}?run_type={kind}")["dag_runs"], f"a {kind} run of {dag}")
        return f"{path}/{runs[0]['dag_run_id']}"

    def states(self, run):
        return {each["task_id"]: each["state"] for each in self.api(f"{run}/taskInstances")["task_instances"]}

    def reaches(self, run, task, state):
        until(lambda: self.states(run).get(task) == state, f"{task} being {state}")

    def finished(self, run):
        until(lambda: self.api(run)["state"] in ("success", "failed"), f"the end of {run}")
        return self.states(run)

    def log(self, run, task, attempt=1):
        return json.dumps(self.api(f"{run}/taskInstances/{task}/logs/{attempt}")["content"])


@slow
class Airflow(Api):
    def __init__(self, shop, **environment):
        super().__init__(free_port())
        self.shop = shop
        self.process = subprocess.Popen(
            shop.command("airflow", "--port", self.port),
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )

    def log_in(self):
        assert self.process.stdout.readline() == f"Airflow is at {self.url}\n"
        self.password_file = self.process.stdout.readline().rstrip("\n").partition("password in ")[2]
        with open(self.password_file) as file:
            self.password = json.load(file)["admin"]
        assert self.authenticate(self.password)

    def stop(self):
        self.process.terminate()
        self.process.stdout.close()
        return self.process.wait(120)
