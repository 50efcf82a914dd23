"""Commands on raw files: load, unload, parse, infer."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from honeyhouse.cli.shared import (
    DryRunOption,
    FormatOption,
    Invocation,
    OutputFormat,
    progress,
    say,
    workspace_of,
)
from honeyhouse.errors import LoadError, UsageError, raise_all
from honeyhouse.periods import parse_period, utc_now
from honeyhouse.phrases import counted

if TYPE_CHECKING:
    from honeyhouse.ingest.load import Delivery

commands = typer.Typer()
_Date = Annotated[
    str | None,
    typer.Option("--date", metavar="D", help="The day or hour of rows that have none of their own."),
]
_Origin = Annotated[str | None, typer.Option(metavar="HOST", help="The server that wrote the files.")]


@commands.command()
def load(
    context: typer.Context,
    table: str,
    files: Annotated[
        list[str] | None, typer.Argument(help="Plain or compressed files, folders, or - for standard input.")
    ] = None,
    date: _Date = None,
    origin: _Origin = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make these files the table's whole content.")
    ] = False,
    complete_through: Annotated[
        str | None,
        typer.Option(metavar="T", help="Declare that nothing more will come up to this day, hour or time."),
    ] = None,
) -> None:
    """Add raw files to a source table."""
    with progress() as show:
        deliveries = workspace_of(context).load(
            table,
            files or [],
            date=date,
            origin=origin,
            replace=replace,
            complete_through=complete_through,
            on_progress=lambda done, total: show(f"Loading {table}", done, total),
        )
    errors = [each.error for each in deliveries if each.error]
    if errors and replace:
        say(f"{table} is as it was: --replace takes all of its files or none.")
    elif deliveries:
        report(table.lower(), [each for each in deliveries if not each.error])
    elif not complete_through:
        say(f"{table}: the database has no new rows.")
    raise_all(errors)
    if complete_through:
        say(f"{table} is complete through {complete_through}.")


def _counts(rows: int, rejects: int, skipped: int, erased: int) -> str:
    counts = f"{counted(rows, 'row')}, {counted(rejects, 'reject')}, {skipped:,} skipped"
    return f"{counts}, {erased:,} erased" if erased else counts


def _say_garbled(file: str, lines: int) -> None:
    say(f'Warning: {file}: {counted(lines, "line")} had bytes that did not decode. Is "encoding" right?')


def report(table: str, deliveries: Sequence[Delivery]) -> None:
    """Say what a load added, and show each file's first rejects."""
    for each in deliveries:
        if each.known_as:
            say(f"{each.path}: nothing new; its lines are those of {each.known_as}, already loaded.")
        for line, reason in each.examples:
            say(f"{each.path}:{line}: rejected: {reason}")
        if each.garbled:
            _say_garbled(each.path, each.garbled)
    if deliveries:
        rows, rejects, skipped, erased = (
            sum(getattr(each, key) for each in deliveries) for key in ("rows", "rejects", "skipped", "erased")
        )
        where = f" The rejects are in {table}_rejects." if rejects else ""
        counts = _counts(rows, rejects, skipped, erased)
        say(f"{table}: {counts}, from {counted(len(deliveries), 'file')}.{where}")


@commands.command()
def unload(
    context: typer.Context,
    table: str,
    file: Annotated[
        str, typer.Argument(help="The file or, if it is gone, the name that it was loaded under.")
    ],
    date: _Date = None,
    origin: _Origin = None,
    dry_run: DryRunOption = False,
) -> None:
    """Take a loaded file back."""
    gone = workspace_of(context).unload(table, file, origin=origin, date=date, dry_run=dry_run)
    what = f"{gone.name} from {table}: {_counts(gone.rows, gone.rejects, gone.skipped, gone.erased)}."
    say(f"Would unload {what}" if dry_run else f"Unloaded {what} `honeyhouse run` repairs what read them.")


@commands.command()
def parse(
    context: typer.Context,
    descriptor: Annotated[str, typer.Argument(help="A descriptor's file, or its table's name.")],
    file: str,
    date: _Date = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Show at most this many rows. A table shows 20 by default.")
    ] = None,
    format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show the rows and rejects that a file would give, and store nothing."""
    from honeyhouse.cli.output import print_rows
    from honeyhouse.descriptors.times import lacks_year
    from honeyhouse.engines import scratch_engine
    from honeyhouse.hiveql import plain
    from honeyhouse.ingest.preview import preview
    from honeyhouse.project.kinds.source import read_source
    from honeyhouse.settings import FILE, read_settings, with_environment

    invocation: Invocation = context.obj
    root = invocation.root
    settings = read_settings(root) if (root / FILE).is_file() else with_environment()
    places = [Path(descriptor), root / descriptor, root / "schemas" / f"{descriptor}.json"]
    if not (path := next((each for each in places if each.is_file()), None)):
        raise UsageError("there is no such descriptor", file=descriptor)
    source = read_source(
        path,
        descriptor if descriptor.endswith(".json") else f"schemas/{path.name}",
        settings.timezone,
        (root, settings.vars),
    )
    # Today stands in for a missing --date, unless it would decide the year.
    today = None if lacks_year(source.descriptor) else str(utc_now().date())
    given = date or source.descriptor.date_in(str(file)) or today
    day = parse_period(given) if given else None
    with scratch_engine(settings.timezone) as engine, _opened(file) as stream:
        try:
            found = preview(
                engine,
                source,
                stream,
                date=day,
                limit=limit or (20 if format is OutputFormat.TABLE else None),
            )
        except LoadError as error:
            raise error.at(file) from None
    print_rows(found.rows.column_names, plain.rows(found.rows.to_batches()), format)
    for line, reason, _ in plain.rows(found.rejects.slice(0, limit or 20).to_batches()):
        say(f"{file}:{line}: rejected: {reason}")
    rows = sum(found.count.rows_in.values())
    count = found.count
    if count.garbled:
        _say_garbled(file, count.garbled)
    for warning in count.warnings:
        say(f"Warning: {file}: {warning}.")
    say(f"{_counts(rows, count.rejects, count.skipped, count.erased)}. Nothing was stored.")
    if count.rejects and not rows:
        raise typer.Exit(1)


@commands.command()
def infer(
    file: str,
    encoding: Annotated[str, typer.Option(help="The file's encoding, such as gbk or utf-16.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, by its name or number.")] = None,
) -> None:
    """Print a draft descriptor for a file."""
    from honeyhouse.descriptors.model import known_encoding
    from honeyhouse.engines import scratch_engine
    from honeyhouse.infer.draft import draft
    from honeyhouse.scaffold import ready_descriptors

    try:
        encoding = known_encoding(encoding)
    except ValueError as error:
        raise UsageError(str(error)) from None
    with scratch_engine("UTC") as engine, _opened(file) as stream:
        try:
            found = draft(engine, stream, encoding, ready_descriptors(), sheet)
        except LoadError as error:
            raise error.at(file) from None
    print(found.text, end="")
    for doubt in found.doubts:
        say(f"Check this: {doubt}")
    say(
        f"Of the file's start, this makes {counted(found.rows, 'row')}"
        f" and {counted(found.rejects, 'reject')}."
        " Save it as schemas/NAME.json."
    )


@contextmanager
def _opened(file: str) -> Iterator[IO[bytes]]:
    """A file that can be read twice: standard input and pipes are copied."""
    try:
        stream = sys.stdin.buffer if file == "-" else Path(file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise LoadError(str(error.strerror), file=file) from None
    with closing(stream), tempfile.TemporaryFile() as copy:
        if not stream.seekable():
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
        yield stream if stream.seekable() else copy
