"""What the benchmarks share."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sondelab import Lab, LabError, Tools


@dataclass(frozen=True)
class Settings:
    bin_dir: Path
    output_dir: Path  # for plots and raw data
    runs: int | None  # for each case; None leaves it to the benchmark
    only: str  # run just the cases whose name contains this
    data_dir: Path | None = None  # public data; see docs/analysis.md
    dump: bool = False  # save each packet's times, where a benchmark can


def require_packages(*purposes: str) -> None:
    """Installs what is missing of those rows of scripts/packages.txt."""
    common = Path(__file__).parents[1] / "scripts" / "common.sh"
    line = 'source "$1" && require "${@:2}"'
    if subprocess.run(["bash", "-c", line, "scripts/bench", common, *purposes]).returncode:
        raise LabError("the benchmarks' packages could not be installed")


@contextlib.contextmanager
def served_lab(settings: Settings, *arguments: Any, **options: Any) -> Iterator[tuple[Lab, Tools]]:
    """A lab with sonded running on far. Takes Lab's arguments."""
    with contextlib.ExitStack() as cleanup:
        lab = cleanup.enter_context(Lab(settings.bin_dir, *arguments, **options))
        tools = cleanup.enter_context(contextlib.closing(Tools(settings.bin_dir)))
        tools.serve(on=lab.far)
        yield lab, tools


@dataclass(frozen=True)
class Iperf3:
    program: str
    name: str  # with its version
    port: int


def second_iperf3() -> Iperf3 | None:
    """The one that SONDE_IPERF3 names, to run beside the installed one: 3.21 or later."""
    named = os.environ.get("SONDE_IPERF3")
    if not named:
        return None
    program = shutil.which(named)
    if not program:
        raise LabError(f"SONDE_IPERF3 names {named}, which is not a program")
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=False)
    if "--gsro" not in usage.stdout + usage.stderr:
        raise LabError(f"SONDE_IPERF3 names {named}, which is not iperf3 3.21 or later")
    version = subprocess.check_output([program, "--version"], text=True).split()[1]
    return Iperf3(program, f"iperf3 {version}", 5202)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[round(share * (len(values) - 1))]
