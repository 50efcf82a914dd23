"""The options in a storage's URL."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl

from honeyhouse.errors import ProjectError, suggest


def read_options(query: str, known: Collection[str]) -> dict[str, str]:
    """The options after a URL's `?`, by name. A misspelt one is refused."""
    options = dict(parse_qsl(query))
    for name in options:
        if name not in known:
            raise ProjectError(f'the storage has no option "{name}"', remedy=suggest(name, known))
    return options


def is_on(options: Mapping[str, str], name: str) -> bool:
    """Whether an option is given as true."""
    value = options.get(name, "false").lower()
    if value not in ("true", "false"):
        raise ProjectError(f'the storage\'s option {name} is "{value}"', remedy="Write true or false.")
    return value == "true"
