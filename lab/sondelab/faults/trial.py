"""Runs one cell of the matrix."""

from __future__ import annotations

import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import LabError
from ..lab import Lab
from ..tools import Outcome, Probe, Tools
from . import verdict
from .matrix import OK, THROUGHOUT, Cell
from .scene import Scene
from .subjects import PATH

# A fault that the other end is told of gets a long --silence, so that waiting it out fails. The
# short one outlasts the 3 s after which a client could take silence for blocked UDP.
SHORT_SILENCE_S, LONG_SILENCE_S = 4, 60
_SANITIZER_MARKS = ("Sanitizer", "runtime error:")


@dataclass
class Result:
    cell: Cell
    outcome: Outcome | None = None
    ended_s: float = 0  # from the fault to the client's end
    next_waited_s: float = 0  # the next client, in the queue
    server_log: str = ""
    problems: list[str] = field(default_factory=list)


class _Trial:
    def __init__(self, scene: Scene, cell: Cell, slack_s: float) -> None:
        self.scene, self.cell, self.fault, self.slack_s = scene, cell, cell.fault, slack_s
        self.tools = Tools(scene.bin_dir)
        self.result = Result(cell)
        self.silence_s = SHORT_SILENCE_S if self.fault.silent else LONG_SILENCE_S

    def occupy_server(self) -> Probe:
        """A trickle on far's own loopback holds the turn, and has it by its first row."""
        arguments = ("-t", 50, "-b", "16k", "-l", 100, "-i", 0.1, "localhost")
        holder = self.tools.start("sonde-udp", *arguments, on=self.scene.lab.far)
        if not holder.process.stdout or not holder.process.stdout.readline():
            raise LabError(f"the test that holds the queue failed: {holder.wait().stderr}")
        return holder

    def start_client(self) -> Probe:
        client, subject = self.scene.client, self.cell.subject
        command = [*client.wrapper, self.scene.bin_dir / f"sonde-{subject.probe}", "-J"]
        command += ["--silence", str(self.silence_s), *subject.arguments.split()]
        client.process = client.host.start([*command, *client.arguments], self.scene.nobody)
        return Probe(client.process)

    def run_until_struck(self) -> Probe:
        """A `self-triggered` fault has set snares of its own."""
        if self.cell.phase == THROUGHOUT or "self-triggered" in self.fault.traits:
            return self.start_client()
        path, sign = self.scene.lab.path, self.cell.subject.signs[self.cell.phase]
        path.snare("halt", sign)
        client = self.start_client()
        patience = self.cell.subject.seconds + 20
        path.wait_until(
            lambda seen: seen.snared > 0 or client.process.poll() is not None,
            sign.direction,
            patience,
        )
        if not path.counters(sign.direction).snared:
            raise LabError(f"the client ended before that phase: {client.wait()}")
        self.fault.strike(self.scene)
        path.release(sign.direction)
        return client

    def await_client(self, client: Probe, since: float) -> None:
        """A check goes on after a part has failed, and any test may that does not need the end
        at fault just then."""
        allowed = self.cell.subject.seconds + self.fault.delay_s + self.slack_s
        allowed += self.silence_s if self.fault.silent else 0
        try:
            self.result.outcome = client.wait(max(0, since + allowed - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.result.problems.append(f"still running after {allowed:.1f} s")
            client.process.terminate()
            self.result.outcome = client.wait()
        self.result.ended_s = time.monotonic() - since

    def try_next_client(self, allowed_s: float) -> None:
        self.fault.mend(self.scene)
        arguments = ("-n", "10K", "--max-wait", allowed_s, "far4")
        outcome = self.tools.probe("tcp", *arguments, on=self.scene.lab.near)
        if outcome.status == OK:
            self.result.next_waited_s = outcome.record["queued_s"]
        else:
            self.result.problems.append(f"the next client failed: {outcome.stderr.strip()}")

    def run(self) -> None:
        scene, fault = self.scene, self.fault
        fault.prepare(scene)
        scene.start_server()
        fault.begin(scene)
        holder = self.occupy_server() if self.cell.phase == "queue" else None
        client = self.run_until_struck()
        struck = time.monotonic()
        if holder:
            time.sleep(fault.delay_s if "long-queue" in fault.traits else 0)
            holder.process.send_signal(signal.SIGINT)
        fault.follow(scene)
        if "client-waits" in fault.traits:
            # A stopped client's kernel goes on moving data until its buffers are full or empty.
            self.try_next_client(self.cell.subject.seconds + self.silence_s + self.slack_s)
            scene.resume("client")
            self.await_client(client, time.monotonic())
        else:
            self.await_client(client, struck)
            self.try_next_client(self.slack_s + (self.silence_s if fault.silent else 0))

    def stop_servers(self) -> None:
        self.scene.resume("server")
        status = self.scene.servers[-1].stop()
        log = self.result.server_log = "".join(server.log for server in self.scene.servers)
        if status not in (OK, -signal.SIGTERM) or any(mark in log for mark in _SANITIZER_MARKS):
            self.result.problems.append(f"the server ended with status {status}: {log}")


def run_cell(cell: Cell, bin_dir: Path, programs: Path, timed: bool) -> Result:
    """`bin_dir` has the emulator, and `programs` a copy of Sonde that every user can run. Unless
    `timed`, deadlines leave room for a busy machine, and rates are only held against the link's."""
    with Lab(bin_dir, PATH) as lab:
        trial = _Trial(Scene(lab, programs, cell.subject, cell.phase), cell, 1 if timed else 15)
        trial.run()
        trial.stop_servers()
        assert trial.result.outcome
        counters = {way: lab.path.counters(way) for way in ("forward", "reverse")}
        trial.result.problems += verdict.judge(cell, trial.result.outcome, counters, timed)
    return trial.result
