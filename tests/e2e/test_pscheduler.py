"""The installed pScheduler plugins, called as pScheduler calls them, across the lab."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

ALLOW_PING = {"net.ipv4.ping_group_range": "0 0"}
TOO_BIG = "fragmentation-needed-and-df-set"
TOOL, TEST = "tool/sonde", "test/abw"
# What pScheduler lets a throughput result and its rows hold.
RESULT_KEYS = {"schema", "succeeded", "diags", "intervals", "summary", "mss"}
RESULT_KEYS |= {"tcp-window-size", "requested-tcp-window-size"}
ROW_KEYS = {"start", "end", "omitted", "stream-id", "sent", "lost", "jitter", "rtt", "retransmits"}
ROW_KEYS |= {"throughput-bits", "throughput-bytes", "receiver-throughput-bits", "tcp-window-size"}


def seconds(duration):
    return float(re.fullmatch(r"PT(\d+(\.\d+)?)S", duration)[1])


class Scheduler:
    """Reaches the plugins through links, as an installation does."""

    def __init__(self, prefix, classes, local):
        self.classes, self.local = classes, local
        for plugin in (TOOL, TEST):
            (classes / plugin).parent.mkdir()
            (classes / plugin).symlink_to(prefix / "share/sonde/pscheduler" / plugin)

    def attempt(self, plugin, method, request, *arguments, on=None):
        command = [self.classes / plugin / method, *arguments]
        return (on or self.local).run(command, stdin=json.dumps(request))

    def call(self, plugin, method, request=None, on=None):
        done = self.attempt(plugin, method, request, on=on)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def run(self, kind, spec, *hosts, far_delay=0):
        test = {"type": kind, "spec": spec}
        assert kind in self.call(TOOL, "enumerate")["tests"]
        for host in hosts:
            assert self.call(TOOL, "can-run", test, host) == {"can-run": True}
        duration = self.call(TOOL, "duration", test, hosts[0])["duration"]
        self.data = [
            self.call(TOOL, "participant-data", {"participant": number, "test": test}, host)
            for number, host in enumerate(hosts)
        ]
        start = datetime.now(timezone(timedelta(hours=-5))) + timedelta(seconds=0.5)
        children = []
        for number, host in enumerate(hosts):
            own_start = start + timedelta(seconds=number * far_delay)
            request = {"schema": 1, "task-uuid": "0", "test": test, "participant": number}
            request["schedule"] = {"start": own_start.isoformat(), "duration": duration}
            request["participant-data"] = self.data
            children.append(host.start([self.classes / TOOL / "run"], stdin=subprocess.PIPE))
            with children[-1].stdin as stdin:
                json.dump(request, stdin)
        results = [json.loads(child.stdout.read() or child.stderr.read()) for child in children]
        assert [child.wait() for child in children] == [0] * len(hosts)
        assert datetime.now(timezone.utc) >= start
        return self.call(TOOL, "merged-results", {"test": test, "results": results}, hosts[0])


@pytest.fixture
def scheduler(prefix, tmp_path, tools):
    return Scheduler(prefix, tmp_path, tools.local)


def check_throughput(result):
    assert result["succeeded"], result
    assert {"diags", "intervals", "summary"} <= set(result) <= RESULT_KEYS
    for part in (*result["intervals"], result["summary"]):
        assert part["streams"] and all("stream-id" in row for row in part["streams"])
        for row in (*part["streams"], part["summary"]):
            assert {"start", "end", "throughput-bits"} <= set(row) <= ROW_KEYS
    return result["summary"]["summary"]


def test_throughput_with_a_far_participant_that_starts_late(scheduler, make_lab, tools):
    lab = make_lab("rate=20M rtt=10ms")
    tools.serve(on=lab.far)
    spec = {"source": "near", "dest": "far", "ip-version": 6, "duration": "PT1S", "omit": "PT0.5S"}
    spec |= {"interval": "PT0.5S", "parallel": 2, "congestion": "reno", "window-size": 100000}
    result = scheduler.run("throughput", spec, lab.near, lab.far, far_delay=1)
    total = check_throughput(result)
    assert total["start"] == 0.5 and total["throughput-bits"] > 0 and total["rtt"] >= 10000
    streams = [stream["throughput-bits"] for stream in result["summary"]["streams"]]
    assert len(streams) == 2 and sum(streams) == pytest.approx(total["throughput-bits"], rel=0.01)
    assert result["intervals"][-1]["summary"]["omitted"] is False
    assert "--bind=2001:db8:1::1" in result["diags"]
    assert "participant 1: sonded" in result["diags"]
    assert scheduler.data[1]["key"] not in json.dumps(result)
    assert f":{scheduler.data[1]['port']} " not in lab.far.check(["ss", "-ltun"])


def test_single_ended_udp_in_reverse_counts_the_loss(scheduler, make_lab, tools):
    lab = make_lab()
    tools.serve("--port", 6000, on=lab.far)
    lab.near.drop("udp length 1008 numgen inc mod 10 == 5")
    spec = {"schema": 2, "dest": "far4", "single-ended": True, "single-ended-port": 6000}
    spec |= {"udp": True, "reverse": True, "bandwidth": 800000, "buffer-length": 1000}
    result = scheduler.run("throughput", {**spec, "duration": "PT1S"}, lab.near)
    total = check_throughput(result)
    assert 0 < total["lost"] < total["sent"] and total["jitter"] >= 0
    assert total["throughput-bytes"] == 1000 * (total["sent"] - total["lost"])


def test_loopback_starts_its_own_server(scheduler, make_lab):
    spec = {"schema": 5, "dest": "127.0.0.1", "loopback": True, "duration": "PT0.3S"}
    result = scheduler.run("throughput", {**spec, "bandwidth": 10**7}, make_lab().near)
    assert check_throughput(result)["throughput-bytes"] > 0


def test_the_other_options_reach_the_probe(scheduler, make_lab, tools):
    lab = make_lab()
    tools.serve(on=lab.far)
    cpu = min(os.sched_getaffinity(0))
    spec = {"schema": 3, "dest": "far4", "single-ended": True, "duration": "PT0.3S", "mss": 1000}
    spec |= {"reverse": True, "bandwidth": 10**7, "link-rtt": "PT0.1S", "local-address": "near"}
    spec |= {"no-delay": True, "zero-copy": False, "ip-tos": 32, "buffer-length": 8192}
    spec |= {"client-cpu-affinity": cpu, "server-cpu-affinity": cpu}
    result = scheduler.run("throughput", spec, lab.near)
    assert check_throughput(result)["throughput-bytes"] > 0 and result["mss"] <= 1000
    flags = {"--no-delay", "--copy", "--tos=32", "--length=8192", f"--affinity={cpu},{cpu}"}
    assert flags | {"--reverse", "--bind=192.0.2.1"} <= set(result["diags"].split())


def test_a_far_port_that_is_taken_is_named(scheduler, make_lab, tools):
    lab = make_lab()
    tools.serve("--port", 5211, on=lab.far)
    result = scheduler.run("throughput", {"dest": "far"}, lab.near, lab.far)
    assert result["succeeded"] is False
    assert re.search(r"participant 0: .*key.*\nparticipant 1: .*5211", result["error"])


@pytest.mark.parametrize("dest", ["far4", "far6"])
def test_rtt_has_a_row_for_each_packet(scheduler, make_lab, dest):
    lab = make_lab("rtt=10ms", routers=1)
    lab.near.sysctl(ALLOW_PING)
    third = "type echo-request numgen inc mod 4 == 2"
    lab.far.drop(f"icmp {third}", f"icmpv6 {third}")
    result = scheduler.run("rtt", {"dest": dest, "count": 4, "interval": "PT0.02S"}, lab.near)
    rows = result["roundtrips"]
    assert [row["seq"] for row in rows] == [1, 2, 3, 4] and rows.pop(2) == {"seq": 3}
    address = lab.far.ipv4 if dest == "far4" else lab.far.ipv6
    assert {(row["ip"], row["ttl"], row["length"]) for row in rows} == {(address, 63, 24)}
    assert rows[0]["hostname"].startswith("far")
    assert (result["sent"], result["received"], result["loss"]) == (4, 3, 0.25)
    assert min(seconds(row["rtt"]) for row in rows) == seconds(result["min"]) >= 0.010


def test_total_loss_is_a_result_but_an_unknown_name_is_not(scheduler, make_lab):
    lab = make_lab()
    lab.near.sysctl(ALLOW_PING)
    lab.far.drop("icmp type echo-request")
    spec = {"dest": "far4", "count": 2, "interval": "PT0.02S", "timeout": "PT0.1S"}
    result = scheduler.run("rtt", spec, lab.near)
    assert (result["succeeded"], result["loss"], len(result["roundtrips"])) == (True, 1, 2)
    result = scheduler.run("rtt", {"dest": "nowhere.invalid"}, lab.near)
    assert result["succeeded"] is False and "nowhere.invalid" in result["error"]


@pytest.mark.parametrize("probe_type", ["udp", "icmp", "tcp"])
def test_trace_keeps_the_place_of_a_silent_hop(scheduler, make_lab, probe_type):
    lab = make_lab(routers=2)
    lab.near.sysctl(ALLOW_PING)
    lab.routers[0].drop("icmp type time-exceeded", hook="output")
    spec = {"dest": "far4", "probe-type": probe_type, "hostnames": False}
    (path,) = scheduler.run("trace", spec, lab.near)["paths"]
    assert [hop.get("ip") for hop in path] == [None, lab.routers[1].ipv4, lab.far.ipv4]
    assert set(path[2]) == {"ip", "rtt"} and seconds(path[2]["rtt"]) > 0


@pytest.mark.parametrize(("length", "fits"), [(1400, True), (1401, False)])
def test_a_traces_length_counts_the_headers(scheduler, make_lab, length, fits):
    lab = make_lab(routers=1)
    lab.set_link_mtu(1, 1400)
    spec = {"dest": "far", "ip-version": 4, "length": length, "fragment": False, "hops": 4}
    last = scheduler.run("trace", spec, lab.near)["paths"][0][-1]
    expected = (lab.far.ipv4, None) if fits else (lab.routers[0].ipv4, TOO_BIG)
    assert (last["ip"], last.get("error")) == expected


def test_mtu(scheduler, make_lab):
    lab = make_lab(routers=1)
    lab.set_link_mtu(1, 1400)
    result = scheduler.run("mtu", {"source": "near", "dest": "far4"}, lab.near)
    assert result == {"schema": 1, "succeeded": True, "mtu": 1400}


def test_available_bandwidth_from_the_command_line_to_the_screen(scheduler, make_lab):
    lab = make_lab("rate=20M rtt=10ms")
    words = ["--source", "near", "--dest", "far", "--reverse", "--budget", "500000"]
    spec = scheduler.call(TEST, "cli-to-spec", words)
    assert scheduler.call(TEST, "spec-is-valid", spec) == {"valid": True}
    assert scheduler.call(TEST, "spec-to-cli", spec) == words
    assert scheduler.call(TEST, "participants", spec) == {"participants": ["near", "far"]}
    assert re.search("reverse +yes", scheduler.attempt(TEST, "spec-format", spec).stdout)
    result = scheduler.run(scheduler.call(TEST, "enumerate")["name"], spec, lab.near, lab.far)
    assert result["capacity-bits"] >= result["available-bits"] >= 0, result
    assert 0 < result["bytes-sent"] <= 500000
    text = scheduler.attempt(TEST, "result-format", {"spec": spec, "result": result}).stdout
    assert f"{result['capacity-bits'] / 1e6:.2f} Mbit/s" in text


@pytest.mark.parametrize(
    ("kind", "spec", "reason"),
    [
        ("latency", {}, "no latency tests"),
        ("throughput", {"schema": 8}, "up to schema 7"),
        ("throughput", {"fq-rate": 1000000}, "fq-rate"),
        ("throughput", {"reverse-connections": True}, "reverse-connections"),
        ("throughput", {"udp": True, "congestion": "bbr"}, "sonde-udp cannot honour congestion"),
        ("throughput", {"parallel": 500}, "from 1 to 128"),
        ("throughput", {"server-cpu-affinity": 0}, "only with client-cpu-affinity"),
        ("throughput", {"single-ended-port": 6000}, "single-ended-port"),
        ("throughput", {"duration": "10"}, "ISO 8601"),
        ("throughput", {"an-option-of-tomorrow": 1}, "an-option-of-tomorrow"),
        ("rtt", {"protocol": "twamp"}, "twamp"),
        ("rtt", {"length": 1000}, "length"),
        ("rtt", {"count": 10, "deadline": "PT5S"}, "deadline"),
        ("rtt", {}, "ping_group_range"),
        ("trace", {"first-ttl": 3}, "first-ttl"),
        ("trace", {"as": True}, "as = true"),
        ("trace", {"length": 100}, "only with ip-version"),
        ("trace", {"probe-type": "tcp", "algorithm": "paris-traceroute"}, "algorithm"),
        ("mtu", {"port": 1060}, "port"),
        ("abw", {"pairs": "many"}, "pairs takes"),
    ],
)
def test_what_would_not_be_honoured_is_declined(scheduler, make_lab, kind, spec, reason):
    test = {"type": kind, "spec": {"dest": "far", **spec}}
    answer = scheduler.call(TOOL, "can-run", test, make_lab().near)
    assert answer["can-run"] is False and reason in "\n".join(answer["reasons"])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ([], "JSON object"),
        ({}, "dest is required"),
        ({"dest": "--help"}, "dest takes"),
        ({"dest": "far", "pairs": True}, "pairs takes"),
        ({"dest": "far", "ip-version": 5}, "4 or 6"),
        ({"dest": "far", "rate": 1}, "no option rate"),
    ],
)
def test_a_bad_abw_specification_is_explained(scheduler, spec, cause):
    answer = scheduler.call(TEST, "spec-is-valid", spec)
    assert answer["valid"] is False and cause in answer["error"]


def test_the_test_plugin_gives_help_escapes_html_and_knows_a_single_end(scheduler):
    helped = scheduler.attempt(TEST, "cli-to-spec", ["--help"])
    assert (helped.returncode, helped.stdout) == (1, "") and "--pairs N" in helped.stderr
    failed = {"result": {"succeeded": False, "error": "a < b"}}
    assert (
        "<td>a &lt; b</td>" in scheduler.attempt(TEST, "result-format", failed, "text/html").stdout
    )
    answer = scheduler.call(TEST, "participants", {"dest": "far", "single-ended": True})
    assert answer["participants"] == [None] and answer["null-reason"]


@pytest.mark.parametrize("method", ["can-run", "duration", "run", "merged-results"])
@pytest.mark.parametrize(("text", "cause"), [("", "not JSON"), ("{}", "lacks"), ("[]", "form")])
def test_bad_input_gets_one_line(scheduler, method, text, cause):
    done = scheduler.local.run([scheduler.classes / TOOL / method], stdin=text)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1


def test_a_copied_plugin_takes_the_tools_from_the_path(scheduler, prefix, tmp_path):
    copy = shutil.copytree(scheduler.classes / TOOL, tmp_path / "a/b/c/tool/sonde")
    test = json.dumps({"type": "mtu", "spec": {"dest": "far"}})

    def can_run(path):
        command = ["env", f"PATH={path}", sys.executable, "-S", copy / "can-run"]
        return json.loads(scheduler.local.check(command, test))

    assert can_run(prefix / "bin") == {"can-run": True}
    assert "sonde-mtu is neither installed" in can_run(tmp_path)["reasons"][0]
