"""What a release pinned, in tests/fixtures/release-*, which later versions must honour."""

import contextlib
import csv
import io
import json
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from formats import formatted
from record_schema import check_record
from wire_exchange import Player

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
# These carry only what the host and the moment allowed, apart from the fields named here.
CERTAIN_FIELDS = {
    "tcp-sent": {"bytes", "streams", "sender"},
    "tcp-received": {"bytes", "streams", "receiver"},
    "host": {"limits"},
    "udp-report": {"final", "sent", "received", "lost", "host_dropped", "duplicated", "reordered"},
}


def pinned(pattern):
    files = sorted(FIXTURES.glob(f"release-*/{pattern}"))
    assert files, pattern
    return pytest.mark.parametrize("file", files, ids=lambda file: str(file.relative_to(FIXTURES)))


def kind_of(value):
    return float if type(value) is int else type(value)


@pinned("wire/*.jsonl")
def test_the_server_answers_a_released_client(sonded, file):
    steps = list(map(json.loads, file.read_text().splitlines()))
    with contextlib.closing(Player(sonded.port)) as player:
        answers = player.play(steps)
    assert answers[-1][1]["type"] in ("end", "refused")
    for recorded, given in answers:
        assert given.get("code") == recorded.get("code"), given
        assert CERTAIN_FIELDS.get(recorded["type"], set(recorded)) <= set(given)
        for field in set(recorded) & set(given):
            assert kind_of(given[field]) == kind_of(recorded[field]), (field, given)


@pinned("flags.txt")
def test_every_released_flag_is_still_there(tools, file):
    for line in file.read_text().splitlines():
        command, flags = line.split(": ")
        usage = tools.run(*command.split(), "--help").stdout
        offered = set()
        for letter, name in re.findall(r"^ +(?:(-\w), )?(--\S+)", usage, re.MULTILINE):
            offered |= {name, f"{letter},{name}"}
        assert set(flags.split()) <= offered, command


@pinned("records.jsonl")
def test_released_records_are_valid_and_pass_through_an_archive_whole(tools, tmp_path, file):
    records = list(map(json.loads, file.read_text().splitlines()))
    for record in records:
        check_record(record)
    archive = tmp_path / "archive.db"
    assert tools.run("sonde-history", "import", archive, file).status == 0
    exported = tools.run("sonde-history", "export", "--format", "jsonl", archive).stdout
    by_id = {record["id"]: record for record in map(json.loads, exported.splitlines())}
    assert by_id == {record["id"]: record for record in records}


def table_of(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def formatted_again(bin_dir, file, name):
    # Not through json.loads, which validates: these inputs are made up, with a number for a flag.
    record = json.JSONDecoder().decode(file.with_suffix(".json").read_text())
    return formatted(bin_dir, record, name)


@pytest.mark.usefixtures("plain_build")
@pinned("formats/*.csv")
def test_every_released_column_keeps_its_place_name_and_value(bin_dir, file):
    released = table_of(file.read_text())
    rows = table_of(formatted_again(bin_dir, file, "csv"))
    assert list(rows[0])[: len(released[0])] == list(released[0])
    assert [{name: row.get(name) for name in released[0]} for row in rows] == released


def samples_of(exposition):
    """Each sample's name, type, labels and value."""
    types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", exposition, re.MULTILINE))
    lines = [line for line in exposition.splitlines() if not line.startswith("#")]
    return [
        (name, types[name], set(re.findall(r'\w+="(?:[^"\\]|\\.)*"', labels)), float(value))
        for name, labels, value in (re.fullmatch(r"(\w+)(.*) (\S+)", one).groups() for one in lines)
    ]


@pytest.mark.usefixtures("plain_build")
@pinned("formats/*.prom")
def test_every_released_metric_keeps_its_name_labels_and_value(bin_dir, file):
    released = samples_of(file.read_text())
    samples = samples_of(formatted_again(bin_dir, file, "prometheus"))
    assert released
    for name, kind, labels, value in released:
        found = [(one[1], one[3]) for one in samples if one[0] == name and labels <= one[2]]
        assert found == [(kind, value)], (name, labels)


@pinned("formats/*.csv")
def test_a_released_log_goes_on_in_its_own_columns(tools, tmp_path, file):
    released = table_of(file.read_text())
    probe = released[0]["probe"]
    log = Path(shutil.copy(file, tmp_path))
    # A mistake in the call is a record too, and needs no traffic.
    tools.run(f"sonde-{probe}", "--format=csv", "-o", log, "--no-such-flag")
    *earlier, added = table_of(log.read_text())
    assert earlier == released
    assert list(added) == list(released[0])
    assert (added["probe"], added["status"], added["error.code"]) == (probe, "error", "usage")


@pytest.mark.usefixtures("plain_build")
@pinned("libsonde-*.abi")
def test_the_library_keeps_its_binary_interface(bin_dir, file):
    if not shutil.which("abidiff"):
        pytest.skip("abidiff is not installed; scripts/test --all installs it")
    if file.stem != f"libsonde-{platform.machine()}":
        pytest.skip("does not apply to this kind of processor")
    command = ["abidiff", "--no-added-syms", "--headers-dir2", FIXTURES.parents[1] / "include"]
    command += ["--drop-private-types", file, bin_dir.parent / "lib/libsonde.so"]
    done = subprocess.run(command, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pinned("trains.jsonl")
def test_saved_trains_can_be_replayed(tools, file):
    record = tools.run("sonde-abw", "-J", "--replay", file).record
    assert [finding["code"] for finding in record["findings"]] == ["shaper"]
    assert record["forward"]["capacity_bps"] == pytest.approx(99e6, rel=0.02)


@pinned("mesh.ini")
def test_a_released_mesh_is_accepted(tools, tmp_path, file):
    copy = shutil.copy(file, tmp_path)
    assert tools.run("sonde-run", "--check", "--as", "192.0.2.1", copy).status == 0
