"""The public Python API."""

from __future__ import annotations

import datetime
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honeyhouse.errors import UsageError, raise_all
from honeyhouse.planning.request import make_request
from honeyhouse.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

    from honeyhouse.ingest.parquet import ArrowStream
    from honeyhouse.monitoring.caveats import Caveat

log = logging.getLogger(__name__)
_Date = str | datetime.date | None


class Warehouse:
    """A project, on one of its targets, or in an environment of that.

    Each call reads the project's files anew and holds nothing open afterwards, so one object may
    be kept for long, and shared between threads.
    """

    def __init__(
        self, path: str | os.PathLike[str], target: str | None = None, env: str | None = None
    ) -> None:
        if env is None:
            env = os.environ.get("HONEYHOUSE_ENV") or None
        self._environment = env
        self._path = Path(path).resolve()
        self._target = target
        with self._open() as workspace:
            self._target = workspace.target.name

    @contextmanager
    def _open(self) -> Iterator[Workspace]:
        with closing(Workspace(self._path, self._target, self._environment)) as workspace:
            yield workspace

    def load(
        self,
        table: str,
        *files: str | os.PathLike[str] | ArrowStream,
        date: _Date = None,
        origin: str | None = None,
        replace: bool = False,
        complete_through: _Date = None,
    ) -> dict[str, int]:
        """Add raw files or folders to a source. Returns the `rows`, `rejects` and `skipped` lines added.

        If it had records of people who were erased, those are counted as `erased`.
        An Arrow table or a DataFrame may stand for a file. Its columns go by their names.

        If a file is refused, the others are loaded and then its error is raised.
        """
        from honeyhouse.ingest.parquet import saved

        with self._open() as workspace, tempfile.TemporaryDirectory() as folder:
            paths = [saved(file, Path(folder)) for file in files]
            through = str(complete_through) if complete_through else None
            deliveries = workspace.load(
                table, paths, date=_text(date), origin=origin, replace=replace, complete_through=through
            )
        raise_all([each.error for each in deliveries if each.error])
        keys = ["rows", "rejects", "skipped"]
        if any(each.erased for each in deliveries):
            keys.append("erased")
        return {key: sum(getattr(each, key) for each in deliveries) for key in keys}

    def erase(self, *people: str, dry_run: bool = False) -> list[dict[str, Any]]:
        """Remove people, each given as `KIND=VALUE`. Returns the rows that `honeyhouse erase` prints.

        If some place cannot be reached now, the others are done and then its error is raised.
        """
        from honeyhouse.erasure.erasing import erase

        with self._open() as workspace:
            report = erase(workspace, people, dry_run=dry_run)
        for note in report.notes:
            log.info("%s", note)
        raise_all(report.errors)
        return [change._asdict() for change in report.changes]

    def run(
        self,
        *names: str,
        date: _Date = None,
        start: _Date = None,
        end: _Date = None,
        vars: Mapping[str, Any] | None = None,
        force: bool = False,
        jobs: int | None = None,
    ) -> list[dict[str, Any]]:
        """Build what is missing or stale. Returns the `table`, `partition`, `rows` and `seconds` of each.

        If a task fails, all that does not read it is built and then its error is raised.
        """
        if jobs is not None and jobs < 1:
            raise UsageError("jobs must be 1 or more")
        request = make_request(names, _text(date), _text(start), _text(end), force)
        with self._open() as workspace:
            outcome = workspace.run(workspace.project(vars), request, jobs=jobs)
        raise_all(outcome.errors)
        return [dict(zip(outcome.columns, built, strict=False)) for built in outcome.built]

    def query(self, sql: str, *, caveats: bool = False) -> pa.Table:
        """The rows of a HiveQL query. With `caveats`, those are told as `metrics` tells them."""
        with self._open() as workspace:
            workspace.require_environment()
            if not caveats:
                return workspace.query(sql).read_all()
            reader, found = workspace.query_with_caveats(sql)
            return _with_caveats(reader.read_all(), found)

    def metrics(
        self,
        name: str,
        measure: str | Sequence[str] = (),
        *,
        by: str | Sequence[str] = (),
        grain: str | None = None,
        start: _Date = None,
        end: _Date = None,
        where: str | Sequence[str] | Mapping[str, Any] = (),
        limit: int | None = None,
        **days: _Date,
    ) -> pa.Table:
        """Some measures of `metrics/NAME.yaml`, as `honeyhouse metrics` gives them.

        `from_` or `from`, and `to`, may stand for `start` and `end`. `where` has the command's filters, or
        maps dimensions to a value or a list. Each caveat is logged as a warning, and their kinds are in the
        schema's metadata.
        """
        from honeyhouse.metrics.question import Words

        start = days.pop("from", days.pop("from_", start))
        end = days.pop("to", end)
        if days:
            raise TypeError(f"metrics() got an unexpected keyword argument '{min(days)}'")
        words = Words(_listed(measure), _listed(by), grain, _text(start), _text(end), _filters(where), limit)
        with self._open() as workspace:
            workspace.require_environment()
            answer = workspace.ask(name, words)
        return _with_caveats(answer.rows, answer.caveats)


def _with_caveats(rows: pa.Table, caveats: Sequence[Caveat]) -> pa.Table:
    for caveat in caveats:
        log.warning("%s: %s", caveat.label, caveat.message)
    kinds = ", ".join(dict.fromkeys(caveat.kind for caveat in caveats))
    return rows.replace_schema_metadata({"caveats": kinds})


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _filters(where: str | Sequence[str] | Mapping[str, Any]) -> list[str]:
    from honeyhouse.metrics.values import filter_text

    if not isinstance(where, Mapping):
        return _listed(where)
    if empty := [name for name, values in where.items() if not _listed(values)]:
        raise UsageError(f"the filter {empty[0]} has no values")
    return [f"{name}={filter_text(value)}" for name, values in where.items() for value in _listed(values)]


def _text(date: _Date) -> str | None:
    if isinstance(date, datetime.datetime):
        return date.strftime("%Y-%m-%dT%H")
    return str(date) if date else None
