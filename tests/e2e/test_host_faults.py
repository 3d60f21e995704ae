"""Faults in the two hosts, which a test must not lay at the path's door."""

import sys

import pytest

pytestmark = pytest.mark.exact_path

# An iperf 2 server that takes a megabyte and then hangs.
STALLING_READER = """
import socket, subprocess, sys
with socket.create_server(("127.0.0.1", 5001)) as listener:
    client = subprocess.Popen(sys.argv[1:])
    stream, _ = listener.accept()
    stream.recv(1 << 20, socket.MSG_WAITALL)
    client.wait()
"""


def finding(record, code):
    return next((f for f in record.get("findings", []) if f["code"] == code), None)


def shape(host, device, leaf):
    host.check(f"tc qdisc add dev {device} root handle 1: tbf rate 5mbit burst 4k limit 1m".split())
    host.check(f"tc qdisc add dev {device} parent 1:1 {leaf}".split())


@pytest.mark.parametrize(("options", "sender"), [([], "near"), (["-R"], "far4")])
@pytest.mark.parametrize("drops_late", [True, False])
def test_drops_in_the_senders_queue(tools, make_lab, options, sender, drops_late):
    """A plain FIFO refuses the datagram, which is sent again; this other one drops an older one."""
    lab = make_lab(routers=1)
    host, device = (lab.far, "to-near") if options else (lab.near, "to-far")
    shape(host, device, "pfifo_head_drop limit 20" if drops_late else "pfifo limit 20")
    if not drops_late:
        lab.routers[0].drop("meta l4proto udp numgen inc mod 10 == 5", hook="forward")
    tools.serve(on=lab.far)
    record = tools.measure(
        "udp", "-b", "10M", "-l", "1000", "-t", "1", *options, "far4", on=lab.near
    )
    assert record["reverse" if options else "forward"]["lost"] > 10
    assert (finding(record, "host-drops") or {}).get("host") == (sender if drops_late else None)


def test_a_receiver_that_stops_reading(tools, make_lab):
    command = [tools.bin_dir / "sonde-tcp", "-J", "--iperf2", "-t", "2", "127.0.0.1"]
    done = make_lab().near.run([sys.executable, "-c", STALLING_READER, *command])
    assert "stopped reading" in done.stdout
    assert "window-limited" not in done.stdout


def test_one_stream_of_several_dies(tools, make_lab):
    lab = make_lab("rate=20M rtt=20ms queue=40ms", routers=1)
    tools.serve(on=lab.far)
    # The first source port to send a full segment is cut off.
    ports = "add set inet lab cut { type inet_service; size 1; flags dynamic; }"
    lab.routers[0].check(["nft", f"add table inet lab; {ports}"])
    lab.routers[0].rewrite("tcp dport > 0 meta length > 1400 add @cut { tcp sport } drop")
    record = tools.measure("tcp", "-P", "4", "-t", "2", "far4", on=lab.near)
    assert " of 4 got 0 " in finding(record, "stream-starved")["message"]


def test_the_queues_under_mq_are_seen(tools, make_lab):
    near = make_lab().near
    for command in (
        "ip link add many numtxqueues 2 type veth peer name other numrxqueues 2",
        "ip link set many up",
        "tc qdisc add dev many root handle 1: mq",
        "tc qdisc replace dev many parent 1:1 pfifo",
        "tc qdisc replace dev many parent 1:2 pfifo",
    ):
        near.check(command.split())
    record = tools.measure("host", "--bind-dev", "many", "--rate", "10G", "--rtt", "10ms", on=near)
    assert record["source_host"]["interface"]["queue_qdisc"] == "pfifo"
    assert finding(record, "fifo-qdisc")["remedy"].endswith(" mq")
