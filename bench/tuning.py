"""sonde-sweep against the arithmetic: windows at 622 Mbit/s and 154 ms, and UDP at 100 Mbit/s."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from sondelab import LabError

from .common import Settings, print_heading, print_row, served_lab

LINK_BPS, RTT_S = 622e6, 0.154
TCP_PAYLOAD_BPS = LINK_BPS * 1448 / 1500
UDP_PAYLOAD_BPS = 100e6 * 1472 / 1500


def sweep(settings: Settings, name: str, path: str, words: str) -> Path:
    """Resumes a sweep that was cut short, and otherwise starts anew."""
    out = settings.output_dir / name
    if (out / "summary.json").exists() and all(each["measured"] for each in summary(out)["points"]):
        shutil.rmtree(out)
    with served_lab(settings, path, spin=True) as (lab, tools):
        arguments = [*words.split(), "--repeat", settings.runs or 1, "--out", out]
        outcome = tools.start("sonde-sweep", *arguments, on=lab.near).wait(timeout=7200)
    if outcome.status != 0:
        raise LabError(outcome.stdout + outcome.stderr)
    return out


def summary(out: Path) -> Any:
    return json.loads((out / "summary.json").read_text())


def windows(settings: Settings) -> None:
    words = "tcp far4 --vary streams=1..90 --vary window=256K..2M -C cubic --rest 0.3"
    out = sweep(settings, "windows", f"rate={LINK_BPS:.0f} rtt=154ms queue=154ms", words)
    cells = [json.loads(line) for line in (out / "cells.jsonl").read_text().splitlines()]
    allowed = {}
    for cell in cells:
        if cell["status"] == "ok":  # the receive windows that the sender saw, summed
            in_flight = cell["forward"]["receive_window_bytes"]
            allowed[cell["cell"]["point"]] = min(8 * in_flight / RTT_S, TCP_PAYLOAD_BPS)

    print_heading("Streams", "Window", "Arithmetic, Mbit/s", "Measured", "Ratio")
    points = summary(out)["points"]
    for index, point in enumerate(points):
        rates = (allowed[index], point["mean_bps"])
        ratio = f"{rates[1] / rates[0]:.2f}"
        print_row(*point["values"].values(), *(f"{rate / 1e6:.0f}" for rate in rates), ratio)
    knee = min(index for index, rate in allowed.items() if rate >= 0.95 * max(allowed.values()))
    print(f"\nKnee by arithmetic: {points[knee]['values']}")
    print(f"Knee reported: {summary(out)['recommendations'][0]['knee']['values']}\n")


def rates(settings: Settings) -> None:
    words = "udp far4 --vary rate=20M..140M+20M,90M,95M,110M -t 2 --rest 0.2"
    out = sweep(settings, "rates", "rate=100M rtt=10ms queue=10ms", words)
    print_heading("Offered", "Loss by arithmetic", "Measured")
    for point in summary(out)["points"]:
        expected = max(0, 1 - UDP_PAYLOAD_BPS / point["offered_bps"])
        print_row(point["values"]["rate"], f"{expected:.1%}", f"{point['loss_ratio']:.1%}")
    print(f"\nHighest rate: {summary(out)['recommendations'][0]['highest']['values']}")


def run(settings: Settings) -> None:
    for case in (windows, rates):
        if settings.only in case.__name__:
            case(settings)
