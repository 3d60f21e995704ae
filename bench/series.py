"""The public time series, and sonde-history run on them."""

from __future__ import annotations

import csv
import json
import subprocess
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .common import Settings

DAY = 86400


@dataclass(frozen=True)
class Series:
    name: str
    kind: str  # as --watch takes it
    unit: str
    samples: list[tuple[float, float]]


def data_folder(settings: Settings, name: str) -> Path | None:
    """Says so if it is missing."""
    if settings.data_dir and (settings.data_dir / name).is_dir():
        return settings.data_dir / name
    print(f"Skipped: --data must name a folder with {name}/ in it; see docs/analysis.md.")
    return None


def read_rows(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text().splitlines()))


def real_series(settings: Settings) -> list[Series]:
    folder = data_folder(settings, "series")
    if not folder:
        return []
    brisbane = [
        (datetime.fromisoformat(row["datetimestart"] + "+00:00").timestamp(), float(speed))
        for row in read_rows(folder / "brisbane-speedtests.csv")
        if (speed := row["download"])
    ]
    jitterbug = [
        (float(row["epoch"]), float(row["values"]))
        for row in read_rows(folder / "jitterbug-rtt.csv")
    ]
    return [
        Series("Brisbane", "rate", "Mbit/s", sorted(brisbane)),
        Series("jitterbug", "delay", "ms", jitterbug),
    ]


def as_csv(samples: list[tuple[float, float]]) -> str:
    return "epoch,value\n" + "".join(f"{time},{value}\n" for time, value in samples)


def history(settings: Settings, text: str, name: str, *arguments: object) -> list[Any]:
    command = [settings.bin_dir / "sonde-history", name, "-", *arguments, "--format", "jsonl"]
    done = subprocess.run(
        [str(word) for word in command], input=text, stdout=subprocess.PIPE, text=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]
