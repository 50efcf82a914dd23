"""Logs with a fixed number of fields between spaces, such as access logs in a format of their own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from honeyhouse.infer.fields import guess
from honeyhouse.infer.guesses import DetectedFormat, Guess, Names
from honeyhouse.infer.times import guess_unnamed_time

_TOKEN = r'"(?:[^"\\]|\\.)*"(?= |$)|\[[^\]]*\](?= |$)|[^ ]+'
_ENCLOSED = {'""': '"${}"', "[]": "[${}]"}
# The first that most of a field's values match names it. Each is used once.
_KNOWN = {
    "time_local": r"\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}",
    "request": r"[A-Z]+ \S+ HTTP/[\d.]+",
    "ip": r"\d+(\.\d+){3}|[0-9a-f]*:[0-9a-f:]*:[0-9a-f]*(?<!\d\d:\d\d:\d\d)",
    "agent": r"[A-Za-z][\w -]*/\d.*",
    "referrer": r"https?://.*",
}
_AFTER = {"request": ("status", r"\d{3}"), "status": ("bytes", r"\d+")}
_GROUPS = {'"${}"': r'"((?:[^"\\]|\\.)*)"', "[${}]": r"\[([^\]]*)\]", "${}": "([^ ]+)"}


def tokens(lines: Sequence[str], *, needs_request: bool, time: str | None = None) -> DetectedFormat | None:
    """Lines with the same run of words, [brackets] and "quotes", of which one at least is no mere text.

    `time` is a pattern for the lines' time, which is one field even if it has spaces.
    """
    token = re.compile(f"(?:{time})(?= |$)|{_TOKEN}" if time else _TOKEN)
    split = [token.findall(line) for line in lines]
    shapes = [tuple(_ENCLOSED.get(each[0] + each[1:][-1:], "${}") for each in row) for row in split]
    [(shape, count)] = Counter(shapes).most_common(1)
    if len(shape) < 2 or count < len(lines) * 0.9:
        return None
    rows = [row for row, each in zip(split, shapes, strict=True) if each == shape]
    # A log_format has a fixed number of spaces, so columns that are lined up need a pattern.
    is_padded = any(
        " ".join(row) != line.rstrip()
        for row, line, each in zip(split, lines, shapes, strict=True)
        if each == shape
    )
    groups = [
        f"({time})" if form == "${}" and " " in each else _GROUPS[form]
        for form, each in zip(shape, rows[0], strict=True)
    ]
    is_padded |= f"({time})" in groups
    variables: list[str] = []
    fields: list[Guess] = []
    names = Names()
    for form, column in zip(shape, zip(*rows, strict=True), strict=True):
        values = [each if form == "${}" else each[1:-1] for each in column]
        variables.append(variable := _variable(values, variables))
        if is_padded:
            fields.append(guess(names.of("ts" if variable == "time_local" else variable), values, names))
        elif variable == "request":
            parts = {"method": "request_method", "path": "uri", "query": "args"}
            fields += (Guess({"name": names.of(name), "from": part}) for name, part in parts.items())
        elif variable == "time_local":
            fields.append(found := guess(names.of("ts"), values, names))
            found.entry = {"name": found.entry["name"], "from": variable, "type": "time"}
        else:
            fields.append(found := guess(names.of(variable), values, names))
            if found.entry["name"] != variable or "expr" in found.entry:
                found.entry["from"] = variable
        if time and not any(each.is_time for each in fields) and re.fullmatch(time, values[0]):
            fields[-1] = guess_unnamed_time(fields[-1].entry["name"], values) or fields[-1]
    if "request" not in variables and (needs_request or not any("type" in each.entry for each in fields)):
        return None
    sample = lines[shapes.index(shape)]
    start = rf"\S.*?(?:{time})" if time else ""
    if is_padded:
        if any("expr" in each.entry for each in fields):
            # A field that is rewritten needs a `from`, and so the groups need names.
            for at, each in enumerate(fields):
                groups[at] = groups[at].replace("(", f"(?<{each.entry['name']}>", 1)
                if "expr" in each.entry:
                    each.entry["from"] = each.entry["name"]
        pattern = f" *{' +'.join(groups)} *"
        return DetectedFormat(
            "Fields between spaces.", {"type": "regex", "pattern": pattern}, fields, sample, line_start=start
        )
    log_format = " ".join(form.format(name) for form, name in zip(shape, variables, strict=True))
    return DetectedFormat(
        'Fields between spaces. To rename one, change its "name" and put the old one in "from".',
        {"type": "nginx", "log_format": log_format},
        fields,
        sample,
        line_start=start,
    )


def is_extended(lines: Sequence[str]) -> bool:
    """Whether it is an access log with fields that the common and the combined format lack."""
    found = tokens(lines, needs_request=True)
    if not found or "[$time_local]" not in (written := found.keys.get("log_format", "")):
        return False
    return written.count("$") not in (7, 9)


def _variable(values: list[str], before: list[str]) -> str:
    present = [each for each in values[:1000] if each != "-"]
    follows = [_AFTER[name] for name in before[-1:] if name in _AFTER]
    for name, pattern in [*follows, *_KNOWN.items()]:
        if name not in before and sum(bool(re.fullmatch(pattern, v)) for v in present) > len(present) / 2:
            return name
    return f"field_{len(before) + 1}"
