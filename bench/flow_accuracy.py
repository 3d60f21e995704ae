"""sonde-flow's rate for an 8-stream iperf3 transfer, as a ratio to iperf3's own (needs root)."""

from __future__ import annotations

import tempfile
from pathlib import Path

from sondelab import passive

from .common import Settings, print_heading, print_row, served_lab

PATH = "rate=100M rtt=20ms queue=20ms"


def run(settings: Settings) -> None:
    with served_lab(settings, PATH) as (lab, tools), tempfile.TemporaryDirectory() as folder:
        received, seen = passive.watch_transfer(lab, tools, Path(folder), seconds=20)
    print_heading("Seen through", "Transfers", "Streams", "Rate against iperf3's")
    for way, transfers in seen.items():
        ratio = transfers[0]["forward"]["throughput_bps"] / received["bits_per_second"]
        print_row(way, len(transfers), transfers[0]["streams"], f"{ratio:.3f}")
