"""Watches a real iperf3 transfer in the lab, in every way that sonde-flow can read."""

from __future__ import annotations

import json
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from .errors import LabError
from .lab import Lab
from .machine import Command
from .tools import Probe, Tools

PROGRAMS = ("iperf3", "tcpdump", "softflowd", "nfcapd", "nfdump")
STREAMS = 8
FILTER = "tcp port 5201"
EXPORTS = {
    "NetFlow v5": ["-v", "5"],
    "NetFlow v9": ["-v", "9"],
    "IPFIX": ["-v", "10", "-A", "milli"],
}


def _start(lab: Lab, command: Command, ready: str) -> subprocess.Popen[str]:
    child = lab.far.start(command, stderr=subprocess.STDOUT)
    if not child.stdout or not any(ready in line for line in child.stdout):
        raise LabError(f"{command[0]} did not start")
    return child


def _stop(children: list[subprocess.Popen[str]]) -> None:
    for child in children:
        child.send_signal(signal.SIGTERM)
    for child in children:
        child.communicate(timeout=30)


def watch_transfer(
    lab: Lab, tools: Tools, folder: Path, seconds: int, stream_rate: str = "0"
) -> tuple[Any, dict[str, list[Any]]]:
    """Returns iperf3's totals at the receiver, and sonde-flow's transfers for each way."""
    sources = {"tcpdump": folder / "capture.pcap"}
    capture = ["tcpdump", "-Z", "root", "-i", "to-near", "-s", "128", "-w", sources["tcpdump"]]
    watchers = [_start(lab, [*capture, FILTER], "listening on")]
    collectors = []
    for port, (name, flags) in enumerate(EXPORTS.items(), 9995):
        sources[name] = folder / str(port)
        sources[name].mkdir()
        collect = ["nfcapd", "-b", "127.0.0.1", "-p", port, "-w", sources[name]]
        collectors.append(_start(lab, collect, "Startup"))
        # A short life, so that every stream is exported in pieces.
        export = ["softflowd", "-d", "-i", "to-near", "-n", f"127.0.0.1:{port}", *flags]
        export += ["-t", "maxlife=1s", "-t", "expint=1s", "-c", "none", "-C", "128"]
        watchers.append(_start(lab, export, "Exporting flows"))
    live = lab.far.start([tools.bin_dir / "sonde-flow", "-J", "-i", "to-near", "--filter", FILTER])
    if not live.stderr or "capturing" not in live.stderr.readline():
        raise LabError("sonde-flow did not start")

    _start(lab, ["iperf3", "--server", "--one-off", "--forceflush"], "Server listening")
    options = ["-P", STREAMS, "-t", seconds, "--fq-rate", stream_rate]
    report = lab.near.check(["iperf3", "-c", "far4", "-J", *options])
    # libpcap holds the last packets back: from tcpdump for a second, and from softflowd until
    # others fill the block.
    lab.far.check(["bash", "-c", "for _ in {1..8000}; do echo; done >/dev/udp/near4/9 || true"])
    time.sleep(2)
    _stop(watchers)
    time.sleep(0.2)
    _stop(collectors)
    live.send_signal(signal.SIGTERM)
    seen = {name: tools.measure("flow", path) for name, path in sources.items()}
    return json.loads(report)["end"]["sum_received"], {"live": Probe(live).wait().record, **seen}
