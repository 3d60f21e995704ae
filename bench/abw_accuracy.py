"""sonde-abw on real sockets across the lab's emulated paths; errors are shares of the capacity."""

from __future__ import annotations

from statistics import mean, median
from typing import Any

from .common import Settings, print_heading, print_row, served_lab

ACCESS = "rate=1G"
FAST_ACCESS = "rate=25G"
PATHS = {
    "512 kbit/s, idle": "rate=512k queue=200ms",
    "10 Mbit/s, 40% load": "rate=10M load=40% queue=100ms",
    "100 Mbit/s, idle": "rate=100M",
    "100 Mbit/s, 25% load": "rate=100M load=25%",
    "100 Mbit/s, 75% load": "rate=100M load=75%",
    "100 Mbit/s, 40% in bursts": "rate=100M load=40% cross=bursty duty=75% on=30ms",
    "500 Mbit/s, 50% load": "rate=500M load=50%",
    "1 Gbit/s, 20% load": "rate=1G load=20%",
    "two busy links": "rate=400M load=75% rate=150M load=10%",
    "800 Mbit/s, 25% load, batched": "rate=800M load=25% batch=150us",
    "10 Gbit/s, 50% load, offloaded": "rate=10G load=50% batch=30us offload=on",
    "Wi-Fi at 400 Mbit/s, a neighbour": "rate=400M wifi=30% hold=2ms queue=200ms",
    "20 Mbit/s in grants": "rate=20M grant=2ms queue=200ms",
}


def measure_path(settings: Settings, name: str, flags: list[str], runs: int) -> None:
    back = f"{FAST_ACCESS if 'offload' in PATHS[name] else ACCESS} rtt=40ms"
    with served_lab(settings, f"{back} {PATHS[name]}", back, spin=True) as (lab, tools):
        truth = lab.path.truth["forward"]
        records = [tools.measure("abw", *flags, "far4", on=lab.near) for _ in range(runs)]
    capacity, available = truth.capacity_bps, truth.available_bps
    assert capacity and available
    got: list[Any] = [r["forward"] for r in records if "available_high_bps" in r["forward"]]
    if not got:
        print_row(name, f"0 of {runs}", *["-"] * 6)
        return
    in_range = mean(g["available_low_bps"] <= available <= g["available_high_bps"] for g in got)
    print_row(
        name,
        f"{len(got)} of {runs}",
        f"{median(abs(g['available_bps'] - available) for g in got) / capacity:.1%}",
        f"{median(abs(g['capacity_bps'] - capacity) for g in got) / capacity:.1%}",
        f"{median(g['available_high_bps'] - g['available_low_bps'] for g in got) / capacity:.0%}",
        f"{in_range:.0%}",
        f"{median(r['elapsed_s'] for r in records):.1f} s",
        f"{median(g['bytes'] for g in got) / 1e6:.2f} MB",
    )


def measure_paths(settings: Settings, flags: list[str], runs: int) -> None:
    print_heading(
        "Path", "Answers", "Available", "Capacity", "Range", "In range", "Time", "Traffic"
    )
    for name in PATHS:
        if settings.only in name:
            measure_path(settings, name, flags, settings.runs or runs)


def run(settings: Settings) -> None:
    measure_paths(settings, [], runs=5)
