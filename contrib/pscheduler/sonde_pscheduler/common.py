"""What every method shares: its error, and pScheduler's notation for time."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Any

Json = dict[str, Any]

MAINTAINER = {"name": "Sonde contributors"}

_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = rf"P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
_UNIT_SECONDS = (7 * 86400, 86400, 3600, 60, 1)


class PluginError(Exception):
    """Why something cannot be done, as a sentence for the user."""


def seconds(duration: object) -> float:
    match = re.fullmatch(_DURATION, str(duration))
    if not match or not any(match.groups()):
        raise PluginError(f"{duration!r} is not an ISO 8601 duration, such as PT10S")
    return sum(float(count or 0) * unit for count, unit in zip(match.groups(), _UNIT_SECONDS))


def decimal(number: float) -> str:
    """To the nanosecond, and never with an exponent."""
    return f"{number:.9f}".rstrip("0").rstrip(".")


def iso_duration(length: float) -> str:
    return f"PT{decimal(length)}S"


def timestamp(text: str) -> float:
    """Not fromisoformat, which before Python 3.11 refuses "Z", "+01" and most fractions."""
    match = re.fullmatch(r"(.{10}T.{8})(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)", text)
    if not match:
        raise PluginError(f"{text!r} is not an ISO 8601 time with a zone")
    zone = match[3] + ("00" if len(match[3]) == len("+01") else "")
    whole = datetime.strptime(match[1] + zone, "%Y-%m-%dT%H:%M:%S%z")
    return whole.timestamp() + float(match[2] or 0)
