"""A project's Python files: importing them, hashing them, and pointing at their failures.

Each is imported into a package of its own, whose name has the hash of its code. So two folders may
each have a `_rates.py`, a process that lives long sees edits, and the host's `sys.path` is untouched.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from honeyhouse import config
from honeyhouse.errors import HoneyhouseError, ProjectError, install
from honeyhouse.project.files import files_in
from honeyhouse.project.hashing import code_hash
from honeyhouse.project.used_files import data_files, helper_files, is_helper

PREFIX = "honeyhouse_project_"
_RENAMES = ("renamed_from", "renamed_columns")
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
            if error.name == "maxminddb":
                remedy = install("geo")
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


def file_code(root: Path, file: str) -> str:
    """A hash of a file's code, less comments and layout, with the files that it imports or names."""
    parts = []
    for plain_code, named_files in _with_helpers(root, file):
        parts.append(plain_code)
        parts += [each.read_bytes().hex() for each in named_files]
    return code_hash(*parts)


def data_files_of(root: Path, file: str) -> list[Path]:
    """The project's files that a Python file, or a helper that it imports, names."""
    return [each for _, named_files in _with_helpers(root, file) for each in named_files]


def _with_helpers(root: Path, file: str) -> Iterator[tuple[str, list[Path]]]:
    """For a file and each helper that it imports: its plain code, and the data files that it names."""
    folder = (root / file).parent
    modules = [root / file]
    # The list grows as each module's imports are found.
    for path in modules:
        name = path.relative_to(root).as_posix()
        with blamed(path, name):
            tree, plain_code = _parse(config.read_text(path, name), path)
        yield plain_code, data_files(tree, path, root)
        modules += [each for each in helper_files(tree, path, folder) if each not in modules]


def code_of_all(root: Path) -> list[str]:
    """The hash of each Python task and macro file. It changes with files that lie anywhere in the project."""
    codes = []
    for path in (*files_in(root / "sql", ".py"), *files_in(root / "macros", ".py")):
        # Loading the project reports the error.
        with suppress(HoneyhouseError, OSError):
            codes.append(file_code(root, path.relative_to(root).as_posix()))
    return codes


def data_stamp(root: Path) -> str:
    """A text that changes with the data files that the project's Python names. It reads none of them."""
    stamps = []
    for path in (*files_in(root / "sql", ".py"), *files_in(root / "macros", ".py")):
        # Loading the project reports the error.
        with suppress(HoneyhouseError, OSError):
            for each in data_files_of(root, path.relative_to(root).as_posix()):
                status = each.stat()
                stamps.append((str(each), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return repr(stamps)


@lru_cache(maxsize=256)
def _parse(source: str, path: Path) -> tuple[ast.Module, str]:
    tree = ast.parse(source, path)
    # To say that a task was renamed is no change of its code.
    for function in tree.body:
        for decorator in getattr(function, "decorator_list", ()):
            if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("task"):
                decorator.keywords = [each for each in decorator.keywords if each.arg not in _RENAMES]
    return tree, ast.unparse(tree)


@lru_cache(maxsize=256)
def _module(path: Path, source: str, code: str) -> ModuleType:
    """Run a file as a package whose submodules are the files beside it."""
    if _HelperFinder not in sys.meta_path:
        sys.meta_path.insert(0, _HelperFinder)
    module = ModuleType(f"{PREFIX}{code_hash(path, source, code)}")
    module.__file__ = str(path)
    module.__package__ = module.__name__
    module.__path__ = [str(path.parent)]
    sys.modules[module.__name__] = module
    _let_import_helpers(module)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _let_import_helpers(module: ModuleType) -> None:
    """Have `import _rates`, anywhere in a module, find the file beside the task."""
    package = module.__name__.partition(".")[0]
    folder = Path(sys.modules[package].__path__[0])

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not is_helper(top, folder):
            return builtins.__import__(name, globals, locals, fromlist, level)
        found = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
        # `import a.b` binds the name `a`.
        return found if fromlist else importlib.import_module(f"{package}.{top}")

    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}


class _HelperLoader(SourceFileLoader):
    """Loads a module that a project's file imports from beside it."""

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode is trusted by its file's size and second, which an edit may leave the same.
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        _let_import_helpers(module)
        super().exec_module(module)


class _HelperFinder:
    """Finds the submodules of a project's files, and leaves every other import alone."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(PREFIX):
            return None
        PathFinder.invalidate_caches()
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _HelperLoader(name, spec.loader.path)
        return spec
