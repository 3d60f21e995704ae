"""What a client may take, whatever it announces, and what an unproven address gets back."""

import contextlib
import os
import re
import socket
import struct
import time

import pytest

from mock_peers import CHALLENGE, ECHO, HELLO, PREAMBLE, PROBE, MockClient, Peer, datagram, frame
from peers import eventually


def assert_refused(outcome, code, pattern):
    assert (outcome.status, outcome.record["error"]["code"]) == (4, code), outcome.stderr
    assert re.search(pattern, outcome.stderr), outcome.stderr


def port_for(server, flags):
    iperf3 = "--iperf3" in flags
    return int(re.search(r"iperf3 on port (\d+)", server.log)[1]) if iperf3 else server.port


@contextlib.contextmanager
def udp_socket(server, source="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind((source, 0))
        link.connect(("127.0.0.1", server.port))
        link.settimeout(20)
        yield link


# ---- Who counts as unauthenticated


def test_the_default_quotas_bind_only_unauthenticated_clients(tools, make_lab, tmp_path):
    lab = make_lab(routers=1)
    key = tmp_path / "key"
    key.write_text(tools.run("sonde-keygen").stdout)
    tools.serve(on=lab.far)
    tools.serve("-p", 6001, "--key-file", key, on=lab.far)
    tools.serve("-p", 6002, "--allow", lab.near.ipv4, on=lab.far)

    def quotas(host, *arguments):
        limits = tools.measure("host", "--rtt", "1ms", *arguments, on=host)["target_host"]["limits"]
        return limits.get("udp_bps"), limits.get("hourly_bytes")

    for far in ("far4", "far6"):
        assert quotas(lab.near, far) == (1e9, 100 << 30)
        assert quotas(lab.routers[0], far) == quotas(lab.far, far) == (None, None)
    assert quotas(lab.near, "far4:6001", "--key-file", key) == (None, None)
    assert quotas(lab.near, "far4:6002") == (None, None)
    assert_refused(tools.probe("udp", "-b", 0, "far", on=lab.near), "limit", "--max-rate of 1.00 G")
    assert_refused(tools.probe("tcp", "-n", "1T", "far", on=lab.near), "limit", "--max-bytes")
    assert tools.measure("udp", "-b", 0, "-n", "10K", "far", on=lab.routers[0])

    lab.far.ip("route flush proto boot", "route add default dev to-near")
    lab.routers[0].sysctl({"net.ipv4.conf.all.proxy_arp": 1})
    assert quotas(lab.near, "far4") == (1e9, 100 << 30), "a route without a gateway is no link"


def test_unauthenticated_clients_share_a_quota_within_a_64(tools, make_lab):
    lab = make_lab(routers=1)
    neighbour = "2001:db8:1::77"
    lab.near.ip(f"address add {neighbour}/64 dev to-far nodad")
    tools.serve("--max-bytes", "4M", on=lab.far)
    tools.measure("tcp", "-n", "3M", "-B", lab.near.ipv6, "far6", on=lab.near)
    outcome = tools.probe("tcp", "-n", "3M", "-B", neighbour, "far6", on=lab.near)
    assert_refused(outcome, "limit", "--max-bytes of 4.00 MB an hour; try again in (59|60) min")
    tools.measure("tcp", "-n", "3M", "far4", on=lab.near)


# ---- What is really moved


@pytest.mark.parametrize("flags", [[], ["-R"], ["--iperf3"], ["--iperf3", "-R"]])
def test_a_tcp_test_ends_at_the_quota(tools, flags):
    server = tools.serve("--max-bytes", "2M", "--iperf3-port", 0)
    target = f"127.0.0.1:{port_for(server, flags)}"
    outcome = tools.probe("tcp", "-t", 600, "-b", "200M", *flags, target)
    assert outcome.record["status"] == "partial"
    assert_refused(outcome, "limit", "" if "--iperf3" in flags else "--max-bytes.*try again in")
    eventually(lambda: re.search("tcp broke off .*--max-bytes.*try again", server.log))
    assert tools.probe("tcp", "-t", 1, *flags, target).status == 4
    assert_refused(tools.probe("rtt", f"127.0.0.1:{server.port}"), "limit", "--max-bytes")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("udp", ["-n", "600K", "-b", "50M"]),
        ("udp", ["-n", "600K", "-b", "50M", "-R"]),
        ("udp", ["-n", "600K", "-b", "50M", "-R", "--iperf3"]),
        ("udp", ["-n", "600K", "-b", "50M", "--iperf3"]),
        ("abw", ["--pairs", 40, "-l", 8000, "-R"]),
    ],
)
def test_udp_counts_against_the_quota(tools, name, flags):
    server = tools.serve("--max-bytes", "1M", "--iperf3-port", 0)
    tools.probe(name, *flags, f"127.0.0.1:{port_for(server, flags)}")
    eventually(lambda: f"{name} done" in server.log or f"{name} broke off" in server.log)
    outcome = tools.probe("tcp", "-n", "800K", f"127.0.0.1:{server.port}")
    assert_refused(outcome, "limit", "--max-bytes.*try again")


def send_until(link, condition):
    """Some 10 MB a second, for at most 20 s."""
    for _ in range(4000):
        with contextlib.suppress(ConnectionRefusedError):
            link.send(bytes(50_000))
        time.sleep(0.005)
        if condition():
            return
    raise AssertionError("the server took it all")


def test_udp_above_the_announced_rate_is_ended(tools):
    server = tools.serve("--max-rate", "100k")
    client = MockClient(server.port)
    token = client.start("udp", rate="100k", time="60", silence="60")
    with udp_socket(server) as side, udp_socket(server) as stream:
        for number, link in enumerate((side, stream)):
            link.send(datagram(HELLO, token, number))
            client.expect("udp-up")
        client.send("mtu", passes=1500, exact=True, interface=1500, believed=0)
        client.expect("udp-ready")
        send_until(stream, lambda: "broke off" in server.log)
    end = client.expect("end")
    assert end["code"] == "limit" and "faster than the server's --max-rate" in end["message"]


def test_udp_above_the_announced_rate_is_ended_for_iperf3_too(tools):
    server = tools.serve("--max-rate", "100k", "--iperf3-port", 0)
    server.port = port_for(server, ["--iperf3"])
    client = MockClient(server.port, greets=False)
    client.write(
        b"a" * 36 + b"\0" + frame(b'{"udp":true,"len":50000,"bandwidth":100000,"time":60}')
    )
    assert client.read(1) == b"\x09"
    assert client.read(1) == b"\x0a"
    with udp_socket(server) as stream:
        stream.send(b"9876")
        assert client.read(2) == b"\x01\x02"
        send_until(stream, lambda: "--max-rate" in server.log)
    assert struct.unpack(">bI", client.read(5)) == (-2, 27)


def test_chatter_on_the_control_connection_counts(tools):
    server = tools.serve("--max-bytes", "1M")
    client = MockClient(server.port)
    client.start()
    with contextlib.suppress(OSError):
        for _ in range(300):
            client.send("heartbeat", padding="x" * 10_000)
    eventually(lambda: re.search("rtt broke off .*--max-bytes", server.log))


# ---- Connections and messages


@pytest.mark.parametrize(
    ("limit", "code", "serves_others"),
    [("--max-connections", "limit", True), ("--max-tests", "busy", False)],
)
def test_tests_at_once_are_limited(tools, limit, code, serves_others):
    server = tools.serve(limit, 2)
    clients = [MockClient(server.port) for _ in range(2)]
    for client in clients:
        client.start(packets="100", gap="1", silence="120")
    arguments = ("--packets", 1, f"127.0.0.1:{server.port}")
    assert_refused(tools.probe("rtt", *arguments), code, rf"{limit} 2\); try again in \d\d s")
    assert (tools.probe("rtt", "-B", "127.0.0.2", *arguments).status == 0) == serves_others
    clients[0].close()
    eventually(lambda: "broke off" in server.log)
    tools.measure("rtt", *arguments)


def test_a_full_queue_says_when_the_running_test_ends(tools):
    server = tools.serve("--max-queue", 0)
    client = MockClient(server.port)
    client.start("tcp", time="600", silence="120")
    outcome = tools.probe("tcp", f"127.0.0.1:{server.port}")
    assert_refused(outcome, "queue-full", r"--max-queue 0\); try again in (5\d\d|600) s")


def test_a_slow_handshake_is_refused_by_name(tools):
    server = tools.serve("--max-handshake", "0.3")
    silent, slow = (MockClient(server.port, greets=False) for _ in range(2))
    slow.write(PREAMBLE)
    slow.read(16)
    assert "--max-handshake" in slow.expect("refused")["message"]
    assert silent.read(1) == b""


def test_a_long_message_is_refused_by_name(sonded):
    client = MockClient(sonded.port)
    client.write(struct.pack(">I", 4097))
    assert "message size of 4096" in client.expect("refused")["message"]
    client = MockClient(sonded.port)
    client.start()
    client.send("heartbeat", padding="x" * 16_000)
    assert "code" not in client.finish()
    client.write(struct.pack(">I", 16385))
    assert "message size of 16384" in client.expect("refused")["message"]


def test_a_client_that_asks_without_reading_is_dropped(sonded):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        connection.connect(("127.0.0.1", sonded.port))
        client = Peer(connection)
        client.greet(False)
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                client.write((client.encode("request", probe="host") + client.encode("end")) * 5)
                time.sleep(0.01)


def test_silent_connections_make_way_and_a_running_test_does_not(tools, sonded, target):
    running = MockClient(sonded.port)
    running.start(silence="120")
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", sonded.port)
        silent = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(520)]
        assert silent[0].recv(1) == b""
        tools.measure("tcp", "-n", "100K", "-P", 8, target)
    assert "too many connections" in sonded.log
    assert "code" not in running.finish()


def test_a_flood_of_refusals_is_counted_and_not_logged(tools, sonded, target):
    for _ in range(60):
        client = MockClient(sonded.port)
        client.write(client.encode("request", probe="none") * 100)
        assert all(client.expect("refused") for _ in range(16))
        client.close()
    tools.measure("rtt", "--packets", 1, target)
    sonded.stop()
    logged = sonded.log.count(": refused: ")
    assert 200 <= logged < 220 and "rtt done" in sonded.log
    assert logged + sum(map(int, re.findall(r"(\d+) left out", sonded.log))) == 60 * 16


def test_a_log_that_nobody_reads_stops_nothing(tools, bin_dir, small_pipe):
    log, writer = small_pipe
    command = [bin_dir / "sonded", "--bind", "127.0.0.1", "--port", 0]
    process = tools.local.start(command, stderr=writer)
    writer.close()
    ready = next(line for line in log if "listening" in line)
    port = int(re.search(r"listening on port (\d+)", ready)[1])
    for _ in range(10):
        client = MockClient(port)
        client.write(client.encode("request", probe="none") * 16)
        assert all(client.expect("refused") for _ in range(16))
        client.close()
    before = os.read(log.fileno(), 65536).decode()
    tools.measure("rtt", "--packets", 1, f"127.0.0.1:{port}")
    process.terminate()
    process.wait(timeout=20)
    after = log.read()
    left_out = int(re.search(r"not being read: (\d+) left out", after)[1])
    assert before.count(": refused: ") + left_out >= 160 and " rtt " in after


# ---- Amplification


def test_an_unproven_address_gets_no_more_than_it_sent(sonded):
    client = MockClient(sonded.port)
    token = client.start("udp", reverse="true", silence="120")
    with udp_socket(sonded, "127.0.0.2") as other:

        def answers(question):
            """An echo behind the question shows that the server has dealt with it."""
            other.send(question)
            other.send(datagram(ECHO, token, sequence=7, size=40))
            found = []
            while (answer := other.recv(65536))[16:24] != struct.pack(">Q", 7):
                found.append(answer)
            return found

        stamp = bytes(44)
        for junk in (b"", b"9876", stamp, datagram(ECHO, token + 1, size=40)):
            assert answers(junk) == []
        for kind in range(9):
            for size in (32, 39, 40, 1400):
                assert sum(map(len, answers(datagram(kind, token, size=size)))) <= size
        (challenge,) = answers(datagram(HELLO, token, sequence=1))
        assert challenge[1] == CHALLENGE
        other.send(datagram(HELLO, token, sequence=struct.unpack(">Q", challenge[16:24])[0]))
        assert client.expect("udp-up")["stream"] == 0


def test_a_sender_stops_when_its_peer_falls_silent(sonded):
    client = MockClient(sonded.port)
    token = client.start("udp", reverse="true", rate="80k", length="100", time="600", silence="4")
    with udp_socket(sonded) as side, udp_socket(sonded) as stream:
        for number, link in enumerate((side, stream)):
            link.send(datagram(HELLO, token, number))
            client.expect("udp-up")
        while (question := side.recv(65536))[1] != PROBE:
            side.send(question[:1] + b"\x07" + question[2:32])
            if len(question) > 60_000:
                break
        client.send("mtu", passes=0, interface=1500, believed=0)
        client.expect("mtu")
        client.send("udp-ready")
        assert client.expect("end")["code"] == "silence"
        stream.setblocking(False)
        sizes = []
        with contextlib.suppress(BlockingIOError):
            while True:
                sizes.append(len(stream.recv(65536)))
        # 100 a second, and it pauses after 1.8 s.
        assert set(sizes) == {100} and len(sizes) < 220


def test_a_sender_stops_when_an_iperf3_client_falls_silent(tools, make_lab):
    lab = make_lab("rate=10M")
    server = tools.serve("--iperf3", on=lab.far)
    options = ("--iperf3", "-R", "-t", 600, "-b", "80k", "-l", 100, "far4")
    tools.start_probe("udp", *options, on=lab.near)

    def sent():
        counters = lab.far.check(["cat", "/proc/net/snmp"])
        return int(re.findall(r"^Udp: (.*)", counters, re.MULTILINE)[1].split()[3])

    eventually(lambda: sent() > 10)
    lab.path.cut()

    def has_stopped():
        before = sent()
        time.sleep(0.3)
        return sent() == before

    eventually(has_stopped)
    assert "broke off" not in server.log, "it stopped only with the test"
