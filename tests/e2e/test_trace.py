"""sonde-trace across the lab's routers."""

import sys

import pytest

both_families = pytest.mark.parametrize("version", ["4", "6"])
EXPIRED = ("icmp type time-exceeded", "icmpv6 type time-exceeded")

# Takes the place of the name server, and says nothing.
DEAF_NAME_SERVER = """
import socket, time
deaf = socket.socket(type=socket.SOCK_DGRAM)
deaf.bind(("127.0.0.1", 53))
print(flush=True)
time.sleep(60)
"""


def column(route, key):
    return [hop.get(key) for hop in route["hops"]]


def addresses(hosts, version):
    return [getattr(host, f"ipv{version}") for host in hosts]


@both_families
def test_hops_have_addresses_names_and_times(nobody, make_lab, version):
    lab = make_lab("rtt=10ms", routers=5)
    route = nobody.measure("trace", f"far{version}", on=lab.near)["forward"]
    assert column(route, "address") == addresses(lab.hosts[1:], version)
    assert column(route, "name") == [host.name for host in lab.hosts[1:]]
    assert column(route, "hop") == [1, 2, 3, 4, 5, 6]
    assert (route["route_end"], route["hop_count"]) == ("reached", 6)
    assert min(column(route, "rtt_min_s")) >= 0.01


@both_families
def test_a_silent_router_keeps_its_place(tools, make_lab, version):
    lab = make_lab(routers=3)
    lab.routers[1].drop(*EXPIRED, hook="output")
    route = tools.measure("trace", "--numeric", f"far{version}", on=lab.near)["forward"]
    expected = addresses(lab.hosts[1:], version)
    expected[1] = None
    assert column(route, "address") == expected
    assert column(route, "name") == [None] * 4


@both_families
def test_every_probe_of_every_run_is_one_flow(tools, make_lab, version):
    lab = make_lab(routers=1)
    port = tools.measure("trace", f"far{version}", on=lab.near)["forward"]["route_source_port"]
    lab.routers[0].drop(
        f"udp sport != {port}",
        "udp dport != 33434",
        "meta l4proto udp ip6 flowlabel != 0",
        hook="prerouting",
    )
    route = tools.measure("trace", f"far{version}", on=lab.near)["forward"]
    assert column(route, "name") == ["router1", "far"]


@both_families
def test_sonded_gives_the_way_back(nobody, make_lab, version):
    lab = make_lab(routers=2)
    nobody.serve(on=lab.far)
    record = nobody.measure("trace", "--bidir", f"far{version}", on=lab.near)
    assert (record["forward"]["hop_count"], record["reverse"]["hop_count"]) == (3, 3)
    assert column(record["reverse"], "name")[-1] == "near"


def test_behind_nat_the_way_back_ends_at_the_nat(tools, make_lab):
    lab = make_lab(routers=2)
    lab.routers[0].masquerade()
    second_addresses = lab.add_far_addresses()
    tools.serve(on=lab.far)
    for address in second_addresses:
        record = tools.measure("trace", "--bidir", address, on=lab.near)
        assert column(record["forward"], "address")[2:] == [address]
        assert record["reverse"]["hop_count"] == 2


def test_says_why_the_target_was_not_reached(tools, make_lab):
    lab = make_lab(routers=2)

    def ending(*arguments):
        route = tools.measure("trace", "--queries", "1", *arguments, on=lab.near)["forward"]
        assert "hop_count" not in route
        return route["route_end"], column(route, "name")

    assert ending("--max-hops", "1", "far4") == ("max-hops", ["router1"])
    lab.far.drop("udp dport 33434")
    assert ending("far6") == ("silent", ["router1", "router2"])
    lab.routers[1].ip(f"route add prohibit {lab.far.ipv6}")
    assert ending("far6") == ("prohibited", ["router1", "router2"])


def test_no_answer_at_all_is_an_error(tools, make_lab):
    lab = make_lab()
    lab.far.drop("udp dport 33434")
    outcome = tools.probe("trace", "-t", "0.3", "far", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "no-answer")


def test_a_deaf_name_server_does_not_hold_up_the_route(tools, make_lab, tmp_path):
    lab = make_lab(routers=1)
    files = {
        "nsswitch.conf": "hosts: dns\n",
        "resolv.conf": "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n",
    }
    lab.near.check(["umount", "/etc/nsswitch.conf"])
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        lab.near.check(["mount", "--bind", tmp_path / name, f"/etc/{name}"])
    lab.near.start([sys.executable, "-c", DEAF_NAME_SERVER]).stdout.readline()
    outcome = tools.start_probe("trace", "-t", "1", lab.far.ipv4, on=lab.near).wait(timeout=20)
    assert outcome.status == 0
    assert column(outcome.record["forward"], "address") == addresses(lab.hosts[1:], "4")
    assert column(outcome.record["forward"], "name") == [None, None]
