"""The SQL of a run, cut into statements that keep their comments and their layout.

A statement is sorted by its first words, so that one which Honeyhouse cannot parse still reaches the
task of its table, where `check` can point at it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from sqlglot import exp

from honeyhouse.adopt.days import NOW, UNKNOWN, Day, Days, parts_of_date
from honeyhouse.adopt.folder import Place
from honeyhouse.adopt.steps import HiveCall, Run
from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax

_COMMENT = r"--[^\n]*|/\*(?!\+).*?\*/"
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LEAD = rf"(?:\s|{_COMMENT})*+"
_STATEMENT = re.compile(
    rf"({_LEAD})(set\s[^;]*|(?:{_COMMENT}|{_TEXT}|`[^`]*`|[^;])*+);?", re.DOTALL | re.IGNORECASE
)
_LEXEME = re.compile(rf"({_COMMENT})|{_TEXT}", re.DOTALL)
NAME = r"((?:`[^`]+`|[\w${}:]+)(?:\s*\.\s*(?:`[^`]+`|\w+))?)"
_VARIABLE = re.compile(r"\$\{(?:hivevar:|hiveconf:)?(\w+)\}")
_DAY_NAME = re.compile(r"(?i)(\w*_)?(dt|ds|day|date|yesterday)(_?str)?|(biz|do|etl|run)date")
_SECRET = re.compile(r"(?i)passw|secret|token|access\.?key|credential")
_BEELINE_COMMAND = re.compile(r"(?m)^[ \t]*!(connect|set|quit|q|exit|close|closeall|outputformat)\b.*")
# It gives all that the view is to be, so it stands for the CREATE VIEW.
_ALTER_VIEW = re.compile(rf"(?i)^alter(\s+view\s+{NAME}\s+as\b)")
_NOW_IN_SQL = "date_format(current_timestamp(), 'yyyy-MM-dd HH:mm:ss')"
_INSERT = re.compile(rf"(?i)\binsert\s+(?:overwrite\s+table|into(?:\s+table)?)\s+{NAME}")


class Kind(Enum):
    """What a statement does."""

    # CREATE TABLE with no rows, and ALTER TABLE ... ADD COLUMNS.
    DEFINE = auto()
    DROP = auto()
    # Whatever gives a table rows or takes some away, and CREATE VIEW.
    WRITE = auto()
    LOAD = auto()
    ADD_PARTITION = auto()
    # A macro or a Java function.
    FUNCTION = auto()
    ASK = auto()
    # It changes no rows, as ANALYZE does not.
    PASSIVE = auto()
    OTHER = auto()


# The first pattern that fits decides. Its groups are the tables that are written.
_KINDS = [
    (
        Kind.WRITE,
        rf"create\s+(?:\w+\s+)*?(?:table|view)\s+(?:if\s+not\s+exists\s+)?{NAME}.*?\bas\s*\(?\s*(?:select|with|from)\b",
    ),
    (Kind.DEFINE, rf"create\s+(?:\w+\s+)*?table\s+(?:if\s+not\s+exists\s+)?{NAME}"),
    (Kind.DEFINE, rf"alter\s+table\s+{NAME}\s+add\s+columns"),
    (Kind.DROP, rf"drop\s+(?:table|view)\s+(?:if\s+exists\s+)?{NAME}"),
    (Kind.LOAD, rf"load\s+data\s.*?\binto\s+table\s+{NAME}"),
    (Kind.ADD_PARTITION, rf"alter\s+table\s+{NAME}\s+add\s+(?:if\s+not\s+exists\s+)?partition"),
    (Kind.ADD_PARTITION, rf"msck\s+(?:repair\s+)?table\s+{NAME}"),
    (Kind.WRITE, rf"alter\s+table\s+{NAME}\s+rename\s+to\s+{NAME}"),
    (Kind.WRITE, rf"alter\s+table\s+{NAME}\s+drop\s"),
    (Kind.WRITE, rf"(?:truncate(?:\s+table)?|update|delete\s+from|merge\s+into)\s+{NAME}"),
    (Kind.FUNCTION, r"create\s+(?:or\s+replace\s+)?(?:temporary\s+)?(?:function|macro)\s"),
    (Kind.PASSIVE, r"(?:analyze|show|desc|describe|explain|reset|reload|refresh|exit|quit|grant|list)\b"),
    (Kind.PASSIVE, r"(?:create|alter|drop)\s+(?:database|schema|function|temporary)\s"),
    (Kind.PASSIVE, r"alter\s+table\s.*\b(?:tblproperties|concatenate|fileformat)\b"),
    (Kind.ASK, r"(?!.*\binsert\b)[(\s]*(?:select|with|from)\b"),
]


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement, with the script's variables filled in.

    `lead` is the comments and the settings before `text`. `code` is the text without its comments,
    on a sample day. `database` is what USE last said.
    """

    kind: Kind
    lead: str
    text: str
    code: str
    place: Place
    database: str
    writes: tuple[str, ...]
    reads: frozenset[str]
    call: HiveCall = field(repr=False)
    run: Run = field(repr=False)

    @property
    def key(self) -> str:
        """The same for statements that differ only in comments, layout and letter case."""
        return "".join([*self.writes, *without_comments(self.text).lower().split()])

    @property
    def files(self) -> list[str]:
        """The files that have a part in it."""
        return list(dict.fromkeys([self.place.file, self.run.file, *self.call.callers]))

    def begins(self, pattern: str) -> bool:
        """Whether its code begins so, in any letter case."""
        return re.match(pattern, self.code, re.IGNORECASE | re.DOTALL) is not None


def without_comments(sql: str) -> str:
    """The SQL with spaces for its comments, so that all else stays where it was."""
    return _LEXEME.sub(lambda found: re.sub(r".", " ", found[0]) if found[1] else found[0], sql)


def only_words(sql: str) -> str:
    """The SQL with spaces for its comments and for what is between quotes."""
    return _LEXEME.sub(lambda found: re.sub(r".", " ", found[0]), sql)


def full_name(written: str, database: str) -> str:
    """A table's name as Honeyhouse has it."""
    name = re.sub(r"[`\s]", "", written).lower()
    return (f"{database}.{name}" if database and "." not in name else name).removeprefix("default.")


@lru_cache(maxsize=4096)
def parsed(code: str) -> syntax.Syntax | None:
    """A statement's syntax, if it can be parsed."""
    with suppress(SqlError):
        return next(iter(syntax.parse(re.sub(r"\$\{[^}]*\}", "unknown", code))), None)
    return None


class StatementReader:
    """Cuts up the SQL of one call, and follows its SET and USE.

    `guesses` are for the variables of a file that no script runs. One that is named like a day gets `day`.
    """

    def __init__(self, call: HiveCall, run: Run, days: Days, guesses: Mapping[str, str], day: str) -> None:
        self._call = call
        self._run = run
        self._days = days
        self._guesses = guesses
        self._day = day
        self._variables = dict(call.variables)
        self._date_parts = parts_of_date(_VARIABLE.findall(call.sql))
        self._database = _database(call.database)

    def statements(self) -> Iterator[Statement]:
        """All but SET and USE."""
        lead = ""
        for comments, written in _STATEMENT.findall(_BEELINE_COMMAND.sub(_as_sql, self._call.sql)):
            text = _with_plain_comments(self._filled(written.rstrip()))
            text = self._with_clock(_ALTER_VIEW.sub(r"create\1", text))
            lead += _with_plain_comments(self._filled(comments))
            code = self._days.sample(without_comments(text)).strip()
            if use := re.fullmatch(r"(?i)use\s+(\S+)", code):
                self._database = _database(use[1])
            elif re.match(r"(?i)set\b|add\s+(jar|file|archive)", code):
                lead += self._setting(text)
            elif code:
                kind, writes = _sort(code)
                names = tuple(dict.fromkeys(full_name(name, self._database) for name in writes))
                reads = frozenset(_reads(code, self._database) if kind is not Kind.DROP else ())
                place = self._place(written.rstrip())
                yield Statement(
                    kind, lead, text, code, place, self._database, names, reads, self._call, self._run
                )
                lead = ""

    def _setting(self, text: str) -> str:
        """What a task keeps of a SET: no variable, no secret, and nothing that only the server knows."""
        if variable := re.fullmatch(r"(?is)set\s+(?:hivevar:|hiveconf:)?(\w+)\s*=(.*)", text):
            self._variables[variable[1]] = variable[2].strip()
            return ""
        is_kept = text[:3].lower() == "set" and not re.search(rf"{UNKNOWN}|\$\{{", text)
        return f"{text};" if is_kept and not _SECRET.search(text) else ""

    def _filled(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1] in self._variables:
                return self._variables[found[1]]
            if self._call.callers:
                return found[0]
            if found[1] in self._date_parts:
                return self._days.spell(Day(), self._date_parts[found[1]])
            return self._day if _DAY_NAME.fullmatch(found[1]) else self._guesses.get(found[1], found[0])

        text = _VARIABLE.sub(value, text)
        # A file that no script runs may have been copied out of one.
        return text if self._call.callers else re.sub(r"\$([A-Za-z]\w*)", value, text)

    def _with_clock(self, text: str) -> str:
        """Scripts stamp rows with the time at which they were made, which SQL can tell itself."""
        for mark in set(re.findall(UNKNOWN, text)):
            if self._days.unknowns_in(mark)[0][1] == NOW:
                text = re.sub(rf"""(['"]){mark}\1""", _NOW_IN_SQL, text)
        return text

    def _place(self, written: str) -> Place:
        """The line of the string or the file that first had a statement, or at least its start."""
        for part in (written, written[:80], written[:25]):
            for text, place in self._run.texts:
                if (at := text.find(part)) >= 0:
                    return Place(place.file, place.line + text.count("\n", 0, at))
        return self._call.place


def _database(written: str) -> str:
    name = full_name(written, "")
    return "" if name == "default" else name


def _as_sql(command: re.Match[str]) -> str:
    """Of Beeline's own commands, only the database in a !connect matters. The rest of that is a login."""
    url = re.match(r"\s*!connect\s+jdbc:hive2://[^/\s]*/(\w+)", command[0])
    return f"USE {url[1]};" if url else ""


def _with_plain_comments(sql: str) -> str:
    """The shell expands what is in a SQL comment too, where an unknown value does no harm."""
    return _LEXEME.sub(lambda found: re.sub(UNKNOWN, "...", found[0]) if found[1] else found[0], sql)


def _sort(code: str) -> tuple[Kind, list[str]]:
    words = only_words(code)
    for kind, pattern in _KINDS:
        if found := re.match(pattern, words, re.IGNORECASE | re.DOTALL):
            return kind, list(found.groups())
    inserted = _INSERT.findall(words)
    return (Kind.WRITE if inserted else Kind.OTHER), inserted


def _reads(code: str, database: str) -> Iterator[str]:
    """The tables after FROM, JOIN or LIKE."""
    tree = parsed(code)
    if tree is None or isinstance(tree, exp.Command):
        words = only_words(code)
        ctes = {name.lower() for name in re.findall(r"(?i)(\w+)\s+as\s*\(", words)}
        names = [
            name for name in re.findall(rf"(?i)\b(?:from|join)\s+{NAME}", words) if name.lower() not in ctes
        ]
    else:
        holders = (exp.From, exp.Join, exp.LikeProperty, exp.MultitableInserts)
        names = [
            syntax.table_name(table) for table in syntax.tables_in(tree) if isinstance(table.parent, holders)
        ]
    return (full_name(name, database) for name in names)
