"""scripts/run without a host: measures an emulated path, and prints the truth beside it."""

from __future__ import annotations

import contextlib
import ctypes
from pathlib import Path
from typing import Any

from .cli import DEFAULT_BIN_DIR, exit_with
from .errors import LabError, LabUnavailableError
from .lab import Lab
from .machine import Machine
from .tools import Tools

PATH = "rate=100M load=30% rtt=40ms"
PATH_IN_WORDS = "100 Mbit/s, 40 ms round trip, 30% taken by other traffic"
TCP_PAYLOAD_SHARE = 1448 / 1500  # after the IPv4 and TCP headers, with timestamps
# Above this share of late packets, the emulated path was not the one that was asked for.
TOLERABLE_LATE_SHARE = 0.1


def as_text(bin_dir: Path, record_json: str) -> str:
    """What the probe would have printed without -J."""
    library = ctypes.CDLL(str(bin_dir.parent / "lib" / "libsonde.so"))
    library.sonde_record_parse.restype = library.sonde_record_format.restype = ctypes.c_void_p
    record = ctypes.c_void_p(library.sonde_record_parse(record_json.encode(), None))
    if not record:
        raise LabError(f"not a record: {record_json!r}")
    text = ctypes.c_void_p(library.sonde_record_format(record, b"text"))
    result = ctypes.string_at(text).decode()
    library.sonde_free(text)
    library.sonde_record_free(record)
    return result


def show_check(tools: Tools, target: str, on: Machine | None = None) -> Any:
    print(f"\n$ sonde check -4 {target}", flush=True)
    outcome = tools.probe("check", "-4", target, on=on)
    if outcome.stdout:
        print(as_text(tools.bin_dir, outcome.stdout), end="", flush=True)
    if outcome.status != 0:
        raise LabError(f"sonde-check exited {outcome.status}: {outcome.stderr.strip()}")
    return outcome.record


def print_row(label: str, truth: float, measured: float | None, unit: str) -> None:
    scale = {"Mbit/s": 1e-6, "ms": 1e3}[unit]
    if measured is None:
        figures = f"{'unknown':>10}{'':8}"
    else:
        error = round(measured * scale, 1) - round(truth * scale, 1)  # so that the row adds up
        figures = f"{measured * scale:10.1f}{error:+8.1f}"
    print(f"{label:21}{truth * scale:7.1f}{figures}  {unit}")


def compare(lab: Lab, record: Any) -> None:
    there, back = lab.path.truth["forward"], lab.path.truth["reverse"]
    assert there.capacity_bps and there.available_bps
    forward = record["forward"]
    tcp_bps = there.available_bps * TCP_PAYLOAD_SHARE
    print(f"\n{'Forward':21}{'truth':>7}{'measured':>10}{'error':>8}")
    print_row("Round trip", there.delay_s + back.delay_s, record["rtt"]["min_s"], "ms")
    print_row("Capacity", there.capacity_bps, forward.get("capacity_bps"), "Mbit/s")
    print_row("Available", there.available_bps, forward.get("available_bps"), "Mbit/s")
    print_row("TCP throughput", tcp_bps, forward.get("throughput_bps"), "Mbit/s")
    print("TCP's truth is the available bandwidth less the packet headers.")


def measure_lab(lab: Lab, tools: Tools) -> None:
    print(f"An emulated path from near to far: {PATH_IN_WORDS}.", flush=True)
    tools.serve(on=lab.far)
    compare(lab, show_check(tools, "far", lab.near))
    counters = lab.path.counters()
    if counters.late > TOLERABLE_LATE_SHARE * counters.packets:
        print(
            f"The emulator delivered {counters.late} of {counters.packets} packets late, so the "
            "path was rougher than stated. It needs an idle processor of its own."
        )


def measure_loopback(tools: Tools, reason: Exception) -> None:
    print(f"No emulated path ({reason}): it needs root, or user namespaces and /dev/net/tun.")
    print("Measuring loopback instead, where the figures are those of this host.", flush=True)
    show_check(tools, f"127.0.0.1:{tools.serve().port}")


def main() -> int:
    with contextlib.ExitStack() as cleanup:
        tools = Tools(DEFAULT_BIN_DIR)
        cleanup.callback(tools.close)
        try:
            lab = cleanup.enter_context(Lab(tools.bin_dir, PATH, spin=True))
        except LabUnavailableError as reason:
            measure_loopback(tools, reason)
        else:
            measure_lab(lab, tools)
    return 0


if __name__ == "__main__":
    exit_with(main)
