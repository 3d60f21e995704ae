"""sonde-abw's planner across networks that ns-3 simulates; rates are in Mbit/s."""

from __future__ import annotations

import json
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sondelab import LabError

from .common import Settings, print_heading, print_row, require_packages

LAB = Path(__file__).resolve().parents[1] / "lab"
NS3_MODULES = "applications core internet mobility network point-to-point traffic-control wifi"
DEFAULT_SEEDS = 5


@dataclass(frozen=True)
class Scenario:
    name: str  # as in lab/witness/scenarios.cpp
    description: str
    # The truth is what a saturating UDP flow gets in this time. With None, it is the link's idle
    # share without the probe, over the time that the probe took.
    saturate_s: float | None


SCENARIOS = (
    Scenario("wifi-idle", "802.11ac at a PHY rate of 390 Mbit/s, from the access point", 1),
    Scenario("wifi-second-station", "the same, while another station sends 60 Mbit/s", 1),
    Scenario("fq-codel-cubic", "100 Mbit/s under FqCoDel, beside one CUBIC flow", 5),
    Scenario("fifo-short-flows", "100 Mbit/s with a FIFO, and 125 new TCP flows a second", None),
)


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def compile_source(source: Path, folder: Path) -> Path:
    """ns-3's headers are slow to compile, so an object is kept until its sources change."""
    target = folder / f"{source.stem}.o"
    newest = max(path.stat().st_mtime for path in (source, *source.parent.glob("*.h")))
    if not target.exists() or target.stat().st_mtime < newest:
        output_of(
            "g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-I", LAB, "-c", source, "-o", target
        )
    return target


def build(settings: Settings, pool: ThreadPoolExecutor) -> Path:
    require_packages("witness")
    build_dir, folder = settings.bin_dir.parent, settings.output_dir / "witness"
    folder.mkdir(exist_ok=True)
    output_of("cmake", "--build", build_dir, "--target", "lab_witness_planner", "sonde_internal")
    objects = pool.map(lambda path: compile_source(path, folder), (LAB / "witness").glob("*.cpp"))
    archives = [
        build_dir / "lab/liblab_witness_planner.a",
        build_dir / "src/lib/libsonde_internal.a",
    ]
    # By name, because Debian's pkg-config files for ns-3 list libraries that it does not install.
    libraries = [f"-lns3-{module}" for module in NS3_MODULES.split()]
    libraries += output_of("pkg-config", "--libs", "libevent_core", "jansson", "libsodium").split()
    output_of("g++", "-o", folder / "lab-witness", *objects, *archives, *libraries)
    return folder / "lab-witness"


def simulate(settings: Settings, program: Path, scenario: Scenario, seed: int) -> dict[str, Any]:
    """The planner's result, with the truth from a second simulation of the same seed."""
    command = (program, scenario.name, seed)
    dump = [program.parent / f"{scenario.name}-{seed}.csv"] if settings.dump else []
    result: dict[str, Any] = json.loads(output_of(*command, "probe", *dump))
    if scenario.saturate_s:
        result["true_bps"] = float(output_of(*command, "saturated", scenario.saturate_s))
    else:
        result["true_bps"] = float(output_of(*command, "idle", result["duration_s"]))
    return result


def megabits(result: dict[str, Any], key: str) -> str:
    return f"{result[key] / 1e6:.1f}" if key in result else "-"


def is_in_range(result: dict[str, Any]) -> bool:
    return bool(
        result.get("low_bps", math.inf) <= result["true_bps"] <= result.get("high_bps", math.inf)
    )


def print_run(scenario: Scenario, seed: int, result: dict[str, Any]) -> None:
    print_row(
        scenario.name,
        seed,
        megabits(result, "true_bps"),
        megabits(result, "available_bps"),
        f"{megabits(result, 'low_bps')} to {megabits(result, 'high_bps')}",
        "yes" if is_in_range(result) else "no",
        megabits(result, "capacity_bps"),
        f"{result['duration_s']:.1f} s",
        f"{result['sent_bytes'] / 1e6:.2f} MB",
        ", ".join(f"`{finding['code']}`" for finding in result.get("findings", [])) or "-",
    )


def run(settings: Settings) -> None:
    scenarios = [scenario for scenario in SCENARIOS if settings.only in scenario.name]
    if not scenarios:
        print(f"No scenario's name contains {settings.only}.")
        return
    seeds = range(1, (settings.runs or DEFAULT_SEEDS) + 1)
    cases = [(scenario, seed) for scenario in scenarios for seed in seeds]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        program = build(settings, pool)
        results = list(pool.map(lambda case: simulate(settings, program, *case), cases))

    print_heading(
        "Scenario",
        "Seed",
        "Truth",
        "Estimate",
        "Range",
        "In range",
        "Capacity",
        "Time",
        "Traffic",
        "Findings",
    )
    for case, result in zip(cases, results):
        print_run(*case, result)
    print(
        f"\nThe range holds the truth in {sum(map(is_in_range, results))} of {len(cases)} runs.\n"
    )
    for scenario in scenarios:
        truth = (
            "what a saturating UDP flow gets" if scenario.saturate_s else "the link's idle share"
        )
        print(f"- {scenario.name}: {scenario.description}. The truth is {truth}.")
    if settings.dump:
        print(f"\nEach packet's times are in {program.parent}/SCENARIO-SEED.csv")
