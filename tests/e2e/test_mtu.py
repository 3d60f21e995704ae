"""sonde-mtu through routers that report a narrow link, and through paths that hide one."""

import os
import sys
from pathlib import Path

import pytest

TOO_BIG = ("icmp type destination-unreachable", "icmpv6 type packet-too-big")
both_families = pytest.mark.parametrize("far", ["far4", "far6"])


def findings(record):
    return sorted((finding["code"], finding.get("direction")) for finding in record["findings"])


def sizes(record):
    return record["forward"]["mtu_bytes"], record["reverse"]["mtu_bytes"]


def narrow_middle(make_lab, hosts, link):
    lab = make_lab(routers=2, mtu=hosts)
    lab.set_link_mtu(1, link)
    return lab


def test_loopback_passes_the_largest_packet(tools, target):
    record = tools.measure("mtu", "--bidir", target)
    assert sizes(record) == (65535, 65535)
    assert findings(record) == []


@both_families
def test_a_clean_limit_names_its_router_every_time(nobody, make_lab, far):
    lab = narrow_middle(make_lab, 1500, 1433)
    nobody.serve(on=lab.far)
    for _ in ("fresh", "with the limit in the route cache"):
        record = nobody.measure("mtu", "--bidir", far, on=lab.near)
        assert sizes(record) == (1433, 1433)
        assert record["forward"]["interface_mtu_bytes"] == 1500
        assert record["forward"]["mtu_router"] in (lab.routers[0].ipv4, lab.routers[0].ipv6)
        assert findings(record) == []


@both_families
def test_jumbo_hosts_on_a_path_without_jumbos(tools, make_lab, far):
    lab = narrow_middle(make_lab, 9000, 1500)
    tools.serve(on=lab.far)
    lab.routers[1].drop(*TOO_BIG, hook="output")
    record = tools.measure("mtu", "--bidir", far, on=lab.near)
    assert sizes(record) == (1500, 1500)
    assert findings(record) == [("jumbo-blocked", "forward"), ("mtu-black-hole", "reverse")]


@both_families
def test_a_black_hole_is_measured_under_loss(tools, make_lab, far):
    path = "rate=100M rtt=20ms loss=5%"
    lab = make_lab(f"{path} mtu=4463", f"{path} mtu=1391", mtu=9000)
    tools.serve(on=lab.far)
    assert sizes(tools.measure("mtu", "--bidir", far, on=lab.near)) == (4463, 1391)


def test_a_receiver_without_jumbos_is_no_fault(tools, make_lab):
    lab = make_lab(routers=1, mtu=9000)
    lab.set_link_mtu(1, 1500)
    tools.serve(on=lab.far)
    record = tools.measure("mtu", "far", on=lab.near)
    assert (record["forward"]["mtu_bytes"], findings(record)) == (1500, [])
    assert "reverse" not in record


def test_behind_nat_to_a_second_address(tools, make_lab):
    lab = narrow_middle(make_lab, 1500, 1400)
    lab.routers[0].masquerade()
    addresses = lab.add_far_addresses()
    tools.serve(on=lab.far)
    for address in addresses:
        record = tools.measure("mtu", "--bidir", address, on=lab.near)
        assert (sizes(record), findings(record)) == ((1400, 1400), [])


@both_families
def test_without_sonded_echoes_give_the_round_trip(nobody, make_lab, far):
    group = 65534 if os.geteuid() == 0 else 0  # a user namespace has only one
    lab = make_lab("rtt=2ms mtu=1444", "rtt=2ms mtu=1391")
    lab.near.sysctl({"net.ipv4.ping_group_range": f"{group} {group}"})
    record = nobody.measure("mtu", far, on=lab.near)
    assert (record["forward"]["mtu_bytes"], record["forward"]["mtu_round_trip"]) == (1391, True)
    assert findings(record) == [("mtu-black-hole", "forward"), ("no-sonded", None)]


@both_families
def test_without_ping_sockets_a_closed_port_answers(nobody, make_lab, far):
    lab = narrow_middle(make_lab, 1500, 1400)
    record = nobody.measure("mtu", "--icmp", far, on=lab.near)
    assert (record["forward"]["mtu_bytes"], findings(record)) == (1400, [])
    assert "mtu_round_trip" not in record["forward"]


@pytest.mark.parametrize(("limit", "found"), [(1500, []), (1433, [("mtu-black-hole", "forward")])])
def test_a_host_that_quotes_only_8_bytes(nobody, make_lab, limit, found):
    lab = make_lab(f"rtt=2ms mtu={limit}")
    lab.far.drop("icmp type destination-unreachable ip length > 56", hook="output")
    host = lab.far.start([sys.executable, Path(__file__).with_name("terse_host.py")])
    assert host.stdout.readline() == "ready\n"
    record = nobody.measure("mtu", "--icmp", "far4", on=lab.near)
    assert (record["forward"]["mtu_bytes"], findings(record)) == (limit, found)


def test_a_silent_host_gives_no_figure(tools, make_lab):
    lab = make_lab()
    lab.far.drop("meta l4proto udp")
    outcome = tools.probe("mtu", "--icmp", "far4", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "no-answer")
    assert "forward" not in outcome.record


def test_filtered_udp_names_the_port(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    lab.far.drop("udp dport 5210")
    outcome = tools.probe("mtu", "--silence", "1", "far", on=lab.near)
    assert outcome.status == 3
    assert "UDP port 5210" in outcome.record["error"]["message"]


def test_the_reverse_direction_needs_sonded(tools, make_lab):
    lab = make_lab()
    assert tools.probe("mtu", "-R", "far", on=lab.near).status == 3
    assert tools.probe("mtu", "-R", "--icmp", "far", on=lab.near).status == 2
