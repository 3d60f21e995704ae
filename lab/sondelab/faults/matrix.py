"""The faults, where each applies, and how the client must end."""

from __future__ import annotations

import signal
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from socket import IPPROTO_UDP

from .scene import IDLE_ENTRY_S, PAUSE_S, Scene
from .subjects import PHASES, SUBJECTS, Subject

OK, LOCAL, UNREACHABLE, REFUSED, BROKE_OFF = 0, 1, 3, 4, 5
KILLED = -signal.SIGKILL
THROUGHOUT = "throughout"

Step = Callable[[Scene], None]
Statuses = Collection[int]


def _nothing(scene: Scene) -> None:
    pass


@dataclass(frozen=True)
class Fault:
    """`statuses` are the client's right exit statuses, by "SUBJECT PHASE", "PROBE PHASE" or
    phase; the fault applies wherever there are any. There are several where the fault races with
    the end of the test, or may find nothing left to spoil."""

    name: str
    statuses: Mapping[str, Statuses]
    prepare: Step = _nothing  # before either end starts
    begin: Step = _nothing  # between the server's start and the client's
    strike: Step = _nothing  # while the path is halted at the phase's sign
    follow: Step = _nothing  # once the path runs again
    mend: Step = _nothing  # before the next client
    silent: bool = False  # nobody is told, so it takes --silence to notice
    delay_s: float = 0  # that it adds to a test which survives it
    words: str = ""  # that a failure's message must have
    codes: Collection[str] = ()  # of which a failure must have one
    traits: Collection[str] = ()  # which trial.py and verdict.py explain


def _always(*statuses: int) -> dict[str, Statuses]:
    return dict.fromkeys(PHASES, statuses)


# An end that is lost before it has said hello was never reached.
_LOST = {**_always(BROKE_OFF), "connect": [UNREACHABLE]}
# The results may have left before the fault.
_LOST_SERVER = {**_LOST, "results": [OK, BROKE_OFF], "host set-up": [OK, BROKE_OFF]}
# Without a sonded, a check goes on with what the bare host answers. It asks again if the
# connection closes before a part has started.
_CHECK_GOES_ON = {"check connect": [BROKE_OFF]}
_CLOSED, _SILENCE = ("closed", "not-sonded"), ("silence", "not-sonded")


def _datagram_fault(action: str) -> Fault:
    statuses: dict[str, Statuses] = {"set-up": [OK]}
    for subject in SUBJECTS:
        if "data" in subject.signs and subject.signs["data"].protocol == IPPROTO_UDP:
            statuses[f"{subject.probe} data"] = [OK]
    return Fault(
        f"{action} first datagrams",
        statuses,
        prepare=lambda scene: scene.upset_datagrams(action),
        delay_s=2,
        traits=["self-triggered", action],
    )


def _clock_fault(end: str, seconds: float) -> Fault:
    return Fault(
        f"step {end} clock {seconds:+} s",
        _always(OK),
        prepare=lambda scene: scene.give_own_clock(end),
        strike=lambda scene: scene.step_clock(end, seconds),
    )


def _pause_fault(end: str) -> Fault:
    return Fault(
        f"pause {end}",
        _always(OK),
        strike=lambda scene: scene.stop(end),
        follow=lambda scene: scene.resume(end, after=PAUSE_S),
        delay_s=PAUSE_S,
    )


FAULTS = (
    Fault("kill client", _always(KILLED), strike=lambda s: s.kill("client"), traits=["no-record"]),
    Fault(
        "kill server",
        {**_LOST_SERVER, **_CHECK_GOES_ON},
        strike=lambda scene: scene.kill("server"),
        mend=Scene.start_server,
        codes=[*_CLOSED, "connection-refused"],
    ),
    Fault(
        "stop client",
        _always(OK, BROKE_OFF),
        strike=lambda scene: scene.stop("client"),
        silent=True,
        traits=["client-waits"],
    ),
    Fault(
        "stop server",
        {**_LOST_SERVER, **_CHECK_GOES_ON},
        strike=lambda scene: scene.stop("server"),
        mend=lambda scene: scene.resume("server"),
        codes=_SILENCE,
        silent=True,
    ),
    Fault(
        "cut path",
        _LOST,
        strike=Scene.cut,
        mend=Scene.mend,
        silent=True,
        codes=[*_SILENCE, "no-answer"],
    ),
    Fault(
        "reset one stream",
        {"tcp data": [BROKE_OFF], "check data": [BROKE_OFF]},
        strike=lambda scene: scene.reset(control=False),
        delay_s=1,
        words="data connection",
    ),
    Fault(
        "reset control",
        {**_LOST_SERVER, **_CHECK_GOES_ON, "check queue": [OK]},
        strike=lambda scene: scene.reset(control=True),
        codes=_CLOSED,
    ),
    *map(_datagram_fault, ("lose", "duplicate", "reorder")),
    Fault(
        "idle entries expire",
        {"queue": [OK], "tcp data": [OK], "udp data": [OK]},
        prepare=Scene.raise_firewall,
        delay_s=IDLE_ENTRY_S + 1,
        traits=["long-queue"],
    ),
    Fault(
        "flush entries",
        {**_LOST_SERVER, **_CHECK_GOES_ON, "rtt set-up": [OK], "rtt data": [OK]},
        prepare=Scene.raise_firewall,
        strike=Scene.expire_entries,
        silent=True,
        delay_s=9,  # a UDP test, whose datagrams still pass, waits that much longer for its results
    ),
    _clock_fault("client", 3600),
    _clock_fault("client", -0.5),
    _clock_fault("server", 0.5),
    _clock_fault("server", -3600),
    _pause_fault("client"),
    _pause_fault("server"),
    Fault(
        "client out of descriptors",
        _always(OK, LOCAL, BROKE_OFF),
        strike=lambda scene: scene.use_up_descriptors("client"),
        words="open files",
    ),
    Fault(
        "server out of descriptors",
        _always(OK, REFUSED, BROKE_OFF),
        strike=lambda scene: scene.use_up_descriptors("server"),
        mend=Scene.restore_descriptors,
        words="open files",
    ),
    Fault(
        "close stdout",
        _always(LOCAL),
        strike=Scene.close_stdout,
        words="stdout",
        traits=["no-record"],
    ),
    Fault(
        "fill output disk",
        _always(LOCAL),
        prepare=Scene.write_to_small_disk,
        strike=Scene.fill_disk,
        words="No space left",
        traits=["rescued"],
    ),
    Fault(
        "fill scratch disk",
        {"tcp data": [BROKE_OFF], "tcp --bidir data": []},
        prepare=Scene.receive_to_small_disk,
        strike=Scene.fill_disk,
        words="No space left",
    ),
    Fault("nobody, read-only", {THROUGHOUT: [OK]}, prepare=Scene.be_nobody_on_read_only_disks),
    Fault("strays", {THROUGHOUT: [OK]}, begin=Scene.start_strays, traits=["harmless"]),
)


@dataclass(frozen=True)
class Cell:
    subject: Subject
    phase: str
    fault: Fault

    @property
    def name(self) -> str:
        return f"{self.subject.name} / {self.phase} / {self.fault.name}"

    @property
    def statuses(self) -> Statuses:
        table = self.fault.statuses
        keys = (
            f"{self.subject.name} {self.phase}",
            f"{self.subject.probe} {self.phase}",
            self.phase,
        )
        return next((table[key] for key in keys if key in table), ())


def all_cells() -> list[Cell]:
    cells = (
        Cell(subject, phase, fault)
        for fault in FAULTS
        for subject in SUBJECTS
        for phase in (*PHASES, THROUGHOUT)
        if phase in subject.signs or phase == THROUGHOUT
    )
    return [cell for cell in cells if cell.statuses]


def find_cell(name: str) -> Cell:
    return {cell.name: cell for cell in all_cells()}[name]
