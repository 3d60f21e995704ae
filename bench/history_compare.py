"""Probes against each other and against passive transfers, on a path whose rate is changed."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from sondelab import passive

from .common import Settings, print_heading, print_row, served_lab
from .series import history

RATES = ("10M", "20M", "40M", "80M")
SECONDS = 4


def run(settings: Settings) -> None:
    records = []
    for rate in RATES:
        with (
            served_lab(settings, f"rate={rate} rtt=10ms") as (lab, tools),
            tempfile.TemporaryDirectory() as folder,
        ):
            records.append(tools.measure("abw", "far4", on=lab.near))
            records.append(tools.measure("tcp", "-t", 2, "far4", on=lab.near))
            records += passive.watch_transfer(lab, tools, Path(folder), SECONDS)[1]["tcpdump"]
    text = "".join(json.dumps(record) + "\n" for record in records)
    print_heading("x", "y", "Pairs", "Correlation", "y / x", "Plot")
    for x, y in (("abw", "tcp"), ("tcp", "flow")):
        plots = settings.output_dir / f"{x}-{y}"
        (found,) = history(settings, text, "compare", x, y, "--plot-dir", plots)
        figures = (f"{found[key]:.3f}" for key in ("correlation", "ratio"))
        print_row(x, y, found["pairs"], *figures, found["plot"])
