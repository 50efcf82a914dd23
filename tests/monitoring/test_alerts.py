"""Incidents, their alerts and their recoveries."""

import re
import shutil
import ssl
from contextlib import closing
from datetime import datetime, timedelta

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from honeyhouse import CheckError, LoadError, ProjectError, TransientError
from honeyhouse.monitoring.alerts import send_alerts
from honeyhouse.monitoring.channels import notify_errors
from honeyhouse.monitoring.mail import PartlySent
from honeyhouse.periods import utc_now
from honeyhouse.settings import Notify
from honeyhouse.workspace import Workspace
from tests.support.listeners import mail_server, webhook
from tests.support.projects import event

DAILY = "SELECT count(*) AS n FROM events WHERE ds = '{{ ds }}'"


@pytest.fixture
def hook():
    with webhook() as started:
        yield started


@pytest.fixture
def mail():
    with mail_server() as started:
        yield started


@pytest.fixture
def shop(shop, hook, mail):
    shop.configure(
        notify={"webhook": hook.url, "email": ["bi@example.com"], "smtp": f"smtp://127.0.0.1:{mail.port}"}
    )
    shop.source()
    shop.load("events", [event("2024-03-01"), event("2024-03-02")])
    return shop


def alert(shop, hook, now=None):
    """What two calls in a row post."""
    before = len(hook.received)
    with closing(Workspace(shop.root)) as workspace:
        for _ in range(2):
            send_alerts(workspace.project(), workspace.ledger, now or utc_now())
    return [f"{each['status']} {each['kind']}" for each in hook.received[before:]]


def test_a_failed_check_is_told_once_and_so_is_its_recovery(shop, hook, mail, any_database):
    shop.use_database(any_database)
    shop.load("events", [event("2024-03-01")])
    shop.task("daily", DAILY, checks={"assert": ["n < 0"]})
    with pytest.raises(CheckError):
        shop.run(date="2024-03-01")
    assert alert(shop, hook) == ["firing failed"]
    assert "n &lt; 0" in hook.received[0]["text"]
    with pytest.raises(CheckError):
        shop.run(date="2024-03-02")
    assert alert(shop, hook) == []
    shop.task("daily", DAILY)
    shop.run()
    assert alert(shop, hook) == ["resolved failed"]
    assert [each["Subject"] for each in mail.received] == [
        "[shop] daily has failed",
        "[shop] Recovered: daily no longer fails",
    ]
    assert "n < 0" in mail.received[0].get_content()


def test_a_missed_deadline(shop, hook):
    shop.task("daily", DAILY, deadline="8h")
    shop.run(date="2024-03-01")
    assert alert(shop, hook, datetime(2024, 3, 3, 7, 59)) == []
    assert alert(shop, hook, datetime(2024, 3, 3, 8)) == ["firing late"]
    shop.task("daily", "SELEC", deadline="8h")
    assert alert(shop, hook, datetime(2024, 3, 3, 8)) == ["firing failed"]
    shop.task("daily", DAILY, deadline="8h")
    shop.run()
    assert alert(shop, hook, datetime(2024, 3, 3, 9)) == ["resolved late", "resolved failed"]
    assert "has missed its deadline" in shop.cli("status", "--check", code=1).stderr


def test_a_source_gone_quiet(shop, hook):
    assert alert(shop, hook, utc_now() + timedelta(days=9)) == []
    shop.source(inbox="inbox/*")
    assert alert(shop, hook, utc_now() + timedelta(hours=29)) == []
    assert alert(shop, hook, utc_now() + timedelta(hours=31)) == ["firing quiet"]
    assert alert(shop, hook) == ["resolved quiet"]
    shop.source(quiet_after="0s")
    assert alert(shop, hook) == ["firing quiet"]


def test_a_fault_outside_a_node_s_own_file_is_an_incident(shop, hook):
    shop.task("daily", DAILY)
    shop.write("sql/tasks/_defaults.yaml", "onwer: ann")
    shop.configure(retention={"event": "9d"})
    shop.source(inbox="${NO_SUCH_FOLDER}/*")
    with closing(Workspace(shop.root)) as workspace, pytest.raises(ProjectError):
        workspace.scan_inbox(workspace.project(), "events")
    assert alert(shop, hook) == ["firing failed", "firing refused", "firing failed"]
    for each, cause in zip(hook.received, ("event", "NO_SUCH_FOLDER", "onwer"), strict=True):
        assert cause in each["message"]
    shop.source(inbox="inbox/*")
    with closing(Workspace(shop.root)) as workspace:
        workspace.scan_inbox(workspace.project(), "events")
    assert alert(shop, hook) == ["resolved refused"]


@pytest.mark.parametrize(
    ("notify", "is_wrong"),
    [
        ({"webhook": "hooks.example.com/s3cret"}, True),
        ({"webhook": "https://example.com:s3cret/"}, True),
        ({"smtp": "mail.example.com:587"}, True),
        ({"email": "bi"}, True),
        ({"email": "a@example.com b@example.com"}, True),
        ({"sender": "Honeyhouse"}, True),
        ({"email": "Ann <a@example.com>; b@example.com;", "webhook": "${UNSET}"}, False),
    ],
)
def test_check_finds_wrong_addresses(notify, is_wrong):
    errors = list(map(str, notify_errors(Notify(**notify))))
    assert (len(errors), "s3cret" in str(errors)) == (is_wrong, False)


def test_a_channel_that_cannot_work_says_so_before_any_incident_and_stops_no_other(shop, hook):
    shop.configure(notify={"email": "bi@example.com", "webhook": hook.url.replace("//", "//ann:p%40ss@")})
    for _ in range(2):
        with pytest.raises(ProjectError, match="needs a mail server"):
            alert(shop, hook)
        shop.task("daily", "SELEC")
    assert (len(hook.received), hook.headers["Authorization"]) == (1, "Basic YW5uOnBAc3M=")


def test_a_file_refused_by_hand_stands_until_the_next_load(shop, hook):
    with pytest.raises(LoadError):
        shop.load("events", ["junk"], "bad\nBcc: x.log")
    assert alert(shop, hook) == ["firing refused"]
    shop.load("events", [event("2024-03-03")])
    assert alert(shop, hook) == ["resolved refused"]


def test_a_channel_that_is_down_is_told_later_and_the_other_only_once(shop, hook, mail):
    shop.task("daily", "SELEC")
    hook.status = 503
    with pytest.raises(TransientError, match="answered 503") as caught:
        alert(shop, hook)
    assert "s3cret" not in str(caught.value)
    hook.status = 200
    assert (alert(shop, hook), len(mail.received)) == (["firing failed"], 1)


def test_a_password_is_not_sent_to_a_server_with_no_tls(shop, hook, mail):
    shop.configure(notify={"email": "bi@example.com", "smtp": f"smtp://ann:pw@127.0.0.1:{mail.port}"})
    shop.task("daily", "SELEC")
    with pytest.raises(TransientError, match="STARTTLS"):
        alert(shop, hook)


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_mail_goes_over_tls_with_a_password_to_a_trusted_server_only(shop, hook, monkeypatch, scheme, option):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    shop.task("daily", "SELEC")

    def log_in(*args):
        return AuthResult(success=tuple(args[-1]) == (b"ann", b"p@ss"))

    with mail_server(
        authenticator=log_in, auth_required=True, auth_require_tls=False, **{option: tls}
    ) as box:
        shop.configure(
            notify={"email": "bi@example.com", "smtp": f"{scheme}://ann:p%40ss@127.0.0.1:{box.port}"}
        )
        with pytest.raises(TransientError, match="certificate verify failed"):
            alert(shop, hook)
        monkeypatch.setenv("SSL_CERT_FILE", str(shop.write("ca.pem", authority.cert_pem.bytes())))
        alert(shop, hook)
    assert [each["Subject"] for each in box.received] == ["[shop] daily has failed"]


@pytest.mark.parametrize("relay", ["demands TLS", "has TLS that fails"])
def test_a_relay_with_no_login(shop, hook, relay):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    demands = relay == "demands TLS"
    if demands:
        trustme.CA().issue_cert("relay.example").configure_cert(tls)
    shop.task("daily", "SELEC")
    with mail_server(tls_context=tls, require_starttls=demands) as box:
        shop.configure(notify={"email": "bi@example.com", "smtp": f"smtp://127.0.0.1:{box.port}"})
        alert(shop, hook)
    assert (len(box.received), box.was_encrypted) == (1, demands)


def test_a_refused_recipient_is_named_to_the_others_and_in_the_error(shop, hook, mail):
    def notify(*email):
        shop.configure(notify={"email": list(email), "smtp": f"smtp://127.0.0.1:{mail.port}"})

    refusal = "refused mail for gone@example.com (550 5.1.1 No such user)"
    shop.task("daily", "SELEC")
    notify("gone@example.com")
    with pytest.raises(TransientError, match=re.escape(refusal)):
        alert(shop, hook)
    notify("Ann <ann@example.com>", "gone@example.com")
    with pytest.raises(PartlySent, match=re.escape(refusal)):
        alert(shop, hook)
    alert(shop, hook)
    [received] = mail.received
    assert refusal in received.get_content()


def test_a_webhook_that_refuses_inside_a_200_has_not_been_told(shop, hook):
    shop.task("daily", "SELEC")
    for hook.answer in (
        b'{"code": 19002, "msg": "params error"}',
        b'{"errcode": 40035, "errmsg": "no json"}',
    ):
        with pytest.raises(TransientError, match=r"refused the message.*goes under notify\.chat"):
            alert(shop, hook)
    hook.answer = b'{"code": 1, "msg": "queued"}'
    assert alert(shop, hook) == ["firing failed"]


def test_a_database_that_is_down_is_told_once_and_so_is_its_return(shop, hook, mail, database_server):
    server = database_server("mariadb")
    shutil.rmtree(shop.root / "var")
    shop.use_database(server.new_database())
    server.stop()
    try:
        for _ in range(2):
            assert "Check that the database is up" in shop.cli("notify", code=1).stderr
    finally:
        server.start()
    for _ in range(2):
        shop.cli("notify")
    assert [(each["status"], each["kind"]) for each in hook.received] == [
        ("firing", "down"),
        ("resolved", "down"),
    ]
    assert f"MySQL at 127.0.0.1:{server.port}" in hook.received[0]["message"]
    assert mail.received[0]["Subject"] == "[shop] the database cannot be used"


@pytest.mark.slow
def test_a_process_that_is_killed_as_it_builds(shop, hook):
    task = (
        "import os\nfrom honeyhouse import task\n\n"
        "@task(inputs={}, columns={'n': 'int'})\ndef build():\n"
        "    if os.environ.get('DOOMED'):\n        os.kill(os.getpid(), 9)\n    return {'n': [1]}\n"
    )
    shop.write("sql/doomed.py", task)
    shop.cli("run", code=-9, DOOMED="1")
    assert alert(shop, hook) == ["firing failed"]
    assert "doomed was not finished: its process was killed" in hook.received[0]["message"]
    shop.run()
    assert alert(shop, hook) == ["resolved failed"]
