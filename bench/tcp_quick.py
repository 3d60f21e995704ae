"""Quick TCP on clean paths: error against the link's payload rate, time and traffic."""

from __future__ import annotations

import json
from statistics import median

from sondelab import Lab, Tools

from .common import Settings, print_heading, print_row, served_lab

PAYLOAD_SHARE = 1448 / 1500
LONG_TEST_S = 20
PATHS = ((10, 40), (50, 15), (400, 60), (600, 200))  # Mbit/s, RTT in ms


def quick_run(lab: Lab, tools: Tools, stack: str, link_bps: float) -> tuple[float, float, float]:
    """The error, the seconds, and the share of a long test's bytes."""
    before = lab.path.settle().bytes
    record = tools.measure("tcp", "-C", stack, "far4", on=lab.near)
    sent = lab.path.settle().bytes - before
    error = record["forward"]["throughput_bps"] / (link_bps * PAYLOAD_SHARE) - 1
    return error, record["elapsed_s"], 8 * sent / (link_bps * LONG_TEST_S)


def iperf3_error(lab: Lab, stack: str, link_bps: float) -> float:
    report = json.loads(lab.near.check(["iperf3", "-c", "far4", "-J", "-C", stack]))
    return float(report["end"]["sum_received"]["bits_per_second"]) / (link_bps * PAYLOAD_SHARE) - 1


def run(settings: Settings) -> None:
    print_heading(
        "Path",
        "Algorithm",
        "Error",
        "Worst",
        "Time",
        "Bytes of a 20 s test",
        "iperf3's error in 10 s",
    )
    for mbps, rtt_ms in PATHS:
        name = f"{mbps} Mbit/s, {rtt_ms} ms"
        if settings.only not in name:
            continue
        spec = f"rate={mbps}M queue={rtt_ms}ms rtt={rtt_ms}ms"
        with served_lab(settings, spec, spin=True) as (lab, tools):
            lab.far.start(["iperf3", "-s", "--logfile", "/dev/null"])
            for stack in ("cubic", "bbr"):
                runs = [quick_run(lab, tools, stack, mbps * 1e6) for _ in range(settings.runs or 3)]
                errors, times, costs = zip(*runs)
                print_row(
                    name,
                    stack,
                    f"{median(errors):+.1%}",
                    f"{max(errors, key=abs):+.1%}",
                    f"{median(times):.1f} s",
                    f"{median(costs):.1%}",
                    f"{iperf3_error(lab, stack, mbps * 1e6):+.1%}",
                )
