"""Honeyhouse with the oldest packages that it allows, which are those of Airflow's constraints."""

import subprocess

import pytest

from tests.support import ROOT

# Between them, these use each package whose version differs from that in requirements.txt.
FILES = """
    building/test_schedule.py cli/test_commands.py engines ingest/test_typed_files.py jobs/test_api.py
    metrics/test_telling.py monitoring/test_chat.py publish/test_strict_servers.py test_stalled_clients.py
    upgrades/test_stored_formats.py web/test_panels.py
"""


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_tests_pass_under_airflow_s_constraints(constrained_python):
    files = [f"tests/{name}" for name in FILES.split()]
    command = [constrained_python, "-m", "pytest", "-q", "--tb=short", "-k", "not recommend", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
