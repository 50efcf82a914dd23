"""The type `nginx`: a `log_format`, as HiveQL that takes a line apart."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from honeyhouse.descriptors import misses
from honeyhouse.descriptors.fields import Field
from honeyhouse.descriptors.formats import clients
from honeyhouse.descriptors.formats.base import (
    Extraction,
    RecordFormat,
    SerDe,
    by_name_or_position,
)
from honeyhouse.descriptors.layers import Layers
from honeyhouse.descriptors.records import Fit
from honeyhouse.errors import ProjectError
from honeyhouse.hiveql.quoting import regex, text

if TYPE_CHECKING:
    from honeyhouse.descriptors.model import Descriptor, Version

COMBINED = (
    '$remote_addr - $remote_user [$time_local] "$request" $status'
    ' $body_bytes_sent "$http_referer" "$http_user_agent"'
)
REQUEST_PARTS = ("request_method", "request_uri", "uri", "args", "server_protocol")
TIME_PATTERNS = {"time_local": "dd/MMM/yyyy:HH:mm:ss Z", "time_iso8601": "iso", "msec": "epoch"}
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_NUMERIC_VARIABLES = {
    "status": "int",
    "body_bytes_sent": "bigint",
    "bytes_sent": "bigint",
    "request_time": "double",
}


class NginxFormat(RecordFormat):
    """A line in a `log_format` as nginx.conf has it. A field is found by its variable's name."""

    required_key = "log_format"
    needs_fields = False

    def extract(self, layers: Layers, version: Version, line: str, fit: Fit | None) -> Extraction:
        log_format = _LogFormat(version)
        values, fits = log_format.extract(layers, line)
        fields = version.read_fields or tuple(map(_field_for, values))
        variables = by_name_or_position(
            fields, list(values), log_format.variables, "log_format has no variable"
        )
        fields = tuple(map(_with_time_pattern, fields, variables))
        labels = {variable: str(each.name) for each, variable in zip(fields, variables, strict=True)}
        texts = [values[variable] for variable in variables]
        return Extraction(fields, texts, fits, log_format.blame(line, labels))

    def has_comments(self, version: Version) -> bool:
        return not re.match(r"[\^(\\]*#", version.log_format or "")

    def serde(self, descriptor: Descriptor, version: Version) -> SerDe:
        log_format = _LogFormat(version)
        host = f"(?:(?!{clients.PLAIN_START}){clients.VIRTUAL_HOST})?" if log_format.is_common else ""
        return SerDe.of_lines(log_format.pattern(before=host), log_format.variables)


def _field_for(variable: str) -> Field:
    if variable in TIME_PATTERNS:
        return Field(name=variable, type="time")
    return Field(name=variable, type=_NUMERIC_VARIABLES.get(variable, "string"))


def _with_time_pattern(each: Field, variable: str) -> Field:
    if each.type == "time" and not each.original and variable in TIME_PATTERNS:
        return each.model_copy(update={"original": (TIME_PATTERNS[variable],)})
    return each


class _LogFormat:
    """A version's `log_format`, cut into its variables and the literals around them."""

    def __init__(self, version: Version) -> None:
        written = version.log_format or ""
        if pieces := re.fullmatch(
            r"\s*(?:log_format\s+\w+\s+(?:escape=\w+\s+)?)?((?:'[^']*'\s*)+);?\s*", written
        ):
            written = "".join(re.findall("'([^']*)'", pieces[1]))
        self.text = COMBINED if written == "combined" else written.replace("\\t", "\t")
        parts = _VARIABLE.split(self.text)
        self._literals = parts[::2]
        self.variables = parts[1::2]
        if not self.variables:
            raise ProjectError("log_format has no $variable")
        self._allows_more = version.extra_fields == "ignore"
        # Whether it begins as the common log format does, so that `clients` applies.
        self.is_common = bool(re.match(clients.FORMAT_START, self.text))

    def pattern(self, *, before: str = "", count: int | None = None) -> str:
        """A regular expression for the line, or for its start through `count` variables."""
        pattern = f"(?s)^{before}{regex(self._literals[0])}"
        for at, variable in enumerate(self.variables[:count]):
            after = self._literals[at + 1]
            value = clients.CLIENTS if at == 0 and self.is_common else f"({_any_value(variable, after)})"
            if count == at + 1 < len(self.variables):
                # What opens the next field is not to be blamed on this one.
                after = re.sub(r'(?<=.)\s*["\[]?$', "", after)
            pattern += value + regex(after)
        if count:
            return pattern
        return pattern + (r"(?:[ \t].*)?$" if self._allows_more else r"[ \t]*$")

    def extract(self, layers: Layers, line: str) -> tuple[dict[str, str], str]:
        """Each variable's value, and the condition that the line has the format.

        Capture groups over a whole line are ten times slower than cutting it at its literals, so
        they are kept for lines that cannot be cut, such as those with an escaped quote.
        """
        quick, is_plain = self._cut(layers, line)
        whole = text(self.pattern())
        if self.is_common:
            # This keeps lines of another version, which may be most of a file, from any more patterns.
            may_fit = f"{line} RLIKE {text(self.pattern(before=f'(?:{clients.VIRTUAL_HOST})?'))}"
            line = layers.let(
                f"CASE WHEN {is_plain} THEN NULL WHEN {may_fit} THEN {clients.without_host(line)} END"
            )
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

    def _cut(self, layers: Layers, line: str) -> tuple[list[str], str]:
        """The values that cutting the line at its literals gives, and the condition that they are right."""
        values: list[str] = []
        tests: list[str] = []

        def cut(piece: str, template: str, *, enclosed: bool, open_ended: bool) -> None:
            parts = _VARIABLE.split(template)
            literals = [each for each in parts[::2] if each]
            if len(parts) == 1:
                more = f" OR instr({piece}, {text(template + ' ')}) = 1" if open_ended else ""
                tests.append(f"({piece} = {text(template)}{more})")
            elif not literals and len(parts) == 3:
                values.append(piece)
                if not enclosed:
                    tests.append(f"instr({piece}, ' ') = 0")
            elif not literals:
                values.extend(["string(NULL)"] * (len(parts) // 2))
                tests.append("false")
            else:
                mark = (
                    '"'
                    if '"' in template
                    else max(literals, key=lambda each: (bool(each.strip()), "[" in each))
                )
                pieces = layers.let(f"split({piece}, {text(regex(mark))})")
                inner = template.split(mark)
                size = f"size({pieces}) = {len(inner)}"
                # Extra fields may have quotes of their own.
                more = f" OR instr({pieces}[{len(inner) - 1}], ' ') > 0" if open_ended and mark == '"' else ""
                tests.append(f"({size}{more})")
                for at, each in enumerate(inner):
                    is_last = at == len(inner) - 1
                    is_within = (
                        mark == " "
                        or (mark == '"' and at > 0 and not is_last)
                        or (at == 0 and mark[0] == "]")
                    )
                    cut(
                        f"{pieces}[{at}]",
                        each,
                        enclosed=is_within or (is_last and enclosed),
                        open_ended=open_ended and is_last,
                    )

        escaped = text('\\"')
        cut(
            layers.let(f"CASE WHEN instr({line}, {escaped}) = 0 THEN {line} END"),
            self.text,
            enclosed=False,
            open_ended=self._allows_more,
        )
        if self.is_common:
            tests.append(clients.is_one_client(values[0]))
        return values, layers.let(f"coalesce({' AND '.join(tests)}, false)")

    def blame(self, line: str, labels: dict[str, str]) -> str:
        """Why a line does not have the format: the first field at which it departs from it."""
        names = [labels.get(variable, f"${variable}") for variable in self.variables]
        host = f"(?:{clients.VIRTUAL_HOST})?" if self.is_common else ""
        steps = [
            (self.pattern(before=host, count=at + 1), f"{name}: missing, or cut off")
            for at, name in enumerate(names)
        ]
        reason = misses.of_steps(line, steps, f"{names[-1]}: followed by fields that the format lacks")
        if not self.is_common:
            return reason
        has_time = text(r" \[\d\d/\w+/\d")
        has_odd_start = (
            f"{line} RLIKE {has_time} AND NOT {line} RLIKE {text(f'^{host}{clients.PLAIN_START}')}"
        )
        return f"if({has_odd_start}, {misses.of_shape(0, f'{names[0]}: {clients.REASON}')}, {reason})"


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
        f"CASE WHEN {request} RLIKE '(?s)^[A-Z][A-Z_-]* .+ HTTP/[0-9][.][0-9]$' THEN 9"
        f" WHEN {request} RLIKE '(?s)^[A-Z][A-Z_-]* .+ HTTP/[0-9]$' THEN 7"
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
