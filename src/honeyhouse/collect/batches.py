"""The body of a POST as events. One bad event refuses them all, so that a sender can simply send again."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

from honeyhouse.errors import UsageError
from honeyhouse.events import beacon
from honeyhouse.servers import TooLarge

MAX_EVENTS = 1000
_LINE_GAP = re.compile(r"\s+")
_ARRAY_GAP = re.compile(r"[\s,]+")


class _Number(str):
    """A number as it was written, since a float would lose a wide decimal's digits."""


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON number")


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_no_constant)


def _objects(text: str) -> list[tuple[Any, str]]:
    """The items of an array, or the values of JSON lines, each with the text that it was written as.

    >>> _objects('[{"n": 1.50}, {}]')
    [({'n': '1.50'}, '{"n": 1.50}'), ({}, '{}')]
    """
    if text.startswith("["):
        _DECODER.decode(text)  # Refuses a missing comma or bracket, which the loop below would not see.
        gap = _ARRAY_GAP
        at = 1
        stop = len(text) - 1
    else:
        gap = _LINE_GAP
        at = 0
        stop = len(text)
    found: list[tuple[Any, str]] = []
    while True:
        if skipped := gap.match(text, at):
            at = skipped.end()
        if at >= stop:
            return found
        if len(found) == MAX_EVENTS:
            raise TooLarge(f"the batch is over the limit of {MAX_EVENTS:,} events")
        value, end = _DECODER.raw_decode(text, at)
        found.append((value, text[at:end]))
        at = end


def read_batch(body: bytes, convert: Callable[[dict[str, Any], str], bytes]) -> list[bytes]:
    """A body's events. `convert` gets each as an object and as its text, and gives what is logged."""
    try:
        objects = _objects(body.decode("utf-8-sig").strip())
    except ValueError as error:
        raise UsageError(f"the body is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise UsageError("the JSON is nested too deeply") from None
    if not body.strip():
        raise UsageError("the body is empty", remedy="Send a JSON array of objects, or JSON lines.")
    events = []
    for number, (value, written) in enumerate(objects, 1):
        try:
            if not isinstance(value, dict):
                raise UsageError("it is not a JSON object")
            events.append(convert(value, written))
        except UsageError as error:
            raise UsageError(f"event {number}: {error.cause}", remedy="None was stored.") from None
    return events


def as_query(value: dict[str, Any], _: str) -> bytes:
    """A beacon's query string. Its keys are the beacon's parameters, or the columns that they fill."""
    parameters = {column: key for key, column in beacon.COLUMNS.items()}
    pairs = []
    for key, each in value.items():
        if isinstance(each, list | dict):
            raise UsageError(f"{json.dumps(key[:64])} must be text or a number")
        if each is not None:
            pairs.append((parameters.get(key, key), each if isinstance(each, str) else json.dumps(each)))
    # JavaScript that cuts a text short can leave half of a surrogate pair.
    return beacon.checked(urlencode(pairs, quote_via=quote, errors="replace").encode())


def as_json_line(_: dict[str, Any], written: str) -> bytes:
    """An object as it was written, on one line. In JSON a line break can only be layout."""
    return re.sub(r"[\r\n]\s*", " ", written).encode() + b"\n"
