"""The queue of submitted queries, and their results.

A worker holds a job by a lease. Each claim raises the job's `attempts`, and every write of a worker
names the number that it was given, so one that was taken over can write nothing.
"""

from __future__ import annotations

import hashlib
import secrets
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from honeyhouse.errors import HoneyhouseError
from honeyhouse.periods import utc_now
from honeyhouse.processes import is_dead, this_process
from honeyhouse.state.database import Database
from honeyhouse.state.schema import job_results, jobs

MOST_ATTEMPTS = 5
# How long a job's row outlasts its result.
_HISTORY = timedelta(days=7)
_SWEPT = 200


class JobStatus(StrEnum):
    """Where a job is in its life."""

    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class QueueFull(HoneyhouseError):
    """Its owner has too many jobs waiting."""


class KeyReused(HoneyhouseError):
    """An idempotency key came again with another request."""


class JobRequest(NamedTuple):
    """SQL, or else a template's name and its parameters as JSON. `role` is what its submitter's allows."""

    sql_text: str | None = None
    template: str | None = None
    params: str | None = None
    role: dict[str, Any] | None = None


@dataclass(frozen=True)
class Job:
    """A submitted query, as its row in the queue has it."""

    id: str
    owner: str
    status: str
    attempts: int
    request: JobRequest
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    error: str | None
    result_columns: list[dict[str, str]] | None
    row_count: int | None
    tables_read: list[str] | None
    # The `kind` and the `message` of each reason to doubt its result, as things stood when it ran.
    caveats: list[dict[str, str]] | None

    @property
    def is_open(self) -> bool:
        """Whether it has yet to end."""
        return self.status in (JobStatus.PENDING, JobStatus.RUNNING)

    @property
    def has_expired(self) -> bool:
        """Whether its result is past the time for which it is kept."""
        return self.expires_at is not None and self.expires_at <= utc_now()


class Chunk(NamedTuple):
    """Rows of a result. `rows_json` is an array of arrays, with one row on each line."""

    first_row: int
    row_count: int
    rows_json: str
    arrow: bytes


_BY_ID = sa.select(jobs).where(jobs.c.id == sa.bindparam("job"))
_STATUS = sa.select(jobs.c.status, jobs.c.attempts).where(jobs.c.id == sa.bindparam("job"))
_PENDING = sa.select(jobs.c.id).filter_by(status="pending").order_by(jobs.c.created_at).limit(1)
_RUNNING = sa.select(jobs.c.id, jobs.c.attempts, jobs.c.worker, jobs.c.lease_until).filter_by(
    status="running"
)
_HELD = sa.update(jobs).where(
    jobs.c.id == sa.bindparam("job"), jobs.c.attempts == sa.bindparam("held"), jobs.c.status == "running"
)
_FREED = {"status": "pending", "worker": None, "lease_until": None, "started_at": None}


def editing_as(owner: str) -> str:
    """The owner of someone's jobs in the editor, which are not listed among their queries."""
    return f"edit:{owner}"[:191]


class Jobs:
    """The queue of jobs. `keep` is how long a result lasts, and `term` how long a lease does."""

    def __init__(self, database: Database, keep: timedelta, term: timedelta = timedelta(seconds=30)) -> None:
        self._database = database
        self._keep = keep
        self.term = term
        self._submitting = threading.Lock()

    def submit(self, owner: str, request: JobRequest, key: str | None, most_waiting: int) -> Job:
        """A new pending job, or the one that its owner has submitted under this key."""
        digest = hashlib.sha256(f"{owner}\0{key}".encode()).hexdigest() if key else None
        earlier = sa.select(jobs).filter_by(idempotency_key=digest)
        waiting = sa.select(sa.func.count()).where(jobs.c.owner == owner, jobs.c.status == "pending")
        with self._submitting, self._database.transaction() as connection:
            if not (digest and (row := connection.execute(earlier).first())):
                if connection.execute(waiting).scalar_one() >= most_waiting:
                    raise QueueFull(
                        f"you have {most_waiting:,} jobs waiting, which is the limit",
                        remedy="Submit it again when some have run.",
                    )
                new = {"id": secrets.token_hex(16), "owner": owner, "idempotency_key": digest}
                try:
                    connection.execute(sa.insert(jobs), {**new, **request._asdict(), "created_at": utc_now()})
                    row = connection.execute(_BY_ID, {"job": new["id"]}).one()
                except sa.exc.IntegrityError:
                    # Another server took the same key just now.
                    row = connection.execute(earlier).one()
        if (job := _job(row)).request != request:
            raise KeyReused("this Idempotency-Key was used for another request")
        return job

    def get(self, job_id: str) -> Job | None:
        """The job of an id, if there is one."""
        rows = self._database.rows(_BY_ID, {"job": job_id})
        return _job(rows[0]) if rows else None

    def of(self, owner: str | None, status: str | None, limit: int, offset: int) -> list[Job]:
        """One owner's jobs or, with None, everyone's. Newest first."""
        found = sa.select(jobs)
        if owner is not None:
            found = found.filter_by(owner=owner)
        if status:
            found = found.filter_by(status=status)
        page = found.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset)
        return list(map(_job, self._database.rows(page)))

    def cancel(self, job_id: str) -> None:
        """End a job, unless it has ended. Its worker notices, and stops."""
        self._cancel(jobs.c.id == job_id)

    def cancel_all_of(self, owner: str) -> int:
        """The same for all of an owner's jobs, those of the editor too. Returns how many were open."""
        return self._cancel(jobs.c.owner.in_([owner, editing_as(owner)]))

    def _cancel(self, condition: sa.ColumnElement[bool]) -> int:
        still_open = sa.update(jobs).where(condition, jobs.c.status.in_(["pending", "running"]))
        with self._database.transaction() as connection:
            return connection.execute(still_open, self._ended(JobStatus.CANCELLED)).rowcount

    def claim(self, but_of: Collection[str] = ()) -> Job | None:
        """Take the job that has waited longest, other than those of some owners."""
        self._free_abandoned()
        pending = _PENDING.where(jobs.c.owner.not_in(but_of)) if but_of else _PENDING
        # Looking first spares an idle SQLite its write lock.
        if not self._database.rows(pending):
            return None
        with self._database.transaction() as connection:
            if (job_id := connection.execute(pending.with_for_update(skip_locked=True)).scalar()) is None:
                return None
            connection.execute(
                sa.update(jobs).filter_by(id=job_id).values(attempts=jobs.c.attempts + 1),
                {"status": "running", "worker": this_process()}
                | {"started_at": utc_now(), "lease_until": utc_now() + self.term},
            )
            return _job(connection.execute(_BY_ID, {"job": job_id}).one())

    def is_held(self, job: Job) -> bool:
        """Whether a job is still this try's: nobody has cancelled it, or taken it over."""
        return [tuple(row) for row in self._database.rows(_STATUS, {"job": job.id})] == [
            ("running", job.attempts)
        ]

    def renew(self, job: Job) -> bool:
        """Extend a job's lease. False if it is no longer held."""
        return self._write(job, {"lease_until": utc_now() + self.term})

    def release(self, job: Job) -> bool:
        """Give a job back for another try."""
        return self._write(job, _FREED)

    def fail(self, job: Job, error: str) -> bool:
        """End a job with an error. False if it is no longer held."""
        return self._write(job, self._ended(JobStatus.FAILED) | {"error": error[:4000]})

    def succeed(
        self,
        job: Job,
        columns: list[dict[str, str]],
        chunks: list[Chunk],
        tables_read: Iterable[str] = (),
        caveats: Iterable[dict[str, str]] = (),
    ) -> bool:
        """The status and the whole result appear together. False if the job is no longer held."""
        row_count = sum(chunk.row_count for chunk in chunks)
        result = {
            "result_columns": columns,
            "row_count": row_count,
            "tables_read": sorted(tables_read),
            "caveats": list(caveats),
        }
        return self._write(job, self._ended(JobStatus.SUCCEEDED) | result, chunks)

    def chunks(self, job: Job, kind: str, start: int, stop: int) -> Iterator[tuple[int, Any]]:
        """The first row, and the `rows_json` or the `arrow`, of each chunk that has rows in a range."""
        own = job_results.c.job_id == job.id
        first = job_results.c.first_row
        wanted = sa.select(first, job_results.c[kind]).where(
            own, first < stop, first + job_results.c.row_count > start
        )
        # One statement sees all of a result or, if it has just been swept, none.
        with self._database.connect() as connection:
            found = connection.execution_options(yield_per=4).execute(wanted.order_by(first))
            yield from ((row[0], row[1]) for row in found)

    def sweep(self) -> None:
        """Remove the results that have expired, and old jobs."""
        has_rows = sa.exists().where(job_results.c.job_id == jobs.c.id)
        expired = sa.select(jobs.c.id).where(jobs.c.expires_at <= utc_now(), has_rows).limit(_SWEPT)
        old = sa.select(jobs.c.id).where(jobs.c.expires_at <= utc_now() - _HISTORY).limit(_SWEPT)
        for found, column in ((expired, job_results.c.job_id), (old, jobs.c.id)):
            while ids := [row.id for row in self._database.rows(found)]:
                with self._database.transaction() as connection:
                    connection.execute(sa.delete(column.table).where(column.in_(ids)))

    def _free_abandoned(self) -> None:
        def is_abandoned(row: Any) -> bool:
            return not row.lease_until or row.lease_until <= utc_now() or is_dead(row.worker or "")

        for seen in filter(is_abandoned, self._database.rows(_RUNNING)):
            # A worker that is writing its result has the row locked, and is left to finish.
            locked = _RUNNING.filter_by(id=seen.id).with_for_update(skip_locked=True)
            with self._database.transaction() as connection:
                if (row := connection.execute(locked).first()) and is_abandoned(row):
                    lost = self._ended(JobStatus.FAILED) | {
                        "error": f"its worker was lost {row.attempts} times."
                    }
                    change = _FREED if row.attempts < MOST_ATTEMPTS else lost
                    connection.execute(_HELD, {"job": row.id, "held": row.attempts, **change})

    def _ended(self, status: JobStatus) -> dict[str, Any]:
        now = utc_now()
        return {
            "status": str(status),
            "finished_at": now,
            "expires_at": now + self._keep,
            "lease_until": None,
        }

    def _write(self, job: Job, change: Mapping[str, Any], chunks: Iterable[Chunk] = ()) -> bool:
        with self._database.transaction() as connection:
            if not connection.execute(_HELD, {"job": job.id, "held": job.attempts, **change}).rowcount:
                return False
            for chunk in chunks:
                connection.execute(sa.insert(job_results), {"job_id": job.id, **chunk._asdict()})
        return True


def _job(row: sa.Row[Any]) -> Job:
    values = row._asdict()
    request = JobRequest(*(values[name] for name in JobRequest._fields))
    return Job(request=request, **{name: values[name] for name in Job.__annotations__ if name != "request"})
