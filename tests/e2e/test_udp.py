"""sonde-udp: exact counts on real sockets. Tests give -n, so a busy machine changes no count."""

import signal
import time

import pytest

FLAGS = {"forward": [], "reverse": ["-R"]}
either_way = pytest.mark.parametrize("way", FLAGS)


def amount(count, length=1000, rate="20M"):
    return "-n", count * length, "-l", length, "-b", rate


def counts(figures):
    assert figures["sent"] == figures["received"] + figures["lost"] + figures["host_dropped"]
    return figures["sent"], figures["received"], figures["lost"]


def codes(record):
    return {finding["code"] for finding in record["findings"]}


def start_flowing(tools, lab, way, *options):
    probe = tools.start_probe("udp", *FLAGS[way], *options, "far4", on=lab.near)
    lab.path.wait_until(lambda seen: seen.delivered_packets > 150, way)
    return probe


@either_way
@pytest.mark.parametrize("far", ["far4", "far6"])
def test_counts_are_the_emulators(nobody, make_lab, way, far):
    """The path turns rough once the stream flows, so that setting up takes no time."""
    lab = make_lab("rtt=4ms")
    nobody.serve(on=lab.far)
    options = (*FLAGS[way], *amount(3000), "-i", 0, far)
    probe = nobody.start_probe("udp", *options, on=lab.near)
    lab.path.wait_until(lambda seen: seen.delivered_packets > 100, way)
    rough = "rtt=4ms loss=5% duplicate=5% reorder=5%"
    lab.path.set_path(*((rough, "rtt=4ms") if way == "forward" else ("rtt=4ms", rough)))
    figures = probe.wait().record[way]
    seen = lab.path.settle(way)
    assert counts(figures)[0] == 3000
    # The emulator also counts the control packets, of which there are `others`.
    others = seen.packets - 3000
    assert seen.lost > 0
    assert 0 <= seen.lost - figures["lost"] <= others
    assert 0 <= seen.duplicated - figures["duplicated"] <= others
    assert 0 < figures["reordered"] <= seen.reordered + seen.duplicated
    assert figures["reorder_extent"] > 0


@either_way
def test_losses_at_both_ends_count_and_duplicates_cancel_none(tools, make_lab, way):
    lab = make_lab("rtt=4ms duplicate=20% reorder=10%")
    tools.serve(on=lab.far)
    low_bits = "udp length 1008 @th,240,16"  # of the sequence number
    receiver = lab.far if way == "forward" else lab.near
    receiver.drop(f"{low_bits} < 3", f"{low_bits} 200-209", f"{low_bits} >= 495")
    figures = tools.measure("udp", *FLAGS[way], *amount(500), "far", on=lab.near)[way]
    assert counts(figures) == (500, 482, 18)
    assert (figures["loss_bursts"], figures["longest_loss_burst"]) == (3, 10)
    assert figures["duplicated"] > 18 and figures["loss_ratio"] == 0.036


def test_all_streams_both_ways_behind_nat_to_a_second_address(tools, make_lab):
    lab = make_lab(routers=1)
    lab.routers[0].masquerade()
    addresses = lab.add_far_addresses()
    tools.serve(on=lab.far)
    for address in addresses:
        options = ("--bidir", "-P", 128, "--poisson", *amount(640, rate="200k"), address)
        record = tools.measure("udp", *options, on=lab.near)
        assert counts(record["forward"]) == counts(record["reverse"]) == (640, 640, 0)
        assert record["forward"]["send_burst"] == 1


@pytest.mark.parametrize("how", [[], ["--no-offload"]], ids=str)
@pytest.mark.parametrize("length", [32, 8952])
def test_every_datagram_of_a_batch_is_numbered(tools, make_lab, how, length):
    lab = make_lab(mtu=9000)
    tools.serve("--no-limits", on=lab.far)
    record = tools.measure("udp", *how, "-P", 4, *amount(36, length, 0), "far", on=lab.near)
    assert counts(record["forward"]) == (36, 36, 0) and record["forward"]["send_burst"] == 9
    assert codes(record) == {"host-limited"} and record["forward"]["lower_bound"]


def test_a_rate_beyond_the_host_is_named(tools):
    server = tools.serve("--no-limits")
    record = tools.measure("udp", *amount(1000, 32, "100G"), f"127.0.0.1:{server.port}")
    assert "host-limited" in codes(record)
    assert record["forward"]["sent_bps"] < record["forward"]["offered_bps"]


def test_the_receivers_drops_are_not_the_paths(tools, make_lab):
    lab = make_lab("rtt=4ms")
    tools.serve(on=lab.far)
    probe = start_flowing(tools, lab, "reverse", *amount(2500), "-w", "16K")
    probe.process.send_signal(signal.SIGSTOP)
    before = lab.path.counters("reverse").delivered_packets
    lab.path.wait_until(lambda seen: seen.delivered_packets > before + 200, "reverse")
    probe.process.send_signal(signal.SIGCONT)
    record = probe.wait().record
    assert counts(record["reverse"])[2] == 0 and record["reverse"]["host_dropped"] > 100
    assert "host-drops" in codes(record)


def test_the_senders_own_queue_loses_nothing(tools, make_lab):
    lab = make_lab()
    lab.near.check(
        [
            "tc",
            "qdisc",
            "add",
            "dev",
            "to-far",
            "root",
            "tbf",
            "rate",
            "10mbit",
            "burst",
            "8k",
            "limit",
            "16k",
        ]
    )
    tools.serve(on=lab.far)
    record = tools.measure("udp", *amount(200, rate="100M"), "far", on=lab.near)
    assert counts(record["forward"]) == (200, 200, 0)
    assert "host-limited" in codes(record)


@either_way
def test_the_default_size_passes_a_black_hole(tools, make_lab, way):
    lab = make_lab("rtt=4ms mtu=1400")
    tools.serve(on=lab.far)
    record = tools.measure("udp", *FLAGS[way], "-n", 13720, "far4", on=lab.near)
    assert counts(record[way]) == (10, 10, 0) and record[way]["length_bytes"] == 1372
    assert "mtu-black-hole" in codes(record)

    outcome = tools.probe("udp", *FLAGS[way], *amount(10, 1472), "far4", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "no-data")
    assert counts(outcome.record[way]) == (10, 0, 10) and "mtu-black-hole" in codes(outcome.record)


def test_datagrams_beyond_the_mtu_are_fragmented_and_named(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    record = tools.measure("udp", *amount(10, 4000, "5G"), "far", on=lab.near)
    assert counts(record["forward"]) == (10, 10, 0) and "fragmented" in codes(record)


@either_way
def test_a_stream_that_starves_the_control_connection_goes_on(tools, make_lab, way):
    lab = make_lab("rtt=4ms")
    tools.serve(on=lab.far)
    probe = start_flowing(tools, lab, way, *amount(3000, rate="8M"), "--silence", 1.5)
    lab.far.drop("meta l4proto tcp")
    lab.near.drop("meta l4proto tcp")
    lab.path.wait_until(lambda seen: seen.delivered_packets > 2300, way)
    lab.far.clear_rules()
    lab.near.clear_rules()
    outcome = probe.wait()
    assert outcome.status == 0 and counts(outcome.record[way]) == (3000, 3000, 0)


def test_filtered_udp_names_the_port(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    lab.far.drop("udp dport 5210")
    outcome = tools.probe("udp", "--silence", 1, "far", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "udp-blocked")
    assert "UDP port 5210" in outcome.stderr


def test_a_cut_path_stops_both_senders_and_keeps_what_was_measured(tools, make_lab):
    lab = make_lab("rtt=4ms")
    server = tools.serve(on=lab.far)
    probe = tools.start_probe("udp", "--bidir", "--silence", 3, "-t", 60, "far", on=lab.near)
    lab.path.wait_until(lambda seen: seen.delivered_packets > 120, "reverse")
    lab.path.cut()
    outcome = probe.wait(timeout=20)
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "silence")
    for way in FLAGS:
        assert counts(outcome.record[way])[1] > 0 and outcome.record[way]["lost"] == 0
    deadline = time.monotonic() + 20
    while "nothing heard" not in server.log:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@either_way
@pytest.mark.parametrize("fault", ["silent", "no route"])
def test_an_outage_is_counted_and_not_sent_into(tools, make_lab, way, fault):
    lab = make_lab("rtt=4ms")
    tools.serve(on=lab.far)
    sender, receiver = (lab.near, lab.far) if way == "forward" else (lab.far, lab.near)
    probe = start_flowing(tools, lab, way, *amount(3000, rate="4M"), "--silence", 30)
    if fault == "silent":
        lab.path.cut()
    else:
        sender.ip(f"route add unreachable {receiver.ipv4}")
    time.sleep(3)
    if fault == "silent":
        lab.path.set_path("rtt=4ms")
    else:
        sender.ip(f"route del unreachable {receiver.ipv4}")
    outcome = probe.wait()
    figures = outcome.record[way]
    assert outcome.status == 0 and "outage" in codes(outcome.record)
    assert counts(figures)[0] == 3000
    # 500 fall due each second, of which those of the first two at most may leave.
    assert figures["lost"] >= 1400 and figures["withheld"] >= 450
    assert figures["lost"] - figures["withheld"] <= lab.path.settle(way).lost


@pytest.mark.parametrize("protocol", [[], ["--iperf3"]])
def test_a_receiving_client_keeps_each_streams_mapping_alive(tools, make_lab, protocol):
    """The router lets in only what answers a datagram of the last 3 s."""
    lab = make_lab(routers=1)
    tools.serve("--iperf3", on=lab.far)
    router = lab.routers[0]
    mappings = "add set inet lab open { type inet_service; flags dynamic; timeout 3s; }"
    router.check(["nft", f"add table inet lab; {mappings}"])
    router.rewrite(
        'iifname "to-near" update @open { udp sport }', 'iifname "to-far" udp dport != @open drop'
    )
    options = ("-R", "-P", 3, *amount(300, 100, "16k"), "far4")
    figures = tools.measure("udp", *protocol, *options, on=lab.near)["reverse"]
    assert figures["received"] >= 300 and figures["lost"] == 0


def test_text_has_rows_and_a_summary(tools, target):
    lines = tools.run("sonde-udp", "-u", *amount(100, rate="2M"), "-i", 0.1, target).stdout
    assert "0.00-0.10" in lines and "100 of 100 received" in lines


def test_the_server_limits_the_rate(tools):
    outcome = tools.probe("udp", "-b", 0, f"127.0.0.1:{tools.serve('--max-rate', '1G').port}")
    assert outcome.status == 4 and "--max-rate" in outcome.stderr


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (["-t", 1, "-n", "1M"], "--bytes"),
        (["--poisson", "-b", 0], "--poisson"),
        (["-b", 100], "--rate"),
        (["-i", "1ms"], "--interval"),
        (["-l", 31], "--length"),
        (["-n", "1000G", "-b", "1k"], "30 days"),
    ],
)
def test_bad_options_are_named(tools, bad, named):
    outcome = tools.probe("udp", *bad, "127.0.0.1")
    assert outcome.status == 2 and named in outcome.stderr


def test_one_datagram_gives_no_rate(tools, target):
    record = tools.measure("udp", "-n", "1K", "-b", "1G", target)
    assert record["forward"]["received"] == 1
    assert not {"throughput_bps", "sent_bps"} & set(record["forward"])
    assert record["findings"] == []
