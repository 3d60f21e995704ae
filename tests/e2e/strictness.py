"""pytest hooks that keep a run from passing because its tests did not run."""

import os

import pytest
from _pytest.runner import runtestprotocol

from sondelab import LabError

TOLERABLE_STALLED_SHARE = 0.005
ATTEMPTS = 3


def was_stalled(lab):
    try:
        ways = [lab.path.counters(way) for way in ("forward", "reverse")]
    except LabError:
        return False
    return any(way.stalled > TOLERABLE_STALLED_SHARE * way.packets for way in ways)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        reason = str(call.excinfo.value)
        if not reason.startswith("does not apply"):
            report.outcome, report.longrepr = "failed", f"CI=true allows no skipping: {reason}"
    report.stalled = (
        call.when == "call"
        and report.failed
        and item.get_closest_marker("exact_path") is not None
        and call.excinfo.errisinstance(AssertionError)
        and any(map(was_stalled, item.funcargs["make_lab"].made))
    )
    if report.stalled:
        report.sections.append(("emulator", f"It was stalled in each of {ATTEMPTS} attempts."))


def pytest_runtest_protocol(item, nextitem):
    """A finding that differs proves nothing if the emulator could not keep to the path."""
    if not item.get_closest_marker("exact_path"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(ATTEMPTS):
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        if [report.stalled for report in reports if report.failed] != [True]:
            break
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
