"""Finding the calls of Java functions, and drafting a Python outline for each."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from honeyhouse.adopt.drafts import Draft
from honeyhouse.adopt.folder import Place
from honeyhouse.adopt.statements import Statement, parsed
from honeyhouse.hiveql import functions, syntax
from honeyhouse.hiveql.functions.refusals import is_refused

_DECLARED = re.compile(r"""(?is)\b(function|macro)\s+(?:`?\w+`?\.)?`?(\w+)`?(?:\s+as\s+['"]([\w.$]+)['"])?""")
# What the binder knows, though it is in no table of functions.
_SPECIAL = ("like", "rlike", "field", "istrue", "isfalse", "isnottrue", "isnotfalse", "any", "some", "all")
_CONDITIONS = (exp.Where, exp.Having, exp.And, exp.Or, exp.Not)


@dataclass
class JavaFunction:
    """A function that Hive does not have itself, and how it is called.

    `columns` are those that it makes, if it is a table function.
    """

    name: str
    java_class: str = ""
    declared_in: list[str] = field(default_factory=list)
    places: dict[Place, None] = field(default_factory=dict)
    argument_counts: set[int] = field(default_factory=set)
    columns: int = 0
    is_condition: bool = False

    def draft(self) -> Draft:
        """A Python function with the right signature, which fails when it is called."""
        parameters = [
            f"argument{at + 1}: str | None" + (" = None" if at >= min(self.argument_counts) else "")
            for at in range(max(self.argument_counts))
        ]
        imports = "from honeyhouse import function\n"
        result = "bool | None" if self.is_condition else "str | None"
        if self.columns:
            imports = f"from collections.abc import Iterator\n\n{imports}"
            row = "str" if self.columns == 1 else f"tuple[{', '.join(['str'] * self.columns)}]"
            result = f"Iterator[{row}]"
        path = f"macros/{self.name}.py"
        calls = "".join(
            f"#   {ascii(str(place))[1:-1] if not str(place).isprintable() else place}\n"
            for place in self.places
        )
        text = (
            f"# It takes the place of {self.java_class or 'a Java function'}, which was called at:\n{calls}\n"
            f"{imports}\n\n@function\ndef {self.name}({', '.join(parameters)}) -> {result}:\n"
            f'    raise NotImplementedError("Write {self.name} in {path}.")\n'
        )
        return Draft(path, text, self.declared_in, {1: next(iter(self.places))})


def java_functions(
    statements: Iterable[Statement], declarations: Sequence[Statement], known: Collection[str]
) -> dict[str, JavaFunction]:
    """The functions that some statements call, and that are neither Hive's, macros, nor `known`."""
    declared = [(each, found) for each in declarations if (found := _DECLARED.search(each.code))]
    macros = {found[2].lower() for _, found in declared if found[1].lower() == "macro"}
    found_functions: dict[str, JavaFunction] = {}
    for statement in statements:
        tree = parsed(statement.code)
        if tree is None:
            continue
        names = functions.beyond_hive([tree]) - {*functions.FUNCTIONS, *_SPECIAL, *macros, *known}
        for call in tree.find_all(exp.Anonymous):
            name = call.name.lower()
            if name in names and name.isidentifier() and not is_refused(name):
                _note_call(found_functions.setdefault(name, JavaFunction(name)), call, statement)
    for each, found in declared:
        if function := found_functions.get(found[2].lower()):
            function.java_class = found[3] or ""
            function.declared_in += each.files
    return found_functions


def _note_call(function: JavaFunction, call: exp.Anonymous, statement: Statement) -> None:
    line = statement.place.line + (syntax.line_of(call) or 1) - 1
    function.places[Place(statement.place.file, line)] = None
    function.argument_counts.add(len(call.expressions))
    holder = call.parent.parent if isinstance(call.parent, exp.Dot) else call.parent
    if isinstance(holder, exp.Lateral):
        function.columns = len(holder.alias_column_names) or 1
    elif isinstance(holder, exp.Aliases):
        function.columns = len(holder.aliases)
    elif isinstance(holder, _CONDITIONS):
        function.is_condition = True
