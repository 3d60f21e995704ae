"""sonde-abw behind the kernel's token bucket (tc tbf) on a router; medians."""

from __future__ import annotations

from itertools import product
from statistics import median

from .common import Settings, print_heading, print_row, served_lab

RATES_MBIT = (10, 100)
SHAPERS = (
    *((kb, "latency 50ms") for kb in (2, 4, 16, 64, 256, 1024)),
    *((kb, "limit 8k") for kb in (4, 64)),
)
IP_SHARE = 1500 / 1514  # tbf counts the Ethernet header


def run(settings: Settings) -> None:
    print_heading("Shaper", "Says `shaper`", "Capacity / sustained", "Available / sustained")
    runs = settings.runs or 3
    with served_lab(settings, routers=1) as (lab, tools):
        for rate, (bucket, queue) in product(RATES_MBIT, SHAPERS):
            name = f"{rate} Mbit/s, {bucket} KB, `{queue}`"
            if settings.only not in name:
                continue
            tbf = f"qdisc replace dev to-far root tbf rate {rate}mbit burst {bucket}k {queue}"
            lab.routers[0].check(["tc", *tbf.split()])
            got = [tools.measure("abw", "far4", on=lab.near)["forward"] for _ in range(runs)]
            sustained = rate * 1e6 * IP_SHARE
            print_row(
                name,
                f"{sum('bucket_bytes' in g for g in got)} of {runs}",
                f"{median(g['capacity_bps'] for g in got) / sustained:.2f}",
                f"{median(g.get('available_bps', float('nan')) for g in got) / sustained:.2f}",
            )
