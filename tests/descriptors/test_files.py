"""Descriptor files: the format that existing users have, the JSON Schema, and wrong ones."""

import json

import json5
import jsonschema
import pytest

from honeyhouse import ProjectError
from tests.descriptors.json_schema import json_schema
from tests.support import ROOT, shared


def test_the_legacy_descriptor_gives_its_rows(shop):
    shop.write("schemas/track.json", shared("cases/descriptor/legacy_track.json").read_bytes())
    shop.warehouse.load("track", shared("cases/descriptor/legacy_track.log"), date="2024-03-02")
    wanted = [
        json.loads(line)
        for line in shared("cases/descriptor/legacy_track.rows.jsonl").read_text().splitlines()
    ]
    found = shop.warehouse.query(f"SELECT {', '.join(wanted[0])} FROM track").to_pylist()
    assert sorted(found, key=str) == sorted(wanted * 10, key=str)
    [(line, reason)] = shop.rows("SELECT line_no, reason FROM track_rejects")
    assert (line, reason[:15]) == (41, 'dt: "yesterday"')


def test_the_json_schema_is_current_and_fits_real_descriptors():
    schema = json.loads((ROOT / "descriptor.schema.json").read_text())
    assert schema == json_schema(), "run python -m tests.descriptors.json_schema"
    for path in [*(ROOT / "schemas").glob("*.json"), shared("cases/descriptor/legacy_track.json")]:
        jsonschema.validate(json5.loads(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sources": {"v": {"type": "tsv"}}}, schema)


def version(body):
    return '{\n"sources": {\n"v": {\n' + body + "\n}}}"


WRONG = {
    '{\n"sources": {\n"v" {}}}': "t.json:3: this is not valid JSON",
    '{"sources": {"v": {"type": "text"}},\n// why\n"partion": "day"}': 't.json:3: the key "partion" is unknown. Did you mean "partition"?',
    version(
        '"type": "csv",\n"ref": [{"name": "a"},\n{"name": "b", "type": "strng"}]'
    ): 't.json:6: sources.v.ref.1.type: the type "strng" is not supported. Did you mean "string"?',
    version('"type": "csv", "ref": [{"name": "a", "form": "b"}]'): 'Did you mean "from"?',
    version(
        '"type": "csv", "ref": [{"name": "a"}, {"name": "A"}]'
    ): 't.json:3: version "v": two fields are named "a"',
    version('"type": "csv", "ref": [{"name": "ds"}]'): 'the column "ds" is added for you',
    version(
        '"type": "csv", "ref": [{"name": "t", "type": "time", "original": "yyyy-mm-dd"}]'
    ): "MM is the month",
    version(
        '"type": "csv", "ref": [{"name": "t", "type": "time", "zone": "Shanghai"}]'
    ): 'Did you mean "Asia/Shanghai"?',
    version(
        '"type": "regex", "pattern": "(\\d+)", "ref": [{"name": "a"}]'
    ): 't.json:4: "\\d" is no escape in JSON',
    version('"type": "regex", "pattern": "(a", "ref": [{"name": "a"}]'): "t.json",
    version(
        '"type": "nginx", "log_format": "$status $host", "ref": [{"name": "stats"}]'
    ): 'Did you mean "status"?',
    version('"type": "text", "type": "csv"'): "Duplicate key",
    '{"sources": ' + "[" * 100_000: "nested deeper than the limit of 40",
    '{"sources": {"v": {"type": "text"}},\n"samples": [\n{"line": "a", "row": {"line": "b"}}]}': 't.json:3: sample 1: line is "a", not "b"',
}


def test_check_lists_every_wrong_descriptor_with_its_place(shop):
    for number, text in enumerate(WRONG):
        shop.write(f"schemas/n{number}_t.json", text)
    messages = shop.cli("check", code=1).stderr.splitlines()
    for number, wanted in enumerate(WRONG.values()):
        [message] = [each for each in messages if each.startswith(f"schemas/n{number}_t.json")]
        assert wanted in message


def test_one_version_cannot_skip_the_records_of_another(shop):
    old = {"type": "custom", "skip_lines": 1, "ref": [{"name": "n"}]}
    shop.source("t", {"sources": {"old": old, "new": {"type": "json", "ref": [{"name": "n"}]}}})
    with pytest.raises(ProjectError, match="all versions must have the same"):
        shop.load("t", ['{"n": 1}'], date="2024-03-01")
