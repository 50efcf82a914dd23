"""The process in which a worker's queries run, so that one that is past a limit can be ended.

DuckDB's own memory limit is soft, and neither the parser nor a Python function can be interrupted.
"""

from __future__ import annotations

import json
import math
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlglot import exp

from honeyhouse.editing import errands
from honeyhouse.errors import HoneyhouseError, ProjectError, SqlError, TransientError, UsageError
from honeyhouse.hiveql import syntax
from honeyhouse.hiveql.windows import Read
from honeyhouse.jobs.results import to_chunks
from honeyhouse.jobs.submitted import parse_query
from honeyhouse.jobs.templates import read_template
from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.monitoring.reading import caveats_of
from honeyhouse.querying import inspecting
from honeyhouse.querying.query import OnReads
from honeyhouse.roles import Role
from honeyhouse.settings import JobLimits
from honeyhouse.state.jobs import JobRequest
from honeyhouse.watching import Watch
from honeyhouse.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

# How long the engine has to cancel a statement, once the worker has let go of this process.
CANCEL_SECONDS = 10
_LET_GO = threading.Event()


class Call(NamedTuple):
    """A function that a server wants run within the limits, and for at most `seconds`.

    It gets the workspace before its `arguments`. `role` is as a job's.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    role: dict[str, Any] | None


class JobOutcome(NamedTuple):
    """What follows a job's chunks: the result's columns, or else an error. A call has a `value`."""

    columns: list[dict[str, str]] | None = None
    error: str = ""
    is_transient: bool = False
    value: Any = None
    tables_read: Collection[str] = ()
    caveats: Sequence[Caveat] = ()


def limits_of(request: JobRequest | Call, limits: JobLimits) -> tuple[float, float]:
    """The seconds and the MiB that a request may take."""
    seconds = limits.timeout.total_seconds()
    if isinstance(request, Call):
        return min(seconds, request.seconds), limits.max_memory_mb
    if request.template == errands.RUN:
        # A task that has been applied runs as it would from a terminal.
        return math.inf, math.inf
    return seconds, limits.max_memory_mb


def main(pipe: Connection) -> None:
    """Answer a worker's requests, which follow its project on the pipe, until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    root, settings, target, environment = pipe.recv()
    with closing(Workspace(root, target, environment)) as workspace:
        workspace.settings = settings
        threading.Thread(target=_end_with_worker, args=(workspace,), daemon=True).start()
        watch = Watch(workspace)
        while True:
            request = pipe.recv()
            # Even with the worker gone, and this process too busy to see it, the query ends.
            seconds, _ = limits_of(request, settings.jobs)
            signal.alarm(int(min(seconds + 2 * CANCEL_SECONDS, 2**31 - 1)))
            # Only a request is interrupted. Between two, the end of the pipe ends this process.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if _LET_GO.is_set():
                return
            outcome = _answer(workspace, watch, request, pipe)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.alarm(0)
            pipe.send(outcome)


def _end_with_worker(workspace: Workspace) -> None:
    os.read(0, 1)
    _LET_GO.set()
    # As at Ctrl-C, a run stops without failing its steps.
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    workspace.cancel()
    time.sleep(CANCEL_SECONDS)
    os._exit(1)


def _answer(workspace: Workspace, watch: Watch, request: JobRequest | Call, pipe: Connection) -> JobOutcome:
    """Run one request, sending its result's chunks down the pipe as they come."""
    from honeyhouse.hiveql.arrow import from_arrow

    tables_read: set[str] = set()
    caveats: list[Caveat] = []

    # It comes before the rows are read. Afterwards, a run may have mended what they were read from.
    def on_read(reads: Sequence[Read]) -> None:
        tables_read.update(read.table.name for read in reads)
        caveats.extend(_caveats(workspace, watch, reads))

    try:
        # The workspace goes from one person's request to another's.
        workspace.role = None if request.role is None else Role.from_json(request.role)
        if isinstance(request, Call):
            return JobOutcome(value=request.function(workspace, *request.arguments))
        try:
            with _rows(workspace, request, on_read) as reader:
                for chunk in to_chunks(reader, workspace.settings.jobs):
                    pipe.send(chunk)
        finally:
            workspace.engine.discard()
        columns = [{"name": each.name, "type": str(from_arrow(each.type))} for each in reader.schema]
        return JobOutcome(columns, tables_read=tables_read, caveats=caveats)
    except HoneyhouseError as error:
        return JobOutcome(error=str(error), is_transient=isinstance(error, TransientError))
    except RecursionError:
        return JobOutcome(error="the SQL is nested too deeply.")
    except MemoryError:
        return JobOutcome(error="the query ran out of memory.")
    except ConnectionError:
        raise
    except Exception as error:
        # DuckDB has its own error for a statement that a signal has interrupted.
        if not _LET_GO.is_set():
            traceback.print_exc()
        return JobOutcome(
            error=f"Honeyhouse itself failed: {type(error).__name__}. The worker's log says where."
        )


def _caveats(workspace: Workspace, watch: Watch, reads: Sequence[Read]) -> list[Caveat]:
    """Those of what a job reads. `watch` outlasts the job, and plans again only after a change."""
    if not reads:
        return []
    project = workspace.watched_project().under(workspace.role)
    assessment = watch.of_tables(project, {read.table.name for read in reads})
    return caveats_of(reads, assessment, workspace.ledger, project.zone)


@contextmanager
def _rows(workspace: Workspace, request: JobRequest, on_read: OnReads) -> Iterator[pa.RecordBatchReader]:
    """A job's rows. A fault in a template is given that template's file."""
    if errands.is_errand(request):
        yield errands.perform(workspace, request)
    elif request.template:
        template = read_template(workspace.root, request.template, workspace.role)
        try:
            with workspace.answer(template.query(_parameters(request.params)), on_read=on_read) as reader:
                yield reader
        except ProjectError as error:
            raise error.at(template.file) from None
    else:
        with _answer_sql(workspace, request.sql_text or "", on_read) as reader:
            yield reader


def _answer_sql(workspace: Workspace, sql: str, on_read: OnReads) -> pa.RecordBatchReader:
    inner = inspecting.explained(sql)
    if inner is None and inspecting.is_inspection(sql):
        return workspace.query(sql)
    query = parse_query(sql if inner is None else inner)
    if placeholder := query.find(exp.Placeholder):
        remedy = "Send the value itself, or make the query a template."
        raise SqlError("only a template has parameters", line=syntax.line_of(placeholder), remedy=remedy)
    return workspace.answer(query, explain=inner is not None, on_read=on_read)


def _parameters(text: str | None) -> dict[str, object]:
    """A template's parameters, checked again, since a client may have inserted the job's row itself."""
    with suppress(ValueError, ArithmeticError):
        found = json.loads(text or "{}", parse_float=Decimal)
        if isinstance(found, dict):
            return found
    raise UsageError("params is not a JSON object")


def run() -> None:
    """The process's entry point. Its one argument is the file descriptor of the pipe."""
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        main(Connection(int(sys.argv[1])))
