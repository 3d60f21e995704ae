"""Fits the constants of sonde-abw's estimator to simulated paths, and rewrites fitted.h."""

from __future__ import annotations

import math
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, stdev

from .abw_simulation import Run, error, read_runs
from .common import Settings, print_heading, print_row

ONLY_BY_NAME = True  # it changes the source
HEADER = Path(__file__).resolve().parents[1] / "src/lib/probes/abw/estimate/fitted.h"
ROW = re.compile(r'X\((\w+), ([-\d.e]+), "([^"]+)"\)')

FIRST_SEED = 10001  # the tests and the docs count from 1
DEFAULT_SEEDS = 60  # for each family
STEP = 1.5
MOST_STEPS = 3
# Any change sends other trains, so scores differ by chance. A step must gain this many standard
# errors.
SIGNIFICANCE = 2

# The families in which each finding is true.
RIGHT_IN = {
    "shaper": {"shaped", "shaped-short-queue", "policed", "policed-unclear", "grants"},
    "variable_rate": {"wifi", "wifi-behind-wire", "grants", "cellular"},
    "host_limited": {"slow-hosts", "40G", "100G", "jumbo"},
}
FALSE_FINDING = 0.25  # costs as much as an error of this share of the capacity
RANGE_MISS_RATE = 0.1
RANGE_MISS = 0.25  # likewise, however near: users count how often the range holds


def score(family: str, run: Run) -> float:
    """Lower is better. The range's part is the interval score of Gneiting and Raftery (2007)."""
    false = sum(run[code] > 0 and family not in right for code, right in RIGHT_IN.items())
    if run["host_limited"]:
        return FALSE_FINDING * false + (run["capacity"] > 1.05 * run["true_capacity"])
    miss = max(run["low"] - run["true_available"], run["true_available"] - run["high"], 0)
    interval = (run["high"] - run["low"] + 2 / RANGE_MISS_RATE * miss) / run["true_capacity"]
    total = error(run, "available") + error(run, "capacity") + interval / 2
    total += RANGE_MISS * (miss > 0)
    return min(total if math.isfinite(total) else 1, 1) + FALSE_FINDING * false


def scores(settings: Settings, values: dict[str, float], families: list[str]) -> list[float]:
    seeds = f"{FIRST_SEED}-{FIRST_SEED + (settings.runs or DEFAULT_SEEDS) - 1}"
    command = [str(settings.bin_dir / "lab-fit-abw"), *(f"{k}={v}" for k, v in values.items())]

    def of_family(family: str) -> list[float]:
        table = subprocess.check_output([*command, seeds, family], text=True)
        return [score(family, run) for run in read_runs(table)[family]]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [one for family in pool.map(of_family, families) for one in family]


def moved(name: str, value: float, factor: float) -> float:
    """Chances move by their odds, and ratios that must exceed 1 by their excess."""
    if name.endswith(("_chance", "_share")):
        odds = factor * value / (1 - value)
        return float(f"{odds / (1 + odds):.2g}")
    base = 1 if 1 < value < 2 else 0
    return round(base + float(f"{(value - base) * factor:.2g}"), 9)


def fit(settings: Settings, values: dict[str, float], name: str, families: list[str]) -> None:
    """Steps one constant up, or else down, for as long as that clearly helps."""
    before = values[name]
    first = best = scores(settings, values, families)
    for factor in (STEP, 1 / STEP):
        for _ in range(MOST_STEPS):
            value = moved(name, values[name], factor)
            tried = scores(settings, values | {name: value}, families)
            gains = [old - new for old, new in zip(best, tried)]
            if mean(gains) <= SIGNIFICANCE * stdev(gains) / math.sqrt(len(gains)):
                break
            values[name], best = value, tried
        if values[name] != before:
            break
    print_row(name, f"{before:g}", f"{values[name]:g}", f"{mean(first):.4f}", f"{mean(best):.4f}")


def run(settings: Settings) -> None:
    build = ["cmake", "--build", str(settings.bin_dir.parent), "--target", "lab-fit-abw"]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    rows = ROW.findall(HEADER.read_text())
    values = {name: float(value) for name, value, _ in rows}
    print_heading("Constant", "Was", "Is", "Score before", "After")
    for name, _, families in rows:
        if settings.only in name:
            fit(settings, values, name, families.split())
    text = ROW.sub(lambda row: f'X({row[1]}, {values[row[1]]:g}, "{row[3]}")', HEADER.read_text())
    HEADER.write_text(text)
