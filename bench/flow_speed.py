"""sonde-flow against tcptrace and tshark on a million packets, and alone on ten million."""

from __future__ import annotations

import heapq
import random
import shutil
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from sondelab.captures import Connection, pcap
from sondelab.errors import LabError

from .common import Settings, print_heading, print_row

PACKETS = 1_000_000
SPAN_S = 600
PEERS = {
    "tcptrace": ["tcptrace", "-n", "-l"],
    "tshark": ["tshark", "-n", "-q", "-z", "conv,tcp", "-r"],
}


def make_packets() -> tuple[bytes, list[bytes]]:
    """A few thousand connections of heavy-tailed size; the file's header and its packets."""
    chance = random.Random(1)
    connections: list[Connection] = []
    left = PACKETS
    while left > 0:
        segments = min(round(30 * chance.paretovariate(1.1)), left // 2 + 1)
        left -= 2 * segments + 5
        connections.append(
            Connection(
                client=f"198.51.100.{chance.randrange(1, 255)}",
                client_port=20000 + len(connections),
                start=chance.uniform(0, SPAN_S - 60),
                seconds=chance.uniform(1, 59),
                segments=segments,
                size=1448,
                first=chance.randrange(2**32),
            )
        )
    header, *packets = pcap(heapq.merge(*(c.packets() for c in connections), key=lambda p: p.time))
    return header, packets


def write_rounds(file: Path, header: bytes, packets: list[bytes], rounds: int) -> None:
    """The same traffic again and again, each round after the last."""
    starts = [struct.unpack_from("<I", packet)[0] for packet in packets]
    with file.open("wb") as output:
        output.write(header)
        for shift in range(0, rounds * SPAN_S, SPAN_S):
            output.writelines(
                struct.pack("<I", start + shift) + packets[i][4:] for i, start in enumerate(starts)
            )


def timed(command: list[str], runs: int) -> tuple[float, float]:
    """Median seconds, and the most resident megabytes."""
    seconds = []
    with tempfile.NamedTemporaryFile("r") as report:
        for _ in range(runs):
            began = time.monotonic()
            # Through a small parent, since a child of this process would inherit its peak.
            watched = ["time", "--format=%M", f"--output={report.name}", *command]
            subprocess.run(
                watched, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
            )
            seconds.append(time.monotonic() - began)
        return statistics.median(seconds), int(report.read()) / 1024


def run(settings: Settings) -> None:
    if not shutil.which("time"):
        raise LabError("this benchmark needs GNU time (the package time)")
    ours, runs = str(settings.bin_dir / "sonde-flow"), settings.runs or 3
    header, packets = make_packets()
    print_heading("Program", "Packets", "Time against sonde-flow's", "Resident")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "capture.pcap")
        write_rounds(file, header, packets, 1)
        unit, megabytes = timed([ours, str(file)], runs)
        print_row("sonde-flow", "1 million", f"1 ({unit:.2f} s)", f"{megabytes:.0f} MB")
        for name, command in PEERS.items():
            if not shutil.which(name):
                print_row(name, "not installed", "", "")
                continue
            seconds, megabytes = timed([*command, str(file)], 1 if name == "tshark" else runs)
            print_row(name, "1 million", f"{seconds / unit:.1f}", f"{megabytes:.0f} MB")
        write_rounds(file, header, packets, 10)
        seconds, megabytes = timed([ours, str(file)], runs)
        print_row("sonde-flow", "10 million", f"{seconds / unit:.1f}", f"{megabytes:.0f} MB")
