"""The highest rate of a sonde-abw train on a veth pair, beside a bare loop's, and a send's cost."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import NamedTuple

from sondelab import Lab, LabError

from .common import Settings, print_heading, print_row, served_lab

LOOP_PORT = 5212
HEADERS, SIZE, LARGEST_BURST = 28, 1500, 43
FEWEST_SENDS = 8  # a shorter train's rate is mostly chance
COST_SENDS = 64


class Train(NamedTuple):
    packets: int
    size: int
    burst: int


def saved_rates(file: Path) -> Iterator[tuple[Train, float]]:
    """The back-to-back trains of a round with bursts and no loss, with their rates of arrival."""
    for one in map(json.loads, file.read_text().splitlines()[1:]):
        arrived = one["arrived"]
        if "runs" not in arrived or arrived["missing"]:
            continue
        steps = zip(accumulate(arrived["steps"]), arrived["runs"])
        times = [time for time, run in steps for _ in range(run)]
        for row in one["trains"]:
            train = Train(row["count"], row["size"], row.get("burst", 1))
            own, times = times[: train.packets], times[train.packets :]
            is_long = train.burst > 1 and train.packets >= FEWEST_SENDS * train.burst
            if is_long and row["gap"] == 0 and train.size == SIZE:
                later = train.packets - own.count(own[0])
                yield train, 8e9 * later * train.size / (own[-1] - own[0])


def loop_rates(lab: Lab, settings: Settings, trains: Sequence[Train]) -> list[float]:
    """In IP bits, as the probe counts them."""
    program = settings.bin_dir / "bench-train-loop"
    receiver = lab.far.start([program, "receive", "far4", LOOP_PORT])
    if not receiver.stdout or not receiver.stdout.readline():
        raise LabError(f"the bare loop did not start: {receiver.communicate()[1].strip()}")
    words = [word for one in trains for word in (one.packets, one.size - HEADERS, one.burst)]
    lab.near.check([program, "send", "far4", LOOP_PORT, *words])
    rows = [list(map(int, line.split())) for line in receiver.communicate()[0].splitlines()]
    if [row[0] for row in rows] != [one.packets * (one.size - HEADERS) for one in trains]:
        raise LabError("the bare loop lost packets: run as root, on an idle machine")
    return [8e9 * later * SIZE / (SIZE - HEADERS) / span for _, later, span in rows]


def spread(values: Sequence[float], unit: float, digits: int) -> str:
    middle, low, high = (f"{pick(values) / unit:.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({low} to {high})"


def print_costs(lab: Lab, settings: Settings, runs: int) -> None:
    bursts = (1, 2, 8, 22, LARGEST_BURST)
    trains = [Train(COST_SENDS * burst, SIZE, burst) for burst in bursts] * runs
    costs: dict[int, list[float]] = {burst: [] for burst in bursts}
    for train, rate in zip(trains, loop_rates(lab, settings, trains)):
        costs[train.burst].append(8 * SIZE * train.burst / rate)
    print_heading("Packets in a send of the bare loop", "µs, delivery to the socket included")
    for burst, found in costs.items():
        print_row(burst, spread(found, 1e-6, 2))
    further = (median(costs[LARGEST_BURST]) - median(costs[1])) / (LARGEST_BURST - 1)
    print_row("each further one", f"{further / 1e-6:.3f}")


def run(settings: Settings) -> None:
    runs = settings.runs or 9
    file = settings.output_dir / "abw-speed.jsonl"
    probe: list[float] = []
    loop: list[float] = []
    with served_lab(settings) as (lab, tools):
        for _ in range(runs):
            tools.measure("abw", "--save", file, "far4", on=lab.near)
            if found := list(saved_rates(file)):
                probe.append(max(rate for _, rate in found))
                loop.append(max(loop_rates(lab, settings, [train for train, _ in found])))
        if not probe:
            raise LabError("sonde-abw sent no long train in bursts; this kernel may lack offload")
        print_heading("Fastest train of a run", "Gbit/s", "To the bare loop")
        print_row("bare loop", spread(loop, 1e9, 1), 1)
        ratios = [one / bare for one, bare in zip(probe, loop)]
        print_row("`sonde-abw`", spread(probe, 1e9, 1), spread(ratios, 1, 2))
        print()
        print_costs(lab, settings, runs)
