"""The methods of the test plugin for available bandwidth."""

from __future__ import annotations

import argparse
import html
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from .common import MAINTAINER, Json, PluginError


class _Kind(NamedTuple):
    type: type
    allows: Callable[[Any], object]
    wanted: str


def _whole(least: int, most: int) -> _Kind:
    return _Kind(int, lambda value: least <= value <= most, f"a number from {least} to {most}")


_HOST = _Kind(str, re.compile(r"[\w:][\w.:-]*", re.ASCII).fullmatch, "a host's name or address")
_NODE = _Kind(str, re.compile(r"[\w:\[][\w.:\]-]*", re.ASCII).fullmatch, "a host, or host:port")
_SWITCH = _Kind(bool, lambda _: True, "true or false")
_COUNT = _Kind(int, lambda value: value > 0, "a positive whole number")

_OPTIONS = {
    "source": (_HOST, "the host that starts the test"),
    "source-node": (_NODE, "its pScheduler, if that is elsewhere"),
    "dest": (_HOST, "the far host"),
    "dest-node": (_NODE, "its pScheduler, if that is elsewhere"),
    "ip-version": (_Kind(int, lambda value: value in (4, 6), "4 or 6"), "use IPv4 or IPv6 only"),
    "ip-tos": (_whole(0, 255), "mark the packets with this TOS byte"),
    "reverse": (_SWITCH, "measure from dest to source"),
    "pairs": (_COUNT, "send only this many packet pairs: fast, but less exact"),
    "budget": (_COUNT, "send at most this many bytes"),
    "length": (_COUNT, "UDP payload of each packet, in bytes"),
    "single-ended": (_SWITCH, "dest has a running server, and no pScheduler"),
    "single-ended-port": (_whole(1, 65535), "that server's port"),
}
_SCHEMA = _Kind(int, lambda value: value == 1, "1")

# The result's keys, each with the record's metric and its title.
FIGURES = {
    "capacity-bits": ("capacity_bps", "Capacity"),
    "available-bits": ("available_bps", "Available"),
    "available-low-bits": ("available_low_bps", "Available, at least"),
    "available-high-bits": ("available_high_bps", "Available, at most"),
    "cross-traffic-bits": ("cross_bps", "Cross traffic"),
    "lower-bound": ("lower_bound", "Lower bound only"),
    "bytes-sent": ("bytes", "Bytes sent"),
}


def problems(spec: object) -> list[str]:
    if not isinstance(spec, dict):
        return ["a specification is a JSON object"]
    kinds = {"schema": _SCHEMA, **{name: kind for name, (kind, _) in _OPTIONS.items()}}
    found = [] if "dest" in spec else ["dest is required"]
    for name, value in spec.items():
        if name not in kinds:
            found.append(f"there is no option {name}")
        elif type(value) is not kinds[name].type or not kinds[name].allows(value):
            found.append(f"{name} takes {kinds[name].wanted}, not {value!r}")
    if "single-ended-port" in spec and not spec.get("single-ended"):
        found.append("single-ended-port needs single-ended")
    return found


def _require_valid(spec: Json) -> None:
    if found := problems(spec):
        raise PluginError("; ".join(found))


def _enumerate(_: None) -> Json:
    return {
        "schema": 1,
        "name": "abw",
        "description": "Capacity and available bandwidth, from packet trains",
        "version": "1.0",
        "maintainer": MAINTAINER,
        # A throughput test beside it would be measured as cross traffic.
        "scheduling-class": "exclusive",
    }


def _spec_is_valid(spec: object) -> Json:
    found = problems(spec)
    return {"valid": False, "error": "; ".join(found)} if found else {"valid": True}


def _participants(spec: Json) -> Json:
    _require_valid(spec)
    hosts = [spec.get("source-node", spec.get("source"))]
    if not spec.get("single-ended"):
        hosts.append(spec.get("dest-node", spec["dest"]))
    reason = {} if hosts[0] else {"null-reason": "the test names no source"}
    return {"participants": hosts, **reason}


class _Parser(argparse.ArgumentParser):
    """pScheduler shows a failure's text to the user, and takes any other output for JSON."""

    def error(self, message: str) -> NoReturn:
        raise PluginError(message)

    def print_help(self, file: object = None) -> NoReturn:
        raise PluginError(self.format_help())


def _cli_to_spec(words: Sequence[object]) -> Json:
    if not isinstance(words, list):
        raise PluginError("the arguments are a JSON array")
    parser = _Parser("pscheduler task abw", argument_default=argparse.SUPPRESS, allow_abbrev=False)
    for name, (kind, text) in _OPTIONS.items():
        if kind is _SWITCH:
            parser.add_argument(f"--{name}", dest=name, help=text, action="store_true")
        else:
            value = "N" if kind.type is int else "HOST"
            parser.add_argument(f"--{name}", dest=name, help=text, type=kind.type, metavar=value)
    # It may be incomplete: pScheduler can merge it into an imported task, and validates that.
    return {"schema": 1, **vars(parser.parse_args([str(word) for word in words]))}


def _spec_to_cli(spec: Json) -> list[str]:
    _require_valid(spec)
    words = []
    for name, value in spec.items():
        if name != "schema" and value is not False:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


def _show(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name.endswith("-bits") and isinstance(value, (int, float)):
        return f"{value / 1e6:.2f} Mbit/s"
    return str(value)


def _table(rows: Sequence[tuple[str, str]]) -> str:
    media_type = sys.argv[1] if sys.argv[1:] else "text/plain"
    if media_type == "text/plain":
        return "\n".join(f"{title:<20} {text}" for title, text in rows)
    if media_type != "text/html":
        raise PluginError(f"the formats are text/plain and text/html, not {media_type}")
    cells = ("<tr><th>{}</th><td>{}</td></tr>".format(*map(html.escape, row)) for row in rows)
    return "\n".join(["<table>", *cells, "</table>"])


def _spec_format(spec: Json) -> str:
    _require_valid(spec)
    return _table([(name, _show(name, spec[name])) for name in _OPTIONS if name in spec])


def _result_format(request: Json) -> str:
    result = request["result"]
    if not result["succeeded"]:
        return _table([("Failed", result.get("error", "for no stated reason"))])
    rows = [
        (title, _show(key, result[key])) for key, (_, title) in FIGURES.items() if key in result
    ]
    return _table(rows + [(one["code"], one["message"]) for one in result.get("findings", [])])


METHODS: dict[str, Callable[[Any], object]] = {
    "enumerate": _enumerate,
    "spec-is-valid": _spec_is_valid,
    "participants": _participants,
    "cli-to-spec": _cli_to_spec,
    "spec-to-cli": _spec_to_cli,
    "spec-format": _spec_format,
    "result-format": _result_format,
}
