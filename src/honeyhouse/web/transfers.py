"""Downloads, in flat memory."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from honeyhouse.hiveql import plain
from honeyhouse.monitoring.caveats import Caveat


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


def download_csv(name: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> StreamingResponse:
    """Send rows as the file NAME.csv."""

    def write(file: IO[bytes]) -> None:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        plain.write_csv(labels, rows, text)
        text.detach()

    return download(f"{name}.csv", "text/csv; charset=utf-8", write)


def with_caveats_header(response: Response, caveats: Sequence[Caveat]) -> Response:
    """Rows have no place for caveats, so their kinds go in a header."""
    if caveats:
        response.headers["Honeyhouse-Caveats"] = ", ".join(dict.fromkeys(each.kind for each in caveats))
    return response
