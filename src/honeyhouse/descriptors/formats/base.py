"""What an entry in the table of formats provides, and the parts that entries share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError, suggest

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version


@dataclass(frozen=True)
class Extraction:
    """A record, taken apart. All but `fields` is HiveQL.

    `texts` has the text of each of the `fields`. `fits` is the condition that the record has the format,
    and `misfit` the reason if it has not, ranked by one of the functions in `misses`.
    """

    fields: tuple[Field, ...]
    texts: list[str]
    fits: str
    misfit: str


@dataclass(frozen=True)
class SerDe:
    """How Hive reads a format's files in place: a SerDe's class and properties, and its table's columns.

    `cells` are the columns that hold the version's fields. Without any, the view parses the column `line`.
    """

    name: str
    properties: dict[str, str]
    columns: list[str]
    cells: list[str] = field(default_factory=list)
    where: str = "trim(line) <> ''"

    @staticmethod
    def of_lines(pattern: str = "(?s:.*)", groups: Sequence[str] = ()) -> SerDe:
        """Whole lines that match a pattern, with a column for each of its groups too."""
        columns = ["line"]
        for position, group in enumerate(groups, 1):
            name = re.sub(r"\W", "_", group.lower())
            columns.append(f"{name}_{position}" if name in columns else name)
        # A plain text table would cut each line at its first \x01.
        return SerDe("RegexSerDe", {"input.regex": f"({pattern})"}, columns)


@dataclass(frozen=True)
class Recognition:
    """What a format finds in a file of its own kind. `infer` guesses each field's type from its values.

    `about` is a sentence for the draft's comment. `sample` is one record, with any header before it.
    """

    about: str
    values: dict[str, list[Any]]
    sample: str


class RecordFormat(ABC):
    """How one `type` of version reads a record.

    A format whose lines stand alone needs only `extract`. One whose fields are between separators, and
    may be named by a header, starts from `delimited.CustomFormat`.
    """

    # A key of `Version` that this type needs, and that no other type takes.
    required_key: str | None = None
    # Whether `ref` must list the fields. Otherwise `extract` can name them itself.
    needs_fields = True
    # Whether values are JSON: arrays and maps are read as such, and their nesting is limited.
    is_json = False
    # Whether records are fetched from a database, and not delivered as files.
    is_pulled = False
    # Whether the reader works out, for each file, a `Fit` that says where the fields are.
    is_delimited = False
    # A pattern for how its lines begin, by which `infer` can give it a place beside records that span lines.
    line_start = ""
    # The rest are for delimited formats.
    default_separator = "\t"
    # Separators that a file may have in place of the declared one.
    other_separators: tuple[str, ...] = ()
    # Whether values follow CSV's rules for quotes.
    is_quoted = False
    # Whether a header is used where the version does not say.
    looks_for_header = False
    # What a header line begins with, in formats where one may come again further down a file.
    header_marks: tuple[str, ...] = ()
    # A line that begins with this pattern is a comment, even if it has as many fields as a record.
    directive = r"#[A-Za-z][\w-]*: "
    # The type that a file has after a spreadsheet has saved it.
    resaved_as: str | None = None

    @abstractmethod
    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        """The HiveQL that takes a record apart. `line` is the name of its text in `layers`."""

    def has_comments(self, version: Version) -> bool:
        """Whether a line that begins with # is a comment, and not a record."""
        return True

    def split(self, line: str, separator: str) -> list[str]:
        """The values of one of a delimited file's first lines, from which its layout is worked out."""
        return line.split(separator)

    def marked_names(self, line: str) -> list[str] | None:
        """The names in a header that begins with one of `header_marks`. None for any other line."""
        for mark in self.header_marks:
            if line.startswith(mark):
                return line.removeprefix(mark).split()
        return None

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        """How Hive reads the files in place. Whole lines will do for any format that has no header."""
        return SerDe.of_lines()

    def recognise(self, lines: Sequence[str]) -> Recognition | None:
        """For `infer`: the fields of a file's lines, if they are unmistakably of this format."""
        return None


def by_name_or_position(
    fields: tuple[Field, ...], known: list[str], ordered: list[str], lacks: str
) -> list[str]:
    """The group or variable that each field reads: that of its name or, if all are listed, of its place."""
    found = []
    for each in fields:
        wanted = [name.lstrip("$") for name in (*each.aliases, str(each.name))]
        if matching := [name for name in wanted if name in known]:
            found.append(matching[0])
        elif len(fields) == len(ordered) and not any(other.aliases for other in fields):
            return ordered
        else:
            remedy = suggest(wanted[0], [name for name in known if " " not in name])
            raise ProjectError(
                f'{lacks} "{wanted[0]}"', remedy=remedy or f"List {len(ordered)} fields, in order."
            )
    return found
