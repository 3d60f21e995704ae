"""--dscp and --tos, on a path that drops whatever is in another class."""

import pytest

from mock_peers import PREAMBLE, Peer, mock_server

EF = 46
PROBES = [
    ["rtt", "--every", 0.05, "--count", 2],
    ["mtu", "--bidir"],
    ["tcp", "--bidir", "-P", 2, "-n", "1M"],
    ["udp", "--bidir", "-n", "20K"],
    ["tcp", "--iperf3", "--bidir", "-n", "1M"],
    ["udp", "--iperf3", "--bidir", "-n", "20K"],
]


def pass_only(lab, dscp):
    """Counts and drops the rest."""
    matches = [f"meta l4proto {{ tcp, udp }} {ip} dscp != {dscp} counter" for ip in ("ip", "ip6")]
    for host in (lab.near, lab.far):
        host.clear_rules()
        host.drop(*matches)


def nothing_was_dropped(lab):
    rules = "".join(host.check(["nft", "list ruleset"]) for host in (lab.near, lab.far))
    return rules.count("counter packets 0 ") == 4


@pytest.mark.parametrize("far", ["far4", "far6"])
def test_every_packet_carries_the_class(nobody, make_lab, far):
    lab = make_lab()
    nobody.serve("--iperf3", on=lab.far)
    for flags in ([], ["--iperf3"]):
        nobody.measure("tcp", *flags, "-n", "1K", "--dscp", "ef", far, on=lab.near)
    pass_only(lab, EF)
    for probe in PROBES:
        outcome = nobody.probe(*probe, "--dscp", "ef", far, on=lab.near)
        assert outcome.status == 0 and nothing_was_dropped(lab), probe


@pytest.mark.parametrize("far", ["far4", "far6"])
def test_a_new_class_is_on_the_streams_handshakes_and_on_no_other_test(nobody, make_lab, far):
    lab = make_lab()
    nobody.serve(on=lab.far)
    for dscp in (EF, 10, 0, EF):
        lab.near.clear_rules()
        # The first handshake is the control connection's.
        lab.near.drop(
            *(
                f"{ip} dscp != {dscp} tcp flags & syn != 0 numgen inc mod 1000 > 0"
                for ip in ("ip", "ip6")
            ),
            *(f"{ip} dscp != {dscp} meta l4proto udp" for ip in ("ip", "ip6")),
        )
        record = nobody.measure("tcp", "-P", 3, "-n", "1M", "-S", dscp << 2, far, on=lab.near)
        assert "median_s" in record["rtt"]


def test_a_second_server_still_finds_the_port_taken(tools, sonded, target):
    tools.measure("tcp", "-n", "1K", "--dscp", EF, target)
    outcome = tools.run("sonded", "--bind", "127.0.0.1", "--port", sonded.port)
    assert outcome.status != 0 and "already in use" in outcome.stderr


@pytest.mark.parametrize(("name", "number"), [("af41", 34), ("EF", 46), ("cs1", 8), ("le", 1)])
def test_a_class_name_is_its_number_on_the_wire_and_in_the_record(tools, name, number):
    requests = []

    def serve(connection):
        peer = Peer(connection)
        peer.read(len(PREAMBLE))
        requests.append(peer.expect("request"))

    with mock_server(serve) as target:
        record = tools.probe("udp", "--dscp", name, target).record
    assert requests[0]["options"]["dscp"] == str(number)
    assert record["options"]["dscp"] == number


def test_an_unknown_class_is_named(tools, target):
    outcome = tools.probe("udp", "--dscp", "af44", target)
    assert outcome.status == 2 and "af41, not 'af44'" in outcome.stderr
