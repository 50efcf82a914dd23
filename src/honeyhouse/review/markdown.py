"""A plan as GitHub's Markdown, for a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from honeyhouse.review.outlook import Outlook, TableChange

# GitHub refuses a comment of over 65,536 characters.
_MOST_ROWS = 100
_MOST_ITEMS = 20
_MOST_NAMES = 10
_LONGEST_SENTENCE = 500


def as_markdown(outlook: Outlook) -> str:
    """What needs attention comes before the table."""
    parts = ["### Honeyhouse plan", outlook.summary]
    parts += _section("Cannot run", map(str, outlook.errors))
    parts += _section("Breaks", map(str, outlook.breaks))
    if outlook.changes:
        header = [
            "| table | reason | partitions | columns | used by | seconds |",
            "|---|---|--:|---|---|--:|",
        ]
        parts.append("\n".join([*header, *map(_row, outlook.changes[:_MOST_ROWS])]))
    if len(outlook.changes) > _MOST_ROWS:
        parts.append(f"{len(outlook.changes) - _MOST_ROWS:,} more tables are left out.")
    parts += _section("Frozen history that will not follow", outlook.frozen)
    parts += _section("Notes", outlook.notes)
    return "\n\n".join(parts) + "\n"


def _row(change: TableChange) -> str:
    kinds = {
        "adds": change.columns_added,
        "removes": change.columns_removed,
        "retypes": change.columns_retyped,
    }
    cells = [
        _code(change.table),
        _text(change.reason),
        f"{change.partitions:,}",
        "; ".join(f"{verb} {_names(names)}" for verb, names in kinds.items() if names),
        _names(change.used_by),
        "" if change.seconds is None else f"{change.seconds:,.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def _section(title: str, sentences: Iterable[str]) -> list[str]:
    items = [f"- {_sentence(each[:_LONGEST_SENTENCE])}" for each in sentences]
    if len(items) > _MOST_ITEMS:
        items[_MOST_ITEMS:] = [f"- and {len(items) - _MOST_ITEMS:,} more"]
    return [f"**{title}**", "\n".join(items)] if items else []


def _names(names: list[str]) -> str:
    shown = ", ".join(map(_code, names[:_MOST_NAMES]))
    return f"{shown} and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else shown


def _sentence(message: str) -> str:
    """A message in which only what stands in backticks is markup."""
    pieces = re.split(r"`([^`]+)`", " ".join(message.split()))
    return "".join(f"`{piece}`" if at % 2 else _text(piece) for at, piece in enumerate(pieces))


def _text(text: str) -> str:
    # Within a word, _ is no markup. An @ would notify whoever has the name after it.
    escaped = re.sub(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return escaped.replace("@", "@&#8203;")


def _code(name: str) -> str:
    """A name in a table's cell."""
    name = " ".join(name.split())
    return _text(name) if "`" in name else "`" + name.replace("|", "\\|") + "`"
