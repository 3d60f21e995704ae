"""CUBIC on a veth pair: rate, and both ends' costs per gigabyte, beside other testers."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

from sondelab import Lab

from .common import Iperf3, Settings, print_heading, print_row, second_iperf3, served_lab

SECONDS = 2
TICKS_A_SECOND = 100  # of /proc/stat, on every architecture that Debian has
# iperf's own port is nuttcp's too.
SERVERS = ("iperf3 -s", "iperf -s -p 6001", "nuttcp -S --nofork")


def sonde_bps(output: str) -> float:
    return float(json.loads(output)["forward"]["overall_bps"])


def iperf3_bps(output: str) -> float:
    return float(json.loads(output)["end"]["sum_received"]["bits_per_second"])


def iperf2_bps(output: str) -> float:
    rows = [line.split(",") for line in output.split()]
    return sum(float(row[8]) for row in rows if row[5] != "-1")  # -1 is a sum, in some versions


def nuttcp_bps(output: str) -> float:
    return float(output.split("rate_Mbps=")[1].split()[0]) * 1e6


@dataclass(frozen=True)
class Tester:
    name: str
    arguments: str  # the number of streams follows
    read_bps: Callable[[str], float]
    program: str = ""  # if it is not the first word of the name


TESTERS = (
    Tester("iperf3", f"-J -c far4 -t {SECONDS} -P", iperf3_bps),
    Tester("iperf3 -Z", f"-J -c far4 -t {SECONDS} -P", iperf3_bps),
    Tester("iperf3 -Z -l 1M", f"-J -c far4 -t {SECONDS} -P", iperf3_bps),
    Tester("iperf", f"-y C -c far4 -p 6001 -t {SECONDS} -P", iperf2_bps),
    Tester("nuttcp", f"-fparse -T {SECONDS} -N", nuttcp_bps),
    Tester("sonde-tcp", f"-J far4 -t {SECONDS} -P", sonde_bps),
)


def testers_of(iperf3: Iperf3) -> list[Tester]:
    """As it comes, and then with every flag that makes it faster."""
    common = f"-J -c far4 -p {iperf3.port} -t {SECONDS} -P"
    return [
        Tester(f"{iperf3.name} {flags}".strip(), f"{flags} {common}", iperf3_bps, iperf3.program)
        for flags in ("", "-Z --skip-rx-copy -l 1M")
    ]


@dataclass(frozen=True)
class Sample:
    """The costs are those of the whole machine, per gigabyte."""

    bps: float
    cpu_s: float
    switches: float
    system_calls: float
    resident_kb: float  # of the client


NO_SAMPLE = Sample(*[float("nan")] * 5)


def machine_totals() -> tuple[float, int]:
    """Busy seconds and context switches."""
    lines = {
        line.split()[0]: line.split()[1:] for line in Path("/proc/stat").read_text().splitlines()
    }
    user, nice, system, _, _, irq, softirq = map(int, lines["cpu"][:7])
    return (user + nice + system + irq + softirq) / TICKS_A_SECOND, int(lines["ctxt"][0])


def count_system_calls() -> subprocess.Popen[str] | None:
    """Counts until its input closes. A tracepoint, unlike strace, leaves the rate as it is."""
    if not shutil.which("perf"):
        return None
    command = ["perf", "stat", "-a", "-x", ",", "-e", "raw_syscalls:sys_enter", "cat"]
    counter = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    time.sleep(0.2)
    return counter


def counted(counter: subprocess.Popen[str] | None) -> float:
    found = re.match(r"\d+", counter.communicate()[1]) if counter else None
    return float(found[0]) if found else float("nan")


def sample(lab: Lab, tester: Tester, command: list[object]) -> Sample:
    counter = count_system_calls()
    cpu_before, switches_before = machine_totals()
    client = lab.near.start(command)
    time.sleep(0.9 * SECONDS)
    resident = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{client.pid}/status").read_text())
    output = client.communicate(timeout=30)[0]
    cpu, switches = machine_totals()
    calls = counted(counter)
    bps = tester.read_bps(output)
    gigabytes = bps * SECONDS / 8e9
    return Sample(
        bps,
        (cpu - cpu_before) / gigabytes,
        (switches - switches_before) / gigabytes,
        calls / gigabytes,
        float(resident[1]) if resident else float("nan"),
    )


def command_of(settings: Settings, tester: Tester, streams: int) -> list[object] | None:
    program, *flags = [tester.program] if tester.program else tester.name.split()
    found = shutil.which(program, path=settings.bin_dir) or shutil.which(program)
    host = ["far4"] if program == "nuttcp" else []
    return [found, *flags, *tester.arguments.split(), streams, *host] if found else None


def compare(settings: Settings, lab: Lab, streams: int, second: Iperf3 | None) -> None:
    newest = testers_of(second) if second else []
    testers = [*TESTERS[:-1], *newest, TESTERS[-1]]
    samples: dict[str, list[Sample]] = {}
    for _ in range(settings.runs or 5):
        for tester in testers:
            if command := command_of(settings, tester, streams):
                # A tester that refuses this many streams prints no rate.
                with contextlib.suppress(ValueError, LookupError, ZeroDivisionError):
                    one = sample(lab, tester, command)
                    samples.setdefault(tester.name, []).append(one)
    medians = {
        name: Sample(*map(median, zip(*map(astuple, runs)))) for name, runs in samples.items()
    }
    base = medians.get("iperf3", NO_SAMPLE)
    best = max((medians[one.name].bps for one in newest if one.name in medians), default=None)
    for tester in testers:
        if tester.name not in medians:
            why = "gave no rate" if command_of(settings, tester, streams) else "not installed"
            print_row(streams, f"`{tester.name}`", why, *[""] * 7)
            continue
        one = medians[tester.name]
        print_row(
            streams,
            f"`{tester.name}`",
            f"{one.bps / 1e9:.1f}",
            f"{one.bps / base.bps:.2f}",
            f"{one.bps / best:.2f}" if best else "",
            f"{one.cpu_s:.3f}",
            f"{one.cpu_s / base.cpu_s:.2f}",
            f"{one.system_calls:.0f}",
            f"{one.switches:.0f}",
            f"{one.resident_kb / 1024:.1f}",
        )


def run(settings: Settings) -> None:
    second = second_iperf3()
    print_heading(
        "Streams", "Tester", "Gbit/s", "To iperf3", "To the newest", "CPU s/GB", "To iperf3",
        "System calls/GB", "Context switches/GB", "Resident MB",
    )  # fmt: skip
    with served_lab(settings) as (lab, _):
        # Not every tester can choose a stack, so the route does.
        lab.near.ip("route add 192.0.2.2 dev to-far congctl cubic")
        for server in map(str.split, SERVERS):
            if shutil.which(server[0]):
                lab.far.start(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        if second:
            lab.far.start([second.program, "-s", "-p", second.port], stdout=subprocess.DEVNULL)
        time.sleep(0.5)
        for streams in (1, 8, 128):
            if f"{streams} streams".startswith(settings.only):
                compare(settings, lab, streams, second)
