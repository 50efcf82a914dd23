"""Every expected failure. An error carries its file, line and remedy as data."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from typing import Self


class HoneyhouseError(Exception):
    """Base class of every error that Honeyhouse raises on purpose."""

    def __init__(
        self,
        cause: str,
        *,
        file: str | None = None,
        line: int | None = None,
        remedy: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = line
        self.remedy = remedy

    def at(self, file: str | None = None, line: int | None = None) -> Self:
        """Fill in the place, where the code that raised the error did not know it."""
        self.file = self.file or file
        self.line = self.line or line
        return self

    def __str__(self) -> str:
        if self.file:
            place = f"{self.file}:{self.line}: " if self.line else f"{self.file}: "
        else:
            place = f"line {self.line}: " if self.line else ""
        sentence = self.cause if self.cause.endswith((".", "?", "!")) else f"{self.cause}."
        return f"{place}{sentence} {self.remedy}" if self.remedy else f"{place}{sentence}"


class UsageError(HoneyhouseError):
    """An argument is wrong."""


class ProjectError(HoneyhouseError):
    """A project file is wrong."""


class SqlError(ProjectError):
    """HiveQL that is wrong, or that Honeyhouse refuses."""


class Forbidden(SqlError):
    """It reads what a role does not allow."""


class LoadError(HoneyhouseError):
    """A raw file was refused. Nothing of it was stored."""


class CheckError(HoneyhouseError):
    """A partition failed its task's checks. The previous one stays."""


class PublishError(HoneyhouseError):
    """The database cannot hold a partition. The previous one stays."""


class EngineError(HoneyhouseError):
    """The engine or the storage could not do what was asked."""


class Cancelled(EngineError):
    """A statement was stopped on request."""


class OutOfMemory(EngineError):
    """A query needed more than the limit, although it spilled what it could."""


class TransientError(HoneyhouseError):
    """A failure that trying again may cure, such as a lost connection."""


class MultipleErrors(HoneyhouseError):
    """Several failures, reported together."""

    def __init__(self, errors: Sequence[HoneyhouseError]) -> None:
        super().__init__(f"{len(errors)} errors")
        self.errors = tuple(errors)

    def __str__(self) -> str:
        return "\n".join(str(error) for error in self.errors)


def raise_all(errors: Sequence[HoneyhouseError]) -> None:
    """Raise the errors, if there are any: one as itself, several together."""
    if errors:
        raise errors[0] if len(errors) == 1 else MultipleErrors(errors)


def each_of(error: HoneyhouseError) -> tuple[HoneyhouseError, ...]:
    """The single errors that an error stands for: itself, or those that were reported together."""
    return error.errors if isinstance(error, MultipleErrors) else (error,)


def install(extra: str) -> str:
    """A remedy for a missing package."""
    return f'Run `pip install ".[{extra}]"` in a checkout of Honeyhouse.'


def suggest(word: str, choices: Iterable[str]) -> str | None:
    """A remedy for a misspelt name: the nearest choice or, when they are few, all of them."""
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[close[0]]}"?'
    if 0 < len(by_lower) <= 20:
        return f"Choose from: {', '.join(by_lower.values())}."
    return None
