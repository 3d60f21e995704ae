"""Holds records against the published JSON Schema."""

import functools
import json
from pathlib import Path

import jsonschema

SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "schema/record.schema.json").read_text())
ENOUGH_RECORDS = 20


@functools.cache
def validator():
    return jsonschema.Draft202012Validator(SCHEMA)


def check_record(record):
    validator().validate(record)


def documents_in(output):
    for texts in [output], output.splitlines():
        try:
            return list(map(json.loads, texts))
        except ValueError:
            continue
    return []


def check_output(output):
    """Checks the first records of anything that is JSON or JSON Lines."""
    found = []
    for document in documents_in(output):
        found += document if isinstance(document, list) else [document]
    records = [one for one in found if isinstance(one, dict) and {"schema", "probe"} <= set(one)]
    for record in records[:ENOUGH_RECORDS]:
        check_record(record)
