"""sonded under load on loopback: probes at once, silent connections, a long run of tests."""

from __future__ import annotations

import contextlib
import ctypes
import json
import re
import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sondelab import LabError, Tools

from .common import Settings, print_heading, print_row

PROBES_AT_ONCE = 500
SILENT_CONNECTIONS = 1000
TESTS_IN_A_ROW = 10_000
SHORT_TESTS: list[tuple[str, dict[str, str]]] = [
    ("tcp", {"bytes": "256K"}),
    ("rtt", {"packets": "2", "gap": "1ms"}),
    ("tcp", {"bytes": "256K", "reverse": "true", "streams": "4"}),
    ("mtu", {"bidir": "true"}),
    ("udp", {"bytes": "20K", "rate": "100M", "bidir": "true"}),
    ("host", {}),
    ("tcp", {"bytes": "256K", "iperf3": "true"}),
    ("trace", {"reverse": "true", "numeric": "true"}),
]
SLOW_TEST = ("abw", {"pairs": "10"})  # one in 200
LONG_TESTS = [
    ("tcp", "-t", 60, "-b", "10M", "-P", 4),
    ("tcp", "-t", 60, "-b", "10M", "-R"),
    ("udp", "-t", 60, "--bidir"),
    ("rtt", "--packets", 1000),
    ("tcp", "-t", 60, "-b", "10M", "--iperf3"),
]


class Library:
    """Probes inside this process, since a program for each would load the client's side more."""

    def __init__(self, bin_dir: Path) -> None:
        self.calls = ctypes.CDLL(str(bin_dir.parent / "lib" / "libsonde.so"))
        signatures: dict[str, tuple[Any, list[Any]]] = {
            "sonde_probe_new": (c_void_p, [c_char_p]),
            "sonde_probe_set": (c_int, [c_void_p, c_char_p, c_char_p]),
            "sonde_probe_run": (c_int, [c_void_p]),
            "sonde_probe_result": (c_void_p, [c_void_p]),
            "sonde_probe_free": (None, [c_void_p]),
            "sonde_record_format": (c_void_p, [c_void_p, c_char_p]),
            "sonde_free": (None, [c_void_p]),
        }
        for name, (result, arguments) in signatures.items():
            getattr(self.calls, name).restype = result
            getattr(self.calls, name).argtypes = arguments

    def measure(self, name: str, options: dict[str, str]) -> Any:
        probe = self.calls.sonde_probe_new(name.encode())
        for key, value in options.items():
            if self.calls.sonde_probe_set(probe, key.encode(), value.encode()) != 0:
                raise LabError(f"{name} does not take --{key} {value}")
        self.calls.sonde_probe_run(probe)
        text = self.calls.sonde_record_format(self.calls.sonde_probe_result(probe), b"json")
        record = json.loads(ctypes.string_at(text))
        self.calls.sonde_free(text)
        self.calls.sonde_probe_free(probe)
        return record


@dataclass(frozen=True)
class Usage:
    descriptors: int
    threads: int
    resident_mb: float
    peak_mb: float


class Subject:
    """A fresh sonded with its default limits."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.library = Library(tools.bin_dir)
        self.server = tools.serve("--iperf3-port", 0)
        self.iperf3_port = re.findall(r"iperf3 on port (\d+)", self.server.log)[0]
        self.folder = Path(f"/proc/{self.server.process.pid}")
        self.at_rest = self.usage()

    def target(self, iperf3: bool = False) -> str:
        return f"127.0.0.1:{self.iperf3_port if iperf3 else self.server.port}"

    def measure(self, name: str, options: dict[str, str]) -> Any:
        return self.library.measure(name, {"target": self.target("iperf3" in options), **options})

    def usage(self) -> Usage:
        status = dict(re.findall(r"(\w+):\s+(\d+)", (self.folder / "status").read_text()))
        return Usage(
            len(list((self.folder / "fd").iterdir())),
            int(status["Threads"]),
            int(status["VmRSS"]) / 1024,
            int(status["VmHWM"]) / 1024,
        )

    def await_usage(self, condition: Callable[[Usage], bool]) -> Usage:
        """Gives up after 5 s, so that a leak shows in the figures."""
        deadline = time.monotonic() + 5
        while not condition(usage := self.usage()) and time.monotonic() < deadline:
            time.sleep(0.001)
        return usage

    def settle(self) -> Usage:
        rest = self.at_rest
        return self.await_usage(
            lambda now: (now.descriptors, now.threads) == (rest.descriptors, rest.threads)
        )


def report(case: str, outcome: str, usage: Usage) -> None:
    memory = f"{usage.resident_mb:.1f}", f"{usage.peak_mb:.1f}"
    print_row(case, outcome, usage.descriptors, usage.threads, *memory)


def outcome_of(record: Any) -> str:
    return "ok" if record["status"] == "ok" else f"{record['probe']} {record['error']['code']}"


def summarise(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())


def probes_at_once(subject: Subject, _: Settings) -> None:
    together = threading.Barrier(PROBES_AT_ONCE)

    def ping() -> Any:
        together.wait()
        return subject.measure("rtt", {"packets": "100", "gap": "100ms"})

    with ThreadPoolExecutor(PROBES_AT_ONCE) as pool:
        probes = [pool.submit(ping) for _ in range(PROBES_AT_ONCE)]
        busiest = subject.usage()
        while not all(probe.done() for probe in probes):
            busiest = max(busiest, subject.usage(), key=lambda usage: usage.threads)
            time.sleep(0.1)
        records = [probe.result() for probe in probes]
    loss = max(record.get("rtt", {}).get("loss_ratio", 1) for record in records)
    outcome = f"{summarise(Counter(map(outcome_of, records)))}; worst loss {loss:.0%}"
    report(f"{PROBES_AT_ONCE} rtt probes at once", outcome, busiest)
    report("afterwards", "", subject.settle())


def silent_connections(subject: Subject, _: Settings) -> None:
    with contextlib.ExitStack() as connections:
        for _count in range(SILENT_CONNECTIONS):
            connections.enter_context(socket.create_connection(("127.0.0.1", subject.server.port)))
        began = time.monotonic()
        record = subject.measure("tcp", {"bytes": "1M", "streams": "4"})
        outcome = f"a tcp test meanwhile: {outcome_of(record)} in {time.monotonic() - began:.2f} s"
        report(f"{SILENT_CONNECTIONS} silent connections", outcome, subject.usage())
    report("afterwards", "", subject.settle())


def break_off(subject: Subject, number: int) -> str:
    """Kills a client at a moment that moves from its set-up into its data."""
    name, *options = LONG_TESTS[number % len(LONG_TESTS)]
    subject.settle()
    process = subject.tools.start_probe(str(name), *options, subject.target("--iperf3" in options))
    subject.await_usage(lambda now: now.threads > subject.at_rest.threads)
    time.sleep(number % 16 / 1000)
    process.process.kill()
    return "killed" if process.wait().status < 0 else f"{name} ended by itself"


def tests_in_a_row(subject: Subject, settings: Settings) -> None:
    total = settings.runs or TESTS_IN_A_ROW
    outcomes: Counter[str] = Counter()
    for done in range(1, total + 1):
        if done % 10 == 0:
            outcomes[break_off(subject, done // 10)] += 1
        else:
            test = SLOW_TEST if done % 200 == 1 else SHORT_TESTS[done % 10 % len(SHORT_TESTS)]
            outcomes[outcome_of(subject.measure(*test))] += 1
        if done in (total // 10, total // 2, total):
            report(f"{done} tests in a row", summarise(outcomes), subject.settle())


CASES = {"at-once": probes_at_once, "silent": silent_connections, "in-a-row": tests_in_a_row}


def run(settings: Settings) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    print_heading("Load", "Outcome", "Descriptors", "Threads", "Resident MB", "Peak MB")
    for index, case in enumerate(case for name, case in CASES.items() if settings.only in name):
        with contextlib.closing(Tools(settings.bin_dir)) as tools:
            subject = Subject(tools)
            if index == 0:
                report("none", "", subject.at_rest)
            case(subject, settings)
