"""Set-ups that CI has no time for. `make test-production` runs them."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

# Of the packages that Honeyhouse needs, those that Airflow's constraints for Python 3.11 pinned on 21 August 2026,
# shortly before Airflow 3.3.2. Their sqlglot, 30.17.0, is left out: it is too old.
CONSTRAINTS = """
    alembic==1.19.1 apprise==1.12.0 celery==5.6.3 croniter==6.2.4 fastapi==0.136.3 fsspec==2026.7.0 jinja2==3.1.6
    numpy==2.4.6 psutil==7.2.2 psycopg==3.3.4 pyarrow==25.0.1 pydantic==2.13.4 pygments==2.21.0 pymysql==1.1.3
    pyyaml==6.0.3 redis==6.4.0 regex==2026.7.19 rich==14.3.4 sqlalchemy==2.0.52 typer==0.27.1 uvicorn==0.52.3
"""
FOR_TESTS = [
    "aiosmtpd",
    "hypothesis",
    "playwright",
    "polars",
    "pytest",
    "pytest-timeout",
    "pytest-xdist",
    "trustme",
]


@pytest.fixture(scope="session")
def constrained_python(tmp_path_factory):
    """The Python of an environment that has Honeyhouse, Airflow and Celery under Airflow's constraints."""
    folder = tmp_path_factory.mktemp("constrained")
    (folder / "constraints.txt").write_text("\n".join(CONSTRAINTS.split()))
    wanted = [f"{ROOT}[airflow,chat,postgresql]", "apache-airflow[celery,postgres]==3.3.2", *FOR_TESTS]
    uv = [sys.executable, "-m", "uv", "--native-tls", "--quiet"]
    install = [*uv, "pip", "install", "--python", "venv", "--constraint", "constraints.txt"]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for command in (
        [*uv, "venv", "--python", sys.executable, "venv"],
        [*install, "--reinstall-package", "honeyhouse", *wanted],
    ):
        subprocess.run(command, cwd=folder, env=inherited, check=True)
    return folder / "venv/bin/python"
