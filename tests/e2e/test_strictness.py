"""The suite's own rules for skipping and retrying, on a small suite in a folder."""

import os
import subprocess
import sys

import pytest

from record_schema import ROOT

LAB = """
from types import SimpleNamespace as Object
import pytest

attempts = []

@pytest.fixture
def make_lab():
    attempts.append(1)
    counters = Object(stalled={stalled}, packets=100)
    return Object(made=[Object(path=Object(counters=lambda way: counters))])

@pytest.mark.exact_path
def test_diagnosis(make_lab):
    assert len(attempts) == {good_attempt}
"""


def passes(folder, source, ci=""):
    (folder / "test_it.py").write_text(source)
    environment = {**os.environ, "CI": ci, "PYTHONPATH": f"{ROOT}/tests/e2e:{ROOT}/lab"}
    command = [sys.executable, "-m", "pytest", "-p", "strictness"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    assert b" 1 passed" in done.stdout or b" 1 failed" in done.stdout or b" 1 skip" in done.stdout
    return done.returncode == 0


@pytest.mark.parametrize(
    ("reason", "ci", "expected"),
    [("no lab", "", True), ("no lab", "true", False), ("does not apply: no", "true", True)],
)
def test_in_ci_only_what_does_not_apply_is_skipped(tmp_path, reason, ci, expected):
    source = f"import pytest\ndef test_it():\n    pytest.skip({reason!r})\n"
    assert passes(tmp_path, source, ci) == expected


@pytest.mark.parametrize(
    ("stalled", "good_attempt", "expected"), [(5, 3, True), (5, 4, False), (0, 2, False)]
)
def test_only_a_stalled_diagnosis_is_retried(tmp_path, stalled, good_attempt, expected):
    assert passes(tmp_path, LAB.format(stalled=stalled, good_attempt=good_attempt)) == expected
