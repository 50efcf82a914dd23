"""The process in which a worker's queries run, so that one that is past a limit can be ended.

DuckDB's own memory limit is soft, and neither the parser nor a Python function can be interrupted.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from decimal import Decimal
from multiprocessing.connection import Connection
from typing import NamedTuple

from sqlglot import exp

from honeyhouse.errors import HoneyhouseError, ProjectError, SqlError, TransientError, UsageError
from honeyhouse.hiveql import syntax
from honeyhouse.jobs.results import to_chunks
from honeyhouse.jobs.submitted import parse_query
from honeyhouse.jobs.templates import read_template
from honeyhouse.state.jobs import JobRequest
from honeyhouse.workspace import Workspace

# How long the engine has to cancel a statement, once the worker has let go of this process.
CANCEL_SECONDS = 10


class JobOutcome(NamedTuple):
    """What follows a job's chunks: the result's columns, or else an error."""

    columns: list[dict[str, str]] | None = None
    error: str = ""
    is_transient: bool = False


def main(pipe: Connection) -> None:
    """Answer a worker's requests, which follow its project on the pipe, until standard input ends."""
    root, settings, target, environment = pipe.recv()
    with closing(Workspace(root, target, environment)) as workspace:
        workspace.settings = settings
        threading.Thread(target=_end_with_worker, args=(workspace,), daemon=True).start()
        while True:
            request = pipe.recv()
            # Even with the worker gone, and this process too busy to see it, the query ends.
            signal.alarm(min(int(settings.jobs.timeout.total_seconds()) + 2 * CANCEL_SECONDS, 2**31 - 1))
            outcome = _answer(workspace, request, pipe)
            signal.alarm(0)
            pipe.send(outcome)


def _end_with_worker(workspace: Workspace) -> None:
    os.read(0, 1)
    workspace.cancel()
    time.sleep(CANCEL_SECONDS)
    os._exit(1)


def _answer(workspace: Workspace, request: JobRequest, pipe: Connection) -> JobOutcome:
    """Run one request, sending its result's chunks down the pipe as they come."""
    from honeyhouse.hiveql.arrow import from_arrow

    file = None
    try:
        if request.template:
            template = read_template(workspace.root, request.template)
            file = template.file
            query = template.query(_parameters(request.params))
        else:
            query = parse_query(request.sql_text or "")
            if placeholder := query.find(exp.Placeholder):
                remedy = "Send the value itself, or make the query a template."
                raise SqlError(
                    "only a template has parameters", line=syntax.line_of(placeholder), remedy=remedy
                )
        try:
            with workspace.answer(query) as reader:
                for chunk in to_chunks(reader, workspace.settings.jobs):
                    pipe.send(chunk)
        finally:
            workspace.engine.discard()
        return JobOutcome([{"name": each.name, "type": str(from_arrow(each.type))} for each in reader.schema])
    except HoneyhouseError as error:
        placed = error.at(file) if isinstance(error, ProjectError) else error
        return JobOutcome(error=str(placed), is_transient=isinstance(error, TransientError))
    except RecursionError:
        return JobOutcome(error="the SQL is nested too deeply.")
    except MemoryError:
        return JobOutcome(error="the query ran out of memory.")
    except ConnectionError:
        raise
    except Exception as error:
        traceback.print_exc()
        return JobOutcome(
            error=f"Honeyhouse itself failed: {type(error).__name__}. The worker's log says where."
        )


def _parameters(text: str | None) -> dict[str, object]:
    """A template's parameters, checked again, since a client may have inserted the job's row itself."""
    with suppress(ValueError, ArithmeticError):
        found = json.loads(text or "{}", parse_float=Decimal)
        if isinstance(found, dict):
            return found
    raise UsageError("params is not a JSON object")


def run() -> None:
    """The process's entry point. Its one argument is the file descriptor of the pipe."""
    with suppress(EOFError, ConnectionError):
        main(Connection(int(sys.argv[1])))
