"""Drafting a task: the table's DDL and the author's statements, under a short header."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from croniter import croniter

from honeyhouse.adopt.catalog import Catalog, Definition, renamed
from honeyhouse.adopt.days import Day, Days
from honeyhouse.adopt.drafts import Draft, folder_of, header
from honeyhouse.adopt.findings import Findings
from honeyhouse.adopt.folder import Place
from honeyhouse.adopt.jobs import Job
from honeyhouse.adopt.statements import Kind, Statement, only_words
from honeyhouse.adopt.steps import Run
from honeyhouse.periods import Grain

_TODAY = re.compile(r"(?i)\bcurrent_date\b(\s*\(\s*\))?")
_NOW = re.compile(r"(?i)\bcurrent_timestamp\b|\bunix_timestamp\s*\(\s*\)")
_GRAINS = {r"\d+ \d+ \* \* (1|mon)": Grain.WEEK, r"\d+ \d+ 1 \* \*|@monthly": Grain.MONTH}


def schedule_of(runs: Iterable[Run], findings: Findings) -> str | None:
    """When cron starts some runs. A task has one schedule."""
    scheduled = {str(run.schedule): run for run in runs if run.schedule and croniter.is_valid(run.schedule)}
    for schedule, run in list(scheduled.items())[1:]:
        findings.remark(
            run.file, f'A task has one schedule, so "{schedule}" gives way to "{next(iter(scheduled))}".'
        )
    return next(iter(scheduled), None)


def grain_of(schedule: str | None) -> Grain:
    """A script that cron starts on Mondays, or on the first of the month, works on the week or the month."""
    fitting = (
        grain for pattern, grain in _GRAINS.items() if re.fullmatch(pattern, schedule or "", re.IGNORECASE)
    )
    return next(fitting, Grain.DAY)


@dataclass
class _Text:
    """A task's file as it grows."""

    text: str
    database: str = ""
    origins: dict[int, Place] = field(default_factory=dict)

    def add(self, sql: str, place: Place | None = None, lead: str = "") -> None:
        self.text += "\n" + (f"{lead}\n" if lead else "")
        if place:
            self.origins[self.text.count("\n") + 1] = place
        # A comment at the end would take the semicolon in.
        last_line = sql.rpartition("\n")[2]
        is_commented = "--" in last_line and not only_words(f"{sql};").endswith(";")
        self.text += f"{sql}\n;\n" if is_commented else f"{sql};\n"

    def use(self, database: str) -> None:
        if database != self.database:
            self.add(f"USE {database or 'default'}")
            self.database = database


@dataclass(frozen=True)
class TaskWriter:
    """Drafts tasks. `declarations` has the scripts' macros, and `functions` names those in Python."""

    days: Days
    catalog: Catalog
    findings: Findings
    declarations: Sequence[Statement]
    functions: Collection[str]

    def draft(self, job: Job, name: str, dated: Collection[str]) -> Draft:
        """The task of a job. `dated` are the tables whose rows depend on the day."""
        definitions = self._definitions(job)
        schedule = schedule_of((each.run for each in job.sightings), self.findings)
        grain = Grain.MONTH if not schedule and self._is_about_last_month(job) else grain_of(schedule)
        keys = self._header_keys(job, grain, schedule, is_dated=job.main_table in dated)
        text = _Text(header(keys, dict.fromkeys(each.place.file for each in job.statements)))
        for definition in definitions:
            self._define(text, definition, grain)
        for each in self._declarations(job):
            self._add(text, each, grain)
        for periods, statements in self._sections(job, dated):
            if periods:
                text.add(f"SET honeyhouse.periods = {periods}")
            for each in statements:
                self._add(text, each, grain)
        made_from = [file for each in job.sightings for file in each.files]
        made_from += (file for definition in definitions for file in definition.files)
        reads = {table for each in job.statements for table in each.reads}
        calls = [each.call.place for each in job.sightings]
        path = f"sql/{folder_of(job.main_table)}/{name}.sql"
        return Draft(path, text.text, made_from, text.origins, job.tables, reads, self._stand_in(job), calls)

    def uses_day(self, statements: Iterable[Statement]) -> bool:
        """Whether some statements have the day in them, from their script or from the clock."""
        return any(
            self.days.days_in(each.text) or _TODAY.search(only_words(each.code)) for each in statements
        )

    def _header_keys(self, job: Job, grain: Grain, schedule: str | None, *, is_dated: bool) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        if (main := self.catalog.definition(job.main_table)) and main.comment:
            keys["description"] = main.comment
        # A view has no rows of its own to build each day.
        is_view = all(each.begins(r"(create|drop)\s+(or\s+replace\s+)?view") for each in job.statements)
        if not is_view and (grain is not Grain.DAY or (is_dated and not self.uses_day(job.statements))):
            keys["every"] = str(grain)
        if start := _first_day(job):
            keys["start"] = start
        if schedule:
            keys["schedule"] = schedule
        return keys | {"as_of": True}

    def _is_about_last_month(self, job: Job) -> bool:
        """Whether all the job's days are counted in months, and are those of one monthly period."""
        sql = " ".join(each.text for each in job.statements)
        days = self.days.days_in(sql)
        is_by_months = bool(days) and all(day.offset is None for day in days)
        return is_by_months and "fail(" not in self.days.as_template(sql, Grain.MONTH, is_hiveql=False)

    def _definitions(self, job: Job) -> list[Definition]:
        """Those of the tables that the job writes without first making them."""
        needed: dict[str, None] = {}
        for parts in (job.first, job.daily):
            made: set[str] = set()
            for each in (each for part in parts for each in part.statements):
                if each.begins("create") or each.kind is Kind.DROP:
                    made.update(each.writes)
                elif each.begins(r"alter\s.*\srename\s"):
                    made.add(each.writes[-1])
                needed |= dict.fromkeys(table for table in each.writes if table not in made)
                needed |= dict.fromkeys(
                    table for table in each.reads if table in job.tables and table not in made
                )
        return list(filter(None, map(self.catalog.definition, needed)))

    def _define(self, text: _Text, definition: Definition, grain: Grain) -> None:
        for each in (definition.create, *definition.statements[1:]):
            if each.reads:
                text.use(each.database)
            sql = renamed(self._without_handler(each), definition.name, if_absent=True)
            text.add(self.days.as_template(sql, grain), each.place)

    def _declarations(self, job: Job) -> list[Statement]:
        """The macros and functions that the job's own calls of Hive declare, and that it uses."""
        calls = {id(each.call) for each in job.statements}
        code = " ".join(each.code for each in job.statements).lower()
        found: dict[str, Statement] = {}
        for each in reversed(self.declarations):
            declared = re.search(r"(?i)temporary\s+macro\s+`?(\w+)", each.code)
            if declared and id(each.call) in calls and re.search(rf"\b{declared[1].lower()}\s*\(", code):
                found.setdefault(each.key, each)
                code += each.code.lower()
        return list(reversed(found.values()))

    def _sections(self, job: Job, dated: Collection[str]) -> list[tuple[str, list[Statement]]]:
        """The job's statements, each under the periods in which it is run."""
        first = [each for part in job.first for each in part.statements]
        daily = [each for part in job.daily for each in part.statements]
        if not first or (not daily and job.main_table not in dated):
            return [("", first + daily)]
        if not daily:
            self.findings.remark(first[0].place.file, f"It fills {job.main_table} on the first day alone.")
            return [("first", first)]
        takes_in_the_day = self.uses_day(first) or any(
            table in dated and table not in job.tables for each in first for table in each.reads
        )
        when = "in place of" if takes_in_the_day else "before"
        self.findings.remark(first[0].place.file, f"It runs on the first day, {when} the daily SQL.")
        return [("first", first), ("later" if takes_in_the_day else "all", daily)]

    def _add(self, text: _Text, statement: Statement, grain: Grain) -> None:
        for place, what in self.days.unknowns_in(statement.text):
            self.findings.problem(
                place, f"{what} goes into the SQL of {statement.place}. Compute it in that SQL."
            )
        sql = self._unqualified(self._without_clock(self._without_handler(statement), statement.place))
        lead = "\n".join(line.strip() for line in statement.lead.splitlines() if line.strip())
        text.use(statement.database)
        text.add(self.days.as_template(sql, grain), statement.place, self.days.as_template(lead, grain))

    def _without_handler(self, statement: Statement) -> str:
        """A statement's text up to any STORED BY, after which a login to the other system may stand."""
        sql = _dedented(statement)
        if statement.kind is Kind.DEFINE and (handler := re.search(r"(?i)\bstored\s+by\b", only_words(sql))):
            self.findings.problem(
                statement.place,
                f"{statement.writes[0]} is STORED BY another system, which its task does not write."
                " Add `publish` to the task, or use `honeyhouse export`.",
            )
            return sql[: handler.start()].rstrip()
        return sql

    def _without_clock(self, sql: str, place: Place) -> str:
        """Under cron, today was the day after the period. It must be so when an old period is built too."""
        today = self.days.spell(Day().moved("days", 1), "to_date('%Y-%m-%d')")
        words = only_words(sql)
        for found in reversed(list(_TODAY.finditer(words))):
            sql = sql[: found.start()] + today + sql[found.end() :]
            self.findings.remark(place.file, "current_date is now the day after the period.")
        if _NOW.search(words):
            self.findings.remark(place.file, "It reads the clock, which gives the time of the build.")
        return sql

    def _unqualified(self, sql: str) -> str:
        """A function of the project is in no database."""
        for found in reversed(list(re.finditer(r"(?<![\w.])\w+\.(?=(\w+)\s*\()", only_words(sql)))):
            if found[1].lower() in self.functions:
                sql = sql[: found.start()] + sql[found.end() :]
        return sql

    def _stand_in(self, job: Job) -> str | None:
        """A script that only declares the job's tables."""
        tables = []
        for definition in filter(None, map(self.catalog.definition, job.tables)):
            code = renamed(definition.create.code, definition.name)
            tables.append(re.sub(r"""(?i)\blocation\s*('[^']*'|"[^"]*")""", "", code))
        return self.days.as_template(";\n".join(tables), Grain.DAY) or None


def _first_day(job: Job) -> date | None:
    """The day of a first load that was written for one day, and reads only that."""
    sql = " ".join(each.text for part in job.first for each in part.statements)
    days = set(re.findall(r"(?i)\b(?:where|and)\s+[\w.]*(?:dt|ds|day)\s*=\s*'(20\d\d-?\d\d-?\d\d)'", sql))
    with suppress(ValueError):
        return date.fromisoformat(days.pop()) if len(days) == 1 else None
    return None


def _dedented(statement: Statement) -> str:
    """The statement without the indent that it had in its script, unless a text in it spans lines."""
    indent = statement.lead.rpartition("\n")[2]
    has_long_text = any("\n" in each for each in re.findall(r"""'[^']*'|"[^"]*\"""", statement.code))
    if indent.strip() or has_long_text:
        return statement.text
    return textwrap.dedent(indent + statement.text).lstrip()
