"""The git commit of a change that the editor has applied."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from honeyhouse.errors import EngineError

_SECONDS = 120
# The domain that is kept for addresses which lead nowhere.
_NOBODY = "honeyhouse.invalid"


def commit(root: Path, paths: Sequence[str], message: str, author: str, *, is_local: bool) -> str | None:
    """Commit these files and no others. Returns the commit's id, or None if git does not keep the project.

    One who `is_local` commits as git knows them, if it does.
    """
    if not shutil.which("git"):
        return None
    is_inside = _git(root, "rev-parse", "--is-inside-work-tree")
    # Git names this setting when it distrusts the folder's owner. It does keep the project then.
    if "safe.directory" not in is_inside.stderr and is_inside.stdout.strip() != "true":
        return None
    _required(is_inside)
    status = _required(
        _git(
            root, "--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "-uall", "--", *paths
        )
    )
    # It leaves out what git ignores, what it never knew and is deleted, and what is as it was committed.
    changed = [path for path in paths if any(each.endswith(path) for each in status.split("\0"))]
    if not changed:
        return None
    name = re.sub(r"[<>\x00-\x1f]", "", author).strip() or "editor"
    email = name if "@" in name else f"{name.replace(' ', '.')}@{_NOBODY}"
    environment: dict[str, str] = {}
    is_known = _git(root, "config", "user.email").returncode == 0
    if not (is_local and is_known):
        environment |= {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}
    if not is_known:
        environment |= {"GIT_COMMITTER_NAME": "Honeyhouse", "GIT_COMMITTER_EMAIL": f"editor@{_NOBODY}"}
    try:
        _required(_git(root, "--literal-pathspecs", "add", "--all", "--", *changed))
        _required(
            _git(
                root,
                "--literal-pathspecs",
                "commit",
                "--only",
                f"--message={message}",
                "--",
                *changed,
                **environment,
            )
        )
    except EngineError:
        _git(root, "--literal-pathspecs", "reset", "--quiet", "--", *changed)
        raise
    return _git(root, "rev-parse", "--short", "HEAD").stdout.strip()


def _git(root: Path, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise EngineError(f"git took over {_SECONDS} s") from None


def _required(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode:
        raise EngineError(f"git refused the commit: {(done.stderr or done.stdout).strip()[-1000:]}")
    return done.stdout
