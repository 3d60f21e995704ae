"""What all readers of files share: limits, damage and encodings."""

import json
import subprocess
from pathlib import Path

import pytest

from records import START, exported, transfer

RESULT = (Path(__file__).with_name("data") / "iperf3-tcp.json").read_text()
FEW = [transfer(START + 60 * n) for n in range(3)]
LINES = [json.dumps(one) + "\n" for one in FEW]


@pytest.fixture
def load(tools, tmp_path):
    def run(text):
        (tmp_path / "in").write_text(text)
        return tools.run("sonde-history", "import", tmp_path / "a.db", tmp_path / "in")

    return run


@pytest.mark.parametrize(
    ("command", "start", "filler", "words"),
    [
        ("sonde-history import a.db", '{"a": "', "x", "longer than 64 MB"),
        ("sonde-history import a.db", '{"a": [', "1,", "more than 2000000 values"),
        ("sonde-history import --target x a.db", "time,rtt\n", "x", "longer than 1 MB"),
        ("sonde-history changes -", "time,rtt\n", "\0", "longer than 1 MB"),
        ("sonde-run --check -", "[host far]\n", "x", "longer than 1 MB"),
        ("sonde-flow", "ts,td\n", "x", "longer than 1 MB"),
    ],
)
def test_an_endless_line_is_refused(bin_dir, tmp_path, command, start, filler, words):
    tool, *arguments = command.split()
    pipe = subprocess.PIPE
    job = subprocess.Popen([bin_dir / tool, *arguments], 0, stdin=pipe, stderr=pipe, cwd=tmp_path)
    with job, pytest.raises(BrokenPipeError):
        try:
            job.stdin.write(start.encode())
            for _ in range(80):
                job.stdin.write(filler.encode() * 2**20)
        finally:
            job.stdin.close()
            message = job.stderr.read().decode()
    assert (job.returncode, words in message) == (1, True), message


@pytest.mark.parametrize("text", ["", " \n\n", "\0\0\0", "warning: slow\n"])
def test_nothing_understood_is_an_error(load, text):
    assert load(text).status == 1


def test_an_empty_list_is_understood(load):
    assert load("[]").status == 0


@pytest.mark.parametrize(
    "text",
    [
        LINES[0] + LINES[0][:40] + "\0\0\0" + LINES[1] + LINES[2],
        json.dumps([*FEW, FEW[0]], indent=2)[:-40],
        json.dumps(FEW, indent=2)[:-1],
        json.dumps([FEW[0], {"a": [{"b": "?"}, {}]}, *FEW[1:]], indent=2).replace('"?"', '"'),
    ],
    ids=["crash", "in a record", "after a record", "in the middle"],
)
def test_json_that_is_cut_off_is_named_once(tools, tmp_path, load, text):
    outcome = load(text)
    assert (outcome.status, "1 could not be read" in outcome.stderr) == (1, True), outcome.stderr
    assert exported(tools, tmp_path / "a.db") == FEW


def test_a_log_of_iperf3_with_an_interrupted_run(load):
    later = RESULT.replace("1798197143", "1798199999")
    outcome = load(RESULT + "^C" + RESULT[:900] + "\n" + later)
    assert outcome.stdout == "2 added, 0 there already\n"
    assert f"in:{RESULT.count(chr(10)) + 1}: the JSON is cut off" in outcome.stderr
    assert "1 could not be read" in outcome.stderr


def test_iperf3_events_and_their_full_output_are_one_run(load):
    result = json.loads(RESULT)
    events = [json.dumps({"event": name, "data": result[name]}) for name in ("start", "end")]
    assert load("\n".join([*events, RESULT])).stdout == "1 added, 0 there already\n"


def test_no_byte_is_dropped_from_a_key(tools, tmp_path):
    (tmp_path / "key").write_text("ab" * 16 + "\u00e9" + "cd" * 16 + "\n")
    outcome = tools.run("sonded", "-B", "127.0.0.1", "--key-file", tmp_path / "key")
    assert outcome.status != 0 and "line 1: a key is 64" in outcome.stderr
