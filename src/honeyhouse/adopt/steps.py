"""What a script would do, as following it finds out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from honeyhouse.adopt.folder import Place

_DATA_PROGRAMS = re.compile(
    r"(spark\d?-submit|pyspark|python[\d.]*|datax|mysql|pig|impala-shell|presto|(hadoop|yarn) jar)\b"
)


@dataclass(frozen=True, kw_only=True)
class Step:
    """One command of a script.

    `callers` are the scripts that led to it, the outermost first, and `words` the last one's arguments.
    `process` is the same for all the steps that one start of a script takes itself.
    """

    place: Place = field(compare=False)
    callers: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    process: int = 0


@dataclass(frozen=True, kw_only=True)
class HiveCall(Step):
    """SQL that is given to Hive. With `is_saved`, what it prints goes to a file."""

    sql: str
    variables: Mapping[str, str] = field(default_factory=dict)
    database: str = ""
    is_saved: bool = False


@dataclass(frozen=True, kw_only=True)
class SqoopCall(Step):
    """A Sqoop `tool`, such as import. It has no password among its `options`."""

    tool: str
    options: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class OtherCall(Step):
    """Any other program. Its arguments are not kept, as they may hold a password."""

    program: str
    may_change_rows: bool

    @property
    def moves_data(self) -> bool:
        """Whether it is a program that warehouses are filled with, and not one that runs a cluster."""
        return _DATA_PROGRAMS.match(self.program) is not None


@dataclass(frozen=True, kw_only=True)
class Gap(Step):
    """Something that could not be followed."""

    cause: str


@dataclass
class Run:
    """All that one start of a script leads to.

    `texts` are the strings and the files that it expanded, in order, by which SQL is traced to its
    line. `compared` are the pairs of texts that a `case` or a test held against each other.
    """

    file: str
    steps: list[Step] = field(default_factory=list)
    files_read: set[str] = field(default_factory=set)
    texts: list[tuple[str, Place]] = field(default_factory=list)
    compared: list[tuple[str, str]] = field(default_factory=list)
    printed: str = ""
    schedule: str | None = None
    # It is for one table of a script that also takes `all`.
    is_partial: bool = False
    # A missing argument is an unknown value, and not empty, so that it shows wherever it is used.
    marks_missing_arguments: bool = False

    @property
    def work(self) -> list[HiveCall | SqoopCall]:
        """The steps that can be adopted."""
        return [step for step in self.steps if isinstance(step, HiveCall | SqoopCall)]
