"""`recommend/algorithms.yaml`: which plugins make an algorithm, and which visitors get it."""

from __future__ import annotations

import hashlib
import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from honeyhouse import config
from honeyhouse.config import Model
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all, suggest
from honeyhouse.project import modules
from honeyhouse.project.files import files_in
from honeyhouse.recommend import plugins
from honeyhouse.recommend.protocols import Result, Scoring, Selection
from honeyhouse.recommend.time_limit import TimeLimit
from honeyhouse.scaffold import reference_project

FOLDER = "recommend"
FILE = f"{FOLDER}/algorithms.yaml"
T = TypeVar("T")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _weighted(value: Any) -> Any:
    """Give a weight of 1 to a plugin that is written as a bare name, or in a list of names."""
    if isinstance(value, str):
        return {value: 1}
    if not value:
        return {}
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return dict.fromkeys(value, 1)
    return value


_Weight = Annotated[float, Field(ge=0, le=1e9)]
_Name = Annotated[str, BeforeValidator(_lower)]
_Plugins = Annotated[dict[_Name, _Weight], BeforeValidator(_weighted)]


class _AlgorithmEntry(Model):
    """One algorithm, as the file has it."""

    weight: _Weight = 1
    selection: Annotated[_Plugins, Field(min_length=1)]
    scoring: _Plugins = {}
    result: _Name = "top"


class _AlgorithmsFile(Model):
    """The whole file, before its plugins are looked up."""

    split: Annotated[Literal["user", "address", "random"], BeforeValidator(_lower)] = "user"
    time_limit_ms: Annotated[float, Field(gt=0, le=600_000)] = 250
    algorithms: dict[str, _AlgorithmEntry]


@dataclass(frozen=True)
class Algorithm:
    """One way to make a list of recommendations. Plugins come with their names and weights."""

    name: str
    weight: float
    selections: list[tuple[str, Selection, float]]
    scorings: list[tuple[str, Scoring, float]]
    result: tuple[str, Result]
    time_limit: TimeLimit

    def run(self, plugin: str, work: Callable[[], T]) -> T:
        """Do one plugin's work for a request. A built-in one's is bounded, and needs no time limit."""
        is_built_in = "." not in plugin
        return work() if is_built_in else self.time_limit.run(plugin, work)


@dataclass(frozen=True)
class Algorithms:
    """The project's algorithms, and what `split` divides visitors between them by."""

    split: str
    by_name: Mapping[str, Algorithm]

    def choose(self, visitor: str, address: str) -> Algorithm:
        """The algorithm for a visitor.

        By rendezvous hashing: a change of one weight moves visitors only to or from that algorithm.
        """
        key = {"user": visitor, "address": address, "random": random.random()}[self.split]

        def draw(algorithm: Algorithm) -> float:
            digest = hashlib.sha256(f"{algorithm.name}\n{key}".encode()).digest()
            return algorithm.weight / -math.log((int.from_bytes(digest[:6]) + 0.5) / 2**48)

        return max(self.by_name.values(), key=draw)


def files_stamp(root: Path) -> list[tuple[Path, int, int]]:
    """A value that changes whenever the algorithms or their plugins may have."""
    stamp = []
    for path in files_in(root / FOLDER, ".yaml", ".py"):
        stat = path.stat()
        stamp.append((path, stat.st_mtime_ns, stat.st_size))
    return stamp


def _text(root: Path) -> str:
    if (root / FILE).exists():
        return config.read_text(root / FILE, FILE)
    if misnamed := next(files_in(root / FOLDER, ".yaml", ".yml"), None):
        raise ProjectError(
            "this file is not read", file=f"{FOLDER}/{misnamed.name}", remedy=f"Name it {FILE}."
        )
    return config.read_text(reference_project() / FILE, FILE)


def read_algorithms(root: Path) -> Algorithms:
    """Read and check the project's algorithms. A project with no such file gets the reference project's."""
    text = _text(root)
    written = config.validate(_AlgorithmsFile, config.parse_yaml(text, FILE, as_text=True), text, FILE)
    errors: list[HoneyhouseError] = []

    def find(algorithm: str, kind: str, name: str, built_in: Mapping[str, Any]) -> Any:
        known = dict(built_in)
        for path in files_in(root / FOLDER, ".py"):
            prefix = f"{path.stem.lower()}."
            if name.startswith(prefix):
                functions = modules.declared_in(root, path.relative_to(root).as_posix(), "__code__")
                known |= {prefix + each: function for each, function in functions.items()}
        if name not in known:
            line = config.locate(text, ["algorithms", algorithm, kind, name])
            cause = f'there is no {kind} plugin "{name}"'
            errors.append(ProjectError(cause, file=FILE, line=line, remedy=suggest(name, known)))
        return known.get(name)

    def weighted(algorithm: str, kind: str, built_in: Mapping[str, Any]) -> list[tuple[str, Any, float]]:
        weights = getattr(written.algorithms[algorithm], kind)
        found = [(name, find(algorithm, kind, name, built_in), weights[name]) for name in sorted(weights)]
        return [(name, plugin, weight) for name, plugin, weight in found if weight]

    time_limit = TimeLimit(written.time_limit_ms)
    by_name = {
        name: Algorithm(
            name,
            each.weight,
            weighted(name, "selection", plugins.SELECTIONS),
            weighted(name, "scoring", plugins.SCORINGS),
            (each.result, find(name, "result", each.result, plugins.RESULTS)),
            time_limit,
        )
        for name, each in written.algorithms.items()
    }
    if not any(each.weight for each in by_name.values()):
        errors.append(ProjectError("no algorithm has a weight above 0", file=FILE))
    raise_all(errors)
    return Algorithms(written.split, by_name)
