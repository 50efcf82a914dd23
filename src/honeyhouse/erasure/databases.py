"""Erasing people from a database's jobs, errors and drafts, and from SQLite's free space."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sqlalchemy as sa

from honeyhouse.erasure.report import Report
from honeyhouse.errors import TransientError
from honeyhouse.publish.destinations import destination_in
from honeyhouse.publish.manifest import owners
from honeyhouse.publish.publisher import withdraw
from honeyhouse.state import schema
from honeyhouse.state.database import Database
from honeyhouse.state.erased import Erased
from honeyhouse.state.overlay import EnvironmentLedger

# The columns whose messages may quote a record.
_MESSAGES: dict[sa.Table, tuple[str, ...]] = {
    schema.steps: ("error", "warnings"),
    schema.history: ("error",),
    schema.arrivals: ("error",),
    schema.refusals: ("error",),
    schema.reasons: ("commonest",),
    schema.sent: ("error",),
}
# Here a short number is far likelier to be a limit in someone's SQL, or part of a date, than a person.
_WRITINGS = {
    schema.drafts: ("text",),
    schema.edits: ("text_before", "text_after", "message"),
    schema.alerts: ("subject",),
}
# A file may be named for its person, and a message may name a file.
_FILE_NAMES = _MESSAGES | {
    schema.arrivals: ("path", "error"),
    schema.refusals: ("path", "error"),
    schema.alerts: ("subject",),
}
# The editor's job that runs tasks. It shows no rows, and may be the one that is finishing this erasure.
_EDITORS_RUN = "edit:run"


def redact(database: Database, erased: Erased, report: Report) -> None:
    """Put a placeholder for each value in messages, drafts, edits and paths."""
    rules: list[tuple[dict[sa.Table, tuple[str, ...]], Callable[[str], str]]] = [
        (_MESSAGES, erased.redacted),
        (_WRITINGS, partial(erased.redacted, spares_short_numbers=True)),
        (_FILE_NAMES, erased.redacted_name),
    ]
    for columns, change in rules:
        for table, names in columns.items():
            for name in names:
                _redact_column(database, table.c[name], change, report)


def _redact_column(
    database: Database, column: sa.Column[Any], change: Callable[[str], str], report: Report
) -> None:
    table = column.table
    for *key, old in database.rows(sa.select(*table.primary_key, column).where(column.is_not(None))):
        if (new := _with_texts_changed(old, change)) == old:
            continue
        report.add("ledger", table.name, "redacted", 1, "texts")
        if not report.is_dry_run:
            same_row = (each == value for each, value in zip(table.primary_key, key, strict=True))
            with database.transaction() as connection:
                connection.execute(sa.update(table).where(*same_row).values({column.name: new}))


def _with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def remove_jobs(database: Database, erased: Erased, report: Report, name: str) -> None:
    """Delete the jobs whose request, error, caveats or result holds a value. This comes after the tables."""
    jobs = schema.jobs
    if not report.is_dry_run:
        with database.transaction() as connection:
            # One that is running may have read the people. It is taken from its worker, and runs anew.
            running = sa.update(jobs).where(
                jobs.c.status == "running", jobs.c.template.is_distinct_from(_EDITORS_RUN)
            )
            connection.execute(
                running.values(status="pending", worker=None, lease_until=None, started_at=None)
            )
    errands = schema.errands
    going_errands = _holding(database, erased, errands.c.id, errands.c.asked, errands.c.progress)
    texts = (jobs.c.sql_text, jobs.c.params, jobs.c.error, jobs.c.caveats, jobs.c.result_columns)
    going = _holding(database, erased, jobs.c.id, *texts)
    results = schema.job_results
    for job_id, first_row in database.rows(sa.select(results.c.job_id, results.c.first_row)):
        chunk = sa.select(results.c.rows_json).filter_by(job_id=job_id, first_row=first_row)
        if job_id not in going and any(_holds(erased, json.loads(text)) for (text,) in database.rows(chunk)):
            going.add(job_id)
    report.add("jobs", name, "removed", len(going), "jobs")
    report.add("jobs", name, "removed", len(going_errands), "errands")
    if report.is_dry_run:
        return
    with database.transaction() as connection:
        for column, ids in ((results.c.job_id, going), (jobs.c.id, going), (errands.c.id, going_errands)):
            for id_ in ids:
                connection.execute(sa.delete(column.table).where(column == id_))


def _holding(database: Database, erased: Erased, key: sa.Column[str], *columns: sa.Column[Any]) -> set[str]:
    return {id_ for id_, *values in database.rows(sa.select(key, *columns)) if _holds(erased, values)}


def _holds(erased: Erased, document: Any) -> bool:
    return any(map(erased.is_in, set(_texts(document))))


def _texts(document: Any) -> Iterator[str]:
    if isinstance(document, dict):
        document = [*document, *document.values()]
    if isinstance(document, list):
        for item in document:
            yield from _texts(item)
    elif document is not None:
        yield str(document)


def drop_previews(pages: Database, ledger: EnvironmentLedger, report: Report) -> None:
    """Drop the tables that `serve` has copied for an environment's pages. It copies them again."""
    with pages.connect() as connection:
        copies = owners(connection)
    report.add("copies", f"environment {ledger.environment}", "removed", len(copies), "tables")
    if not report.is_dry_run:
        for name, table in copies.items():
            withdraw(ledger, destination_in(pages), name, table)


def compact(database: Database) -> None:
    """Leave nothing that was deleted in a SQLite file's free pages, nor in its log."""
    if not database.is_sqlite:
        return
    with database.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
    if is_busy:
        raise TransientError(f"{database.label}: another program keeps reading, so its log was not emptied")
