"""What may stand at the start of an access log's line, and which word of it is the client."""

import io
import json

import pytest

from honeyhouse.engines import scratch_engine
from honeyhouse.ingest.preview import preview
from honeyhouse.project.kinds.source import source_from
from tests.support import ROOT

# The start of a line, and its client. None is a reject.
STARTS = {
    "192.0.2.1 - -": "192.0.2.1",
    "192.0.2.1 - John Smith": "192.0.2.1",
    '192.0.2.1 - ""': "192.0.2.1",
    "192.0.2.1:51234 - -": "192.0.2.1:51234",
    "192.0.2.x - -": "192.0.2.x",
    "2001:db8::1 - -": "2001:db8::1",
    "::ffff:192.0.2.1 - -": "::ffff:192.0.2.1",
    "fe80::1%eth0 - -": "fe80::1%eth0",
    "unix: - -": "unix:",
    "- - -": "-",
    "pc-7.isp.example - -": "pc-7.isp.example",
    "pc-7.isp.example - John Smith": "pc-7.isp.example",
    "shop.example.com:443 192.0.2.1 - -": "192.0.2.1",
    "shop.example.com:443 192.0.2.1 - John Smith": "192.0.2.1",
    "shop.example.com:443 pc-7.isp.example - ann": "pc-7.isp.example",
    "shop.example.com:443 - - -": "-",
    "shop.example.com 2001:db8::1 - -": "2001:db8::1",
    "localhost ::1 - -": "::1",
    "intranet:80 192.0.2.1 - -": "192.0.2.1",
    "198.51.100.7:80 192.0.2.1 - -": "192.0.2.1",
    "[2001:db8::7]:443 192.0.2.1 - -": "192.0.2.1",
    "192.0.2.1, 198.51.100.7 - -": "192.0.2.1",
    "192.0.2.1,198.51.100.7 - -": "192.0.2.1",
    "192.0.2.1, 198.51.100.7,10.0.0.1 , unknown - John Smith": "192.0.2.1",
    "2001:db8::1,2001:db8::2 - -": "2001:db8::1",
    "unknown, 192.0.2.1 - -": "192.0.2.1",
    "-,unknown,2001:db8::1, 10.0.0.1 - -": "2001:db8::1",
    "unknown, unknown - -": "unknown",
    "shop.example.com:443 192.0.2.1, 198.51.100.7 - -": "192.0.2.1",
    "shop.example.com unknown,192.0.2.1 - ann": "192.0.2.1",
    "198.51.100.7 192.0.2.1 - -": None,
    "Mar  1 10:00:01 web1 nginx: 192.0.2.1 - -": None,
    "2024-03-01T10:00:01Z 192.0.2.1 - -": None,
    "web_1  | 192.0.2.1 - -": None,
    "web - 192.0.2.1 - -": None,
    "stdout 192.0.2.1 - -": None,
    "access.log:192.0.2.1 - -": None,
    "shop.example.com 443 192.0.2.1 - -": None,
    "192.0.2.1, - -": None,
}
ENDS = {
    "combined": '"GET /{} HTTP/1.1" 200 11 "-" "Mozilla/5.0"',
    "escaped quote": '"GET /{} HTTP/1.1" 200 11 "-" "a \\"b\\""',
    "common": '"GET /{} HTTP/1.1" 200 11',
}
SHIPPED = (ROOT / "schemas/access_log.json").read_text()
FIELDS = [{"name": "ip", "from": "remote_addr"}, {"name": "path", "from": "uri"}]
NGINX = json.dumps(
    {"partition": "none", "sources": {"v": {"type": "nginx", "log_format": "combined", "ref": FIELDS}}}
)


def check_clients(engine, descriptor, end):
    lines = [f"{start} [01/Mar/2024:10:00:01 +0000] {end.format(n)}" for n, start in enumerate(STARTS)]
    source = source_from("t", descriptor, "t.json", "UTC")
    found = preview(engine, source, io.BytesIO("\n".join(lines).encode()))
    clients = {row["path"]: row["ip"] for row in found.rows.to_pylist()}
    assert {start: clients.get(f"/{n}") for n, start in enumerate(STARTS)} == STARTS
    assert {reason[:25] for reason in found.rejects["reason"].to_pylist()} == {"ip: the line begins with "}


@pytest.mark.parametrize(
    ("descriptor", "end"),
    [*((SHIPPED, end) for end in ENDS.values()), (NGINX, ENDS["combined"])],
    ids=[*ENDS, "nginx's own"],
)
def test_the_client_is_read_or_the_line_is_rejected(descriptor, end):
    with scratch_engine("UTC") as engine:
        check_clients(engine, descriptor, end)
