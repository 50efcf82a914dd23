"""The type `text`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats.base import (
    Extraction,
    RecordFormat,
)
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Version


class TextFormat(RecordFormat):
    """The whole line, as one field."""

    needs_fields = False

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        fields = version.read_fields or (Field(name="line"),)
        if len(fields) > 1:
            raise ProjectError('a version of type text reads one field; others need "expr"')
        return Extraction(fields, [line], f"{line} IS NOT NULL", "NULL")

    def has_comments(self, version: Version) -> bool:
        return False
