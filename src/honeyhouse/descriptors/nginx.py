"""nginx's `log_format`, as HiveQL that takes a line apart."""

from __future__ import annotations

import re

from honeyhouse.descriptors.layers import Layers
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql.quoting import regex, text

COMBINED = (
    '$remote_addr - $remote_user [$time_local] "$request" $status'
    ' $body_bytes_sent "$http_referer" "$http_user_agent"'
)
REQUEST_PARTS = ("request_method", "request_uri", "uri", "args", "server_protocol")
TIME_PATTERNS = {"time_local": "dd/MMM/yyyy:HH:mm:ss Z", "time_iso8601": "iso", "msec": "epoch"}
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


class LogFormat:
    def __init__(self, written: str) -> None:
        if pieces := re.fullmatch(
            r"\s*(?:log_format\s+\w+\s+(?:escape=\w+\s+)?)?((?:'[^']*'\s*)+);?\s*", written
        ):
            written = "".join(re.findall("'([^']*)'", pieces[1]))
        self.text = COMBINED if written == "combined" else written.replace("\\t", "\t")
        parts = _VARIABLE.split(self.text)
        self._literals, self.variables = parts[::2], parts[1::2]
        if not self.variables:
            raise ProjectError("log_format has no $variable")

    def pattern(self, *, extra: bool, count: int | None = None) -> str:
        """A regular expression for the line, or for its start through `count` variables."""
        pattern = "^" + regex(self._literals[0])
        for at, variable in list(enumerate(self.variables))[:count]:
            after = self._literals[at + 1]
            # What opens the next field is not to be blamed on this one.
            shown = re.sub(r'(?<=.)\s*["\[]?$', "", after) if count == at + 1 < len(self.variables) else after
            pattern += f"({_any_value(variable, after)}){regex(shown)}"
        return pattern if count else pattern + (r"(?:[ \t].*)?$" if extra else r"[ \t]*$")

    def extract(self, layers: Layers, line: str, *, extra: bool) -> tuple[dict[str, str], str]:
        """Each variable's value, and the condition that the line has the format.

        Capture groups over a whole line are ten times slower than cutting it at its quotes, so
        they are kept for lines that cannot be cut, such as those with an escaped quote.
        """
        quick, is_plain = self._cut(layers, line, extra)
        whole = text(self.pattern(extra=extra))
        slow = layers.let(
            f"CASE WHEN {is_plain} THEN NULL WHEN {line} RLIKE {whole}"
            f" THEN _groups({line}, {whole}, {len(quick)}) END"
        )
        values: dict[str, str] = {}
        for at, variable in enumerate(self.variables):
            values.setdefault(variable, layers.let(f"if({is_plain}, {quick[at]}, {slow}.g{at + 1})"))
        if "request" in values:
            values = _request_parts(layers, values["request"]) | values
        return values, layers.let(f"{is_plain} OR {slow} IS NOT NULL")

    def _cut(self, layers: Layers, line: str, extra: bool) -> tuple[list[str], str]:
        segments = self.text.split('"')
        escaped = text('\\"')
        pieces = layers.let(f"CASE WHEN instr({line}, {escaped}) = 0 THEN split({line}, '\"') END")
        values, tests = [], [f"size({pieces}) {'>=' if extra else '='} {len(segments)}"]
        for at, segment in enumerate(segments):
            piece, is_last = f"{pieces}[{at}]", at == len(segments) - 1
            parts = _VARIABLE.split(segment)
            if is_last and extra and len(parts) == 1:
                tests.append(
                    f"({piece} = {text(segment)} AND size({pieces}) = {at + 1}"
                    f" OR instr({piece}, {text(segment + ' ')}) = 1)"
                )
            elif len(parts) == 1:
                tests.append(f"{piece} = {text(segment)}")
            elif parts[::2] == ["", ""] and not is_last and at:
                values.append(piece)
            else:
                groups = "".join(f"({_plain_value(after)}){regex(after)}" for after in parts[2::2])
                ending = "(?: .*)?$" if is_last and extra else "$"
                found = layers.let(
                    f"_groups({piece}, {text('^' + regex(parts[0]) + groups + ending)}, {len(parts) // 2})"
                )
                values += [f"{found}.g{n + 1}" for n in range(len(parts) // 2)]
                tests.append(f"{found}.g1 <> ''")
        return values, layers.let(f"coalesce({' AND '.join(tests)}, false)")

    def blame(self, line: str, labels: dict[str, str]) -> str:
        """Why a line does not have the format: the first field at which it departs from it."""
        cases = (
            f"WHEN NOT {line} RLIKE {text(self.pattern(extra=True, count=at + 1))} THEN "
            + text(f"{labels.get(variable, '$' + variable)}: missing, or cut off")
            for at, variable in enumerate(self.variables)
        )
        last = labels.get(self.variables[-1], "$" + self.variables[-1])
        return f"CASE {' '.join(cases)} ELSE {text(f'{last}: followed by fields that the format lacks')} END"


def _plain_value(after: str) -> str:
    return f"[^{regex(after[0])}]+" if after else "[^ ]+"


def _any_value(variable: str, after: str) -> str:
    if after.startswith('"'):
        # Unrolled, because Java overflows its stack on (?:a|b)* over a long text.
        return r'[^"\\]*(?:\\.[^"\\]*)*'
    if after and after[0] != " ":
        return f"[^{regex(after[0])}]*"
    special = {"time_local": r"[^ ]+ [+-]\d{4}", "remote_user": ".*?", "request": ".*?"}
    return special.get(variable, "[^ ]*(?:(?:,| :) [^ ]+)*")


def _request_parts(layers: Layers, request: str) -> dict[str, str]:
    """The parts of `GET /path?query HTTP/1.1`, whose URL may have spaces. NULL for garbage."""
    form = layers.let(
        f"CASE WHEN {request} RLIKE '^[A-Z][A-Z_-]* .+ HTTP/[0-9][.][0-9]$' THEN 9"
        f" WHEN {request} RLIKE '^[A-Z][A-Z_-]* .+ HTTP/[0-9]$' THEN 7"
        f" WHEN {request} RLIKE '^[A-Z][A-Z_-]* /' THEN 0 END"
    )
    space = layers.let(f"CASE WHEN {form} IS NOT NULL THEN instr({request}, ' ') END")
    url = layers.let(f"substr({request}, {space} + 1, length({request}) - {space} - {form})")
    mark = layers.let(f"instr({url}, '?')")
    parts = (
        f"substr({request}, 1, {space} - 1)",
        url,
        f"if({mark} > 0, substr({url}, 1, {mark} - 1), {url})",
        f"CASE WHEN {mark} > 0 THEN substr({url}, {mark} + 1) END",
        f"CASE WHEN {form} > 0 THEN substr({request}, 1 - {form}) END",
    )
    return {name: layers.let(sql) for name, sql in zip(REQUEST_PARTS, parts, strict=True)}
