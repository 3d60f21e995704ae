"""sonde-tcp from a file and to a disk: counts, guards and errors."""

import os
from pathlib import Path

import pytest

from peers import eventually

MB = 1 << 20
ODD = 21 * MB + 12345


@pytest.fixture
def scratch(tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    yield folder
    assert not list(folder.iterdir())


def source(tmp_path, size):
    path = tmp_path / "source"
    path.write_bytes(os.urandom(size))
    return path


@pytest.mark.parametrize(("size", "streams"), [(1, 1), (4 * MB, 1), (ODD, 1), (ODD, 7)])
def test_a_whole_file_is_read_and_committed(tools, tmp_path, scratch, size, streams):
    target = f"127.0.0.1:{tools.serve('--scratch', scratch).port}"
    words = ("--from-file", source(tmp_path, size), "--to-disk", "-P", streams, target)
    figures = tools.measure("tcp", *words)["forward"]
    ends = (figures["sender"], figures["receiver"])
    assert [figures["bytes"], *(end["disk_bytes"] for end in ends)] == [size] * 3
    assert figures["throughput_bps"] <= min(end["disk_bps"] for end in ends)


def test_a_file_is_read_again_for_a_longer_test(tools, target, tmp_path):
    figures = tools.measure("tcp", "-F", source(tmp_path, MB + 7), "-n", ODD, target)["forward"]
    assert figures["bytes"] == figures["sender"]["disk_bytes"] == ODD


def test_the_client_writes_where_its_user_says(tools, target, scratch):
    words = ("--to-disk", "-R", "-n", ODD, "--scratch", scratch, target)
    assert tools.measure("tcp", *words)["reverse"]["receiver"]["disk_bytes"] == ODD


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("--to-disk", 4, "started with --scratch"),
        ("--to-disk --scratch .", 2, "the server has its own"),
        ("--to-disk -R", 2, "name a folder"),
        ("--to-disk --bidir", 2, "one direction"),
        ("-F source -R", 2, "reads no file"),
        ("-F /nonesuch", 1, "No such file"),
        ("-F /", 1, "neither a regular file"),
    ],
)
def test_what_cannot_be_done_is_explained(tools, target, words, status, reason):
    outcome = tools.probe("tcp", *words.split(), target)
    assert outcome.status == status and reason in outcome.record["error"]["message"]


def test_a_server_checks_its_folder_at_the_start(tools, tmp_path):
    outcome = tools.run("sonded", "-B", "127.0.0.1", "-p", 0, "--scratch", tmp_path / "absent")
    assert outcome.status == 1 and "--scratch" in outcome.stderr


@pytest.mark.parametrize(("limit", "fits"), [("4M", True), ("1G", False)])
def test_the_limit_holds_and_a_full_disk_is_an_error(tools, make_lab, scratch, limit, fits):
    lab = make_lab()
    lab.far.check(["mount", "-t", "tmpfs", "-o", "size=5M", "none", scratch])
    tools.serve("--scratch", scratch, "--max-scratch", limit, on=lab.far)
    for _ in range(2):  # the first leaves the disk empty again
        outcome = tools.probe("tcp", "--to-disk", "-n", ODD, "far", on=lab.near)
        if fits:
            assert outcome.record["forward"]["receiver"]["disk_bytes"] == ODD
        else:
            assert outcome.status == 5 and "No space left" in outcome.record["error"]["message"]


def test_a_killed_client_leaves_no_file_open(tools, scratch):
    server = tools.serve("--scratch", scratch)
    words = ("--to-disk", "-t", 60, "-b", "10M", "-i", 0.1, f"127.0.0.1:{server.port}")
    job = tools.start("sonde-tcp", *words)
    assert job.process.stdout.readline()

    def files():
        links = map(os.path.realpath, Path(f"/proc/{server.process.pid}/fd").iterdir())
        return [link for link in links if link.startswith(str(scratch))]

    assert len(files()) == 1 and not list(scratch.iterdir())
    job.process.kill()
    job.wait()
    eventually(lambda: not files(), 20)
