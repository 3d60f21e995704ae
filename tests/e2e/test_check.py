"""How sonde-check runs its parts. What it concludes is in test_diagnoses.py."""

import signal

import pytest


def parts(record):
    """The status of each part that the figures come from."""
    return [(part["probe"], part["status"]) for part in record["parts"] if "purpose" not in part]


def statuses(record, probe):
    return {status for name, status in parts(record) if name == probe}


@pytest.mark.parametrize("version", [0, 1], ids=["ipv4", "ipv6"])
def test_one_flat_record_over_one_connection(nobody, make_lab, version):
    lab = make_lab(routers=2)
    lab.routers[0].masquerade()
    address = lab.add_far_addresses()[version]
    nobody.serve(on=lab.far)
    # Only control connections offer so small a segment size. The first gets through.
    lab.far.drop("tcp flags syn tcp option maxseg size 536 numgen inc mod 1000 != 0")
    record = nobody.measure("check", address, on=lab.near)
    assert parts(record) == [
        (probe, "ok") for probe in ("rtt", "trace", "mtu", "abw", "abw", "tcp", "tcp")
    ]
    assert (record["probe"], record["rtt"]["sent"]) == ("check", 20)
    for figures in record["forward"], record["reverse"]:
        assert figures["mtu_bytes"] == 1500
        assert {"hops", "capacity_bps", "throughput_bps", "loaded_rtt_s"} <= figures.keys()


def test_light_sends_no_bulk_and_fits_a_screen(tools, sonded, target):
    outcome = tools.run("sonde-check", "--light", target)
    lines = outcome.stdout.splitlines()
    assert outcome.status == 0
    assert len(lines) <= 24
    assert "skipped: tcp forward (--light)" in lines
    assert "tcp" not in sonded.log


def test_blocked_udp_leaves_the_route_and_tcp(tools, make_lab):
    lab = make_lab("rate=20M rtt=4ms")
    tools.serve(on=lab.far)
    lab.far.drop("udp dport 5210")
    outcome = tools.probe("check", "-R", "--silence", "2", "far", on=lab.near)
    record = outcome.record
    assert (outcome.status, record["status"]) == (5, "partial")
    assert "UDP port 5210" in record["error"]["message"]
    assert dict(parts(record)) == {
        "rtt": "error",
        "trace": "ok",
        "mtu": "skipped",
        "abw": "skipped",
        "tcp": "ok",
    }
    assert "forward" not in record


def test_a_failed_part_keeps_the_others(tools, target):
    outcome = tools.probe("check", "-C", "nonesuch", target)
    assert outcome.status == 5
    assert (statuses(outcome.record, "abw"), statuses(outcome.record, "tcp")) == ({"ok"}, {"error"})
    assert "nonesuch" in outcome.record["error"]["message"]


def test_without_sonded_it_lists_what_it_skipped(nobody, make_lab):
    lab = make_lab(routers=2)
    lab.set_link_mtu(1, 1400)
    outcome = nobody.probe("check", "far", on=lab.near)
    record = outcome.record
    assert (outcome.status, record["error"]["code"]) == (5, "connection-refused")
    assert parts(record) == [
        ("rtt", "ok"),
        ("trace", "ok"),
        ("mtu", "ok"),
        ("abw", "skipped"),
        ("tcp", "skipped"),
    ]
    assert (record["forward"]["hop_count"], record["forward"]["mtu_bytes"]) == (3, 1400)
    assert record["rtt"]["received"] > 0
    assert [finding["code"] for finding in record["findings"]] == ["no-sonded"]


def test_a_refusal_ends_the_check(tools, tmp_path):
    key = tmp_path / "key"
    key.write_text(tools.run("sonde-keygen").stdout)
    key.chmod(0o600)
    target = f"127.0.0.1:{tools.serve('--key-file', key).port}"
    assert tools.probe("check", target).status == 4
    assert tools.probe("check", "--light", "--key-file", key, target).status == 0


def test_a_signal_prints_what_was_measured(tools, make_lab):
    lab = make_lab("rate=5M rtt=10ms")
    tools.serve(on=lab.far)
    check = tools.start_probe("check", "far", on=lab.near)
    lab.path.wait_until(lambda counters: counters.bytes > 50_000)
    check.process.send_signal(signal.SIGTERM)
    outcome = check.wait()
    assert (outcome.status, outcome.record["status"]) == (-signal.SIGTERM, "partial")
    assert outcome.record["forward"]["mtu_bytes"] == 1500
    assert statuses(outcome.record, "tcp") == {"skipped"}
