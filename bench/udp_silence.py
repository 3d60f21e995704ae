"""How long a UDP sender goes on after its path is cut, from its host's count of datagrams."""

from __future__ import annotations

import contextlib
import re
import time
from pathlib import Path

from sondelab import Lab, Tools

from .common import Settings, print_heading, print_row

CASES = {
    "Sonde's, client sends": [],
    "Sonde's, sonded sends": ["-R"],
    "iperf3's, client sends": ["--iperf3"],
    "iperf3's, sonded sends": ["--iperf3", "-R"],
}
WATCH_S = 2.6


def datagrams_sent(pid: int) -> int:
    counters = Path(f"/proc/{pid}/net/snmp").read_text()
    return int(re.findall(r"^Udp: (.*)", counters, re.MULTILINE)[1].split()[3])


def time_to_stop(settings: Settings, flags: list[str], lead_s: float) -> float:
    with Lab(settings.bin_dir, "rate=10M rtt=20ms") as lab:
        with contextlib.closing(Tools(settings.bin_dir)) as tools:
            tools.serve("--iperf3", on=lab.far)
            tools.start_probe("udp", "-t", 60, "-b", "2M", *flags, "far4", on=lab.near)
            pid = (lab.far if "-R" in flags else lab.near).namespace.pid
            time.sleep(lead_s)
            lab.path.cut()
            cut_at = last_at = time.monotonic()
            count = datagrams_sent(pid)
            while (now := time.monotonic()) < cut_at + WATCH_S:
                if (latest := datagrams_sent(pid)) != count:
                    count, last_at = latest, now
                time.sleep(0.005)
        return last_at - cut_at


def run(settings: Settings) -> None:
    runs = settings.runs or 3
    print_heading("Protocol and sender", "Last datagram after the cut")
    for name, flags in CASES.items():
        if settings.only in name:
            # The cuts fall across the second that lies between two keepalives.
            times = [time_to_stop(settings, flags, 1.3 + run / runs) for run in range(runs)]
            print_row(name, f"{min(times):.2f} to {max(times):.2f} s")
