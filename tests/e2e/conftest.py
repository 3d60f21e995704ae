"""Fixtures for tests that run the built programs. SONDE_BIN_DIR says where those are."""

import contextlib
import os
from pathlib import Path

import pytest

from sondelab import Lab, LabUnavailableError, Tools, installed
from sondelab.cli import DEFAULT_BIN_DIR

SANITIZER_MARKS = ("Sanitizer", "runtime error:")


@pytest.fixture(scope="session")
def bin_dir():
    return Path(os.environ.get("SONDE_BIN_DIR", DEFAULT_BIN_DIR)).resolve()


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
                return labs.enter_context(Lab(bin_dir, *arguments, **options))
            except LabUnavailableError as error:
                pytest.skip(f"the lab is not available: {error}")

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
