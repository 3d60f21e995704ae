"""Quick TCP against a 20 s test, in Mbit/s, on troubled paths of 100 Mbit/s and 30 ms."""

from __future__ import annotations

import time
from dataclasses import dataclass
from statistics import stdev
from typing import Any

from .common import Settings, print_heading, print_row, served_lab

CLEAN = "rate=100M queue=30ms rtt=30ms"


@dataclass(frozen=True)
class Case:
    name: str
    path: str = CLEAN
    streams: int = 1
    competitor: bool = False


CASES = (
    Case("0.1% loss", f"{CLEAN} loss=0.1%"),
    Case("1% loss", f"{CLEAN} loss=1%"),
    Case("3 ms queue", "rate=100M queue=3ms rtt=30ms"),
    Case("competing CUBIC flow", competitor=True),
    Case("8 streams", streams=8),
    Case("80 streams", streams=80),
    Case("256 KB token bucket", "rate=100M queue=30ms bucket=256K rtt=30ms"),
)


def describe_long(figures: dict[str, Any]) -> str:
    """The rate, and the standard deviation of its seconds."""
    start = figures.get("slow_start_s", 0)
    seconds = [row["throughput_bps"] for row in figures["intervals"] if row["start_s"] >= start]
    return f"{figures['throughput_bps'] / 1e6:.1f} ± {stdev(seconds) / 1e6:.1f}"


def describe_quick(record: dict[str, Any]) -> str:
    figures = record["forward"]
    verdict = "" if figures["settled"] else ", not settled"
    return f"{figures['throughput_bps'] / 1e6:.1f} ({record['elapsed_s']:.1f} s{verdict})"


def compare(settings: Settings, case: Case, stack: str) -> None:
    with served_lab(settings, case.path, "rate=1G rtt=30ms", spin=True) as (lab, tools):
        if case.competitor:
            tools.serve("--port", 5211, on=lab.far)
            tools.start_probe("tcp", "-C", "cubic", "-t", 100, "far4:5211", on=lab.near)
            time.sleep(3)
        options = ("-C", stack, "-P", case.streams, "far4")
        quick = [tools.measure("tcp", *options, on=lab.near) for _ in range(settings.runs or 3)]
        long = tools.measure("tcp", "-t", 20, *options, on=lab.near)
    print_row(
        case.name, stack, describe_long(long["forward"]), "; ".join(map(describe_quick, quick))
    )


def run(settings: Settings) -> None:
    print_heading("Path", "Algorithm", "20 s test", "Quick tests")
    for case in CASES:
        for stack in ("cubic", "bbr"):
            if settings.only in f"{case.name} {stack}":
                compare(settings, case, stack)
