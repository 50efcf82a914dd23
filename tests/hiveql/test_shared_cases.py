"""The queries of the shared cases, whose answers were recorded from Hive 2.3.

Apache Hive 4.0.1 gives the same answers to all but one. On lateral_view.zip_by_position it loses the
WHERE clause, unless hive.ppd.remove.duplicatefilters is false, as Honeyhouse sets it.
"""

import json

from honeyhouse import HoneyhouseError
from tests.hiveql.embedded import same_rows
from tests.support import shared


def queries():
    cases = map(json.loads, shared("cases/hiveql.jsonl").read_text().splitlines())
    return [case for case in cases if "setup" not in case]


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
