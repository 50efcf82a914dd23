"""The form beside a task's SQL, which writes its header."""

import pytest

from honeyhouse.editing.headers import form_of, with_field, with_key
from honeyhouse.errors import HoneyhouseError
from honeyhouse.project.header import Header, read_header

HEADER = """-- By the sales team.
/* task
# Why it is late.
schedule: "30 2 * * *"  # after the export
checks:
  # No blanks.
  not_null:
    - a
    - b
*/
SELECT 1"""


def test_one_key_changes_and_all_else_stays():
    assert with_key(HEADER, "a.sql", ["schedule"], "0 3 * * *") == HEADER.replace("30 2", "0 3").replace(
        '"  #', '"   #'
    )
    changed = with_key(HEADER, "a.sql", ["checks", "unique"], [["a", "b"]])
    assert changed == HEADER.replace("*/\n", "  unique: [[a, b]]\n*/\n")
    assert form_of(changed, "a.sql", Header())["unique"] == (("a", "b"),)


def test_a_key_that_is_taken_out_leaves_its_comments():
    changed = with_key(HEADER, "a.sql", ["schedule"], "")
    changed = with_key(changed, "a.sql", ["checks", "not_null"], [])
    assert ":" not in changed
    assert all(comment in changed for comment in ("# Why it is late.", "# after the export", "# No blanks."))


def test_a_file_with_no_header_gets_one():
    assert with_key("SELECT 1", "a.sql", ["publish"], True) == "/* task\npublish: true\n*/\nSELECT 1"
    assert with_key("SELECT 1", "a.sql", ["schedule"], "") == "SELECT 1"


@pytest.mark.parametrize(
    ("keys", "value", "said"),
    [(["schedule"], "at two", "not a cron schedule"), (["checks", "assert"], ["a */ DROP"], "would end it")],
)
def test_a_wrong_value_is_refused(keys, value, said):
    with pytest.raises(HoneyhouseError, match=said):
        with_key(HEADER, "a.sql", keys, value)


def test_a_schedule_may_have_steps():
    changed = with_key("SELECT 1", "a.sql", ["schedule"], "0 */6 * * *")
    assert form_of(changed, "a.sql", Header())["schedule"] == "0 */6 * * *"


def test_the_form_shows_the_folder_s_checks_and_a_new_one_does_not_displace_them():
    defaults = read_header("checks: {not_null: a, unique: [a, b], assert: a > 0}", "_defaults.yaml")
    inherited = form_of("SELECT 1", "a.sql", defaults)
    assert inherited["not_null"] == ("a",)
    changed = with_field("SELECT 1", "a.sql", defaults, "min_rows", 3)
    assert form_of(changed, "a.sql", defaults) == inherited | {"min_rows": 3}
