"""UDP's received rate on a veth pair, as a ratio to iperf3's in the same run."""

from __future__ import annotations

import json
import time
from statistics import median

from sondelab import Lab

from .common import Settings, print_heading, print_row, served_lab

PORT = 5211
COMMON = ("-b", 0, "-l", 1472, "-t", 2)
CASES = {"default": (), "--no-offload": ("--no-offload",)}


def iperf3_rate(lab: Lab) -> float:
    report = json.loads(lab.near.check(["iperf3", "-c", "far4", "-J", "-u", *COMMON]))
    return float(report["end"]["sum_received"]["bits_per_second"])


def run(settings: Settings) -> None:
    rates: dict[str, list[float]] = {name: [] for name in CASES if settings.only in name}
    peers = []
    with served_lab(settings) as (lab, tools):
        tools.serve("--no-limits", "--port", PORT, on=lab.far)
        lab.far.start(["iperf3", "-s"])
        time.sleep(0.5)
        for _ in range(settings.runs or 5):
            peers.append(iperf3_rate(lab))
            for name, found in rates.items():
                record = tools.measure("udp", *COMMON, *CASES[name], f"far4:{PORT}", on=lab.near)
                found.append(record["forward"]["throughput_bps"])
    print_heading("Sender", "Gbit/s", "Ratio to iperf3", "Range")
    print_row("iperf3", f"{median(peers) / 1e9:.1f}", 1, "")
    for name, found in rates.items():
        ratios = [rate / peer for rate, peer in zip(found, peers)]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print_row(
            f"sonde-udp, {name}", f"{median(found) / 1e9:.1f}", f"{median(ratios):.1f}", spread
        )
