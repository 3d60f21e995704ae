"""alarms, forecast and compare, on archives of generated records."""

import json
import math
import random
import shutil
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from formats import formatted

START = 1_710_000_000 // 3600 * 3600
STEP = 1800
BEFORE = ["192.0.2.1", "192.0.2.5", "192.0.2.9"]
AFTER = ["192.0.2.1", "192.0.2.77", "192.0.2.9"]


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def record(probe, row, target="far", **figures):
    head = {"schema": 1, "probe": probe, "time": iso(START + row * STEP), "status": "ok"}
    return {**head, "source": "near", "target": target, **figures}


def rates(rows, level, probe="tcp", target="far", **more):
    key = "available_bps" if probe == "abw" else "throughput_bps"
    noise = random.Random(rows[0])
    return [
        record(probe, row, target, forward={key: level * noise.gauss(1, 0.02), **more})
        for row in rows
    ]


def traces(rows, addresses, target="far", port=61000):
    hops = [{"hop": hop + 1, "address": address} for hop, address in enumerate(addresses)]
    route = {"hops": hops, "hop_count": len(hops), "route_source_port": port}
    return [record("trace", row, target, forward=route) for row in rows]


class Archive:
    def __init__(self, tools, path):
        self.tools, self.path = tools, path

    def add(self, *lists):
        file = self.path.with_suffix(".jsonl")
        file.write_text("".join(json.dumps(one) + "\n" for each in lists for one in each))
        assert self.run("import", file).status == 0

    def run(self, command, *arguments):
        return self.tools.run("sonde-history", command, self.path, *arguments)

    def lines(self, command, *arguments):
        outcome = self.run(command, "--format", "jsonl", *arguments)
        assert outcome.status == 0, outcome.stderr
        return [json.loads(line) for line in outcome.stdout.splitlines()]

    def events(self, *arguments):
        return [(event["event"], event["metric"]) for event in self.lines("alarms", *arguments)]


@pytest.fixture
def archive(tools, tmp_path):
    return Archive(tools, tmp_path / "sonde.db")


@pytest.fixture
def dropped(archive):
    archive.add(rates(range(200), 100e6), rates(range(200, 210), 60e6))
    return archive


RAISED, CLEARED = ("raised", "throughput_bps"), ("cleared", "throughput_bps")


def test_an_alarm_is_told_once_and_so_is_its_end(dropped):
    assert dropped.events() == [RAISED]
    assert dropped.run("alarms").stdout == ""
    dropped.add(rates(range(210, 230), 100e6))
    assert dropped.events() == [CLEARED]
    assert dropped.events() == []
    assert dropped.events("--all") == [RAISED, CLEARED]


def test_a_drop_that_outlasts_its_history_is_still_open(dropped):
    assert dropped.events() == [RAISED]
    dropped.add(rates(range(210, 3000), 60e6))
    assert dropped.run("prune", "--before", iso(START + 205 * STEP)[:10]).status == 0
    assert dropped.events() == []
    dropped.add(rates(range(3000, 3010), 100e6))
    assert dropped.events() == [CLEARED]


def test_an_accepted_drop_is_not_called_recovered_nor_raised_again(dropped):
    assert dropped.events() == [RAISED]
    assert dropped.events("--accept") == [("accepted", "throughput_bps")]
    dropped.add(rates(range(210, 240), 60e6))
    assert dropped.events() == []
    dropped.add(rates(range(240, 270), 100e6))
    assert dropped.events() == []
    dropped.add(rates(range(270, 280), 60e6))
    assert dropped.events() == [RAISED]


def test_a_sample_from_a_wrong_clock_hides_no_later_one(archive):
    archive.add(rates(range(200), 100e6), rates([3_000_000], 100e6))
    assert archive.events() == []
    archive.add(rates(range(200, 210), 60e6))
    assert archive.events() == [RAISED]


def test_a_misspelt_host_does_not_pass_for_a_healthy_one(dropped):
    outcome = dropped.run("alarms", "--target", "fra")
    assert (outcome.status, "no series is selected" in outcome.stderr) == (1, True)


@pytest.mark.parametrize("form", ["jsonl", "array", "csv"])
def test_exported_records_can_be_studied_without_an_archive(archive, tools, tmp_path, form):
    failure = {"status": "error", "error": {"code": "no-answer", "message": "silence"}}
    archive.add(
        rates(range(200), 100e6),
        rates(range(200, 220), 30e6, lower_bound=True),
        [record("tcp", row, **failure) for row in range(220, 225)],
        rates(range(225, 240), 60e6),
    )
    text = archive.run("export", "--format", "csv" if form == "csv" else "jsonl").stdout
    if form == "array":
        text = json.dumps([*map(json.loads, text.splitlines())], indent=2)
    file = Archive(tools, tmp_path / "exported")
    file.path.write_text(text)
    column = ("--column", "throughput_bps") if form == "csv" else ()
    outage = [("raised", "reachability"), ("cleared", "reachability")]
    assert file.events(*column) == [*outage, RAISED]
    assert [change["row"] for change in file.lines("changes", *column)] == [200, 225]


def test_a_command_gets_the_alarm_and_one_that_fails_gets_it_again(dropped, tmp_path):
    assert dropped.run("alarms", "--", "false").status != 0
    assert dropped.run("alarms", "--", "tee", tmp_path / "got").status == 0
    event = json.loads((tmp_path / "got").read_text())
    assert (event["target"], event["began"]) == ("far", iso(START + 200 * STEP))
    assert event["observed"] == pytest.approx(60e6, rel=0.03)
    assert dropped.events() == []


def test_passes_at_once_tell_it_once(dropped, tools):
    running = [tools.start("sonde-history", "alarms", dropped.path) for _ in range(4)]
    assert "".join(one.wait().stdout for one in running).count("ALARM") == 1


def test_the_context_names_the_hop_the_probes_and_the_other_paths(dropped):
    dropped.add(
        traces(range(200), BEFORE),
        traces(range(200, 210), AFTER),
        rates(range(200), 90e6, "abw"),
        rates(range(200, 210), 50e6, "abw"),
        [record("rtt", row, rtt={"median_s": 0.02}) for row in range(210)],
        rates(range(201), 100e6, target="other"),
        rates(range(201, 210), 10e6, target="other"),
        traces(range(210), [*AFTER[:2], "198.51.100.1"], "other"),
        rates(range(210), 100e6, target="healthy"),
    )
    far, other = dropped.lines("alarms")
    assert far["route"]["hops"] == [{"hop": 2, "before": BEFORE[1], "after": AFTER[1]}]
    assert f"hop 2 from {BEFORE[1]} to {AFTER[1]}" in far["message"]
    assert {far["probe"], *(one["probe"] for one in far["agreeing"])} == {"tcp", "abw"}
    assert [one["probe"] for one in far["quiet"]] == ["rtt"]
    assert far["paths"] == [{"source": "near", "target": "other", "shared_hops": AFTER[:2]}]
    assert (other["target"], other["route"]["state"]) == ("other", "same")


def test_a_failed_uplink_lists_some_paths_and_counts_the_rest(tools, tmp_path):
    archive = Archive(tools, tmp_path / "all.db")
    for rows, level in ((range(200), 100e6), (range(200, 210), 30e6)):
        archive.add(
            *(rates(rows, level, probe, f"far{n}") for n in range(60) for probe in ("tcp", "abw"))
        )
    events = archive.lines("alarms")
    assert len(events) == 60
    for event in events:
        others = {path["target"] for path in event["paths"]} - {event["target"]}
        assert (len(others), event["more_paths"]) == (50, 9)
        assert event["message"].endswith(" and 54 more.")


ROUTES = {
    "a silent hop": (traces(range(200, 210), [BEFORE[0], None, BEFORE[2]]), "same"),
    "a stray port": (traces([200], AFTER, port=40000) + traces(range(201, 210), BEFORE), "same"),
    "a new port": (traces(range(200, 210), AFTER, port=62000), "unknown"),
    "across a stray": (traces([200], BEFORE, port=40000) + traces([201], AFTER), "changed"),
    "no more traces": ([], "unknown"),
    "there and back": (traces(range(200, 203), AFTER) + traces(range(203, 210), BEFORE), "changed"),
}


@pytest.mark.parametrize("name", ROUTES)
def test_only_traces_from_one_port_are_compared(dropped, name):
    later, state = ROUTES[name]
    dropped.add(traces(range(200), BEFORE), later)
    assert [event["route"]["state"] for event in dropped.lines("alarms")] == [state]


def balanced(rows, addresses, probes, names_branches):
    """Traces whose probes each meet any of `addresses` at the second hop."""
    chance = random.Random(rows[0])
    made = []
    for row in rows:
        heard = [*dict.fromkeys(chance.choices(addresses, k=probes))]
        [one] = traces([row], [BEFORE[0], heard[0], BEFORE[2]])
        if len(heard) > 1:
            branches = {"branches": [{"address": each} for each in heard]} if names_branches else {}
            one["forward"]["hops"][1].update(varies=True, **branches)
        made.append(one)
    return made


@pytest.mark.parametrize(("probes", "names_branches"), [(1, True), (3, True), (3, False)])
@pytest.mark.parametrize(("later", "state"), [((5, 6), "same"), ((7, 8), "changed")])
def test_per_packet_load_balancing_is_no_route_change(
    dropped, probes, names_branches, later, state
):
    dropped.add(
        balanced(range(200), ["192.0.2.5", "192.0.2.6"], probes, names_branches),
        balanced(range(200, 230), [f"192.0.2.{n}" for n in later], probes, names_branches),
    )
    assert [event["route"]["state"] for event in dropped.lines("alarms")] == [state]


def test_an_outage_is_told_in_plain_words_with_its_cause_first(archive):
    options = {"gap_s": 0.005, "packets": 20}
    refused = {"status": "error", "error": {"code": "connection-refused", "message": "no"}}
    archive.add(
        [record("rtt", row, options=options, rtt={"median_s": 0.02}) for row in range(200)],
        [record("rtt", row, options=options, **refused) for row in range(200, 210)],
        traces(range(200), BEFORE),
        traces(range(200, 210), AFTER),
    )
    [event] = archive.lines("alarms", "--alias=far=Geneva", f"--alias={AFTER[1]}=backup")
    assert (event["target"], event["cause"]) == ("far", "connection-refused")
    assert event["message"] == (
        "near -> Geneva, ping: reachability was lost at 2024-03-13 20:00 UTC: connection refused."
        " The route had changed by 2024-03-13 20:00: hop 2 from 192.0.2.5 to backup."
    )


def test_a_series_that_an_outage_silenced_does_not_speak_against_it(archive):
    answered = {"rtt": {"median_s": 0.02}, "reverse": {"loss_ratio": 0}}
    refused = {"status": "error", "error": {"code": "connection-refused", "message": "no"}}
    archive.add(
        [record("rtt", row, **answered) for row in range(200)],
        [record("rtt", row, **refused) for row in range(200, 210)],
        rates(range(210), 100e6),
    )
    [event] = archive.lines("alarms")
    assert event["message"].endswith(" No alarm from: throughput by TCP.")


def test_imported_history_is_no_news_beside_live_samples(archive):
    now = (int(time.time()) - START) // STEP
    for target, later in (("mended", 100e6), ("stopped", 60e6), ("lasting", 60e6)):
        for rows, level in ((range(200), 100e6), (range(200, 210), 60e6), (range(210, 240), later)):
            archive.add(rates(rows, level, target=target))
    archive.add(rates(range(now - 5, now), 60e6, target="lasting"))
    assert [event["target"] for event in archive.lines("alarms")] == ["lasting"]
    assert archive.events() == []
    assert sorted(archive.events("--all")) == [CLEARED, RAISED, RAISED, RAISED]


def test_a_command_gets_no_event_that_was_long_over(dropped):
    dropped.add(rates(range(210, 1000), 100e6))
    assert dropped.run("alarms", "--", "false").status == 0
    assert dropped.events() == [RAISED, CLEARED]


def test_an_alarm_that_was_told_gets_its_end_however_late(dropped):
    assert dropped.events() == [RAISED]
    dropped.add(rates(range(210, 230), 100e6), rates([(int(time.time()) - START) // STEP], 100e6))
    assert dropped.events() == [CLEARED]


@pytest.mark.parametrize("order", [("tcp", "abw"), ("abw", "tcp")])
def test_an_event_ends_when_every_probe_has_recovered(dropped, order):
    dropped.add(rates(range(200), 100e6, "abw"), rates(range(200, 210), 50e6, "abw"))
    assert len(dropped.events()) == 1
    dropped.add(rates(range(210, 230), 100e6, order[0]))
    assert dropped.events() == []
    dropped.add(rates(range(230, 250), 100e6, order[1]))
    assert [event for event, _ in dropped.events()] == ["cleared"]


def test_lower_bounds_raise_nothing_and_an_outage_one_alarm(archive):
    archive.add(rates(range(200), 100e6), rates(range(200, 220), 30e6, lower_bound=True))
    assert archive.events() == []
    failure = {"status": "error", "error": {"code": "no-answer", "message": "silence"}}
    archive.add(
        [record(probe, row, **failure) for row in range(220, 230) for probe in ("tcp", "rtt")]
    )
    assert archive.events() == [("raised", "reachability")]


HOST_LIMITED_CAPACITY = {"capacity_bps": 2e8, "capacity_lower_bound": True, "limited_by": "path"}
CHECKS = pytest.mark.parametrize(
    ("figures", "is_bound"),
    [
        pytest.param(HOST_LIMITED_CAPACITY, False, id="capacity"),
        pytest.param({**HOST_LIMITED_CAPACITY, "lower_bound": True}, False, id="capacity-0.1"),
        pytest.param(
            {**HOST_LIMITED_CAPACITY, "lower_bound": True, "limited_by": "sender"}, True, id="both"
        ),
    ],
)


def slowed_checks(figures):
    return rates(range(200), 100e6, "check", **figures) + rates(
        range(200, 210), 30e6, "check", **figures
    )


@CHECKS
def test_a_host_limited_capacity_does_not_hide_a_checks_throughput(archive, figures, is_bound):
    archive.add(slowed_checks(figures))
    assert archive.events() == ([] if is_bound else [RAISED])


@pytest.mark.usefixtures("plain_build")
@CHECKS
def test_nor_does_it_in_a_csv_log(tools, bin_dir, tmp_path, figures, is_bound):
    tables = [formatted(bin_dir, one, "csv").splitlines() for one in slowed_checks(figures)]
    log = Archive(tools, tmp_path / "checks.csv")
    log.path.write_text("\n".join([tables[0][0], *(table[1] for table in tables)]))
    assert log.events("--column", "throughput_bps") == ([] if is_bound else [RAISED])
    log.path.write_text(log.path.read_text().replace(",200000000,", ",900000000,", 200))
    assert log.events("--column", "capacity_bps") == []


def test_a_file_says_which_way_is_worse_or_is_asked(tools, tmp_path):
    file = tmp_path / "in.csv"
    rows = [f"{START + row * STEP},{50 if 100 <= row < 120 else 100}" for row in range(140)]
    file.write_text("\n".join(["time,speed", *rows]))
    assert "--watch" in tools.run("sonde-history", "alarms", file).stderr
    lines = tools.run("sonde-history", "alarms", "--watch", "rate", file).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ALARM", "CLEARED"]
    assert "fell from 100 to 50" in lines[0]


def test_a_forecast_follows_the_day_and_a_young_series_gets_none(archive):
    def level(hours):
        return 100e6 + 30e6 * math.sin(2 * math.pi * hours / 24)

    series = [rates([row], level((START + row * STEP) / 3600))[0] for row in range(960)]
    archive.add(series, rates(range(5), 1e6, target="young"))
    found, young = archive.lines("forecast", "--hours", 6)
    hours = [START / 3600 + 480 + ahead + 0.25 for ahead in range(6)]
    assert [one["value"] for one in found["hours"]] == pytest.approx([*map(level, hours)], rel=0.05)
    assert found["back_test"]["error"] < found["back_test"]["errors"]["last-value"] / 4
    assert found["daily"]["sine_ratio"] > 0.95
    assert "too little history" in young["error"]["message"]


def test_two_probes_are_paired_by_time_and_plotted(archive, tmp_path):
    for probe, share in (("abw", 1), ("tcp", 0.8)):
        rows = range(0, 40, 2 if probe == "tcp" else 1)
        archive.add([rates([row], share * (row + 10) * 1e6, probe)[0] for row in rows])
    plot = ("--plot-dir", tmp_path / "plots") if shutil.which("gnuplot") else ()
    (found,) = archive.lines("compare", "abw", "tcp", *plot)
    assert (found["pairs"], found["ratio"]) == (20, pytest.approx(0.8))
    assert found["correlation"] == pytest.approx(1)
    assert not plot or Path(found["plot"]).stat().st_size > 1000
    assert "no records of a probe 'udp'" in archive.run("compare", "abw", "udp").stderr
    archive.add(rates(range(100, 105), 1e6, "udp"))
    assert "--within" in archive.run("compare", "abw", "udp").stderr


def test_passive_transfers_meet_the_active_records_of_their_path(archive, tools, target, bin_dir):
    """Real records of both tools; the active ones name a host, the passive ones addresses."""
    host = target.replace("127.0.0.1", "localhost")
    real = tools.measure("tcp", "-4", "-R", "-t", 0.3, "-b", "20M", host)
    real["reverse"].pop("lower_bound", None)
    here, there = "192.0.2.1", "192.0.2.2"
    real.update(source_address=here, target_address=there)
    rows = ["firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows"]
    transfers = [
        (70, there, 443, here, 50000, 1),  # opened from here
        (3400, there, 50001, here, 443, 2),  # opened from there
        (7300, here, 50002, there, 443, 9),  # the other way
        (10800, "192.0.2.3", 443, here, 50003, 9),  # another path
        (15300, there, 443, here, 50004, 9),  # too long after
    ]
    for after, *ends, megabytes in transfers:
        when = iso(START + after)[:23].replace("T", " ")
        rows.append(",".join(map(str, [when, 8, 6, *ends, 5000, megabytes * 10**6, 1])))
    flows = subprocess.run(
        [bin_dir / "sonde-flow", "--min-bytes", "0", "-J"],
        input="\n".join(rows) + "\n", capture_output=True, text=True, check=True, env={"TZ": "UTC"},
    )  # fmt: skip
    active = [{**real, "time": iso(START + hour * 3600)} for hour in range(5)]
    archive.add(active, json.loads(flows.stdout))
    (found,) = archive.lines("compare", "tcp", "flow", "--within", "10min")
    assert (found["pairs"], found["y"]["target"]) == (2, real["target"])
    assert found["ratio"] == pytest.approx(1.5e6 / real["reverse"]["throughput_bps"], rel=1e-3)
    assert archive.lines("compare", "flow", "tcp")[0]["pairs"] == 3
