"""libsonde from Python, with nothing but ctypes: python3 from_python.py HOST"""

from __future__ import annotations

import ctypes
import json
import sys
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

# Pointers must be declared, or ctypes cuts them to 32 bits.
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "sonde_probe_new": (c_void_p, [c_char_p]),
    "sonde_probe_set": (c_int, [c_void_p, c_char_p, c_char_p]),
    "sonde_probe_run": (c_int, [c_void_p]),
    "sonde_probe_result": (c_void_p, [c_void_p]),
    "sonde_probe_free": (None, [c_void_p]),
    "sonde_record_format": (c_void_p, [c_void_p, c_char_p]),
    "sonde_free": (None, [c_void_p]),
}

sonde = ctypes.CDLL("libsonde.so.0", use_errno=True)
for function, (result, arguments) in SIGNATURES.items():
    getattr(sonde, function).restype = result
    getattr(sonde, function).argtypes = arguments


def measure(name: str, **options: str) -> Any:
    """Returns the record, whose "status" says how it went."""
    probe = sonde.sonde_probe_new(name.encode())
    if not probe:
        raise OSError(ctypes.get_errno(), f"cannot make the probe {name}")
    settings = ((key.replace("_", "-").encode(), value.encode()) for key, value in options.items())
    if all(sonde.sonde_probe_set(probe, *setting) == 0 for setting in settings):
        sonde.sonde_probe_run(probe)
    text = sonde.sonde_record_format(sonde.sonde_probe_result(probe), b"json")
    sonde.sonde_probe_free(probe)
    if not text:
        raise MemoryError
    try:
        return json.loads(ctypes.string_at(text))
    finally:
        sonde.sonde_free(text)


if __name__ == "__main__":
    record = measure("abw", target=sys.argv[1] if len(sys.argv) > 1 else "")
    if record["status"] != "ok":
        sys.exit(record["error"]["message"])
    print("forward.capacity_bps", record["forward"].get("capacity_bps"))
