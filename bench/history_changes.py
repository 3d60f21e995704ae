"""Changes found in labelled RTT series, by the price of a change, and cross-validated."""

from __future__ import annotations

from pathlib import Path
from statistics import median

from .common import Settings, print_heading, print_row
from .series import data_folder, history

PRICES = ("default", 5, 12, 20, 50)
TOLERANCE = 2  # samples


def count_matches(found: list[int], labels: list[int]) -> int:
    """One to one. Both are sorted."""
    hits = at = 0
    for label in labels:
        while at < len(found) and found[at] < label - TOLERANCE:
            at += 1
        if at < len(found) and found[at] <= label + TOLERANCE:
            hits += 1
            at += 1
    return hits


def score(settings: Settings, file: Path, price: object) -> tuple[float, float, float]:
    """F2, precision and recall."""
    text = file.read_text()
    labels = [row for row, line in enumerate(text.splitlines()[1:]) if line.endswith(";1")]
    options = () if price == "default" else ("--price", price)
    changes = history(settings, text, "changes", "--column", "rtt", *options)
    hits = count_matches(sorted(change["row"] for change in changes), labels)
    return (
        5 * hits / (4 * len(labels) + len(changes)),
        hits / max(len(changes), 1),
        hits / len(labels),
    )


def print_medians(name: object, scores: list[tuple[float, float, float]]) -> None:
    print_row(name, *(f"{median(column):.2f}" for column in zip(*scores)))


def run(settings: Settings) -> None:
    folder = data_folder(settings, "rtt-labelled")
    if not folder:
        return
    files = sorted(folder.glob("*.csv"))
    by_price = [[score(settings, file, price) for file in files] for price in PRICES]
    print_heading("Price", "Median F2", "Precision", "Recall")
    for price, scores in zip(PRICES, by_price):
        print_medians(price, scores)
    held_out = []
    for index in range(len(files)):
        others = [sum(one[0] for one in scores) - scores[index][0] for scores in by_price]
        held_out.append(by_price[others.index(max(others))][index])
    print_medians("best on the other series", held_out)
