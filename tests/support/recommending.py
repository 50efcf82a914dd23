"""The recommender's clients, and pushes that are written out row by row."""

import json
import time
from urllib.parse import urlencode

import thriftpy2
from thriftpy2.rpc import make_client
from thriftpy2.transport import TFramedTransportFactory

from honeyhouse.events import beacon
from tests.support import ROOT

IDL = thriftpy2.load(str(ROOT / "src/honeyhouse/recommend/recommender.thrift"), module_name="client_thrift")
FACTS = "array<struct<part:string,item:string,amount:double>>"


def thrift(service, port, **options):
    options = {"trans_factory": TFramedTransportFactory(), "timeout": 30_000} | options
    return make_client(service, "127.0.0.1", port, **options)


def beacon_line(moment=None, **parameters):
    query = beacon.checked(urlencode(parameters).encode())
    return beacon.line(moment or time.time(), "192.0.2.1", "GET", query, b"", b"")


def row(kind, name, **parts):
    facts = [
        {"part": part, "item": str(item), "amount": amount}
        for part, amounts in parts.items()
        for item, amount in amounts.items()
    ]
    return {"kind": kind, "name": name, "facts": facts}


def settings(**changed):
    return row("push", "", settings={"format": 1, "topics": 2, "window": 10, "counted_until": 0} | changed)


def publish(shop, rows, table="rec_profiles"):
    """Make these the published profiles, in an empty project."""
    fields = [{"name": "kind"}, {"name": "name"}, {"name": "facts", "type": FACTS}]
    shop.source("given", {"partition": "none", "sources": {"v1": {"type": "json", "ref": fields}}})
    shop.task(table, "SELECT kind, name, facts FROM given", publish=True)
    shop.load("given", list(map(json.dumps, rows)), replace=True)
    shop.run()
