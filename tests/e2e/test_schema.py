"""The schema, the sources and the man pages name the same keys."""

import re
from pathlib import Path

import jsonschema
import pytest

from record_schema import SCHEMA, check_record

ROOT = Path(__file__).resolve().parents[2]
VALID = {"schema": 1, "probe": "tcp", "time": "2026-12-25T09:00:00.123Z", "status": "ok"}


def keys_of(schema):
    if not isinstance(schema, dict):
        return set()
    return set(schema.get("properties", ())).union(*map(keys_of, schema.values()))


def text_of(folder, pattern):
    return "".join(file.read_text() for file in (ROOT / folder).rglob(pattern))


def test_it_is_a_schema_and_admits_later_additions():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    check_record({**VALID, "later": [], "forward": {"limited_by": "weather", "later_s": 1}})


@pytest.mark.parametrize(
    "change",
    [
        {"status": "partial"},
        {"error": {"code": "key", "message": "no"}},
        {"time": "2026-12-25 09:00"},
        {"forward": {"bytes": 1.5}},
        {"reverse": {"throughput_bps": None}},
        {"findings": [{"code": "shaper"}]},
    ],
)
def test_it_refuses_a_malformed_record(change):
    with pytest.raises(jsonschema.ValidationError):
        check_record({**VALID, **change})


def test_the_sources_still_write_every_key():
    written = set(re.findall(r'(?<=[".])\w+(?=[".])', text_of("src", "*.[ch]")))
    assert keys_of(SCHEMA) - written == set()


def test_the_man_pages_explain_every_key():
    assert keys_of(SCHEMA) - set(re.findall(r"\w+", text_of("man", "*.[17]"))) == set()


def test_every_metric_is_in_the_schema():
    tables = re.findall(r"struct metric \w+\[\] = (.*?)\n};", text_of("src/lib", "*.c"), re.DOTALL)
    paths = re.findall(r'\{"([\w.]+)"', "".join(tables))
    assert "throughput_bps" in paths
    assert {key for path in paths for key in path.split(".")} - keys_of(SCHEMA) == set()
