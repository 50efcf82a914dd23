"""Where a command's input comes from and its output goes: pipes, files and here-documents."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from honeyhouse.adopt.shell import branches
from honeyhouse.adopt.shell.conditions import Outcome
from honeyhouse.adopt.shell.syntax import source_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from honeyhouse.adopt.shell.interpreter import Shell

_DATA_FILE = re.compile(r"\.(csv|tsv|txt|dat|json|xlsx?)$")


def follow_pipeline(
    shell: Shell, stages: Sequence[Node], first: Callable[[], Outcome] | None = None
) -> Outcome:
    """Follow commands that each read what the one before prints. `first` comes before them all."""
    *earlier, last = filter(None, [first, *(partial(shell.follow, stage) for stage in stages)])
    outer_input = shell.input
    try:
        for stage in earlier:
            shell.input = _captured(shell, stage)[1]
        return last()
    finally:
        shell.input = outer_input


def follow_redirected(shell: Shell, node: Node) -> Outcome:
    """Follow a command or a block, with the redirections that stand after it."""
    body = node if node.type == "command" else node.child_by_field_name("body")
    redirects = [child for child in node.children if child.type.endswith("_redirect")]
    if body is None:
        return Outcome.TRUE
    if body != node and body.type == "command":
        redirects += (child for child in body.children if child.type.endswith("_redirect"))
    # tree-sitter hangs a redirection on all of `a && b > file` or `a | b > file`, and not on b.
    if body.type == "list":
        left, sign, right = [child for child in body.children if child.type != "comment"]
        return branches.joined(shell, shell.follow(left), sign.type, lambda: _with(shell, right, redirects))
    return _with(shell, body, redirects)


def _with(shell: Shell, body: Node, redirects: list[Node]) -> Outcome:
    """tree-sitter puts all that follows `<<EOF` on its line inside the here-document's node."""
    here = next((each for each in redirects if each.type == "heredoc_redirect"), None)
    if here is None:
        return _redirected(shell, body, redirects)
    redirects = redirects + here.children_by_field_name("redirect")
    follow = partial(_redirected, shell, body, redirects)
    if pipes := [child for child in here.children if child.type == "pipeline"]:
        return follow_pipeline(shell, pipes[0].named_children, follow)
    outcome = follow()
    if (sign := here.child_by_field_name("operator")) and (right := here.child_by_field_name("right")):
        return branches.joined(shell, outcome, sign.type, lambda: shell.follow(right))
    return outcome


def _redirected(shell: Shell, body: Node, redirects: Sequence[Node]) -> Outcome:
    given: str | None = None
    saved_to = ""
    is_appended = False
    more_words: list[Node] = []
    for redirect in redirects:
        sign = next(child.type for child in redirect.children if not child.is_named)
        if redirect.type == "heredoc_redirect":
            given = _here_document(shell, redirect, strips_tabs=sign == "<<-")
            more_words += redirect.children_by_field_name("argument")
        elif redirect.type == "herestring_redirect":
            given = shell.words.text(redirect.named_children[-1]) + "\n"
        elif destinations := redirect.children_by_field_name("destination"):
            path = shell.words.text(destinations[0])
            more_words += destinations[1:]
            if sign == "<":
                text = shell.file_text(path)
                given = (
                    shell.unknown("the text of a file that is not in the folder") if text is None else text
                )
            elif not source_of(redirect).startswith("2"):
                saved_to = shell.absolute(path)
                is_appended = sign.endswith(">>")

    def follow() -> Outcome:
        return shell.simple_command(body, more_words) if body.type == "command" else shell.follow(body)

    outer_input = shell.input
    was_saving = shell.is_saving
    if given is not None:
        shell.input = given
    try:
        if not saved_to:
            return follow()
        shell.is_saving = bool(_DATA_FILE.search(saved_to))
        outcome, printed = _captured(shell, follow)
        shell.written[saved_to] = (shell.written.get(saved_to, "") if is_appended else "") + printed
        return outcome
    finally:
        shell.is_saving = was_saving
        if given is not None:
            shell.input = outer_input


def _here_document(shell: Shell, redirect: Node, *, strips_tabs: bool) -> str:
    parts = {child.type: child for child in redirect.children}
    if not (body := parts.get("heredoc_body")):
        return ""
    # The node begins after the first line's indent.
    text = " " * body.start_point.column + (body.text or b"").decode()
    if strips_tabs:
        text = re.sub(r"(?m)^\t+", "", text.lstrip(" "))
    if not re.search(r"""['"\\]""", source_of(parts["heredoc_start"])):
        text = shell.words.expand(text, escapable="$`\\")
    return shell.words.traced(text, body)


def _captured(shell: Shell, follow: Callable[[], Outcome]) -> tuple[Outcome, str]:
    outer_output = shell.output
    shell.output = []
    try:
        return follow(), "".join(shell.output)
    finally:
        shell.output = outer_output
