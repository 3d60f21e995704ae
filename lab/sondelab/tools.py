"""Runs Sonde's own programs, on this machine or on a lab host."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import LabError
from .machine import Machine


@contextlib.contextmanager
def installed(bin_dir: Path) -> Iterator[Path]:
    """The prefix of an installed copy that was moved afterwards, and that every user can read."""
    with tempfile.TemporaryDirectory(prefix="sonde-prefix-") as folder:
        first, moved = Path(folder, "first"), Path(folder, "moved")
        install = ["cmake", "--install", str(bin_dir.parent), "--prefix", str(first)]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL, umask=0o022)
        first.rename(moved)
        Path(folder).chmod(0o755)
        yield moved


def _reject_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


@dataclass(frozen=True)
class Outcome:
    """How a program ended. A negative status is the signal that ended it."""

    status: int
    stdout: str
    stderr: str

    @property
    def record(self) -> Any:
        """Standard output, which must be exactly one JSON document."""
        return json.loads(self.stdout, parse_constant=_reject_constant)


class Probe:
    """A running program."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def wait(self, timeout: float = 60) -> Outcome:
        stdout, stderr = self.process.communicate(timeout=timeout)
        return Outcome(self.process.returncode, stdout, stderr)


class Server:
    """A sonded that is ready for clients."""

    def __init__(self, machine: Machine, command: list[object], nobody: bool) -> None:
        # A file, because a pipe that nobody reads would lose lines once it is full.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = machine.start(command, nobody, stdout=self._log, stderr=self._log)
        self._final_log = ""
        self.port = self._await_port()

    @property
    def log(self) -> str:
        if self._log.closed:
            return self._final_log
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def stop(self) -> int:
        """Ends the server as a service manager would, and returns its exit status."""
        self.process.terminate()
        status = self.process.wait(timeout=20)
        self._final_log = self.log
        self._log.close()
        return status

    def _await_port(self) -> int:
        deadline = time.monotonic() + 20
        while not (ready := re.search(r"listening on port (\d+)\D", self.log)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise LabError(f"sonded did not start: {self.log.strip()}")
            time.sleep(0.005)
        return int(ready[1])


class Tools:
    """The programs in `bin_dir`. They run on the lab host `on`, or else on this machine."""

    def __init__(self, bin_dir: Path, nobody: bool = False) -> None:
        self.bin_dir = bin_dir
        self.nobody = nobody
        self.local = Machine()
        self.servers: list[Server] = []

    def start(self, program: str, *arguments: object, on: Machine | None = None) -> Probe:
        return Probe((on or self.local).start([self.bin_dir / program, *arguments], self.nobody))

    def run(self, program: str, *arguments: object, on: Machine | None = None) -> Outcome:
        return self.start(program, *arguments, on=on).wait()

    def start_probe(self, name: str, *arguments: object, on: Machine | None = None) -> Probe:
        """Starts `sonde-NAME -J`."""
        return self.start(f"sonde-{name}", "-J", *arguments, on=on)

    def probe(self, name: str, *arguments: object, on: Machine | None = None) -> Outcome:
        return self.start_probe(name, *arguments, on=on).wait()

    def measure(self, name: str, *arguments: object, on: Machine | None = None) -> Any:
        """Returns the record of a probe that must succeed."""
        outcome = self.probe(name, *arguments, on=on)
        if outcome.status != 0:
            raise LabError(
                f"sonde-{name} exited {outcome.status}: {outcome.stderr}{outcome.stdout}"
            )
        return outcome.record

    def serve(self, *arguments: object, on: Machine | None = None) -> Server:
        """Starts sonded: on a lab host as it comes, on this machine on a free loopback port."""
        where = [] if on else ["--bind", "127.0.0.1", "--port", "0"]
        command = [self.bin_dir / "sonded", *where, *arguments]
        self.servers.append(Server(on or self.local, command, self.nobody))
        return self.servers[-1]

    def close(self) -> None:
        try:
            for server in self.servers:
                server.stop()
        finally:
            self.local.close()
