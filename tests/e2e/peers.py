"""Other people's programs, for the tests that run against them."""

import shutil
import time
from pathlib import Path

import pytest

from sondelab.machine import SEARCH_PATH


def need(*programs):
    """Skips the test unless all are installed, and returns the path of the first."""
    paths = [shutil.which(program, path=SEARCH_PATH) for program in programs]
    if not all(paths):
        pytest.skip(f"needs {', '.join(programs)}, which scripts/test --all installs")
    return paths[0]


def eventually(condition, seconds=60):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
