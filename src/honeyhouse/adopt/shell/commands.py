"""Following one command: a builtin, another of the team's scripts, a client of Hive, or any other."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from honeyhouse.adopt.days import NOW, UNKNOWN, Day
from honeyhouse.adopt.folder import SHELL_ENDINGS
from honeyhouse.adopt.shell import arithmetic, clients
from honeyhouse.adopt.shell.conditions import Outcome, decide
from honeyhouse.adopt.shell.dates import date_output
from honeyhouse.adopt.shell.filters import FILTERS
from honeyhouse.adopt.steps import HiveCall, OtherCall, SqoopCall

if TYPE_CHECKING:
    from honeyhouse.adopt.shell.interpreter import Shell

# Each runs the command that follows its own options. Those listed take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g"),
    "nohup": (),
    "time": (),
    "exec": (),
    "env": (),
    "nice": ("-n",),
    "timeout": ("-s", "-k"),
    "flock": ("-w",),
    "ssh": ("-p", "-i", "-o", "-l"),
}
# Each of these takes one more word before the command: a time, a lock, a host.
_WITH_OPERAND = ("timeout", "flock", "ssh")
_PROFILE = re.compile(r"^/etc/|(^|/)\.?(bash_profile|bashrc|profile)$")
_CLIENT_VARIABLE = re.compile(r"(?i)\$\{env:(hive|beeline|spark_sql|sqoop)(?:_bin|_cmd|_cli)?\}")
_WHOLE_TIME = re.compile(r"\+(%F|%Y-%m-%d) (%T|%H:%M:%S)")
_LITERAL_DAY = re.compile(r"20\d\d(-?)[01]\d\1[0-3]\d")


class Leave(Exception):
    """`exit`, `return`, `break` or `continue`, on its way out. `has_failed` says that its status is not 0."""

    def __init__(self, word: str, *, has_failed: bool = False) -> None:
        self.word = word
        self.has_failed = has_failed


def follow_command(shell: Shell, words: Sequence[str]) -> Outcome:
    """Note what a command would do, given its expanded words."""
    if not words:
        return Outcome.TRUE
    path, *arguments = words
    name = posixpath.basename(path)
    if client := _CLIENT_VARIABLE.fullmatch(name):
        name = client[1].lower().replace("_", "-")
    if alias := shell.variables.get(f"alias {path}"):
        path, *arguments = [*alias, *arguments]
        name = posixpath.basename(path)
    if path in shell.functions:
        return shell.call(path, arguments)
    if (outcome := _builtin(shell, name, arguments)) is not None:
        return outcome
    if name in _WRAPPERS:
        return _wrapped(shell, name, arguments)
    if name in ("bash", "sh", "su"):
        if "-c" in arguments[:-1]:
            return shell.follow_text(arguments[arguments.index("-c") + 1])
        while arguments and arguments[0].startswith("-"):
            arguments.pop(0)
        return _script(shell, arguments[0], arguments[1:]) if arguments else shell.follow_text(shell.input)
    if name in clients.SQL_CLIENTS and "--service" not in arguments:
        return _sql_client(shell, arguments)
    if name in ("sqoop", "sqoop-import", "sqoop-export", "sqoop-job"):
        return _sqoop(shell, name, arguments)
    if (printed := _printed(shell, name, arguments)) is not None:
        shell.write(printed)
        if name == "echo" and shell.is_printing:
            shell.note(name, shell.place)
        return Outcome.TRUE
    if name.endswith(SHELL_ENDINGS) or _is_script(shell, path):
        return _script(shell, path, arguments)
    return _other(shell, name, arguments)


def _builtin(shell: Shell, name: str, arguments: list[str]) -> Outcome | None:
    match name:
        case "exit" | "return" | "break" | "continue":
            raise Leave(name, has_failed=arguments not in ([], ["0"]))
        case "false":
            return Outcome.FALSE
        case "getopts" if len(arguments) > 1:
            return _getopts(shell, arguments[0], arguments[1], arguments[2:] or shell.arguments)
        case "test":
            return decide(arguments, shell)
        case "eval":
            return shell.follow_text(" ".join(arguments))
        case "source" | ".":
            _source(shell, "".join(arguments[:1]))
        case "cd":
            shell.directory = shell.absolute("".join(arguments[-1:]))
        case "pwd":
            shell.write(f"{shell.directory}\n")
        case "shift":
            shell.arguments = shell.arguments[shell.words.number("".join(arguments) or "1") or 0 :]
        case "let":
            for each in arguments:
                shell.words.number(each)
        case "alias":
            for word, _, meaning in (each.partition("=") for each in arguments):
                shell.variables[f"alias {word}"] = meaning.split()
        case "read":
            return _read(shell, arguments)
        case "set" if arguments[:1] == ["--"]:
            shell.arguments = arguments[1:]
        case ":" | "true" | "set" | "shopt":
            pass
        case _:
            return None
    return Outcome.TRUE


def _read(shell: Shell, arguments: list[str]) -> Outcome:
    names = [word for word in arguments if word.isidentifier()]
    if not shell.input:
        return Outcome.FALSE
    # With -d '', a here-document is read whole.
    line, _, shell.input = shell.input.partition("\0" if "-d" in arguments else "\n")
    separator = "".join(shell.items("IFS")).strip() or None
    values = line.strip().split(separator, max(len(names) - 1, 0))
    for at, name in enumerate(names):
        shell.variables[name] = ["".join(values[at : at + 1])]
    return Outcome.TRUE


def _getopts(shell: Shell, letters: str, variable: str, arguments: Sequence[str]) -> Outcome:
    """Take the next option. One whose letter has a colon after it among the `letters` takes a value."""
    at = (shell.words.number("".join(shell.items("OPTIND"))) or 1) - 1
    word = "".join(arguments[at : at + 1])
    if not re.match(r"-\w", word):
        shell.variables["OPTIND"] = [str(at + 2 if word == "--" else at + 1)]
        return Outcome.FALSE
    letter = word[1]
    value = word[2:]
    if f"{letter}:" in letters and not value:
        at += 1
        value = "".join(arguments[at : at + 1])
    elif f"{letter}:" not in letters and value:
        shell.gap(f"the options in {word} are not followed as one word. Write them apart, and adopt again.")
    shell.variables[variable] = [letter if letter in letters else "?"]
    shell.variables["OPTARG"] = [value]
    shell.variables["OPTIND"] = [str(at + 2)]
    return Outcome.TRUE


def _source(shell: Shell, path: str) -> None:
    if file := shell.find(path):
        shell.follow_file(file)
    elif not _PROFILE.search(path):
        # It matters only if the SQL uses one of its variables, and that is reported by itself.
        shell.note(f"source {_label(path)}, which is not in the folder", shell.place)


def _wrapped(shell: Shell, name: str, arguments: list[str]) -> Outcome:
    while arguments and re.match(r"-|\w+=", arguments[0]):
        if arguments.pop(0) in _WRAPPERS[name]:
            arguments = arguments[1:]
    if name in _WITH_OPERAND:
        arguments = arguments[1:]
    if name == "ssh" or arguments[:1] == ["-c"]:
        return shell.follow_text(" ".join(arguments).removeprefix("-c") or shell.input)
    return follow_command(shell, arguments)


def _is_script(shell: Shell, path: str) -> bool:
    file = shell.find(path) if "/" in path else None
    return file is not None and re.match(r"#!.*sh\b", shell.read(file)) is not None


def _script(shell: Shell, path: str, arguments: list[str]) -> Outcome:
    if not (file := shell.find(path)):
        return _other(shell, posixpath.basename(path), arguments)
    # A script that is given one day is run for its own period, whichever day its caller picked.
    dated = [at for at, word in enumerate(arguments) if _LITERAL_DAY.fullmatch(shell.days.sample(word))]
    if len(dated) == 1 and len(shell.days.days_in(arguments[dated[0]])) < 2:
        pattern = "%Y-%m-%d" if "-" in arguments[dated[0]] else "%Y%m%d"
        if not _is_about_months(shell, arguments[dated[0]]):
            arguments[dated[0]] = shell.days.spell(Day(), pattern)
    return shell.start(file, arguments)


def _is_about_months(shell: Shell, day: str) -> bool:
    return any(each.offset is None or re.search(r"\d", day) for each in shell.days.days_in(day))


def _sql_client(shell: Shell, arguments: list[str]) -> Outcome:
    options = clients.client_options(arguments)
    texts = []
    for path in options.files:
        if (text := shell.file_text(path)) is None:
            shell.gap(f"its SQL file {_label(path)} is not in the folder. Put it there, and adopt again.")
        else:
            texts.append(text)
    texts += [shell.input] if options.reads_input else options.sql
    call = HiveCall(
        place=shell.place,
        sql=_with_sourced(shell, "\n;\n".join(texts)),
        variables=options.variables,
        database=options.database,
        is_saved=shell.is_saving,
    )
    shell.add(call)
    shell.write(shell.unknown("the answer of a query"))
    return Outcome.TRUE


def _sqoop(shell: Shell, name: str, arguments: list[str]) -> Outcome:
    while "--options-file" in arguments[:-1]:
        at = arguments.index("--options-file")
        if (text := shell.file_text(arguments[at + 1])) is None:
            path = _label(arguments[at + 1])
            shell.gap(f"its options file {path} is not in the folder. Put it there, and adopt again.")
            return Outcome.TRUE
        arguments[at : at + 2] = clients.words_of_options_file(text)
    tool, options = clients.sqoop_command(name, arguments)
    shell.add(SqoopCall(place=shell.place, tool=tool, options=options))
    return Outcome.TRUE


def _with_sourced(shell: Shell, sql: str) -> str:
    """The SQL with each file that Hive's own `source` names in its place."""

    def text(found: re.Match[str]) -> str:
        sourced = shell.file_text(found[1])
        return found[0] if sourced is None else f"{sourced}\n;"

    return re.sub(r"(?im)^[ \t]*source\s+([^\s;]+)\s*(?:;|$)", text, sql)


def _printed(shell: Shell, name: str, arguments: list[str]) -> str | None:
    """What a program that only makes text would print, if that can be known."""
    if name == "date" and _WHOLE_TIME.fullmatch(" ".join(arguments)):
        return f"{shell.unknown(NOW)}\n"
    if name == "date":
        printed = date_output(arguments, shell.today, shell.days, shell.unknown("the time of day"))
        return f"{printed or shell.unknown('a date or a time that is not followed')}\n"
    if name == "expr":
        number = arithmetic.value(shell, " ".join(arguments))
        return None if number is None else f"{number}\n"
    given = shell.input
    if name in ("cat", "sed") and arguments and (text := shell.file_text(arguments[-1])) is not None:
        before = [shell.file_text(path) or "" for path in arguments[:-1]] if name == "cat" else []
        given = "".join([*before, text])
        arguments = [] if name == "cat" else arguments[:-1]
    if name == "cat":
        return given if arguments in ([], ["-"]) else None
    return FILTERS[name](arguments, given) if name in FILTERS else None


def _other(shell: Shell, name: str, arguments: list[str]) -> Outcome:
    program, may_change_rows = clients.describe_program(_label(name), arguments)
    shell.add(
        OtherCall(place=shell.place, program=shell.days.sample(program), may_change_rows=may_change_rows)
    )
    shell.write(shell.unknown(f"the output of {_label(name)}"))
    return Outcome.UNTRIED


def _label(path: str) -> str:
    """A file's name, for a message."""
    name = re.sub(r"\$\{env:(\w+)\}", r"$\1", re.sub(UNKNOWN, "...", posixpath.basename(path)))
    return re.sub(r"[^\w$.+-].*", "", name, flags=re.DOTALL) or "a command"
