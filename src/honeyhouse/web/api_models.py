"""What the job API takes and gives, from which its OpenAPI document is made."""

from __future__ import annotations

import codecs
import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from honeyhouse.hiveql import plain
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.querying.hints import hint_for
from honeyhouse.state.jobs import Job, JobRequest, JobStatus

MOST_WAIT_SECONDS = 60


def _seconds(given: Any) -> Any:
    return {"true": MOST_WAIT_SECONDS, "false": 0}.get(str(given).lower(), given)


Wait = Annotated[
    float,
    Field(
        ge=0,
        description=f"Hold the reply until the job ends, or for so many seconds, up to {MOST_WAIT_SECONDS}.",
    ),
    BeforeValidator(_seconds),
]


class Submission(BaseModel):
    """A job to run: `sql`, or else a `template` and its `params`."""

    model_config = ConfigDict(extra="forbid")
    sql: str | None = Field(default=None, description="One read-only HiveQL query.")
    template: str | None = Field(default=None, min_length=1, max_length=191)
    params: dict[str, Any] | None = None
    wait: Wait = 0

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.sql is None) == (self.template is None):
            raise ValueError('give either "sql" or "template"')
        if self.params and self.template is None:
            raise ValueError('"params" are for a template')
        return self

    @classmethod
    def read(cls, body: bytes) -> Self:
        """Parse a request's body, which may begin with a byte order mark."""
        found = cls.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
        if found.sql:
            # The SQL may have been read from a file that has one too.
            found.sql = found.sql.removeprefix("\ufeff")
        if found.params:
            # Pydantic reads a fraction as a double, which would lose a decimal's last digits.
            found.params = json.loads(body, parse_float=Decimal)["params"]
        return found

    @property
    def request(self) -> JobRequest:
        """The job as the queue stores it. The parameters must have been checked."""
        params = plain.to_json(dict(sorted((self.params or {}).items()))) if self.template else None
        return JobRequest(self.sql, self.template, params)


def caveats_of_job(job: Job) -> list[Caveat]:
    """Those that held when it ran."""
    return [Caveat(each["kind"], "", each["message"]) for each in job.caveats or ()]


class CaveatInfo(BaseModel):
    """A reason to doubt a result."""

    kind: str
    label: str
    message: str
    is_fault: bool = Field(description="Whether someone must act on it.")


class JobState(BaseModel):
    """A job: what was asked, and how far it has come."""

    id: str
    status: JobStatus
    sql: str | None
    template: str | None
    params: dict[str, Any] | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    row_count: int | None
    error: str | None
    hint: str | None = Field(default=None, description="A likely slip in SQL that is allowed.")
    caveats: list[CaveatInfo] = Field(description="The reasons to doubt the result, the gravest first.")

    @classmethod
    def of(cls, job: Job) -> Self:
        """A stored job, with its times marked as UTC."""
        sql, template, params, _ = job.request
        return cls(
            id=job.id,
            status=JobStatus(job.status),
            sql=sql,
            template=template,
            params=json.loads(params) if params else None,
            row_count=job.row_count,
            error=job.error,
            hint=hint_for(sql) if sql else None,
            caveats=[CaveatInfo.model_validate(each, from_attributes=True) for each in caveats_of_job(job)],
            created_at=job.created_at.replace(tzinfo=UTC),
            started_at=_in_utc(job.started_at),
            finished_at=_in_utc(job.finished_at),
            expires_at=_in_utc(job.expires_at),
        )


def _in_utc(time: datetime | None) -> datetime | None:
    return time.replace(tzinfo=UTC) if time else None


class JobList(BaseModel):
    """One page of jobs."""

    jobs: list[JobState]
    next_offset: int | None


class ResultPage(BaseModel):
    """One page of a job's rows."""

    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    row_count: int = Field(description="Of the whole result.")
    next_offset: int | None = Field(description="Where the next page begins, if there is one.")


class ParameterInfo(BaseModel):
    """A parameter of a template."""

    type: str
    description: str
    required: bool
    default: Any


class TemplateInfo(BaseModel):
    """A query in the project's jobs folder."""

    name: str
    description: str
    params: dict[str, ParameterInfo]


class Problem(BaseModel):
    """Why a request was refused."""

    error: str
