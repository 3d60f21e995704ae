"""sonde-trace across the lab's routers."""

import json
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


def answer_freely(*hosts):
    for host in hosts:
        host.sysctl({"net.ipv4.icmp_ratelimit": 0, "net.ipv6.icmp.ratelimit": 0})


@both_families
@pytest.mark.parametrize("is_open", [True, False])
def test_syns_reach_a_host_that_drops_udp(nobody, make_lab, version, is_open):
    lab = make_lab("rtt=10ms", routers=3)
    lab.far.drop("meta l4proto udp")
    port = nobody.serve(on=lab.far).port if is_open else 443
    route = nobody.measure("trace", "--tcp", port, f"far{version}", on=lab.near)["forward"]
    assert column(route, "address") == addresses(lab.hosts[1:], version)
    assert (route["route_end"], column(route, "loss_ratio")) == ("reached", [0] * 4)
    assert min(column(route, "rtt_min_s")) >= 0.01


@both_families
@pytest.mark.parametrize("ping_groups", ["0 0", None], ids=["ping socket", "raw socket"])
def test_echoes_keep_one_checksum(tools, nobody, make_lab, version, ping_groups):
    lab = make_lab(routers=2)
    refused = nobody.probe("trace", "--icmp", f"far{version}", on=lab.near)
    assert "ping_group_range" in refused.record["error"]["message"]
    if ping_groups:
        lab.near.sysctl({"net.ipv4.ping_group_range": ping_groups})
    icmp = "icmp" if version == "4" else "icmpv6"
    script = f"""add table inet seen
        add set inet seen sums {{ typeof {icmp} checksum; flags dynamic; }}
        add chain inet seen out {{ type filter hook output priority 0; }}
        add rule inet seen out {icmp} type echo-request add @sums {{ {icmp} checksum }}
    """
    lab.near.check(["nft", "-f", "-"], script)
    for _ in range(2):
        route = tools.measure("trace", "--icmp", f"far{version}", on=lab.near)["forward"]
        assert column(route, "address") == addresses(lab.hosts[1:], version)
    listing = json.loads(lab.near.check(["nft", "-j", "list set inet seen sums"]))
    assert len(listing["nftables"][-1]["set"]["elem"]) == 1


@both_families
@pytest.mark.parametrize("method", [[], ["--tcp", "443"]])
def test_names_a_loop(nobody, make_lab, version, method):
    lab = make_lab(routers=3)
    far, back = addresses([lab.far, lab.routers[1]], version)
    gateway = "192.0.2.17" if version == "4" else "2001:db8:3::1"
    lab.routers[2].ip(f"route add {far} via {gateway}")
    record = nobody.measure("trace", *method, far, on=lab.near)
    (finding,) = record["findings"]
    assert record["forward"]["route_end"] == "loop"
    assert (finding["code"], finding["direction"]) == ("routing-loop", "forward")
    assert finding["address"] == column(record["forward"], "address")[finding["hop"] - 1]
    if version == "4":
        assert (finding["hop"], finding["address"]) == (4, back)


@pytest.mark.parametrize("method", [[], ["--tcp", "443"]])
@pytest.mark.parametrize("rtt", [0.4, 2])
def test_late_answers_are_not_lost(tools, make_lab, rtt, method):
    lab = make_lab(f"rtt={rtt * 1000:.0f}ms", routers=1)
    route = tools.measure("trace", *method, "far4", on=lab.near)["forward"]
    assert (route["route_end"], column(route, "loss_ratio")) == ("reached", [0, 0])
    assert min(column(route, "rtt_min_s")) >= rtt


def test_rationing_is_told_from_loss(tools, make_lab):
    lab = make_lab(routers=3)
    answer_freely(lab.routers[0], lab.routers[2], lab.far)
    lab.routers[1].sysctl({"net.ipv4.icmp_ratelimit": 1000})

    def screen():
        return tools.run("sonde-trace", "--queries", 60, "far4", on=lab.near).stdout

    clean = screen()
    assert "loss at hop 2 does not persist to the end: it is ICMP rationing" in clean
    assert "being lost" not in clean
    # Uneven and yet the same in each run, at hops 3 and 4 alike.
    lost = "{ 10-13, 20-21, 40-47, 60-61, 90-95, 100-101 }"
    lab.routers[1].drop(f"udp dport 33434 numgen inc mod 1000 {lost}", hook="forward")
    assert "loss shows from hop 3 and persists to hop 4" in screen()


def test_routers_that_all_ration_are_not_blamed(tools, make_lab):
    lab = make_lab(routers=2)
    for host in lab.hosts:
        host.sysctl({"net.ipv4.icmp_ratelimit": 1000})
    tools.serve(on=lab.far)
    record = tools.measure("trace", "--queries", 40, "--bidir", "far4", on=lab.near)
    for direction in ("forward", "reverse"):
        assert column(record[direction], "sent") == [40] * 3
        assert column(record[direction], "rationed") == [True] * 3


@both_families
def test_a_length_finds_the_small_link(tools, make_lab, version):
    lab = make_lab(routers=3)
    lab.set_link_mtu(2, 1400)
    route = tools.measure("trace", "--length", 1420, f"far{version}", on=lab.near)["forward"]
    assert (route["route_end"], column(route, "name")[-1]) == ("too-big", "router2")
    outcome = tools.probe("trace", "--length", 2000, f"far{version}", on=lab.near)
    assert "does not fit the MTU" in outcome.record["error"]["message"]


@pytest.mark.parametrize("method", [[], ["--tcp", "443"]])
def test_branches_on_request(tools, make_lab, method):
    lab = make_lab(routers=2)
    first, second = lab.routers
    answer_freely(*lab.hosts)
    first.ip(
        f"link add left type veth peer name right netns {second.namespace.pid}",
        "link set left up",
        "address add 198.51.100.1/30 dev left",
    )
    second.ip("link set right up", "address add 198.51.100.2/30 dev right")
    second.sysctl({"net.ipv4.icmp_errors_use_inbound_ifaddr": 1})
    second.sysctl({f"net.ipv4.conf.{device}.rp_filter": 0 for device in ("all", "right")})
    first.ip(f"route add {lab.far.ipv4} via 198.51.100.2 table 7", "rule add fwmark 1 table 7")
    # Stands for a hash of the ports, whose seed would differ from run to run.
    script = """add table inet split
        add chain inet split in { type filter hook prerouting priority -150; }
        add rule inet split in udp dport & 1 == 1 meta mark set 1
        add rule inet split in tcp sport & 64 == 64 meta mark set 1
    """
    first.check(["nft", "-f", "-"], script)
    route = tools.measure("trace", "--branches", *method, "far4", on=lab.near)["forward"]
    one, two, three = column(route, "branches")
    assert (one, three) == (None, None)
    assert {branch["address"] for branch in two} == {second.ipv4, "198.51.100.2"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--icmp --tcp 80", "give one of them"),
        ("--tcp 80 -R", "by UDP only"),
        ("--tcp 80 --length 100", "no payload"),
        ("--icmp --branches", "no ports"),
        ("--queries 1000", "longer --time"),
    ],
)
def test_refuses_what_cannot_work(tools, arguments, words):
    outcome = tools.run("sonde-trace", *arguments.split(), "127.0.0.1")
    assert (outcome.status, words in outcome.stderr) == (2, True)
