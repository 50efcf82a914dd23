"""The job API, and the page that drives it from a browser."""

from __future__ import annotations

import asyncio
import json
import time
from contextlib import suppress
from typing import IO, Annotated, Any, Literal

import pydantic
from fastapi import APIRouter, Depends, Header, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from honeyhouse.errors import Forbidden, UsageError
from honeyhouse.hiveql import plain
from honeyhouse.hiveql.functions import FUNCTIONS
from honeyhouse.jobs import results
from honeyhouse.jobs.submitted import screen
from honeyhouse.jobs.templates import read_template, sound_templates
from honeyhouse.querying.workbook import Sheet
from honeyhouse.reports.downloads import caveat_sheets
from honeyhouse.servers import read_body
from honeyhouse.state.audit import Action
from honeyhouse.state.jobs import Job, JobStatus, editing_as
from honeyhouse.web import api_models as models
from honeyhouse.web.access import may
from honeyhouse.web.api_models import JobState, Submission
from honeyhouse.web.rendering import Links, page
from honeyhouse.web.service import Service
from honeyhouse.web.transfers import WORKBOOK, download, download_csv, download_workbook, with_caveats_header
from honeyhouse.web.visitors import SQL, TEMPLATES, Visit

MOST_PAGE_ROWS = 100_000
_PARQUET = "application/vnd.apache.parquet"
router = APIRouter(
    # The gate reads the token. This only says so in the OpenAPI document.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": models.Problem}},
)
Client = Annotated[Visit, may(TEMPLATES)]
JobId = Annotated[str, Path(alias="id")]
Offset = Annotated[int, Query(ge=0, lt=2**53)]
Wait = Annotated[models.Wait, Query()]
# The body is read by hand, so that the token and the size are checked before any of it is.
_BODY = {"required": True, "content": {"application/json": {"schema": Submission.model_json_schema()}}}


@router.post("/api/jobs", status_code=202, openapi_extra={"requestBody": _BODY})
async def submit_job(
    request: Request,
    response: Response,
    visit: Client,
    wait: Wait = 0,
    key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)] = None,
) -> JobState:
    """Queue a query or a template. A retry with the same `Idempotency-Key` gets the same job."""
    asked = _submission(await read_body(request))
    service = visit.service
    client = visit.visitor
    client.require(TEMPLATES if asked.template else SQL)

    def store() -> Job:
        if asked.template:
            read_template(service.root, asked.template, client.role).values(asked.params or {})
        else:
            screen(asked.sql or "")
        wanted = asked.request._replace(role=client.role_for_jobs)
        return service.jobs.submit(client.owner, wanted, key, service.settings.jobs.max_queue)

    job = await run_in_threadpool(store)
    service.submitted.set()
    visit.note(Action.READ, _described(job))
    response.headers["Location"] = Links(request.scope.get("root_path", "")).to("api", "jobs", job.id)
    return JobState.of(await _awaited(visit, job, wait or asked.wait))


@router.get("/api/jobs")
def list_jobs(
    visit: Client,
    status: JobStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    offset: Offset = 0,
) -> models.JobList:
    """The token's own jobs, newest first."""
    found = visit.service.jobs.of(visit.visitor.owner, str(status) if status else None, limit + 1, offset)
    following = offset + limit if len(found) > limit else None
    return models.JobList(jobs=list(map(JobState.of, found[:limit])), next_offset=following)


@router.get("/api/jobs/{id}")
async def get_job(job_id: JobId, visit: Client, wait: Wait = 0) -> JobState:
    """A job's state, at once or when it ends."""
    job = await run_in_threadpool(_own, visit, job_id)
    return JobState.of(await _awaited(visit, job, wait))


@router.delete("/api/jobs/{id}")
def cancel_job(job_id: JobId, visit: Client) -> JobState:
    """Cancel a job. One that has ended stays as it is."""
    visit.service.jobs.cancel(_own(visit, job_id).id)
    return JobState.of(_own(visit, job_id))


@router.get(
    "/api/jobs/{id}/result",
    response_model=models.ResultPage,
    responses={200: {"content": {"text/csv": {}, WORKBOOK: {}, _PARQUET: {}}}},
)
def get_result(
    job_id: JobId,
    visit: Client,
    format: Literal["json", "csv", "xlsx", "parquet"] | None = None,
    bom: bool = False,
    limit: Annotated[int, Query(ge=1, le=MOST_PAGE_ROWS)] = 1000,
    offset: Offset = 0,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """A job's rows. JSON comes in pages, and the others are whole. With `bom`, Excel can read a CSV."""
    service = visit.service
    job = _own(visit, job_id)
    if visit.visitor.role and job.request.role != visit.visitor.role_for_jobs:
        raise HTTPException(403, "Your role has changed since this job was submitted. Submit it again.")
    if job.status != JobStatus.SUCCEEDED:
        why = f"failed: {job.error}" if job.error else f"is {job.status}."
        raise HTTPException(409, f"There is no result, as the job {why}")
    chosen = format or {"text/csv": "csv", _PARQUET: "parquet"}.get(accept, "json")
    visit.note(
        Action.READ if chosen == "json" else Action.EXPORT, f"{_described(job)}, its result as {chosen}"
    )
    names = [each["name"] for each in job.result_columns or ()]
    caveats = models.caveats_of_job(job)
    response: Response
    match chosen:
        case "csv":
            response = download_csv(
                job.id, names, plain.rows(results.arrow_rows(service.jobs, job)), marked=bom
            )
        case "xlsx":
            sheet = Sheet(names, plain.rows(results.arrow_rows(service.jobs, job)))
            response = download_workbook(job.id, [sheet, *caveat_sheets(caveats)])
        case "parquet":
            response = download(
                f"{job.id}.parquet", _PARQUET, lambda file: _write_parquet(service, job, file)
            )
        case _:
            response = _page_of_result(service, job, names, offset, limit)
    return with_caveats_header(response, caveats)


def _page_of_result(service: Service, job: Job, names: list[str], offset: int, limit: int) -> Response:
    types = [each["type"] for each in job.result_columns or ()]
    rows = results.json_rows(service.jobs, job, offset, limit)
    following = offset + len(rows) if offset + len(rows) < (job.row_count or 0) else None
    head = json.dumps(
        {"columns": names, "types": types, "row_count": job.row_count, "next_offset": following}
    )
    # The rows are passed on as text, which keeps every digit of a decimal.
    return Response(f'{head[:-1]}, "rows": [{", ".join(rows)}]}}', media_type="application/json")


@router.get("/api/templates")
def list_templates(visit: Client) -> list[models.TemplateInfo]:
    """The templates that can be submitted, with their parameters."""
    return [
        models.TemplateInfo(
            name=name,
            description=template.header.description.strip(),
            params={
                key: models.ParameterInfo(
                    type=each.type,
                    description=each.description,
                    required=not each.given("default"),
                    default=each.default_in_json,
                )
                for key, each in template.header.params.items()
            },
        )
        for name, template in sound_templates(visit.service.root, visit.visitor.role).items()
    ]


@router.get("/api/names", include_in_schema=False)
def names(visit: Annotated[Visit, may(SQL)]) -> Response:
    """What the editors complete and the query page lists: each table's columns, and the functions."""
    library = visit.project.library
    tables = {}
    for name, table in visit.project.tables.items():
        with suppress(Forbidden):
            tables[name] = {column.name: str(column.type) for column in library.visible_columns(table)}
    for name in visit.project.view_makers:
        if view := library.readable_view(name):
            tables[name] = {column.name: str(column.type) for column in view.columns}
    functions = sorted({*FUNCTIONS, *library.functions})
    return JSONResponse({"tables": dict(sorted(tables.items())), "functions": functions})


@router.get("/openapi.json", include_in_schema=False, dependencies=[may(None)])
def openapi(request: Request) -> Response:
    """The API's OpenAPI document, for wherever the app is mounted."""
    document: dict[str, Any] = request.app.openapi()
    return JSONResponse(document | {"servers": [{"url": request.scope.get("root_path") or "/"}]})


@router.get("/query", include_in_schema=False)
def query_page(request: Request, visit: Client) -> Response:
    """The page from which a person submits jobs."""
    return page(request, "query.html", path=("query",), templates=list_templates(visit))


def _submission(body: bytes) -> Submission:
    try:
        return Submission.read(body)
    except pydantic.ValidationError as invalid:
        fault = invalid.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:100] or "the body"
        said = "there is no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise UsageError(
            f"{where}: {said.removeprefix('Value error, ')}",
            remedy='Send {"sql": "SELECT ..."} or {"template": NAME, "params": {...}}.',
        ) from None
    except (ValueError, ArithmeticError):
        raise UsageError("the body has a number that is too large") from None


def _own(visit: Visit, job_id: str) -> Job:
    job = visit.service.jobs.get(job_id)
    if job and job.owner in (visit.visitor.owner, editing_as(visit.visitor.owner)):
        return job
    raise HTTPException(404, "You have no job with this id.")


def _described(job: Job) -> str:
    """A job in the audit log. Its tables are known once it has run."""
    words = f"job {job.id} ({job.request.template or 'SQL'})"
    return f"{words} over {', '.join(job.tables_read)}" if job.tables_read else words


async def _awaited(visit: Visit, job: Job, seconds: float) -> Job:
    """The job once it has ended, or after so many seconds. The wait holds no thread."""
    started = time.monotonic()
    while job.is_open:
        waited = time.monotonic() - started
        if waited >= min(seconds, models.MOST_WAIT_SECONDS):
            break
        await asyncio.sleep(min(0.02 + waited / 4, 0.5, seconds - waited))
        job = await run_in_threadpool(_own, visit, job.id)
    return job


def _write_parquet(service: Service, job: Job, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = results.arrow_rows(service.jobs, job)
    names = plain.distinct_names(reader.schema.names)
    with pq.ParquetWriter(file, pa.schema(zip(names, reader.schema.types, strict=True))) as writer:
        for batch in reader:
            writer.write_batch(batch.rename_columns(names))
