"""The application: its routes, the headers on every answer, and failures as pages or JSON."""

from __future__ import annotations

import gzip
import hashlib
import logging
import mimetypes
from collections.abc import Mapping
from functools import cache
from http import HTTPStatus
from importlib.metadata import version

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from honeyhouse.config.reopening import Reopening
from honeyhouse.editing.drafting import Conflict
from honeyhouse.errors import EngineError, Forbidden, HoneyhouseError, TransientError
from honeyhouse.jobs.results import Expired
from honeyhouse.metrics.files import UnknownMetrics
from honeyhouse.metrics.running import Busy, OverLimit
from honeyhouse.reports.files import UnknownReport
from honeyhouse.servers import TooLarge
from honeyhouse.state.audit import Action
from honeyhouse.state.jobs import KeyReused, QueueFull
from honeyhouse.web import api, editor_api, explore_pages, metrics_api, pages, run_pages, signing_in
from honeyhouse.web.access import Gate
from honeyhouse.web.rendering import page, sentence, static_files
from honeyhouse.web.service import Served, Service, with_service

log = logging.getLogger(__name__)
_public = APIRouter(include_in_schema=False)
# tests/access/test_routes.py has a rule for each of their routes.
ROUTERS = (
    _public,
    api.router,
    metrics_api.router,
    editor_api.router,
    explore_pages.router,
    run_pages.router,
    pages.router,
    signing_in.router,
)
_HEADERS = {
    # Plotly styles what it draws inline, and paints a heat map into a data: or blob: image.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(services: Reopening[Service], gate: Gate, login: str | None = None) -> FastAPI:
    """The dashboards and the job API, for the visitors whom `gate` admits.

    `login` is the page of whoever else signs visitors in. Without one, they give a token here.
    """
    app = FastAPI(title="Honeyhouse", version=version("honeyhouse"), openapi_url=None)
    app.state.services = services
    app.state.gate = gate
    app.state.login = login
    for router in ROUTERS:
        if not (login and router is signing_in.router):
            app.include_router(router)
    for kind in (HTTPException, RequestValidationError, HoneyhouseError, sa.exc.TimeoutError, Exception):
        app.add_exception_handler(kind, _failure)
    app.add_middleware(GZipMiddleware, minimum_size=2000, compresslevel=1)
    app.add_middleware(_with_headers)
    app.add_middleware(with_service, services)
    return app


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # Monitors ask with HEAD, which FastAPI does not route. The server leaves the body out.
        if scope.get("method") == "HEAD":
            scope = {**scope, "method": "GET"}
        await app(scope, receive, add)

    return answer


@_public.get("/healthz")
def is_up(service: Served) -> Response:
    """For a load balancer: 200 while the database answers."""
    service.ledger.database.rows(sa.select(1))
    return JSONResponse({"status": "ok"})


@_public.get("/static/{name}")
def static(name: str, request: Request) -> Response:
    """A script, style or icon, which a browser may keep until it changes."""
    if name not in static_files():
        raise HTTPException(404)
    compressed, tag = _compressed(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(None, 304, headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(
            compressed, 200, headers | {"Content-Encoding": "gzip"}, mimetypes.guess_type(name)[0]
        )
    return Response(static_files()[name].read_bytes(), 200, headers, mimetypes.guess_type(name)[0])


@cache
def _compressed(name: str) -> tuple[bytes, str]:
    content = static_files()[name].read_bytes()
    return gzip.compress(content, 4), f'W/"{hashlib.sha256(content).hexdigest()[:24]}"'


def _failure(request: Request, error: Exception) -> Response:
    status, message, headers = _explained(error)
    path = request.scope["path"]
    own_path = path.removeprefix(request.scope.get("root_path", ""))
    if status == 403 and (visit := getattr(request.state, "visit", None)):
        visit.note(Action.REFUSED, f"{request.method} {own_path[:200]}")
    if own_path.startswith(("/api/", "/openapi", "/healthz")):
        return JSONResponse({"error": message}, status, headers)
    if status == 401:
        wanted = f"{path}?{request.url.query}".removesuffix("?")
        response = page(request, "sign_in.html", status, next=wanted, problem="")
    else:
        title = HTTPStatus(status).phrase
        response = page(
            request, "error.html", status, title=title, message=message, is_forbidden=status == 403
        )
    response.headers.update(headers or {})
    return response


def _explained(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    match error:
        case HTTPException():
            return error.status_code, error.detail.strip(), error.headers
        case RequestValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()), None
        case UnknownMetrics():
            return 404, str(error), None
        case UnknownReport():
            return 404, sentence(error), None
        case Forbidden():
            return 403, str(error) if error.file else sentence(error), None
        case OverLimit():
            return 422, str(error), None
        case Busy():
            return 429, str(error), {"Retry-After": "5"}
        case TransientError() | sa.exc.TimeoutError():
            # The database's address is for the log, and not for whoever asks.
            log.warning("%s", error)
            message = "The database or the storage cannot be read. Try again. The server's log says why."
            return 503, message, {"Retry-After": "5"}
        case TooLarge():
            return 413, str(error), None
        case QueueFull():
            return 429, str(error), {"Retry-After": "10"}
        case KeyReused() | Conflict():
            return 409, str(error), None
        case Expired():
            return 410, str(error), None
        case EngineError():
            return 500, str(error), None
        case HoneyhouseError():
            return 400, str(error), None
    return 500, "Honeyhouse itself failed. The server's log says where.", None
