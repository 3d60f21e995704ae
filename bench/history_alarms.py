"""The three alarm rules on real series, as they are and with lasting drops injected."""

from __future__ import annotations

import bisect
import random
from datetime import datetime
from statistics import median

from .common import Settings, print_heading, print_row
from .series import DAY, Series, as_csv, history, real_series

RULES = ("step", "plateau", "ttm")
DROP = 0.33
SOON, LATE = 8, 96  # samples


def raised_at(
    settings: Settings, series: Series, rule: str, samples: list[tuple[float, float]]
) -> list[float]:
    events = history(settings, as_csv(samples), "alarms", "--rule", rule, "--unit", series.unit)
    return [
        datetime.fromisoformat(event["raised"].replace("Z", "+00:00")).timestamp()
        for event in events
        if event["event"] == "raised"
    ]


def delay(settings: Settings, series: Series, rule: str, start: int, anyway: list[float]) -> float:
    """Samples from the drop to its alarm, which must not be one that is raised `anyway`.

    A round trip rises as much as a transfer's time would.
    """
    times = [time for time, _ in series.samples]
    factor = 1 - DROP if series.kind == "rate" else 1 / (1 - DROP)
    before = series.samples[bisect.bisect(times, times[start] - 35 * DAY) : start]
    after = [(time, value * factor) for time, value in series.samples[start : start + LATE]]
    found = [
        time
        for time in raised_at(settings, series, rule, before + after)
        if time >= after[0][0] and time not in anyway
    ]
    return bisect.bisect(times, found[0]) - start if found else float("inf")


def run(settings: Settings) -> None:
    every = real_series(settings)
    if every:
        print_heading(
            "Series", "Rule", f"Found in {SOON} samples", f"In {LATE}", "Median samples",
            "Alarms without a drop", "Per 90 days",
        )  # fmt: skip
    for series in every:
        times = [time for time, _ in series.samples]
        days = len({time // DAY for time in times})
        places = range(bisect.bisect(times, times[0] + 7 * DAY), len(times) - LATE)
        starts = random.Random(1).sample(places, settings.runs or 200)
        for rule in (rule for rule in RULES if settings.only in rule):
            anyway = raised_at(settings, series, rule, series.samples)
            delays = [delay(settings, series, rule, start, anyway) for start in starts]
            shares = [sum(one <= most for one in delays) / len(delays) for most in (SOON, LATE)]
            false = len(anyway)
            print_row(
                series.name, rule, *(f"{share:.0%}" for share in shares), f"{median(delays):.0f}",
                f"{false} in {days} days", f"{90 * false / days:.1f}",
            )  # fmt: skip
