"""`type: table`: rows that a visitor can sort and page through."""

from __future__ import annotations

from honeyhouse.reports import wording
from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType, TablePage


class TablePanel(PanelType):
    """With neither `by` nor `values`, it has every column."""

    template = "table.html"
    lists_rows = True
    takes_text = True

    def read(self, request: PanelRequest) -> TablePage | None:
        """One page of the rows."""
        return request.page()

    def in_words(self, content: TablePage) -> list[list[str]]:
        """The page's rows."""
        columns = [(field, wording.places_in(field, content.rows)) for field in content.fields]
        rows = [[wording.cell(row, field, places) for field, places in columns] for row in content.rows]
        return [[field.label for field in content.fields], *rows]
