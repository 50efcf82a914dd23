"""The route that answers a question about metrics."""

from __future__ import annotations

import io
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from honeyhouse.errors import UsageError, suggest
from honeyhouse.hiveql import plain
from honeyhouse.metrics.question import Words
from honeyhouse.state.audit import Action
from honeyhouse.web import api
from honeyhouse.web.pages import Looking
from honeyhouse.web.transfers import with_caveats_header

router = APIRouter(dependencies=api.router.dependencies, responses=api.router.responses)
_Several = Annotated[list[str], Query(default_factory=list)]
_WORDS = ("measure", "by", "grain", "from", "to", "where", "limit", "format")


@router.get("/api/metrics/{name}", responses={200: {"content": {"text/csv": {}}}})
def ask(
    name: str,
    request: Request,
    visit: Looking,
    measure: _Several,
    by: _Several,
    where: _Several,
    grain: str | None = None,
    start: Annotated[str | None, Query(alias="from")] = None,
    end: Annotated[str | None, Query(alias="to")] = None,
    limit: Annotated[int | None, Query(ge=0)] = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """Some measures, as `honeyhouse metrics` prints them. `Honeyhouse-Caveats` has any reasons for doubt."""
    # A misspelt filter would otherwise give the figures of all rows.
    for key in request.query_params:
        if key not in _WORDS:
            raise UsageError(f'there is no parameter "{key}"', remedy=suggest(key, _WORDS))
    words = Words(measure, by, grain, start, end, where, limit)
    answer = visit.service.answers.ask(visit.project, name, words)
    action = Action.EXPORT if format == "csv" else Action.READ
    visit.note(action, f"metrics {name}: {', '.join(answer.rows.column_names)}")
    text = io.StringIO()
    write = plain.write_csv if format == "csv" else plain.write_json
    write(answer.rows.column_names, plain.rows(answer.rows.to_batches()), text)
    response = Response(text.getvalue(), media_type="text/csv" if format == "csv" else "application/json")
    return with_caveats_header(response, answer.caveats)
