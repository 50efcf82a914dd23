"""Asking an engine the probes, many to a statement, and finding where two sets of answers differ."""

import json
from decimal import Decimal
from pathlib import Path

from honeyhouse.hiveql import plain
from tests.hiveql import probes
from tests.hiveql.embedded import same, same_rows

RECORDED = Path(__file__).with_name("recorded.jsonl")
OTHER_ZONE = "America/New_York"
_BATCH = 60

# For each group: its probes, what makes a statement of some, and the warehouse's zone.
GROUPS = {
    "expressions": (probes.EXPRESSIONS, probes.over_rows, "UTC"),
    "aggregates": (probes.AGGREGATES, probes.over_groups, "UTC"),
    "windows": (probes.WINDOWS, probes.over_rows, "UTC"),
    "queries": (probes.QUERIES, None, "UTC"),
    "zoned": (
        [e for e in probes.EXPRESSIONS if "unix" in e or "date_format" in e],
        probes.over_rows,
        OTHER_ZONE,
    ),
}


def ask(engine, asked, statement):
    """For each probe, its type and its value in each row. For a whole query, its types and its rows."""
    if statement is None:
        return {
            sql: [list(map(_outer, kinds)), rows] for sql in asked for kinds, rows in [engine.answer(sql)]
        }
    answers = {}
    for start in range(0, len(asked), _BATCH):
        batch = asked[start : start + _BATCH]
        kinds, rows = engine.answer(statement(batch))
        rows.sort(key=lambda row: row[0])
        answers |= {sql: [_outer(kinds[n]), [row[n] for row in rows]] for n, sql in enumerate(batch, 1)}
    return answers


def _outer(kind):
    """HiveServer2 does not tell the types within a nested one."""
    return kind.partition("<")[0]


def differences(ours, hives):
    found = []
    for sql, (kind, values) in ours.items():
        their_kind, theirs = hives[sql]
        if kind != their_kind:
            found.append(f"{sql}: is {kind}, and in Hive {their_kind}")
        elif isinstance(kind, list):
            if not same_rows(values, theirs, ordered="LIMIT" in sql):
                found.append(f"{sql}: gives {values}, and in Hive {theirs}")
        else:
            pairs = enumerate(zip(values, theirs, strict=True))
            found += [f"{sql}: row {n} is {a!r}, and in Hive {b!r}" for n, (a, b) in pairs if not same(a, b)][
                :1
            ]
    return found


def recorded():
    """Hive's answers, by group. With HONEYHOUSE_TEST_RECORD=1, the differential test writes them."""
    groups = {}
    for line in RECORDED.read_text().splitlines():
        group, sql, *answer = json.loads(line, parse_float=Decimal)
        groups.setdefault(group, {})[sql] = answer
    return groups


def record(group, answers):
    groups = (recorded() if RECORDED.exists() else {}) | {group: answers}
    lines = ([name, sql, *answer] for name in sorted(groups) for sql, answer in groups[name].items())
    RECORDED.write_text("".join(f"{plain.to_json(line)}\n" for line in lines))
