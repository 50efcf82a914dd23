"""Chat services, played by one server on loopback that answers as each service documents."""

import base64
import hmac
import json
import logging.handlers
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from requests.adapters import HTTPAdapter

from honeyhouse import TransientError
from honeyhouse.monitoring.alerts import send_alerts
from honeyhouse.monitoring.channels import Alert, channels, notify_errors
from honeyhouse.periods import utc_now
from honeyhouse.settings import Notify
from honeyhouse.workspace import Workspace

pytestmark = pytest.mark.slow
ADDRESSES = {
    "feishu": "https://open.feishu.cn/open-apis/bot/v2/hook/s3cret-1",
    "dingtalk": "https://oapi.dingtalk.com/robot/send?access_token=s3cret&secret=SECsigned",
    "wecom": "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=s3cret-1",
    "slack": "https://hooks.slack.com/services/T1/B1/s3cret",
    "google": "https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=s3cret",
}


# Each takes a request, and gives the text in it or None, its answer if so, and its refusal.
def feishu(body, query):
    text = body["content"]["text"] if body.get("msg_type") == "text" else None
    return text, {"code": 0, "msg": "success"}, (200, {"code": 19024, "msg": "Key Words Not Found"})


def dingtalk(body, query):
    signed = hmac.digest(b"SECsigned", f"{query['timestamp'][0]}\nSECsigned".encode(), "sha256")
    is_sound = body.get("msgtype") == "text" and query["sign"] == [base64.b64encode(signed).decode()]
    text = body["text"]["content"] if is_sound else None
    return text, {"errcode": 0, "errmsg": "ok"}, (200, {"errcode": 310000, "errmsg": "sign not match"})


def wecom(body, query):
    is_sound = body.get("msgtype") == "text" and len(body["text"]["content"].encode()) <= 2048
    text = body["text"]["content"] if is_sound else None
    return text, {"errcode": 0, "errmsg": "ok"}, (200, {"errcode": 45009, "errmsg": "api freq out of limit"})


def slack(body, query):
    return body.get("text") or body["attachments"][0]["text"], "ok", (404, "no_service")


def google(body, query):
    text = body["text"] if set(body) == {"text"} else None
    return (
        text,
        {"name": "spaces/AAA/messages/1"},
        (400, {"error": {"code": 400, "status": "INVALID_ARGUMENT"}}),
    )


SERVICES = {
    urlsplit(ADDRESSES[each.__name__]).hostname: each for each in (feishu, dingtalk, wecom, slack, google)
}


@pytest.fixture(autouse=True)
def chats(monkeypatch):
    state = SimpleNamespace(received=[], refusing=set())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            service = SERVICES[self.headers["Host"]]
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text, answer, refusal = service(body, parse_qs(urlsplit(self.path).query))
            status = 200
            if text is None or "s3cret" not in self.path or service.__name__ in state.refusing:
                status, answer = refusal
            else:
                state.received.append((service.__name__, text))
            self.send_response(status)
            self.end_headers()
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

        def log_message(self, *_):
            pass

    send = HTTPAdapter.send

    def to_loopback(adapter, request, **options):
        """No request leaves this machine."""
        request.headers["Host"] = urlsplit(request.url).hostname
        request.url = f"http://127.0.0.1:{server.server_port}{request.path_url}"
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", to_loopback)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield state
        server.shutdown()


@pytest.mark.parametrize("name", ADDRESSES)
def test_a_chat_that_refuses_is_told_later_and_the_others_only_once(shop, chats, name):
    def alert():
        with closing(Workspace(shop.root)) as workspace:
            send_alerts(workspace.project(), workspace.ledger, utc_now())

    shop.configure(notify={"chat": list(ADDRESSES.values())})
    shop.task("daily", "SELEC")
    chats.refusing.add(name)
    with pytest.raises(
        TransientError, match=r"(refused|did not take) the message: (it answered )?\d+"
    ) as caught:
        alert()
    assert "s3cret" not in str(caught.value)
    assert {told for told, _ in chats.received} == ADDRESSES.keys() - {name}
    chats.refusing.clear()
    alert()
    assert sorted(told for told, _ in chats.received) == sorted(ADDRESSES)
    assert all("daily has failed" in text for _, text in chats.received)


def test_a_message_mentions_nobody_and_a_long_one_is_cut(chats):
    message = '<!channel> <users/all> <at user_id="all"></at> @everyone ' + "蜜" * 5000
    for opener in channels(Notify(chat=tuple(ADDRESSES.values()))).values():
        opener()(Alert("shop", "firing", "refused", "a.log", "a.log was refused", message))
    assert len(chats.received) == len(ADDRESSES)
    for _, text in chats.received:
        assert "蜜" * 500 in text
        assert not [each for each in ("<!channel", "<users", "<at", "@everyone") if each in text]


def test_check_finds_an_address_that_is_no_chat_s():
    wrong = (
        "https://example.com/s3cret",
        "https://oapi.dingtalk.com/robot/send",
        "s3cret",
        "https://[s3cret",
    )
    errors = list(map(str, notify_errors(Notify(chat=(*wrong, "${UNSET}", "wecombot://key")))))
    assert (len(errors), "s3cret" in str(errors)) == (len(wrong), False)


def test_a_mistyped_address_is_not_logged(monkeypatch):
    log = logging.handlers.BufferingHandler(100)
    monkeypatch.setattr(logging.getLogger(), "handlers", [log])
    assert len(list(notify_errors(Notify(chat=("https://127.0.0.1/s3cret", "slack://s3cret"))))) == 2
    assert not [record for record in log.buffer if "s3cret" in record.getMessage()]
