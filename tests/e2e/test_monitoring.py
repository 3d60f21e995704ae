"""The formats and the files in contrib/, against the programs that take them.

The servers run on a lab host, from which no route leads out."""

import csv
import json
import random
import re
from pathlib import Path

import pytest

from peers import eventually, need
from prometheus import fetch, start_exporter, start_prometheus, start_server

ROOT = Path(__file__).resolve().parents[2]
SMALL = ("-n", "100K")
PROBES = sorted(
    main.stem.removeprefix("sonde-")
    for main in (ROOT / "tools").glob("*.c")
    if "probe_tool_main" in main.read_text()
)
# What keeps a probe short, if it has the option.
BRIEF = {"--bytes": "100K", "--packets": "5"}

PLUGIN = r"""
use Monitoring::Plugin::Performance; use JSON::PP;
print encode_json {map {
    $_->label => {value => $_->value, uom => $_->uom, state => $_->threshold->get_status($_->value)}
} Monitoring::Plugin::Performance->parse_perfstring($ARGV[0])};
"""


def awkward_labels():
    generator = random.Random(1)
    pieces = ["a", "n", " ", ",", "=", '"', "\\", "\\", "'", "|", "{", "#", "é", "東"]
    values = ["C:\\data", "end\\", "a b,c=d", *(generator.choices(pieces, k=6) for _ in range(40))]
    return {f"l{index}": "".join(value) for index, value in enumerate(values)}


LABELS = awkward_labels()
LABEL_OPTIONS = [f"--label={key}={value}" for key, value in LABELS.items()]
AWKWARD_HOST = 'a b,c="d"\\e'


def brief_options(tools, probe):
    listed = tools.run(f"sonde-{probe}", "--help").stdout
    return [f"{name}={value}" for name, value in BRIEF.items() if f"{name} " in listed]


@pytest.mark.parametrize("probe", [*PROBES, "exec"])
def test_every_probe_passes_promtool_and_fills_its_columns(tools, target, probe):
    need("promtool")
    options = [*brief_options(tools, probe), "true" if probe == "exec" else target]
    text = tools.run(f"sonde-{probe}", "--format=prometheus", *options).stdout
    assert re.search(rf'^sonde_success{{probe="{probe}".*}} 1$', text, re.MULTILINE)
    tools.local.check(["promtool", "check", "metrics"], text)
    samples = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(samples) == len(set(samples))

    header, row = csv.reader(
        tools.run(f"sonde-{probe}", "--format=csv", "--no").stdout.splitlines()
    )
    assert len(set(header)) == len(header) == len(row)


def test_prometheus_scrapes_the_files_through_node_exporter(tools, make_lab, tmp_path):
    need("prometheus", "prometheus-node-exporter")
    lab = make_lab()
    tools.serve(on=lab.far)
    jobs = {
        "good": ("sonde-tcp", *SMALL, *LABEL_OPTIONS, "--label=job=mine", "far"),
        "reverse": ("sonde-tcp", *SMALL, "-R", "far"),
        "four": ("sonde-tcp", "-4", "far:1"),
        "six": ("sonde-tcp", "-6", "far:1"),
        "exec": ("sonde-exec", *SMALL, "-c", AWKWARD_HOST, "true"),
    }
    for name, (tool, *options) in jobs.items():
        tools.run(
            tool, "--format=prometheus", "-o", tmp_path / f"{name}.prom", *options, on=lab.near
        )
    start_exporter(lab.near, tmp_path)
    rules = [str(ROOT / "contrib/sonde-alerts.yml")]
    query = start_prometheus(lab.near, tmp_path, [lab.near], rule_files=rules)
    success = eventually(lambda: query("sonde_success"))
    assert sorted(each["value"][1] for each in success) == ["0", "0", "1", "1", "1"]
    assert len(query("time() - sonde_last_run_timestamp_seconds < 600")) == len(jobs)
    assert query("node_textfile_scrape_error == 0")
    (moved,) = query('sonde_tcp_bytes{direction="forward"}')
    assert moved["value"][1] == "102400"
    assert moved["metric"].items() >= {**LABELS, "label_job": "mine", "job": "node"}.items()
    assert query("sonde_exec_bytes")[0]["metric"]["target"] == AWKWARD_HOST


def test_the_alert_rules_fire_when_they_should(tools):
    need("promtool")
    tools.local.check(["promtool", "check", "rules", ROOT / "contrib/sonde-alerts.yml"])
    tools.local.check(["promtool", "test", "rules", ROOT / "tests/e2e/data/alerts-test.yml"])


def test_influxdb_gives_back_what_was_written(tools, make_lab, tmp_path):
    need("influxd")
    lab = make_lab()
    tools.serve(on=lab.far)
    (tmp_path / "config").write_text(
        f'reporting-disabled = true\nreporting-enabled = false\n[meta]\ndir = "{tmp_path}/meta"\n'
        f'[data]\ndir = "{tmp_path}/data"\nwal-dir = "{tmp_path}/wal"\n'
        '[http]\nbind-address = "127.0.0.1:8086"\n[monitor]\nstore-enabled = false\n'
    )
    start_server(lab.near, "influxd", "-config", tmp_path / "config")
    options = ("--format=influx", "-o", tmp_path / "lines", *LABEL_OPTIONS, "--label=bytes=mine")
    tools.run("sonde-tcp", *options, *SMALL, "--bidir", "far", on=lab.near)
    tools.run("sonde-tcp", *options, "far:1", on=lab.near)
    tools.run("sonde-exec", *options, "-c", AWKWARD_HOST, "true")
    eventually(lambda: fetch(lab.near, 8086, "/query", "q=CREATE+DATABASE+sonde"))
    assert fetch(lab.near, 8086, "/write", (tmp_path / "lines").read_text(), db="sonde") == {}

    def points(measurement):
        answer = fetch(lab.near, 8086, "/query", db="sonde", q=f"SELECT * FROM {measurement}")
        (series,) = answer["results"][0]["series"]
        return [dict(zip(series["columns"], values)) for values in series["values"]]

    tcp = {point["direction"]: point for point in points("sonde_tcp")}
    assert [tcp[way]["bytes"] for way in ("forward", "reverse", None)] == [102400, 102400, None]
    assert (tcp[None]["success"], tcp[None]["error_code"]) == (0, "connection-refused")
    for point in tcp.values():
        assert {key: point.get(f"exact_{key}", point[key]) for key in LABELS} == LABELS
        assert (point["l0"], point["label_bytes"]) == ("C:\\data", "mine")
    assert points("sonde_exec")[0]["target"] == AWKWARD_HOST


@pytest.mark.parametrize(
    ("warning", "critical", "state"),
    [
        ("100K", "1:", 0),
        ("~:99K", "@0:1", 1),
        ("1M:", "50K:200K", 1),
        ("@100K:1G", "1M:", 2),
    ],
)
def test_monitoring_plugin_reaches_the_same_verdict(tools, target, warning, critical, state):
    if tools.local.run([need("perl"), "-MMonitoring::Plugin", "-e1"]).returncode:
        pytest.skip("needs Monitoring::Plugin, which scripts/test --all installs")
    thresholds = (f"--warning=bytes={warning}", f"--critical=bytes={critical},elapsed_s=1h")
    outcome = tools.run("sonde-tcp", *SMALL, "--format=nagios", *thresholds, target)
    assert outcome.status == state
    words, data = outcome.stdout.split("|")
    assert words.startswith(f"SONDE {('OK', 'WARNING', 'CRITICAL')[state]} - tcp to 127.0.0.1: ")
    parsed = json.loads(tools.local.check(["perl", "-e", PLUGIN, data.strip()]))
    assert len(parsed) == len(data.split())
    assert parsed["forward.bytes"] == {"value": 102400, "uom": "B", "state": state}


def test_a_plugin_tells_a_dead_path_from_its_own_mistake(tools, make_lab):
    lab = make_lab()
    for options, state, words in [
        ((), 2, "CRITICAL - tcp to far: "),
        (("--warning", "speed=1"), 3, "no number 'speed'"),
        (("--nonesuch",), 3, "UNKNOWN"),
    ]:
        outcome = tools.run("sonde-tcp", *options, "--format=nagios", "far", on=lab.near)
        assert (outcome.status, outcome.stderr) == (state, "")
        assert words in outcome.stdout
    assert tools.run("sonde-tcp", "--warning", "bytes=1", "far", on=lab.near).status == 2


def test_systemd_accepts_the_units(tools, prefix, tmp_path):
    need("systemd-analyze")
    for unit in (prefix / "share/sonde/contrib").glob("sonde*.[st]*"):
        # systemd looks only in the system's own folders.
        text = unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/")
        (tmp_path / unit.name.replace("@", "@far")).write_text(text)
    units = sorted(tmp_path.iterdir())
    assert len(units) == 3
    done = tools.local.run(["systemd-analyze", "verify", "--man=no", *units])
    assert done.returncode == 0, done.stderr
    assert "sonde" not in done.stderr


def test_the_cron_example_runs(tools, prefix, target, tmp_path):
    lines = (prefix / "share/sonde/contrib/sonde.cron").read_text().splitlines()
    commands = [line.split(None, 6)[6] for line in lines if re.match(r"[*\d]", line)]
    settings = [f"PATH={prefix}/bin", f"FAR={target}"]
    settings += [f"LOGS={tmp_path}", f"TEXTFILES={tmp_path}"]
    for command in commands:
        brief = " ".join(brief_options(tools, command.split()[0].removeprefix("sonde-")))
        done = tools.local.run(["env", *settings, "/bin/sh", "-c", f"{command} --splay 0 {brief}"])
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert sum(path.stat().st_size > 0 for path in tmp_path.iterdir()) == len(commands) == 3
    # The lock is in a folder that the example has the user make writable.
    assert (tmp_path / ".lock").exists()
