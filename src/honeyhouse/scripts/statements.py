"""A text's statements, as syntax. SET and USE are applied here, and go no further."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlglot import exp

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import syntax, template
from honeyhouse.hiveql.syntax import Syntax, only
from honeyhouse.hiveql.tables import INTERNAL, Column
from honeyhouse.hiveql.template import Rendered

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
_STATEMENT = re.compile(rf"\s*set\s[^;]*|(?:{_QUOTED}|[^;])+", re.DOTALL | re.IGNORECASE)
_SPEC = re.compile(rf"partition\s*\(((?:{_QUOTED}|[^)])*)\)", re.IGNORECASE)
_TABLE = r"((?:`[^`]+`|\w+)(?:\.(?:`[^`]+`|\w+))?)"
# What only tunes, informs or keeps house on a cluster, and changes no rows.
_IGNORED = re.compile(
    r"(?:add|delete|list)\s+(?:jar|file|archive)|analyze\s|msck\s|reset\b|reload\b|show\s|desc(?:ribe)?\s"
    r"|explain\s|(?:create|alter)\s+(?:database|schema)\s|drop\s+temporary\s+(?:macro|function)\s"
    rf"|alter\s+table\s+{_TABLE}\s+(?:(?:un)?set\s+tblproperties|set\s+fileformat|(?:partition\s*\([^)]*\)\s*)?concatenate)",
    re.IGNORECASE,
)
_REFUSED = {
    r"load\s+data": ("LOAD DATA", "Describe the file in schemas/, and use `honeyhouse load`."),
    r"(?:update|delete|merge)\b": ("changing rows in place", "Write the table with INSERT OVERWRITE."),
    r"(?:dfs|source)\s|!": ("a shell or file command", None),
}
# Settings that change answers, and the one value of each that Honeyhouse has.
_PINNED = {
    "hive.default.nulls.last": "false",
    "hive.support.quoted.identifiers": "column",
    "hive.orderby.position.alias": "true",
    "hive.variable.substitute": "true",
    "hive.datetime.formatter": "datetime",
    "hive.local.time.zone": None,
}


_PERIODS_SETTING = "honeyhouse.periods"


class Periods(StrEnum):
    """The periods of a task in which a statement is run, as `SET honeyhouse.periods` last said."""

    ALL = "all"
    FIRST = "first"
    LATER = "later"


@dataclass(frozen=True, kw_only=True)
class Statement:
    """One statement of a script. `fingerprint` is a hash of what it says, whatever its layout."""

    line: int
    fingerprint: str = ""
    periods: Periods = Periods.ALL


@dataclass(frozen=True, kw_only=True)
class Ask(Statement):
    """A query that writes nothing: a SELECT, or VALUES."""

    query: Syntax


@dataclass(frozen=True, kw_only=True)
class OnTable(Statement):
    """A statement about one table or view, whose `name` has any database of a USE before it."""

    name: str


@dataclass(frozen=True, kw_only=True)
class Create(OnTable):
    """CREATE TABLE. `query` is that of a CTAS, or for LIKE, one of all the other table's columns."""

    columns: tuple[Column, ...] = ()
    partition_by: tuple[Column, ...] = ()
    query: Syntax | None = None
    is_like: bool = False
    if_absent: bool = False
    temporary: bool = False
    has_location: bool = False
    null_text: str | None = None


@dataclass(frozen=True, kw_only=True)
class CreateView(OnTable):
    """CREATE VIEW. `names`, if there are any, rename the query's columns."""

    query: Syntax
    names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Insert(OnTable):
    """INSERT INTO or OVERWRITE. `partition` has each column's value, or None where the rows give it."""

    query: Syntax
    overwrite: bool
    partition: Mapping[str, Syntax | None]
    columns: tuple[str, ...]
    if_absent: bool = False


@dataclass(frozen=True, kw_only=True)
class Fill(Statement):
    """One INSERT, or the several of a multi-insert, which all see the tables as they were before."""

    inserts: tuple[Insert, ...]


@dataclass(frozen=True, kw_only=True)
class Drop(OnTable):
    """DROP TABLE or DROP VIEW."""


@dataclass(frozen=True, kw_only=True)
class Rename(OnTable):
    """ALTER TABLE ... RENAME TO."""

    new_name: str


@dataclass(frozen=True, kw_only=True)
class AddColumns(OnTable):
    """ALTER TABLE ... ADD COLUMNS."""

    columns: tuple[Column, ...]


@dataclass(frozen=True, kw_only=True)
class Partitions(OnTable):
    """Add, or delete, the partitions of each spec. A spec of no conditions is the whole table."""

    specs: tuple[tuple[Syntax, ...], ...]
    add: bool = False


@dataclass(frozen=True, kw_only=True)
class CreateMacro(Statement):
    """CREATE TEMPORARY MACRO: a name for an expression over its parameters."""

    name: str
    parameters: tuple[Column, ...]
    body: Syntax


@dataclass(frozen=True, kw_only=True)
class CreateFunction(Statement):
    """A Java function, for which macros/ must have a stand-in."""

    name: str


def read_statements(rendered: Rendered, variables: Mapping[str, Any]) -> tuple[list[Statement], Rendered]:
    """The statements, and the text with its variables filled in. Lines are the rendered text's."""
    syntax.check_length(len(rendered.text))
    reader = _StatementReader(rendered, dict(variables))
    texts = []
    found: list[Statement] = []
    line = 1
    position = 0
    for match in _STATEMENT.finditer(rendered.text):
        if match[0].strip().lower() in ("exit", "quit"):
            break
        start = match.end() - len(match[0].lstrip())
        line = line + rendered.text.count("\n", position, start)
        position = start
        try:
            texts.append(template.substitute(match[0], reader.variables))
        except SqlError as error:
            error.line = rendered.text.count("\n", 0, match.start()) + (error.line or 1)
            raise
        try:
            found += reader.read(texts[-1].strip(), line)
        except SqlError as error:
            raise error.at(line=line) from None
    return found, replace(rendered, text=";".join(texts))


class _StatementReader:
    """Parses statements one at a time, and remembers what SET and USE have said so far."""

    def __init__(self, rendered: Rendered, variables: dict[str, Any]) -> None:
        self.slots = rendered.slots
        self.variables = variables
        self.database = ""
        self.periods = Periods.ALL

    def read(self, text: str, line: int) -> Iterator[Statement]:
        if not text or _IGNORED.match(text):
            return
        if setting := re.fullmatch(r"(?is)set\b\s*(?:hivevar:|hiveconf:)?([^=\s]*)\s*(?:=(.*))?", text):
            self._set(setting[1], setting[2])
            return
        if use := re.fullmatch(r"(?i)use\s+`?(\w+)`?", text):
            self.database = "" if use[1].lower() == "default" else use[1].lower()
            return
        for pattern, (what, remedy) in _REFUSED.items():
            if re.match(pattern, text, re.IGNORECASE):
                raise SqlError(f"{what} is not supported", remedy=remedy)
        placed = "\n" * (line - 1) + text
        statement = self._by_pattern(placed, line) or self._by_parser(self._parse(placed), line)
        fingerprint = self.database + syntax.fingerprint(placed, self.slots)
        if self.periods is not Periods.ALL:
            fingerprint += self.periods
        yield replace(statement, fingerprint=fingerprint, periods=self.periods)

    def _set(self, name: str, value: str | None) -> None:
        if value is None:
            return
        if name in _PINNED and value.strip().lower() != _PINNED[name]:
            raise SqlError(f"SET {name} would change answers, and is not supported")
        if name.lower() == _PERIODS_SETTING:
            if value.strip().lower() not in tuple(Periods):
                raise SqlError(f'{name} cannot be "{value.strip()}"', remedy="Write first, later or all.")
            self.periods = Periods(value.strip().lower())
        self.variables[name] = value.strip()

    def _parse(self, text: str) -> Syntax:
        if len(statements := syntax.parse(text)) != 1:
            raise SqlError("a variable may not add a statement, or take one away")
        [parsed] = statements
        if self.database:
            for table in parsed.find_all(exp.Table):
                table.meta["database"] = self.database
        return parsed

    def _name(self, table: Syntax | str) -> str:
        written = table.replace("`", "").lower() if isinstance(table, str) else syntax.table_name(table)  # type: ignore[arg-type]
        if not re.fullmatch(rf"(?!{INTERNAL})\w+(\.\w+)?", written, re.ASCII):
            raise SqlError(f'"{written}" cannot name a table', remedy="Use letters, digits and _.")
        if self.database and "." not in written:
            written = f"{self.database}.{written}"
        return written.removeprefix("default.")

    def _by_pattern(self, text: str, line: int) -> Statement | None:
        """The statements that sqlglot does not parse."""
        if found := re.match(
            r"(?is)\s*create\s+temporary\s+macro\s+`?(\w+)`?\s*\(((?:[^()]|\([^()]*\))*)\)", text
        ):
            columns = found[2].strip() and self._parse(f"CREATE TABLE t ({found[2]})").this.expressions
            body = self._parse("SELECT " + "\n" * found[0].count("\n") + text[found.end() :])
            only(body, "expressions")
            if len(body.expressions) != 1 or body.expressions[0].find(exp.Query):
                raise SqlError("a macro is one expression, with no query in it")
            return CreateMacro(
                line=line, name=found[1].lower(), parameters=_columns(columns or ()), body=body.expressions[0]
            )
        if found := re.match(r"(?i)\s*create\s+(?:temporary\s+)?function\s+`?(\w+)", text):
            return CreateFunction(line=line, name=found[1].lower())
        if found := re.match(
            rf"(?i)\s*alter\s+table\s+{_TABLE}\s+(add|drop)\s+(?:if\s+(?:not\s+)?exists\s+)?partition\b", text
        ):
            specs = tuple(
                tuple(self._parse("\n" * (line - 1) + f"SELECT {spec}").expressions)
                for spec in _SPEC.findall(text)
            )
            if re.search(r"(?i)\blocation\b", _SPEC.sub("", text[found.end(1) :])):
                raise SqlError("adding a partition by its LOCATION is not supported", remedy=LOCATION_REMEDY)
            return Partitions(
                line=line, name=self._name(found[1]), specs=specs, add=found[2].lower() == "add"
            )
        return None

    def _by_parser(self, node: Syntax, line: int) -> Statement:
        kind = node.text("kind").upper()
        if isinstance(node, exp.Query | exp.Values):
            return Ask(line=line, query=node)
        if isinstance(node, exp.Insert):
            return Fill(line=line, inserts=(self._insert(node, node, line),))
        if isinstance(node, exp.MultitableInserts):
            only(node, "expressions", "source", "with_")
            return Fill(line=line, inserts=tuple(self._insert(each, node, line) for each in node.expressions))
        if isinstance(node, exp.Create) and kind in ("TABLE", "VIEW"):
            return self._create(node, line)
        if isinstance(node, exp.Drop) and kind in ("TABLE", "VIEW") and len(node.args["tables"]) == 1:
            return Drop(line=line, name=self._name(node.args["tables"][0]))
        if isinstance(node, exp.TruncateTable) and len(node.expressions) == 1:
            spec = node.args["partition"].expressions if node.args.get("partition") else ()
            return Partitions(line=line, name=self._name(node.expressions[0]), specs=(tuple(spec),))
        if isinstance(node, exp.Alter) and kind == "TABLE" and len(node.args["actions"]) == 1:
            action = node.args["actions"][0]
            name = self._name(node.this)
            if isinstance(action, exp.AlterRename):
                return Rename(line=line, name=name, new_name=self._name(action.this))
            if isinstance(action, exp.Schema):
                return AddColumns(line=line, name=name, columns=_columns(action.expressions))
        if isinstance(node, exp.Condition | exp.Alias):
            raise SqlError(
                "syntax error: this is no statement", remedy="Begin with SELECT, WITH, INSERT or CREATE."
            )
        word = node.name if isinstance(node, exp.Command) else node.key
        raise SqlError(f"this form of {f'{word} {kind}'.strip().upper()} is not supported")

    def _create(self, node: exp.Create, line: int) -> Statement:
        schema = node.this if isinstance(node.this, exp.Schema) else None
        name = self._name(schema.this if schema else node.this)
        listed = schema.expressions if schema else []
        if node.text("kind").upper() == "VIEW":
            if node.find(exp.MaterializedProperty) or not node.expression:
                raise SqlError("this form of CREATE VIEW is not supported", remedy="Make it a task.")
            return CreateView(
                line=line, name=name, query=node.expression, names=tuple(each.name.lower() for each in listed)
            )
        properties = (
            {type(each): each for each in node.args["properties"].expressions}
            if node.args.get("properties")
            else {}
        )
        like = properties.get(exp.LikeProperty)
        partitioned = properties.get(exp.PartitionedByProperty)
        query = (
            exp.Select(expressions=[exp.Star()], from_=exp.From(this=like.this)) if like else node.expression
        )
        if bool(query) == bool(listed) or (query and partitioned):
            raise SqlError(
                "CREATE TABLE takes a list of columns, or LIKE, or AS and a query with no PARTITIONED BY"
            )
        return Create(
            line=line,
            name=name,
            columns=_columns(listed),
            partition_by=_columns(partitioned.this.expressions) if partitioned else (),
            query=query,
            is_like=bool(like),
            if_absent=bool(node.args.get("exists")),
            temporary=exp.TemporaryProperty in properties,
            null_text=_null_text(node),
            has_location=exp.LocationProperty in properties,
        )

    def _insert(self, node: exp.Insert, whole: Syntax, line: int) -> Insert:
        only(node, "this", "expression", "overwrite", "with_", "partition")
        schema = node.this if isinstance(node.this, exp.Schema) else None
        table = schema.this if schema else node.this
        query = node.expression
        if not isinstance(table, exp.Table):
            raise SqlError(
                "INSERT into a DIRECTORY is not supported",
                remedy="Write a table, and use `honeyhouse export`.",
            )
        if query is None:
            raise SqlError("INSERT needs a SELECT or VALUES")
        if source := whole.args.get("source"):
            if not isinstance(query, exp.Select) or query.args.get("from_"):
                raise SqlError("after FROM ... INSERT, each SELECT has no FROM of its own")
            source = source.copy()
            shared_joins = source.args.pop("joins", None) or []
            query.set("joins", shared_joins + (query.args.get("joins") or []))
            query.set("from_", exp.From(this=source))
        if ctes := whole.args.get("with_"):
            query = exp.Subquery(this=query, with_=ctes.copy())
        partition: dict[str, Syntax | None] = {}
        spec = table.args.get("partition") or node.args.get("partition")
        if spec:
            for item in spec.expressions:
                if isinstance(item, exp.EQ):
                    partition[item.this.name.lower()] = item.expression
                else:
                    partition[item.name.lower()] = None
        return Insert(
            line=syntax.line_of(table) or line,
            name=self._name(table),
            query=query.pop(),
            overwrite=bool(node.args.get("overwrite")),
            partition=partition,
            columns=tuple(each.name.lower() for each in schema.expressions) if schema else (),
            if_absent=bool(spec and spec.meta.get("if_absent")),
        )


LOCATION_REMEDY = "Describe the files in schemas/, or name the table under `tables:` in warehouse.yaml."


def _null_text(create: exp.Create) -> str | None:
    stored_as = create.find(exp.FileFormatProperty)
    if stored_as and stored_as.name.lower() in ("orc", "parquet", "avro"):
        return None
    for each in create.find_all(exp.Property):
        if value := each.args.get("value" if each.name == "serialization.null.format" else "null"):
            return str(value.name)
    return None


def _columns(definitions: Any) -> tuple[Column, ...]:
    found = []
    for each in definitions:
        if isinstance(each, exp.Identifier | exp.Column) or (
            isinstance(each, exp.ColumnDef) and not each.kind
        ):
            raise SqlError(f'column "{each.name}" needs a type')
        if isinstance(each, exp.ColumnDef) and each.kind:
            if each.find(exp.DefaultColumnConstraint):
                raise SqlError("a column's DEFAULT is not supported")
            found.append(Column(each.name.lower(), syntax.to_type(each.kind)))
    return tuple(found)
