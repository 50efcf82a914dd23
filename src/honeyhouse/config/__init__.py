"""Project files as validated models, with errors that name the line at fault."""

from honeyhouse.config.files import read_text
from honeyhouse.config.json_text import parse_json
from honeyhouse.config.models import (
    AnyCase,
    Documented,
    Duration,
    Form,
    Model,
    OneOrMore,
    Variables,
    Zone,
    validate,
)
from honeyhouse.config.yaml_text import locate, parse_yaml

__all__ = [
    "AnyCase",
    "Documented",
    "Duration",
    "Form",
    "Model",
    "OneOrMore",
    "Variables",
    "Zone",
    "locate",
    "parse_json",
    "parse_yaml",
    "read_text",
    "validate",
]
