"""A project's Python files: importing them, hashing them, and pointing at their failures."""

from __future__ import annotations

import ast
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError, ProjectError, install
from honeyhouse.project.nodes import code_hash

PREFIX = "honeyhouse_project_"
_MINING = ("rjieba", "scipy", "sklearn")


@contextmanager
def blamed(
    path: Path, file: str, kind: type[HoneyhouseError] = ProjectError, doing: str = ""
) -> Iterator[None]:
    """Whatever the user's code raises is a fault at the last line of their file that it passed."""
    try:
        yield
    except HoneyhouseError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and error.code == 128 + signal.SIGTERM:
            raise  # The command line's answer to a kill, and not the user's sys.exit.
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        remedy = None
        if isinstance(error, ModuleNotFoundError):
            remedy = "Install it where Honeyhouse is installed."
            if (error.name or "").partition(".")[0] in _MINING:
                remedy = install("mining")
        raise kind(f"{doing}{type(error).__name__}: {error}", file=file, line=line, remedy=remedy) from error


def declared_in(root: Path, file: str, attribute: str) -> dict[str, Callable[..., Any]]:
    """The functions of a file that bear a decorator's attribute, by their names in lower case."""
    path = root / file
    with blamed(path, file):
        module = _module(path, config.read_text(path, file), file_code(root, file))
    functions = (
        each for each in vars(module).values() if getattr(each, "__module__", None) == module.__name__
    )
    return {each.__name__.lower(): each for each in functions if hasattr(each, attribute)}


@lru_cache(maxsize=256)
def _module(path: Path, source: str, code: str) -> ModuleType:
    module = ModuleType(f"{PREFIX}{code_hash(path, source, code)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def file_code(root: Path, file: str) -> str:
    """A hash of a file's code, less comments and layout, and of the files beside it that it names."""
    path = root / file
    with blamed(path, file):
        parsed = ast.parse(config.read_text(path, file), path)
    texts = {
        node.value
        for node in ast.walk(parsed)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    beside = sorted(each for each in path.parent.iterdir() if each.name in texts and each.is_file())
    return code_hash(ast.unparse(parsed), *(each.read_bytes().hex() for each in beside))
