"""Sonde's test lab: real hosts in network namespaces, joined by an emulated path."""

from .emulator import Counters, Sign, Truth
from .errors import LabError, LabUnavailableError
from .host import Host
from .lab import Lab
from .machine import Machine
from .tools import Outcome, Probe, Server, Tools, installed

__all__ = [
    "Counters",
    "Host",
    "Lab",
    "LabError",
    "LabUnavailableError",
    "Machine",
    "Outcome",
    "Probe",
    "Server",
    "Sign",
    "Tools",
    "Truth",
    "installed",
]
