"""sonde-tcp on real sockets: behaviour and counts, never a rate or a time."""

import os
import signal

import pytest

MB = 1 << 20
WAYS = pytest.mark.parametrize(("flags", "way"), [([], "forward"), (["-R"], "reverse")])


def findings(record, code):
    return [finding for finding in record.get("findings", []) if finding["code"] == code]


@pytest.mark.parametrize(
    ("flags", "ways"),
    [([], {"forward"}), (["-R"], {"reverse"}), (["--bidir"], {"forward", "reverse"})],
)
@pytest.mark.parametrize("streams", [1, 128])
def test_delivers_exactly_the_bytes_asked_for(tools, target, flags, ways, streams):
    record = tools.measure("tcp", "-n", 20_000_003, "-P", streams, *flags, target)
    assert {"forward", "reverse"} & set(record) == ways
    for way in ways:
        figures = record[way]
        assert figures["bytes"] == 20_000_003
        assert len(figures["streams"]) == streams
        assert sum(stream["bytes"] for stream in figures["streams"]) == 20_000_003
        assert figures["sender"]["data_path"] == "sendfile"
        assert figures["receiver"]["data_path"] == "discard"


@WAYS
def test_counts_past_4_gib(tools, target, flags, way):
    figures = tools.measure("tcp", "-n", 2**32 + 5, "-C", "reno", *flags, target)[way]
    assert figures["bytes"] == figures["streams"][0]["bytes"] == 2**32 + 5


@WAYS
def test_short_segments_out_of_order_are_counted_once(tools, make_lab, flags, way):
    lab = make_lab("rate=200M rtt=2ms reorder=20% reorder-by=6ms", mtu=9000)
    tools.serve(on=lab.far)
    options = ["-n", 100_000, "-l", 500, "-N", "-P", 4, *flags]
    assert tools.measure("tcp", *options, "far", on=lab.near)[way]["bytes"] == 100_000


def test_fewer_bytes_than_streams(tools, target):
    record = tools.measure("tcp", "-n", 3, "-P", 8, target)
    assert record["forward"]["bytes"] == 3


@WAYS
def test_intervals_tile_the_test(tools, target, flags, way):
    figures = tools.measure("tcp", "-t", 0.4, "-i", 0.1, "-b", "50M", *flags, target)[way]
    rows = figures["intervals"]
    assert [row["start_s"] for row in rows] == [0] + [row["end_s"] for row in rows[:-1]]
    assert 0 < sum(row["bytes"] for row in rows) <= figures["bytes"]
    assert any({"rtt_median_s", "rtt_spread_s", "cwnd_bytes"} <= set(row) for row in rows)


@WAYS
def test_settings_reach_the_sender(tools, target, flags, way):
    options = ["-n", "1M", "-C", "reno", "-M", 1000, "-N", "-l", "8K", "--copy", "-i", 0]
    figures = tools.measure("tcp", *options, *flags, target)[way]
    assert figures["congestion"] == "reno"
    assert 960 <= figures["mss_bytes"] <= 1000
    assert figures["sender"]["data_path"] == figures["receiver"]["data_path"] == "copy"
    assert figures["bytes"] == MB
    assert "intervals" not in figures


@WAYS
def test_a_slow_offered_rate_holds_from_the_start(tools, target, flags, way):
    record = tools.measure("tcp", "-t", 0.3, "-b", "100k", *flags, target)
    assert 0 < record[way]["bytes"] <= 100e3 / 8 * record["elapsed_s"] + 2 * 1448


def test_small_writes_are_copied(tools, target):
    figures = tools.measure("tcp", "-n", "100K", "-l", 100, target)["forward"]
    assert figures["sender"]["data_path"] == "copy"


def test_omit_sets_the_warm_up(tools, target):
    figures = tools.measure("tcp", "-t", 0.5, "-O", 0.2, "-b", "20M", target)["forward"]
    assert figures["duration_s"] >= 0.7
    assert figures["duration_s"] - figures["measured_s"] >= 0.199


def test_affinity_means_one_thread(tools, target):
    cpu = min(os.sched_getaffinity(0))
    figures = tools.measure("tcp", "-n", "1M", "-P", 4, "-A", f"{cpu},{cpu}", target)["forward"]
    assert figures["sender"]["threads"] == figures["receiver"]["threads"] == 1


def test_a_clamped_window_names_both_settings(tools, target):
    record = tools.measure("tcp", "-n", "1M", "-w", "1000M", target)
    if record["forward"]["receiver"]["granted_bytes"] == 1000 * MB:
        pytest.skip("does not apply to a host that grants any window")
    remedies = " ".join(finding["remedy"] for finding in findings(record, "window-clamped"))
    assert f"net.core.rmem_max={1000 * MB}" in remedies
    assert f"net.core.wmem_max={1000 * MB}" in remedies


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["-t", 1, "-n", "1M"], "--bytes"),
        (["-O", 1], "--omit"),
        (["-P", 129], "--streams"),
        (["-i", "1ms"], "--interval"),
        (["-b", 100], "--rate"),
        (["-A", "0,"], "--affinity"),
        (["-C", "a b"], "--congestion"),
        (["-Z", "--copy"], "--copy"),
    ],
)
def test_bad_options_are_named(tools, options, named):
    outcome = tools.run("sonde-tcp", *options, "127.0.0.1")
    assert outcome.status == 2
    assert named in outcome.stderr


@WAYS
def test_an_unknown_stack_lists_the_known_ones(tools, target, flags, way):
    outcome = tools.probe("tcp", "-C", "nosuch", *flags, target)
    assert outcome.record["status"] == "error"
    assert "reno" in outcome.record["error"]["message"]
    assert way not in outcome.record


def test_text_shows_rows_and_a_summary(tools, target):
    outcome = tools.run("sonde-tcp", "-t", 0.3, "-i", 0.1, "-P", 2, "-b", "20M", target)
    assert outcome.status == 0
    for words in ("throughput", "loaded RTT", "retransmits", "MHz per Mbit/s", "stream"):
        assert words in outcome.stdout


def test_runs_without_privileges(nobody):
    record = nobody.measure("tcp", "-n", "1M", "--bidir", f"127.0.0.1:{nobody.serve().port}")
    assert record["forward"]["bytes"] == record["reverse"]["bytes"] == MB


def test_quick_mode_stops_both_directions_by_itself(tools, make_lab):
    lab = make_lab("rate=20M rtt=10ms queue=15ms")
    tools.serve(on=lab.far)
    record = tools.measure("tcp", "--bidir", "far", on=lab.near)
    for way in ("forward", "reverse"):
        unsettled = [f for f in findings(record, "not-settled") if f["direction"] == way]
        assert record[way]["settled"] == (not unsettled)
        assert 0 < record[way]["bytes"] <= lab.path.counters(way).delivered_bytes
        assert record[way]["loaded_probes"] > 0


@WAYS
def test_counts_what_was_delivered_not_what_was_written(tools, make_lab, flags, way):
    lab = make_lab("rate=1M rtt=20ms")
    tools.serve(on=lab.far)
    record = tools.measure("tcp", "-t", 0.6, "-w", "4M", *flags, "far", on=lab.near)
    assert 0 < record[way]["bytes"] <= lab.path.counters(way).delivered_bytes


def test_retransmits_cover_the_losses(tools, make_lab):
    lab = make_lab("rate=100M rtt=2ms loss=2%", "rate=100M rtt=2ms")
    tools.serve(on=lab.far)
    figures = tools.measure("tcp", "-n", "2M", "-C", "reno", "far", on=lab.near)["forward"]
    assert figures["bytes"] == 2 * MB
    assert figures["retransmits"] >= lab.path.counters().lost / 2
    assert 0 < figures["congestion_events"] <= figures["retransmits"]


def test_goes_on_without_udp(tools, make_lab):
    lab = make_lab("rate=20M rtt=10ms")
    lab.far.drop("udp dport 5210")
    tools.serve(on=lab.far)
    figures = tools.measure("tcp", "-n", "500K", "far", on=lab.near)["forward"]
    assert figures["loaded_rtt_s"] == figures["rtt_mean_s"]
    assert "loaded_loss_ratio" not in figures


@WAYS
def test_a_black_hole_is_an_error_not_zeros(tools, make_lab, flags, way):
    lab = make_lab("rate=20M rtt=10ms mtu=1300")
    tools.serve(on=lab.far)
    outcome = tools.probe("tcp", "-t", 0.5, *flags, "far", on=lab.near)
    assert outcome.status == 5
    assert "over 1300 bytes; measure with --mss 1240" in outcome.record["error"]["message"]
    assert [(f["code"], f["direction"]) for f in outcome.record["findings"]] == [
        ("mtu-black-hole", way)
    ]
    assert tools.measure("tcp", "-n", "50K", "-M", 1240, *flags, "far", on=lab.near)[way]["bytes"]
    assert way not in outcome.record


def test_a_time_below_the_round_trip_is_not_blamed_on_the_path(tools, make_lab):
    lab = make_lab("rtt=400ms")
    tools.serve(on=lab.far)
    outcome = tools.probe("tcp", "-t", 0.01, "far", on=lab.near)
    assert outcome.status == 5
    assert outcome.record["error"]["message"].startswith("--time ended")


@WAYS
@pytest.mark.parametrize("mishap", ["cut", "signal", "server killed"])
def test_what_was_measured_survives(tools, make_lab, flags, way, mishap):
    lab = make_lab("rate=50M rtt=10ms")
    server = tools.serve(on=lab.far)
    silence = ["--silence", 1] if mishap == "cut" else []
    probe = tools.start_probe("tcp", "-t", 30, "-i", 0.05, *silence, *flags, "far", on=lab.near)
    lab.path.wait_until(lambda counters: counters.delivered_bytes > 2 * MB, way)
    if mishap == "cut":
        lab.path.cut()
    elif mishap == "signal":
        probe.process.send_signal(signal.SIGTERM)
    else:
        server.process.kill()
    outcome = probe.wait()
    assert outcome.status == (-signal.SIGTERM if mishap == "signal" else 5)
    assert outcome.record["status"] == "partial"
    assert outcome.record[way]["bytes"] > MB
    assert outcome.record[way]["throughput_bps"] > 0
    assert outcome.record[way]["intervals"]
