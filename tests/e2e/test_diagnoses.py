"""sonde-check on paths with one known fault each: the right finding, and no other.

The rates are low, so that an emulator that sleeps on a busy machine still keeps to them. A fault
that is the same both ways is checked in reverse alone, which halves the time.
"""

import json
import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.exact_path

TOO_BIG = ("icmp type destination-unreachable", "icmpv6 type packet-too-big")


@pytest.fixture
def check(tools):
    def run(lab, *options):
        tools.serve(on=lab.far)
        return tools.measure("check", *options, "far4", on=lab.near)

    return run


def findings(record):
    return [(finding["code"], finding.get("direction")) for finding in record["findings"]]


def only_finding(record, code):
    assert findings(record) == [(code, "reverse")], record
    return record["findings"][0]


@pytest.mark.parametrize(
    ("host", "name", "setting", "limit"),
    [
        ("near", "near", "net.ipv4.tcp_rmem", "receive-window"),
        ("far", "far4", "net.ipv4.tcp_wmem", "send-buffer"),
    ],
)
def test_a_small_buffer_is_named_and_retested(check, make_lab, host, name, setting, limit):
    lab = make_lab("rate=20M rtt=60ms")
    getattr(lab, host).sysctl({setting: "4096 32768 32768"})
    record = check(lab, "-R")
    finding = only_finding(record, "window-limited")
    assert (finding["host"], record["reverse"]["limited_by"]) == (name, limit)
    assert setting in finding["remedy"]
    assert finding["remedy"].startswith("Without root")
    assert record["reverse"]["retest"]["gain_ratio"] > 1


@pytest.mark.parametrize(("icmp", "code"), [(True, "jumbo-blocked"), (False, "mtu-black-hole")])
def test_jumbo_hosts_and_an_ordinary_router(check, make_lab, icmp, code):
    lab = make_lab("rate=20M rtt=10ms queue=20ms", routers=2, mtu=9000)
    lab.set_link_mtu(1, 1500)
    for router in [] if icmp else lab.routers:
        router.drop(*TOO_BIG, hook="output")
    record = check(lab)
    assert findings(record) == [(code, "forward"), (code, "reverse")], record
    for figures in record["forward"], record["reverse"]:
        assert figures["mtu_bytes"] == figures["packet_bytes"] == 1500
        assert figures["bytes"] > 100_000


def test_random_loss_under_a_loss_based_stack(check, make_lab):
    offered = Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text().split()
    stack = "cubic" if "cubic" in offered else "reno"
    record = check(make_lab("rate=20M rtt=40ms loss=2%"), "-R", "-C", stack)
    finding = only_finding(record, "loss-limited")
    assert finding["allowed_bps"] > 0
    assert "BBR" in finding["remedy"]
    assert record["reverse"]["retest"]["streams"] > 1


def test_a_long_queue(check, make_lab):
    record = check(make_lab("rate=10M rtt=20ms queue=500ms"), "-R")
    assert " idle to " in only_finding(record, "bufferbloat")["message"]


def test_a_link_full_of_other_traffic(check, make_lab):
    record = check(make_lab("rate=20M rtt=20ms", "rate=20M load=85% queue=30ms rtt=20ms"), "-R")
    only_finding(record, "congested")


def test_a_token_bucket(check, make_lab):
    record = check(make_lab("rate=5M bucket=64K peak=50M queue=30ms rtt=20ms"), "-R")
    assert only_finding(record, "shaper")["remedy"]


def test_a_receiver_short_of_processor_time(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    # Niceness counts only within one session, so the rival starts from the same shell.
    starved = 'while :; do :; done & nice -n 15 "$0" -J -R far4; kill $!'
    pinned = ["taskset", "--cpu-list", max(os.sched_getaffinity(0))]
    done = lab.near.run([*pinned, "sh", "-c", starved, tools.bin_dir / "sonde-check"])
    record = json.loads(done.stdout)
    assert only_finding(record, "host-limited")["host"] == "near"
    assert record["reverse"]["lower_bound"]


def test_an_asymmetric_path(check, make_lab):
    record = check(make_lab("rate=30M rtt=20ms queue=30ms", "rate=3M rtt=20ms queue=30ms"))
    only_finding(record, "asymmetric")


def test_a_healthy_path(check, make_lab):
    record = check(make_lab("rate=20M load=10% rtt=20ms queue=30ms"))
    assert findings(record) == [], record
