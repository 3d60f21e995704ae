"""sonde-sweep on real sockets: cells, folders and plots, never a rate or a time."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from peers import eventually

SMALL = ("-n", "200K", "--rest", 0)
FIXTURE = Path(__file__).parent.parent / "fixtures" / "sweep-format-1"


def cells(folder):
    path = folder / "cells.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def measured(folder):
    good = [each["cell"] for each in cells(folder) if each["status"] == "ok"]
    return sorted((cell["point"], cell["repeat"]) for cell in good)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def words_of(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep" / "out"


@pytest.fixture
def sweep(tools, target, out):
    return lambda *words: tools.run("sonde-sweep", "tcp", target, "--out", out, *SMALL, *words)


def test_every_cell_gets_its_own_options(sweep, out):
    grid = ("--vary=streams=1,2", "--vary=window=64K,auto", "--vary=direction=forward,reverse")
    outcome = sweep(*grid, "--total-window", "--repeat", 2, "--format", "jsonl")
    assert outcome.status == 0, outcome.stderr
    assert [json.loads(line) for line in outcome.stdout.splitlines()] == cells(out)
    assert measured(out) == [(point, repeat) for point in range(8) for repeat in (1, 2)]
    assert [each["cell"]["point"] for each in cells(out)] != list(range(8)) * 2
    for each in cells(out):
        values = each["cell"]["values"]
        streams = int(values["streams"])
        assert len(each[values["direction"]]["streams"]) == streams
        window = None if values["window"] == "auto" else 65536 // streams
        assert each["options"].get("window_bytes") == window
        assert "median_s" in each["rtt"]

    assert ["knee" in each for each in summary(out)["recommendations"]] == [True, True]
    page = (out / "index.html").read_text()
    for name in ("throughput-1", "heat-map-2", "per-stream-1", "side-by-side", "congestion", "cpu"):
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert all(f"{name}.{kind}" in page for kind in ("png", "dat", "gp"))


def test_a_killed_sweep_resumes_with_no_cell_lost_or_doubled(tools, target, out):
    command = ("tcp", target, "--out", out, "--vary", "streams=1..8", "--repeat", 3, "--rest", 0)
    command += ("-t", 0.1, "-b", "10M")
    for least in (2, 5):
        job = tools.start("sonde-sweep", *command)
        eventually(lambda least=least: len(cells(out)) >= least, 20)
        job.process.kill()
        job.wait()
    before = cells(out)
    with (out / "cells.jsonl").open("a") as file:
        file.write('{"schema": 1, "probe": "t')
    outcome = tools.run("sonde-sweep", *command, "-J")
    assert (outcome.status, outcome.record) == (0, cells(out))
    assert cells(out)[: len(before)] == before
    assert measured(out) == [(point, repeat) for point in range(4) for repeat in (1, 2, 3)]


def test_a_last_cell_without_its_newline_is_kept(tools, target, out):
    command = ("tcp", target, "--out", out, "--vary", "streams=1,2", "-n", "1K", "--rest", 0)
    assert tools.run("sonde-sweep", *command).status == 0
    before, path = cells(out), out / "cells.jsonl"
    path.write_text(path.read_text().rstrip())
    assert tools.run("sonde-sweep", *command, "--repeat", 2).status == 0
    assert (cells(out)[:2], len(cells(out))) == (before, 4)


def test_an_interrupted_sweep_reports_and_keeps_others_out(tools, target, out):
    command = ("tcp", target, "--out", out, "--vary", "streams=1,2", "-n", "1K", "--rest", 60)
    job = tools.start("sonde-sweep", *command)
    eventually((out / "sweep.json").exists, 20)
    second = tools.run("sonde-sweep", *command)
    assert second.status == 1 and "another sweep" in second.stderr
    job.process.send_signal(signal.SIGINT)
    outcome = job.wait()
    assert outcome.status == -signal.SIGINT and "Still to measure: 2 of 2" in outcome.stdout


def test_a_failed_cell_is_recorded_and_tried_again(sweep, out, tmp_path):
    odd = "<b>`$(x)\"'"
    hook = f'echo "$SONDE_MODE" >>{tmp_path}/seen; [ $SONDE_STREAMS = 1 -o -e {tmp_path}/fixed ]'
    words = ("--vary", "streams=1,2", "--vary", f"mode=a,{odd}", "--before-cell", hook, "--svg")
    assert sweep(*words).status == 5
    errors = [each["error"]["message"] for each in cells(out) if "error" in each]
    assert errors == ["--before-cell exited with status 1"] * 2
    (tmp_path / "fixed").touch()
    assert sweep(*words).status == 0
    assert (len(cells(out)), len(measured(out))) == (6, 4)
    assert sorted((tmp_path / "seen").read_text().split()) == [odd] * 3 + ["a"] * 3
    assert {each["labels"]["mode"] for each in cells(out)} == {"a", odd}
    assert f"mode={odd}" in words_of(out / "side-by-side.svg")
    assert "<b>" not in (out / "index.html").read_text()


def test_a_terminal_gets_a_bar_with_the_time_left(bin_dir, target, out):
    ours, theirs = os.openpty()
    words = ["tcp", target, "--vary=streams=1,2", "-n1K", "--rest=0", "--out", out]
    subprocess.run([bin_dir / "sonde-sweep", *words], stderr=theirs, check=True, timeout=60)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "[##########          ] 1/2" in shown and " s left" in shown


def test_only_the_same_sweep_resumes(sweep, out):
    assert sweep("--vary", "streams=1,2").status == 0
    for other in (("--vary", "streams=1,4"), ("--vary", "streams=1,2", "-C", "reno")):
        outcome = sweep(*other)
        assert outcome.status == 2 and "another --out" in outcome.stderr
    assert sweep("--vary", "streams=2,1", "--repeat", 2).status == 0
    assert measured(out) == [(0, 1), (0, 2), (1, 1), (1, 2)]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("", "nothing to vary"),
        ("--vary streams=4..", "not a range"),
        ("--vary streams=1..32+1 --vary window=1K..32K+1K --repeat 10", "10240 cells"),
        ("--vary streams=1,2 -P 3", "both given and varied"),
        ("--vary streams=1,64 --total-window -w 32K", "at streams=64"),
        ("--pair a,b", "either a HOST or --pair"),
    ],
)
def test_a_bad_grid_is_refused_before_any_traffic(sweep, sonded, out, words, reason):
    log = sonded.log
    outcome = sweep(*words.split(), "-J")
    assert outcome.status == 2 and reason in outcome.record[0]["error"]["message"]
    assert sonded.log == log and not out.exists()


def test_the_servers_limits_are_met_before_any_load(tools, out):
    server = tools.serve("--max-streams", 4)
    command = ("sonde-sweep", "tcp", f"127.0.0.1:{server.port}", "--out", out, "--vary")
    outcome = tools.run(*command, "streams=1..8")
    assert outcome.status == 4 and "--max-streams" in outcome.stderr
    outcome = tools.run(*command, "window=64K,1000M", "--dry-run", "-t", 30)
    assert outcome.status == 0
    assert all(word in outcome.stdout for word in ("time", "traffic", "net.core.rmem_max"))
    assert "tcp" not in server.log and not out.exists()


def test_clamped_cells_are_marked(sweep, out):
    outcome = sweep("--vary", "window=32K,1000M")
    assert [point.get("clamped") for point in summary(out)["points"]] == [None, True]
    rows = [row.split() for row in outcome.stdout.splitlines()]
    assert {row[0] for row in rows if "clamped" in row[1:]} & {"32K", "1000M"} == {"1000M"}


def test_a_frame_size_that_the_link_lacks_is_marked(tools, make_lab, out):
    lab = make_lab()
    tools.serve(on=lab.far)
    words = ("tcp", "far6", "--vary", "mtu=1500,9000", *SMALL, "--out", out)
    text = tools.run("sonde-sweep", *words, on=lab.near).stdout
    assert "mtu=9000 cannot take effect" in text
    assert {"9000" in row for row in text.splitlines() if "smaller-mss" in row} == {True}


def test_udp_gets_the_highest_rate_below_a_loss(tools, make_lab, out):
    lab = make_lab("rate=2M rtt=5ms queue=100ms")
    tools.serve(on=lab.far)
    words = ("far", "--vary", "rate=200k,20M", "-t", 0.5, "--rest", 0.2, "--max-loss", "20%")
    outcome = tools.run("sonde-sweep", "udp", *words, "--out", out, "--svg", on=lab.near)
    assert outcome.status == 0, outcome.stderr
    assert summary(out)["recommendations"][0]["highest"]["values"] == {"rate": "200k"}
    assert "loss (%)" in words_of(out / "loss.svg")


def test_without_gnuplot_the_data_is_still_written(tools, bin_dir, out):
    command = ["env", "PATH=/nonexistent", bin_dir / "sonde-sweep", "--report", FIXTURE]
    outcome = tools.local.run([*command, "--out", out])
    assert outcome.returncode == 0 and "install gnuplot" in outcome.stderr
    assert (out / "throughput.dat").exists() and not (out / "throughput.png").exists()


def test_the_first_format_opens_and_a_newer_one_is_refused(tools, out):
    shutil.copytree(FIXTURE, out)
    outcome = tools.run("sonde-sweep", "--report", out, "-J")
    assert (outcome.status, len(outcome.record)) == (0, 4)
    assert summary(out)["recommendations"][0]["knee"]["values"] == {"streams": "1", "window": "1M"}

    plan = out / "sweep.json"
    plan.write_text(plan.read_text().replace('"format": 1', '"format": 2'))
    outcome = tools.run("sonde-sweep", "--report", out)
    assert outcome.status == 1 and "newer Sonde" in outcome.stderr


def test_before_is_compared_with_after(tools, sweep, out):
    assert sweep("--vary", "window=1M,2M", "--vary", "streams=1,2").status == 0
    outcome = tools.run("sonde-sweep", "--compare", FIXTURE, out, "--svg")
    assert (outcome.status, outcome.stdout.count("window=")) == (0, 2)
    assert "before window 64K" in words_of(out / "compare" / "curves-1.svg")


@pytest.fixture
def pairs(tools, bin_dir, out, tmp_path):
    """Runs a sweep over two pairs, through an ssh that takes every host but `gone` for this one."""
    ssh = tmp_path / "ssh"
    ssh.write_text(
        f"#!{sys.executable}\nimport os, sys\n"
        "if sys.argv[-2] == 'gone': sys.exit('no route to gone')\n"
        "print('Welcome', end='', flush=True)\nos.execlp('sh', 'sh', '-c', sys.argv[-1])\n"
    )
    ssh.chmod(0o755)
    path = f"PATH={tmp_path}:{bin_dir}:{os.environ['PATH']}"
    targets = [f"127.0.0.1:{tools.serve().port}" for _ in range(2)]

    def run(*sources):
        words = [f"--pair={one},{other}" for one, other in zip(sources, targets)]
        words += ["--vary", "streams=1,2", "-t", 1.5, "-b", "5M", "--rest", 0, "--out", out]
        return tools.local.run(["env", path, "sonde-sweep", "tcp", *words])

    return run


def test_pairs_load_together_and_are_summed(pairs, out):
    outcome = pairs("one", "me@two")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    for each in cells(out):
        shares = [pair["forward"]["overlap_bps"] for pair in each["pairs"]]
        assert len(shares) == 2 and min(shares) > 0
        assert each["forward"]["throughput_bps"] == pytest.approx(sum(shares), abs=2)


@pytest.mark.parametrize(
    ("second", "status", "reason"),
    [("gone", 3, "no route to gone"), ("one", 2, "in two pairs"), ("-x", 2, "not [USER@]HOST")],
)
def test_a_bad_pair_stops_the_sweep_before_it_starts(pairs, out, second, status, reason):
    outcome = pairs("one", second)
    assert outcome.returncode == status and reason in outcome.stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("probe", "words", "labels"),
    [
        ("tcp", "-t 0.5 -b 20M --bidir", ["congestion window", "median RTT", "reverse"]),
        ("udp", "-t 0.3", ["jitter", "throughput"]),
        ("abw", "", ["dispersion", "input rate / output rate", "available"]),
    ],
)
def test_a_single_probe_draws_its_plot(tools, make_lab, tmp_path, probe, words, labels):
    lab = make_lab("rate=10M rtt=5ms")
    tools.serve(on=lab.far)
    plot = tmp_path / "|it's.svg"
    tools.measure(probe, "far", *words.split(), "--plot", plot, on=lab.near)
    assert all(label in words_of(plot) for label in labels) and "no data" not in words_of(plot)
    assert plot.with_suffix(".dat").exists() and plot.with_suffix(".gp").exists()


@pytest.mark.parametrize(("name", "status"), [("plot.pdf", 2), ("absent/plot.png", 1)])
def test_a_plot_that_cannot_be_made_is_refused_first(tools, target, tmp_path, name, status):
    outcome = tools.probe("tcp", target, "--plot", tmp_path / name)
    assert (outcome.status, outcome.record["status"]) == (status, "error")


@pytest.mark.parametrize("name", ["big.dat", "big.gp"])
def test_a_plot_spares_the_users_file_of_the_same_name(tools, target, tmp_path, name):
    (tmp_path / name).write_text("mine")
    outcome = tools.probe("tcp", target, "--plot", tmp_path / "big.svg")
    assert outcome.status == 2 and name in outcome.record["error"]["message"]
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "summary.json"])
def test_a_new_sweep_spares_the_users_files(sweep, out, name):
    out.mkdir(parents=True)
    (out / name).write_text("mine")
    outcome = sweep("--vary", "streams=1")
    assert outcome.status == 2 and name in outcome.stderr
    assert [each.read_text() for each in out.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["index.html", "throughput.dat"])
def test_a_report_replaces_only_its_own_files(tools, out, name):
    command = ("sonde-sweep", "--report", FIXTURE, "--out", out, "--svg")
    assert [tools.run(*command).status for _ in range(2)] == [0, 0]
    (out / name).write_text("mine")
    outcome = tools.run(*command)
    assert outcome.status == 2 and name in outcome.stderr
    assert (out / name).read_text() == "mine"


def test_a_cell_that_sent_less_than_its_rate_is_marked(tools, out):
    shutil.copytree(FIXTURE, out)
    records = cells(out)
    records[0]["forward"].update(offered_bps=50e6, sent_bps=32e6, lower_bound=False)
    (out / "cells.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    assert tools.run("sonde-sweep", "--report", out, "--svg").stdout.count("sent-less") == 1


def test_each_plot_is_titled_by_what_it_shows(tools, out):
    assert tools.run("sonde-sweep", "--report", FIXTURE, "--out", out, "--svg").status == 0
    titles = [
        line.removeprefix("set title ").strip("'\"")
        for script in out.glob("*.gp")
        for line in script.read_text().splitlines()
        if line.startswith("set title ")
    ]
    assert len(titles) == len(set(titles)) > 4
    assert "Receiver" in " ".join(titles)
    assert any(title.startswith("Smoothed RTT against throughput: tcp to ") for title in titles)
