"""sonde-abw's estimator on random paths, in simulation; errors are shares of the capacity."""

from __future__ import annotations

import csv
import math
import shutil
import subprocess
from statistics import mean, median

from .common import Settings, percentile, print_heading, print_row

Run = dict[str, float]

PLOTTED = ("one-link", "fast", "paused", "two-links", "bursty")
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


def read_runs(table: str) -> dict[str, list[Run]]:
    families: dict[str, list[Run]] = {}
    for row in csv.DictReader(table.splitlines()):
        runs = families.setdefault(row.pop("family"), [])
        runs.append({key: float(value) for key, value in row.items()})
    return families


def simulate(settings: Settings) -> dict[str, list[Run]]:
    command = [str(settings.bin_dir / "lab-simulate-abw"), str(settings.runs or 100)]
    command += [settings.only] if settings.only else []
    table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    (settings.output_dir / "abw-simulation.csv").write_text(table)
    return read_runs(table)


def error(run: Run, figure: str) -> float:
    """Infinite where there is no estimate."""
    share = abs(run[figure] - run[f"true_{figure}"]) / run["true_capacity"]
    return math.inf if math.isnan(share) else share


def spread(runs: list[Run], figure: str) -> str:
    errors = [error(run, figure) for run in runs]
    return f"{median(errors):.1%} / {percentile(errors, 0.9):.1%}" if errors else "-"


def print_family(name: str, all_runs: list[Run]) -> None:
    """A lower bound is no estimate, so those runs are only counted."""
    runs = [r for r in all_runs if not r["host_limited"]]
    widths = [(r["high"] - r["low"]) / r["true_capacity"] for r in runs]
    print_row(
        name,
        spread(runs, "available"),
        spread(runs, "capacity"),
        f"{median(widths):.0%}" if runs else "-",
        f"{mean(r['low'] <= r['true_available'] <= r['high'] for r in runs):.0%}" if runs else "-",
        f"{1 - len(runs) / len(all_runs):.0%}",
        f"{median(r['seconds'] for r in all_runs):.1f} s",
        f"{median(r['bytes'] for r in all_runs) / 1e6:.2f} MB",
        f"{percentile([r['queue'] for r in all_runs], 0.9) * 1e3:.0f} ms",
    )


def run(settings: Settings) -> None:
    families = simulate(settings)
    print("Errors are the median and the 90th percentile; the queue is the 90th percentile.\n")
    print_heading(
        "Family",
        "Available",
        "Capacity",
        "Range",
        "In range",
        "`host-limited`",
        "Time",
        "Traffic",
        "Queue",
    )
    for name, runs in families.items():
        print_family(name, runs)
    if shutil.which("gnuplot") and set(PLOTTED) <= set(families):
        script = PLOT.format(families=" ".join(PLOTTED))
        subprocess.run(["gnuplot"], input=script, text=True, cwd=settings.output_dir, check=True)
        print(f"\nThe plot is {settings.output_dir / 'abw-accuracy.svg'}")
