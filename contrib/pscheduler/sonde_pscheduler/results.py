"""A Sonde record as the result of a pScheduler test."""

from __future__ import annotations

import socket
import statistics
import threading
from collections.abc import Callable

from . import abw_test
from .common import Json, PluginError, iso_duration

_NAME_PATIENCE_S = 1
_ROUTE_ERRORS = {
    "prohibited": "communication-administratively-prohibited",
    "too-big": "fragmentation-needed-and-df-set",
}


def _known(pairs: Json) -> Json:
    return {key: value for key, value in pairs.items() if value is not None}


def _scaled(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def _figures(spec: Json, record: Json) -> Json:
    figures: Json = record["reverse" if spec.get("reverse") else "forward"]
    return figures


def _interval(row: Json, stream: int | str, omit: float) -> Json:
    length = row["end_s"] - row["start_s"]
    summary = {
        "start": row["start_s"],
        "end": row["end_s"],
        "omitted": row["start_s"] + length / 2 < omit,
        "throughput-bits": row["throughput_bps"],
        "throughput-bytes": row.get("bytes", round(row["throughput_bps"] * length / 8)),
        "retransmits": row.get("retransmits"),
        "tcp-window-size": row.get("cwnd_bytes"),
        "rtt": _scaled(row.get("rtt_median_s"), 1e6),
        "sent": row["received"] + row["missing"] if "missing" in row else None,
        "lost": row.get("missing"),
        "jitter": _scaled(row.get("jitter_s"), 1e3),
    }
    # pScheduler prints only the streams' rows, and Sonde keeps rows only for their sum.
    return {"streams": [{**_known(summary), "stream-id": stream}], "summary": _known(summary)}


def _total(figures: Json, start: float, end: float) -> Json:
    # Sonde's throughput leaves out slow start, which pScheduler's other tools count.
    received = figures[
        "overall_bps" if "overall_bps" in figures and not start else "throughput_bps"
    ]
    total = {
        "start": start,
        "end": end,
        "throughput-bits": figures.get("sent_bps", received),
        "receiver-throughput-bits": received,
        "throughput-bytes": round(received * (end - start) / 8) if start else figures.get("bytes"),
        "retransmits": figures.get("retransmits"),
        "rtt": _scaled(figures.get("rtt_mean_s"), 1e6),
        "sent": figures.get("sent"),
        # Other tools do not tell the receiving host's drops from the path's.
        "lost": figures["sent"] - figures["received"] if "received" in figures else None,
        "jitter": _scaled(figures.get("jitter_s"), 1e3),
    }
    return _known(total)


def _throughput(spec: Json, record: Json) -> Json:
    figures, options = _figures(spec, record), record["options"]
    start = options.get("omit_s", 0)
    end = figures.get("duration_s", start + options["time_s"])
    stream = 1 if options["streams"] == 1 else "SUM"
    result = {
        "intervals": [_interval(row, stream, start) for row in figures.get("intervals", [])],
        "summary": {
            "streams": [
                {**_total(one, start, end), "stream-id": number}
                for number, one in enumerate(figures.get("streams", [figures]), 1)
            ],
            "summary": _total(figures, start, end),
        },
        "mss": figures.get("mss_bytes"),
        "requested-tcp-window-size": None if spec.get("udp") else spec.get("window-size"),
        "tcp-window-size": figures.get("sender", {}).get("granted_bytes"),
    }
    return _known(result)


def _host_name(address: str) -> str | None:
    """On a thread, because a lookup cannot be given a time limit."""
    names = []

    def look_up() -> None:
        try:
            names.append(socket.gethostbyaddr(address)[0])
        except OSError:
            return

    thread = threading.Thread(target=look_up, daemon=True)
    thread.start()
    thread.join(_NAME_PATIENCE_S)
    return names[0] if names else None


def _rtt(spec: Json, record: Json) -> Json:
    if "rtt" not in record:
        count = record["options"]["packets"]
        trips = [{"seq": number + 1} for number in range(count)]
        return {"roundtrips": trips, "sent": count, "received": 0, "lost": count, "loss": 1.0}
    rtt, address = record["rtt"], record["target_address"]
    name = _host_name(address) if spec.get("hostnames", True) else None
    rows: list[Json] = []
    for number, request in enumerate(rtt["requests"], 1):
        rows.append({"seq": number})
        if "rtt_s" in request:
            rows[-1].update(_known({"ip": address, "hostname": name}), ttl=request["ttl"])
            rows[-1].update(rtt=iso_duration(request["rtt_s"]), length=request["length_bytes"])
    times = [request["rtt_s"] for request in rtt["requests"] if "rtt_s" in request]
    return {
        "roundtrips": rows,
        **{key: rtt[key] for key in ("sent", "received", "lost")},
        "loss": rtt["loss_ratio"],
        "duplicates": rtt["duplicated"],
        "reorders": rtt["reordered"],
        **{key: iso_duration(rtt[f"{key}_s"]) for key in ("min", "mean", "max")},
        "stddev": iso_duration(statistics.pstdev(times)),
    }


def _hop(hop: Json) -> Json:
    if "address" not in hop:
        return {}
    rtt = iso_duration(hop["rtt_median_s"])
    return _known({"ip": hop["address"], "hostname": hop.get("name"), "rtt": rtt})


def _trace(spec: Json, record: Json) -> Json:
    figures = _figures(spec, record)
    path = [_hop(hop) for hop in figures["hops"]]
    if path and figures["route_end"] in _ROUTE_ERRORS:
        path[-1]["error"] = _ROUTE_ERRORS[figures["route_end"]]
    if figures["route_end"] in ("silent", "time"):
        # Or the last router would pass for the destination.
        path.append({})
    return {"paths": [path]}


def _mtu(spec: Json, record: Json) -> Json:
    figures = _figures(spec, record)
    if "mtu_bytes" not in figures:
        raise PluginError(f"the search gave up; the MTU is at least {figures['mtu_low_bytes']}")
    return {"mtu": figures["mtu_bytes"]}


def _abw(spec: Json, record: Json) -> Json:
    figures = _figures(spec, record)
    result = {key: figures.get(metric) for key, (metric, _) in abw_test.FIGURES.items()}
    findings = [{key: one[key] for key in ("code", "message")} for one in record["findings"]]
    return {**_known(result), "findings": findings}


_CONVERTERS: dict[str, Callable[[Json, Json], Json]] = {
    "throughput": _throughput,
    "rtt": _rtt,
    "trace": _trace,
    "mtu": _mtu,
    "abw": _abw,
}


def result_of(test: Json, record: Json) -> Json:
    """Raises the cause if the probe failed. To pScheduler, total loss is a result of rtt."""
    error = record.get("error")
    if error and (test["type"], error["code"]) != ("rtt", "no-answer"):
        raise PluginError(error["message"])
    return {"schema": 1, "succeeded": True, **_CONVERTERS[test["type"]](test["spec"], record)}
