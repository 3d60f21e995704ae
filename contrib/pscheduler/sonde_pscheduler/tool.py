"""The methods of the tool plugin."""

from __future__ import annotations

import math
import socket
from collections.abc import Callable
from typing import Any

from . import programs, runs
from .common import MAINTAINER, Json, PluginError, iso_duration
from .plans import TESTS, plan_for

# Fixed, for firewalls: pScheduler runs one such test at a time on a host. It is not sonded's
# default, which a permanent server may hold.
ONE_SHOT_PORT = 5211


def _enumerate(_: None) -> Json:
    return {
        "schema": 1,
        "name": "sonde",
        "description": "Throughput, round trip, route, MTU and available bandwidth with Sonde",
        "version": "1.0",
        "tests": TESTS,
        # Below the usual tools, so that installing this changes no existing task.
        "preference": -1,
        "maintainer": MAINTAINER,
    }


def _may_ping() -> bool:
    try:
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP).close()
    except PermissionError:
        return False
    return True


def _reasons_against(test: Json) -> list[str]:
    plan = plan_for(test)
    if objection := programs.objection(plan.probe, plan.flags):
        plan.reasons.append(objection)
    if plan.needs_ping and not _may_ping():
        plan.reasons.append("ICMP needs this user's group in the sysctl net.ipv4.ping_group_range")
    return plan.reasons


def _can_run(test: Json) -> Json:
    try:
        reasons = _reasons_against(test)
    except PluginError as error:
        reasons = [str(error)]
    return {"can-run": False, "reasons": reasons} if reasons else {"can-run": True}


def _duration(test: Json) -> Json:
    plan = plan_for(test)
    length = plan.seconds + (runs.FAR_START_S if plan.needs_server else 0)
    return {"duration": iso_duration(math.ceil(length))}


def _participant_data(request: Json) -> Json:
    if request["participant"] == 0:
        return {}
    return {"port": ONE_SHOT_PORT, "key": programs.new_key()}


def _merged_results(request: Json) -> Json:
    """The lead has the whole measurement. The other adds its log, and may explain a failure."""
    parts = [part or {"error": "no result arrived"} for part in request["results"]]

    def gather(key: str) -> str:
        texts = [(number, part[key]) for number, part in enumerate(parts) if part.get(key)]
        label = "participant {}: " if len(parts) > 1 else ""
        return "\n".join(f"{label.format(number)}{text}" for number, text in texts)

    if parts[0].get("succeeded"):
        # The schema of an mtu result alone has no room for them.
        diags = {} if request["test"]["type"] == "mtu" else {"diags": gather("diags")}
        return {**parts[0]["result"], **diags}
    return {"succeeded": False, "error": gather("error"), "diags": gather("diags")}


METHODS: dict[str, Callable[[Any], object]] = {
    "enumerate": _enumerate,
    "can-run": _can_run,
    "duration": _duration,
    "participant-data": _participant_data,
    "run": runs.run,
    "merged-results": _merged_results,
}
