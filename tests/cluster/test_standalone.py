"""`ddl --location`: its statements, run as printed, give the rows that a load gives."""

import gzip
import json
from contextlib import closing
from urllib.parse import urlsplit

import fsspec
import pytest

from tests.cluster.servers import raw_cursor
from tests.descriptors.test_rows import URL, one, typed
from tests.support import ROOT
from tests.support.projects import hit

CASES = {
    "LazySimpleSerDe": (one("custom", typed("int"), URL, array_splitter="|"), ["1|/s?q=%E5%A4%A9+a&n=3", "2|\\N", "x|/", "3", "4|/|more"]),
    "OpenCSVSerde": (one("csv", "a", typed("double"), header=True), ["a,x", '"one, ""two""",1.5', "c:\\dir,", "b,x"]),
    "RegexSerDe": (one("regex", "a", typed("time", original="epoch"), pattern=r"(\w+) at (\d+)"), ["n at 1709283900", "no"]),
    "RegexSerDe for nginx": ((ROOT / "schemas/access_log.json").read_text(), [hit(path="/a?b"), hit().rpartition(' "-"')[0], hit()[:30], hit(ip="shop.example.com:443 192.0.2.7, 10.0.0.1"), hit(ip="stdout 192.0.2.8")]),
    "JsonSerDe": (one("json", typed("int"), "s"), ['{"x": 1, "s": "a", "more": 0}', '{"x": "-", "s": [1]}', '{"x": "one"}']),
}  # fmt: skip


@pytest.mark.parametrize(
    ("server", "case"),
    [
        (server, case)
        for server in ("hive", "spark")
        for case in CASES
        if (server, case) != ("spark", "JsonSerDe")
    ],
)
def test_the_view_has_the_rows_of_a_load(shop, target, hdfs, server, case):
    descriptor, lines = CASES[case]
    shop.write("schemas/log.json", descriptor if isinstance(descriptor, str) else json.dumps(descriptor))
    shop.configure(timezone="Asia/Shanghai")
    shop.load("log", lines)
    loaded = shop.warehouse.query("SELECT * FROM log")
    names = [name for name in loaded.column_names if name != "ds"]
    files, root = fsspec.core.url_to_fs(target["storage"])
    files.pipe_file(f"{root}/1.log.gz", gzip.compress("\n".join(lines).encode()))
    printed = shop.cli("ddl", "log", "--location", hdfs[0] + root).stdout
    assert case.split()[0] in printed
    url = urlsplit(target["engine"])
    with closing(raw_cursor(url.port)) as cursor:
        cursor.execute(
            "SET spark.sql.ansi.enabled=false"
            if server == "spark"
            else "SET hive.local.time.zone=America/New_York"
        )
        for statement in (f"CREATE DATABASE {url.path[1:]}", f"USE {url.path[1:]}", *printed.split(";")[:-1]):
            cursor.execute(statement)
        cursor.execute("SELECT * FROM log_view")
        found = cursor.fetchall()
    assert 0 < len(found) < len(lines)
    assert sorted(found, key=str) == sorted(
        (tuple(row.values()) for row in loaded.select(names).to_pylist()), key=str
    )
