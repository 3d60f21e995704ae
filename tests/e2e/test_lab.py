"""The lab itself: other tests can trust it only as far as these go."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sondelab import LabError

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "lab"

# Prints [number, source address] for each datagram, until an empty one comes from its own host.
RECEIVER = """
import json, socket
receiver = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
receiver.bind(("::", 7000))
print(flush=True)
seen = []
while (datagram := receiver.recvfrom(65536))[0]:
    seen.append([int(datagram[0]), datagram[1][0].removeprefix("::ffff:")])
print(json.dumps(seen))
"""

SENDER = """
import socket, sys, time
family, kind, _, _, address = socket.getaddrinfo(sys.argv[1], 7000, type=socket.SOCK_DGRAM)[0]
sender = socket.socket(family, kind)
for number, length in enumerate(map(int, sys.argv[2:])):
    sender.sendto(b"%*d" % (length, number) if length else b"", address)
"""


def send(host, target, lengths):
    host.check([sys.executable, "-c", SENDER, target, *lengths])


def carry(lab, lengths, target="far4"):
    """Sends numbered datagrams; returns the numbers that arrived and the sources they showed."""
    receiver = lab.far.start([sys.executable, "-c", RECEIVER])
    receiver.stdout.readline()
    send(lab.near, target, lengths)
    lab.path.settle()
    send(lab.far, "127.0.0.1", [0])
    seen = json.loads(receiver.communicate(timeout=20)[0])
    return [number for number, _ in seen], {source for _, source in seen}


@pytest.mark.parametrize(("target", "headers"), [("far4", 28), ("far6", 48)])
def test_a_clean_path_carries_everything_in_order(make_lab, target, headers):
    lab = make_lab("rate=10M load=30% rtt=10ms queue=1s")
    assert carry(lab, [100] * 100, target)[0] == list(range(100))
    counters = lab.path.counters()
    assert (counters.packets, counters.bytes) == (100, 100 * (100 + headers))
    assert lab.path.counters("reverse").packets == 0
    assert lab.path.truth["forward"].available_bps == pytest.approx(7e6)


def test_losses_and_duplicates_are_those_counted(make_lab):
    lab = make_lab("loss=20% duplicate=20%")
    numbers, _ = carry(lab, [10] * 100)
    counters = lab.path.counters()
    assert 100 - len(set(numbers)) == counters.lost > 0
    assert len(numbers) - len(set(numbers)) == counters.duplicated > 0


def test_held_packets_are_overtaken(make_lab):
    lab = make_lab("reorder=20% reorder-by=500ms")
    numbers, _ = carry(lab, [10] * 100)
    assert sorted(numbers) == list(range(100))
    overtaken = sum(number < max(numbers[: index + 1]) for index, number in enumerate(numbers))
    assert 0 < overtaken <= lab.path.counters().reordered


def test_long_packets_vanish(make_lab):
    lab = make_lab("mtu=4000", mtu=9000)
    assert carry(lab, [3972, 3973, 100])[0] == [0, 2]
    assert lab.path.counters().too_big == 1


def test_a_full_queue_drops(make_lab):
    lab = make_lab("rate=100k queue=100ms")
    numbers, _ = carry(lab, [1000] * 50)
    assert 50 - len(numbers) == lab.path.counters().overflowed > 0


def test_a_path_can_be_cut_and_mended(make_lab):
    lab = make_lab("")
    lab.path.cut()
    assert carry(lab, [10])[0] == []
    lab.path.set_path("rate=1M")
    assert carry(lab, [10])[0] == [0]
    assert lab.path.counters().packets == 2


@pytest.mark.parametrize(
    "link",
    [
        "rate=50M wifi=30% frames=8 load=20%",
        "rate=10M grant=2ms",
        "rate=10M vary=0.5 stall=20ms stall-gap=20ms",
        "rate=10M cross=blocks load=30%",
        "rate=10M cross=window window=64K",
    ],
)
def test_each_kind_of_link_carries_everything_in_order(make_lab, link):
    lab = make_lab(f"{link} queue=2s")
    assert carry(lab, [100] * 100)[0] == list(range(100))
    assert lab.path.counters().delivered_packets == 100


def test_a_recording_gives_the_path_its_rate(make_lab, tmp_path):
    (tmp_path / "link").write_text("1\n1\n4\n")
    lab = make_lab(f"trace={tmp_path / 'link'} trace-start=2ms queue=1s")
    assert lab.path.truth["forward"].capacity_bps == pytest.approx(9e6)
    assert carry(lab, [100] * 100)[0] == list(range(100))


def test_packets_that_wait_for_the_air_survive_a_change_of_path(make_lab):
    lab = make_lab("rate=50M wifi=90% hold=300ms queue=100s")
    send(lab.near, "far4", [10] * 3)
    lab.path.cut()
    counters = lab.path.settle()
    assert (counters.delivered_packets, counters.failed) == (3, 0)


# Sends 30 datagrams in one call: 29 of 1000 bytes and one of 500, each filled with its number.
BURST_SENDER = """
import socket, sys
UDP_SEGMENT = 103
family, kind, _, _, address = socket.getaddrinfo(sys.argv[1], 7000, type=socket.SOCK_DGRAM)[0]
sender = socket.socket(family, kind)
sender.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 1000)
sender.sendto(b"".join(bytes([number]) * 1000 for number in range(30))[:-500], address)
"""
BURST = [bytes([number]) * 1000 for number in range(29)] + [bytes([29]) * 500]

# Prints what each read gave, until an empty datagram comes.
BURST_RECEIVER = """
import socket, sys
UDP_GRO = 104
receiver = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
receiver.setsockopt(socket.IPPROTO_UDP, UDP_GRO, int(sys.argv[1]))
receiver.bind(("::", 7000))
print(flush=True)
while data := receiver.recv(65536):
    print(data.hex())
"""


def carry_burst(lab, target="far4", gro=True):
    receiver = lab.far.start([sys.executable, "-c", BURST_RECEIVER, int(gro)])
    receiver.stdout.readline()
    lab.near.check([sys.executable, "-c", BURST_SENDER, target])
    lab.path.settle()
    send(lab.far, "127.0.0.1", [0])
    return [bytes.fromhex(line) for line in receiver.communicate(timeout=20)[0].split()]


@pytest.mark.parametrize(("target", "headers"), [("far4", 28), ("far6", 48)])
def test_the_model_carries_each_offloaded_segment(make_lab, target, headers):
    lab = make_lab("rate=100M offload=on mtu=1100")
    assert carry_burst(lab, target) == BURST
    counters = lab.path.counters()
    assert (counters.packets, counters.offloaded, counters.coalesced) == (30, 30, 0)
    assert counters.bytes == 29500 + 30 * headers


@pytest.mark.parametrize("target", ["far4", "far6"])
def test_a_batch_of_segments_arrives_as_one_packet(make_lab, target):
    lab = make_lab("rate=100M offload=on batch=800us")  # 10 segments take 750 us, and 11 take 830
    batches = [b"".join(BURST[first : first + 10]) for first in (0, 10, 20)]
    assert carry_burst(lab, target) == batches
    assert lab.path.counters().coalesced == 30
    assert carry_burst(lab, target, gro=False) == BURST


def test_segments_are_lost_singly(make_lab):
    lab = make_lab("rate=1G wifi=0 frames=8 offload=on batch=1ms loss=30%")
    arrived = carry_burst(lab, gro=False)
    assert arrived == [segment for segment in BURST if segment in arrived]
    assert 0 < 30 - len(arrived) == lab.path.counters().lost < 30


def test_offload_follows_the_path(make_lab):
    lab = make_lab("offload=on")
    assert carry_burst(lab) == [b"".join(BURST)]
    lab.path.set_path("batch=1ms")
    assert carry_burst(lab) == BURST
    assert lab.path.counters().offloaded == 30


STREAM_SENDER = """
import random, socket, sys
socket.create_connection((sys.argv[1], 7001), timeout=20).sendall(random.Random(1).randbytes(10**6))
"""

STREAM_CHECKER = """
import random, socket
listener = socket.create_server(("::", 7001), family=socket.AF_INET6, dualstack_ipv6=True)
print(flush=True)
print(listener.accept()[0].makefile("rb").read() == random.Random(1).randbytes(10**6))
"""


@pytest.mark.parametrize("target", ["far4", "far6"])
def test_offloaded_tcp_arrives_intact(make_lab, target):
    lab = make_lab("rate=1G offload=on batch=50us loss=1%", "", routers=1)
    checker = lab.far.start([sys.executable, "-c", STREAM_CHECKER])
    checker.stdout.readline()
    lab.near.check([sys.executable, "-c", STREAM_SENDER, target])
    assert checker.communicate(timeout=60)[0] == "True\n"
    counters = lab.path.counters()
    assert counters.offloaded > 0 and counters.coalesced > 0 and counters.lost > 0
    assert counters.failed == 0


def test_a_bad_spec_is_named(make_lab):
    with pytest.raises(LabError, match=r"bad path setting los=1%$"):
        make_lab("rate=1M los=1% rtt=1ms")


def test_a_firewall_drops_what_matches(make_lab):
    lab = make_lab("")
    lab.far.drop("udp length 28")
    assert carry(lab, [10, 20, 30])[0] == [0, 2]
    lab.far.clear_rules()
    assert carry(lab, [20])[0] == [0]


CONNECT = """
import socket, sys
client = socket.create_connection((sys.argv[1], 7001), timeout=20)
print(client.recv(100).decode())
"""

TELL_SOURCE = """
import socket
listener = socket.create_server(("::", 7001), family=socket.AF_INET6, dualstack_ipv6=True)
print(flush=True)
while True:
    client, address = listener.accept()
    client.sendall(address[0].removeprefix("::ffff:").encode())
"""


def source_seen_at(lab, target):
    return lab.near.check([sys.executable, "-c", CONNECT, target]).strip()


def test_routers_forward_and_translate(make_lab):
    lab = make_lab(routers=2)
    lab.far.start([sys.executable, "-c", TELL_SOURCE]).stdout.readline()
    second_ipv4, second_ipv6 = lab.add_far_addresses()
    assert source_seen_at(lab, "far4") == source_seen_at(lab, second_ipv4) == lab.near.ipv4
    assert source_seen_at(lab, "far6") == source_seen_at(lab, second_ipv6) == lab.near.ipv6
    lab.routers[0].masquerade()
    assert source_seen_at(lab, "far4") == "192.0.2.9"


def test_a_router_reports_its_mtu(make_lab):
    lab = make_lab("", routers=2, mtu=9000)
    lab.set_link_mtu(1, 1400)
    send(lab.near, "far4", [5000])
    lab.path.settle()
    lab.path.settle("reverse")
    assert "mtu 1400" in lab.near.ip(f"route get {lab.far.ipv4}")


def test_hosts_keep_to_themselves(make_lab):
    own_name = socket.gethostname()
    lab = make_lab()
    lab.far.sysctl({"net.ipv4.ip_default_ttl": 7})
    assert lab.far.check(["sysctl", "-n", "net.ipv4.ip_default_ttl"]) == "7\n"
    assert lab.near.check(["sysctl", "-n", "net.ipv4.ip_default_ttl"]) == "64\n"
    assert lab.far.check(["uname", "-n"]) == "far\n"
    assert socket.gethostname() == own_name
    assert "default" not in lab.near.ip("route show table all")
    assert "hosts: files\n" in lab.near.check(["cat", "/etc/nsswitch.conf"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_commands_take_signals_that_the_lab_was_told_to_ignore(tools, number):
    before = signal.signal(number, signal.SIG_IGN)
    try:
        done = tools.local.run(["sh", "-c", f"kill -{number:d} $$"])
    finally:
        signal.signal(number, before)
    assert done.returncode == -number


def test_nobody_has_no_privileges(make_lab):
    status = make_lab().near.run(["cat", "/proc/self/status"], nobody=True).stdout
    assert "CapEff:\t0000000000000000" in status


def is_in_namespace(pid, namespace):
    try:
        return os.readlink(f"/proc/{pid}/ns/net") == namespace
    except OSError:
        return False


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_nothing_outlives_the_script(make_lab, bin_dir, end):
    make_lab("").close()  # skips where there is no lab
    line = "sleep 60 & echo $! $(readlink /proc/self/ns/net); wait"
    command = [sys.executable, SCRIPT, "--bin-dir", bin_dir, "--path", "", "--", "sh", "-c", line]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        pid, namespace = script.stdout.readline().split()
        assert is_in_namespace(pid, namespace)
        getattr(script, end)()
    deadline = time.monotonic() + 20
    while is_in_namespace(pid, namespace):
        assert time.monotonic() < deadline
        time.sleep(0.01)
