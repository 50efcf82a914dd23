"""What a job's SQL may be: one query, with nothing in it expanded."""

from __future__ import annotations

import difflib
import re
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.querying import inspecting

MOST_CHARACTERS = 200_000
MOST_NESTING = 30
_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.VALUES, TokenType.L_PAREN)
_FIRST_WORDS = ("SELECT", "WITH", "SHOW", "DESCRIBE", "EXPLAIN")
_DEPTHS = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_UNFILLED = re.compile(r"\{\{[^{}]*\}\}|\$\{[\w:.]+\}")
_READ_ONLY = "A job is one query, which only reads."


def screen(sql: str) -> None:
    """Refuse what can be told without parsing, which may take any time, and so is left to a worker."""
    if len(sql) > MOST_CHARACTERS:
        raise SqlError(f"the SQL is longer than the limit of {MOST_CHARACTERS:,} characters")
    if (inner := inspecting.explained(sql)) is not None:
        sql = inner
    elif inspecting.is_inspection(sql):
        return
    tokens = syntax.tokenize(sql)
    depth = 0
    is_after_where = False
    if not tokens:
        raise SqlError("there is no SQL")
    if tokens[0].token_type not in _STARTS:
        word = tokens[0].text[:40]
        # A keyword such as DELETE is no slip of the pen.
        close = difflib.get_close_matches(word.upper(), _FIRST_WORDS, n=1, cutoff=0.7)
        is_misspelt = close and tokens[0].token_type == TokenType.VAR
        remedy = f'Did you mean "{close[0]}"?' if is_misspelt else _READ_ONLY
        raise SqlError(f'a job cannot begin with "{word}"', remedy=remedy)
    for before, token in pairwise(tokens):
        if before.token_type == TokenType.SEMICOLON and token.token_type != TokenType.SEMICOLON:
            raise SqlError("there is a second statement", line=token.line, remedy=_READ_ONLY)
        # A task's `WHERE ds = '{{ ds }}'`, if it were pasted here, would quietly match nothing.
        if token.token_type == TokenType.WHERE:
            is_after_where = True
        if token.token_type == TokenType.L_BRACE or (is_after_where and _UNFILLED.fullmatch(token.text)):
            remedy = "Send the value itself, or use a template's :parameter."
            raise SqlError("a job has no Jinja and no ${variables}", line=token.line, remedy=remedy)
        depth += _DEPTHS.get(before.token_type, 0)
        if depth > MOST_NESTING:
            raise SqlError(
                f"the SQL is nested deeper than the limit of {MOST_NESTING} brackets", line=token.line
            )


def parse_query(sql: str) -> Syntax:
    """Parse a job's SQL, which must be one query.

    Binding then refuses whatever it does not know, such as files, TRANSFORM and Java.
    """
    screen(sql)
    if inspecting.is_inspection(sql):
        raise SqlError("this is not a SELECT", remedy=_READ_ONLY)
    [query] = syntax.parse(sql)
    if not isinstance(query, exp.Query | exp.Values):
        raise SqlError("this is not a SELECT", remedy=_READ_ONLY)
    return query
