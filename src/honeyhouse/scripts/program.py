"""A script, bound: the few operations that its statements come to.

Each CREATE makes a *store*, which keeps its identity through renames. A scan of a store has the
store's key as its table's name. So in

    CREATE TABLE new AS SELECT ...;  DROP TABLE totals;  ALTER TABLE new RENAME TO totals;

there is one operation, a put into the store `~1`, and at the end `totals` is that store.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from honeyhouse.errors import SqlError, suggest
from honeyhouse.hiveql import evaluate, tree, types
from honeyhouse.hiveql.functions import call
from honeyhouse.hiveql.signatures import cast
from honeyhouse.hiveql.slots import Slots
from honeyhouse.hiveql.syntax import Syntax
from honeyhouse.hiveql.tables import STORE, Column, Table
from honeyhouse.hiveql.tree import Expr, Literal, Param, Query
from honeyhouse.scripts import statements as s
from honeyhouse.scripts.library import Library, Macro


@dataclass(frozen=True)
class Put:
    """Rows for a store: its columns, then the partition columns that `static` does not give.

    With `if_absent`, a partition that is there already stays as it is.
    """

    store: Table
    query: Query
    overwrite: bool
    static: tuple[Literal | Param, ...] = ()
    if_absent: bool = False
    periods: s.Periods = s.Periods.ALL


@dataclass(frozen=True)
class Delete:
    """Delete the partitions of which a condition over the partition columns holds."""

    store: Table
    condition: Expr
    periods: s.Periods = s.Periods.ALL


# The puts of one multi-insert go together.
Operation = tuple[Put, ...] | Delete


@dataclass(frozen=True)
class Program:
    """A bound script: what to do, in order, and which tables are there afterwards.

    `left` has the store behind each table that exists at the end.

    `continues` has the store in which each such table began, unless the script drops it first:
    that one holds what earlier periods wrote. `answer` is the last statement, if it is a query.
    """

    operations: tuple[Operation, ...]
    left: Mapping[str, Table]
    continues: Mapping[str, str]
    answer: Query | None = None
    located: frozenset[str] = frozenset()

    @property
    def puts(self) -> list[Put]:
        """Every write of rows, in order, with those of a multi-insert one by one."""
        return [put for each in self.operations if isinstance(each, tuple) for put in each]

    @property
    def has_first_load(self) -> bool:
        """Whether it does something else in its task's first period than in the later ones."""
        deletes = [each for each in self.operations if isinstance(each, Delete)]
        periods = {put.periods for put in self.puts} | {delete.periods for delete in deletes}
        return bool(periods - {s.Periods.ALL})


def bind_program(
    statements: Iterable[s.Statement],
    library: Library,
    slots: Slots,
    own: Collection[str] = (),
    declared: Mapping[str, Table] | None = None,
) -> Program:
    """Check a script's statements in order, and reduce them to puts and deletes.

    `own` are the tables that the script may write though it does not create them, by the shapes
    in `declared`. Views and macros are added to the library.
    """
    binder = _ScriptBinder(library, slots)
    for name in own:
        if declared and name in declared:
            binder.create(name, declared[name], continuing=True)
            binder.implied.add(name)
    for statement in statements:
        try:
            binder.answer = None
            binder.enter(statement.periods)
            binder.bind(statement)
        except SqlError as error:
            raise error.at(line=statement.line) from None
    binder.enter(s.Periods.ALL)
    left = {name: store for name, store in binder.stores.items() if name not in binder.temporary}
    return Program(tuple(binder.operations), left, binder.continues, binder.answer, frozenset(binder.located))


@dataclass
class _ScriptBinder:
    """Follows a script's statements, keeping track of which store each table's name means.

    `implied` are the tables that another script declares, which this one may still CREATE.
    `located` are those created with a LOCATION.
    """

    library: Library
    slots: Slots
    operations: list[Operation] = field(default_factory=list)
    stores: dict[str, Table] = field(default_factory=dict)
    continues: dict[str, str] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    temporary: set[str] = field(default_factory=set)
    implied: set[str] = field(default_factory=set)
    located: set[str] = field(default_factory=set)
    answer: Query | None = None
    count: int = 0
    periods: s.Periods = s.Periods.ALL
    # The stores as the statements for later periods found them.
    before_later: dict[str, Table] = field(default_factory=dict)

    def enter(self, periods: s.Periods) -> None:
        """Go on to statements that are run in these periods."""
        if periods is self.periods:
            return
        if self.periods is s.Periods.LATER:
            self._carry_first_load()
        self.periods = periods
        self.before_later = dict(self.stores)

    def _carry_first_load(self) -> None:
        """Where later periods put a new table in an old one's place, the first period keeps its rows."""
        for name, old in self.before_later.items():
            new = self.stores.get(name)
            if new and new.name != old.name:
                rows = Query(tree.Select(tree.outputs_of("t", old.all_columns), tree.Scan(old, "t")))
                put = Put(new, _fitted(rows, new.all_columns), overwrite=True, periods=s.Periods.FIRST)
                self.operations.append((put,))

    def bind(self, each: s.Statement) -> None:
        match each:
            case s.Ask():
                self.answer = self._query(each.query)
            case s.Create():
                self._create(each)
            case s.CreateView():
                self.library.define_view(each.name, each.fingerprint, each.query, each.names, self.slots)
            case s.Fill():
                self.operations.append(tuple(map(self._insert, each.inserts)))
            case s.Drop():
                self._forget(each.name)
            case s.Rename():
                store = self._store(each.name)
                self._check_free(each.new_name)
                if each.name in self.temporary:
                    self.temporary.add(each.new_name)
                self._forget(each.name)
                self._name(each.new_name, store)
            case s.AddColumns():
                store = self._store(each.name)
                self._name(each.name, _checked(replace(store, columns=store.columns + each.columns)))
            case s.Partitions():
                self.operations += (self._partitions(each, spec) for spec in each.specs)
            case s.CreateMacro():
                macro = Macro(each.name, each.fingerprint, each.parameters, each.body, self.slots)
                macro([Literal(None, p.type) for p in each.parameters], self.library.catalog(self.slots))
                self.library.functions[each.name] = macro
            case s.CreateFunction() if each.name not in self.library.functions:
                raise SqlError(
                    f'the Java function "{each.name}" is not supported',
                    remedy="Write a macro or a Python function of that name in macros/.",
                )

    def _query(self, query: Syntax) -> Query:
        return self.library.bind(query, self.slots)

    def create(self, name: str, shape: Table, *, continuing: bool) -> Table:
        self.count += 1
        columns = tuple(column for column in shape.columns if not column.hidden)
        store = _checked(
            Table(f"{STORE}{self.count}", columns, shape.partition_by, null_text=shape.null_text)
        )
        if self.periods is s.Periods.FIRST:
            # Later periods do not run this CREATE, and find the table as the period before left it.
            self.dropped.discard(name)
            continuing = True
        if continuing and name not in self.dropped:
            self.continues[name] = store.name
        return self._name(name, store)

    def _name(self, name: str, store: Table) -> Table:
        self.stores[name] = store
        self.library.tables[name] = store
        return store

    def _forget(self, name: str) -> None:
        self.dropped.add(name)
        self.temporary.discard(name)
        self.implied.discard(name)
        if self.stores.pop(name, None):
            del self.library.tables[name]
        # Only what this script has defined can go: a branch keeps the project's own.
        self.library.views.pop(name, None)

    def _check_free(self, name: str) -> None:
        if name in self.stores and name not in self.implied:
            raise SqlError(
                f'the table "{name}" already exists', remedy="DROP it first, or add IF NOT EXISTS."
            )

    def _create(self, each: s.Create) -> None:
        if each.if_absent and each.name in self.stores:
            return
        self._check_free(each.name)
        self.implied.discard(each.name)
        if each.temporary:
            self.temporary.add(each.name)
        if each.has_location and each.name not in self.continues:
            self.dropped.discard(each.name)  # Dropping an external table leaves its files.
        if each.has_location:
            self.located.add(each.name)
        query = self._query(each.query) if each.query else None
        if query and not each.is_like:
            columns = query.stored_columns
            store = self.create(each.name, Table("", columns, null_text=each.null_text), continuing=False)
            rows = _with_nulls(_fitted(query, columns), store)
            self.operations.append((Put(store, rows, overwrite=True, periods=self.periods),))
            return
        shape = Table("", each.columns, each.partition_by, null_text=each.null_text)
        if query:
            assert each.query
            if self.library.expand(each.query).find(exp.Subquery):
                shape = Table("", query.columns)  # It is like a view.
            else:
                table = tree.scans(query)[0].table
                shape = table.without(self.library.withheld(table))
        self.create(each.name, shape, continuing=not each.temporary)

    def _store(self, name: str) -> Table:
        if name in self.stores:
            return self.stores[name]
        if name in self.library.tables or name in self.library.views:
            raise SqlError(f'"{name}" cannot be changed here', remedy="Each table has one writer.")
        raise SqlError(f'there is no table "{name}"', remedy=suggest(name, self.stores) or "CREATE it first.")

    def _insert(self, each: s.Insert) -> Put:
        try:
            store = self._store(each.name)
            keys = [column.name for column in store.partition_by]
            if each.partition and sorted(each.partition) != sorted(keys):
                raise SqlError(
                    f"{each.name} is partitioned by ({', '.join(keys)}), not ({', '.join(each.partition)})"
                )
            given = [each.partition.get(key) for key in keys]
            static = [value for value in given if value is not None]
            if any(value is None for value in given[: len(static)]):
                raise SqlError("a dynamic partition column cannot come before a static one")
            targets = store.columns + store.partition_by[len(static) :]
            query = _with_nulls(_fitted(self._query(each.query), targets, each.columns), store)
            if each.if_absent and len(static) < len(keys):
                raise SqlError("IF NOT EXISTS needs a value for each partition column")
            constants = tuple(map(self._constant, static))
            return Put(store, query, each.overwrite, constants, each.if_absent, self.periods)
        except SqlError as error:
            raise error.at(line=each.line) from None

    def _constant(self, value: Syntax) -> Literal | Param:
        body = self._query(exp.Select(expressions=[value.copy()])).body
        found = body.outputs[0].value if isinstance(body, tree.Select) else None
        if isinstance(found, tree.Call) and found.name == "cast":
            found = found.args[0]
        if not isinstance(found, Param) and not (
            isinstance(found, Literal) and found.value not in (None, "")
        ):
            raise SqlError("a partition's value must be a constant, and not empty")
        return found

    def _partitions(self, each: s.Partitions, spec: tuple[Syntax, ...]) -> Operation:
        store = self._store(each.name)
        if each.add:
            values = {item.this.name.lower(): item.expression for item in spec if isinstance(item, exp.EQ)}
            if len(values) != len(store.partition_by):
                raise SqlError("ADD PARTITION needs a value for each partition column")
            nothing = exp.select(*(exp.Null() for _ in store.columns)).limit(0)
            return (
                self._insert(
                    s.Insert(
                        line=each.line,
                        name=each.name,
                        query=nothing,
                        overwrite=False,
                        partition=values,
                        columns=(),
                    )
                ),
            )
        keys = Library({"partitions": Table("", store.partition_by)})
        test = exp.select(exp.and_(exp.true(), *(item.copy() for item in spec))).from_("partitions")
        body = keys.bind(test, self.slots).body
        if not isinstance(body, tree.Select) or not evaluate.can_evaluate(body.outputs[0].value):
            raise SqlError("a partition is chosen by comparing its columns with constants")
        return Delete(store, body.outputs[0].value, self.periods)


def _checked(store: Table) -> Table:
    names = [column.name for column in store.all_columns]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise SqlError(f'two columns are named "{repeated}"')
    for column in store.partition_by:
        if not (column.type.is_text or column.type.is_integer or column.type == types.DATE):
            raise SqlError(f"a partition column of type {column.type} is not supported")
    return store


def _fitted(query: Query, targets: tuple[Column, ...], listed: tuple[str, ...] = ()) -> Query:
    """The query's columns, by position, as those of a table. Any that are not `listed` are NULL."""
    names = [column.name for column in targets]
    if unknown := [name for name in listed if name not in names]:
        raise SqlError(f'column "{unknown[0]}" is not in the table', remedy=suggest(unknown[0], names))
    order = list(listed or names)
    if len(order) != len(query.columns):
        raise SqlError(
            f"the table takes {len(order)} columns ({', '.join(order)}),"
            f" and the query gives {len(query.columns)}"
        )
    given = {
        name: tree.Ref("given", name, column.type) for name, column in zip(order, query.columns, strict=True)
    }
    outputs = (tree.Output(c.name, cast(given.get(c.name, Literal(None, c.type)), c.type)) for c in targets)
    return replace(
        query, body=tree.Select(tuple(outputs), tree.Derived(tree.renamed(query.body, order), "given"))
    )


def _with_nulls(query: Query, store: Table) -> Query:
    """A text table reads its null text back as NULL."""
    if store.null_text is None or not isinstance(query.body, tree.Select):
        return query
    mark = Literal(store.null_text, types.STRING)
    texts = {c.name for c in store.columns if c.type == types.STRING}
    outputs = (
        replace(each, value=call("nullif", each.value, mark)) if each.name in texts else each
        for each in query.body.outputs
    )
    return replace(query, body=replace(query.body, outputs=tuple(outputs)))
