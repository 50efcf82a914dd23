"""Deciding `[ ... ]`, as far as that can be done without the day or the server."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import regex

from honeyhouse.adopt.days import DIGIT, UNKNOWN

if TYPE_CHECKING:
    from honeyhouse.adopt.shell.interpreter import Shell

_NUMBER_TESTS = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}


class Outcome(Enum):
    """How a command ends."""

    TRUE = auto()
    FALSE = auto()
    # It asks whether a file is there, or a program worked. The script is followed as if all were well.
    UNTRIED = auto()
    # It depends on the day, or on a value that cannot be known.
    UNKNOWN = auto()

    @staticmethod
    def of(holds: object) -> Outcome:
        """TRUE or FALSE."""
        return Outcome.TRUE if holds else Outcome.FALSE

    @property
    def is_decided(self) -> bool:
        """Whether only one branch can be taken."""
        return self in (Outcome.TRUE, Outcome.FALSE)

    def negated(self) -> Outcome:
        """The outcome after `!`."""
        return Outcome.of(self is Outcome.FALSE) if self.is_decided else self


def decide(words: Sequence[str], shell: Shell) -> Outcome:
    """The outcome of a test, given the words between its brackets."""
    for signs, decisive in ((("||", "-o"), Outcome.TRUE), (("&&", "-a"), Outcome.FALSE)):
        if at := next((at for at, word in enumerate(words) if at and word in signs), None):
            sides = [decide(words[:at], shell), decide(words[at + 1 :], shell)]
            order = (decisive, Outcome.UNKNOWN, Outcome.UNTRIED, decisive.negated())
            return next(outcome for outcome in order if outcome in sides)
    match words:
        case ["!", _, *_]:
            return decide(words[1:], shell).negated()
        case [value] | ["-n", value]:
            return Outcome.of(not shell.is_empty(value))
        case ["-z", value]:
            return Outcome.of(shell.is_empty(value))
        case [_, _]:
            return Outcome.UNTRIED
        case [left, "=" | "==", right]:
            return matches(left, right, shell)
        case [left, "!=", right]:
            return matches(left, right, shell).negated()
        case [left, "=~", pattern] if not re.search(UNKNOWN, shell.as_tested(left)):
            return _searched(shell.days.sample(shell.as_tested(left)), pattern)
        case [left, sign, right] if sign in _NUMBER_TESTS and re.fullmatch(r"-?\d+ -?\d+", f"{left} {right}"):
            return Outcome.of(_NUMBER_TESTS[sign](int(left), int(right)))
    return Outcome.UNKNOWN


def matches(value: str, pattern: str, shell: Shell) -> Outcome:
    """Whether a value fits a pattern, as `case` and `==` ask."""
    shell.run.compared += [(value, pattern), (pattern, value)]
    value = shell.as_tested(value)
    pattern = shell.as_tested(pattern)
    if value == pattern or pattern == "*":
        return Outcome.TRUE
    if not value or not pattern:
        return Outcome.FALSE
    if re.search(UNKNOWN, value + pattern):
        return Outcome.UNKNOWN
    # A day may equal any other date, but no word.
    is_shape = re.search(r"[\[?]", pattern) or ("*" in pattern and not re.search(rf"{DIGIT}|\d", pattern))
    if not is_shape and re.search(DIGIT, value + pattern):
        has_digits = [re.search(rf"{DIGIT}|\d", side) for side in (value, pattern)]
        return Outcome.UNKNOWN if all(has_digits) else Outcome.FALSE
    return Outcome.of(fnmatchcase(shell.days.sample(value), pattern))


def _searched(text: str, pattern: str) -> Outcome:
    try:
        return Outcome.of(regex.search(pattern, text, timeout=1))
    except (regex.error, TimeoutError):
        return Outcome.UNKNOWN
