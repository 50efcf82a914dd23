"""The collector's routes. An event is acknowledged only once it is in its file."""

from __future__ import annotations

import logging
import time
from base64 import b64decode
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from honeyhouse.collect import batches
from honeyhouse.errors import UsageError
from honeyhouse.events import beacon
from honeyhouse.events.hourly import HourlyLog
from honeyhouse.servers import TooLarge, read_body

WINDOW_SECONDS = 10
_PIXEL = b64decode("R0lGODlhAQABAIABAAAAAP///yH5BAEAAAEALAAAAAABAAEAAAICTAEAOw==")
# A page of any site may send, and must see the answer to know whether to send again.
_HEADERS = {"cache-control": "no-store", "access-control-allow-origin": "*"}
_log = logging.getLogger(__name__)


def _refusal(status: int, message: str, **headers: str) -> Response:
    return JSONResponse({"error": message}, status, _HEADERS | headers)


class _RateLimit:
    """Counts each address's events in windows of time, to refuse one that sends too many."""

    def __init__(self, rate: int) -> None:
        self.most_events = rate * WINDOW_SECONDS
        self._used: dict[str, int] = {}
        self._ends = 0.0

    def take(self, address: str, events: int) -> bool:
        """Count some events. False if the address had already reached the limit."""
        now = time.monotonic()
        if now >= self._ends:
            self._used = {}
            self._ends = now + WINDOW_SECONDS
        used = self._used.get(address, 0)
        self._used[address] = used + events
        return used < self.most_events


class _Routes:
    """The two routes that take events, and the logs and rate limit that they share."""

    def __init__(self, logs: Mapping[str, HourlyLog], beacons: str, rate: int) -> None:
        self._logs = logs
        self._rate_limit = _RateLimit(rate)
        self._beacons = beacons
        self._pixel = Response(_PIXEL, headers=_HEADERS, media_type="image/gif")
        most = self._rate_limit.most_events
        self._too_fast = _refusal(
            429,
            f"this address is over the limit of {most:,} events in {WINDOW_SECONDS} s.",
            **{"retry-after": str(WINDOW_SECONDS)},
        )
        self._is_failing = False

    async def track(self, request: Request) -> Response:
        """Take one beacon from a query string."""
        if request.method == "HEAD":
            return self._pixel
        if not self._rate_limit.take(_address(request), 1):
            return self._too_fast
        try:
            query = beacon.checked(request.scope["query_string"])
        except UsageError as error:
            return _refusal(400, str(error))
        now = time.time()
        return self._store(self._beacons, _lines(request, [query], now), now) or self._pixel

    async def events(self, request: Request) -> Response:
        """Take a batch of beacons, or of a JSON source's records, from a body."""
        if request.method == "OPTIONS":
            asked = {"access-control-allow-headers": "content-type", "access-control-max-age": "86400"}
            return Response(status_code=204, headers=_HEADERS | asked)
        table = request.path_params.get("table", self._beacons)
        if table not in self._logs:
            return _refusal(404, "this table is not under collect.tables in warehouse.yaml.")
        # A request costs one event before it is read, so that bad ones are limited too.
        if not self._rate_limit.take(_address(request), 1):
            return self._too_fast
        are_beacons = table == self._beacons
        try:
            body = await read_body(request)
            events = batches.read_batch(body, batches.as_query if are_beacons else batches.as_json_line)
        except UsageError as error:
            return _refusal(413 if isinstance(error, TooLarge) else 400, str(error))
        self._rate_limit.take(_address(request), max(len(events) - 1, 0))
        now = time.time()
        lines = _lines(request, events, now) if are_beacons else b"".join(events)
        return self._store(table, lines, now) or JSONResponse({"accepted": len(events)}, headers=_HEADERS)

    def _store(self, table: str, lines: bytes, now: float) -> Response | None:
        """Append lines to a table's log. Returns a refusal if they could not be stored."""
        try:
            if lines:
                self._logs[table].append(lines, now)
        except OSError as error:
            if not self._is_failing:
                _log.warning(
                    "Events are refused, as %s cannot be written: %s", self._logs[table].folder, error
                )
            self._is_failing = True
            return _refusal(503, f"the log cannot be written: {error.strerror}.")
        self._is_failing = False
        return None


def _address(request: Request) -> str:
    return str((request.scope["client"] or ("",))[0])


def _lines(request: Request, queries: list[bytes], now: float) -> bytes:
    address = _address(request)
    headers = dict(request.scope["headers"])
    referer = headers.get(b"referer", b"")
    agent = headers.get(b"user-agent", b"")
    return b"".join([beacon.line(now, address, request.method, query, referer, agent) for query in queries])


def make_app(logs: Mapping[str, HourlyLog], beacons: str, rate: int, script: bytes) -> FastAPI:
    """The collector's application. `logs` has a log for each table, of which `beacons` names one."""

    async def health(_: Request) -> Response:
        return Response(status_code=204)

    async def track_js(_: Request) -> Response:
        return Response(script, headers={"cache-control": "max-age=3600"}, media_type="text/javascript")

    # Plain routes: FastAPI's own would cost more for each request than all of the work.
    app = FastAPI(openapi_url=None)
    routes = _Routes(logs, beacons, rate)
    app.add_route("/health", health)
    app.add_route(beacon.PATH, routes.track, ["GET", "POST"])
    app.add_route("/events", routes.events, ["POST", "OPTIONS"])
    app.add_route("/events/{table}", routes.events, ["POST", "OPTIONS"])
    app.add_route("/track.js", track_js)
    return app
