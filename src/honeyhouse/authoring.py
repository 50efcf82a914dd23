"""The decorators with which a project's Python files define tasks and functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

# The attributes under which a decorated function carries what it was declared with.
TASK = "__honeyhouse_task__"
FUNCTION = "__honeyhouse_function__"


def task(
    *, inputs: Mapping[str, str], columns: Mapping[str, str | tuple[str, str]], **header: Any
) -> Callable[[F], F]:
    """Make the file `sql/FOLDER/NAME.py` a task that writes the table NAME.

    Each of `inputs` is a HiveQL query, whose rows the function gets as a `pyarrow.Table` under that
    name. It may also take `var`, `ds` and `hr`. It returns a `pyarrow.Table` with `columns`, which
    maps each name to a Hive type, or to a type and a description.
    Other keywords are those of a SQL task's header.
    """

    types = {}
    descriptions = {}
    for name, declared in columns.items():
        if isinstance(declared, str):
            types[name] = declared
        else:
            types[name], descriptions[name] = declared
    if descriptions:
        header["columns"] = descriptions

    def declare(function: F) -> F:
        setattr(function, TASK, (dict(inputs), types, header))
        return function

    return declare


@overload
def function(body: F, /) -> F: ...
@overload
def function(
    *, returns: str | None = None, tables: Sequence[str] | Mapping[str, Callable[[Any], Any]] = ()
) -> Callable[[F], F]: ...
def function(
    body: Any = None,
    /,
    *,
    returns: str | None = None,
    tables: Sequence[str] | Mapping[str, Callable[[Any], Any]] = (),
) -> Any:
    """Let HiveQL call a function of a file in `macros/`.

    Types come from its annotations; `returns` is a Hive type, where those cannot say it. A parameter
    in `tables` takes a table's name in SQL, and here its rows as a `pyarrow.Table`, or whatever the
    callable that it maps to makes of them, once for all calls. One that returns an `Iterator` is a
    table function, for LATERAL VIEW, and then `returns` is the type of one row.
    """

    def declare(function: F) -> F:
        names = [tables] if isinstance(tables, str) else tables
        converters = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names)
        setattr(function, FUNCTION, (returns, converters))
        return function

    return declare(body) if body else declare
