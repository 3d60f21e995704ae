"""The two ends of one test in a lab, and what can be done to them."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import resource
import signal
import subprocess
import sysconfig
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from socket import IPPROTO_UDP

from ..emulator import Sign
from ..errors import LabError, LabUnavailableError
from ..host import Host
from ..lab import Lab
from ..tools import Server
from .subjects import PATH, Subject

DATAGRAMS_HIT = 4
PAUSE_S = 2
IDLE_ENTRY_S = 3

_SMALL_DISK = "/dev/shm"
_CLOCK_FILE = "/dev/shm/clock"
_FAKETIME = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/faketime/libfaketimeMT.so.1"

# With `bind`, a remount changes this host's view alone.
_READ_ONLY = """
for folder in / /tmp /var/tmp /dev/shm /run .; do
    mount -o remount,bind,ro "$(stat --format %m "$folder")" && [ ! -w "$folder" ] || exit
done
"""

_STRAYS = r"""
for _ in {1..8}; do exec {silent}<>/dev/tcp/far4/5210 || exit; done
echo ready
for _ in {1..600}; do
    printf 'GET / HTTP/1.1\r\nHost: far\r\n\r\n' >/dev/tcp/far4/5210
    for kind in 0 1 2 3 4 5 6 7; do
        for name in far4 far6; do
            printf "\\xd5\\x0$kind%0$((kind * 9))d" 0 >/dev/udp/$name/5210
        done
    done
    read -r -t 0.1
done 2>/dev/null
"""


@dataclass
class End:
    """The client or the server. `wrapper` and `arguments` count only until it starts."""

    host: Host
    wrapper: list[str] = field(default_factory=list)
    arguments: list[object] = field(default_factory=list)
    process: subprocess.Popen[str] | None = None

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def send(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def halt(self) -> None:
        """Returns once every thread has stopped."""
        self.send(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def kill(self) -> None:
        assert self.process
        self.process.kill()
        self.process.wait()


class Scene:
    def __init__(self, lab: Lab, bin_dir: Path, subject: Subject, phase: str) -> None:
        self.lab, self.bin_dir, self.subject, self.phase = lab, bin_dir, subject, phase
        self.ends = {"client": End(lab.near), "server": End(lab.far)}
        self.client, self.server = self.ends.values()
        self.servers: list[Server] = []
        self.nobody = False

    def start_server(self) -> None:
        command = [*self.server.wrapper, self.bin_dir / "sonded", *self.server.arguments]
        self.servers.append(Server(self.lab.far, command, self.nobody))
        self.server.process = self.servers[-1].process

    # ---- Processes ----

    def kill(self, end: str) -> None:
        self.ends[end].kill()

    def stop(self, end: str) -> None:
        self.ends[end].halt()

    def resume(self, end: str, after: float = 0) -> None:
        time.sleep(after)
        self.ends[end].send(signal.SIGCONT)

    def use_up_descriptors(self, end: str) -> None:
        pid = self.ends[end].pid
        taken = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
        self._limit_descriptors(pid, next(fd for fd in itertools.count() if fd not in taken))

    def restore_descriptors(self) -> None:
        self._limit_descriptors(self.server.pid, 1024)

    @staticmethod
    def _limit_descriptors(pid: int, count: int) -> None:
        _, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (count, hard))

    def close_stdout(self) -> None:
        assert self.client.process and self.client.process.stdout
        self.client.process.stdout.close()
        self.client.process.stdout = None

    # ---- Clocks ----

    def give_own_clock(self, end: str) -> None:
        """Only that process sees this clock: the kernel's timestamps stay as they are."""
        if not os.path.exists(_FAKETIME):
            raise LabUnavailableError("libfaketime is not installed")
        # That also takes the library's shared memory, which a signal would leave behind.
        self.ends[end].host.check(["mount", "-t", "tmpfs", "none", "/dev/shm"])
        self.step_clock(end, 0)
        self.ends[end].wrapper = [
            "env",
            f"LD_PRELOAD={_FAKETIME}",
            f"FAKETIME_TIMESTAMP_FILE={_CLOCK_FILE}",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        ]

    def step_clock(self, end: str, seconds: float) -> None:
        clock = Path(f"/proc/{self.ends[end].host.namespace.pid}/root{_CLOCK_FILE}")
        clock.with_suffix(".new").write_text(f"{seconds:+}\n")
        clock.with_suffix(".new").replace(clock)

    # ---- Disks ----

    def write_to_small_disk(self) -> None:
        self.lab.near.check(["mount", "-t", "tmpfs", "-o", "size=1M", "none", _SMALL_DISK])
        self.client.arguments += ["--output", f"{_SMALL_DISK}/record.json"]

    def receive_to_small_disk(self) -> None:
        receiver = self.client if "-R" in self.subject.name else self.server
        receiver.host.check(["mount", "-t", "tmpfs", "-o", "size=16M", "none", _SMALL_DISK])
        receiver.arguments += ["--scratch", _SMALL_DISK]
        self.client.arguments += ["--to-disk", "-P", 1]

    def fill_disk(self) -> None:
        for end in self.ends.values():
            disk = Path(f"/proc/{end.host.namespace.pid}/root{_SMALL_DISK}")
            if {_SMALL_DISK, f"{_SMALL_DISK}/record.json"} & set(end.arguments):
                with contextlib.suppress(OSError):
                    (disk / "filler").write_bytes(bytes(16 << 20))

    def be_nobody_on_read_only_disks(self) -> None:
        self.nobody = True
        for end in self.ends.values():
            end.host.check(["sh", "-c", _READ_ONLY])

    # ---- The network ----

    def cut(self) -> None:
        self.lab.path.cut()

    def mend(self) -> None:
        self.lab.path.set_path(PATH)

    def upset_datagrams(self, action: str) -> None:
        """In the set-up these are the first of any kind each way, and later the probe's own."""
        if self.phase == "data":
            signs = [replace(self.subject.signs["data"], skip=0)]
        else:
            signs = [Sign(direction, IPPROTO_UDP) for direction in ("forward", "reverse")]
        for sign in signs:
            self.lab.path.snare(action, sign, DATAGRAMS_HIT)

    def reset(self, control: bool) -> None:
        """The far kernel aborts the control connection, known by its small MSS, or one stream."""
        listing = self._await_connections()
        for peer, mss in re.findall(r":5210 +\S+:(\d+) .* mss:(\d+)", listing):
            if (int(mss) <= 536) == control:
                if not self.lab.far.run(["ss", "-HKtn", "dport", "=", peer]).stdout:
                    raise LabUnavailableError("this kernel cannot abort a socket")
                return
        raise LabError(f"no connection to reset among: {listing}")

    def _await_connections(self) -> str:
        """The handshake's last packet can still be on its way when the path halts at the next."""
        command = ["ss", "-HOtni", "state", "established", "dst", self._near_address()]
        deadline = time.monotonic() + 5
        while not (listing := self.lab.far.check(command)) and time.monotonic() < deadline:
            time.sleep(0.01)
        return listing

    def _near_address(self) -> str:
        near = self.lab.near
        return near.ipv4 if "far4" in self.subject.arguments else f"[{near.ipv6}]"

    def raise_firewall(self) -> None:
        """It forgets idle flows soon, and takes up no TCP connection in the middle."""
        for hook, device in (("input", "iifname"), ("output", "oifname")):
            self.lab.far.drop(f'{device} "to-near" meta l4proto tcp ct state invalid', hook=hook)
        timers = ("tcp_timeout_established", "udp_timeout", "udp_timeout_stream")
        settings = {"tcp_loose": 0, **dict.fromkeys(timers, IDLE_ENTRY_S)}
        self.lab.far.sysctl({f"net.netfilter.nf_conntrack_{k}": v for k, v in settings.items()})

    def expire_entries(self) -> None:
        self.lab.far.check(["conntrack", "--flush"])

    def start_strays(self) -> None:
        """They come from far itself, so that they load the server and not the path."""
        strays = self.lab.far.start(["bash", "-c", _STRAYS], stdin=subprocess.PIPE)
        if not strays.stdout or not strays.stdout.readline():
            raise LabError("the stray connections did not open")
