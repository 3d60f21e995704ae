"""A test's specification as a probe's flags, with the reasons against what Sonde cannot honour."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import abw_test
from .common import Json, PluginError, decimal, seconds

# Name lookups, the handshake, the idle round trip and the exchange of results.
_SETUP_S = 5
_SETUP_ROUND_TRIPS = 20
_TRACE_UDP_PORT = 33434
_IP_AND_UDP_HEADER_BYTES = {4: 28, 6: 48}
# The newest version of each specification that these rules were written for.
_SCHEMAS = {"throughput": 7, "rtt": 4, "trace": 2, "mtu": 2, "abw": 1}
TESTS = list(_SCHEMAS)


class Plan:
    """Rules take options out of the specification, and whatever is left is declined."""

    def __init__(self, spec: Json) -> None:
        self.probe = ""
        self.flags: list[str] = []
        self.seconds: float = _SETUP_S
        self.needs_server = self.needs_ping = False
        self.reasons: list[str] = []
        self.spec = spec
        self.left = dict(spec)

    def take(self, option: str, default: Any = None) -> Any:
        return self.left.pop(option, default)

    def add(self, flag: str, value: object) -> None:
        if value is True:
            self.flags.append(f"--{flag}")
        elif value is not None and value is not False:
            self.flags.append(f"--{flag}={value}")

    def copy(self, flags: dict[str, str]) -> None:
        for option, flag in flags.items():
            self.add(flag, self.take(option))

    def copy_time(self, option: str, flag: str, default: str | None = None) -> float:
        if (duration := self.take(option, default)) is None:
            return 0
        self.add(flag, decimal(seconds(duration)))
        return seconds(duration)

    def only(self, option: str, *honoured: object) -> None:
        """Takes an option whose value asks for what Sonde does anyway."""
        if option in self.left and (value := self.take(option)) not in honoured:
            self.reasons.append(f"Sonde cannot honour {option} = {str(value).lower()}")


def _server(plan: Plan) -> None:
    plan.needs_server = True
    plan.copy({"reverse": "reverse"})
    for option in ("dest-node", "single-ended"):
        plan.take(option)
    if plan.spec.get("single-ended") and not plan.spec.get("loopback"):
        plan.copy({"single-ended-port": "port"})


def _tcp(plan: Plan) -> None:
    plan.probe = "tcp"
    plan.copy({"mss": "mss", "no-delay": "no-delay", "congestion": "congestion"})
    plan.seconds += plan.copy_time("omit", "omit")
    plan.add("copy", plan.take("zero-copy") is False)
    if "client-cpu-affinity" in plan.left:
        cpus = (plan.take("client-cpu-affinity"), plan.take("server-cpu-affinity"))
        plan.add("affinity", ",".join(str(cpu) for cpu in cpus if cpu is not None))
    elif plan.take("server-cpu-affinity") is not None:
        plan.reasons.append("Sonde takes server-cpu-affinity only with client-cpu-affinity")


def _throughput(plan: Plan) -> None:
    _server(plan)
    plan.take("loopback")
    plan.take("local-address")
    plan.seconds += plan.copy_time("duration", "time", "PT10S")
    plan.seconds += _SETUP_ROUND_TRIPS * seconds(plan.take("link-rtt", "PT0S"))
    plan.copy_time("interval", "interval")
    plan.copy({"parallel": "streams", "bandwidth": "rate", "ip-tos": "tos"})
    plan.copy({"window-size": "window", "buffer-length": "length"})
    plan.only("bandwidth-strict", False)
    plan.only("reverse-connections", False)
    if plan.take("udp"):
        plan.probe = "udp"
        plan.only("no-delay", False)
        plan.only("zero-copy", False)
    else:
        _tcp(plan)


def _abw(plan: Plan) -> None:
    plan.probe = "abw"
    plan.reasons += abw_test.problems(plan.spec)
    _server(plan)
    plan.copy({"pairs": "pairs", "budget": "budget", "length": "length", "ip-tos": "tos"})
    # The probe starts trains for 2.5 s and 10 round trips, after it has found the capacity.
    plan.seconds += 10


def _rtt(plan: Plan) -> None:
    plan.probe, plan.needs_ping = "rtt", True
    count = plan.take("count", 5)
    plan.flags += ["--icmp", "--per-packet", f"--packets={count}"]
    length = (count - 1) * plan.copy_time("interval", "gap", "PT1S")
    length += plan.copy_time("timeout", "wait", "PT2S")
    plan.seconds += length
    if "deadline" in plan.left and seconds(plan.take("deadline")) < length:
        plan.reasons.append(f"the deadline is shorter than the test's {decimal(length)} s")
    plan.copy({"ip-tos": "tos"})
    plan.take("hostnames")
    plan.only("protocol", "icmp")
    plan.only("suppress-loopback", False)


def _trace(plan: Plan) -> None:
    plan.probe = "trace"
    plan.copy({"hops": "max-hops", "queries": "queries", "ip-tos": "tos"})
    plan.add("numeric", plan.take("hostnames") is False)
    # The probe's own limit, and time for more probes at its pace of 50 a second to a hop.
    length = 15 + plan.copy_time("wait", "wait") + plan.spec.get("queries", 0) / 50
    plan.add("time", decimal(length))
    plan.seconds += length
    plan.only("first-ttl", 1)
    plan.only("as", False)
    plan.only("probe-type", "udp", "icmp", "tcp")
    kind = plan.spec.get("probe-type", "udp")
    if kind == "tcp":
        plan.add("tcp", plan.take("dest-port", 80))
        return
    plan.only("algorithm", "paris-traceroute")
    plan.needs_ping = kind == "icmp"
    plan.add("icmp", plan.needs_ping)
    if kind == "udp":
        plan.only("dest-port", _TRACE_UDP_PORT)
    # pScheduler counts the headers, and Sonde the payload.
    if (size := plan.take("length")) is not None:
        if headers := _IP_AND_UDP_HEADER_BYTES.get(plan.spec.get("ip-version", 0)):
            plan.add("length", size - headers)
            plan.only("fragment", False)
        else:
            plan.reasons.append("Sonde takes length only with ip-version, which sets the headers")


def _mtu(plan: Plan) -> None:
    plan.probe = "mtu"
    plan.add("icmp", True)
    # Behind a black hole, the search goes at the pace of the host's ICMP errors.
    plan.seconds += 30


_RULES: dict[str, Callable[[Plan], None]] = {
    "throughput": _throughput,
    "rtt": _rtt,
    "trace": _trace,
    "mtu": _mtu,
    "abw": _abw,
}


def plan_for(test: Json) -> Plan:
    """The flags leave out the addresses, which are looked up when the test runs."""
    kind, plan = test["type"], Plan(test["spec"])
    if kind not in _RULES:
        raise PluginError(f"Sonde runs no {kind} tests")
    if (schema := plan.take("schema", 1)) > _SCHEMAS[kind]:
        raise PluginError(f"Sonde knows {kind} up to schema {_SCHEMAS[kind]}, not {schema}")
    if not plan.take("dest"):
        plan.reasons.append("the test names no dest")
    plan.take("source")
    plan.take("source-node")
    if version := plan.take("ip-version"):
        plan.add(f"ipv{version}", True)
    _RULES[kind](plan)
    plan.reasons += [f"sonde-{plan.probe} cannot honour {option} here" for option in plan.left]
    return plan
