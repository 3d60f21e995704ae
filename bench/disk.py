"""sonde-tcp to a disk and from one: a 64 MB test against a 2 GB one, beside iperf3 -F."""

from __future__ import annotations

import contextlib
import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from sondelab import Lab, Tools

from .common import Settings, print_heading, print_row

SIZES = ("64M", "2G")


def iperf3_rate(lab: Lab, size: str, server_words: list[object], words: list[object]) -> float:
    server = lab.far.start(["iperf3", "-s", "-1", "--forceflush", *server_words])
    assert server.stdout
    next(line for line in server.stdout if "listening" in line)
    result = json.loads(lab.near.check(["iperf3", "-J", "-c", "far4", "-n", size, *words]))
    server.communicate()
    return float(result["end"]["sum_received"]["bits_per_second"])


def compare(name: str, measure: Callable[[str], float], runs: int) -> None:
    """Each long test stands between short ones, so that both meet the same disk."""
    short: list[float] = []
    long: list[float] = []
    for _ in range(runs):
        short += [measure(SIZES[0]) for _ in range(2)]
        long.append(measure(SIZES[1]))
        short += [measure(SIZES[0]) for _ in range(2)]
    cells = [
        f"{statistics.median(rates) / 1e9:.2f} ({min(rates) / 1e9:.2f} to {max(rates) / 1e9:.2f})"
        for rates in (short, long)
    ]
    print_row(name, *cells, f"{statistics.median(short) / statistics.median(long):.2f}")


def run(settings: Settings) -> None:
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=settings.output_dir)))
        lab = cleanup.enter_context(Lab(settings.bin_dir))
        tools = cleanup.enter_context(contextlib.closing(Tools(settings.bin_dir)))
        tools.serve("--scratch", folder, on=lab.far)
        source = folder / "source"

        def sonde(size: str, *words: object) -> float:
            record = tools.measure("tcp", "far4", "-n", size, *words, on=lab.near)
            return float(record["forward"]["throughput_bps"])

        def iperf3_to_disk(size: str) -> float:
            rate = iperf3_rate(lab, size, ["-F", folder / "sink"], [])
            (folder / "sink").unlink()
            return rate

        def from_file(size: str) -> float:
            if not source.exists():
                words = ["if=/dev/urandom", "bs=1M", "count=2048", "conv=fsync", "status=none"]
                subprocess.run(["dd", *words, f"of={source}"], check=True)
            return sonde(size, "--from-file", source)

        cases: dict[str, Callable[[str], float]] = {
            "sonde-tcp --to-disk": lambda size: sonde(size, "--to-disk"),
            "sonde-tcp --from-file": from_file,
        }
        if shutil.which("iperf3"):
            cases["iperf3 -s -F"] = iperf3_to_disk
        print_heading("Test", *(f"{size}B, Gbit/s" for size in SIZES), "Short / long")
        for name, measure in cases.items():
            if settings.only in name:
                compare(name, measure, settings.runs or 3)
