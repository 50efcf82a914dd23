"""The models that project files are validated against."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import pydantic

from honeyhouse.config.yaml_text import YesOrNo, locate
from honeyhouse.errors import HoneyhouseError, ProjectError, raise_all, suggest
from honeyhouse.periods import parse_duration


class Model(pydantic.BaseModel):
    """A frozen model that refuses unknown keys."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )

    def given(self, key: str) -> bool:
        """Whether the file wrote this key, and did not leave it to its default."""
        return key in self.model_fields_set

    def over(self, defaults: Self) -> Self:
        """The defaults, with what this one gives in their place."""
        return defaults.model_copy(update={key: getattr(self, key) for key in self.model_fields_set})


class Documented(Model):
    """A model whose JSON Schema has its fields' docstrings. To find them, pydantic must parse its source."""

    model_config = pydantic.ConfigDict(use_attribute_docstrings=True)


class Form(Model):
    """A model whose keys may be left blank, which gives them their defaults."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        filled = {
            field.alias or name for name, field in cls.model_fields.items() if field.default is not None
        }
        return {key: value for key, value in given.items() if value is not None or key not in filled}


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        remedy = suggest(name, available_timezones()) or "Use a name such as Asia/Shanghai."
        raise ValueError(f'there is no time zone "{name}". {remedy}') from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _unambiguous(value: Any) -> Any:
    if isinstance(value, YesOrNo):
        raise ValueError(f'{value} may be a switch or a word. Write true or false, or "{value}" in quotes')
    if isinstance(value, dict):
        _unambiguous(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            _unambiguous(each)
    return value


T = TypeVar("T")
M = TypeVar("M", bound=Model)
AnyCase = pydantic.BeforeValidator(_lower_case)
OneOrMore = Annotated[tuple[T, ...], pydantic.BeforeValidator(_listed)]
Variables = dict[str, Annotated[Any, pydantic.AfterValidator(_unambiguous)]]
Zone = Annotated[str, pydantic.AfterValidator(_zone)]
Duration = Annotated[
    timedelta,
    pydantic.BeforeValidator(lambda value: parse_duration(str(value))),
    pydantic.WithJsonSchema({"type": "string"}),
]


def validate(model: type[M], data: Any, text: str, file: str, at: Sequence[str | int] = ()) -> M:
    """`data` as a model. Faults are located in `text`, where `at` is the path to it."""
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as invalid:
        errors: list[HoneyhouseError] = []
        for fault in invalid.errors():
            path = [part for part in fault["loc"] if "[" not in str(part)]
            remedy = None
            where = ".".join(map(str, path))
            if fault["type"] == "too_short" and errors:
                continue
            if fault["type"] == "extra_forbidden":
                cause = f'the key "{where}" is unknown'
                remedy = suggest(str(path[-1]), _keys(model, path[:-1]))
            elif fault["type"] == "missing":
                cause = f'the key "{where}" is missing'
            else:
                message = re.sub(r"^Value error, | or instance of \w+", "", fault["msg"])
                message = message.replace("Input should", "should")
                cause = f"{where}: {message}" if where else message
            errors.append(ProjectError(cause, file=file, line=locate(text, [*at, *path]), remedy=remedy))
        raise_all(errors)
        raise


def _keys(model: type[Model], path: Sequence[str | int]) -> list[str]:
    """The keys of the model that lies at a path."""
    for step in path:
        if field := next((f for name, f in model.model_fields.items() if step in (name, f.alias)), None):
            model = next(_models(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models(argument)
