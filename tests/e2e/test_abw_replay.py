"""sonde-abw --save and --replay."""

import json
from pathlib import Path

import pytest

from peers import need

DATA = Path(__file__).parent / "data"
PATHS = {
    "wire": "rate=20M load=30% rtt=5ms loss=1%",
    "fast": "rate=10G batch=50us offload=on",
    "grants": "rate=30M grant=2ms rtt=5ms",
}


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "trains.jsonl"


@pytest.fixture
def lines(tools, target, saved):
    """Of a good file."""
    tools.measure("abw", "--budget", "300K", "--save", saved, target)
    return saved.read_text().splitlines()


@pytest.mark.parametrize(
    ("path", "flags"),
    [("wire", []), ("wire", ["--pairs", 20, "-R"]), ("fast", ["--bidir"]), ("grants", ["-R"])],
)
def test_a_replay_gives_the_same_figures_with_no_network(tools, make_lab, saved, path, flags):
    lab = make_lab(PATHS[path])
    server = tools.serve(on=lab.far)
    live = tools.measure("abw", *flags, "--trains", "--save", saved, "far4", on=lab.near)
    server.stop()
    lab.path.cut()
    again = tools.measure("abw", "--trains", "--replay", saved, on=lab.near)
    for key in ("source", "target", "forward", "reverse", "findings"):
        assert again.get(key) == live.get(key), key


def test_bursts_that_the_kernels_shaper_held_whole_give_its_rate_and_bucket(tools):
    record = tools.measure("abw", "--replay", DATA / "trains-tbf-100M-1MB.jsonl")
    assert [finding["code"] for finding in record["findings"]] == ["shaper"]
    figures = record["forward"]
    assert figures["capacity_bps"] == pytest.approx(100e6, rel=0.02)
    assert figures["bucket_bytes"] == pytest.approx(1 << 20, rel=0.1)
    assert figures["tested_burst_bytes"] >= figures["bucket_bytes"]


def test_a_fast_shaper_that_passes_bursts_whole_gives_its_rate(tools):
    record = tools.measure("abw", "--replay", DATA / "trains-tbf-2G-200KB.jsonl")
    assert "shaper" in [finding["code"] for finding in record["findings"]]
    assert record["forward"]["capacity_bps"] == pytest.approx(2e9, rel=0.02)
    assert record["forward"]["available_bps"] == pytest.approx(2e9, rel=0.05)


def test_the_jitter_of_a_shapers_timer_is_no_varying_rate(tools):
    record = tools.measure("abw", "--replay", DATA / "trains-tbf-10M-4KB.jsonl")
    assert "variable-rate" not in [finding["code"] for finding in record["findings"]]
    assert record["forward"]["capacity_bps"] == pytest.approx(10e6, rel=0.02)


def test_a_replay_draws_the_same_plot(tools, make_lab, saved, tmp_path):
    need("gnuplot")
    lab = make_lab(PATHS["wire"])
    tools.serve(on=lab.far)
    live, again = tmp_path / "live.svg", tmp_path / "again.svg"
    options = ("--bidir", "--budget", "300K", "--save", saved, "--plot", live)
    tools.measure("abw", *options, "far4", on=lab.near)
    tools.measure("abw", "--replay", saved, "--plot", again)
    assert again.with_suffix(".dat").read_text() == live.with_suffix(".dat").read_text()


def test_a_file_that_went_through_an_editor_reads_the_same(tools, saved, lines):
    before = tools.measure("abw", "--replay", saved)
    saved.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    assert tools.measure("abw", "--replay", saved)["forward"] == before["forward"]


def changed(line, *keys, to):
    whole = part = json.loads(line)
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = to
    return json.dumps(whole)


DAMAGE = {
    "empty": (lambda _: [], "line 1: this file was not"),
    "a record": (lambda _: ['{"schema": 1}'], "line 1: this file was not"),
    "a table": (lambda _: ["sent,arrived", "1,2"], "line 1: "),
    "newer": (lambda _: ['{"sonde_abw_trains": 2}'], "line 1: a newer Sonde"),
    "no rounds": (lambda good: good[:1], "line 2: the file ends"),
    "cut short": (lambda good: [*good[:2], good[2][:40]], "line 3: not a whole line"),
    "kind": (
        lambda good: [good[0], changed(good[1], "trains", 0, "kind", to="x")],
        "line 2: a round has no valid kind",
    ),
    "burst": (
        lambda good: [good[0], changed(good[1], "trains", 0, "burst", to=0)],
        "line 2: a round has no valid burst",
    ),
    "times": (
        lambda good: [good[0], "", changed(good[1], "arrived", "steps", to=[1])],
        "line 3: a round has no valid steps",
    ),
    "endless": (lambda good: [good[0], *[good[1]] * 600], "line 514: more trains"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_refused_by_its_line(tools, saved, lines, kind):
    damage, words = DAMAGE[kind]
    saved.write_text("".join(f"{line}\n" for line in damage(lines)))
    outcome = tools.probe("abw", "--replay", saved)
    assert outcome.status != 0 and outcome.record["error"]["code"] == "input"
    assert f"{saved}, {words}" in outcome.record["error"]["message"]


@pytest.mark.parametrize("name", ["absent", "."])
def test_a_file_that_cannot_be_read_is_named(tools, tmp_path, name):
    outcome = tools.probe("abw", "--replay", tmp_path / name)
    assert outcome.status == 1 and f"cannot read {tmp_path}" in outcome.stderr


def test_save_replaces_only_its_own_kind_of_file(tools, target, saved, lines):
    tools.measure("abw", "--pairs", 6, "--save", saved, target)
    assert saved.read_text().splitlines() != lines
    saved.write_text("mine\n")
    assert tools.probe("abw", "--save", saved, target).status == 2
    assert saved.read_text() == "mine\n"


def test_a_full_disk_keeps_the_figures_and_says_so(tools, target):
    outcome = tools.probe("abw", "--budget", "300K", "--save", "/dev/full", target)
    assert outcome.status != 0 and "cannot write all of /dev/full" in outcome.stderr
    assert outcome.record["forward"]["capacity_bps"] > 0


def test_save_is_for_one_measurement(tools, target, saved):
    outcome = tools.run("sonde-abw", "--save", saved, "--every", 1, "--count", 2, target)
    assert outcome.status == 2 and "one measurement" in outcome.stderr
