"""The files in `metrics/`, parsed and validated."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from honeyhouse import config
from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, UsageError, suggest
from honeyhouse.metrics.model import Metrics, label_of
from honeyhouse.project.files import files_in
from honeyhouse.project.graph import Project

FOLDER = "metrics"


class UnknownMetrics(UsageError):
    """No file has the name that was asked for."""


class MetricsFile:
    """A file as it was when read. It has `metrics`, or else an `error`."""

    def __init__(self, root: Path, path: Path) -> None:
        self.file = path.relative_to(root).as_posix()
        self.name = path.stem.lower()
        self.text = ""
        self.metrics: Metrics | None = None
        self.error: HoneyhouseError | None = None
        try:
            self.text = config.read_text(path, self.file)
            self.metrics = _parse(self.text, self.file)
        except HoneyhouseError as error:
            self.error = error

    @property
    def title(self) -> str:
        """What the menu calls it."""
        return self.metrics.title if self.metrics and self.metrics.title else label_of(self.name)

    def sound(self) -> Metrics:
        """Its metrics. Raises its error, if it has one."""
        if self.error:
            raise self.error
        assert self.metrics
        return self.metrics


@lru_cache(maxsize=256)
def _parse(text: str, file: str) -> Metrics:
    return config.validate(Metrics, config.parse_yaml(text, file, as_text=True), text, file)


def read_metrics(root: Path) -> list[MetricsFile]:
    """A project's files of metrics, in order of name."""
    found = [MetricsFile(root, path) for path in files_in(root / FOLDER, ".yaml", ".yml")]
    first_files: dict[str, str] = {}
    for each in found:
        first = first_files.setdefault(each.name, each.file)
        if first != each.file:
            each.metrics = None
            each.error = ProjectError(f"{first} has the same name", file=each.file, remedy="Rename one.")
    return sorted(found, key=lambda each: each.name)


def metrics_of(project: Project) -> list[MetricsFile]:
    """The same, less those whose tables the project's role lacks."""
    files = read_metrics(project.root)
    if project.role is None:
        return files
    draft = project.role.draft
    return [
        each
        for each in files
        if each.file in draft or (each.metrics and project.library.allows(each.metrics.table))
    ]


def metrics_named(project: Project, name: str) -> MetricsFile:
    """The file of a name, in any letter case."""
    files = metrics_of(project)
    for each in files:
        if each.name == name.strip().lower():
            return each
    if project.role:
        raise Forbidden(
            f'your role has no metrics "{name}"', remedy=suggest(name, (each.name for each in files))
        )
    remedy = suggest(name, (each.name for each in files)) or f"Define some in {FOLDER}/NAME.yaml."
    raise UnknownMetrics(f'there are no metrics "{name}"', remedy=remedy)
