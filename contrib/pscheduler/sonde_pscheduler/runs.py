"""One participant's part of a scheduled run."""

from __future__ import annotations

import contextlib
import socket
import time

from . import programs
from .common import Json, PluginError, decimal, seconds, timestamp
from .plans import Plan, plan_for
from .results import result_of

# How much later than the lead the far participant may start, by its clock or its load.
FAR_START_S = 5
_RETRY_S = 0.1
# Left of the slot for the result: pScheduler kills a run that overstays.
_WRAP_UP_S = 1
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}


def _addresses(host: str, spec: Json) -> dict[int, str]:
    """The first of each family, in the order of preference."""
    family = _FAMILIES.get(spec.get("ip-version", 0), socket.AF_UNSPEC)
    try:
        found = socket.getaddrinfo(host, None, family, socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise PluginError(f"cannot look up {host}: {error}") from None
    addresses: dict[int, str] = {}
    for kind, *_, address in found:
        addresses.setdefault(kind, str(address[0]))
    return addresses


def _endpoints(spec: Json) -> list[str]:
    flags = [f"--target={spec['dest']}"]
    if (source := spec.get("local-address", spec.get("source"))) is None:
        return flags
    sources = _addresses(source, spec)
    for family in _addresses(spec["dest"], spec):
        if family in sources:
            return [*flags, f"--bind={sources[family]}"]
    raise PluginError(f"{source} and {spec['dest']} have no IP version in common")


def _measure(plan: Plan, flags: list[str], key: str | None, end: float, diags: list[str]) -> Json:
    """With a key, the server is starting at this moment, so a refusal is not yet final."""
    flags = [*plan.flags, *_endpoints(plan.spec), *flags]
    diags.append(" ".join([f"sonde-{plan.probe}", *flags]))
    patience = time.time() + FAR_START_S
    while (left := end - time.time()) > 0:
        record = programs.measure(plan.probe, [*flags, f"--timeout={decimal(left)}"], key)
        is_refused = record.get("error", {}).get("code") == "connection-refused"
        if not (key and is_refused and time.time() < min(patience, end - _WRAP_UP_S)):
            return record
        time.sleep(_RETRY_S)
    raise PluginError("the run's time was over before it could start")


def _lead(request: Json, end: float, diags: list[str]) -> Json:
    plan = plan_for(request["test"])
    if plan.reasons:
        raise PluginError("; ".join(plan.reasons))
    with contextlib.ExitStack() as stack:
        key = port = None
        if plan.spec.get("loopback"):
            key, address = programs.new_key(), [*_addresses(plan.spec["dest"], plan.spec).values()]
            flags = ["--port=0", f"--bind={address[0]}"]
            port = stack.enter_context(programs.one_shot_server(key, flags, diags))
        elif plan.needs_server and (others := request["participant-data"][1:]):
            key, port = others[0]["key"], others[0]["port"]
        record = _measure(plan, [f"--port={port}"] if port else [], key, end, diags)
    for finding in record["findings"]:
        diags.append(f"{finding['code']}: {finding['message']} {finding.get('remedy', '')}".strip())
    return result_of(request["test"], record)


def _serve(request: Json, end: float, diags: list[str]) -> Json:
    own = request["participant-data"][request["participant"]]
    with programs.one_shot_server(own["key"], [f"--port={own['port']}"], diags):
        time.sleep(max(0, end - time.time()))
    return {"succeeded": True}


def run(request: Json) -> Json:
    start = timestamp(request["schedule"]["start"])
    end = start + seconds(request["schedule"]["duration"]) - _WRAP_UP_S
    time.sleep(max(0, start - time.time()))
    diags: list[str] = []
    try:
        result = (_lead if request["participant"] == 0 else _serve)(request, end, diags)
    except (PluginError, OSError) as error:
        return {"succeeded": False, "error": str(error), "diags": "\n".join(diags), "result": None}
    return {"succeeded": True, "error": None, "diags": "\n".join(diags), "result": result}
