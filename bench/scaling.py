"""Work that has to grow in step with its input, at the usual size and at ten times that."""

from __future__ import annotations

import json
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .common import Settings, print_heading, print_row
from .history_scale import timed

Command = Sequence["str | Path"]


def flows_to_prometheus(bin_dir: Path, folder: Path, rows: int) -> Command:
    row = (
        "2026-01-01 00:00:00,2026-01-01 00:00:10,192.0.2.1,10.0.{}.{},40000,443,TCP,9000,9000000\n"
    )
    lines = (row.format(*divmod(n, 250)) for n in range(rows))
    (folder / "flows").write_text("ts,te,sa,da,sp,dp,pr,ipkt,ibyt\n" + "".join(lines))
    return [bin_dir / "sonde-flow", "--format=prometheus", "-o", folder / "out", folder / "flows"]


def alarms_together(bin_dir: Path, folder: Path, paths: int) -> Command:
    """Each path is traced too, so that the alarms look for shared hops."""
    noise = random.Random(1)
    with (folder / "records").open("w") as file:
        for row in range(220):
            when = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1.7e9 + row * 1800))
            for path in range(paths):
                head = {"schema": 1, "time": when, "status": "ok", "source": "near"}
                rate = {"throughput_bps": (1e8 if row < 200 else 3e7) * noise.gauss(1, 0.02)}
                route = {"hops": [{"address": "192.0.2.1"}], "hop_count": 1}
                for probe, figures in [("tcp", rate), ("trace", route)][: 1 + (row % 10 == 0)]:
                    record = {**head, "probe": probe, "target": f"far{path}", "forward": figures}
                    file.write(json.dumps(record) + "\n")
    timed(bin_dir / "sonde-history", "import", folder / "db", folder / "records")
    return [bin_dir / "sonde-history", "alarms", folder / "db"]


def check_hosts(bin_dir: Path, folder: Path, hosts: int) -> Command:
    names = [f"far{n}.example.org" for n in range(hosts)]
    text = "".join(f"[host {name}]\n" for name in names) + "[probe rtt]\nevery = 5min\n"
    (folder / "ini").write_text(f"{text}[probe abw]\nevery = 1h\nhosts = {' '.join(names)}\n")
    return [bin_dir / "sonde-run", "--check", folder / "ini"]


CASES: dict[str, tuple[Callable[[Path, Path, int], Command], int]] = {
    "flow rows to a Prometheus file": (flows_to_prometheus, 1000),
    "alarms of paths that drop together": (alarms_together, 40),
    "hosts in sonde-run --check": (check_hosts, 1000),
}


def run(settings: Settings) -> None:
    print_heading("case", "usual size", "time", "at ten times", "ratio")
    for name, (prepare, size) in CASES.items():
        if settings.only not in name:
            continue
        seconds = []
        for count in (size, 10 * size):
            with tempfile.TemporaryDirectory(dir=settings.output_dir) as folder:
                seconds.append(timed(*prepare(settings.bin_dir, Path(folder), count))[0])
        usual, large = seconds
        print_row(name, size, f"{usual:.3f} s", f"{large:.3f} s", f"{large / usual:.1f}")
