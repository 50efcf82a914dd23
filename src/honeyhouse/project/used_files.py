"""Which of a project's files a Python file uses, as far as its source shows. They count as its code."""

from __future__ import annotations

import ast
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

# Honeyhouse's own state is no part of anyone's code.
_STATE = "var"
_LONGEST_PATH = 200
# A pattern must end in a plain extension, lest any text with a star in it match files.
_FILE_PATTERN = re.compile(r"[\w./ -]*(\*[\w. -]*)+\.\w+")
_LISTINGS = {"iterdir", "listdir", "scandir", "glob", "rglob"}


def is_helper(name: str, folder: Path) -> bool:
    """Whether `import NAME` means a module in a task's folder.

    An installed module wins over one whose name has no leading _, so `random.py` may import `random`.
    """
    if name.startswith("__") or not ((folder / f"{name}.py").is_file() or (folder / name).is_dir()):
        return False
    return name.startswith("_") or (name not in sys.modules and importlib.util.find_spec(name) is None)


def helper_files(tree: ast.Module, path: Path, folder: Path) -> Iterator[Path]:
    """The modules of a task's `folder` that the file at `path` imports."""
    for node in _nodes(tree, ast.Import, ast.ImportFrom):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # What is imported from a package may be a module too.
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        level = getattr(node, "level", 0)
        for name in names:
            if level:
                start = Path(os.path.normpath(path.joinpath(*[".."] * level)))
                if start.is_relative_to(folder):
                    yield from _files_along(start, name)
            elif is_helper(name.partition(".")[0], folder):
                yield from _files_along(folder, name)


def _files_along(folder: Path, dotted_name: str) -> Iterator[Path]:
    """The files that importing a dotted name runs."""
    for part in dotted_name.split("."):
        for candidate in (folder / part / "__init__.py", folder / f"{part}.py"):
            if candidate.is_file():
                yield candidate
        folder = folder / part


def data_files(tree: ast.Module, path: Path, root: Path) -> list[Path]:
    """The project's files that the texts in a Python file name.

    A text is tried as a path from the file's folder, from each folder above it in the project, and from
    each folder that another text names. So `ROOT / "data" / "rates.csv"` finds `data/rates.csv`. An
    f-string, such as `f"rates_{year}.csv"`, is tried as a pattern.
    """
    texts = set(_texts(tree))
    named_folders: list[Path] = []
    found: set[Path] = set()
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    # The list grows as folders are found.
    for folder in folders:
        entries = {*os.listdir(folder), ".", ".."}
        for text in texts:
            if _FILE_PATTERN.fullmatch(text) and not text.startswith("/") and "**" not in text:
                candidates = list(folder.glob(text))
            elif text.partition("/")[0] in entries or text.startswith(f"{root}/"):
                candidates = [folder / text]
            else:
                continue
            for candidate in (Path(os.path.normpath(each)) for each in candidates):
                if not candidate.is_relative_to(root) or candidate.is_relative_to(root / _STATE):
                    continue
                if candidate.is_file():
                    found.add(candidate)
                elif candidate.is_dir() and candidate not in folders:
                    folders.append(candidate)
                    named_folders.append(candidate)
    if any(
        isinstance(node, ast.Attribute) and node.attr in _LISTINGS for node in _nodes(tree, ast.Attribute)
    ):
        found.update(each for folder in named_folders for each in folder.iterdir() if each.is_file())
    return sorted(found)


@lru_cache(maxsize=1024)
def _nodes(tree: ast.Module, *kinds: type[ast.AST]) -> list[ast.AST]:
    """A server asks at every request, and walking a tree is most of the time that it takes."""
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def _texts(tree: ast.Module) -> Iterator[str]:
    """The file's texts that might be paths, with a star for each value in an f-string."""
    for node in _nodes(tree, ast.Constant, ast.JoinedStr):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            text = node.value
        elif isinstance(node, ast.JoinedStr):
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
            # In f"{HERE}/rates.csv", the value is a folder, which is tried anyway.
            text = re.sub(r"\*+", "*", text).removeprefix("*/")
        else:
            continue
        if 0 < len(text.encode(errors="replace")) <= _LONGEST_PATH and text.isprintable():
            yield text
            # As in os.path.dirname(__file__) + "/rates.csv".
            yield text.lstrip("/")
