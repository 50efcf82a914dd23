"""Starting each script as cron or a person would: for yesterday, and with each label of its `case`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from honeyhouse.adopt.days import UNKNOWN, Day, Days, parts_of_date
from honeyhouse.adopt.folder import Folder, Place
from honeyhouse.adopt.parameters import command_line, parameters_of
from honeyhouse.adopt.saved_jobs import follow_saved_jobs
from honeyhouse.adopt.shell.interpreter import Shell
from honeyhouse.adopt.steps import Gap, HiveCall, Run

_CRON_LINE = re.compile(r"\s*(@(?!reboot)\w+|[\d*][^\s]*(?:\s+\S+){4})\s+(.*)")
_PRINTED_SQL = re.compile(r"(?im)^\s*(insert\s+(overwrite|into)|load\s+data|create\s+(external\s+)?table)\b")
_CLIENT_CALL = re.compile(r"(?im)^[^#\n]*((hive|beeline|spark-sql)\b.*(\s-[ef]\b|<)|sqoop\S*\s+(im|ex)port)")
_LABEL = re.compile(r"(?!help$)[^\W\d][\w.-]*")
_MYSQL_DUMP = re.compile(r"(?i)\bENGINE\s*=\s*(InnoDB|MyISAM)|\bAUTO_INCREMENT\b")
_HOLE = re.compile(rf"{UNKNOWN}|\$\{{env:")
_TOMORROW = Day().moved("days", 1)
# Sets a new shell going.
Begin = Callable[[Shell], object]


class Runner:
    """Follows the files of a folder."""

    def __init__(self, folder: Folder, days: Days) -> None:
        self._folder = folder
        self._days = days
        # The pattern in which the scripts spell a day, unless one says otherwise itself.
        self._usual_pattern = _day_pattern("\n".join(map(self._text, folder.scripts)), "%Y-%m-%d")

    def all_runs(self) -> list[Run]:
        """The crontabs' lines, then the scripts, then the SQL files that no script runs."""
        runs = [run for file in self._folder.crontabs for run in self._cron_runs(file)]
        by_script = {file: self._script_runs(file) for file in self._folder.scripts}
        every_run = runs + [run for each in by_script.values() for run in each]
        called = {file for run in every_run for file in run.files_read - {run.file}}
        for file, own_runs in by_script.items():
            # Only its callers know what to give a script. But they may use few of its labels.
            if file not in called or len(own_runs) > 1:
                runs += map(self._with_printed_sql, own_runs)
            if file not in called and not any(run.work for run in own_runs):
                self._explain_no_work(own_runs)
        read = {file for run in runs for file in run.files_read}
        runs += [self._sql_run(file) for file in self._folder.sql_files if file not in read]
        follow_saved_jobs(runs)
        return runs

    def _text(self, file: str) -> str:
        return Shell(self._folder, self._days, Run(file), _TOMORROW).read(file)

    def _follow(self, file: str, begin: Begin) -> Run:
        """Follow something as of the day after the period. If it is about another day, that is the period."""
        run = self._follow_on(_TOMORROW, Run(file), begin)
        offsets = {day.offset for day in self._days.days_in(_said(run))}
        if offsets and None not in offsets and 0 not in offsets:
            latest = max(offset or 0 for offset in offsets)
            return self._follow_on(_TOMORROW.moved("days", -latest), Run(file), begin)
        return run

    def _follow_on(self, today: Day, run: Run, begin: Begin) -> Run:
        shell = Shell(self._folder, self._days, run, today)
        try:
            begin(shell)
        except (OverflowError, RecursionError):
            run.steps = [Gap(place=Place(run.file, 1), cause="it loops or nests too far to be followed.")]
        run.printed = "".join(shell.output)
        return run

    def _script_runs(self, file: str) -> list[Run]:
        text = self._text(file)
        parameters = parameters_of(text)

        def start(values: Sequence[str]) -> Begin:
            return lambda shell: shell.start(file, command_line(parameters, values))

        # A date that is worked out from the argument says little about how that is spelt.
        pattern = _day_pattern(re.sub(r"\bdate\b.*\$.*", "", text), self._usual_pattern)
        parts = parts_of_date(each.variable for each in parameters)
        patterns = [parts.get(each.variable, pattern) for each in parameters]
        values = [self._days.spell(Day(), each) for each in patterns]
        # Days that no script would name, so that each shows wherever it is used.
        probes = [self._days.spell(Day().moved("days", 1000 + at), each) for at, each in enumerate(patterns)]
        position, labels = _labels(self._follow_on(_TOMORROW, Run(file), start(probes)), probes)
        if labels:
            values[position] = labels[0]
        for at, parameter in enumerate(parameters):
            is_part_of_day = parts.get(parameter.variable) in ("%Y", "%m", "%d")
            if is_part_of_day or (labels and at == position):
                continue
            given = start(_with(values, at, probes[at]))
            if self._has_default(file, given, start(_with(values, at, "")), probes[at]):
                values[at] = ""
        if not labels:
            return [self._follow(file, start(values))]
        runs = []
        for label in labels if "all" in labels else [*labels, ""]:
            run = self._follow(file, start(_with(values, position, label)))
            run.is_partial = "all" in labels and label != "all"
            if label or not any(isinstance(step, Gap) for step in run.steps):
                runs.append(run)
        return runs

    def _has_default(self, file: str, with_it: Begin, without_it: Begin, value: str) -> bool:
        """Whether a script does its work without a `value`, and with no holes where that would stand."""
        given = _said(self._follow_on(_TOMORROW, Run(file), with_it))
        without = _said(self._follow_on(_TOMORROW, Run(file, marks_missing_arguments=True), without_it))
        if value in given and without == given.replace(value, ""):
            return False
        return bool(without) and len(_HOLE.findall(without)) <= len(_HOLE.findall(given))

    def _explain_no_work(self, runs: list[Run]) -> None:
        """A script that names Hive must not pass for one that has nothing to do with it."""
        file = runs[0].file
        text = self._text(file)
        if call := _CLIENT_CALL.search(text):
            place = Place(file, text.count("\n", 0, call.end()) + 1)
            cause = (
                "no day or label as an argument leads here. Add a script that calls this one as cron does."
            )
            runs[0].steps.append(Gap(place=place, cause=cause))
        elif text:
            for run in runs:
                run.steps = [
                    step for step in run.steps if not isinstance(step, Gap) or step.place.file != file
                ]

    def _with_printed_sql(self, run: Run) -> Run:
        """A script that only prints SQL is taken to have it run."""
        if not run.work and _PRINTED_SQL.search(run.printed):
            run.steps.append(HiveCall(place=Place(run.file, 1), callers=(run.file,), sql=run.printed))
        return run

    def _cron_runs(self, file: str) -> Iterator[Run]:
        settings = ""
        for number, line in enumerate(self._text(file).splitlines(), 1):
            if re.fullmatch(r"\w+=\S*\s*", line):
                settings += f"export {line.strip()}; "
            elif entry := _CRON_LINE.fullmatch(line):
                # A system's crontab names a user before the command.
                command = re.sub(r"^(?!(ba)?sh |cd |source )[a-z_][\w-]*\s+(?=/|(ba)?sh |cd )", "", entry[2])
                command = settings + command.replace("\\%", "%")
                run = self._follow(file, partial(_follow_line, Place(file, number), command))
                run.schedule = " ".join(entry[1].split())
                run.files_read.add(file)
                yield run

    def _sql_run(self, file: str) -> Run:
        def begin(shell: Shell) -> None:
            text = shell.read(file)
            if not _MYSQL_DUMP.search(text):
                shell.run.texts.append((text, Place(file, 1)))
                shell.add(HiveCall(place=Place(file, 1), sql=text))

        return self._follow(file, begin)

    @property
    def usual_day(self) -> str:
        """The period's day, as most of the scripts spell it."""
        return self._days.spell(Day(), self._usual_pattern)


def _labels(run: Run, probes: Sequence[str]) -> tuple[int, list[str]]:
    """Which of a run's arguments chooses what it does, and the words that it is compared with."""
    for at, probe in enumerate(probes):
        words = (word for value, word in run.compared if value == probe and _LABEL.fullmatch(word))
        if labels := sorted(dict.fromkeys(words), key=lambda label: label != "all"):
            return at, labels
    return 0, []


def _with(values: Sequence[str], at: int, value: str) -> list[str]:
    return [*values[:at], value, *values[at + 1 :]]


def _follow_line(place: Place, command: str, shell: Shell) -> None:
    shell.place = place
    shell.until("exit", lambda: shell.follow_text(command))


def _said(run: Run) -> str:
    """All that a run hands to Hive and to Sqoop, or else the SQL that it prints."""
    texts = []
    for step in run.work:
        if isinstance(step, HiveCall):
            texts += [step.sql, *step.variables.values()]
        else:
            texts += step.options.values()
    if not texts and _PRINTED_SQL.search(run.printed):
        return run.printed
    return "\n".join(texts)


def _day_pattern(scripts: str, otherwise: str) -> str:
    """How some scripts spell a day most often."""
    plain = len(re.findall(r"(?i)%Y%m%d|yyyymmdd", scripts))
    dashed = len(re.findall(r"(?i)%F|%Y-%m-%d|yyyy-mm-dd", scripts))
    if plain == dashed:
        return otherwise
    return "%Y%m%d" if plain > dashed else "%Y-%m-%d"
