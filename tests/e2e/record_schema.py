"""Holds records against the JSON Schema, and against the tables in src/lib/record."""

import contextlib
import re
from json import loads
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = loads((ROOT / "schema/record.schema.json").read_text())


def table(name):
    """Each row's key or code, with the rest of the row."""
    text = (ROOT / "src/lib/record" / f"{name}.def").read_text()
    return dict(re.findall(r'\b[A-Z]+\(\w+,\s+"([^"]+)"([^")]*)', text))


METRICS, KEYS, FINDINGS = table("metrics"), table("keys"), table("findings")


def closed(schema):
    """A copy in which no object takes a key that it does not list."""
    if not isinstance(schema, dict):
        return schema
    copy = {name: closed(part) for name, part in schema.items()}
    return {"additionalProperties": False, **copy} if schema.get("type") == "object" else copy


# The published schema admits later keys and codes. What this version writes must be declared, and
# test_schema.py holds the schema's keys to those of the tables.
DECLARED = closed(SCHEMA)
DECLARED["$defs"]["finding"]["properties"]["code"] = {"enum": list(FINDINGS)}
# A sweep's pair keeps the keys of the record that it was made from.
DECLARED["properties"]["pairs"]["items"]["properties"].update(
    {key: part for key, part in DECLARED["properties"].items() if key != "pairs"}
)
VALIDATOR = jsonschema.Draft202012Validator(DECLARED)
PUBLISHED = jsonschema.Draft202012Validator(SCHEMA)
ZEROED_DIGITS = str.maketrans("123456789", "0" * 9)
valid_shapes = set()


def shape_of(value):
    """All that the schema can tell of a value. A long series has few shapes."""
    if isinstance(value, dict):
        return frozenset(
            (key, type(one) if key == "id" else shape_of(one)) for key, one in value.items()
        )
    if isinstance(value, list):
        return (frozenset(map(shape_of, value)),)
    if isinstance(value, str):
        return value.translate(ZEROED_DIGITS)
    return value if value is None else (type(value), value < 0, value == 1, value % 1 == 0)


def check_record(record):
    if (shape := shape_of(record)) not in valid_shapes:
        VALIDATOR.validate(record)
        valid_shapes.add(shape)


def check_document(document):
    """Checks a record, or each record of a list, and passes over any other JSON."""
    for one in document if isinstance(document, list) else [document]:
        if isinstance(one, dict) and "schema" in one and "probe" in one:
            check_record(one)


def check_output(output):
    """Checks every record of anything that is JSON or has JSON Lines."""
    lines = [line for line in output.splitlines() if line.startswith("{")]
    for text in {output, *lines}:
        with contextlib.suppress(ValueError):
            check_document(loads(text))
