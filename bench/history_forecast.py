"""Out-of-sample errors of 12-hour forecasts on real series, beside those of each method."""

from __future__ import annotations

from .common import Settings, print_heading, print_row
from .series import as_csv, history, real_series

METHODS = ("last-value", "moving-average", "last-week", "holt-winters")


def run(settings: Settings) -> None:
    every = real_series(settings)
    if every:
        print_heading("Series", "Chosen", *METHODS, "In the interval", "Sine", "Hour of day")
    for series in every:
        (found,) = history(settings, as_csv(series.samples), "forecast")
        test, daily = found["back_test"], found["daily"]
        errors = [test["error"], *(test["errors"][method] for method in METHODS)]
        shares = [test["coverage_ratio"], daily["sine_ratio"], daily["profile_ratio"]]
        print_row(
            f"{series.name}, {series.unit}",
            *(f"{error:.2f}" for error in errors),
            *(f"{share:.0%}" for share in shares),
        )
