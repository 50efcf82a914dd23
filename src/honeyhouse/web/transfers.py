"""Downloads, in flat memory."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Literal
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from honeyhouse.monitoring.caveats import Caveat
from honeyhouse.querying.workbook import Sheet, write_sheets
from honeyhouse.reports.downloads import caveat_sheets, sheet_of, write_csv
from honeyhouse.reports.queries import PanelColumn, Row, labels_of

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FileKind = Literal["csv", "xlsx"]


def download(name: str, media_type: str, write: Callable[[IO[bytes]], None]) -> StreamingResponse:
    """Send what `write` makes, as an attachment.

    It is written to a file first, so that a failure has its status and a slow client holds no lock.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while block := file.read(1 << 18):
                yield block

    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return StreamingResponse(blocks(), 200, headers | {"Content-Length": str(file.tell())}, media_type)


def download_csv(
    name: str, labels: Sequence[str], rows: Iterable[Row], *, marked: bool = True
) -> StreamingResponse:
    """Send rows as the file NAME.csv. `marked` is whether it begins with a byte order mark."""
    return download(
        f"{name}.csv", "text/csv; charset=utf-8", lambda file: write_csv(labels, rows, file, marked=marked)
    )


def download_workbook(name: str, sheets: Iterable[Sheet]) -> StreamingResponse:
    """Send sheets as the file NAME.xlsx."""
    return download(f"{name}.xlsx", WORKBOOK, lambda file: write_sheets(sheets, file))


def download_rows(
    name: str, kind: FileKind, fields: Sequence[PanelColumn], rows: Iterable[Row], caveats: Sequence[Caveat]
) -> Response:
    """Send a panel's rows. A workbook has their caveats on a second sheet."""
    if kind == "csv":
        response = download_csv(name, labels_of(fields), rows)
    else:
        response = download_workbook(name, [sheet_of("Figures", fields, rows), *caveat_sheets(caveats)])
    return with_caveats_header(response, caveats)


def with_caveats_header(response: Response, caveats: Sequence[Caveat]) -> Response:
    """Rows have no place for caveats, so their kinds go in a header."""
    if caveats:
        response.headers["Honeyhouse-Caveats"] = ", ".join(dict.fromkeys(each.kind for each in caveats))
    return response
