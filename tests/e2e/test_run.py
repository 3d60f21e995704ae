"""sonde-run: its configuration, its rounds, and the whole way to an alarm in the report."""

import json
import socket
import time
from datetime import datetime
from pathlib import Path

import pytest

from records import START, exported, failure, imported, transfer

RARELY = "every = 36500d"
RTT = "[probe rtt]\nevery = 5min\n"
PINGS = "packets = 3\ngap = 10ms"


def configure(folder, text):
    (folder / "sonde.ini").write_text(text)
    return folder / "sonde.ini"


def span(record):
    start = datetime.fromisoformat(record["time"].replace("Z", "+00:00")).timestamp()
    return start, start + record["elapsed_s"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[host far]\n[probe rtt]\nevery = 5\n", 3, "with its unit"),
        ("[host far]\n[probe rtt]\n", 2, "how often"),
        ("[host far]\n[probe ping]\nevery = 1h\n", 2, "no probe 'ping'"),
        (f"[host far]\n{RTT}streems = 4\n", 4, "no key 'streems'"),
        (f"[host far]\nport = 99999\n{RTT}", 2, "port"),
        (f"[host far]\nport = 1\nport = 2\n{RTT}", 3, "in line 2"),
        (f"[host far]\n[host FAR]\n{RTT}", 2, "line 1"),
        (f"[host far]\nprobes = rtt, abw\n{RTT}", 2, "no [probe abw]"),
        (f"[host far]\n{RTT}hosts = fra\n", 4, "no [host fra]"),
        (f"[host far]\nkey-file = absent\n{RTT}", 2, "absent"),
        (f"[host far]\nipv4\nipv6 = yes\n{RTT}", 4, "contradict"),
        (f"[host far]\nremote-path = bin/sonded\n{RTT}", 3, "need --ssh"),
        ("[host far]\n[probe tcp]\nevery = 1h\niperf3\nkey-file = k\n", 5, "for a sonded"),
        ("[host far]\n[probe tcp]\nevery = 1h\niperf2\nssh = far\n", 5, "for a sonded"),
        (f"[host far\n{RTT}", 1, "]"),
        ("[host -v]\n[command x]\nevery = 1h\nrun = ping {host}\n", 1, "starts with a dash"),
        (f"[host [-v]:1]\n{RTT}", 1, "starts with a dash"),
        (f"[host far]\n{RTT}[command RTT]\n", 4, "line 2 has that name"),
        (f"[hosts far]\n{RTT}", 1, "no section"),
        (RTT, 1, "no [host"),
        ("[command x]\nevery = 1h\nrun = sh -c 'true\n", 3, "quote"),
        ("[prune]\nkeep = 6m\n", 1, "m is minutes"),
        ("[report]\nredact = maybe\n", 2, "yes or no"),
        ("[alarms]\nrule = guess\n", 2, "rule"),
        ("[alarms]\nall = yes\n", 2, "no key 'all'"),
        ("[alarms]\ncommand =\n", 2, "needs a value"),
    ],
)
def test_check_names_the_line(tools, tmp_path, text, line, cause):
    outcome = tools.run("sonde-run", "--check", configure(tmp_path, text))
    assert outcome.status == 2
    assert f"sonde.ini:{line}: " in outcome.stderr
    assert cause in outcome.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sonde.ini"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_people_type_it(tools, tmp_path, encoding):
    text = """
        ; defaults, then the probe, then the host
        [Defaults]
        Timeout: 1min
        reverse = YES
        [ host far ]   # Geneva
        label = "room=2 #3"
        reverse = no
        [probe big]
        probe = tcp
        every\t=\t2h
        max_wait = 5s
        timeout = 2min
    """
    (tmp_path / "c").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert tools.run("sonde-run", "--check", tmp_path / "c").stdout == (
        "far big, every 7200 s: sonde-tcp --format=jsonl --max-wait=5s --timeout=2min"
        " '--label=room=2 #3' --target=far\n"
    )


@pytest.mark.parametrize(
    ("word", "ipv6"),
    [
        ("{host}", "::1"),
        ("me@{host}:/dev/null", "me@[::1]:/dev/null"),
        ("[{host}]:/dev/null", "[::1]:/dev/null"),
        ("http://{host}/{host}", "http://[::1]/::1"),
        ("http://[{host}]/", "http://[::1]/"),
    ],
)
def test_an_ipv6_host_gets_brackets_where_it_needs_them(tools, tmp_path, word, ipv6):
    text = f"[host ::1]\n[host 127.0.0.1]\n[command x]\n{RARELY}\nrun = echo {word}\n"
    lines = tools.run("sonde-run", "--check", configure(tmp_path, text)).stdout.splitlines()
    assert [line.split()[-1] for line in lines] == [ipv6, word.replace("{host}", "127.0.0.1")]


def test_a_host_and_a_probe_meet_once_if_neither_list_leaves_the_other_out(tools, tmp_path):
    text = f"""[probe mtu]\n{RARELY}\nhosts = c, B, a, a
        [host a]\n[host b]\nprobes = trace RTT rtt mtu\n[host c]\nprobes = rtt
        [command once]\n{RARELY}\nrun = true
        {RTT}[probe trace]\n{RARELY}\nhosts = a"""
    lines = tools.run("sonde-run", "--check", configure(tmp_path, text)).stdout.splitlines()
    expected = ["a mtu", "a rtt", "a trace", "b mtu", "b rtt", "c rtt", "once"]
    assert [line.split(",")[0] for line in lines] == expected


def test_inherited_keys_go_only_where_they_mean_something(tools, tmp_path):
    assert tools.run("sonde-keygen", "-o", tmp_path / "k").status == 0
    text = f"""
        [defaults]
        key-file = k
        remote-path = bin/sonded
        [host served]
        [host login]
        ssh = login
        [probe tcp]
        {RARELY}
        [probe udp]
        {RARELY}
        iperf3 = yes
    """
    lines = tools.run("sonde-run", "--check", configure(tmp_path, text)).stdout.splitlines()
    options = ("--key-file", "--remote-path", "--ssh")
    assert {line.split(",")[0]: [one for one in options if one in line] for line in lines} == {
        "served tcp": ["--key-file"],
        "served udp": [],
        "login tcp": ["--key-file", "--remote-path", "--ssh"],
        "login udp": [],
    }


def test_a_round_names_this_machines_troubles(tools, tmp_path):
    config = configure(tmp_path, f"[host 127.0.0.1:{tools.serve().port}]\nkey-file = absent\n{RTT}")
    outcome = tools.run("sonde-run", config)
    assert outcome.status == 0 and "rtt: input: " in outcome.stdout and "absent" in outcome.stdout


def test_the_first_releases_config_still_means_the_same(tools):
    """Never change the file: it stands for the configurations that users have."""
    config = Path(__file__).parent.parent / "fixtures/config-format-1.ini"
    outcome = tools.run("sonde-run", "--check", config)
    assert (outcome.status, outcome.stderr) == (0, "")
    work = dict(line.split(": ", 1) for line in outcome.stdout.splitlines())
    wanted = {
        "far.example.org rtt, every 300 s": "--label=box=measurer --timeout=5min --label=site=east",
        "far.example.org trace, every 600 s": "--numeric",
        "far.example.org abw, every 600 s": "--bidir",
        "far.example.org tcp4, every 7200 s": "sonde-tcp",
        "far.example.org stock, every 86400 s": "--iperf3 --rate=50M",
        "far.example.org scp, every 86400 s": "-- scp -q 'big file' far.example.org:/dev/null",
        "lab rtt, every 300 s": "--target=[2001:db8::2]:5300",
        "lab tcp4, every 7200 s": "--streams=4 --window=8M",
        "login.example.net tcp4, every 7200 s": "--ssh=me@login.example.net --remote-path=~/bin/",
        "uptime, every 3600 s": "-- uptime",
        "alarms, every 300 s": "--rule=plateau -- paths.db ./page-me --team 'net ops'",
        "prune, every 604800 s": "--before=34560000s",
        "report, every 3600 s": "--redact --since=90d --alias=far.example.org=Geneva",
    }
    assert work.keys() == wanted.keys()
    assert [name for name, words in wanted.items() if words not in work[name]] == []


def test_each_probes_failures_join_its_successes(tools, tmp_path):
    """In a series of their own, they would raise an alarm that never clears."""
    server = tools.serve()
    probes = {
        "rtt": PINGS,
        "abw": "pairs = 6",
        "tcp": "bytes = 100K",
        "udp": "time = 0.1",
        "mtu": "",
    }
    text = "".join(f"[probe {name}]\n{RARELY}\n{keys}\n" for name, keys in probes.items())
    config = configure(tmp_path, f"[host 127.0.0.1:{server.port}]\nbidir = yes\n{text}")
    assert tools.run("sonde-run", "-V", config).stdout.count(": ok\n") == len(probes)
    listing = ["sonde-history", "list", tmp_path / "sonde.db"]
    series = tools.run(*listing).stdout.count("\n")
    server.stop()
    outcome = tools.run("sonde-run", "-V", "--all", config)
    assert outcome.stdout.count(": connection-refused: ") == len(probes)
    # Without a key, sonde-run writes the record of the failure itself.
    configure(tmp_path, f"[defaults]\nkey-file = absent\n{config.read_text()}")
    assert ": ok" not in tools.run("sonde-run", "-V", "--all", config).stdout
    assert len(exported(tools, tmp_path / "sonde.db")) == 3 * len(probes)
    assert tools.run(*listing).stdout.count("\n") == series


def test_an_alarm_goes_to_its_command_once_that_works(tools, tmp_path):
    imported(
        tools, tmp_path, [(transfer if n < 9 else failure)(START + 300 * n) for n in range(15)]
    )
    config = configure(tmp_path, "[alarms]\ncommand = sh -c 'cat >> pager/told'\n")
    outcome = tools.run("sonde-run", config)
    assert (outcome.status, "[alarms] failed" in outcome.stderr) == (1, True)
    (tmp_path / "pager").mkdir()
    assert [tools.run("sonde-run", "--all", config).status for _ in range(2)] == [0, 0]
    assert json.loads((tmp_path / "pager/told").read_text())["metric"] == "reachability"


def test_overlapping_invocations_do_the_work_once_and_in_turn(tools, tmp_path):
    hosts = "".join(f"[host 127.0.0.1:{tools.serve().port}]\nlabel = n={n}\n" for n in range(2))
    probes = f"""
        [probe tcp]\n{RARELY}\ntime = 0.2\nrate = 10M
        [probe rtt]\n{RARELY}\n{PINGS}
        [command nap]\n{RARELY}\nrun = sh -c 'test {{host}} = 127.0.0.1 && sleep 0.1'
    """
    config = configure(tmp_path, hosts + probes)
    rounds = [tools.start("sonde-run", config) for _ in range(3)]
    outcomes = [*(one.wait() for one in rounds), tools.run("sonde-run", config)]
    assert {(one.status, one.stdout, one.stderr) for one in outcomes} == {(0, "", "")}
    records = exported(tools, tmp_path / "sonde.db")
    assert sorted((one["probe"], one["labels"]["n"], one["status"]) for one in records) == [
        (probe, n, "ok") for probe in ("exec", "rtt", "tcp") for n in "01"
    ]
    for bulk in (one for one in records if one["probe"] != "rtt"):
        for other in (one for one in records if one is not bulk):
            assert min(span(bulk)[1], span(other)[1]) < max(span(bulk)[0], span(other)[0]) + 0.002


def test_work_is_due_again_in_the_next_period(tools, tmp_path):
    config = configure(tmp_path, "[command t]\nevery = 1s\nrun = true\n")
    for pause in (1.1, 0):
        assert tools.run("sonde-run", "-V", config).stdout == "t: ok\n"
        time.sleep(pause)


def test_a_silent_host_delays_no_other_and_is_stored_after_all(tools, tmp_path, target):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        text = f"""
            [host mute]\ntarget = 127.0.0.1:{mute.getsockname()[1]}\nsilence = 100s\nlabel = n=mute
            [host {target}]
            [probe tcp]\n{RARELY}\nbytes = 100K
        """
        running = tools.start("sonde-run", "-V", configure(tmp_path, text))
        assert running.process.stdout.readline() == f"{target} tcp: ok\n"
    assert running.wait().status == 0
    assert len(exported(tools, tmp_path / "sonde.db")) == 2
    failed = [one for one in exported(tools, tmp_path / "sonde.db") if one["status"] == "error"]
    assert [one["labels"] for one in failed] == [{"n": "mute"}]


def test_a_signal_ends_the_round_and_leaves_its_work_due(tools, tmp_path):
    run = "run = sh -c 'test -e begun || { touch begun; sleep 60; }'"
    config = configure(tmp_path, f"[command t]\n{RARELY}\n{run}\n")
    running = tools.start("sonde-run", config)
    while not (tmp_path / "begun").exists() and running.process.poll() is None:
        time.sleep(0.01)
    running.process.terminate()
    assert running.wait().status == -15
    assert tools.run("sonde-run", "-V", config).stdout == "t: ok\n"


def test_a_trial_names_each_obstacle(tools, make_lab, tmp_path):
    lab = make_lab()
    tools.run("sonde-keygen", "-o", tmp_path / "key")
    tools.serve("--key-file", tmp_path / "key", on=lab.far)
    text = f"""
        archive = absent/sonde.db
        [host far]\nkey-file = key
        [host far4]
        [host far:9]
        [host nowhere]
        [probe tcp]\n{RARELY}\nbytes = 100K
    """
    outcome = tools.run("sonde-run", "--test", configure(tmp_path, text), on=lab.near)
    found = dict(line.split(": ")[:2] for line in outcome.stdout.splitlines())
    assert (outcome.status, "absent/sonde.db" in found.pop("archive")) == (1, True)
    assert found == {
        "far tcp": "ok",
        "far4 tcp": "key",
        "far:9 tcp": "connection-refused",
        "nowhere tcp": "unknown-host",
    }


def test_a_slower_route_yields_one_alarm_that_names_the_hop(tools, make_lab, tmp_path):
    lab = make_lab("rtt=40ms", routers=2)
    for host in (*lab.routers, lab.far):
        host.sysctl({"net.ipv4.icmp_ratelimit": "0"})  # the rounds come faster than one a second
    tools.serve(on=lab.far)
    text = f"""
        [host far4]\nalias = Geneva
        [probe rtt]\n{RARELY}\n{PINGS}
        [probe trace]\n{RARELY}\nnumeric = yes
        [alarms]\nformat = jsonl
    """
    config = configure(tmp_path, text)

    def alarms_of(rounds):
        outcomes = [tools.run("sonde-run", "--all", config, on=lab.near) for _ in range(rounds)]
        assert {(one.status, one.stderr) for one in outcomes} == {(0, "")}
        return [json.loads(line) for one in outcomes for line in one.stdout.splitlines()]

    assert alarms_of(12) == []
    # A second link between the routers, which the second answers from.
    first, second = lab.routers
    first.ip(
        f"link add detour type veth peer name detour netns {second.namespace.pid}",
        "address add 198.51.100.1/30 dev detour",
        "link set detour up",
    )
    second.ip(
        "address add 198.51.100.2/30 dev detour",
        "link set detour up",
        f"route add {lab.near.ipv4} via 198.51.100.1",
    )
    first.ip(f"route add {lab.far.ipv4} via 198.51.100.2")
    lab.path.set_path("rtt=100ms")
    [alarm] = alarms_of(10)
    assert "-> Geneva, ping: round trip rose" in alarm["message"]
    assert second.ipv4 in alarm["message"]
    assert "198.51.100.2" in alarm["message"]

    configure(tmp_path, text + "[report]\nfolder = site\n")
    assert alarms_of(1) == []
    index = (tmp_path / "site/index.html").read_text()
    assert "1 with an alarm" in index
    assert "Geneva" in index
    [page] = [path.read_text() for path in tmp_path.glob("site/path-*.html")]
    assert page.count("and lasting") == 1
    assert f"hop 2 from {second.ipv4} to 198.51.100.2" in page
    assert "<mark>198.51.100.2</mark>" in page
    plots = [path.read_text() for path in tmp_path.glob("site/*-time.svg")]
    assert any(">alarm<" in plot and ">route change<" in plot for plot in plots)
