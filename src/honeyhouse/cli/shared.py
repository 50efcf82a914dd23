"""What the commands share: the open project, common options, messages and progress."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honeyhouse.environments import commands
from honeyhouse.errors import UsageError

if TYPE_CHECKING:
    from honeyhouse.monitoring.caveats import Caveat
    from honeyhouse.workspace import Workspace

_OBEYING_ROLES = ("query", "export", "metrics", "report")


class OutputFormat(StrEnum):
    """The values of `--format`."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[
    OutputFormat, typer.Option("--format", case_sensitive=False, help="How to print the rows.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and do nothing.")]


@dataclass
class Invocation:
    """The options that come before a command, and the workspace that they lead to."""

    project: Path | None
    target: str | None
    environment: str | None = None

    @property
    def root(self) -> Path:
        """The project's folder: the one given, or the nearest one upwards that has a warehouse.yaml."""
        here = Path.cwd()
        return self.project or next(
            (each for each in (here, *here.parents) if (each / "warehouse.yaml").is_file()), here
        )

    @cached_property
    def workspace(self) -> Workspace:
        """The project on its target. It is opened on first use, so that `--help` stays fast."""
        from honeyhouse.workspace import Workspace

        return Workspace(self.root, self.target, self.environment)

    def enter(self, command: str) -> None:
        """Settle what the environment, if one is named, means for a command."""
        if self.environment is None:
            return
        if command in commands.INDIFFERENT:
            self.environment = None
        elif command in commands.READING:
            self.workspace.require_environment()
        elif command not in commands.BUILDING:
            commands.refuse_in_environment(command, self.environment)

    def take_role(self, command: str, role: str | None, user: str) -> None:
        """Have a command read as someone with a role would."""
        from honeyhouse.roles import role_named

        if role is None:
            raise UsageError("--user goes with --role")
        if command not in _OBEYING_ROLES:
            raise UsageError(f"before a command, --role is only for {', '.join(_OBEYING_ROLES)}")
        self.workspace.role = role_named(self.workspace.settings.roles, role, user)

    def close(self) -> None:
        """Close the workspace, if a command opened it."""
        if "workspace" in self.__dict__:
            self.workspace.close()


def workspace_of(context: typer.Context) -> Workspace:
    """The workspace that a command works on."""
    invocation: Invocation = context.obj
    return invocation.workspace


def printable(text: str, keep: str = "") -> str:
    """Text from a log, with its control characters shown and not sent to the terminal."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f]", lambda match: match[0] if match[0] in keep else repr(match[0])[1:-1], text
    )


def say(message: str = "") -> None:
    """Print a message on standard error, which leaves standard output to the rows."""
    print(printable(message, keep="\n"), file=sys.stderr)


def say_caveats(caveats: Iterable[Caveat]) -> None:
    """Print the reasons to doubt the rows that a command has given."""
    for caveat in caveats:
        say(f"{caveat.label}: {caveat.message}")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and nothing elsewhere. Call it with a label, the work done and the total."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("gone,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total)
