"""What a query may name beyond Hive's own functions: tables, views, macros and Python functions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from sqlglot import exp

from honeyhouse.errors import Forbidden, SqlError
from honeyhouse.hiveql import ddl, functions, restriction, syntax, tree
from honeyhouse.hiveql.bind import bind
from honeyhouse.hiveql.expressions import Expressions, SqlCatalog
from honeyhouse.hiveql.nesting import recursive
from honeyhouse.hiveql.restriction import Restriction
from honeyhouse.hiveql.scope import Scope
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.tables import Column, FormerNames, Table
from honeyhouse.hiveql.tree import Call, Expr, Literal, Query
from honeyhouse.hiveql.types import STRING, Type
from honeyhouse.scripts import join_upgrade

# A call of a Python function has this before its name. No engine sees one: the runner does it.
PYTHON = "python:"
MAX_MACRO_TERMS = 10_000
_DEFAULT = "default."


@dataclass(frozen=True)
class Macro:
    """A CREATE TEMPORARY MACRO. Calling it binds its body, with the arguments in its parameters' place.

    `code` goes into its users' code hashes. `slots` are those of the text that it was written in.
    """

    name: str
    code: str
    parameters: tuple[Column, ...]
    body: Syntax
    slots: Slots

    @recursive
    def __call__(self, args: Sequence[Expr], catalog: SqlCatalog) -> Expr:
        _check_count(self.name, self.parameters, len(self.parameters), args)
        given = {each.name: cast(arg, each.type) for each, arg in zip(self.parameters, args, strict=True)}
        # Without itself in scope, a macro cannot call itself for ever.
        others = {name: function for name, function in catalog.functions.items() if name != self.name}
        inner = replace(catalog, slots=self.slots, functions=others)
        try:
            value = Expressions(inner, Scope(fallback=given), _no_subquery).bind(self.body)
        except SqlError as error:
            if not args or not error.cause.startswith("in the macro"):
                error.cause = f"in the macro {self.name}: {error.cause}"
            error.line = None
            raise
        if next(islice(tree.walk(value), MAX_MACRO_TERMS, None), None):
            raise SqlError(
                f"the macro {self.name} expands to over {MAX_MACRO_TERMS:,} terms",
                remedy="A macro repeats its argument at each use. Compute the argument in a CTE.",
            )
        # Its lines are those of another file.
        return tree.transform(
            value, lambda node: replace(node, line=None) if isinstance(node, Call) else node
        )


@dataclass(frozen=True)
class PythonFunction:
    """The signature of an `@function`. `tables` are the parameters that take a table's name.

    One that `yields_rows` is a table function. It `returns` an array of structs, which `inline` spreads.
    """

    name: str
    code: str
    file: str
    parameters: tuple[Column, ...]
    required: int
    tables: frozenset[str]
    returns: Type
    yields_rows: bool = False

    def __call__(self, args: Sequence[Expr], catalog: SqlCatalog) -> Expr:
        _check_count(self.name, self.parameters, self.required, args)
        pairs = list(zip(self.parameters, args, strict=False))
        for parameter, arg in pairs:
            if parameter.name in self.tables and not (isinstance(arg, Literal) and arg.type == STRING):
                raise SqlError(
                    f'the argument {parameter.name} of "{self.name}" must be a table\'s name in quotes'
                )
        call = Call(PYTHON + self.name, tuple(cast(arg, each.type) for each, arg in pairs), self.returns)
        for name in self.tables_of(call).values():
            catalog.table(name)
        return functions.call("inline", call) if self.yields_rows else call

    def tables_of(self, call: Call) -> dict[str, str]:
        """The table that a call names, for each parameter that takes one."""
        pairs = zip(self.parameters, call.args, strict=False)
        return {
            p.name: str(arg.value).lower()
            for p, arg in pairs
            if p.name in self.tables and isinstance(arg, Literal)
        }


def python_calls(node: tree.TreeNode) -> list[Call]:
    """The calls of Python functions in a tree, which must be computed before an engine sees it."""
    return [each for each in tree.walk(node) if isinstance(each, Call) and each.name.startswith(PYTHON)]


def _check_count(name: str, parameters: Sequence[Column], required: int, args: Sequence[Expr]) -> None:
    if not required <= len(args) <= len(parameters):
        wanted = ", ".join(f"{each.name} {each.type}" for each in parameters)
        raise SqlError(f'"{name}" is given {len(args)} arguments', remedy=f"It takes ({wanted}).")


def _no_subquery(node: Syntax, scope: Scope) -> tree.Body:
    raise SqlError("a macro cannot hold a query")


@dataclass(frozen=True)
class View:
    """A view is written out wherever it is read, so its reader depends on the tables beneath."""

    code: str
    query: Syntax
    names: tuple[str, ...]
    # The views that were written out in `query`.
    views_read: frozenset[str]


@dataclass
class Library:
    """The tables, views and functions that queries can name, and the binding of queries against them.

    `used` gathers the code of each view and function that a bound query has drawn on.
    """

    tables: MutableMapping[str, Table] = field(default_factory=dict)
    views: MutableMapping[str, View] = field(default_factory=dict)
    functions: MutableMapping[str, Macro | PythonFunction] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    # For a table that a script's periods share, the table of what each period did.
    slices: dict[str, Table] = field(default_factory=dict)
    # For each table whose task's header tells of a rename.
    former_names: dict[str, FormerNames] = field(default_factory=dict)
    restriction: Restriction | None = None

    def branch(self) -> Library:
        """A library that has all of this one, and whose own additions stay its own."""
        return Library(
            ChainMap({}, self.tables),
            ChainMap({}, self.views),
            ChainMap({}, self.functions),
            slices=self.slices,
            former_names=self.former_names,
            restriction=self.restriction,
        )

    def allows(self, name: str) -> bool:
        """Whether its restriction, if it has one, leaves any of a table, or all that a view names."""
        if self.restriction is None:
            return True
        if name in self.views:
            return self.readable_view(name) is not None
        return self.restriction.allows(name)

    def require(self, name: str) -> None:
        """Raise unless it `allows` a table or a view."""
        if self.restriction and not self.allows(name):
            self.restriction.require(name)

    def has_all_of(self, table: Table) -> bool:
        """Whether every row and column of a table can be read."""
        return self.restriction is None or self.restriction.require(table.name) == restriction.Rule()

    def tables_behind(self, name: str) -> set[str]:
        """The tables that a name reads: its own, or those beneath its view."""
        return self.inputs_of(self.views[name].query) if name in self.views else {name}

    def view_query(self, name: str) -> Query:
        """`SELECT *` of a view."""
        statement = self.views[name].query
        if self.views[name].names:
            [statement] = syntax.parse(f"SELECT * FROM {ddl.table_name(name)}")
        return self.branch().bind(statement, Slots())

    def view_as_table(self, name: str) -> Table:
        """A view's columns, as a table with no partitions."""
        return Table(name, self.view_query(name).columns)

    def readable_view(self, name: str) -> Table | None:
        """The same, or None if the view cannot be read.

        It may name what a restriction hides, or a table or a macro that ended with its script.
        """
        try:
            return self.view_as_table(name)
        except (Forbidden, SqlError):
            return None

    def withheld(self, table: Table) -> frozenset[str]:
        """The columns of a table that its restriction hides."""
        return self.restriction.withheld(table) if self.restriction else frozenset()

    def visible_columns(self, table: Table) -> list[Column]:
        """The columns of a table that `*` gives."""
        return [each for each in table.without(self.withheld(table)).all_columns if not each.hidden]

    def whole_table(self, table: Table, partitions: tuple[str, ...]) -> Query:
        """All that may be read of some partitions."""
        reading = restriction.read(table, "t", self.restriction)
        select = tree.Select(tree.outputs_of("t", reading.columns), reading.relation)
        return tree.showing(Query(select), partitions)

    def catalog(self, slots: Slots) -> SqlCatalog:
        """What the binder needs of this library, for SQL that was rendered with `slots`."""
        return SqlCatalog(self.tables, slots, functions=self.functions, restriction=self.restriction)

    def bind(self, statement: Syntax, slots: Slots, *, lenient: bool = False) -> Query:
        """Bind a query that may name the library's views and functions, and note those in `used`."""
        statement = self.expand(statement)
        if join_upgrade.was_joined_wrongly(statement):
            self.used.add(join_upgrade.MARKER)
        return self._bind_expanded(statement, slots, lenient=lenient)

    def _bind_expanded(self, statement: Syntax, slots: Slots, *, lenient: bool = False) -> Query:
        qualified = {_DEFAULT + name: self.tables[name] for name in _names(statement) if name in self.tables}
        self.used.update(self.functions[name].code for name in self.calls(statement))
        tables = ChainMap(qualified, self.tables)
        return bind(statement, replace(self.catalog(slots), tables=tables, lenient=lenient))

    def expand(self, statement: Syntax) -> Syntax:
        """The query with its views written out, and its tables' names in full."""
        if not any(
            self._resolve(table) in self.views or table.meta.get("database")
            for table in syntax.tables_in(statement)
        ):
            return statement
        statement = statement.copy()
        for table in list(syntax.tables_in(statement)):
            name = self._resolve(table)
            if view := self.views.get(name):
                syntax.check_plain_table(table)
                self.used.add(view.code)
                alias = exp.TableAlias(
                    this=exp.to_identifier(table.alias_or_name),
                    columns=list(map(exp.to_identifier, view.names)),
                )
                table.replace(exp.Subquery(this=view.query.copy(), alias=alias))
            elif "." in name:
                table.set("db", exp.to_identifier(name.partition(".")[0]))
        return statement

    def define_view(self, name: str, code: str, query: Syntax, names: tuple[str, ...], slots: Slots) -> None:
        """Check a view's query, and add the view. `names`, if there are any, rename its columns."""
        views_read = frozenset(map(self._resolve, syntax.tables_in(query))).intersection(self.views)
        query = self.expand(query).copy()
        columns = self._bind_expanded(query, slots).columns
        if names and len(names) != len(columns):
            raise SqlError(f"{len(names)} names are given for {len(columns)} columns")
        for table in syntax.tables_in(query):
            # In full, lest a CTE of the view's reader be taken for the table.
            table.set("db", table.args.get("db") or exp.to_identifier(_DEFAULT[:-1]))
        # Each reader finds for itself whether it needs the marker.
        drawn_on = sorted(self.used - {join_upgrade.MARKER})
        self.views[name] = View(code + "".join(drawn_on), query, names, views_read)

    def inputs_of(self, statement: Syntax) -> set[str]:
        """Every name by which the statement may mean a table or a view."""
        names = {name for table in syntax.tables_in(statement) for name in candidates(table)}
        called = [self.functions[name] for name in self.calls(statement)]
        if any(isinstance(each, PythonFunction) and each.tables for each in called):
            for part in (statement, *(each.body for each in called if isinstance(each, Macro))):
                calls = (each for each in part.find_all(exp.Anonymous) if each.name.lower() in self.functions)
                names.update(arg.name.lower() for call in calls for arg in call.expressions if arg.is_string)
        return names

    def _resolve(self, table: exp.Table) -> str:
        names = candidates(table)
        return next((name for name in names if name in self.tables or name in self.views), names[0])

    def calls(self, statement: Syntax) -> set[str]:
        """The library's functions that a statement calls, itself or through macros."""
        found: set[str] = set()
        pending = [statement] if self.functions else []
        while pending:
            new = {call.name.lower() for call in pending.pop().find_all(exp.Anonymous)} - found
            found.update(name for name in new if name in self.functions)
            pending += (each.body for name in new if isinstance(each := self.functions.get(name), Macro))
        return found


def candidates(table: exp.Table) -> list[str]:
    """After `USE db`, a bare name is the database's table or, if there is none, the project's."""
    name = syntax.table_name(table)
    database = table.meta.get("database")
    return [f"{database}.{name}", name] if database and "." not in name else [name.removeprefix(_DEFAULT)]


def _names(statement: Syntax) -> Iterable[str]:
    written: Iterator[str] = map(syntax.table_name, syntax.tables_in(statement))
    return {name.removeprefix(_DEFAULT) for name in written if name.startswith(_DEFAULT)}
