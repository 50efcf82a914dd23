"""The folder `macros/`: SQL macros and Python functions that every query may call."""

from __future__ import annotations

import datetime
import inspect
import typing
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from honeyhouse import authoring, config
from honeyhouse.errors import HoneyhouseError, ProjectError
from honeyhouse.hiveql import functions, syntax, template, types
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import Column
from honeyhouse.hiveql.tree import Literal
from honeyhouse.project import modules
from honeyhouse.project.files import files_in
from honeyhouse.scripts.library import Library, Macro, PythonFunction
from honeyhouse.scripts.statements import CreateMacro, read_statements

_TYPES = {
    str: types.STRING,
    int: types.BIGINT,
    float: types.DOUBLE,
    bool: types.BOOLEAN,
    bytes: types.BINARY,
    datetime.date: types.DATE,
    datetime.datetime: types.TIMESTAMP,
}


def read_macros(
    root: Path, variables: dict[str, Any], *, python: bool = True
) -> tuple[Library, dict[str, HoneyhouseError]]:
    """A library of the functions, and the error of each file that has one.

    Without `python`, no Python file is run, and no macro is tried: it might call one.
    """
    library = Library()
    errors = {}
    places: dict[str, tuple[str, int | None]] = {}
    endings = [".sql", ".hql"]
    if python:
        endings.append(".py")
    for path in files_in(root / "macros", *endings):
        file = path.relative_to(root).as_posix()
        try:
            found = _python(root, file) if path.suffix == ".py" else _sql(path, file, variables)
            for function, line in found:
                if function.name in places or function.name in functions.RESERVED:
                    # Either may be a copy of the other, so no task is to use one of them.
                    library.functions.pop(function.name, None)
                    owner = places.get(function.name, ("Hive",))[0]
                    raise ProjectError(f'{owner} already has a function "{function.name}"', line=line)
                library.functions[function.name] = function
                places[function.name] = (file, line)
        except HoneyhouseError as error:
            errors[file] = error.at(file)
    for name, function in library.functions.items():
        # One that names a table can be tried only where it is called, once the tables are known.
        if python and isinstance(function, Macro) and not library.inputs_of(function.body):
            try:
                function([Literal(None, each.type) for each in function.parameters], library.catalog(Slots()))
            except HoneyhouseError as error:
                errors.setdefault(places[name][0], error.at(*places[name]))
    return library, errors


def _sql(path: Path, file: str, variables: dict[str, Any]) -> Iterator[tuple[Macro, int]]:
    rendered = template.plain(config.read_text(path, file))
    for each in read_statements(rendered, variables)[0]:
        if not isinstance(each, CreateMacro):
            raise ProjectError("a file in macros/ holds only CREATE TEMPORARY MACRO", line=each.line)
        yield Macro(each.name, each.fingerprint, each.parameters, each.body, rendered.slots), each.line


def _python(root: Path, file: str) -> Iterator[tuple[PythonFunction, int]]:
    code = modules.file_code(root, file)
    for name, body in modules.declared_in(root, file, authoring.FUNCTION).items():
        line = inspect.unwrap(body).__code__.co_firstlineno
        try:
            with modules.blamed(root / file, file):
                yield _signature(name, body, code, file), line
        except HoneyhouseError as error:
            raise error.at(file, line) from None


def _signature(name: str, body: Callable[..., Any], code: str, file: str) -> PythonFunction:
    returns, tables = getattr(body, authoring.FUNCTION)
    hints = typing.get_type_hints(body)
    parameters = inspect.signature(body).parameters
    if unknown := tables.keys() - parameters.keys():
        raise ProjectError(f'"tables" names {min(unknown)}, which is no parameter of {name}')
    columns = tuple(
        Column(each, types.STRING if each in tables else _hive_type(hints.get(each), each))
        for each in parameters
    )
    if nested := [column.name for column in columns if column.type.is_nested]:
        raise ProjectError(f"{nested[0]} cannot be a list or a dict: rows are joined back by their arguments")
    required = sum(each.default is each.empty for each in parameters.values())
    if typing.get_origin(hints.get("return")) in (Iterator, Iterable, Generator):
        row = syntax.parse_type(returns) if returns else _row_type(typing.get_args(hints["return"])[0])
        if row.name != "struct":
            row = types.struct([("col", row)])
        return PythonFunction(name, code, file, columns, required, frozenset(tables), types.array(row), True)
    result = syntax.parse_type(returns) if returns else _hive_type(hints.get("return"), "the result")
    return PythonFunction(name, code, file, columns, required, frozenset(tables), result)


def _row_type(hint: Any) -> types.Type:
    """The type of what a table function yields: one value, a tuple, or a NamedTuple."""
    if hasattr(hint, "_fields"):
        hints = {name.lower(): each for name, each in typing.get_type_hints(hint).items()}
    elif typing.get_origin(hint) is tuple:
        hints = {f"col{at}": each for at, each in enumerate(typing.get_args(hint))}
    else:
        return _hive_type(hint, "the result")
    return types.struct((name, _hive_type(each, "the result")) for name, each in hints.items())


def accepts_null(hint: Any) -> bool:
    """Whether a parameter's annotation allows None."""
    return typing.get_origin(hint) in (UnionType, typing.Union) and NoneType in typing.get_args(hint)


def _hive_type(hint: Any, of: str) -> types.Type:
    origin = typing.get_origin(hint)
    args = [each for each in typing.get_args(hint) if each is not NoneType]
    if accepts_null(hint) and len(args) == 1:
        return _hive_type(args[0], of)
    if (origin, len(args)) in ((list, 1), (dict, 2)):
        return types.Type(
            "array" if origin is list else "map", items=tuple(_hive_type(each, of) for each in args)
        )
    if hint not in _TYPES:
        raise ProjectError(
            f"{of} needs a type annotation", remedy="Use str, int, float, bool, bytes, date or datetime."
        )
    return _TYPES[hint]
