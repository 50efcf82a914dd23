"""The HTTP layer."""

from __future__ import annotations

import re

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from honeyhouse.errors import HoneyhouseError, UsageError, suggest
from honeyhouse.recommend.answers import DEFAULT_N, Question, Recommender
from honeyhouse.recommend.calls import IDL_FILE

MAX_QUERY_BYTES = 8000
_HEADERS = {"cache-control": "no-store"}


def _question(request: Request) -> Question:
    given = request.query_params
    if unknown := given.keys() - Question._fields:
        name = min(unknown)[:100]
        raise UsageError(f'there is no parameter "{name}"', remedy=suggest(name, Question._fields))
    n = given.get("n", "").strip() or str(DEFAULT_N)
    return Question(
        given.get("user_id"),
        given.get("session_id"),
        given.get("address") or (request.client.host if request.client else ""),
        given.get("algorithm"),
        int(n) if re.fullmatch(r"[0-9]{1,9}", n) else 0,
    )


def make_app(recommender: Recommender) -> FastAPI:
    """The recommender's HTTP application: recommendations, its health, and the Thrift file."""

    # Not async: it runs in a thread, so a slow plugin or Redis holds up no other request.
    def recommendations(request: Request) -> Response:
        if len(request.scope["query_string"]) > MAX_QUERY_BYTES:
            return JSONResponse({"error": f"the query is over the limit of {MAX_QUERY_BYTES:,} bytes."}, 414)
        try:
            answer = recommender.answer(_question(request))
        except HoneyhouseError as error:
            return JSONResponse({"error": str(error)}, 400 if isinstance(error, UsageError) else 503)
        return JSONResponse(
            answer._asdict() | {"items": [each._asdict() for each in answer.items]}, headers=_HEADERS
        )

    async def health(_: Request) -> Response:
        status = {"profiles": recommender.state.catalog.push.stamp, "degraded": sorted(recommender.held_up)}
        return JSONResponse(status, headers=_HEADERS)

    def idl(_: Request) -> Response:
        return Response(IDL_FILE.read_bytes(), media_type="text/plain")

    app = FastAPI(openapi_url=None)
    app.add_route("/recommendations", recommendations)
    app.add_route("/health", health)
    app.add_route(f"/{IDL_FILE.name}", idl)
    return app
