"""sonde-exec: timing commands, ending them, and reading their JSON."""

import contextlib
import json
import os
import pty
import signal
from pathlib import Path

import pytest

from peers import eventually, is_alive, need

DATA = Path(__file__).with_name("data")
# A shell and its child, both deaf to SIGTERM. It writes the child's id to the file "$0".
STUBBORN = ("sh", "-c", 'trap "" TERM; sleep 100 & echo $! >"$0"; wait')


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


@pytest.fixture
def parse(tools, tmp_path):
    def run(content, *options):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        return tools.probe("exec", *options, "--input", tmp_path / "in")

    return run


def test_a_copy_yields_throughput_and_cpu(tools, tmp_path):
    (tmp_path / "from/deep").mkdir(parents=True)
    (tmp_path / "from/a").write_bytes(bytes(1000))
    (tmp_path / "from/deep/b").write_bytes(bytes(24))
    command = ("cp", "-R", tmp_path / "from", tmp_path / "to")
    record = tools.measure("exec", "-R", "-c", "far", "--file", tmp_path / "to", "--", *command)
    assert record["reverse"]["bytes"] == 1024
    assert record["reverse"]["throughput_bps"] == pytest.approx(8192 / record["elapsed_s"], abs=1)
    assert record["command"]["exit_status"] == 0
    assert record["command"]["cpu_ratio"] >= 0
    assert (record["target"], record["options"]["program"]) == ("far", "cp")
    moved = tools.measure("exec", "--file", tmp_path / "to/a", "rm", tmp_path / "to/a")
    assert moved["forward"]["bytes"] == 1000


def test_the_words_reach_the_command_untouched_and_stay_out_of_the_record(tools):
    outcome = tools.probe("exec", "printf", "%s|", "$HOME; x", "--help")
    assert outcome.stderr == "$HOME; x|--help|"
    assert "HOME" not in outcome.stdout
    assert "forward" not in outcome.record
    quiet = tools.run("sonde-exec", "--quiet", "sh", "-c", "echo a; echo b >&2")
    assert (quiet.status, quiet.stdout, quiet.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["-n1M", "sh", "-c", "echo 1 >&2; echo no room >&2; exit 7"], 5, "status 7: no room"),
        (["-n1M", "sh", "-c", "kill -PIPE $$"], 5, "signal 13"),
        (["/nonesuch"], 1, "cannot run /nonesuch"),
        (["--file", "/nonesuch", "true"], 1, "size of /nonesuch"),
        (["--file", "/dev/null", "true"], 5, "holds no data"),
        (["-n1M"], 2, "COMMAND"),
        (["-n1M", "--parse", "json", "true"], 2, "contradict"),
        (["--metric", "speed=a", "true"], 2, "no key 'speed'"),
        (["--metric", "bytes=a*x", "true"], 2, "KEY=PATH"),
        (["--parse", "json", "true"], 1, "is empty"),
        (["--parse", "json", "--input", "/"], 1, "cannot read /"),
    ],
)
def test_a_failure_is_named_and_has_no_figures(tools, arguments, status, words):
    outcome = tools.probe("exec", *arguments)
    assert (outcome.status, outcome.record["status"]) == (status, "error")
    assert words in outcome.record["error"]["message"]


def test_the_timeout_kills_the_whole_group(tools, tmp_path):
    outcome = tools.probe("exec", "-n1M", "--timeout", 1, *STUBBORN, tmp_path / "pid")
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "timeout")
    eventually(lambda: not is_alive(pid_in(tmp_path / "pid")), 10)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_group_does_not_outlive_the_tool(tools, tmp_path, number):
    job = tools.start_probe("exec", *STUBBORN, tmp_path / "pid")
    pid = pid_in(tmp_path / "pid")
    job.process.send_signal(number)
    assert job.wait().status == -number
    eventually(lambda: not is_alive(pid), 10)


def test_the_command_can_prompt_and_be_interrupted_on_a_terminal(tools, bin_dir):
    ours, theirs = pty.openpty()
    script = 'read -r word </dev/tty; echo "got $word"; exec sleep 100'
    command = ["setsid", "--ctty", bin_dir / "sonde-exec", "-J", "sh", "-c", script]
    job = tools.local.start(command, stdin=theirs, start_new_session=False)
    with contextlib.closing(os.fdopen(ours, "wb", 0)) as keyboard:
        os.close(theirs)
        keyboard.write(b"yes\n")
        assert job.stderr.readline() == "got yes\n"
        keyboard.write(b"\x03")
        assert job.wait(timeout=30) == -signal.SIGINT
    assert json.load(job.stdout)["error"]["code"] == "cancelled"


def test_metrics_come_from_the_commands_json(tools):
    output = 'warning: slow\n[INFO] done\n{"runs": [{"speed": "1250.5"}], "ms": 40, "loss": 2}'
    picks = ("throughput_bps=runs.0.speed*8", "rtt.min_s=ms*1e-3", "reverse.loss_ratio=.loss*0.01")
    record = tools.measure("exec", *(f"--metric={pick}" for pick in picks), "echo", output)
    assert record["forward"] == {"throughput_bps": 10004}
    assert (record["rtt"], record["reverse"]) == ({"min_s": 0.04}, {"loss_ratio": 0.02})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "utf-16be", "latin1"])
def test_json_under_our_own_keys_is_read_however_it_was_saved(parse, encoding):
    text = '{"site": "Genève",\r\n"bytes": 5, "reverse": {"lost": 2}, "jitter_s": null}\r\n'
    options = ["--parse", "json"]
    if encoding in ("utf-16be", "latin1"):
        assert "--encoding" in parse(text.encode(encoding), *options).stderr
        options += ["--encoding", encoding]
    record = parse(text.encode(encoding), *options).record
    assert (record["forward"], record["reverse"]) == ({"bytes": 5}, {"lost": 2})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('note\n{"loss_ratio":\n0.1', "line 3"),
        ('{"loss_ratio": 5}', "percentage"),
        ('{"bytes": -1, "lost": 1}', "cannot be"),
        ('{"bytes": "1,5"}', "not a plain number: 1,5"),
        ('{"bytes": 1}\n{"bytes": 2}', "several"),
        ('{"bytes": 1, "bytes": 2}', "duplicate"),
        ('{"speed": 1}', "--metric"),
        ("100 Mbit/s", "no JSON"),
    ],
)
def test_doubtful_json_is_refused(parse, content, words):
    outcome = parse(content, "--parse", "json")
    assert (outcome.status, outcome.record["status"]) == (1, "error")
    assert words in outcome.stderr


def test_a_saved_iperf3_result_gives_the_receivers_figures_and_its_own_time(parse):
    text = (DATA / "iperf3-tcp.json").read_text()
    record = parse(text, "--parse", "iperf3").record
    assert record["forward"]["throughput_bps"] == 7157515358
    assert (record["time"], record["options"]["streams"]) == ("2026-12-25T11:12:23.000Z", 2)

    result = json.loads(text)
    events = [json.dumps({"event": name, "data": result[name]}) for name in ("start", "end")]
    assert parse("\n".join(events), "--parse", "iperf3").record["forward"] == record["forward"]
    assert "several results" in parse(text + text, "--parse", "iperf3").stderr
    in_milliseconds = text.replace("1798197143", "1798197143000")
    assert "timesecs" in parse(in_milliseconds, "--parse", "iperf3").stderr
    full_output = "\n".join([*events, text])
    assert parse(full_output, "--parse", "iperf3").record["forward"] == record["forward"]
    assert "cut off" in parse(events[0], "--parse", "iperf3").stderr


def test_an_iperf3_server_gives_what_it_received(parse):
    result = json.loads((DATA / "iperf3-tcp.json").read_text())
    start, end = result["start"], result["end"]
    start["accepted_connection"] = start.pop("connecting_to")
    start["connected"][0].update(local_host="192.0.2.2", remote_host="192.0.2.1")
    end["cpu_utilization_percent"].update(host_total=25, remote_total=0)
    record = parse(json.dumps(result), "--parse", "iperf3").record
    assert (record["source"], record["target"]) == ("192.0.2.1", "192.0.2.2")
    assert record["forward"]["throughput_bps"] == 7157515358
    assert record["forward"]["receiver"] == {"cpu_ratio": 0.25}
    assert "sender" not in record["forward"]
    start["test_start"]["reverse"] = 1
    end["sum_received"].update(bytes=0, bits_per_second=0)
    assert "give the client's" in parse(json.dumps(result), "--parse", "iperf3").stderr


def test_a_single_datagram_of_iperf3_has_no_rate(parse):
    result = json.loads((DATA / "iperf3-udp-bidir.json").read_text())
    result["end"]["sum_received"].update(packets=1, seconds=0.004, bits_per_second=71e6)
    record = parse(json.dumps(result), "--parse", "iperf3").record
    assert (record["error"]["code"], "forward" in record) == ("no-data", False)


def test_an_iperf3_test_too_short_to_count_has_no_rate_but_a_stall_has(parse):
    result = json.loads((DATA / "iperf3-tcp.json").read_text())
    result["end"]["sum_received"].update(bytes=0, bits_per_second=0, seconds=10)
    result["start"]["test_start"].update(bytes=0, blocks=0)
    assert parse(json.dumps(result), "--parse", "iperf3").record["forward"]["throughput_bps"] == 0
    result["start"]["test_start"]["bytes"] = 10240
    record = parse(json.dumps(result), "--parse", "iperf3").record
    assert (record["error"]["code"], record["options"]["bytes"]) == ("no-data", 10240)
    assert "forward" not in record


def test_iperf3_udp_in_both_directions(parse):
    result = json.loads((DATA / "iperf3-udp-bidir.json").read_text())
    result["end"]["sum_received_bidir_reverse"]["lost_packets"] = 1
    record = parse(json.dumps(result), "--parse", "iperf3").record
    assert (record["forward"]["throughput_bps"], record["forward"]["lost"]) == (9922180, 0)
    assert (record["reverse"]["received"], record["reverse"]["loss_ratio"]) == (3, 0.25)


def test_a_real_iperf3(tools, make_lab):
    need("iperf3")
    lab = make_lab()
    command = ("--parse", "iperf3", "iperf3", "-J", "-R", "-n", "1M", "-c", "far")
    refused = tools.probe("exec", *command, on=lab.near)
    assert (refused.status, refused.record["status"]) == (5, "error")
    assert "unable to" in refused.record["error"]["message"]

    server = lab.far.start(["iperf3", "-s", "--forceflush"])
    assert any("listening" in line for line in server.stdout)
    record = tools.measure("exec", *command, on=lab.near)
    assert record["reverse"]["bytes"] >= 1 << 20
    assert (record["source"], record["target"]) == ("near", "far")
