"""Wording that commands, pages and messages share."""


def counted(number: int, noun: str) -> str:
    """A number with its noun: "1 row", or "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
