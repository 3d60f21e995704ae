"""sonde-flow against real traffic, tcpdump, softflowd, nfcapd and nfdump."""

import os
import shutil

import pytest

from peers import need
from sondelab import passive


def test_every_way_of_watching_sees_one_transfer_of_eight_streams(tools, make_lab, tmp_path):
    if missing := [name for name in passive.PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"{', '.join(missing)} not installed; scripts/test --all installs them")
    if os.geteuid() != 0:
        pytest.skip("softflowd needs root")
    # The streams are paced to fit the link together, since a starved one could sit out the test.
    lab = make_lab("rate=20M rtt=10ms queue=200ms")
    received, seen = passive.watch_transfer(lab, tools, tmp_path, seconds=3, stream_rate="2M")
    on_the_wire = lab.path.counters().delivered_bytes
    for way, transfers in seen.items():
        assert [transfer["streams"] for transfer in transfers] == [passive.STREAMS], way
        assert received["bytes"] <= transfers[0]["forward"]["bytes"] <= on_the_wire, way
        assert way not in passive.EXPORTS or transfers[0]["pieces"] > 2 * passive.STREAMS
    assert seen["live"][0]["forward"]["bytes"] == seen["tcpdump"][0]["forward"]["bytes"]

    # nfdump exits with 0 after such a file.
    file = next((tmp_path / "9995").glob("nfcapd.2*"))
    file.write_bytes(file.read_bytes()[:200])
    outcome = tools.probe("flow", file)
    assert (outcome.status, outcome.record[0]["error"]["code"]) == (1, "input")


def test_a_collectors_folder_without_a_finished_file_says_so(tools, tmp_path):
    need("nfdump")
    (tmp_path / "nfcapd.current.1").touch()
    outcome = tools.probe("flow", tmp_path)
    assert outcome.status == 1
    assert "No files to process" in outcome.stderr and "JSON" not in outcome.stderr


def test_capturing_without_privileges_says_what_it_needs(nobody, make_lab):
    outcome = nobody.probe("flow", "-i", "lo", "-t", 1, on=make_lab().near)
    assert outcome.status == 1
    assert "CAP_NET_RAW" in outcome.stderr
