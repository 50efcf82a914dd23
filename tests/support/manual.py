"""Running the commands that the manual shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, program


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_shell(script, folder, environment=None):
    """What it prints."""
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        [program("bash"), "-ec", script],
        cwd=folder,
        env=os.environ | (environment or {}) | path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
