"""Jinja and Hive's `${x}`, rendered with the period left symbolic."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import SandboxedEnvironment

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql.slots import Slot, Slots
from honeyhouse.hiveql.syntax import check_length
from honeyhouse.periods import Grain, Period

_LINE_MARK = re.compile("\ue000(\\d+)\ue001")
# Comments and quoted text, which is all that must be told apart before parsing.
_LEXEME = re.compile(
    r"(?im:^[ \t]*set[ \t]+[\w.:]+[ \t]*=(?:[^;\n-]|-(?!-))*)"  # whose value may hold a lone quote
    r"""|--[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`""",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(?:(?:hivevar|hiveconf):)?([^}\s$]+)\}")
# Unlike in every digit, so that a template which looks inside the period shows it.
_PROBES = (Period(datetime(2024, 3, 1, 7), Grain.HOUR), Period(datetime(1999, 12, 28, 23), Grain.HOUR))


@dataclass(frozen=True)
class Rendered:
    """SQL with markers for the period. `lines[n - 1]` is the file's line behind line n."""

    text: str
    slots: Slots
    lines: tuple[int, ...] = ()

    def source_line(self, line: int | None) -> int | None:
        """The line of the user's file from which a line of the rendered SQL came."""
        return self.lines[min(line, len(self.lines)) - 1] if line and self.lines else line

    def bases(self) -> set[str]:
        """Which of `ds`, `ds_end` and `hr` the SQL uses."""
        return {slot.base for slot in self.slots.used_in(self.text)}


def render(
    source: str, variables: Mapping[str, Any], shared: tuple[tuple[str, str], ...] = ()
) -> tuple[Rendered, dict[str, Any]]:
    """Render a task's Jinja, and its variables, which may themselves be templates over the period.

    `shared` has the name and text of each file that it may import or include.
    """
    slots = Slots()
    template = _compile(source, shared)
    marked, values = _render(template, variables, lambda slot: _Symbol(slot, slots))
    if slots.any_written:
        # A template that only writes the period out gives the same SQL from real dates as from symbols.
        for period in _PROBES:
            concrete, _ = _render(template, variables, lambda slot, at=period: slot.at(at))
            if slots.fill(marked, period) != concrete:
                _refuse_branch()
    lines = []
    current = 1
    for line in marked.split("\n"):
        marks = _LINE_MARK.findall(line)
        first = _LINE_MARK.match(line)
        lines.append(int(first[1]) if first else current)
        current = int(marks[-1]) if marks else current
    return Rendered(_without_comments(_LINE_MARK.sub("", marked)), slots, tuple(lines)), values


def plain(sql: str) -> Rendered:
    """SQL that is no template, such as an ad hoc query."""
    return Rendered(_without_comments(sql), Slots())


def values_at(variables: Mapping[str, Any], period: Period) -> dict[str, Any]:
    """The variables' values in one period, with any Jinja in them rendered."""
    return _render(_compile(""), variables, lambda slot: slot.at(period))[1]


def substitute(sql: str, values: Mapping[str, Any]) -> str:
    """Replace `${x}`, `${hivevar:x}` and `${hiveconf:x}`."""

    def value(match: re.Match[str]) -> str:
        if (found := values.get(match[1])) is None:
            line = sql.count("\n", 0, match.start()) + 1
            if match[1].startswith("env:"):
                remedy = "A task's file can read the environment, and a query cannot."
                raise SqlError(f'the variable "{match[1]}" is not set', line=line, remedy=remedy)
            raise SqlError(
                f'the variable "{match[1]}" is not set',
                line=line,
                remedy=(
                    "Set it under vars, or with --var. For the day, write vars:"
                    f' {{{match[1]}: "{{{{ ds }}}}"}} in the header.'
                ),
            )
        return str(found).lower() if isinstance(found, bool) else str(found)

    return _VARIABLE.sub(value, sql)


def _without_comments(sql: str) -> str:
    def blank(match: re.Match[str]) -> str:
        return " " + "\n" * match[0].count("\n") if match[0][0] in "-/" else match[0]

    return _LEXEME.sub(blank, sql)


def _render(
    template: jinja2.Template, variables: Mapping[str, Any], value_of: Any
) -> tuple[str, dict[str, Any]]:
    def ds_add(days: int | str) -> Any:
        return value_of(Slot("ds", int(days)))

    names = {name: value_of(Slot(name)) for name in ("ds", "ds_end", "hr")}
    names |= {"ds_nodash": value_of(Slot("ds", edits=(("-", ""),))), "ds_add": ds_add, "fail": _fail}
    values = dict(variables)
    names["var"] = _Variables(values)
    try:
        for name, value in variables.items():
            if isinstance(value, str) and "{" in value:
                values[name] = _LINE_MARK.sub("", _output(_compile(value), names))
                if isinstance(names["ds"], _Symbol):
                    values[name] = names["ds"].from_text(values[name])
        return _output(template, names), values
    except SqlError as error:
        raise error.at(line=_template_line(error)) from None
    except jinja2.UndefinedError as error:
        unknown = re.fullmatch(r"'(\w+)' is undefined", str(error))
        remedy = unknown and suggest(unknown[1], [*names, *(f"var.{name}" for name in values)])
        raise SqlError(str(error), line=_template_line(error), remedy=remedy or None) from None
    except jinja2.TemplateNotFound as error:
        remedy = "A task can share the .sql files beside it whose names start with _."
        raise SqlError(f'there is no "{error.name}"', line=_template_line(error), remedy=remedy) from None
    except Exception as error:
        # The template is the user's program: whatever it raises is a fault in their file.
        raise SqlError(f"Jinja failed: {error}", line=_template_line(error)) from None


def _output(template: jinja2.Template, names: Mapping[str, Any]) -> str:
    parts = []
    length = 0
    for part in template.generate(names):
        parts.append(part)
        length += len(_LINE_MARK.sub("", part) if "\ue000" in part else part)
        check_length(length)
    return "".join(parts)


def _fail(message: str) -> NoReturn:
    raise SqlError(message)


def _template_line(error: BaseException) -> int | None:
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno for frame in reversed(frames) if frame.filename == "<template>"), None)


def _refuse_branch(*_: object) -> NoReturn:
    raise SqlError(
        "Jinja may not branch on the period, or compute with it",
        remedy="Do it in SQL, as in CASE WHEN '{{ ds }}' < '2024-03-01' THEN ... END.",
    )


class _Symbol:
    """What `ds` is to a template: it can be written out, sliced and edited, but not examined."""

    def __init__(self, slot: Slot, slots: Slots) -> None:
        self._slot = slot
        self._slots = slots

    def __str__(self) -> str:
        return self._slots.marker(self._slot)

    def __add__(self, text: object) -> str:
        return f"{self}{text}"

    def __radd__(self, text: object) -> str:
        return f"{text}{self}"

    def __getitem__(self, index: object) -> _Symbol:
        if not isinstance(index, slice) or index.step is not None:
            _refuse_branch()
        return self._edited((index.start, index.stop))

    def replace(self, old: str, new: str) -> _Symbol:
        if not re.fullmatch(r"[\w ./:-]*", new):
            _refuse_branch()
        return self._edited((old, new))

    def from_text(self, text: str) -> _Symbol | str:
        """The text as a symbol again, if it is one marker and nothing else."""
        parts = self._slots.split(text)
        return _Symbol(parts[0], self._slots) if len(parts) == 1 and isinstance(parts[0], Slot) else text

    def _edited(self, edit: Any) -> _Symbol:
        return _Symbol(replace(self._slot, edits=(*self._slot.edits, edit)), self._slots)

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(str, name) and not name.startswith("_"):
            _refuse_branch()
        raise AttributeError(name)

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_branch
    __contains__ = __iter__ = __len__ = __int__ = __float__ = __hash__ = _refuse_branch


class _Variables:
    """`var` in a template. Not a dict, whose methods would hide a variable named `items`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        remedy = suggest(name, self._values) or f"Set it under vars, or pass --var {name}=VALUE."
        return jinja2.StrictUndefined(hint=f'the variable "{name}" is not set. {remedy}')


class _MarkLines(Extension):
    """Writes its line number into each line of literal text, to trace output to its source.

    A shared file, which has a name, is not marked: its text is traced to the line that uses it.
    """

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type != "data" or stream.name:
                yield token
                continue
            first, *rest = token.value.split("\n")
            marked = (f"\ue000{token.lineno + n}\ue001{line}" for n, line in enumerate(rest, 1))
            yield Token(token.lineno, "data", "\n".join([first, *marked]))


def _replace_filter(value: object, old: str, new: str, count: int = -1) -> object:
    if isinstance(value, _Symbol) and count == -1:
        return value.replace(old, new)
    return str(value).replace(str(old), str(new), count)


class _Sandbox(SandboxedEnvironment):
    """Jinja's sandbox, which also refuses a `text * n` that would be longer than SQL may be."""

    intercepted_binops = frozenset("*")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, Sized) and isinstance(times, int):
                check_length(len(repeated) * times)
        return left * right


def _written(value: object) -> object:
    """A variable left blank in YAML may be tested, but would reach the SQL as the word None."""
    if value is None:
        raise SqlError("this {{ }} has no value", remedy='Give its variable one, or "" for empty text.')
    return value


_ENVIRONMENT = _Sandbox(
    undefined=jinja2.StrictUndefined, finalize=_written, extensions=[_MarkLines], keep_trailing_newline=True
)
_ENVIRONMENT.filters["replace"] = _replace_filter


@lru_cache(maxsize=256)
def _compile(source: str, shared: tuple[tuple[str, str], ...] = ()) -> jinja2.Template:
    try:
        return _ENVIRONMENT.overlay(loader=jinja2.DictLoader(dict(shared))).from_string(source)
    except jinja2.TemplateSyntaxError as error:
        remedy = "If the braces are the SQL's own, put them between {% raw %} and {% endraw %}."
        raise SqlError(f"Jinja: {error.message}", line=error.lineno, remedy=remedy) from None
