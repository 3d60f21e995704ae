"""Every probe meets every fault in every phase, on a path of 8 Mbit/s and 20 ms."""

from __future__ import annotations

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from sondelab import LabError, installed
from sondelab.faults import FAULTS, Cell, Result, all_cells, run_cell

from .common import Settings, print_heading, print_row

LABS_AT_ONCE = 12  # they mostly wait


def attempt(cell: Cell, settings: Settings, prefix: Path) -> Result:
    try:
        result = run_cell(cell, settings.bin_dir, prefix / "bin", timed=True)
    except LabError as error:
        result = Result(cell, problems=[f"the lab failed: {error}"])
    details = {**asdict(result.outcome), "server": result.server_log} if result.outcome else {}
    file = settings.output_dir / "faults" / f"{cell.name.replace(' / ', '.')}.json"
    file.write_text(json.dumps({**details, "problems": result.problems}, indent=1))
    return result


def print_fault(name: str, results: list[Result]) -> None:
    statuses = Counter(result.outcome.status for result in results if result.outcome)
    print_row(
        name,
        f"{sum(not result.problems for result in results)} of {len(results)}",
        ", ".join(f"{status} ({count})" for status, count in sorted(statuses.items())),
        f"{max(result.ended_s for result in results):.1f}",
        f"{max(result.next_waited_s for result in results):.1f}",
    )


def run(settings: Settings) -> None:
    cells = [cell for cell in all_cells() if settings.only in cell.name] * (settings.runs or 1)
    (settings.output_dir / "faults").mkdir(exist_ok=True)
    with installed(settings.bin_dir) as prefix, ThreadPoolExecutor(LABS_AT_ONCE) as pool:
        results = list(pool.map(lambda cell: attempt(cell, settings, prefix), cells))
    print_heading(
        "Fault", "Right", "Exit statuses (cells)", "Latest end, s", "Next client waits, s"
    )
    for fault in FAULTS:
        if own := [result for result in results if result.cell.fault is fault]:
            print_fault(fault.name, own)
    print(f"\n{sum(not result.problems for result in results)} of {len(results)} are right.\n")
    for result in results:
        for problem in result.problems:
            print(f"- {result.cell.name}: {' '.join(problem.split())}")
