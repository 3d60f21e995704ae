"""A mesh of 20 boxes on one switch: the length of a round, and what it costs each box."""

from __future__ import annotations

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from sondelab import Lab, LabError, Tools

from .common import Settings, print_heading, print_row

BOXES = 20
# The boxes share this machine's processors, so TCP is paced.
CASES = {
    "rtt and trace": "[probe rtt]\nevery = 5min\n[probe trace]\nevery = 10min\n",
    "tcp, 1 s at 20 Mbit/s": "[probe tcp]\nevery = 2h\ntime = 1\nrate = 20M\n",
}


def address(box: int) -> str:
    return f"198.51.100.{box + 1}"


def add_switch(lab: Lab) -> None:
    """The lab's hosts stand in a row; this puts each one hop from every other."""
    first, *others = lab.hosts
    first.ip("link add mesh up type bridge")
    for box, host in enumerate(others):
        first.ip(
            f"link add port{box} up master mesh type veth peer name mesh netns {host.namespace.pid}"
        )
    for box, host in enumerate(lab.hosts):
        host.ip("link set mesh up", f"address add {address(box)}/24 dev mesh")


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_round(lab: Lab, tools: Tools, work: str, root: Path) -> list[object]:
    """All boxes start at once, as on their first round, which is the worst case."""
    hosts = "".join(f"[host {address(box)}]\n" for box in range(BOXES))
    folders = [root / host.name for host in lab.hosts]
    for folder in folders:
        folder.mkdir()
        (folder / "ini").write_text(f"[mesh]\n{hosts}{work}[alarms]\n[prometheus]\nfile = prom\n")
    served_s = -sum(processor_seconds(server.process.pid) for server in tools.servers)
    timed = ["time", "--format=%e %U %S %M", tools.bin_dir / "sonde-run"]
    rounds = [host.start([*timed, folder / "ini"]) for host, folder in zip(lab.hosts, folders)]
    costs = []
    for one in rounds:
        errors = one.communicate(timeout=600)[1]
        if one.returncode:
            raise LabError(f"sonde-run failed: {errors}")
        costs.append([float(word) for word in errors.split()[-4:]])
    served_s += sum(processor_seconds(server.process.pid) for server in tools.servers)
    records: list[Any] = []
    for folder in folders:
        export = [str(tools.bin_dir / "sonde-history"), "export", str(folder / "sonde.db")]
        records += map(json.loads, subprocess.check_output(export).splitlines())
    return [
        f"{Counter(one['status'] for one in records)['ok']} of {len(records)}",
        f"{max(cost[0] for cost in costs):.1f} s",
        f"{max(one.get('queued_s', 0) for one in records):.1f} s",
        f"{statistics.mean(cost[1] + cost[2] for cost in costs):.2f} s",
        f"{served_s / BOXES:.2f} s",
        f"{max(cost[3] for cost in costs) / 1000:.0f} MB",
        f"{(folders[0] / 'prom').stat().st_size / 1000:.0f} kB",
    ]


def run(settings: Settings) -> None:
    with contextlib.ExitStack() as cleanup:
        lab = cleanup.enter_context(Lab(settings.bin_dir, routers=BOXES - 2))
        tools = cleanup.enter_context(contextlib.closing(Tools(settings.bin_dir)))
        add_switch(lab)
        for host in lab.hosts:
            tools.serve(on=host)
        costs = ("CPU, measuring", "CPU, serving", "Largest process", "Prometheus file")
        print_heading("Work", "Succeeded", "Round", "Longest wait at a server", *costs)
        for name, work in CASES.items():
            for _ in range((settings.runs or 1) * (settings.only in name)):
                with tempfile.TemporaryDirectory(prefix="sonde-mesh-") as root:
                    print_row(name, *run_round(lab, tools, work, Path(root)))
