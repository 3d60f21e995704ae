"""The archive with 40 paths and a sample every 5 minutes: import, alarms and the report."""

from __future__ import annotations

import json
import math
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from .common import Settings, print_heading, print_row, served_lab

PATHS = 40
PERIOD_S = 300
CASES = {"hundredth": 3.65, "tenth": 36.5, "year": 365.0}


def real_record(settings: Settings) -> Any:
    with served_lab(settings, "rate=100M load=30% rtt=20ms") as (lab, tools):
        return tools.measure("abw", "far", on=lab.near)


def write_records(path: Path, model: Any, days: float) -> int:
    """Copies of `model` in order of time, with a daily cycle, noise and one drop for each path."""
    model = {**model, "id": "@id", "time": "@time", "target": "@target"}
    model["forward"] = {**model["forward"], "available_bps": "@bps", "lower_bound": False}
    model["rtt"] = {**model["rtt"], "median_s": "@rtt"}
    form = json.dumps(model, separators=(",", ":")).replace("%", "%%") + "\n"
    for name, field in (("id", '"%(id)032x"'), ("bps", "%(bps)d"), ("rtt", "%(rtt).6f")):
        form = form.replace(f'"@{name}"', field)
    form = form.replace("@time", "%(time)s").replace("@target", "far%(host)d.example.org")
    chance = random.Random(1)
    rounds = round(days * 86400 / PERIOD_S)
    drops = [chance.randrange(rounds // 2, rounds) for _ in range(PATHS)]
    start = time.time() - rounds * PERIOD_S
    with path.open("w") as file:
        for index in range(rounds):
            now = start + index * PERIOD_S
            when = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(now))
            level = 7e7 * (1 + 0.1 * math.sin(now / 86400 * math.tau))
            for host, drop in enumerate(drops):
                bps = level * chance.gauss(1, 0.04) * (0.5 if 0 <= index - drop < 288 else 1)
                figures = {"bps": bps, "rtt": 0.02 + chance.expovariate(2000), "host": host}
                file.write(form % {"id": chance.getrandbits(128), "time": when, **figures})
    return rounds * PATHS


def timed(*command: str | Path) -> tuple[float, str]:
    """Returns the seconds, and those with the peak memory as a table cell."""
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, f"{seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def time_next_alarms(history: Path, archive: Path, model: Any) -> str:
    """The pass that cron runs: one new sample for each path."""
    records = archive.with_name("round.jsonl")
    write_records(records, model, PERIOD_S / 86400)
    timed(history, "import", archive, records)
    return timed(history, "alarms", archive)[1]


def measure(settings: Settings, model: Any, records: Path, count: int, days: float) -> None:
    history, folder = settings.bin_dir / "sonde-history", records.parent
    archive = folder / "sonde.db"
    record_bytes = records.stat().st_size // count
    seconds, cell = timed(history, "import", archive, records)
    records.unlink()
    print_row(
        f"{days:g}",
        f"{count:,} of {record_bytes} bytes",
        f"{archive.stat().st_size / 2**20:,.0f} MB",
        f"{count / seconds:,.0f}/s, {cell}",
        timed(history, "alarms", archive)[1],
        time_next_alarms(history, archive, model),
        timed(settings.bin_dir / "sonde-report", archive, folder / "site")[1],
    )


def run(settings: Settings) -> None:
    model = real_record(settings)
    print_heading("days", "records", "archive", "import", "first alarms", "next alarms", "report")
    for name, days in CASES.items():
        if settings.only in name:
            with tempfile.TemporaryDirectory(dir=settings.output_dir) as folder:
                records = Path(folder) / "records.jsonl"
                measure(settings, model, records, write_records(records, model, days), days)
