"""What the tests share: projects to play with, real servers, and the shared cases."""

import json
import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
# True while a test of the quick tier runs: see tiers.py.
in_quick_tier = False


def require_slow_tier(need):
    if in_quick_tier:
        pytest.fail(f"A test of the quick tier needs {need}. Mark it with @pytest.mark.slow.")


def shared(name):
    """A file of the shared folder beside the checkout. Without it, the test is skipped."""
    require_slow_tier(f"../shared/{name}")
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent")
    return SHARED / name


def field_report(report_id):
    lines = shared("cases/field_reports.jsonl").read_text().splitlines()
    return next(report for report in map(json.loads, lines) if report["id"] == report_id)


def program(name):
    """The path of a program. Without it, the test is skipped."""
    require_slow_tier(name)
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60, what="the condition"):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"{what} did not come about in {seconds} s"
        time.sleep(0.05)
    return found
