"""sonde-check on random paths, each with one random fault or none."""

from __future__ import annotations

import random
from collections import Counter
from typing import Any

from sondelab.causes import CAUSES, judge, stage

from .common import Settings, print_heading, print_row, served_lab

HEALTHY = ["healthy"] * 3
OUTCOMES = ("right", "unplaced", "unexplained", "missed", "false")


def check_one(settings: Settings, name: str, dice: random.Random) -> tuple[str, Any]:
    rate, rtt, routers = dice.choice((60, 100, 200)), dice.randint(15, 60), dice.randint(2, 5)
    path = f"rate={rate}M load={dice.choice((0, 10, 25))}% rtt={rtt}ms queue={rtt}ms"
    direction, cause = dice.choice(("forward", "reverse")), CAUSES.get(name)
    with served_lab(settings, path, routers=routers, spin=True) as (lab, tools):
        for host in dice.sample(lab.routers, routers - 1):  # one goes on rationing its ICMP
            host.sysctl({"net.ipv4.icmp_ratelimit": 0, "net.ipv6.icmp.ratelimit": 0})
        router, mbit = dice.randint(1, routers), rate // dice.randint(6, 12)
        hop = stage(lab, cause, router, direction, mbit, dice.getrandbits(31)) if cause else 0
        arguments = (*cause.options, cause.target) if cause else ("far",)
        record = tools.probe("check", "-C", "cubic", *arguments, on=lab.near).record
    outcome = judge(record, cause, direction, hop)
    said = ", ".join(f"{one['code']} {one.get('hop', '')}".strip() for one in record["findings"])
    where = f"{direction}, hop {hop}, {mbit} Mbit/s" if cause else ""
    print_row(name, path, where, said, outcome, f"{record['elapsed_s']:.1f}")
    return outcome, record


def run(settings: Settings) -> None:
    print_heading("Fault", "Path", "Where", "Findings", "Outcome", "Seconds")
    names = [name for name in [*CAUSES, *HEALTHY] if settings.only in name] * (settings.runs or 3)
    dice = random.Random()
    tally = Counter(check_one(settings, name, dice)[0] for name in names)
    print()
    print_heading(*OUTCOMES)
    print_row(*(f"{tally[outcome]} of {len(names)}" for outcome in OUTCOMES))
