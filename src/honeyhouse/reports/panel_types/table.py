"""`type: table`: rows that a visitor can sort and page through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from honeyhouse.reports.panel_types.protocol import PanelRequest, PanelType
from honeyhouse.reports.queries import PanelColumn, Row, SortOrder


@dataclass(frozen=True)
class TablePage:
    """The page numbered `page` of a table's rows. They begin at `offset`, among `total`."""

    fields: Sequence[PanelColumn]
    rows: Sequence[Row]
    order: SortOrder
    page: int
    offset: int
    total: int


class TablePanel(PanelType):
    """With neither `by` nor `values`, it has every column."""

    template = "table.html"
    lists_rows = True
    takes_text = True

    def read(self, request: PanelRequest) -> TablePage | None:
        """The page that is asked for or, if that is past the end, the last."""
        connection = request.connection
        statement = request.select()
        first_page = request.query.sorted(statement, request.order).limit(request.page_rows)
        rows: Sequence[Row]
        if request.query.is_grouped and request.page == 1:
            # Grouping is most of the work, so the groups are counted in the same pass.
            counted = connection.execute(first_page.add_columns(sa.func.count().over())).all()
            total = counted[0][-1] if counted else 0
            skipped_pages = 0
            rows = [row[:-1] for row in counted]
        else:
            total = connection.execute(
                sa.select(sa.func.count()).select_from(statement.subquery())
            ).scalar_one()
            skipped_pages = min(request.page - 1, max(total - 1, 0) // request.page_rows)
            rows = connection.execute(first_page.offset(skipped_pages * request.page_rows)).all()
        if not rows:
            return None
        offset = skipped_pages * request.page_rows
        return TablePage(request.query.fields, rows, request.order, skipped_pages + 1, offset, total)
