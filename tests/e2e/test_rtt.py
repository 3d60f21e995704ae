"""sonde-rtt against sonded, a STAMP reflector and a bare host."""

import importlib.util
import sys
from pathlib import Path

import pytest

QUICK = ("--packets", 10, "--gap", "4ms", "--wait", 10)
ALLOW_PING = {"net.ipv4.ping_group_range": "0 0"}


def counts(figures):
    return figures["sent"], figures["received"], figures["lost"]


@pytest.mark.parametrize("far", ["far4", "far6"])
def test_loss_is_told_by_direction(nobody, make_lab, far):
    lab = make_lab("rtt=10ms")
    nobody.serve(on=lab.far)
    lab.far.drop("udp dport 5210 numgen inc mod 10 == 0")
    lab.near.drop("udp sport 5210 numgen inc mod 5 == 0")
    record = nobody.measure("rtt", "--packets", 100, "--gap", "1ms", "--wait", 1, far, on=lab.near)
    rtt = record["rtt"]
    assert counts(rtt) == (100, 72, 28)
    assert counts(record["forward"]) == (100, 90, 10)
    assert counts(record["reverse"]) == (90, 72, 18)
    assert 0.010 <= rtt["min_s"] <= rtt["median_s"] <= rtt["p95_s"] <= rtt["max_s"]
    assert (rtt["method"], rtt["timestamps"]) == ("sonded", "kernel")


def test_each_packets_time_on_request(tools, make_lab):
    lab = make_lab("rtt=10ms")
    tools.serve(on=lab.far)
    assert "requests" not in tools.measure("rtt", *QUICK, "far", on=lab.near)["rtt"]
    lab.far.drop("udp dport 5210 numgen inc mod 5 == 1")
    options = ("--per-packet", "--packets", 10, "--gap", "4ms", "--wait", 1, "far")
    rtt = tools.measure("rtt", *options, on=lab.near)["rtt"]
    rows = rtt["requests"]
    assert [index for index, row in enumerate(rows) if "rtt_s" not in row] == [1, 6]
    times = [row["rtt_s"] for row in rows if "rtt_s" in row]
    assert (len(times), min(times), max(times)) == (8, rtt["min_s"], rtt["max_s"])
    assert (rows[0]["ttl"], rows[0]["length_bytes"]) == (64, 40)
    assert rows[0]["start_s"] == 0 and rows[9]["start_s"] >= 9 * 0.004
    screen = tools.run("sonde-rtt", *options, on=lab.near).stdout
    assert " 2: lost" in screen and " 10: " in screen


def test_duplicates_do_not_cancel_losses(tools, make_lab):
    lab = make_lab("rtt=4ms duplicate=30% reorder=20%", "rtt=4ms")
    tools.serve(on=lab.far)
    lab.far.drop("udp dport 5210 @th,248,8 < 5")  # the low byte of the sequence number
    record = tools.measure("rtt", "--packets", 100, "--gap", "1ms", "--wait", 1, "far", on=lab.near)
    assert counts(record["rtt"]) == (100, 95, 5)
    assert record["rtt"]["duplicated"] > 5 and record["rtt"]["reordered"] > 0
    assert "lost" not in record["forward"]


def test_behind_nat_to_a_second_address(tools, make_lab):
    lab = make_lab(routers=1)
    lab.routers[0].masquerade()
    addresses = lab.add_far_addresses()
    tools.serve(on=lab.far)
    for address in addresses:
        assert counts(tools.measure("rtt", *QUICK, address, on=lab.near)["rtt"]) == (10, 10, 0)


def test_filtered_udp_names_the_port(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    lab.far.drop("udp dport 5210")
    outcome = tools.probe("rtt", "--packets", 3, "--silence", 1, "far", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "udp-blocked")
    assert "UDP port 5210" in outcome.stderr


def test_a_cut_path_keeps_what_was_measured(tools, make_lab):
    lab = make_lab("rtt=4ms")
    tools.serve(on=lab.far)
    probe = tools.start_probe("rtt", "--packets", 5000, "--silence", 1, "far", on=lab.near)
    lab.path.wait_until(lambda counters: counters.delivered_packets > 25, "reverse")
    lab.path.cut()
    outcome = probe.wait()
    assert (outcome.status, outcome.record["status"]) == (5, "partial")
    # A dead server looks the same, so the figures end at the last reply.
    assert outcome.record["rtt"]["received"] == outcome.record["rtt"]["sent"] >= 5


@pytest.mark.parametrize("far", ["far4", "far6"])
@pytest.mark.parametrize("how", [["--icmp"], ["--tcp", 5210], ["--tcp", 81]], ids=str)
def test_a_bare_host(tools, make_lab, far, how):
    lab = make_lab("rtt=10ms")
    lab.near.sysctl(ALLOW_PING)
    tools.serve(on=lab.far)
    record = tools.measure("rtt", *how, *QUICK, far, on=lab.near)
    assert counts(record["rtt"]) == (10, 10, 0) and record["rtt"]["min_s"] >= 0.010
    assert record["rtt"]["timestamps"] == ("user" if 81 in how else "kernel")
    assert "forward" not in record


def test_a_repeated_syn_is_a_loss_and_not_a_long_round_trip(nobody, make_lab):
    lab = make_lab()
    lab.far.drop("tcp dport 81 numgen inc mod 100 == 0")
    record = nobody.measure("rtt", "--tcp", 81, "--packets", 3, "--wait", 1.2, "far", on=lab.near)
    assert counts(record["rtt"]) == (3, 2, 1)


@pytest.mark.parametrize("how", [["--icmp"], ["--tcp", 5210], ["--tcp", 81]], ids=str)
def test_a_late_reply_is_not_a_loss(tools, make_lab, how):
    lab = make_lab("rtt=2500ms")
    tools.serve(on=lab.far)
    record = tools.measure("rtt", *how, "--packets", 3, "far4", on=lab.near)
    assert counts(record["rtt"]) == (3, 3, 0) and record["rtt"]["min_s"] >= 2.49


@pytest.mark.parametrize("far", ["far4", "far6"])
def test_root_needs_no_ping_sockets(tools, make_lab, far):
    """Raw sockets see each other's replies."""
    lab = make_lab("rtt=10ms")
    probes = [tools.start_probe("rtt", "--icmp", *QUICK, far, on=lab.near) for _ in range(2)]
    for probe in probes:
        rtt = probe.wait().record["rtt"]
        assert counts(rtt) == (10, 10, 0) and (rtt["duplicated"], rtt["timestamps"]) == (
            0,
            "kernel",
        )


@pytest.mark.parametrize("version", ["4", "6"])
@pytest.mark.parametrize("said", ["unreachable", "prohibited", "time exceeded"])
def test_a_routers_answer_is_passed_on(tools, make_lab, version, said):
    lab = make_lab(routers=1)
    router = lab.routers[0]
    router.sysctl({"net.ipv4.icmp_ratelimit": 0, "net.ipv6.icmp.ratelimit": 0})
    if said == "time exceeded":
        lab.near.sysctl({"net.ipv4.ip_default_ttl": 1, "net.ipv6.conf.to-far.hop_limit": 1})
    else:
        code = "host-unreachable" if said == "unreachable" else "admin-prohibited"
        router.rewrite(f"reject with icmpx type {code}")
    for how in ([], ["--tcp", 81], ["--stamp"], ["--icmp"], ["--icmp"]):
        outcome = tools.probe("rtt", *how, "--packets", 2, f"far{version}", on=lab.near)
        assert (outcome.status, outcome.record["error"]["code"]) == (3, "no-route"), how
        assert f'{getattr(router, "ipv" + version)} says "' in outcome.stderr, how
        assert said in outcome.stderr, how
        if "--icmp" in how:
            lab.near.sysctl(ALLOW_PING)


def test_a_link_local_address_needs_a_zone(tools, make_lab):
    lab = make_lab()
    lab.far.ip("address add fe80::2/64 dev to-near nodad")
    for words in (["rtt"], ["rtt", "--icmp"], ["tcp", "--iperf3"], ["mtu"], ["trace"]):
        outcome = tools.probe(*words, "fe80::2", on=lab.near)
        assert outcome.status == 3 and "needs a zone" in outcome.stderr, words
    assert "needs a zone" in tools.probe("rtt", "-B", "fe80::2", "near6", on=lab.far).stderr
    assert "needs a zone" in tools.run("sonded", "--bind", "fe80::2", on=lab.far).stderr
    for target in (["fe80::2%to-far"], ["--bind-dev", "to-far", "fe80::2"]):
        record = tools.measure("rtt", "--icmp", *QUICK, *target, on=lab.near)
        assert counts(record["rtt"]) == (10, 10, 0)


def test_without_ping_sockets_it_suggests_tcp(nobody, make_lab):
    outcome = nobody.probe("rtt", "--icmp", "far", on=make_lab().near)
    assert outcome.status == 1
    assert "--tcp PORT" in outcome.stderr and "ping_group_range" in outcome.stderr


@pytest.mark.parametrize(
    ("how", "named"), [(["--icmp"], "ICMP"), (["--tcp", 81], "TCP port 81"), (["--stamp"], "862")]
)
def test_no_answer_names_what_was_sent(tools, make_lab, how, named):
    lab = make_lab("loss=100%")
    lab.near.sysctl(ALLOW_PING)
    outcome = tools.probe("rtt", *how, "--packets", 2, "--wait", 0.1, "far", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "no-answer")
    assert named in outcome.stderr and "rtt" not in outcome.record


def test_a_missing_reflector_is_a_refusal(tools, make_lab):
    outcome = tools.probe("rtt", "--stamp", "far", on=make_lab().near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "connection-refused")


@pytest.fixture
def reflector(tools):
    if not importlib.util.find_spec("scapy"):
        pytest.skip("python3-scapy is not installed; scripts/test --all installs it")

    def start(*arguments):
        script = Path(__file__).with_name("stamp_reflector.py")
        process = tools.local.start([sys.executable, script, *arguments])
        return f"127.0.0.1:{int(process.stdout.readline())}"

    return start


@pytest.mark.parametrize("stateless", [False, True])
def test_stamp_splits_loss_only_if_the_reflector_counts(tools, reflector, stateless):
    kind = ["--stateless", "--length", 38] if stateless else []
    target = reflector(*kind, "--lose-requests", 0, 4, "--lose-replies", 7)
    record = tools.measure("rtt", "--stamp", "--packets", 10, "--wait", 1, target)
    assert counts(record["rtt"]) == (10, 7, 3)
    lost = record["forward"].get("lost"), record["reverse"].get("lost")
    assert lost == ((None, None) if stateless else (2, 1))


def test_time_in_the_reflector_is_left_out(tools, reflector):
    target = reflector("--hold", 1)
    record = tools.measure("rtt", "--stamp", "--packets", 1, "--wait", 10, target)
    assert record["rtt"]["max_s"] <= record["elapsed_s"] - 1


def test_text(tools, target):
    lines = tools.run("sonde-rtt", *QUICK, target).stdout
    assert "round trip" in lines and lines.count("0 of 10") == 3


@pytest.mark.parametrize("bad", [["--icmp", "--stamp"], ["--tcp", 80, "--gap", "1ms"]], ids=str)
def test_contradictions_are_refused(tools, target, bad):
    outcome = tools.probe("rtt", *bad, target)
    assert outcome.status == 2 and bad[0] in outcome.stderr
