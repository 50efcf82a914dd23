"""A task's header: the YAML in its `/* task ... */` comment, over its folder's defaults."""

from __future__ import annotations

import hashlib
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from honeyhouse import config
from honeyhouse.config import Duration, Form, OneOrMore, Variables
from honeyhouse.errors import ProjectError
from honeyhouse.periods import Grain
from honeyhouse.project.files import task_name

DEFAULTS_FILE = "_defaults.yaml"
# How the ledger's name begins for rows that are published into someone else's table.
EXISTING = "existing:"
# The */ of a cron step, as in "*/5 * * * *", does not close the comment.
_HEADER = re.compile(r"/\*\s*task(?=\s+[\w-]+:|[ \t]*\n|\s*\*/)(.*?)\*/(?!\d)", re.DOTALL | re.IGNORECASE)
_AT_PERIOD_END = {Grain.HOUR: "0 * * * *", Grain.WEEK: "0 0 * * 1", Grain.MONTH: "0 0 1 * *"}


def _keys(value: Any) -> Any:
    """`[a, b]` is one key of two columns; `[[a], [b]]` is two keys."""
    return value if isinstance(value, list) and all(isinstance(key, list) for key in value) else [value]


class Checks(Form):
    """The conditions under a header's `checks` or `warn`."""

    not_null: OneOrMore[str] = ()
    unique: Annotated[tuple[OneOrMore[str], ...], pydantic.BeforeValidator(_keys)] = ()
    min_rows: int = pydantic.Field(default=0, ge=0)
    assertions: OneOrMore[str] = pydantic.Field(default=(), alias="assert")


class Publish(Form):
    """How a task's table is copied to the database."""

    table: str | None = pydantic.Field(default=None, pattern=r"^\w{1,64}$")
    key: OneOrMore[str] = ()
    indexes: OneOrMore[OneOrMore[str]] = ()
    existing: bool = False
    connection: str | None = None

    @pydantic.model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.connection and not self.existing:
            raise ValueError('"connection" is for a table that is there already, with "existing: true"')
        if self.indexes and self.existing:
            raise ValueError('a table that is "existing" keeps its own "indexes"')
        return self

    def name_of(self, table: str) -> str:
        """The name under which a table is published."""
        return self.table or table.replace(".", "_")

    def recorded_as(self, table: str) -> str:
        """The name that a copy has in the ledger. A table that exists is not Honeyhouse's to claim."""
        if not self.existing:
            return self.name_of(table)
        place = f"{table} {self.connection} {self.name_of(table)} {self.key}"
        return EXISTING + hashlib.sha256(place.encode()).hexdigest()[:32]


def _switch(value: Any) -> Any:
    is_on = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    word = str(value).lower()
    if word not in is_on:
        return value
    return {} if is_on[word] else None


def valid_cron(text: str) -> str:
    """A schedule in its usual spelling. Raises a ValueError if it is none."""
    from croniter import croniter

    fields = text.lower().split()
    if len(fields) not in (1, 5) or not croniter.is_valid(" ".join(fields), strict=True):
        raise ValueError(f'"{text}" is not a cron schedule, such as "30 2 * * *" for 02:30 each day')
    # Airflow knows only these two by their other names.
    return " ".join(fields).replace("@midnight", "@daily").replace("@annually", "@yearly")


_Lower = Annotated[str, pydantic.AfterValidator(str.lower)]


class Header(Form):
    """What a task's opening comment, or its folder's defaults, can say. docs/tasks.md has each key."""

    description: str = ""
    owner: str | None = None
    columns: dict[str, str] = {}
    every: Grain | None = None
    schedule: Annotated[str, pydantic.AfterValidator(valid_cron)] | None = None
    start: date | None = None
    as_of: bool = False
    retries: int | None = pydantic.Field(default=None, ge=0)
    timeout: Duration | None = None
    deadline: Duration | None = None
    depends_on: OneOrMore[str] = ()
    vars: Variables = {}
    publish: Annotated[Publish | None, pydantic.BeforeValidator(_switch)] = None
    checks: Checks = Checks()
    warn: Checks = Checks()
    renamed_from: Annotated[str, pydantic.AfterValidator(task_name)] | None = None
    renamed_columns: dict[_Lower, _Lower] = {}

    def cron(self, grain: Grain) -> str:
        """When a task runs: by default as each period ends, or daily if it has no periods."""
        return self.schedule or _AT_PERIOD_END.get(grain, "0 0 * * *")

    def with_defaults(self, defaults: Header) -> Header:
        """This header, with what it leaves out taken from its folder's."""
        return self.over(defaults).model_copy(update={"vars": defaults.vars | self.vars})


def read_header(yaml: str, file: str) -> Header:
    """A header from its YAML. Errors call it `file`."""
    return config.validate(Header, config.parse_yaml(yaml, file), yaml, file)


def read_defaults(root: Path, folder: Path, outer: Header) -> Header:
    """What the tasks of a folder start from, given what those of its parent do."""
    if not (path := folder / DEFAULTS_FILE).is_file():
        return outer
    file = path.relative_to(root).as_posix()
    defaults = read_header(config.read_text(path, file), file)
    if defaults.renamed_from or defaults.renamed_columns:
        raise ProjectError("a rename is of one task, so it belongs in that task's header", file=file)
    return defaults.with_defaults(outer)


def header_span(text: str) -> tuple[int, int] | None:
    """Where a file's header has its YAML, if it has a header."""
    found = _HEADER.search(text)
    return found.span(1) if found else None


def split_header(text: str) -> tuple[str, str]:
    """The header's YAML and the SQL, each on the lines that it has in the file."""
    if not (found := _HEADER.search(text)):
        return "", text
    yaml = "\n" * text.count("\n", 0, found.start(1)) + found[1]
    return yaml, text[: found.start()] + "\n" * found[0].count("\n") + text[found.end() :]
