"""Measures a network path with libsonde.

    record = sonde.measure("abw", "far.example.org", reverse=True)
    print(record["reverse"]["available_bps"])

Records are the dictionaries that sonde(7) describes, and options are the tools' long options with
underscores for dashes.
"""

from ._errors import (
    CancelledError,
    Error,
    LibraryNotFoundError,
    PartialError,
    Record,
    RefusedError,
    UnreachableError,
    UsageError,
)
from ._library import generate_key, library_version
from ._measurement import Event, Measurement, measure
from ._options import Value
from ._server import Server

__all__ = [
    "CancelledError",
    "Error",
    "Event",
    "LibraryNotFoundError",
    "Measurement",
    "PartialError",
    "Record",
    "RefusedError",
    "Server",
    "UnreachableError",
    "UsageError",
    "Value",
    "generate_key",
    "library_version",
    "measure",
]
