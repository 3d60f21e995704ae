"""The probes under test, and the packet by which each of their phases is known."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from socket import IPPROTO_TCP, IPPROTO_UDP

from ..emulator import Sign

LINK_BPS = 8e6
PATH = f"rate={LINK_BPS:.0f} rtt=20ms queue=100ms"
PHASES = ("connect", "queue", "set-up", "data", "results")

_ECHO, _PROBE, _SIZE = 3, 5, 6  # kinds of datagram
_TRACE_PORT = 33434


def _message(direction: str, kind: str) -> Sign:
    return Sign(direction, IPPROTO_TCP, f'"type":"{kind}"'.encode())


def _datagram(direction: str, kind: int, skip: int = 0, least_length: int = 0) -> Sign:
    return Sign(direction, IPPROTO_UDP, bytes([0xD5, kind, 0]), least_length, skip)


def _segment(direction: str, skip: int) -> Sign:
    return Sign(direction, IPPROTO_TCP, least_length=1000, skip=skip)


@dataclass(frozen=True)
class Subject:
    name: str
    arguments: str
    seconds: float  # that it takes at most, undisturbed
    signs: Mapping[str, Sign]

    @property
    def probe(self) -> str:
        return self.name.split()[0]


_LIGHT = {"connect": _message("forward", "hello"), "set-up": _message("reverse", "start")}
_HEAVY = {**_LIGHT, "queue": _message("reverse", "queued")}
# Until the set-up, a reverse test is the same as a forward one.
_REVERSE = {"set-up": _LIGHT["set-up"]}

_ABW = "--time 1"
_TCP = "-P 4 -t 3.5 -i 0.25"
_UDP = "-b 2M -t 3.5 -i 0.25"

SUBJECTS = (
    Subject(
        "abw",
        f"{_ABW} far6",
        3,
        {
            **_HEAVY,
            "data": _datagram("forward", _PROBE, 30),
            "results": _message("reverse", "abw-times"),
        },
    ),
    Subject("abw -R", f"{_ABW} -R far4", 3, {**_REVERSE, "data": _datagram("reverse", _PROBE, 30)}),
    Subject(
        "tcp",
        f"{_TCP} far4",
        4,
        {**_HEAVY, "data": _segment("forward", 400), "results": _message("forward", "tcp-sent")},
    ),
    Subject(
        "tcp -R",
        f"{_TCP} -R far6",
        4,
        {**_REVERSE, "data": _segment("reverse", 400), "results": _message("reverse", "tcp-sent")},
    ),
    Subject("tcp --bidir", f"{_TCP} --bidir far4", 4.5, {"data": _segment("forward", 400)}),
    Subject(
        "udp",
        f"{_UDP} far6",
        4.5,
        {
            **_HEAVY,
            "data": _datagram("forward", _PROBE, 100, 1000),
            "results": _message("forward", "udp-sent"),
        },
    ),
    Subject(
        "udp -R",
        f"{_UDP} -R far4",
        4.5,
        {
            **_REVERSE,
            "data": _datagram("reverse", _PROBE, 100, 1000),
            "results": _message("reverse", "udp-sent"),
        },
    ),
    Subject("rtt", "far4", 1.5, {**_LIGHT, "data": _datagram("forward", _ECHO, 10)}),
    Subject(
        "mtu",
        "--bidir far4",
        1,
        {**_LIGHT, "data": _datagram("forward", _SIZE), "results": _message("reverse", "mtu")},
    ),
    Subject(
        "trace",
        "--bidir far6",
        1.5,
        {
            **_LIGHT,
            "data": Sign("forward", IPPROTO_UDP, _TRACE_PORT.to_bytes(2, "big")),
            "results": _message("reverse", "route"),
        },
    ),
    Subject("host", "far6", 0.5, {**_LIGHT, "results": _message("reverse", "host")}),
    Subject(
        "check",
        "far4",
        15,
        {
            **_HEAVY,
            "data": _segment("forward", 200),
            "results": _message("reverse", "tcp-received"),
        },
    ),
)
