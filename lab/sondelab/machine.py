"""A place where commands run."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

from .errors import LabError

Command = Sequence[object]

NOBODY = 65534
# An ordinary user's PATH often lacks ip, nft and sysctl.
SEARCH_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


def _restoring_signals() -> list[str]:
    """A shell's `&` and nohup have these ignored, which a command would inherit."""
    numbers = (signal.SIGINT, signal.SIGHUP)
    ignored = any(signal.getsignal(number) == signal.SIG_IGN for number in numbers)
    return ["env", "--default-signal=INT,HUP"] if ignored else []


class Machine:
    """This machine, as it is. Closing it ends whatever was started on it."""

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[str]] = []

    def prefix(self, nobody: bool = False) -> list[str]:
        """The words that make a command run here, in the same process, so that signals reach it."""
        if nobody and os.geteuid() == 0:
            return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return []

    def start(
        self, command: Command, nobody: bool = False, **options: Any
    ) -> subprocess.Popen[str]:
        """Starts a command in its own process group; `options` are those of Popen."""
        defaults: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": {**os.environ, "PATH": SEARCH_PATH},
            "start_new_session": True,
        }
        words = _restoring_signals() + self.prefix(nobody) + [str(word) for word in command]
        child = subprocess.Popen(words, text=True, errors="replace", **{**defaults, **options})
        self._children.append(child)
        return child

    def run(
        self, command: Command, nobody: bool = False, stdin: str = "", timeout: float = 60
    ) -> subprocess.CompletedProcess[str]:
        child = self.start(command, nobody, stdin=subprocess.PIPE)
        stdout, stderr = child.communicate(stdin, timeout)
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def check(self, command: Command, stdin: str = "") -> str:
        """Runs a command that must succeed, and returns its output."""
        done = self.run(command, stdin=stdin)
        if done.returncode != 0:
            raise LabError(f"{shlex.join(map(str, command))}: {done.stderr.strip()}")
        return done.stdout

    def close(self) -> None:
        while self._children:
            child = self._children.pop()
            with contextlib.suppress(ProcessLookupError, BrokenPipeError), child:
                if child.poll() is None:
                    leads_group = os.getpgid(child.pid) == child.pid
                    (os.killpg if leads_group else os.kill)(child.pid, signal.SIGKILL)
