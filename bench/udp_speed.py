"""UDP's received rate on a veth pair, beside iperf3's and a bare loop's in the same run."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from sondelab import Lab, LabError, Tools

from .common import Iperf3, Settings, print_heading, print_row, second_iperf3, served_lab

SONDE_PORT, LOOP_PORT = 5211, 5212
LENGTH, SECONDS = 1472, 2
COMMON = ("-b", 0, "-l", LENGTH, "-t", SECONDS)
INSTALLED = Iperf3("iperf3", "iperf3", 5201)
FAST_FLAGS = ("--gsro", "--gsro -Z --skip-rx-copy -w 4M")


@dataclass(frozen=True)
class Sample:
    bps: float
    missing_ratio: float | None = None  # of the datagrams sent


def iperf3_sample(lab: Lab, iperf3: Iperf3, flags: str = "") -> Sample:
    command = [iperf3.program, "-c", "far4", "-p", iperf3.port, "-J", "-u", *COMMON, *flags.split()]
    received = json.loads(lab.near.check(command))["end"]["sum_received"]
    return Sample(received["bits_per_second"], received["lost_percent"] / 100)


def sonde_sample(lab: Lab, tools: Tools, *flags: str) -> Sample:
    figures = tools.measure("udp", *COMMON, *flags, f"far4:{SONDE_PORT}", on=lab.near)["forward"]
    return Sample(figures["throughput_bps"], 1 - figures["received"] / figures["sent"])


def loop_sample(lab: Lab, settings: Settings) -> Sample:
    program = settings.bin_dir / "bench-udp-loop"
    receiver = lab.far.start([program, "receive", "far4", LOOP_PORT])
    if not receiver.stdout or not receiver.stdout.readline():
        raise LabError(f"the bare loop did not start: {receiver.communicate()[1].strip()}")
    lab.near.check([program, "send", "far4", LOOP_PORT, LENGTH, SECONDS])
    return Sample(float(receiver.communicate(timeout=30)[0]))


def ratio_text(samples: list[Sample], peers: list[Sample] | None) -> str:
    """Each run is held against the peer's in the same round, since the machine's speed drifts."""
    if not peers:
        return ""
    if samples is peers:
        return "1"
    ratios = [one.bps / peer.bps for one, peer in zip(samples, peers)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def median_bps(samples: list[Sample]) -> float:
    return median(one.bps for one in samples)


def run(settings: Settings) -> None:
    second = second_iperf3()
    with served_lab(settings) as (lab, tools):
        tools.serve("--no-limits", "--port", SONDE_PORT, on=lab.far)
        for iperf3 in filter(None, (INSTALLED, second)):
            lab.far.start([iperf3.program, "-s", "-p", iperf3.port], stdout=subprocess.DEVNULL)
        time.sleep(0.5)
        newest: dict[str, Callable[[], Sample]] = {
            f"`{second.name} -u {flags}`": partial(iperf3_sample, lab, second, flags)
            for flags in FAST_FLAGS
            if second
        }
        cases: dict[str, Callable[[], Sample]] = {
            "bare loop": partial(loop_sample, lab, settings),
            "`sonde-udp`": partial(sonde_sample, lab, tools),
            "`sonde-udp --no-offload`": partial(sonde_sample, lab, tools, "--no-offload"),
        }
        senders: dict[str, Callable[[], Sample]] = {
            "`iperf3 -u`": partial(iperf3_sample, lab, INSTALLED),
            **newest,
            **{name: measure for name, measure in cases.items() if settings.only in name},
        }
        samples: dict[str, list[Sample]] = {name: [] for name in senders}
        for _ in range(settings.runs or 5):
            for name, measure in senders.items():
                samples[name].append(measure())
    best = max((samples[name] for name in newest), key=median_bps, default=None)
    print_heading("Sender", "Gbit/s", "Range", "To iperf3", "To the newest", "Most missing")
    for name, found in samples.items():
        rates = [one.bps / 1e9 for one in found]
        missing = [one.missing_ratio for one in found if one.missing_ratio is not None]
        print_row(
            name,
            f"{median(rates):.1f}",
            f"{min(rates):.1f} to {max(rates):.1f}",
            f"{median_bps(found) / median_bps(samples['`iperf3 -u`']):.1f}",
            ratio_text(found, best),
            f"{max(missing):.2%}" if missing else "",
        )
