"""sonde-host reads what the kernel has, and its lines cure what it finds."""

import pytest

from peers import eventually

GOAL = ("--rate", "100M", "--rtt", "100ms")


def codes(record):
    return {(finding["code"], finding["host"]) for finding in record["findings"]}


def test_alone_it_needs_no_server_and_says_what_it_assumed(nobody):
    record = nobody.measure("host", "--rate", "10G", "--bind-dev", "lo")
    assert record["goal"] == {
        "rate_bps": 10**10,
        "rtt_s": 0.1,
        "rtt_from": "assumed",
        "bdp_bytes": 125_000_000,
    }
    assert record["source_host"]["interface"]["name"] == "lo"
    assert "target" not in record
    assert nobody.probe("host", "--bind-dev", "nonesuch0").status == 1


@pytest.mark.parametrize("far", ["far4", "far6"])
def test_it_reads_both_hosts(nobody, make_lab, far):
    lab = make_lab(routers=1)
    lab.routers[0].masquerade()
    lab.far.ip("link set to-near mtu 1400 txqueuelen 77")
    lab.far.sysctl({"net.ipv4.tcp_rmem": "4096 65536 262144"})
    nobody.serve("--max-streams", 9, on=lab.far)
    record = nobody.measure("host", far, on=lab.near)
    near_host, far_host = record["source_host"], record["target_host"]
    assert record["goal"]["rtt_from"] == "measured"
    assert near_host["interface"]["name"] == "to-far"
    assert (far_host["interface"]["mtu_bytes"], far_host["interface"]["txqueuelen"]) == (1400, 77)
    assert "speed_bps" not in far_host["interface"]
    assert far_host["interface"]["offloads"]["gso"] is True
    assert far_host["limits"]["streams"] == 9
    assert record["forward"]["window_bytes"] == 131072


def test_its_lines_cure_its_findings_and_it_changes_nothing_itself(tools, make_lab):
    lab = make_lab()
    lab.far.sysctl({"net.ipv4.tcp_rmem": "4096 65536 262144", "net.ipv4.tcp_sack": "0"})
    tools.serve(on=lab.far)
    found = {("window-limited", "far"), ("sack-off", "far")}
    record = tools.measure("host", *GOAL, "far", on=lab.near)
    assert found <= codes(record)

    text = tools.run("sonde-host", *GOAL, "far", on=lab.near).stdout
    lines = text.split("lines to apply on far")[1].splitlines()[1:]
    assert [line.strip() for line in lines] == record["target_host"]["commands"]
    # The others are the machine's own, not the lab host's.
    for line in (line for line in lines if "net.ipv4." in line):
        lab.far.check(["sh", "-c", line])
    assert not found & codes(tools.measure("host", *GOAL, "far", on=lab.near))


def test_it_sees_what_an_earlier_connection_left(tools, make_lab):
    lab = make_lab("rate=100M rtt=10ms")
    lab.near.sysctl({"net.ipv4.tcp_no_metrics_save": "0"})
    tools.serve(on=lab.far)
    tools.measure("tcp", "-n", "100K", "far4", on=lab.near)

    def remembered():
        cached = tools.measure("host", "far4", on=lab.near)["source_host"]["cached"]
        return cached if cached["hosts"] else None

    # The kernel saves it once both ends have closed, which can be after the probe has exited.
    cached = eventually(remembered)
    assert cached["hosts"] == 1 and cached["rtt_s"] >= 0.005
