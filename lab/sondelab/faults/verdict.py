"""Holds what a client said against what the lab knows. Each check yields what is wrong."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..emulator import Counters
from ..tools import Outcome
from .matrix import BROKE_OFF, OK, Cell
from .scene import DATAGRAMS_HIT
from .subjects import LINK_BPS

Problems = Iterator[str]

_KEYS = {"schema", "id", "probe", "time", "source", "target", "status", "options", "findings"}
_MTU_BYTES, _RTT_S = 1500, 0.02
# An emulator that was later than this has itself disturbed the gaps that abw measures.
_EXACT_ENOUGH_S = 0.004
# A span can catch this much from before its start: two segments that share an acknowledgement.
_EDGE_BYTES = 2 * _MTU_BYTES
# Nothing in any cell gives a reason for these.
_FALSE_FINDINGS = {"mtu-black-hole", "jumbo-blocked", "shaper", "overlapped"}
_MAIN_FIGURE = {
    "abw": "received",
    "tcp": "throughput_bps",
    "udp": "throughput_bps",
    "mtu": "mtu_bytes",
    "trace": "hops",
}
# What an undisturbed test reads, in the bytes that it counts.
_TRUE_RATES = {
    "abw": ("capacity_bps", LINK_BPS),
    "tcp": ("throughput_bps", LINK_BPS * 1438 / 1500),
    "check": ("capacity_bps", LINK_BPS),
    "udp": ("throughput_bps", 2e6),
}


def _check_status(cell: Cell, outcome: Outcome) -> Problems:
    if outcome.status not in cell.statuses:
        yield f"exit status {outcome.status}, not one of {list(cell.statuses)}: {outcome.stderr}"
    elif outcome.status != OK and cell.fault.words not in outcome.stderr:
        yield f"the message does not say '{cell.fault.words}': {outcome.stderr}"


def _check_form(cell: Cell, outcome: Outcome, record: Any) -> Problems:
    """A `rescued` record is one that measured well, and could not be written to its file."""
    if missing := _KEYS - record.keys():
        yield f"the record lacks {missing}"
    status = OK if "rescued" in cell.fault.traits else outcome.status
    allowed = {OK: ["ok"], BROKE_OFF: ["partial", "error"]}.get(status, ["error"])
    if record["status"] not in allowed or ("error" in record) != (status != OK):
        yield f"exit status {outcome.status}, but the record is {record['status']}"
    if "error" in record and record["error"]["message"] not in outcome.stderr:
        yield "the record's error is not on stderr"
    if "error" in record and cell.fault.codes and record["error"]["code"] not in cell.fault.codes:
        yield f"the wrong cause: {record['error']}"
    if not 0 <= record["elapsed_s"] < 100 or not 0 <= record.get("queued_s", 0) < 100:
        yield f"elapsed_s is {record['elapsed_s']}, queued_s {record.get('queued_s')}"
    for finding in record["findings"]:
        overlaps = cell.phase == "queue" or "client-waits" in cell.fault.traits
        if finding["code"] in _FALSE_FINDINGS - ({"overlapped"} if overlaps else set()):
            yield f"a false finding: {finding['message']}"


def _check_rates(figures: Any, late_s: float, timed: bool) -> Problems:
    """An emulator that lost its processor for `late_s` delivers that much traffic at once."""
    spans = [
        (f"the interval at {row['start_s']:.2f} s", row, "throughput_bps", length)
        for row in figures.get("intervals", [])
        for length in [row["end_s"] - row["start_s"]]
    ]
    spans += [
        (key, figures, key, figures.get("measured_s", 1))
        for key in ("throughput_bps", "overall_bps")
    ]
    if "duration_s" in figures:
        spans.append(("peak_bps", figures, "peak_bps", _RTT_S))
    for name, holder, key, length in spans:
        most = (LINK_BPS * (length + late_s) + 8 * _EDGE_BYTES) / length
        if holder.get(key, 0) > most:
            yield f"{name} reads {holder[key]:.0f} bit/s, above the link's rate"
    low, high = figures.get("available_low_bps", 0), figures.get("available_high_bps", LINK_BPS)
    if timed and late_s < _EXACT_ENOUGH_S and (low > 1.1 * LINK_BPS or high < 0.8 * LINK_BPS):
        yield f"an idle link is said to have {low:.0f} to {high:.0f} bit/s available"


def _check_figures(figures: Any, path: Counters) -> Problems:
    dropped = path.lost + path.overflowed + path.snared
    if figures.get("lost", 0) - figures.get("withheld", 0) > dropped:
        yield f"{figures['lost']} lost, but the path dropped at most {dropped}"
    if figures.get("mtu_bytes", _MTU_BYTES) != _MTU_BYTES:
        yield f"an MTU of {figures['mtu_bytes']}"
    if figures.get("hop_count", 1) != 1:
        yield f"{figures['hop_count']} hops"
    if "intervals" in figures and figures["bytes"] > path.delivered_bytes:
        yield f"{figures['bytes']} bytes, but the path carried {path.delivered_bytes}"


def _check_delays(record: Any, counters: Mapping[str, Counters], timed: bool) -> Problems:
    rtt = record.get("rtt", {})
    if not 0.95 * _RTT_S < rtt.get("min_s", _RTT_S) < (0.2 if timed else 10):
        yield f"a least round trip of {rtt['min_s']} s"
    dropped = sum(path.lost + path.overflowed + path.snared for path in counters.values())
    if rtt.get("lost", 0) > dropped:
        yield f"{rtt['lost']} echoes lost, but the path dropped at most {dropped}"
    for figures in (rtt, record.get("forward", {}), record.get("reverse", {})):
        for key in ("max_s", "jitter_s", "delay_max_s", "loaded_rtt_s"):
            if not 0 <= figures.get(key, 0) < (0.4 if timed else 20):
                yield f"{key} is {figures[key]}"


def _check_whole(cell: Cell, record: Any, timed: bool) -> Problems:
    """A `harmless` fault leaves the rates as they were."""
    probe, traits = cell.subject.probe, cell.fault.traits
    figures = record.get("reverse" if "-R" in cell.subject.name else "forward", {})
    if probe in _MAIN_FIGURE and not figures.get(_MAIN_FIGURE[probe]):
        yield f"ok, but without {_MAIN_FIGURE[probe]}"
    if probe == "host" and not all(
        {"tcp_rmem", "interface"} <= record[end].keys() for end in ("source_host", "target_host")
    ):
        yield "ok, but without the settings"
    if (
        timed
        and "harmless" in traits
        and probe in _TRUE_RATES
        and "--bidir" not in cell.subject.name
    ):
        key, truth = _TRUE_RATES[probe]
        if abs(figures.get(key, 0) / truth - 1) > 0.05:
            yield f"{key} is {figures.get(key)}, and not {truth:.0f}"
    if cell.phase == "data" and probe in ("udp", "rtt"):
        counts = record["rtt"] if probe == "rtt" else figures
        exact = {"lose": "lost", "duplicate": "duplicated"}
        for key in (exact[trait] for trait in traits if trait in exact):
            if counts[key] != DATAGRAMS_HIT:
                yield f"{counts[key]} {key}, and not {DATAGRAMS_HIT}"
        if "reorder" in traits and not counts["reordered"]:
            yield "the reordering went unseen"


def _check_kept(cell: Cell, record: Any) -> Problems:
    direction = "reverse" if "-R" in cell.subject.name else "forward"
    kept = {"tcp": (direction, "bytes"), "udp": (direction, "received"), "rtt": ("rtt", "received")}
    holder, key = kept.get(cell.subject.probe, ("rtt", "min_s"))
    if cell.subject.probe in (*kept, "abw", "check") and not record.get(holder, {}).get(key):
        yield f"{holder}.{key} was measured, and is lost"


def judge(cell: Cell, outcome: Outcome, counters: Mapping[str, Counters], timed: bool) -> list[str]:
    """A `no-record` fault takes away the client or its output."""
    problems = list(_check_status(cell, outcome))
    if "self-triggered" in cell.fault.traits and not any(c.snared for c in counters.values()):
        problems.append("no datagram was hit")
    if "no-record" in cell.fault.traits:
        return problems
    try:
        record = outcome.record
    except ValueError as error:
        return [*problems, f"stdout is not one JSON document: {error}"]
    problems += _check_form(cell, outcome, record)
    problems += _check_delays(record, counters, timed)
    late_s = sum(path.most_late_ns for path in counters.values()) / 1e9
    for direction, path in counters.items():
        figures = record.get(direction, {})
        found = [*_check_rates(figures, late_s, timed), *_check_figures(figures, path)]
        problems += [f"{direction}: {problem}" for problem in found]
    if record["status"] == "ok":
        problems += _check_whole(cell, record, timed)
    elif cell.phase in ("data", "results"):
        problems += _check_kept(cell, record)
    return problems
