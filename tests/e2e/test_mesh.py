"""One file for every box, its figures in Prometheus, and the dashboard's queries."""

import contextlib
import itertools
import json
import re
import socket
import sqlite3
import time
from pathlib import Path

import pytest

from peers import eventually, need
from prometheus import fetch, samples, start_exporter, start_prometheus
from records import DAY, HOUR, START, exported, failure, imported, record, transfer

DASHBOARD = Path(__file__).resolve().parents[2] / "contrib/sonde-grafana.json"
RARELY = "every = 36500d"
TEXTFILE = "[prometheus]\nfile = sonde.prom\n"
TCP = f"[probe tcp]\n{RARELY}\nbytes = 100K\n"


def configure(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "sonde.ini").write_text(text)
    return folder / "sonde.ini"


def latest(tools, archive, *options):
    outcome = tools.run("sonde-history", "export", "--format=prometheus", *options, archive)
    assert outcome.status == 0, outcome
    return outcome.stdout


def estimate(source, target):
    """Each end is its name and its alias."""
    return record(
        time.time(),
        "abw",
        target[0],
        id=f"{source[0]}-{target[0]}",
        source=source[0],
        labels={"source_alias": source[1], "target_alias": target[1]},
        forward={"capacity_bps": 100_000_000, "available_bps": 70_000_000},
    )


def test_three_boxes_fill_the_dashboard(tools, make_lab, tmp_path):
    lab = make_lab(routers=1)
    near, middle, far = lab.hosts
    # Known by its section's name, by what a name resolves to, and by its address.
    text = f"""
        [mesh]
        [host near]\ntarget = {near.ipv4}\nalias = Geneva
        [host router14]\nalias = Zürich "2"
        [host {far.ipv4}:5210]
        [probe rtt]\n{RARELY}\npackets = 3\ngap = 10ms
        [probe trace]\n{RARELY}
        {TCP}[alarms]\n{TEXTFILE}
    """
    names = [near.ipv4, "router14", far.ipv4]
    aliases = ["Geneva", 'Zürich "2"', far.ipv4]
    configs = [configure(tmp_path / box.name, text) for box in lab.hosts]
    # abw's records are made up: on a busy machine it may rightly give no figure.
    for box, own in zip(lab.hosts, zip(names, aliases)):
        others = [one for one in zip(names, aliases) if one != own]
        imported(tools, tmp_path / box.name, [estimate(own, other) for other in others])
        tools.serve(on=box)
        start_exporter(box, tmp_path / box.name)
    query = start_prometheus(middle, tmp_path, lab.hosts)
    rounds = [tools.start("sonde-run", config, on=box) for config, box in zip(configs, lab.hosts)]
    outcomes = [one.wait() for one in rounds]
    assert {(one.status, one.stdout, one.stderr) for one in outcomes} == {(0, "", "")}

    lines = set()
    for folder in (config.parent for config in configs):
        written = (folder / "sonde.prom").read_text()
        assert written == latest(tools, folder / "sonde.db")
        lines |= set(written.splitlines())
        site = imported(tools, tmp_path, exported(tools, folder / "sonde.db"))
    assert set(latest(tools, site).splitlines()) == lines
    assert sorted((one["source"], one["target"]) for one in exported(tools, site)) == sorted(
        4 * list(itertools.permutations(names, 2))
    )

    eventually(lambda: len(query("sonde_success") or []) == 24)
    dashboard = json.loads(DASHBOARD.read_text())
    variables = {}

    def fill(expression):
        return re.sub(r"\$(\w+)", lambda name: json.dumps(variables[name[1]])[1:-1], expression)

    for variable in dashboard["templating"]["list"]:
        variables[variable["name"]] = variable["query"]
        if variable["type"] == "query":
            match, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            path = f"/api/v1/label/{label}/values"
            values = fetch(middle, 9090, path, **{"match[]": fill(match)})["data"]
            assert set(values) == set(aliases) - {variables.get("source")}
            variables[variable["name"]] = values[-1]
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert {panel["type"] for panel in panels} == {"table", "timeseries"}
    for panel in panels:
        for target in panel["targets"]:
            result = query(fill(target["expr"]))
            assert result, target["expr"]
            for grid in (step["options"] for step in panel.get("transformations", [])):
                ends = (grid["rowField"], grid["columnField"])
                cells = [tuple(one["metric"][end] for end in ends) for one in result]
                assert sorted(cells) == sorted(itertools.permutations(aliases, 2))
    state = panels[0]["targets"][0]["expr"]
    assert {one["value"][1] for one in query(fill(state))} == {"0"}
    variables["stale"] = "0"
    assert {one["value"][1] for one in query(fill(state))} == {"1"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("[mesh]\n[host far]\n", [], ":1: no [host] has this box's name, near,"),
        ("[mesh]\n[host nowhere]\n", [], "there is no address for nowhere"),
        ("[mesh]\n[host near4]\n[host near6]\n", [], ":3: both [host near4] and [host near6]"),
        ("[mesh]\n[host far]\n", ["--as=fra"], "no [host fra]"),
        ("[host far]\n", ["--as=far"], "--as needs a [mesh]"),
        ("[mesh]\nhosts = far\n[host far]\n", [], ":2: [mesh] takes no keys"),
        ("[host far]\n[prometheus]\n", [], ":2: [prometheus] needs a line"),
        (f"[host far]\n{TEXTFILE}every = 1h\n", [], ":4: there is no key 'every'"),
    ],
)
def test_a_mistake_is_named(tools, make_lab, tmp_path, text, options, cause):
    config = configure(tmp_path, text + TCP)
    outcome = tools.run("sonde-run", *options, config, on=make_lab().near)
    assert outcome.status == 2
    assert cause in outcome.stderr
    assert list(tmp_path.iterdir()) == [config]


def test_each_box_has_its_own_part_of_a_bulk_tests_period(tools, tmp_path):
    hosts = "".join(f"[host {name}]\ntarget = 127.0.0.1\n" for name in "abc")
    config = configure(tmp_path, f"[mesh]\n{hosts}[probe tcp]\nevery=1h\n[probe rtt]\nevery=1h\n")
    for name, start in zip("abc", ["", " from 1200 s", " from 2400 s"]):
        lines = tools.run("sonde-run", "--check", "--as", name, config).stdout.splitlines()
        assert [line.partition(":")[0] for line in lines] == [
            f"this box is {name}",
            *(
                f"{other} {work}"
                for other in "abc".replace(name, "")
                for work in (f"tcp, every 3600 s{start}", "rtt, every 3600 s")
            ),
        ]


@pytest.mark.parametrize(("box", "said"), [("a", ""), ("b", "a x: ok\n")])
def test_a_box_is_due_again_when_its_own_period_begins(tools, tmp_path, box, said):
    """Periods of a century begin in 1970 for the first of two boxes, and in 2019 for the other."""
    hosts = "[host a]\ntarget = 127.0.0.1\n[host b]\ntarget = 127.0.0.2\n"
    config = configure(tmp_path, f"[mesh]\n{hosts}[command x]\n{RARELY}\nrun = true {{host}}\n")
    assert tools.run("sonde-run", "--as", box, config).status == 0
    with contextlib.closing(sqlite3.connect(tmp_path / "sonde.db")) as archive, archive:
        in_2001 = "UPDATE state SET value = 1000000000000000000 WHERE name LIKE 'ran x %'"
        assert archive.execute(in_2001).rowcount == 1
    assert [tools.run("sonde-run", "-V", "--as", box, config).stdout for _ in "12"] == [said, ""]


def test_boxes_that_start_together_are_never_at_one_host(tools, tmp_path):
    hosts = "".join(f"[host 127.0.0.{n}]\n" for n in range(1, 5))
    text = f"[mesh]\n{hosts}[command x]\n{RARELY}\nrun = sh -c 'echo {{host}} >>order'\n"
    orders = []
    for n in range(1, 5):
        config = configure(tmp_path / str(n), text)
        assert tools.run("sonde-run", f"--as=127.0.0.{n}", config).status == 0
        orders.append((config.parent / "order").read_text().split())
    assert [len(set(step)) for step in zip(*orders)] == [4, 4, 4]


def test_what_hangs_gives_up_its_turn(tools, tmp_path, target):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        text = f"""
            [host mute]\ntarget = 127.0.0.1:{mute.getsockname()[1]}\nprobes = iperf hang
            [host good]\ntarget = {target}\nprobes = copy tcp
            [probe iperf]\n{RARELY}\nprobe = tcp\niperf3\nsilence = 100s
            [command hang]\n{RARELY}\nrun = sh -c 'sleep 1000; echo {{host}}'
            [command copy]\n{RARELY}\nrun = true {{host}}
            {TCP}
        """
        running = tools.start("sonde-run", "-V", configure(tmp_path, text))
        lines = {running.process.stdout.readline() for _ in range(2)}
        assert lines == {"good tcp: ok\n", "good copy: ok\n"}
        running.process.terminate()
        running.wait()


def test_a_slow_transfer_keeps_its_turn(tools, tmp_path, target):
    copy = f"sh -c '{tools.bin_dir}/sonde-tcp --time=3 --rate=10M {target}; true'"
    config = configure(tmp_path, f"[command copy]\n{RARELY}\nrun = {copy}\n")
    assert tools.run("sonde-run", config).status == 0
    (one,) = exported(tools, tmp_path / "sonde.db")
    assert one["elapsed_s"] >= 3
    assert not one.get("findings")


def test_a_command_that_failed_goes_last(tools, tmp_path):
    text = "".join(
        f"[command {name}]\n{RARELY}\nrun = sh -c 'echo {name} >>order; {name}'\n"
        for name in ("false", "true")
    )
    for _ in range(2):
        assert tools.run("sonde-run", "--all", configure(tmp_path, text)).status == 0
    assert (tmp_path / "order").read_text().split() == ["false", "true", "true", "false"]


def test_a_quiet_command_that_succeeds_keeps_its_turn_from_then_on(tools, tmp_path):
    text = f"""
        [command quiet]\n{RARELY}\nrun = sh -c 'mkfifo pipe && cat pipe || sleep 3'
        [command other]\n{RARELY}\nrun = sh -c 'test -e told || echo | tee told >pipe'
    """
    for _ in range(2):
        assert tools.run("sonde-run", "--all", configure(tmp_path, text)).status == 0
    records = exported(tools, tmp_path / "sonde.db")
    assert [
        [finding["code"] for finding in one.get("findings", [])]
        for one in records
        if one["options"]["program"] == "quiet"
    ] == [["overlapped"], []]


def test_the_file_has_the_latest_of_each_series_and_its_alarm(tools, tmp_path):
    def history(target, *after):
        rates = [9e7] * 100 + list(after)
        return [transfer(START + n * HOUR, bps, target=target) for n, bps in enumerate(rates)]

    end = START + 200 * HOUR
    records = [
        *history("slow", *[8e6] * 30),
        *history("healed", *[8e6] * 30, *[9e7] * 30),
        transfer(START, target="down"),
        failure(end, target="down"),
        transfer(START, 8e6, target="moved", family="ipv6"),
        transfer(end, 16e6, target="moved"),
    ]
    archive = imported(tools, tmp_path, records)
    assert tools.run("sonde-run", configure(tmp_path, "[alarms]\n" + TEXTFILE)).status == 0
    text = (tmp_path / "sonde.prom").read_text()
    assert text == latest(tools, archive)
    tools.local.check([need("promtool"), "check", "metrics"], text)
    rates = samples(text, "sonde_tcp_throughput_bytes_per_second", "target_alias")
    assert rates == {("slow",): 1e6, ("healed",): 9e7 / 8, ("moved",): 2e6}
    alarms = samples(text, "sonde_alarm", "target")
    assert alarms == {("slow",): 1, ("healed",): 0, ("down",): 0, ("moved",): 0}
    assert samples(text, "sonde_alarm_info", "target", "value") == {("slow", "throughput_bps"): 1}
    assert samples(text, "sonde_success", "target")["down",] == 0
    assert samples(text, "sonde_last_run_timestamp_seconds", "target")["down",] == end
    chosen = latest(tools, archive, "--target=slow")
    assert samples(chosen, "sonde_success", "target") == {("slow",): 1}
    refused = tools.run("sonde-history", "export", "--format=prometheus", "--until=1d", archive)
    assert (refused.status, refused.stdout) == (2, "")


def test_the_file_is_replaced_whole_and_forgets_old_series(tools, tmp_path):
    now = int(time.time())
    imported(tools, tmp_path, [transfer(now - 9 * DAY, target="old"), transfer(now, target="new")])
    tools.run("sonde-run", configure(tmp_path, TEXTFILE))
    with (tmp_path / "sonde.prom").open() as reader:
        tools.run("sonde-run", configure(tmp_path, TEXTFILE + "forget = 7d\n"))
        assert set(samples(reader.read(), "sonde_success", "target")) == {("old",), ("new",)}
    text = (tmp_path / "sonde.prom").read_text()
    assert set(samples(text, "sonde_success", "target")) == {("new",)}


@pytest.mark.parametrize(
    ("file", "cause"), [("sonde.db", "leaves it as it is"), ("absent/x.prom", "No such file")]
)
def test_a_file_that_cannot_be_had_costs_no_record(tools, tmp_path, file, cause):
    config = configure(tmp_path, f"[command x]\n{RARELY}\nrun = true\n[prometheus]\nfile = {file}")
    trial, outcome = tools.run("sonde-run", "--test", config), tools.run("sonde-run", config)
    assert (trial.status, outcome.status) == (1, 1)
    assert cause in trial.stdout
    assert cause in outcome.stderr
    assert len(exported(tools, tmp_path / "sonde.db")) == 1
