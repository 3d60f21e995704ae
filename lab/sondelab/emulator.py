"""The lab-emulator process, and what it reports."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import LabError, LabUnavailableError
from .host import Host


@dataclass(frozen=True)
class Truth:
    """One direction of the path. The rates count IP bytes, and are None without a limit."""

    capacity_bps: float | None
    available_bps: float | None
    delay_s: float


@dataclass(frozen=True)
class Counters:
    """One direction since the lab began; path_model.h and lane.h explain each count."""

    packets: int
    bytes: int
    delivered_packets: int
    delivered_bytes: int
    too_big: int
    lost: int
    overflowed: int
    duplicated: int
    reordered: int
    under_way: int
    late: int
    stalled: int
    failed: int
    most_late_ns: int
    snared: int
    offloaded: int
    coalesced: int


@dataclass(frozen=True)
class Sign:
    """Packets, known by their content. The first `skip` of them do not count."""

    direction: str
    protocol: int
    pattern: bytes = b""
    least_length: int = 0
    skip: int = 0


class Emulator:
    """Gives `left` a device `to-far` and `right` a device `to-near`, and carries their packets."""

    def __init__(self, program: Path, left: Host, right: Host, spin_cpu: int | None) -> None:
        if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
            raise LabUnavailableError("no access to /dev/net/tun")
        if not program.exists():
            raise LabError(f"{program} is missing: build with BUILD_TESTING on")
        command: list[object] = [program, "sleep"]
        if spin_cpu is not None:
            command = ["taskset", "--cpu-list", spin_cpu, program, "spin"]
        for host, device in ((left, "to-far"), (right, "to-near")):
            command += [f"/proc/{host.namespace.pid}/ns/net", device, host.ipv4]
        self._process = left.start(command, stdin=subprocess.PIPE)
        self.truth: dict[str, Truth] = {}

    def set_path(self, forward: str, reverse: str | None = None) -> None:
        """Takes specs as in path_spec.h. By default the way back is the same, with its own luck."""
        back = forward if reverse is None else reverse
        for direction, spec in (("forward", f"seed=1 {forward}"), ("reverse", f"seed=2 {back}")):
            self.truth[direction] = Truth(**self._ask(f"{direction} path {' '.join(spec.split())}"))

    def cut(self) -> None:
        """From now on nothing gets through, and nobody is told."""
        self.set_path("loss=100%")

    def snare(self, action: str, sign: Sign, count: int = 1) -> None:
        """The actions are `lose`, `duplicate`, `reorder`, and `halt`, which stops that direction
        at the packet until `release`. A direction has one snare at a time."""
        numbers = f"{sign.skip} {count} {sign.protocol:d} {sign.least_length}"
        self._ask(f"{sign.direction} snare {action} {numbers} {sign.pattern.hex()}")

    def release(self, direction: str) -> None:
        self._ask(f"{direction} release")

    def counters(self, direction: str = "forward") -> Counters:
        return Counters(**self._ask(f"{direction} counters"))

    def wait_until(
        self, condition: Callable[[Counters], bool], direction: str = "forward", timeout: float = 20
    ) -> Counters:
        """Returns the first counters that meet the condition."""
        deadline = time.monotonic() + timeout
        while not condition(counters := self.counters(direction)):
            if time.monotonic() > deadline:
                raise LabError(f"still waiting after {timeout} s, at {counters}")
            time.sleep(0.005)
        return counters

    def settle(self, direction: str = "forward") -> Counters:
        """Waits until no packet is under way."""
        return self.wait_until(lambda counters: counters.under_way == 0, direction)

    def _ask(self, command: str) -> Any:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        with contextlib.suppress(BrokenPipeError):
            print(command, file=process.stdin, flush=True)
        line = process.stdout.readline()
        if not line:
            reason = process.stderr.read().strip()
            kind = LabUnavailableError if "/dev/net/tun" in reason else LabError
            raise kind(f"the emulator ended: {reason}")
        answer = json.loads(line)
        if "error" in answer:
            raise (LabUnavailableError if "unavailable" in answer else LabError)(answer["error"])
        return answer
