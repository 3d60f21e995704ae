"""sonde-abw's estimator on random paths, in simulation; errors are shares of the capacity."""

from __future__ import annotations

import csv
import math
import shutil
import subprocess
from statistics import mean, median

from .common import Settings, percentile, print_heading, print_row

Run = dict[str, float]

PLOTTED = ("one-link", "batched", "paused", "two-links", "bursty")
PLOT = """
set terminal svg size 640,560 background "white" font "sans,13"
set output "abw-accuracy.svg"
set datafile separator ","
set title "sonde-abw on random simulated paths"
set xlabel "True available bandwidth, % of capacity"
set ylabel "Estimate, % of capacity"
set key bottom right box
set grid
set size ratio 1
families = "{families}"
colours = "#0072b2 #009e73 #56b4e9 #e69f00 #d55e00"
share(column_name) = 100 * column(column_name) / column("true_capacity")
plot [0:100] [0:100] x with lines linecolor "gray40" title "truth", \\
    for [i=1:words(families)] "abw-simulation.csv" \\
    using (strcol("family") eq word(families, i) ? share("true_available") : NaN) : \\
    (share("available")) pointtype (2 * i + 3) pointsize 0.6 \\
    linecolor rgb word(colours, i) title word(families, i)
"""


def simulate(settings: Settings) -> dict[str, list[Run]]:
    command = [str(settings.bin_dir / "lab-simulate-abw"), str(settings.runs or 100)]
    command += [settings.only] if settings.only else []
    table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    (settings.output_dir / "abw-simulation.csv").write_text(table)
    families: dict[str, list[Run]] = {}
    for row in csv.DictReader(table.splitlines()):
        runs = families.setdefault(row.pop("family"), [])
        runs.append({key: float(value) for key, value in row.items()})
    return families


def error(run: Run, figure: str) -> float:
    """Infinite where there is no estimate."""
    share = abs(run[figure] - run[f"true_{figure}"]) / run["true_capacity"]
    return math.inf if math.isnan(share) else share


def spread(runs: list[Run], figure: str) -> str:
    errors = [error(run, figure) for run in runs]
    return f"{median(errors):.1%} / {percentile(errors, 0.9):.1%}" if errors else "-"


def print_accuracy(families: dict[str, list[Run]]) -> None:
    print_heading(
        "Family", "Available", "Capacity", "Uncertain", "Range", "In range", "Time", "Traffic"
    )
    for name, runs in families.items():
        print_row(
            name,
            spread(runs, "available"),
            spread(runs, "capacity"),
            f"{mean(r['capacity_uncertain'] for r in runs):.0%}",
            f"{median((r['high'] - r['low']) / r['true_capacity'] for r in runs):.0%}",
            f"{mean(r['low'] <= r['true_available'] <= r['high'] for r in runs):.0%}",
            f"{median(r['seconds'] for r in runs):.1f} s",
            f"{median(r['bytes'] for r in runs) / 1e6:.2f} MB",
        )


def print_fast_paths(families: dict[str, list[Run]]) -> None:
    print_heading("Family", "Path", "`host-limited`", "Bound read", "Else: available", "Capacity")
    for name, runs in families.items():
        for rate in sorted({r["true_capacity"] for r in runs}):
            same = [r for r in runs if r["true_capacity"] == rate]
            bounds = [r["capacity"] / 1e9 for r in same if r["host_limited"]]
            measured = [r for r in same if not r["host_limited"]]
            print_row(
                name,
                f"{rate / 1e9:.0f} Gbit/s",
                f"{len(bounds)} of {len(same)}",
                f"{min(bounds):.1f} to {max(bounds):.1f} Gbit/s" if bounds else "-",
                spread(measured, "available"),
                spread(measured, "capacity"),
            )


def run(settings: Settings) -> None:
    families = simulate(settings)
    print("Errors are the median and the 90th percentile.\n")
    print_accuracy({name: runs for name, runs in families.items() if not name.startswith("fast")})
    print()
    print_fast_paths({name: runs for name, runs in families.items() if name.startswith("fast")})
    if shutil.which("gnuplot") and set(PLOTTED) <= set(families):
        script = PLOT.format(families=" ".join(PLOTTED))
        subprocess.run(["gnuplot"], input=script, text=True, cwd=settings.output_dir, check=True)
        print(f"\nThe plot is {settings.output_dir / 'abw-accuracy.svg'}")
