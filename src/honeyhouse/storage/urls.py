"""The options in a storage's URL."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping
from functools import cache
from urllib.parse import parse_qsl

from honeyhouse.errors import ProjectError, suggest

log = logging.getLogger(__name__)


def read_options(query: str, known: Collection[str]) -> dict[str, str]:
    """The options after a URL's `?`, by name. An unknown one gets a warning, and has no effect."""
    options = dict(parse_qsl(query))
    for name in options:
        if name not in known:
            _warn_once(f'The storage has no option "{name}". {suggest(name, known)}')
    return options


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def is_on(options: Mapping[str, str], name: str) -> bool:
    """Whether an option is given as true."""
    value = options.get(name, "false").lower()
    if value not in ("true", "false"):
        raise ProjectError(f'the storage\'s option {name} is "{value}"', remedy="Write true or false.")
    return value == "true"
