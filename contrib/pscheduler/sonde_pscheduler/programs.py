"""Runs Sonde's programs."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from .common import Json, PluginError

_FOLDERS_TO_PREFIX = 6  # PREFIX/share/sonde/pscheduler/tool/sonde/sonde_pscheduler
_HEARTBEAT_S = 30  # a one-shot sonded ends after two silent minutes


def find(name: str) -> str:
    """Prefers the installation that this plugin is part of."""
    prefixes = list(Path(__file__).resolve().parents)[_FOLDERS_TO_PREFIX:][:1]
    folders = [*(str(prefix / "bin") for prefix in prefixes), *os.get_exec_path()]
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    raise PluginError(f"{name} is neither installed with this plugin nor on PATH")


def _run(name: str, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    command = [find(name), *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )


def new_key() -> str:
    done = _run("sonde-keygen", [])
    if done.returncode != 0:
        raise PluginError(f"cannot make a key: {done.stderr.strip()}")
    return done.stdout.strip()


def measure(probe: str, flags: Sequence[str], key: str | None = None) -> Json:
    """The record, also of a failure."""
    with contextlib.ExitStack() as stack:
        if key is not None:
            # A file that only this user reads, because anyone can read a command line.
            file = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix="sonde-key-"))
            print(key, file=file, flush=True)
            flags = [*flags, f"--key-file={file.name}"]
        done = _run(f"sonde-{probe}", ["--format=json", *flags])
    try:
        record: Json = json.loads(done.stdout)
    except ValueError:
        cause = done.stderr.strip() or f"status {done.returncode}"
        raise PluginError(f"sonde-{probe} gave no record: {cause}") from None
    return record


def objection(probe: str, flags: Sequence[str]) -> str | None:
    """What the probe has against these flags, so that its ranges need no copy here.

    Without a host it sends nothing, and the lack of one is the last thing that it complains of.
    """
    error = measure(probe, flags)["error"]
    return None if error == measure(probe, [])["error"] else f"sonde-{probe}: {error['message']}"


@contextlib.contextmanager
def one_shot_server(key: str, flags: Sequence[str], log: list[str]) -> Iterator[int]:
    """Gives the port of a sonded that ends with the block, or with this process."""
    # The limits that count are pScheduler's, which has admitted the test.
    command = [find("sonded"), "--one-shot", "--no-limits", *flags]
    pipe, over = subprocess.PIPE, threading.Event()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=errors) as server:

            def send(line: str) -> None:
                assert server.stdin
                with contextlib.suppress(BrokenPipeError):
                    server.stdin.write(f"{line}\n".encode())

            def keep_alive() -> None:
                while not over.wait(_HEARTBEAT_S):
                    send("")

            send(key)
            assert server.stdout
            if ready := server.stdout.readline():
                heart = threading.Thread(target=keep_alive)
                heart.start()
                try:
                    yield int(ready.split()[-1])
                finally:
                    over.set()
                    heart.join()
        errors.seek(0)
        lines = errors.read().splitlines()
    log += lines
    if not ready:
        raise PluginError(lines[-1] if lines else "sonded did not start")
