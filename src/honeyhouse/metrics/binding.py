"""A file's HiveQL, bound to its table.

Each formula is bound as `SELECT formula FROM table`, by the binder that binds every task. So the table is
reached only through the library's lookup, and whatever that gives for its name is what a question reads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from sqlglot import exp

from honeyhouse import config
from honeyhouse.errors import Forbidden, HoneyhouseError, ProjectError, suggest
from honeyhouse.hiveql import grouping, quoting, syntax, tree, types
from honeyhouse.hiveql.ddl import table_name
from honeyhouse.hiveql.expressions import Expressions
from honeyhouse.hiveql.formula import no_subquery, parse_formula
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.signatures import as_condition, cast
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.tables import Table
from honeyhouse.hiveql.tree import Expr
from honeyhouse.metrics.files import MetricsFile
from honeyhouse.metrics.model import MetricAlert, Metrics
from honeyhouse.metrics.question import GRAINS
from honeyhouse.periods import Grain
from honeyhouse.scripts.library import PYTHON, Library, PythonFunction, python_calls

# A measure that all metrics have, under a name that no file can give.
ROW_COUNT = "count(*)"


class BoundMetrics:
    """Binds each formula when it is first asked for, so that a fault in one spares the others."""

    def __init__(self, file: MetricsFile, library: Library) -> None:
        self.file = file
        self.metrics = file.sound()
        self._library = library.branch()
        self._values: dict[str, Expr] = {}
        name = self.metrics.table
        with self.located("table"):
            library.require(name)
            if name not in library.tables and name not in library.views:
                shown = [each for each, table in library.tables.items() if not table.is_internal]
                remedy = suggest(name, filter(library.allows, [*shown, *library.views]))
                raise ProjectError(f'there is no table "{name}"', remedy=remedy)
            self._from = self._query("1")
        # It is None for a view.
        self.table: Table | None = library.tables.get(name)

    @property
    def source(self) -> tree.Relation | None:
        """What every question selects from. The columns in all bound formulas are its own."""
        assert isinstance(self._from.body, tree.Select)
        return self._from.body.source

    @property
    def ctes(self) -> tuple[tree.Cte, ...]:
        """The queries that `source` may name."""
        return self._from.ctes

    @cached_property
    def tables(self) -> list[str]:
        """The tables that it reads: its own, or those beneath its view."""
        return sorted({scan.table.name for scan in tree.scans(self._from)})

    @property
    def is_partitioned(self) -> bool:
        """Whether it is a table that is partitioned by time."""
        return self.table is not None and self.table.grain is not Grain.NONE

    @cached_property
    def period_columns(self) -> dict[str, Expr]:
        """The partition columns that tell the period, such as `ds` and `hr`."""
        if self.table is None or not self.is_partitioned:
            return {}
        columns = self.table.partition_by[: len(self.table.patterns)]
        return {each.name: self._value(quoting.name(each.name)) for each in columns}

    @cached_property
    def offered(self) -> Metrics:
        """Its metrics, less the dimensions and measures that read what a role hides."""
        if self._library.restriction is None:
            return self.metrics
        metrics = self.metrics
        dimensions = {
            name: each for name, each in metrics.dimensions.items() if _is_allowed(self.dimension, name)
        }
        measures = {name: each for name, each in metrics.measures.items() if _is_allowed(self.measure, name)}
        if not measures:
            raise Forbidden(f"your role may read none of the measures of {self.file.name}")
        return metrics.model_copy(update={"dimensions": dimensions, "measures": measures})

    def dimension(self, name: str) -> Expr:
        """A value of each row."""
        with self.located("dimensions", name):
            return _simple(self._of_a_row(self.metrics.dimensions[name].value, "a dimension"))

    def measure(self, name: str) -> Expr:
        """A value of a group of rows."""
        if name == ROW_COUNT:
            return self._value(name)
        with self.located("measures", name):
            value = self._value(self.metrics.measures[name].value)
            grouping.check_placement(value, "a measure", ("aggregate",))
            sources = {each.source for each in tree.walk(value) if isinstance(each, tree.Ref)}
            if bare := grouping.ungrouped(value, (), sources):
                raise ProjectError(
                    f'say how "{bare.name}" is combined over several rows',
                    remedy=f"Write sum({bare.name}), count(DISTINCT {bare.name}) or another aggregate.",
                )
            if not grouping.has_aggregate(value):
                raise ProjectError("a measure needs an aggregate, such as count(*)")
            return _simple(value)

    def require_number(self, measure: str) -> None:
        """Refuse a measure such as `max(ts)`, where it is to be drawn or compared."""
        if not self.measure(measure).type.is_numeric:
            raise ProjectError(f"{measure} is not a number")

    def is_total(self, measure: str) -> bool:
        """Whether a measure is a count or a sum, and so is 0 where there are no rows."""
        value = self.measure(measure)
        while isinstance(value, tree.Call) and value.name in ("cast", "coalesce", "round"):
            value = value.args[0]
        return isinstance(value, tree.Call) and value.name in ("count", "sum")

    def is_distinct_count(self, measure: str) -> bool:
        """Whether a measure counts distinct values, and so is never more than the number of rows."""
        value = self.measure(measure)
        return isinstance(value, tree.Call) and value.name == "count" and value.distinct

    @cached_property
    def where(self) -> Expr | None:
        """The condition on every row that counts."""
        if not self.metrics.where:
            return None
        with self.located("where"):
            return as_condition(self._of_a_row(self.metrics.where, "where"))

    @cached_property
    def own_time(self) -> Expr | None:
        """What `time` names, unless that is the partition's period anyway."""
        if not self.metrics.time:
            return None
        with self.located("time"):
            value = self._of_a_row(self.metrics.time, "time")
            if value in self.period_columns.values():
                return None
            if not (value.type.is_temporal or value.type.is_text):
                raise ProjectError(
                    f"it must be a date, a timestamp or a day as text, and not {value.type}",
                    remedy="For seconds since 1970, write CAST(from_unixtime(COLUMN) AS TIMESTAMP).",
                )
            return value

    @cached_property
    def time(self) -> Expr | None:
        """Each row's time, as a timestamp. None if the rows have none."""
        if self.own_time is None:
            return self._period_start() if self.is_partitioned else None
        if self.own_time.type.is_temporal:
            return cast(self.own_time, types.TIMESTAMP)
        text = f"({self.metrics.time}\n)"
        respelt = f"regexp_replace({text}, '^([0-9]{{4}})[/.]?([0-9][0-9]?)[/.]?([0-9][0-9]?)$', '$1-$2-$3')"
        return self._value(f"coalesce(CAST({text} AS TIMESTAMP), CAST({respelt} AS TIMESTAMP))")

    @cached_property
    def grains(self) -> tuple[Grain, ...]:
        """The grains that can be asked for, the finest first."""
        if self.own_time is not None:
            return GRAINS if self.own_time.type == types.TIMESTAMP else GRAINS[1:]
        if self.table is None or not self.is_partitioned:
            return ()
        # A week may lie in two months.
        return (Grain.WEEK,) if self.table.grain is Grain.WEEK else GRAINS[GRAINS.index(self.table.grain) :]

    @recursive
    def condition(self, alert: MetricAlert, figures: Mapping[str, float | None]) -> Expr:
        """An alert's `when`, with its figures filled in."""
        known: dict[str, Expr] = {name: tree.Literal(each, types.DOUBLE) for name, each in figures.items()}
        with self.located("alerts", self.metrics.alerts.index(alert), "when"):
            parsed = parse_formula(alert.when)
            for column in parsed.find_all(exp.Column):
                if column.name.lower() not in known:
                    raise ProjectError(f'"{column.name}" is unknown here', remedy=suggest(column.name, known))
            binder = Expressions(self._library.catalog(Slots()), Scope(fallback=known), no_subquery)
            value = binder.bind(parsed)
            grouping.check_placement(value, "when")
            if value.type != types.BOOLEAN:
                raise ProjectError("this is not a condition", remedy="Write it as value < 0.7 * usual.")
            return value

    @contextmanager
    def located(self, *path: str | int) -> Iterator[None]:
        """Give an error in the block the key and the line of the file that it comes from."""
        try:
            yield
        except HoneyhouseError as error:
            # A refusal is no fault of the file.
            if isinstance(error, Forbidden):
                error.line = None
            if error.file or isinstance(error, Forbidden):
                raise
            raise ProjectError(
                f"{'.'.join(map(str, path))}: {error.cause}",
                file=self.file.file,
                line=config.locate(self.file.text, path),
                remedy=error.remedy,
            ) from None

    def _period_start(self) -> Expr:
        assert self.table
        if self.table.patterns == ("yyyy-MM-dd",):
            return cast(next(iter(self.period_columns.values())), types.TIMESTAMP)
        columns = ", ".join(f"CAST({quoting.name(name)} AS STRING)" for name in self.period_columns)
        pattern = quoting.text("/".join(self.table.patterns))
        return self._value(
            f"CAST(from_unixtime(unix_timestamp(concat_ws('/', {columns}), {pattern})) AS TIMESTAMP)"
        )

    def _of_a_row(self, formula: str, what: str) -> Expr:
        value = self._value(formula)
        grouping.check_placement(value, what)
        return value

    def _value(self, formula: str) -> Expr:
        if formula not in self._values:
            select = self._query(formula).body
            assert isinstance(select, tree.Select)
            if select.source != self.source:
                raise ProjectError("a table function makes rows of its own", remedy="Explode it in a task.")
            self._refuse_other_tables(select)
            self._values[formula] = select.outputs[0].value
        return self._values[formula]

    def _query(self, formula: str) -> tree.Query:
        [statement] = syntax.parse(f"SELECT 1 FROM {table_name(self.metrics.table)}")
        statement.set("expressions", [parse_formula(formula)])
        return self._library.bind(statement, Slots())

    def _refuse_other_tables(self, select: tree.Select) -> None:
        for call in python_calls(select):
            function = self._library.functions[call.name.removeprefix(PYTHON)]
            if isinstance(function, PythonFunction) and function.tables_of(call):
                raise ProjectError(f'"{function.name}" reads another table', remedy="Call it in a task.")


def _is_allowed(bind: Callable[[str], Expr], name: str) -> bool:
    try:
        bind(name)
    except ProjectError as error:
        return not isinstance(error, Forbidden)
    return True


def _simple(value: Expr) -> Expr:
    if value.type.is_nested or value.type in (types.BINARY, types.VOID):
        raise ProjectError(f"it is of type {value.type}, where a number, a text or a time is needed")
    return value
