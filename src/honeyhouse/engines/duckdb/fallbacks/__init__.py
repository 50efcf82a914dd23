"""Python functions for what DuckDB's SQL cannot say as Hive does.

A rewrite calls one as `py_NAME(...)`, mostly for the odd rows that its fast form cannot take.
Each is given to DuckDB only when a query first needs it.
"""

from __future__ import annotations

import inspect
import re
import threading
from collections.abc import Callable
from typing import Any

import duckdb

from honeyhouse.engines.duckdb.fallbacks import codes, documents, formats, numbers, patterns, text, times
from honeyhouse.errors import HoneyhouseError

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: function
    for module in (codes, documents, formats, numbers, patterns, text, times)
    for name, function in vars(module).items()
    if name.startswith("py_")
}
_TYPES = {"str": "VARCHAR", "int": "BIGINT", "float": "DOUBLE", "bool": "BOOLEAN", "bytes": "BLOB"}
_CALL = re.compile(r"\b(py_\w+)\(")


def called_in(template: str) -> set[str]:
    """The fallbacks that a template's SQL calls."""
    return _FUNCTIONS.keys() & _CALL.findall(template)


class Installer:
    """Gives functions to one database, each once."""

    def __init__(self) -> None:
        self._installed: set[str] = set()
        self._lock = threading.Lock()

    def install(self, database: duckdb.DuckDBPyConnection, names: set[str]) -> None:
        """Register the named fallbacks that the database lacks. Their annotations give the SQL types."""
        with self._lock:
            for name in names - self._installed:
                *parameters, result = map(_sql_type, _FUNCTIONS[name].__annotations__.values())
                function = _strict(name, len(parameters))
                database.create_function(name, function, parameters, result, null_handling="special")  # type: ignore[call-overload]
                self._installed.add(name)


def _sql_type(annotation: str) -> Any:
    name = annotation.replace(" | None", "")
    item = name.removeprefix("list[").removesuffix("]")
    return duckdb.sqltype(_TYPES[item] if item == name else f"{_TYPES[item]}[]")


def _strict(name: str, count: int) -> Callable[..., Any]:
    """The function, giving NULL for any NULL argument."""
    function = _FUNCTIONS[name]

    def call(*args: Any) -> Any:
        try:
            return None if None in args else function(*args)
        except HoneyhouseError:
            raise
        except (ValueError, ArithmeticError, LookupError, RecursionError) as error:
            shown = ", ".join(repr(arg)[:60] for arg in args)
            raise HoneyhouseError(f'"{name.removeprefix("py_")}" cannot take ({shown})') from error

    kind = inspect.Parameter.POSITIONAL_ONLY
    call.__signature__ = inspect.Signature([inspect.Parameter(f"a{n}", kind) for n in range(count)])  # type: ignore[attr-defined]
    return call
