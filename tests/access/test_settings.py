"""A slip in writing a role is refused, and never allows more than was meant."""

import pytest

from honeyhouse.errors import HoneyhouseError
from honeyhouse.reports.files import read_reports
from honeyhouse.roles import Role, role_named
from honeyhouse.settings import read_settings

pytestmark = pytest.mark.slow


def settings_of(folder, text):
    (folder / "warehouse.yaml").write_text(text)
    return read_settings(folder)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("roles: {a: {tables: {t: {rows: }}}}", '"rows" is blank'),
        ("roles: {a: {tables: {t: {rows: ' '}}}}", '"rows" is blank'),
        ("roles: {a: {tables: {t: {rows: n = 1, hide: }}}}", '"hide" is blank'),
        ("roles: {a: {tables: {t: n = 1}}}", "a rule is written as {rows:"),
        ("""roles: {a: {tables: {t: {rows: "brand <> '${OTHER}'"}}}}""", "no variables"),
        ("""roles: {a: {tables: {t: {rows: "path <> '/{{ var.other }}'"}}}}""", "no variables"),
        ("roles: {a: {tables: [t]}, A: {tables: [u]}}", '"a" is named twice'),
        ("sign_in: {people: [{group: g, role: }]}", '"role" is blank'),
        ("sign_in: {people: }", '"people" is blank'),
        ("sign_in: {always: }", '"always" is blank'),
    ],
)
def test_a_slip_is_refused(tmp_path, text, why):
    with pytest.raises(HoneyhouseError) as raised:
        settings_of(tmp_path, text)
    assert why in str(raised.value)


def test_a_mail_s_role_cannot_be_blank(tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/r.yaml").write_text(
        "title: R\npanels: [{title: P, type: table, table: t}]\n"
        "send: {to: a@example.com, schedule: '@daily', role: }"
    )
    [file] = read_reports(tmp_path)
    assert '"role" is blank' in str(file.error)


def test_a_job_keeps_a_role_as_it_is(tmp_path):
    text = "roles:\n a:\n  tables:\n  - T\n  -\n  - u: {hide: ip}\n  - v: {rows: n = 1, hide: []}"
    role = role_named(settings_of(tmp_path, text).roles, "a")
    assert [role.has_all_of(name) for name in role.allowed.tables] == [True, False, False]
    assert Role.from_json(role.to_json()).allowed.model_dump() == role.allowed.model_dump()


def test_only_a_star_is_special_in_a_name(tmp_path):
    people = "[{group: '[BI] Agency', role: a}, {user: '*@example.com'}]"
    sign_in = settings_of(tmp_path, f"sign_in: {{people: {people}}}").sign_in
    assert sign_in.admission_of("Ann@Example.com", ["[bi] agency"]).role == "a"
    assert sign_in.admission_of("ann@example.com", ["b agency"]).role is None
    assert sign_in.admission_of("ann@example-com", []) is None
    assert settings_of(tmp_path, "sign_in: {people: {group: g}}").sign_in.admission_of("ann", ["g"])
