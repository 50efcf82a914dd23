"""Following a script's statements in order, with its variables, functions and branches."""

from __future__ import annotations

import copy
import itertools
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tree_sitter import Node

from honeyhouse.adopt.days import UNKNOWN, Day, Days
from honeyhouse.adopt.folder import Folder, Place
from honeyhouse.adopt.shell import assignments, branches, redirection
from honeyhouse.adopt.shell.commands import Leave, follow_command
from honeyhouse.adopt.shell.conditions import Outcome
from honeyhouse.adopt.shell.syntax import first_error, parse, source_of
from honeyhouse.adopt.shell.words import Words
from honeyhouse.adopt.steps import Gap, OtherCall, Run, Step
from honeyhouse.errors import ProjectError

_MOST_STATEMENTS = 200_000
_UNPARSED = "the shell here cannot be parsed. Write it more plainly, and adopt again."
_NEVER_SET = "which is never set"
_SEQUENCES = ("program", "compound_statement", "do_group", "else_clause")
_PROCESSES = itertools.count(1)


class Shell:
    """The state of one shell. A script that it starts gets a copy, with the same `run`.

    `today` is the day on which cron starts it. `output` is where what it prints is collected.
    """

    def __init__(self, folder: Folder, days: Days, run: Run, today: Day) -> None:
        self.folder = folder
        self.days = days
        self.run = run
        self.today = today
        self.words = Words(self)
        self.variables: dict[str, list[str]] = {}
        self.functions: dict[str, tuple[Node, Place]] = {}
        self.arguments: list[str] = []
        self.directory = "/"
        self.input = ""
        self.output: list[str] = []
        self.is_saving = False
        self.status = Outcome.TRUE
        self.place = Place(run.file, 1)
        # What scripts have written to files, by path. Some write their SQL there first.
        self.written: dict[str, str] = {}
        self._terminal = self.output
        self._script = run.file
        # Where the text that is being followed begins.
        self._start = self.place
        self._callers: tuple[str, ...] = ()
        self._caller_words: tuple[str, ...] = ()
        self._process = 0
        self.exported: set[str] = set()
        # What the `local` variables of the running function hide.
        self.hidden: dict[str, list[str] | None] = {}
        self._statements = itertools.count()

    @property
    def is_printing(self) -> bool:
        """Whether what it prints is shown, and not kept."""
        return self.output is self._terminal

    def items(self, name: str) -> list[str]:
        """The items of an array, or a variable's one. It has none if it is not set."""
        if name in ("@", "*"):
            return self.arguments
        if name in ("0", "BASH_SOURCE"):
            return [f"/{self._script if name == '0' else self._start.file}"]
        if name.isdecimal():
            return self.arguments[int(name) - 1 : int(name)]
        status = "1" if self.status is Outcome.FALSE else "0"
        special = {
            "#": str(len(self.arguments)),
            "?": status,
            "PIPESTATUS": status,
            "$": "1",
            "PWD": self.directory,
        }
        return [special[name]] if name in special else self.variables.get(name, [])

    def value(self, name: str) -> str:
        """A variable's text. One in capitals that the script does not set is the environment's."""
        if self.run.marks_missing_arguments and name.isdecimal() and not any(self.items(name)):
            return self.unknown(f"an argument, {_NEVER_SET},")
        if (items := self.items(name)) or name.isdecimal() or name in self.variables:
            return "".join(items[:1])
        return f"${{env:{name}}}" if name.isupper() else self.unknown(f"the variable {name}, {_NEVER_SET},")

    def is_empty(self, text: str) -> bool:
        """Whether a test finds a text empty."""
        return not self.as_tested(text)

    def as_tested(self, text: str) -> str:
        """A text as a test sees it. A variable that nothing here sets is taken to be empty."""
        for mark in set(re.findall(UNKNOWN, text)):
            if _NEVER_SET in self.days.unknowns_in(mark)[0][1]:
                text = text.replace(mark, "")
        return re.sub(r"\$\{env:\w+\}", "", text)

    def unknown(self, what: str) -> str:
        """A value that cannot be known."""
        return self.days.unknown(self.place, what)

    def write(self, text: str) -> None:
        """Print some text."""
        self.output.append(text)

    def add(self, step: Step) -> None:
        """Note a step. One that is tried again, as after a failure, counts once."""
        step = replace(step, callers=self._callers, words=self._caller_words, process=self._process)
        if step not in self.run.steps[-3:]:
            self.run.steps.append(step)

    def gap(self, cause: str, place: Place | None = None) -> None:
        """Note something that cannot be followed."""
        self.add(Gap(place=place or self.place, cause=cause))

    def note(self, what: str, place: Place) -> None:
        """Note something that is left out, and changes no rows."""
        self.add(OtherCall(place=place, program=what, may_change_rows=False))

    def place_of(self, node: Node) -> Place:
        """The line on which a node begins."""
        return Place(self._start.file, self._start.line + node.start_point.row)

    def absolute(self, path: str) -> str:
        """A path from the root of the team's folder."""
        return posixpath.normpath(posixpath.join(self.directory, path))

    def find(self, path: str) -> str | None:
        """The team's file at a path."""
        return self.folder.find(self.absolute(path), self._start.file)

    def read(self, file: str) -> str:
        """The text of one of the team's files."""
        self.run.files_read.add(file)
        try:
            return self.folder.text(file)
        except ProjectError as error:
            self.gap(f"{error.cause}. {error.remedy or ''}".strip(), Place(file, error.line or 1))
            return ""

    def file_text(self, path: str) -> str | None:
        """What is in a file that a script has written, or in one of the team's."""
        if self.absolute(path) in self.written:
            return self.written[self.absolute(path)]
        if not (file := self.find(path)):
            return None
        self.run.texts.append((self.read(file), Place(file, 1)))
        return self.run.texts[-1][0]

    def start(self, file: str, arguments: Sequence[str]) -> Outcome:
        """Follow a script in a shell of its own."""
        if file in self._callers:
            return Outcome.TRUE
        shell = self.subshell()
        shell.variables = {name: value for name, value in self.variables.items() if name in self.exported}
        shell.functions = {}
        shell.arguments = list(arguments)
        shell._script = file
        shell._callers = (*self._callers, file)
        shell._caller_words = tuple(arguments)
        shell._process = next(_PROCESSES)
        if not self._callers:
            shell.directory = posixpath.dirname(f"/{file}")
        return shell.until("exit", lambda: shell.follow_file(file))

    def subshell(self) -> Shell:
        """A shell whose variables are its own from here on."""
        shell = copy.copy(self)
        shell.words = Words(shell)
        shell.variables = dict(self.variables)
        shell.exported = set(self.exported)
        return shell

    def until(self, word: str, follow: Callable[[], Outcome]) -> Outcome:
        """Follow something up to its end or to a `return`. With `exit`, up to any word that leaves."""
        try:
            return follow()
        except Leave as left:
            if word not in ("exit", left.word):
                raise
            return Outcome.of(not left.has_failed)

    def follow_file(self, file: str) -> Outcome:
        """Follow a file in this shell, as `source` does."""
        script = parse(self.read(file))
        with self._within(Place(file, 1)):
            if script.has_error:
                self.gap(_UNPARSED, self.place_of(first_error(script)))
            return self.until("return", lambda: self.follow(script))

    def follow_text(self, text: str) -> Outcome:
        """Follow commands that the script has put together, as `eval` does."""
        with self._within(self.place):
            return self.follow(parse(text))

    def output_of(self, text: str) -> str:
        """What some commands print, as `$(...)` gives it."""
        shell = self.subshell()
        shell.output = []
        shell.is_saving = False
        self.status = shell.until("exit", lambda: shell.follow_text(re.sub(r"^\s*<(?!<)", "cat ", text)))
        return "".join(shell.output).rstrip("\n")

    def call(self, name: str, arguments: Sequence[str]) -> Outcome:
        """Follow one of the script's functions."""
        body, start = self.functions[name]
        outer_arguments = self.arguments
        outer_hidden = self.hidden
        self.arguments = list(arguments)
        self.hidden = {}
        try:
            with self._within(start):
                return self.until("return", lambda: self.follow(body))
        finally:
            for variable, value in self.hidden.items():
                self.variables.pop(variable, None)
                if value is not None:
                    self.variables[variable] = value
            self.arguments = outer_arguments
            self.hidden = outer_hidden

    @contextmanager
    def _within(self, start: Place) -> Iterator[None]:
        outer_start = self._start
        outer_place = self.place
        self._start = start
        try:
            yield
        finally:
            self._start = outer_start
            self.place = outer_place

    def follow_all(self, nodes: Sequence[Node]) -> Outcome:
        """Follow some statements. The outcome is the last one's."""
        outcome = Outcome.TRUE
        for node in nodes:
            if node.is_named and node.type != "comment":
                outcome = self.follow(node)
        return outcome

    def follow(self, node: Node) -> Outcome:
        """Follow one statement."""
        if next(self._statements) > _MOST_STATEMENTS:
            raise OverflowError("too many statements")
        self.place = self.place_of(node)
        self.status = self._outcome(node)
        return self.status

    def _outcome(self, node: Node) -> Outcome:
        if node.type in branches.FOLLOWERS:
            return branches.FOLLOWERS[node.type](self, node)
        if source_of(node).startswith("((") and node.type != "program":
            return branches.arithmetic_test(self, source_of(node)[2:-2])
        if node.type in _SEQUENCES or node.type == "variable_assignments":
            return self.follow_all(node.children)
        match node.type:
            case "command" | "redirected_statement":
                return redirection.follow_redirected(self, node)
            case "pipeline":
                return redirection.follow_pipeline(self, node.named_children)
            case "negated_command":
                return self.follow_all(node.children).negated()
            case "subshell":
                shell = self.subshell()
                return shell.until("exit", lambda: shell.follow_all(node.children))
            case "function_definition":
                name, *_ = node.named_children
                self.functions[source_of(name)] = (node.children_by_field_name("body")[0], self._start)
            case "variable_assignment":
                assignments.assign(self, node)
            case "declaration_command":
                assignments.declare(self, node)
            case "unset_command":
                for each in node.named_children:
                    self.variables[source_of(each)] = []
            case _:
                self.gap(_UNPARSED)
        return Outcome.TRUE

    def simple_command(self, node: Node, more_words: Sequence[Node] = ()) -> Outcome:
        """Follow a command, with its redirections in place."""
        place = self.place_of(node)
        for child in node.children:
            if child.type == "variable_assignment":
                self.exported.add(assignments.assign(self, child))
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument"), *more_words]
        words = [word for part in parts for word in self.words.fields(part)]
        self.place = place
        return follow_command(self, words)
