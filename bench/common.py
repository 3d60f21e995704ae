"""What the benchmarks share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sondelab import Lab, Tools


@dataclass(frozen=True)
class Settings:
    bin_dir: Path
    output_dir: Path  # for plots and raw data
    runs: int | None  # for each case; None leaves it to the benchmark
    only: str  # run just the cases whose name contains this
    data_dir: Path | None = None  # public data; see docs/analysis.md


@contextlib.contextmanager
def served_lab(settings: Settings, *arguments: Any, **options: Any) -> Iterator[tuple[Lab, Tools]]:
    """A lab with sonded running on far. Takes Lab's arguments."""
    with contextlib.ExitStack() as cleanup:
        lab = cleanup.enter_context(Lab(settings.bin_dir, *arguments, **options))
        tools = cleanup.enter_context(contextlib.closing(Tools(settings.bin_dir)))
        tools.serve(on=lab.far)
        yield lab, tools


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[round(share * (len(values) - 1))]
