"""What there is to say about each of the team's files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from honeyhouse.adopt.folder import Place

_MOST_NAMED = 4
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z])")


class Row(NamedTuple):
    """One line of the report. `status` is adopted, needs work or skipped."""

    file: str
    status: str
    note: str


@dataclass
class _FileFindings:
    # Dicts keep the order, and each text once.
    problems: dict[str, None] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)
    left_out: dict[str, None] = field(default_factory=dict)
    became: dict[str, None] = field(default_factory=dict)
    took_part: bool = False


class Findings:
    """Gathers what became of each file, and what is left for a person to do."""

    def __init__(self) -> None:
        self._files: dict[str, _FileFindings] = defaultdict(_FileFindings)

    def problem(self, place: Place, cause: str) -> None:
        """Something that a person must mend."""
        self._files[place.file].problems[f"{place}: {cause}"] = None

    def remark(self, file: str, text: str) -> None:
        """Something to know, in a sentence."""
        self._files[file].remarks[text] = None

    def left_out(self, file: str, step: str) -> None:
        """A step that changes no rows."""
        self._files[file].left_out[step] = None

    def became(self, files: Iterable[str], written: str) -> None:
        """A file of the project that was made from these."""
        for file in files:
            self._files[file].became[written] = None

    def took_part(self, file: str) -> None:
        """A file that an adopted script read."""
        self._files[file].took_part = True

    def is_used(self, file: str) -> bool:
        """Whether anything was made from a file."""
        return bool(self._files[file].became)

    def rows(self, files: Iterable[str]) -> list[Row]:
        """A row for each of the files, and for any other of which something was found."""
        known = (file for file, found in self._files.items() if found.problems or found.became)
        return [self._row(file) for file in dict.fromkeys([*files, *known])]

    def _row(self, file: str) -> Row:
        found = self._files[file]
        # Many problems share a remedy, which is said once.
        sentences = list(
            dict.fromkeys(each for text in found.problems for each in _BETWEEN_SENTENCES.split(text))
        )
        if found.became:
            sentences.append(f"Now in {listed(found.became)}.")
        sentences += found.remarks
        is_helper = found.took_part and not sentences
        if is_helper:
            sentences.append("It is filled in where other scripts use it.")
        elif not sentences:
            sentences.append("It writes no table of Hive's.")
        if found.left_out:
            sentences.append(f"Left out: {', '.join(found.left_out)}.")
        status = "adopted" if found.became or is_helper else "skipped"
        return Row(file, "needs work" if found.problems else status, " ".join(sentences))


def listed(names: Iterable[str]) -> str:
    """Some names for a sentence.

    >>> listed("abcdefg")
    'a, b, c, d and 3 more'
    """
    every = list(names)
    more = f" and {len(every) - _MOST_NAMED} more" if len(every) > _MOST_NAMED else ""
    return ", ".join(every[:_MOST_NAMED]) + more
