"""Following `if`, `case`, `&&` and loops.

Where a condition cannot be decided, both branches are followed, and one that gives up is passed over.
That is right for `if the file is there`. For `if it is Monday` it is not, so that is reported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from honeyhouse.adopt.shell.commands import Leave
from honeyhouse.adopt.shell.conditions import Outcome, decide, matches
from honeyhouse.adopt.shell.syntax import source_of
from honeyhouse.adopt.shell.words import MOST_ITEMS

if TYPE_CHECKING:
    from tree_sitter import Node

    from honeyhouse.adopt.shell.interpreter import Shell

Branch = Callable[[], Outcome]
_UNDECIDED = (
    "what is run depends here on the day, or on a value that is only known as the script runs."
    " The task runs it in every period: put the condition in its SQL, or give it `every`."
)


def _nothing() -> Outcome:
    return Outcome.TRUE


def _choose(shell: Shell, condition: Outcome, then: Branch, otherwise: Branch = _nothing) -> Outcome:
    if condition.is_decided:
        return then() if condition is Outcome.TRUE else otherwise()
    place = shell.place
    work = len(shell.run.work)
    before = shell.variables
    results = []
    left: list[Leave] = []
    for branch in (then, otherwise):
        shell.variables = dict(before)
        try:
            branch()
            results.append(shell.variables)
        except Leave as leave:
            left.append(leave)
    shell.variables = dict(before)
    shell.place = place
    for result in reversed(results):
        for name, value in result.items():
            is_disputed = condition is Outcome.UNKNOWN and any(each.get(name) != value for each in results)
            if is_disputed:
                shell.variables[name] = [shell.unknown(f"the variable {name}, which depends on a condition,")]
            elif value != before.get(name):
                shell.variables[name] = value
    if condition is Outcome.UNKNOWN and (
        len(shell.run.work) > work or not all(each.has_failed for each in left)
    ):
        shell.gap(_UNDECIDED, place)
    if not results:
        raise min(left, key=lambda leave: leave.has_failed)
    return Outcome.TRUE


def joined(shell: Shell, left: Outcome, sign: str, right: Branch) -> Outcome:
    """`a && b` or `a || b`, given how `a` has ended."""
    needed = left if sign == "&&" else left.negated()
    if needed.is_decided:
        return right() if needed is Outcome.TRUE else left
    _choose(shell, needed, right)
    return left


def _list(shell: Shell, node: Node) -> Outcome:
    left, sign, right = [child for child in node.children if child.type != "comment"]
    return joined(shell, shell.follow(left), sign.type, lambda: shell.follow(right))


def _if(shell: Shell, node: Node) -> Outcome:
    others = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
    return _clauses(shell, [node, *others])


def _clauses(shell: Shell, clauses: Sequence[Node]) -> Outcome:
    if not clauses:
        return Outcome.TRUE
    if clauses[0].type == "else_clause":
        return shell.follow(clauses[0])
    parts = [child for child in clauses[0].children if child not in clauses]
    then = next((at for at, child in enumerate(parts) if child.type == "then"), len(parts))
    condition = shell.follow_all(parts[:then])
    return _choose(
        shell, condition, lambda: shell.follow_all(parts[then:]), lambda: _clauses(shell, clauses[1:])
    )


def _case(shell: Shell, node: Node) -> Outcome:
    value = "".join(map(shell.words.text, node.children_by_field_name("value")))
    items = []
    # Every label is tried, even after one has matched, since that is how a script's labels are found.
    for item in (child for child in node.children if child.type == "case_item"):
        labels = item.children_by_field_name("value")
        outcomes = [matches(value, shell.words.text(label), shell) for label in labels]
        best = next((each for each in (Outcome.TRUE, Outcome.UNKNOWN) if each in outcomes), Outcome.FALSE)
        if best is not Outcome.FALSE:
            items.append((best, [child for child in item.children if child not in labels]))
    rest: Branch = _nothing
    for outcome, body in reversed(items):
        rest = partial(_choose, shell, outcome, partial(shell.follow_all, body), rest)
    return rest()


def _test(shell: Shell, node: Node) -> Outcome:
    if source_of(node).startswith("(("):
        return arithmetic_test(shell, source_of(node)[2:-2])
    return decide(list(_test_words(shell, node.children[1:-1])), shell)


def _test_words(shell: Shell, nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        if node.type in ("binary_expression", "unary_expression"):
            yield from _test_words(shell, node.children)
        elif node.type == "regex":
            yield shell.words.expand(source_of(node))
        else:
            yield shell.words.text(node)


def arithmetic_test(shell: Shell, written: str) -> Outcome:
    """`(( ... ))`."""
    number = shell.words.number(written)
    return Outcome.UNKNOWN if number is None else Outcome.of(number)


def _turn(shell: Shell, loop: Node) -> Outcome:
    return shell.until("continue", lambda: shell.follow_all(loop.children_by_field_name("body")))


def _for(shell: Shell, node: Node) -> Outcome:
    name = "".join(map(source_of, node.children_by_field_name("variable")))
    listed = node.children_by_field_name("value")
    values = [value for each in listed for value in _loop_values(shell, each)] if listed else shell.arguments

    def loop() -> Outcome:
        for value in values:
            shell.variables[name] = [value]
            _turn(shell, node)
        return Outcome.TRUE

    return shell.until("break", loop)


def _loop_values(shell: Shell, word: Node) -> Iterator[str]:
    for value in shell.words.fields(word):
        files = shell.folder.matching(shell.absolute(value)) if "*" in value else []
        yield from [f"/{file}" for file in files] or [value]


def _repeat(shell: Shell, node: Node, condition: Branch, after: Callable[[], object] = _nothing) -> Outcome:
    """A loop whose end cannot be known, as one over a range of days, is followed once."""

    def loop() -> Outcome:
        for _ in range(MOST_ITEMS):
            before = (dict(shell.variables), shell.input, shell.arguments)
            outcome = condition()
            if outcome is Outcome.FALSE:
                break
            work = len(shell.run.work)
            _turn(shell, node)
            after()
            if not outcome.is_decided and len(shell.run.work) > work:
                shell.note("a loop, which `run --from D --to D` takes the place of", shell.place_of(node))
            if not outcome.is_decided or before == (shell.variables, shell.input, shell.arguments):
                break
        else:
            raise OverflowError("too many turns")
        return Outcome.TRUE

    return shell.until("break", loop)


def _while(shell: Shell, node: Node) -> Outcome:
    def condition() -> Outcome:
        outcome = shell.follow_all(node.children_by_field_name("condition"))
        return outcome.negated() if node.children[0].type == "until" else outcome

    return _repeat(shell, node, condition)


def _counting_for(shell: Shell, node: Node) -> Outcome:
    first, condition, update = (
        "".join(map(source_of, node.children_by_field_name(part)))
        for part in ("initializer", "condition", "update")
    )
    shell.words.number(first)
    return _repeat(shell, node, lambda: arithmetic_test(shell, condition), lambda: shell.words.number(update))


FOLLOWERS: dict[str, Callable[[Shell, Node], Outcome]] = {
    "list": _list,
    "if_statement": _if,
    "case_statement": _case,
    "test_command": _test,
    "for_statement": _for,
    "while_statement": _while,
    "c_style_for_statement": _counting_for,
}
