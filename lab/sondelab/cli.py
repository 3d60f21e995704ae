"""scripts/lab: runs one command in a lab."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .errors import LabError
from .lab import Lab
from .machine import SEARCH_PATH
from .tools import Tools

DEFAULT_BIN_DIR = Path(__file__).resolve().parents[2] / "build" / "bin"

_EXAMPLES = """examples:
  scripts/lab --path 'rate=100M load=30% rtt=40ms' --spin --sonded -- sonde-abw far
  scripts/lab --far 'iperf3 -s' -- iperf3 -c far
  scripts/lab --routers 2        (a shell on near, in which `$ON_FAR COMMAND` runs on far)

docs/testing.md lists the settings of a path."""


def exit_with(main: Callable[[], int]) -> None:
    """Runs a script's main function, and turns lab errors and signals into a tidy exit."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/lab",
        description="Runs COMMAND on the host near, which has a path to the host far.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--path", metavar="SPEC", help="the emulated path (default: a bare veth pair)")
    add("--reverse", metavar="SPEC", help="the way back (default: the same)")
    add("--spin", action="store_true", help="give the emulator a processor, for exact timing")
    add("--routers", type=int, default=0, metavar="N", help="routers between the path and far")
    add("--mtu", type=int, default=1500, help="of every device (default: 1500)")
    add("--sonded", action="store_true", help="start sonded on far")
    add("--far", action="append", default=[], metavar="LINE", help="start a shell line on far")
    add("--nobody", action="store_true", help="run the commands without privileges")
    add("--counters", action="store_true", help="print the path's counters at the end")
    add("--bin-dir", type=Path, default=DEFAULT_BIN_DIR, metavar="DIR", help="default: build/bin")
    add("command", nargs="*", metavar="COMMAND", help="after --; default: a shell")
    arguments = parser.parse_args()
    if arguments.path is None and (arguments.reverse or arguments.spin or arguments.counters):
        parser.error("--reverse, --spin and --counters need --path")
    arguments.bin_dir = arguments.bin_dir.resolve()
    return arguments


def _run_commands(lab: Lab, arguments: argparse.Namespace) -> int:
    environment = {
        **os.environ,
        "PATH": f"{arguments.bin_dir}:{SEARCH_PATH}",
        **{f"ON_{host.name.upper()}": shlex.join(host.prefix()) for host in lab.hosts},
    }
    for line in arguments.far:
        lab.far.start(
            ["sh", "-c", line], arguments.nobody, env=environment, stdout=sys.stderr, stderr=None
        )
        time.sleep(0.3)  # an arbitrary program has no way to say that it is ready
    # The terminal sends Ctrl-C to the command too, which decides whether that is the end.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = lab.near.start(
        arguments.command or [os.environ.get("SHELL", "sh")],
        arguments.nobody,
        env=environment,
        stdin=None,
        stdout=None,
        stderr=None,
        start_new_session=False,
    ).wait()
    return status if status >= 0 else 128 - status


def main() -> int:
    arguments = _parse_arguments()
    with Lab(
        arguments.bin_dir,
        arguments.path,
        arguments.reverse,
        routers=arguments.routers,
        mtu=arguments.mtu,
        spin=arguments.spin,
    ) as lab:
        if arguments.sonded:
            Tools(arguments.bin_dir, arguments.nobody).serve(on=lab.far)
        status = _run_commands(lab, arguments)
        if arguments.counters:
            for direction in ("forward", "reverse"):
                counts = vars(lab.path.counters(direction)).items()
                print(f"{direction}:", *(f"{name}={n}" for name, n in counts), file=sys.stderr)
    return status
