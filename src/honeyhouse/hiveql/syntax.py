"""Parsing, by sqlglot, with every function call left exactly as it was written."""

from __future__ import annotations

import difflib
import hashlib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.hive import Hive
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.parsers.hive import HiveParser
from sqlglot.tokenizer_core import Token, TokenType

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import types
from honeyhouse.hiveql.nesting import MAX_BRACKETS, recursive, too_deep
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.types import Type

MAX_SQL_CHARACTERS = 2_000_000
INTERVAL_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
Syntax = exp.Expr

_DIALECT = Hive()
_TYPE_NAMES = {"text": "string", "varbinary": "binary"}
_LONGEST = {"char": 255, "varchar": 65535}
_KEYWORDS = (
    "SELECT DISTINCT FROM WHERE GROUP HAVING ORDER LIMIT UNION JOIN LEFT RIGHT INNER OUTER LATERAL VIEW"
    " BETWEEN LIKE RLIKE CASE WHEN THEN ELSE OVER PARTITION WITH INSERT OVERWRITE TABLE CREATE"
)


class _LiteralParser(HiveParser):
    """sqlglot's own functions are translations, which lose Hive's meaning. This has none."""

    FUNCTIONS = {}  # noqa: RUF012
    ARRAY_CONSTRUCTORS = {}  # noqa: RUF012
    FUNCTION_PARSERS = {
        name: HiveParser.FUNCTION_PARSERS[name] for name in ("CAST", "EXTRACT", "SUBSTRING", "TRIM")
    } | {"FLOOR": lambda self: self._parse_ceil_floor(exp.Floor)}
    NO_PAREN_FUNCTION_PARSERS = {  # noqa: RUF012
        name: HiveParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("CASE", "TRANSFORM")
    }

    def _parse_bitwise(self) -> Syntax | None:
        # sqlglot gives |, &, || and ^ one precedence. In Hive they rise in that order, and ^ is above *.
        return self._chain(TokenType.PIPE, exp.BitwiseOr, self._parse_conjoined_bits)

    def _parse_conjoined_bits(self) -> Syntax | None:
        return self._chain(TokenType.AMP, exp.BitwiseAnd, self._parse_concatenation)

    def _parse_concatenation(self) -> Syntax | None:
        return self._chain(TokenType.DPIPE, exp.DPipe, self._parse_term)

    def _parse_factor_operand(self) -> Syntax | None:
        # Hive lets the word INTERVAL be left out: ts + 1 day.
        if (
            self._prev.token_type in (TokenType.PLUS, TokenType.DASH)
            and self._curr.token_type in (TokenType.NUMBER, TokenType.STRING)
            and self._next.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
            and self._next.text.upper().removesuffix("S") in INTERVAL_UNITS
        ):
            return self._parse_interval_span(self._parse_primary())  # type: ignore[arg-type]
        return self._chain(TokenType.CARET, exp.BitwiseXor, self._parse_unary)

    def _chain(self, token: TokenType, kind: type[Syntax], operand: Callable[[], Any]) -> Syntax | None:
        this: Syntax | None = operand()
        while self._match(token):
            this = self.expression(kind(this=this, expression=operand()))
        return this

    def _parse_joins(self, alias_tokens: Any = None) -> Iterator[Any]:
        # sqlglot keeps joins and lateral views in two lists, which loses the order that they are written in.
        return iter(lambda: self._parse_join(alias_tokens=alias_tokens) or self._parse_lateral(), None)

    def _append_table_join(self, relation: Syntax, join: exp.Join) -> Syntax:
        relation.append("joins", join)
        return relation

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        # In `JOIN b LATERAL VIEW ... ON ...`, the lateral views belong to b, and come before the join.
        join = super()._parse_join(*args, **kwargs)
        inner = join.this.args.get("joins") if join and join.this else None
        if join and inner and all(isinstance(each, exp.Lateral) for each in inner):
            join.set("laterals", join.this.args.pop("joins"))
        return join

    def _parse_query_modifiers(self, this: Any) -> Any:
        # In `FROM a JOIN b ... SELECT`, sqlglot leaves the joins on the table a.
        clause = this.args.get("from_") if isinstance(this, exp.Select) else None
        if clause and clause.this.args.get("joins"):
            this.set("joins", clause.this.args.pop("joins"))
            this.meta["from_first"] = True
        return super()._parse_query_modifiers(this)

    def _parse_partition(self) -> exp.Partition | None:
        # INSERT OVERWRITE TABLE t PARTITION (...) IF NOT EXISTS SELECT ...
        partition = super()._parse_partition()
        if partition and self._match_text_seq("IF", "NOT", "EXISTS"):
            partition.meta["if_absent"] = True
        return partition

    def _warn_unsupported(self) -> None:
        """sqlglot logs each statement that it cannot parse. Here those are refused by name."""

    def _parse_types(self, *args: Any, **kwargs: Any) -> Syntax | None:
        # HiveParser drops a varchar's length as Spark does. Hive cuts the text to it.
        return Parser._parse_types(self, *args, **kwargs)

    def _parse_csv(self, parse_method: Any, sep: TokenType = TokenType.COMMA) -> list[Any]:
        # sqlglot passes over a stray comma, which Hive refuses.
        items = super()._parse_csv(parse_method, sep)
        if self._prev.token_type == sep == TokenType.COMMA and items:
            self.raise_error("Expected something after the comma")
        return items


@recursive
def parse(sql: str) -> list[Syntax]:
    """The statements of a text."""
    try:
        statements = _LiteralParser(dialect=_DIALECT).parse(tokenize(sql), sql)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        raise _syntax_error(sql, error.errors[0] if error.errors else {}) from None
    return [each for each in statements if each and not isinstance(each, exp.Semicolon)]


def _syntax_error(sql: str, detail: dict[str, Any]) -> SqlError:
    near = detail.get("highlight") or "the end"
    line = detail.get("line")
    tokens = tokenize(sql)
    at = next((n for n, t in enumerate(tokens) if (t.line, t.col) == (line, detail.get("col"))), 0)
    # A misspelt keyword reads as a name or an alias, so the parser stops a word or two after it.
    for token in reversed(tokens[max(at - 2, 0) : at + 1]):
        word = token.text.upper()
        close = difflib.get_close_matches(word, _KEYWORDS.split(), n=1, cutoff=0.75)
        if token.token_type == TokenType.VAR and close and close != [word]:
            remedy = f'Did you mean "{close[0]}"?'
            return SqlError(f'syntax error near "{token.text}"', line=token.line, remedy=remedy)
    description = detail.get("description") or ""
    if expected := re.match(r"Expect(?:ed|ing) (.*?)(?: but got.*)?$", description, re.DOTALL):
        remedy = f"Expected {expected[1].rstrip('.')}."
    elif description.startswith("Required keyword"):
        remedy = "A value or a name is missing there."
    else:
        remedy = "Look for a missing comma, operator or bracket just before it."
    return SqlError(f'syntax error near "{near}"', line=line, remedy=remedy)


def fingerprint(sql: str, slots: Slots) -> str:
    """A hash of what the SQL says, whatever its comments, layout and letter case."""
    words = []
    for token in tokenize(sql):
        if token.token_type != TokenType.SEMICOLON:
            is_text = token.token_type == TokenType.STRING
            words.append((is_text, slots.split(token.text if is_text else token.text.lower())))
    return hashlib.sha256(repr(words).encode()).hexdigest()


def check_length(characters: int) -> None:
    """Refuse SQL that is too long, before time is spent on it."""
    if characters > MAX_SQL_CHARACTERS:
        raise SqlError(f"the SQL is longer than the limit of {MAX_SQL_CHARACTERS:,} characters")


@lru_cache(maxsize=1)
def tokenize(sql: str) -> list[Token]:
    """The SQL's tokens. Refuses what is too long or too deep, or has a quote that is never closed."""
    check_length(len(sql))
    tokenizer = _DIALECT.tokenizer()
    try:
        tokens = tokenizer.tokenize(sql)
    except TokenError:
        after = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(sql) - len(sql[after:].lstrip())
        raise SqlError("a quote or a comment is never closed", line=sql.count("\n", 0, start) + 1) from None
    depth = 0
    for token in tokens:
        if token.token_type is TokenType.L_PAREN:
            depth += 1
        elif token.token_type is TokenType.R_PAREN:
            depth -= 1
        if depth > MAX_BRACKETS:
            raise too_deep(token.line)
    return tokens


def line_of(syntax: Syntax) -> int | None:
    """The first line that anything within the node, or else around it, is known to be on."""
    node: Syntax | None = syntax
    while node is not None:
        for each in node.dfs():
            if line := each.meta.get("line"):
                return int(line)
        node = node.parent
    return None


def refuse(syntax: Syntax, what: str | None = None) -> SqlError:
    """The error for syntax that is not supported. By default it is named after the node's class."""
    name = what or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(syntax).__name__).upper()
    return SqlError(f"{name} is not supported", line=line_of(syntax))


def only(syntax: Syntax, *known: str) -> None:
    """Refuse any clause of a node that the caller does not handle, lest it be ignored."""
    for key, value in syntax.args.items():
        if value and key not in known:
            clause = value[0] if isinstance(value, list) else value
            if isinstance(clause, Syntax):
                raise refuse(clause, None if clause.key != "identifier" else key.upper())
            raise refuse(syntax, key.upper().replace("_", " ").strip())


def check_plain_table(table: exp.Table) -> None:
    """Refuse a table or a view in FROM that has more to it than a name and an alias."""
    only(table, "this", "db", "alias")
    if table.alias_column_names:
        raise refuse(table, "renaming a table's columns in FROM")


def table_name(table: exp.Table) -> str:
    """A table's name in lower case, as `table` or `database.table`."""
    return ".".join(part.name.lower() for part in table.parts)


def tables_in(statement: Syntax) -> Iterator[exp.Table]:
    """Every use of a table in the statement, less those of a name that a CTE in scope has."""
    return (table for table in statement.find_all(exp.Table) if not _is_cte(table, table_name(table)))


def _is_cte(node: Syntax, name: str) -> bool:
    while parent := node.parent:
        if isinstance(parent, exp.With):
            ctes = parent.expressions[: node.index]
        else:
            clause = parent.args.get("with_")
            ctes = clause.expressions if clause and clause is not node else []
        if any(cte.alias.lower() == name for cte in ctes):
            return True
        node = parent
    return False


def to_type(syntax: exp.DataType) -> Type:
    """The Hive type that a parsed type names. Refuses one that is unknown or out of range."""
    name = str(getattr(syntax.this, "value", syntax.this)).lower()
    name = _TYPE_NAMES.get(name, name)
    parts = syntax.expressions
    if name in types.SIMPLE and not parts:
        return types.SIMPLE[name]
    if name == "decimal":
        if len(parts) > 2 or not all(part.name.isdecimal() for part in parts):
            raise SqlError("a decimal is written with its digits and scale, as in decimal(10,2)")
        precision = int(parts[0].name) if parts else 10
        scale = int(parts[1].name) if len(parts) > 1 else 0
        if not (1 <= precision <= types.MAX_PRECISION and scale <= precision):
            raise SqlError(f"decimal({precision},{scale}) is out of range: a decimal has up to 38 digits")
        return types.decimal(precision, scale)
    if name in _LONGEST and parts:
        if not (parts[0].name.isdigit() and 1 <= int(parts[0].name) <= _LONGEST[name]):
            raise SqlError(f"the length of a {name} is from 1 to {_LONGEST[name]}")
        return Type(name, int(parts[0].name))
    if (name, len(parts)) in (("array", 1), ("map", 2)):
        return Type(name, items=tuple(map(to_type, parts)))
    if name == "struct" and parts and all(isinstance(part, exp.ColumnDef) for part in parts):
        return types.struct((part.name.lower(), to_type(part.args["kind"])) for part in parts)
    raise _unknown_type(name)


@lru_cache(maxsize=1024)
@recursive
def parse_type(text: str) -> Type:
    """A type as Hive's DDL spells it."""
    if simple := types.SIMPLE.get(text.lower()):
        return simple
    try:
        [found] = _LiteralParser(dialect=_DIALECT).parse_into(exp.DataType, tokenize(text), text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        raise _unknown_type(text) from None
    if not isinstance(found, exp.DataType):
        raise _unknown_type(text)
    return to_type(found)


def _unknown_type(name: str) -> SqlError:
    known = [*types.SIMPLE, "decimal(p,s)", "varchar(n)", "char(n)", "array<t>", "map<k,v>", "struct<name:t>"]
    return SqlError(f'the type "{name}" is not supported', remedy=suggest(name, known))
