"""`recommend/algorithms.yaml`: which plugins make an algorithm, and which visitors get it."""

from __future__ import annotations

import hashlib
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from honeyhouse import config
from honeyhouse.config import Model
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all, suggest
from honeyhouse.project import modules
from honeyhouse.project.files import files_in
from honeyhouse.recommend import plugins
from honeyhouse.recommend.protocols import Result, Scoring, Selection
from honeyhouse.scaffold import reference_project

FOLDER = "recommend"
FILE = f"{FOLDER}/algorithms.yaml"


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _weighted(value: Any) -> Any:
    """A name, or a list of names, is each with a weight of 1."""
    names = [value] if isinstance(value, str) else value or []
    is_names = isinstance(names, list) and all(isinstance(each, str) for each in names)
    return dict.fromkeys(names, 1) if is_names else value


_Weight = Annotated[float, Field(ge=0, le=1e9)]
_Name = Annotated[str, BeforeValidator(_lower)]
_Plugins = Annotated[dict[_Name, _Weight], BeforeValidator(_weighted)]


class _Written(Model):
    weight: _Weight = 1
    selection: Annotated[_Plugins, Field(min_length=1)]
    scoring: _Plugins = {}
    result: _Name = "top"


class _File(Model):
    split: Annotated[Literal["user", "address", "random"], BeforeValidator(_lower)] = "user"
    algorithms: dict[str, _Written]


@dataclass(frozen=True)
class Algorithm:
    """Plugins come with their names and weights."""

    name: str
    weight: float
    selections: list[tuple[str, Selection, float]]
    scorings: list[tuple[str, Scoring, float]]
    result: tuple[str, Result]


@dataclass(frozen=True)
class Algorithms:
    split: str
    by_name: Mapping[str, Algorithm]

    def choose(self, visitor: str, address: str) -> Algorithm:
        """By rendezvous hashing: a change of one weight moves visitors only to or from that algorithm."""
        key = {"user": visitor, "address": address, "random": random.random()}[self.split]

        def draw(algorithm: Algorithm) -> float:
            digest = hashlib.sha256(f"{algorithm.name}\n{key}".encode()).digest()
            return algorithm.weight / -math.log((int.from_bytes(digest[:6]) + 0.5) / 2**48)

        return max(self.by_name.values(), key=draw)


def files_stamp(root: Path) -> list[tuple[Path, int, int]]:
    """It changes when the algorithms may have."""
    found = files_in(root / FOLDER, ".yaml", ".py")
    return [(path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in found]


def read_algorithms(root: Path) -> Algorithms:
    """A project with no such file gets the reference project's."""
    if not (root / FILE).exists() and (misnamed := next(files_in(root / FOLDER, ".yaml", ".yml"), None)):
        raise ProjectError(
            "this file is not read", file=f"{FOLDER}/{misnamed.name}", remedy=f"Name it {FILE}."
        )
    text = config.read_text((root if (root / FILE).exists() else reference_project()) / FILE, FILE)
    written = config.validate(_File, config.parse_yaml(text, FILE, as_text=True), text, FILE)
    errors: list[HoneyhouseError] = []

    def find(algorithm: str, kind: str, name: str, built_in: Mapping[str, Any]) -> Any:
        known = dict(built_in)
        for path in files_in(root / FOLDER, ".py"):
            if name.startswith(prefix := f"{path.stem.lower()}."):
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
        return [each for each in found if each[2]]

    by_name = {
        name: Algorithm(
            name,
            each.weight,
            weighted(name, "selection", plugins.SELECTIONS),
            weighted(name, "scoring", plugins.SCORINGS),
            (each.result, find(name, "result", each.result, plugins.RESULTS)),
        )
        for name, each in written.algorithms.items()
    }
    if not any(each.weight for each in by_name.values()):
        errors.append(ProjectError("no algorithm has a weight above 0", file=FILE))
    raise_all(errors)
    return Algorithms(written.split, by_name)
