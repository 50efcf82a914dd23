"""The queries of the shared cases, whose answers were recorded from Hive 2.3."""

import json

from honeyhouse import HoneyhouseError
from tests.hiveql.embedded import same_rows
from tests.support import shared

# Where a live Hive 4 gives another answer, that one is right.
HIVE_4 = {}


def queries():
    cases = map(json.loads, shared("cases/hiveql.jsonl").read_text().splitlines())
    return [case | {"rows": HIVE_4.get(case["id"], case["rows"])} for case in cases if "setup" not in case]


def test_every_query_gets_hives_answer(embedded):
    wrong = {}
    for case in queries():
        try:
            rows = embedded.rows(case["sql"])
        except HoneyhouseError as error:
            wrong[case["id"]] = str(error)
        else:
            if not same_rows(rows, case["rows"], case["ordered"]):
                wrong[case["id"]] = (rows, case["rows"])
    assert not wrong, "\n".join(f"{name}: {found}" for name, found in wrong.items())
