"""The tables, the schema and the man pages name the same keys and codes."""

import json
import re

import jsonschema
import pytest

from record_schema import FINDINGS, KEYS, METRICS, ROOT, SCHEMA, check_output, check_record

VALID = {"schema": 1, "probe": "tcp", "time": "2026-12-25T09:00:00.123Z", "status": "ok"}
# Of the events that precede a record, which the schema does not describe.
EVENT_KEYS = {"event", "row", "queue_place"}
MANUAL = "".join(page.read_text() for page in (ROOT / "man").glob("*.[17]"))


def objects_in(schema):
    if isinstance(schema, dict):
        if schema.get("type") == "object":
            yield schema
        for part in schema.values():
            yield from objects_in(part)


def has_path(schema, path):
    for key in path.split("."):
        if key.isdigit():
            schema = schema.get("items")
        else:
            schema = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        if not schema:
            return False
        if "$ref" in schema:
            schema = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]]
    return True


def words_of(paths):
    return {key for path in paths for key in path.split(".")}


SCHEMA_KEYS = {key for one in objects_in(SCHEMA) for key in one.get("properties", ())}


def test_every_metric_has_its_place_in_the_schema():
    assert "throughput_bps" in METRICS
    for path, row in METRICS.items():
        assert has_path(SCHEMA, path if "TRAIT_OF_RECORD" in row else f"forward.{path}"), path


def test_every_key_is_in_the_schema():
    objects = [one for one in objects_in(SCHEMA) if "properties" in one]
    assert {key for key in KEYS if not any(has_path(one, key) for one in objects)} == EVENT_KEYS


def test_every_key_of_the_schema_is_in_a_table():
    assert SCHEMA_KEYS - words_of([*METRICS, *KEYS]) == set()


def test_the_man_pages_have_every_metric_and_key():
    assert (SCHEMA_KEYS | words_of(METRICS)) - set(re.findall(r"\w+", MANUAL)) == set()


def test_the_man_pages_have_every_finding():
    assert "shaper" in FINDINGS
    marked = " ".join(re.findall(r"\bCm (.*)", MANUAL)).split()
    assert set(FINDINGS) - set(marked) == set()


@pytest.mark.parametrize(
    "change",
    [
        {"later": []},
        {"forward": {"later_s": 1}},
        {"forward": {"hops": [{"later": True}]}},
        {"findings": [{"code": "later", "message": "A later version found this."}]},
    ],
)
def test_a_later_addition_is_valid_but_an_error_in_a_test(change):
    jsonschema.validate({**VALID, **change}, SCHEMA)
    with pytest.raises(jsonschema.ValidationError, match="later"):
        json.loads(json.dumps({**VALID, **change}))


@pytest.mark.parametrize(
    "change",
    [
        {"schema": 2},
        {"status": "partial"},
        {"error": {"code": "key", "message": "no"}},
        {"time": "2026-12-25 09:00"},
        {"forward": {"bytes": 1.5}},
        {"forward": {"bytes": -2}},
        {"reverse": {"throughput_bps": None}},
        {"findings": [{"code": "shaper"}]},
    ],
)
def test_a_malformed_record_is_refused_after_many_good_ones(change):
    good = {**VALID, "forward": {"bytes": 2, "limited_by": "weather"}}
    check_record(good)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**good, **change}, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        check_output("\n".join(map(json.dumps, [*[good] * 100, {**good, **change}])))


def test_the_schema_asks_nothing_that_a_shape_leaves_out():
    text = json.dumps(SCHEMA)
    assert set(re.findall(r'"(\w*(?:imum|Length|Items|Of))": ([^,}]+)', text)) == {("minimum", "0")}
