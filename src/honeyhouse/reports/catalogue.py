"""What each table is: its description, columns, code and lineage, and a page for one that has no report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from honeyhouse import config
from honeyhouse.errors import ProjectError, SqlError
from honeyhouse.hiveql import quoting
from honeyhouse.hiveql.tables import Column, Table
from honeyhouse.lineage.meanings import meanings
from honeyhouse.lineage.tables import edges_of, readers
from honeyhouse.metrics.files import MetricsFile, read_metrics
from honeyhouse.metrics.model import label_of
from honeyhouse.periods import Grain
from honeyhouse.project.graph import Project
from honeyhouse.project.nodes import Node
from honeyhouse.reports.called_code import CalledCode, called_code
from honeyhouse.reports.files import Report, ReportFile
from honeyhouse.reports.model import Panel, PanelValue
from honeyhouse.reports.published import Published
from honeyhouse.state.ledger import Ledger

_MOST_CHARTS = 6
_REJECT_COLUMNS = {
    "file": "The raw file that the record is in.",
    "line_no": "The line on which it begins, from 1.",
    "reason": "Why it does not fit.",
    "line": "The record's text.",
}
# For each number of charts, widths that fill their rows.
_WIDTHS: dict[int, list[Any]] = {
    0: [],
    1: ["full"],
    2: ["half"] * 2,
    3: ["third"] * 3,
    4: ["half"] * 4,
    5: ["half"] * 2 + ["third"] * 3,
    6: ["third"] * 6,
}


@dataclass(frozen=True)
class Definition:
    """What a table's page says about it.

    `reads` has how much of each input a partition reads. `uses` are the panels that show the table, and
    `metrics` those defined on it. `called` is what its code and those metrics draw on.
    """

    name: str
    node: Node
    description: str
    grain: Grain
    columns: list[tuple[Column, str]]
    code: str
    reads: Mapping[str, str | None]
    read_by: list[str]
    uses: list[tuple[ReportFile, Panel]]
    metrics: list[MetricsFile]
    called: list[CalledCode]
    # Why its file or its view cannot be used, if it cannot.
    errors: list[str]
    # A role is not shown the tables that it reads, and that read it.
    shows_lineage: bool

    @property
    def is_view(self) -> bool:
        """Whether it has no rows of its own."""
        return self.name in self.node.views

    @property
    def owner(self) -> str | None:
        """Who the task's header says is responsible for it."""
        return self.node.header.owner

    @property
    def is_to_publish(self) -> bool:
        """Whether the task asks to be published, even if it has not been yet."""
        publish = self.node.header.publish
        return publish is not None and not publish.existing


class CatalogueEntry(NamedTuple):
    """A table in the list of them all."""

    name: str
    description: str
    folder: str
    grain: str
    partitions: int
    rows: int | None
    built_at: datetime | None
    is_published: bool
    is_broken: bool
    is_view: bool


def entries(project: Project, ledger: Ledger, published: Collection[str]) -> list[CatalogueEntry]:
    """The published tables first."""
    sizes = ledger.sizes()
    found = []
    for name in table_names(project):
        node = project.makers[name]
        is_view = name in node.views
        grain = project.tables[name].grain if name in project.tables else node.grain
        about = name, describe(project, name), node.file.rpartition("/")[0], str(grain)
        # A view may have taken the place of a table that is still stored.
        size = sizes[name] if name in sizes and not is_view else (0, 0, None)
        entry = CatalogueEntry(*about, *size, name in published and not is_view, node.is_broken, is_view)
        if project.role and not is_view and project.role.allowed.tables[name].rows:
            # The ledger has counted everyone's.
            entry = entry._replace(partitions=0, rows=None)
        found.append(entry)
    return sorted(found, key=lambda each: (not each.is_published, each.folder, each.name))


def table_names(project: Project) -> list[str]:
    """The tables and views that have a page, including those whose files are broken."""
    broken = (node.name for node in project.nodes.values() if node.is_broken and "/" not in node.name)
    names = dict.fromkeys([*project.tables, *project.view_makers, *broken])
    return list(filter(project.library.allows, names))


def describe(project: Project, name: str) -> str:
    """A table's description, from the file that defines it."""
    node = project.makers[name]
    is_rejects = node.name in project.sources and name == project.sources[node.name].rejects.name
    return f"The records that {node.name} rejected, and why." if is_rejects else node.description.strip()


def define(project: Project, name: str, reports: Iterable[ReportFile]) -> Definition:
    """Gather a table's columns, code and lineage, and the panels of `reports` that show it."""
    node = project.makers[name]
    errors = list(map(str, project.errors_behind([node]) if project.role else node.errors))
    table = None
    try:
        if project.has_table_or_view(name):
            table = project.table_or_view(name)
    except SqlError as error:
        errors.append(f"Only its own script can read it. Anywhere else, {error.cause}.")
    shows_code = project.shows_code_of(node)
    code = ""
    # An outside table's file is warehouse.yaml, which may hold secrets.
    if shows_code and node.file.startswith(("sql/", "schemas/")):
        with suppress(ProjectError):
            code = config.read_text(project.root / node.file, node.file)
    columns = _visible_columns(project, table) if table else []
    metrics = [each for each in read_metrics(project.root) if each.metrics and each.metrics.table == name]
    formulas = [formula for each in metrics for formula in each.sound().formulas]
    names = {each.name for each in metrics}
    known = meanings(project, name) if table else {}
    edges = [edge for edge in edges_of(project, node) if edge.table == name]
    return Definition(
        name,
        node,
        describe(project, name),
        table.grain if table else node.grain,
        [(each, known.get(each.name) or _added_meaning(project, node, name, each.name)) for each in columns],
        code,
        {edge.reads: edge.window for edge in edges if edge.reads},
        list(readers(project, name)),
        [
            (each, panel)
            for each in reports
            if each.report
            for panel in each.report.panels
            if panel.table == name or panel.metrics in names
        ],
        metrics,
        called_code(project, node.file, "\n".join([code, *formulas])) if shows_code else [],
        errors,
        shows_lineage=project.role is None,
    )


def _visible_columns(project: Project, table: Table) -> list[Column]:
    """The partition columns first. A view has been bound under the role, and so has no others."""
    if table.name in project.view_makers:
        return list(table.columns)
    visible = project.library.visible_columns(table)
    return [each for each in (*table.partition_by, *table.columns) if each in visible]


def _added_meaning(project: Project, node: Node, table: str, column: str) -> str:
    """What a column means, if it is one that Honeyhouse adds."""
    source = project.sources.get(node.name)
    if source and table == source.rejects.name:
        return _REJECT_COLUMNS.get(column, "")
    if source and column == "log_version":
        return "The version of the descriptor that read the record."
    own = project.tables.get(table)
    if own and own.patterns[:1] == ("yyyy-MM-dd",) and column in (each.name for each in own.partition_by[:2]):
        if column == own.partition_by[0].name:
            return (
                "The day." if own.grain in (Grain.DAY, Grain.HOUR) else f"The first day of the {own.grain}."
            )
        if own.grain is Grain.HOUR:
            return "The hour, from 00 to 23."
    return ""


def automatic_report(source: Published) -> Report:
    """The rows and, for a table of one row a day, a line for each number. Nothing is added up."""
    table = source.table
    panels = [Panel(title="Rows", type="table", table=table.name, width="full")]
    if source.day_column:
        panels = [panels[0].model_copy(update={"sort": f"{source.day_column} desc"})]
    if (
        source.day_column
        and len(table.partition_by) == 1
        and all(each.rows <= 1 for each in source.partitions)
    ):
        numbers = [column.name for column in table.columns if column.type.is_numeric][:_MOST_CHARTS]
        panels[:0] = (
            Panel(
                title=f"{label_of(name)} by {table.grain}",
                type="line",
                table=table.name,
                by=(source.day_column,),
                values={label_of(name): PanelValue(value=quoting.name(name))},
                width=width,
            )
            for name, width in zip(numbers, _WIDTHS[len(numbers)], strict=True)
        )
    return Report.model_construct(title=table.name, panels=tuple(panels))
