"""sonde-abw on real sockets: behaviour and counts. Its accuracy is held by simulation."""

import json
import re

import pytest

SMALL = ("--budget", "300K")
PAIRS = ("--pairs", "20")


def codes(record):
    return {finding["code"] for finding in record.get("findings", [])}


def test_both_directions_keep_to_the_budget(tools, make_lab):
    lab = make_lab("rate=10M load=30% rtt=10ms")
    tools.serve(on=lab.far)
    record = tools.measure("abw", *SMALL, "--bidir", "far", on=lab.near)
    for way in ("forward", "reverse"):
        figures = record[way]
        assert figures["bytes"] <= min(1500 * figures["sent"], 300 * 1024)
        assert figures["bytes"] <= lab.path.counters(way).bytes <= figures["bytes"] + 30_000
        assert figures["received"] <= figures["sent"]
        assert figures["capacity_bps"] > 0


@pytest.mark.parametrize("host", ["far4", "far6"])
@pytest.mark.exact_path
def test_twenty_pairs_are_forty_full_packets(tools, make_lab, host):
    lab = make_lab("rate=2M queue=1s rtt=10ms")
    tools.serve(on=lab.far)
    record = tools.measure("abw", *PAIRS, "-R", host, on=lab.near)
    figures = record["reverse"]
    assert "forward" not in record
    assert (figures["sent"], figures["received"], figures["bytes"]) == (40, 40, 60_000)
    assert figures["timestamps"] == "kernel"
    assert figures["available_low_bps"] <= figures["available_bps"] <= figures["capacity_bps"]


def test_duplicates_and_reordering_are_not_counted(tools, make_lab):
    lab = make_lab("rate=2M queue=1s rtt=10ms duplicate=30% reorder=10% reorder-by=1ms")
    tools.serve(on=lab.far)
    figures = tools.measure("abw", *PAIRS, "far", on=lab.near)["forward"]
    assert 0.9 * figures["sent"] <= figures["received"] <= figures["sent"]


def test_text_names_each_figure(tools, target):
    outcome = tools.run("sonde-abw", *PAIRS, target)
    assert outcome.status == 0
    # On a busy host, pauses can spoil every paced train.
    assert re.search(r"capacity .*bit/s\n +available .*(bit/s|unknown)", outcome.stdout)
    assert re.search(r"\d+ packets of up to 9000 bytes", outcome.stdout)


def test_a_bare_veth_pair_is_host_limited(tools, make_lab):
    lab = make_lab()
    tools.serve(on=lab.far)
    record = tools.measure("abw", *SMALL, "far", on=lab.near)
    assert "host-limited" in codes(record)
    assert record["forward"]["lower_bound"] is True
    assert "cross_bps" not in record["forward"]


@pytest.mark.parametrize("way", ["forward", "reverse"])
@pytest.mark.parametrize("how", ["silent", "icmp", "interface"])
def test_packets_shrink_to_the_path(tools, make_lab, how, way):
    lab = make_lab("rate=5M queue=1s" + (" mtu=1400" if how == "silent" else ""), routers=2)
    if how != "silent":
        lab.set_link_mtu(1 if how == "icmp" else {"forward": 0, "reverse": 2}[way], 1400)
    tools.serve(on=lab.far)
    flags = ["-R"] if way == "reverse" else []
    record = tools.measure("abw", *PAIRS, *flags, "far4", on=lab.near)
    figures = record[way]
    assert ("mtu-black-hole" in codes(record)) == (how == "silent")
    assert figures["packet_bytes"] == 1400
    assert figures["received"] >= 36


def test_jumbo_packets_are_used_where_they_pass(tools, make_lab):
    lab = make_lab("rate=20M queue=1s", mtu=9000)
    tools.serve(on=lab.far)
    record = tools.measure("abw", *PAIRS, "far4", on=lab.near)
    assert record["forward"]["packet_bytes"] == 9000
    assert "length-reduced" not in codes(record)

    lab.path.set_path("rate=5M queue=1s mtu=1500")
    record = tools.measure("abw", *PAIRS, "-l", "8972", "far4", on=lab.near)
    assert record["forward"]["packet_bytes"] == 1500
    assert "length-reduced" in codes(record)


@pytest.mark.parametrize("where", ["sender", "router"])
def test_a_token_bucket_is_named(tools, make_lab, where):
    lab = make_lab(routers=1)
    shaping = lab.near if where == "sender" else lab.routers[0]
    # So slow that no pause of a busy machine can hide it.
    tbf = "tc qdisc add dev to-far root tbf rate 1mbit burst 16k limit 200k"
    shaping.check(tbf.split())
    tools.serve(on=lab.far)
    record = tools.measure("abw", "far4", on=lab.near)
    assert "shaper" in codes(record)
    assert "lower_bound" not in record["forward"]


def test_probes_that_all_vanish_are_an_error_not_a_figure(tools, make_lab):
    lab = make_lab()
    lab.far.drop("udp length > 200")
    tools.serve(on=lab.far)
    outcome = tools.probe("abw", "far4", on=lab.near)
    assert outcome.status == 5
    assert "too few to measure" in outcome.record["error"]["message"]
    assert "forward" not in outcome.record


def test_every_prints_a_line_a_sample_with_an_average(tools, target):
    outcome = tools.run("sonde-abw", "--pairs", "6", "--every", "100ms", "--count", "3", target)
    lines = outcome.stdout.splitlines()
    assert (outcome.status, len(lines)) == (0, 3)
    assert all(re.search(r"available of .*, average \d", line) for line in lines)


def test_every_survives_a_restart_of_the_server(tools, make_lab):
    lab = make_lab()
    server = tools.serve(on=lab.far)
    every = ("--pairs", "6", "--every", "200ms", "--count", "100", "--format", "jsonl")
    probe = tools.start("sonde-abw", *every, "far4", on=lab.near)
    records = map(json.loads, probe.process.stdout)

    assert next(records)["status"] == "ok"
    server.stop()
    assert any(record["status"] == "error" for record in records)
    tools.serve(on=lab.far)
    recovered = next(record for record in records if record["status"] == "ok")
    assert recovered["forward"]["average"]["capacity_bps"] > 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("--pairs", "1"), "--pairs"),
        (("--budget", "1K"), "--budget"),
        (("-l", "20"), "--length"),
        ((*PAIRS, *SMALL), "give one of them"),
        (("-l", "8972", *SMALL), "must hold 64 packets"),
        (("--replay", "trains.jsonl"), "takes no HOST"),
    ],
)
def test_bad_options_are_named(tools, arguments, named):
    outcome = tools.probe("abw", *arguments, "127.0.0.1")
    assert outcome.status == 2
    assert named in outcome.record["error"]["message"]
