"""The editor's page, and the routes that it calls. They serve only that page, and may change with it."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, TypeVar

import pydantic
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from honeyhouse.descriptors.model import known_encoding
from honeyhouse.editing import applying, checking, errands, files, headers, samples
from honeyhouse.editing.drafting import Author, Draft
from honeyhouse.editing.first_metrics import first_metrics
from honeyhouse.errors import UsageError, suggest
from honeyhouse.planning.request import make_request
from honeyhouse.servers import pieces_of, read_body
from honeyhouse.state.audit import Action
from honeyhouse.state.drafts import DraftFile, Edits, Errands
from honeyhouse.state.jobs import editing_as
from honeyhouse.web.access import may
from honeyhouse.web.api_models import JobState
from honeyhouse.web.rendering import page
from honeyhouse.web.visitors import APPLY, BY_LINK, EDIT, Visit
from honeyhouse.workers.executor import Call

router = APIRouter(include_in_schema=False)
_TYPING_SECONDS = 30
_WORKING_SECONDS = 300
_VERSIONS_SHOWN = 30
_MOST_WAITING = 10
# Each is a process. Further requests wait for so long, and are then refused.
_CHILDREN = threading.BoundedSemaphore(4)
_WAIT_SECONDS = 20
_Model = TypeVar("_Model", bound=pydantic.BaseModel)


Editing = Annotated[Visit, may(EDIT)]


def _draft(visit: Editing) -> Draft:
    service = visit.service
    if service.ledger.environment:
        raise HTTPException(409, "The editor changes the target, so it is not served with --env.")
    visitor = visit.visitor
    author = Author(visitor.name, visitor.owner, visitor.came_by == BY_LINK)
    return Draft(service.root, service.ledger, author, visit.project if visitor.role else None)


async def _applying(visit: Editing) -> Visit:
    visit.visitor.require(APPLY)
    return visit


Own = Annotated[Draft, Depends(_draft)]
Applying = Annotated[Visit, Depends(_applying)]


def _body(model: type[_Model]) -> Any:
    """A request's JSON, which is read only once its sender has been admitted, and up to a limit."""

    async def read(request: Request, _: Own) -> _Model:
        try:
            return model.model_validate_json(await read_body(request))
        except pydantic.ValidationError as invalid:
            fault = invalid.errors()[0]
            raise UsageError(f"{'.'.join(map(str, fault['loc'])) or 'the body'}: {fault['msg']}") from None

    return Depends(read)


class _Saved(pydantic.BaseModel):
    path: str
    text: str | None
    base: str | None = pydantic.Field(max_length=64)
    seen: str | None
    tab: str = pydantic.Field(max_length=32)


class _Renamed(pydantic.BaseModel):
    path: str
    to: str


class _Setting(pydantic.BaseModel):
    path: str
    text: str
    field: str
    value: bool | int | str | list[str] | list[list[str]] | None


class _OnADay(pydantic.BaseModel):
    path: str = ""
    day: str | None = None


class _Errand(pydantic.BaseModel):
    kind: Literal["preview", "plan", "diff", "run"]
    path: str = ""
    start: str | None = None
    end: str | None = None


class _Applied(pydantic.BaseModel):
    message: str = pydantic.Field(default="", max_length=2000, pattern=r"^[^\x00]*$")


def _in_child(visit: Visit, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
    """What a function gives in a child process, under the limits of a job."""
    if not _CHILDREN.acquire(timeout=_WAIT_SECONDS):
        raise HTTPException(429, "Too many drafts are being checked. Try again.")
    try:
        with visit.service.supervisors.lent() as supervisor:
            ended = supervisor.run(
                Call(function, arguments, seconds, visit.visitor.role_for_jobs), lambda: True
            )
    finally:
        _CHILDREN.release()
    assert ended
    outcome, _ = ended
    if outcome.error:
        raise HTTPException(503 if outcome.is_transient else 400, outcome.error)
    return outcome.value


@router.get("/edit")
def editor(request: Request, draft: Own) -> Response:
    """The page. The file that is open is in its URL."""
    return page(
        request, "edit.html", path=("edit",), most_megabytes=samples.MOST_BYTES >> 20, author=draft.author
    )


@router.get("/api/edit/files")
def list_files(draft: Own) -> Any:
    """The project's files, with the draft's changes, and the name of the author's upload."""
    upload = samples.uploaded(draft.root, draft.author.key)
    return {"files": draft.listing(), "upload": upload and upload.name}


@router.get("/api/edit/file")
def open_file(path: str, draft: Own) -> Any:
    """One file, as the draft has it and as the project does."""
    return draft.opened(path)


@router.put("/api/edit/file")
def save_file(saved: Annotated[_Saved, _body(_Saved)], draft: Own) -> Any:
    """Keep a file in the draft or, with no text, its deletion. To send it twice does no harm."""
    draft.save(DraftFile(saved.path, saved.text, saved.base, saved.tab), saved.seen)
    return draft.opened(saved.path)


@router.delete("/api/edit/file")
def discard_file(path: str, draft: Own) -> Any:
    """Take a file out of the draft."""
    draft.discard(path)
    return draft.opened(path) if draft.is_in_reach(path) else {"path": path, "text": None}


@router.post("/api/edit/rename")
def rename_file(renamed: Annotated[_Renamed, _body(_Renamed)], draft: Own) -> Any:
    """Move a file, in the draft."""
    draft.rename(renamed.path, renamed.to)
    return draft.opened(renamed.to)


@router.post("/api/edit/header")
def set_in_header(setting: Annotated[_Setting, _body(_Setting)], draft: Own) -> Any:
    """A task's text with one of the form's fields set. Nothing is saved."""
    if setting.field not in headers.FIELDS:
        raise UsageError("the form has no such field", remedy=suggest(setting.field, headers.FIELDS))
    draft.require_editable(setting.path)
    defaults = headers.defaults_for(draft.root, setting.path)
    return {"text": headers.with_field(setting.text, setting.path, defaults, setting.field, setting.value)}


@router.post("/api/edit/check")
def check(asked: Annotated[_OnADay, _body(_OnADay)], visit: Editing, draft: Own) -> Any:
    """The draft's errors, and what one of its files reads and is read by."""
    draft.require_in_reach(asked.path)
    return _in_child(visit, _TYPING_SECONDS, checking.check_as_typed, draft.changes(), asked.path, asked.day)


@router.post("/api/edit/jobs", status_code=202)
def submit_errand(errand: Annotated[_Errand, _body(_Errand)], visit: Editing, draft: Own) -> JobState:
    """Queue a preview, a plan, a diff or a run. The job API follows it, cancels it and has its result."""
    if errand.kind != "preview":
        visit.visitor.require(APPLY)
    draft.require_in_reach(errand.path)
    make_request((), None, errand.start, errand.end, False)
    service = visit.service
    author = draft.author
    changes = {} if errand.kind == "run" else draft.changes()
    asked = {"author": author.name, "environment": draft.environment, "changes": changes}
    asked |= errand.model_dump(exclude={"kind"})
    request = errands.request_for(Errands(service.ledger.database), errand.kind, asked)
    request = request._replace(role=visit.visitor.role_for_jobs)
    job = service.jobs.submit(editing_as(author.owner), request, None, _MOST_WAITING)
    service.submitted.set()
    action = Action.EDIT if errand.kind == "run" else Action.READ
    visit.note(action, f"job {job.id} ({errand.kind} of {errand.path[:200] or 'a draft'})")
    return JobState.of(job)


@router.get("/api/edit/jobs/{job_id}/progress")
def progress(job_id: str, visit: Editing, draft: Own) -> Any:
    """What such a job is building, and how many of its steps are done."""
    job = visit.service.jobs.get(job_id)
    if not job or job.owner != editing_as(draft.author.owner):
        raise HTTPException(404, "You have no job with this id.")
    return Errands(visit.service.ledger.database).progress(errands.id_of(job.request))


@router.post("/api/edit/apply")
def apply(applied: Annotated[_Applied, _body(_Applied)], visit: Applying, draft: Own) -> Any:
    """Write the draft's files, unless one has been changed meanwhile or the project would be wrong."""

    def errors_with(changes: files.Changes) -> Any:
        return _in_child(visit, _WORKING_SECONDS, checking.check_all, changes)

    outcome = applying.apply(draft, visit.service.ledger, applied.message, errors_with)
    if outcome.applied:
        visit.note(Action.EDIT, ", ".join(outcome.applied))
    return outcome._asdict()


@router.get("/api/edit/versions")
def versions(visit: Applying, draft: Own, path: str | None = None) -> Any:
    """The latest changes that were applied to a file, or to any, with the text before each."""
    found = Edits(visit.service.ledger.database).latest(path, _VERSIONS_SHOWN)
    return [each._asdict() for each in found if files.kind_of(each.path)]


@router.put("/api/edit/upload")
async def upload(request: Request, name: str, visit: Applying, draft: Own) -> Any:
    """Keep the body as the author's one upload."""
    name = PurePosixPath(name.replace("\\", "/")).name.strip()
    if not name.strip(".") or not name.isprintable() or len(name.encode()) > 200:
        raise UsageError("the file needs a name, of up to 200 bytes")
    folder = samples.upload_folder(draft.root, draft.author.key)
    await run_in_threadpool(shutil.rmtree, folder, True)
    folder.mkdir(parents=True)
    try:
        with (folder / name).open("wb") as file:
            async for piece in pieces_of(request, samples.MOST_BYTES):
                await run_in_threadpool(file.write, piece)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return {"name": name}


def _upload_of(draft: Draft) -> Path:
    if file := samples.uploaded(draft.root, draft.author.key):
        return file
    raise UsageError("there is no sample", remedy="Upload a file first.")


@router.get("/api/edit/descriptor")
def draft_descriptor(visit: Applying, draft: Own, encoding: str = "utf-8") -> Any:
    """A descriptor for the upload. Nothing is saved."""
    try:
        encoding = known_encoding(encoding)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return _in_child(visit, _WORKING_SECONDS, samples.draft_descriptor, _upload_of(draft), encoding)


@router.post("/api/edit/sample")
def try_sample(asked: Annotated[_OnADay, _body(_OnADay)], visit: Applying, draft: Own) -> Any:
    """The rows and rejects that a descriptor of the draft makes of the upload."""
    arguments = (draft.changes(), asked.path, _upload_of(draft), asked.day)
    return _in_child(visit, _WORKING_SECONDS, samples.try_sample, *arguments)


@router.post("/api/edit/load")
def load_sample(asked: Annotated[_OnADay, _body(_OnADay)], visit: Applying, draft: Own) -> Any:
    """Load the upload, by a descriptor that has been applied."""
    if asked.path in draft.changes():
        raise UsageError(f"{asked.path} has changes that are not applied", remedy="Apply them first.")
    loaded = _in_child(visit, _WORKING_SECONDS, samples.load_sample, asked.path, _upload_of(draft), asked.day)
    visit.note(Action.EDIT, f"a file loaded into {loaded['table']}")
    return loaded


@router.get("/api/edit/metrics")
def draft_metrics(table: str, visit: Editing, draft: Own) -> Any:
    """A first file of metrics for a table or a view. Nothing is saved."""
    project = visit.project
    library = project.library
    library.require(table[:200])
    if not project.has_table_or_view(table):
        remedy = suggest(table, filter(library.allows, project.tables))
        raise UsageError(f'there is no table "{table[:100]}"', remedy=remedy)
    shape = project.table_or_view(table)
    if table in project.tables:
        shape = shape.without(library.withheld(shape))
    text = first_metrics(shape)
    return {"path": f"metrics/{table.replace('.', '_')}.yaml", "text": text}
