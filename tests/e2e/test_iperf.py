"""Sonde with iperf3 and iperf 2 at the other end: behaviour and counts, never a rate or a time."""

import contextlib
import json
import re
import shutil
import signal
import socket
import struct
import threading
import time

import pytest

from mock_peers import Peer

MB = 1 << 20
DIRECTIONS = pytest.mark.parametrize(
    ("flags", "ways"),
    [([], {"forward"}), (["-R"], {"reverse"}), (["--bidir"], {"forward", "reverse"})],
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def read_until(process, text):
    """The next line of its output that has this text."""
    for line in process.stdout:
        if text in line:
            return line
    raise AssertionError(f"it ended without saying {text!r}: {process.stderr.read()}")


def await_log(server, text, count=1):
    deadline = time.monotonic() + 20
    while server.log.count(text) < count:
        assert time.monotonic() < deadline, server.log
        time.sleep(0.01)


class Stock:
    """A stock iperf3 server, on loopback or on a lab host."""

    def __init__(self, machine, *options, loopback=True):
        self.port = free_port() if loopback else 5201
        self.target = f"127.0.0.1:{self.port}"
        where = ["-B", "127.0.0.1", "-p", self.port] if loopback else []
        self.process = machine.start(["iperf3", "-s", "--forceflush", *where, *options])
        read_until(self.process, "Server listening")


class Client:
    """The control connection of an iperf3 client, to be driven step by step."""

    def __init__(self, port, cookie=b"a"):
        self.port = port
        self.cookie = cookie * 36 + b"\0"
        self.control = self.connect()

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        connection.sendall(self.cookie)
        return connection

    def read(self, length=1):
        data = b""
        while len(data) < length and (more := self.control.recv(length - len(data))):
            data += more
        return data

    def send(self, message):
        text = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.control.sendall(struct.pack(">I", len(text)) + text)

    def ask(self, parameters):
        assert self.read() == b"\x09"
        self.send(parameters)
        return self

    def error(self):
        state, number, _ = struct.unpack(">bII", self.read(9))
        assert state == -2
        return number


@pytest.fixture
def stock(tools):
    if not shutil.which("iperf3"):
        pytest.skip("iperf3 is not installed")
    return Stock(tools.local)


@pytest.fixture
def serve(tools):
    """Starts a sonded on loopback, whose `iperf3_port` is a free one."""

    def start(*options):
        server = tools.serve("--iperf3-port", 0, *options)
        server.iperf3_port = int(re.search(r"iperf3 on port (\d+)", server.log)[1])
        server.target = f"127.0.0.1:{server.iperf3_port}"
        return server

    return start


def start_client(tools, server, *options):
    return tools.local.start(
        ["iperf3", "-c", "127.0.0.1", "-p", server.iperf3_port, "-J", *options]
    )


def report_of(process):
    return json.loads(process.communicate(timeout=60)[0])


# ---- Sonde's clients


@DIRECTIONS
def test_tcp_with_a_stock_server(tools, stock, flags, ways):
    record = tools.measure("tcp", "--iperf3", "-n", "12M", "-P", 3, *flags, stock.target)
    assert {"forward", "reverse"} & set(record) == ways
    assert record["options"]["iperf3"] is True
    assert "target_version" not in record
    assert record["rtt"].keys() == {"min_s"}
    for way in ways:
        figures = record[way]
        assert len(figures["streams"]) == 3
        assert figures["retransmits"] == sum(each["retransmits"] for each in figures["streams"])
        assert figures["intervals"]
        assert "loaded_loss_ratio" not in figures
    if "forward" in ways:
        assert record["forward"]["bytes"] == 12 * MB
        assert "receiver" not in record["forward"]
    if "reverse" in ways:
        assert record["reverse"]["bytes"] >= 12 * MB
        assert not {"sender", "cwnd_bytes"} & set(record["reverse"])


@needs("iperf3")
@DIRECTIONS
def test_a_quick_test_stops_a_stock_server_in_good_order(tools, make_lab, flags, ways):
    lab = make_lab("rate=20M rtt=10ms queue=20ms")
    server = Stock(lab.far, "--one-off", loopback=False)
    record = tools.measure("tcp", "--iperf3", "-C", "reno", *flags, "far", on=lab.near)
    for way in ways:
        assert 0 < record[way]["bytes"] <= lab.path.counters(way).delivered_bytes
        assert {"settled", "loaded_rtt_s"} <= set(record[way])
        assert record[way]["congestion"] == "reno"
    assert server.process.communicate(timeout=20)[1] == ""


def test_one_test_follows_another_at_once(tools, stock):
    for _ in range(5):
        tools.measure("tcp", "--iperf3", "-n", "64K", "-w", "64K", "-M", 1000, stock.target)


def test_a_stack_that_the_server_lacks_is_no_silent_default(tools, stock):
    outcome = tools.probe("tcp", "--iperf3", "-n", "1M", "-R", "-C", "nonesuch", stock.target)
    assert outcome.status != 0
    assert "nonesuch" in outcome.record["error"]["message"]


def test_a_busy_server_is_retried_and_then_given_up(tools, stock):
    holder = Client(stock.port).ask({"tcp": True, "time": 30})
    assert holder.read() == b"\x0a"
    stream = holder.connect()
    assert holder.read(2) == b"\x01\x02"
    patient = tools.start_probe("tcp", "--iperf3", "-n", "1M", stock.target)
    outcome = tools.probe("tcp", "--iperf3", "--max-wait", "0.5", stock.target)
    assert (outcome.status, outcome.record["error"]["code"]) == (4, "busy")
    assert outcome.record["queued_s"] > 0
    holder.control.close()
    stream.close()
    assert patient.wait().record["forward"]["bytes"] == MB


@needs("iperf3")
def test_a_stock_servers_refusal_is_explained(tools):
    server = Stock(tools.local, "--server-bitrate-limit", "1M")
    outcome = tools.probe("tcp", "--iperf3", "-t", 1, "-b", "10M", server.target)
    assert outcome.status != 0
    assert "throughput_bps" not in outcome.record.get("forward", {})


@pytest.mark.parametrize("flags", [[], ["-R"]])
def test_a_server_that_dies_leaves_a_partial_result(tools, stock, flags):
    probe = tools.start_probe("tcp", "--iperf3", "-t", 30, "-b", "10M", *flags, stock.target)
    read_until(stock.process, "0.00-1.")
    stock.process.kill()
    outcome = probe.wait()
    assert (outcome.status, outcome.record["status"]) == (5, "partial")
    assert outcome.record["error"]["code"] == "closed"


def test_an_interrupted_client_frees_the_server(tools, stock):
    probe = tools.start_probe("tcp", "--iperf3", "-t", 30, "-b", "10M", stock.target)
    read_until(stock.process, "connected to")
    probe.process.send_signal(signal.SIGINT)
    assert probe.wait().record["error"]["code"] == "cancelled"
    tools.measure("tcp", "--iperf3", "-n", "1M", "--max-wait", 10, stock.target)


def test_a_quick_test_asks_for_no_more_than_the_server_allows(tools, serve):
    server = serve("--max-time", 2)
    record = tools.measure("tcp", "--iperf3", "-b", "10M", server.target)
    assert record["forward"]["bytes"] > 0
    for flags in (["-t", 3], ["--patience", 3]):
        outcome = tools.probe("tcp", "--iperf3", *flags, server.target)
        assert (outcome.status, outcome.record["error"]["code"]) == (4, "limit")


def serve_one_way(listener, datagrams):
    """As iperf3 did before 3.7: it starts on the forward streams, and turns the others away."""
    with listener.accept()[0] as connection, contextlib.ExitStack() as streams:
        control = Peer(connection)
        control.read(37)
        control.write(b"\x09")
        parameters = json.loads(control.read_frame())
        control.write(b"\x0a")
        for _ in range(parameters["parallel"]):
            if "udp" in parameters:
                datagrams.sendto(b"6789", datagrams.recvfrom(4)[1])
            else:
                streams.enter_context(listener.accept()[0])
        control.write(b"\x01\x02")
        for _ in range(0 if "udp" in parameters else parameters["parallel"]):
            with listener.accept()[0] as extra:
                Peer(extra).read(37)
                extra.sendall(b"\xff")
        control.read(1)


@pytest.mark.parametrize("probe", ["tcp", "udp"])
@pytest.mark.parametrize("streams", [1, 2])
def test_bidir_names_a_server_that_is_too_old(tools, probe, streams):
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        datagrams.bind(listener.getsockname())
        listener.settimeout(20)
        datagrams.settimeout(20)
        thread = threading.Thread(target=serve_one_way, args=(listener, datagrams))
        thread.start()
        target = f"127.0.0.1:{listener.getsockname()[1]}"
        outcome = tools.probe(probe, "--iperf3", "--bidir", "-P", streams, target)
        thread.join()
    assert (outcome.status, outcome.record["error"]["code"]) == (4, "version")
    assert "3.7" in outcome.stderr


def test_other_ports_are_told_apart(tools, target):
    refused = tools.probe("tcp", "--iperf3", f"127.0.0.1:{free_port()}")
    assert (refused.status, refused.record["error"]["code"]) == (3, "connection-refused")
    foreign = tools.probe("tcp", "--iperf3", target)
    assert foreign.status == 3
    assert "not a working iperf3 server" in foreign.record["error"]["message"]


@pytest.mark.parametrize(
    "flags", [["--iperf3", "--iperf2"], ["--iperf2", "-R"], ["--iperf2", "-A", "0,0"]]
)
def test_what_a_foreign_server_cannot_do_is_a_usage_error(tools, target, flags):
    assert tools.probe("tcp", *flags, target).status == 2


@needs("iperf")
def test_an_iperf2_server_counts_the_same_bytes(tools):
    port = free_port()
    server = tools.local.start(["iperf", "-s", "-B", "127.0.0.1", "-p", port, "-f", "B"])
    read_until(server, "window size")
    record = tools.measure("tcp", "--iperf2", "-n", "4M", f"127.0.0.1:{port}")
    assert record["forward"]["bytes"] == 4 * MB
    assert "receiver" not in record["forward"]
    counted = int(re.search(r"(\d+) Bytes ", read_until(server, " sec "))[1])
    assert 4 * MB <= counted <= 4 * MB + 4  # its word of flags
    record = tools.measure("tcp", "--iperf2", "-t", 0.2, "-P", 3, "-b", "10M", f"127.0.0.1:{port}")
    assert [stream["bytes"] > 0 for stream in record["forward"]["streams"]] == [True] * 3


# ---- sonded


@DIRECTIONS
def test_sondes_two_ends_agree_in_iperf3s_protocol(tools, serve, flags, ways):
    server = serve()
    record = tools.measure("tcp", "--iperf3", "-n", "16M", "-P", 128, *flags, server.target)
    for way in ways:
        assert [stream["bytes"] for stream in record[way]["streams"]] == [MB // 8] * 128
    await_log(server, "iperf3 tcp done")


@needs("iperf3")
def test_stock_clients_wait_their_turn_and_all_finish(tools, serve):
    server = serve()
    variants = [
        ["-n", "8M"],
        ["-n", "8M", "-R", "-P", 4],
        ["-k", 10, "-l", "8K", "-R", "-N", "-M", 1000, "-w", "64K", "-S", 32, "-C", "reno"],
        ["-t", 1, "-O", 1, "-b", "20M", "--bidir", "-P", 2],
    ]
    clients = [start_client(tools, server, *flags) for flags in variants]
    reports = [report_of(client) for client in clients]
    assert [report.get("error") for report in reports] == [None] * 4, server.log
    forward, reverse, tuned, both = (report["end"] for report in reports)
    assert 0 < forward["sum_received"]["bytes"] <= forward["sum_sent"]["bytes"]
    assert reverse["sum_received"]["bytes"] == reverse["sum_sent"]["bytes"] == 8 * MB
    assert 0 < tuned["sum_received"]["bytes"] <= tuned["sum_sent"]["bytes"] <= 80 << 10
    assert tuned["sender_tcp_congestion"] == "reno"
    assert both["sum_received"]["bytes"] > 0 < both["sum_received_bidir_reverse"]["bytes"]
    await_log(server, "iperf3 tcp done", 4)


@needs("iperf3")
@pytest.mark.parametrize(
    ("limit", "flags", "shown"),
    [
        (["--max-time", 5], ["-t", 4, "-O", 2], "duration"),
        (["--max-streams", 2], ["-P", 3], "streams"),
        (["--allow", "192.0.2.0/24"], [], "authorization"),
    ],
)
def test_stock_clients_meet_the_same_limits(tools, serve, limit, flags, shown):
    server = serve(*limit)
    assert shown in report_of(start_client(tools, server, *flags))["error"]
    await_log(server, limit[0])


def test_a_slow_stream_comes_in_whole_blocks(serve):
    """An even stream at this rate would take two minutes over its first block."""
    request = {"tcp": True, "reverse": True, "bandwidth": 8000, "time": 30}
    client = Client(serve().iperf3_port).ask(request)
    assert client.read() == b"\x0a"
    with client.connect() as stream:
        assert len(Peer(stream).read(128 << 10)) == 128 << 10
        client.control.sendall(b"\x04")
        assert stream.recv(1) == b""


def test_both_protocols_share_the_queue(tools, serve):
    server = serve("--max-queue", 1)
    holder = Client(server.iperf3_port).ask({"tcp": True})
    assert holder.read() == b"\x0a"
    for arguments in (["--iperf3", server.target], [f"127.0.0.1:{server.port}"]):
        outcome = tools.probe("tcp", "--max-wait", 0.1, *arguments)
        assert (outcome.status, outcome.record["error"]["code"]) == (4, "busy")
    waiting = [Client(server.iperf3_port, name).ask({"tcp": True}) for name in (b"b", b"c")]
    await_log(server, "iperf3 refused: its queue is full")
    holder.control.close()
    assert sorted(client.read() for client in waiting) == [b"\x0a", b"\xff"]


def test_an_iperf3_test_marks_others_as_overlapped(tools, serve):
    server = serve("--concurrent", 2)
    holder = Client(server.iperf3_port).ask({"tcp": True})
    assert holder.read() == b"\x0a"
    record = tools.measure("tcp", "-n", "1M", f"127.0.0.1:{server.port}")
    assert "overlapped" in [finding["code"] for finding in record["findings"]]


@pytest.mark.parametrize(
    ("parameters", "number"),
    [(b"[1]", 114), (b"{", 114), ({"parallel": 129}, 114), ({"time": "1"}, 114), ({"sctp": 1}, 13)],
)
def test_bad_parameters_are_refused_and_the_server_goes_on(tools, serve, parameters, number):
    server = serve()
    assert Client(server.iperf3_port).ask(parameters).error() == number
    tools.measure("tcp", "--iperf3", "-n", "1K", server.target)


def test_a_key_needs_an_address_list_beside_it(tools, serve, tmp_path):
    key = tmp_path / "key"
    key.write_text(tools.run("sonde-keygen").stdout)
    key.chmod(0o600)
    where = ["--bind", "127.0.0.1", "--port", 0, "--iperf3-port", 0]
    outcome = tools.run("sonded", *where, "--key-file", key)
    assert outcome.status == 2
    assert "--allow" in outcome.stderr
    server = serve("--key-file", key, "--allow", "127.0.0.1")
    tools.measure("tcp", "--iperf3", "-n", "1K", server.target)
    assert tools.probe("tcp", "--iperf3", "--key-file", key, server.target).status == 2


# ---- UDP


UNSEEN_AT_THE_FAR_END = {"host_dropped", "duplicated", "reordered", "delay_max_s", "intervals"}


@DIRECTIONS
@pytest.mark.parametrize("peer", ["stock", "sonded"])
def test_udp_counts_add_up(request, tools, serve, peer, flags, ways):
    server = request.getfixturevalue("stock") if peer == "stock" else serve()
    options = ["-n", 40_000, "-l", 500, "-P", 2, "-b", "1M", *flags]
    record = tools.measure("udp", "--iperf3", *options, server.target)
    assert {"forward", "reverse"} & set(record) == ways
    if "forward" in ways:
        figures = record["forward"]
        assert figures["sent"] == figures["received"] + figures["lost"] == 80
        assert figures["bytes"] == 500 * figures["received"] > 0
        assert not UNSEEN_AT_THE_FAR_END & set(figures)
    if "reverse" in ways:
        figures = record["reverse"]
        assert figures["sent"] == figures["received"] >= 80
        assert set(figures) >= UNSEEN_AT_THE_FAR_END


@needs("iperf3")
@pytest.mark.parametrize(("flags", "hook"), [([], "far"), (["-R"], "near")])
def test_udp_loss_with_a_stock_server_is_what_a_filter_dropped(tools, make_lab, flags, hook):
    lab = make_lab()
    Stock(lab.far, loopback=False)
    getattr(lab, hook).drop("udp length 108 numgen inc mod 10 == 9")
    options = ["-t", 0.5, "-l", 100, "-b", "160k", *flags]
    record = tools.measure("udp", "--iperf3", *options, "far4", on=lab.near)
    figures = record["reverse" if flags else "forward"]
    assert figures["lost"] == figures["sent"] // 10 > 0


@needs("iperf3")
def test_udp_behind_a_deep_queue_never_reads_above_the_link(tools, make_lab):
    """A busy machine can only lower the figure."""
    lab = make_lab("rate=2M rtt=5ms queue=1s")
    Stock(lab.far, loopback=False)
    record = tools.measure("udp", "--iperf3", "-t", 1, "-b", "4M", "far4", on=lab.near)
    assert 0 < record["forward"]["throughput_bps"] < 2.1e6


@needs("iperf3")
@pytest.mark.parametrize("peer", ["stock", "sonded"])
def test_udp_behind_a_short_queue_never_reads_above_the_link(tools, make_lab, peer):
    """Unseen, the queue would add 9%."""
    lab = make_lab("rate=10M rtt=5ms queue=45ms")
    if peer == "stock":
        Stock(lab.far, loopback=False)
    else:
        tools.serve("--iperf3", on=lab.far)
    record = tools.measure("udp", "--iperf3", "-t", 0.5, "-b", "20M", "far4", on=lab.near)
    assert 0 < record["forward"]["throughput_bps"] < 10e6


@needs("iperf3")
def test_a_udp_sender_tells_a_lossy_path_from_a_dead_one(tools, make_lab):
    lab = make_lab("rate=10M rtt=2ms")
    server = Stock(lab.far, loopback=False)
    options = ("--iperf3", "-t", 60, "-b", "100k", "--silence", 3, "far4")
    probe = tools.start_probe("udp", *options, on=lab.near)
    read_until(server.process, "0.00-1.")
    lab.far.drop("tcp dport 5201 numgen inc mod 10 != 9")
    read_until(server.process, "5.0")
    assert probe.process.poll() is None
    lab.path.cut()
    outcome = probe.wait()
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "silence")


@needs("iperf3")
def test_a_lost_hello_is_survived_and_blocked_udp_is_named(tools, make_lab):
    lab = make_lab()
    Stock(lab.far, loopback=False)
    lab.far.drop("udp length 12 numgen inc mod 1000 == 0")
    record = tools.measure("udp", "--iperf3", "-n", "10K", "far", on=lab.near)
    assert record["forward"]["length_bytes"] == 1452
    lab.far.drop("udp dport 5201")
    outcome = tools.probe("udp", "--iperf3", "far", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "udp-blocked")


@needs("iperf3")
def test_stock_udp_clients_are_served_at_once(tools, serve):
    server = serve("--concurrent", 4)
    variants = [
        ["-l", 16, "-b", "16k", "-P", 3],
        ["-l", 1000, "-b", "400k", "-R", "--udp-counters-64bit"],
        ["-l", 500, "-b", "200k", "--bidir", "-P", 2],
        ["-l", 200, "-b", "80k", "-O", 1],
    ]
    clients = [start_client(tools, server, "-u", "-t", 1, *flags) for flags in variants]
    reports = [report_of(client) for client in clients]
    assert [report.get("error") for report in reports] == [None] * 4, server.log
    for report in reports:
        assert report["end"]["sum_received"]["bytes"] > 0
        assert report["end"]["sum_received"]["lost_packets"] == 0
    small = reports[0]["end"]
    assert small["sum_received"]["bytes"] == small["sum_sent"]["bytes"]
    await_log(server, "iperf3 udp done", 4)


@pytest.mark.parametrize("rate", [{"bandwidth": 600_000, "parallel": 2}, {}])
def test_udp_above_the_rate_limit_is_refused(serve, rate):
    server = serve("--max-rate", "1M")
    assert Client(server.iperf3_port).ask({"udp": True, "len": 100, **rate}).error() == 27


def test_udp_goes_only_to_the_control_connections_address(serve):
    server = serve()
    request = {"udp": True, "reverse": True, "len": 100, "bandwidth": 80_000, "time": 1}
    client = Client(server.iperf3_port).ask(request)
    assert client.read() == b"\x0a"
    with socket.socket(type=socket.SOCK_DGRAM) as other, socket.socket(type=other.type) as own:
        other.bind(("127.0.0.2", 0))
        for each in (other, own):
            each.sendto(b"9876", ("127.0.0.1", server.iperf3_port))
        own.settimeout(20)
        assert own.recv(200) == b"6789"
        assert len(own.recv(200)) == 100
        with pytest.raises(BlockingIOError):
            other.recv(200, socket.MSG_DONTWAIT)


# ---- sonde-check


@needs("iperf3")
@pytest.mark.parametrize("echoes", [True, False])
def test_check_measures_what_it_can_with_a_stock_server(tools, make_lab, echoes):
    lab = make_lab("rate=20M rtt=4ms queue=10ms")
    lab.near.sysctl({"net.ipv4.ping_group_range": "0 0"})
    if not echoes:
        lab.far.drop("icmp type echo-request")
    Stock(lab.far, loopback=False)
    outcome = tools.probe("check", "--iperf3", "-C", "reno", "far4", on=lab.near)
    record = outcome.record
    ran = [(part["probe"], part["status"]) for part in record["parts"] if "purpose" not in part]
    assert ran[-3:] == [("abw", "skipped"), ("tcp", "ok"), ("tcp", "ok")]
    assert ran[0] == ("rtt", "ok" if echoes else "skipped")
    assert outcome.status == 0
    assert record["rtt"]["min_s"] > 0 < record["reverse"]["bytes"]
    assert "capacity_bps" not in record["forward"]
    assert record["forward"]["congestion"] == record["reverse"]["congestion"] == "reno"
