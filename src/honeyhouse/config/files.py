"""The text of a project file, and the limits on it."""

from __future__ import annotations

from pathlib import Path

from honeyhouse.errors import ProjectError

MAX_FILE_BYTES = 4 << 20
MAX_NESTING = 40


def read_text(path: Path, file: str, encoding: str = "utf-8") -> str:
    """A project file's text, without any byte order mark. `file` is its name in messages."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ProjectError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", file=file)
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ProjectError(
            f"this is not {encoding.upper()} text",
            file=file,
            line=line,
            remedy=f"Save the file as {encoding.upper()}.",
        ) from None
    except OSError as error:
        raise ProjectError(error.strerror or str(error), file=file) from None


def too_deep(file: str) -> ProjectError:
    """The error for JSON or YAML that is nested past the limit."""
    return ProjectError(f"the file is nested deeper than the limit of {MAX_NESTING} levels", file=file)
