"""Fixtures for tests that run the built programs. SONDE_BIN_DIR says where those are."""

import contextlib
import fcntl
import json
import os
import re
from pathlib import Path

import pytest

from record_schema import PUBLISHED, check_document, check_output
from sondelab import Lab, LabUnavailableError, Probe, Tools, installed
from sondelab.cli import DEFAULT_BIN_DIR
from strictness import pytest_runtest_makereport, pytest_runtest_protocol  # noqa: F401

SANITIZER_MARKS = ("Sanitizer", "runtime error:")
F_SETPIPE_SZ = 1031  # fcntl names it only from Python 3.10 on


@pytest.fixture(scope="session")
def bin_dir():
    return Path(os.environ.get("SONDE_BIN_DIR", DEFAULT_BIN_DIR)).resolve()


@pytest.fixture(scope="session")
def plain_build(bin_dir):
    if re.search(r"SONDE_SANITIZE:STRING=\w", (bin_dir.parent / "CMakeCache.txt").read_text()):
        pytest.skip("does not apply to a build with sanitizers")


@pytest.fixture(autouse=True)
def _valid_records(monkeypatch, request):
    """Whatever record a program prints or a test parses is held against the schema."""
    if request.node.get_closest_marker("later_keys"):
        monkeypatch.setattr("record_schema.VALIDATOR", PUBLISHED)
        monkeypatch.setattr("record_schema.valid_shapes", set())
    wait, loads = Probe.wait, json.loads

    def load_and_check(*arguments, **options):
        check_document(document := loads(*arguments, **options))
        return document

    def wait_and_check(*arguments, **options):
        outcome = wait(*arguments, **options)
        check_output(outcome.stdout or "")
        return outcome

    monkeypatch.setattr(Probe, "wait", wait_and_check)
    monkeypatch.setattr(json, "loads", load_and_check)


@pytest.fixture(scope="session")
def prefix(bin_dir):
    with installed(bin_dir) as folder:
        yield folder


@pytest.fixture
def make_lab(bin_dir):
    """Takes Lab's arguments: `make_lab("rate=10M rtt=20ms")`, or `make_lab()` for a veth pair."""
    with contextlib.ExitStack() as labs:

        def make(*arguments, **options):
            try:
                make.made.append(labs.enter_context(Lab(bin_dir, *arguments, **options)))
            except LabUnavailableError as error:
                pytest.skip(f"the lab is not available: {error}")
            return make.made[-1]

        make.made = []
        yield make


def checked(tools):
    with contextlib.closing(tools):
        yield tools
    for server in tools.servers:
        assert not any(mark in server.log for mark in SANITIZER_MARKS), server.log


# Both ask for make_lab so that their servers are stopped in good order before the lab is removed.
@pytest.fixture
def tools(bin_dir, make_lab):
    """`tools.measure("abw", "far", on=lab.near)`, `tools.serve(on=lab.far)` and so on."""
    yield from checked(Tools(bin_dir))


@pytest.fixture
def nobody(prefix, make_lab):
    """Like `tools`, without privileges, from the installed copy."""
    yield from checked(Tools(prefix / "bin", nobody=True))


@pytest.fixture
def sonded(tools):
    """A server on loopback."""
    return tools.serve()


@pytest.fixture
def target(sonded):
    """That server, as a probe's HOST argument."""
    return f"127.0.0.1:{sonded.port}"


@pytest.fixture
def small_pipe():
    """(reader, writer) of a pipe of one page. A pipe that a child has filled cannot shrink."""
    read_end, write_end = os.pipe()
    with open(read_end) as reader, open(write_end, "w") as writer:
        fcntl.fcntl(writer, F_SETPIPE_SZ, 4096)
        yield reader, writer
