"""Writes descriptor.schema.json: python -m tests.descriptors.json_schema"""

import json

from honeyhouse.descriptors.model import Descriptor
from tests.support import ROOT


def json_schema():
    schema = Descriptor.model_json_schema()
    for key in ("from", "original", "null"):
        many = schema["$defs"]["Field"]["properties"][key]
        many["type"] = ["string", "array"]
    for key in ("inbox", "null", "partition_column"):
        schema["properties"][key]["type"] = ["string", "array"]
    for key in ("key", "null", "start"):
        schema["$defs"]["Version"]["properties"][key]["type"] = ["string", "array"]
    schema["$defs"]["Version"]["properties"]["sheet"]["anyOf"].append({"type": "integer"})
    schema["properties"]["earliest"]["type"] = ["string", "integer"]
    schema["$defs"]["Version"]["properties"]["log_format"]["anyOf"].append({"type": "array"})
    schema["$defs"]["Version"]["properties"]["when"]["additionalProperties"]["anyOf"].append(
        {"type": "number"}
    )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    (ROOT / "descriptor.schema.json").write_text(json.dumps(json_schema(), indent=2) + "\n")
