"""Finds libsonde and declares its functions."""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from ._errors import LibraryNotFoundError

SONAME = "libsonde.so.0"
_HOW_TO_INSTALL = """This package needs Sonde's C library. In a checkout of Sonde, run:
    cmake -S . -B build -DBUILD_TESTING=OFF && cmake --build build
    cmake --install build --prefix ~/.local
If it is installed elsewhere, set SONDE_LIBRARY to the path of libsonde.so.0."""

LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

# Strings that the caller frees are c_void_p, because c_char_p would lose their address.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "free": (None, c_void_p),
    "key_generate": (c_void_p,),
    "probe_name": (c_char_p, c_size_t),
    "probe_new": (c_void_p, c_char_p),
    "probe_free": (None, c_void_p),
    "probe_set": (c_int, c_void_p, c_char_p, c_char_p),
    "probe_set_key": (c_int, c_void_p, c_char_p),
    "probe_start": (c_int, c_void_p),
    "probe_fd": (c_int, c_void_p),
    "probe_next": (c_int, c_void_p, POINTER(c_void_p)),
    "probe_cancel": (None, c_void_p),
    "probe_status": (c_int, c_void_p),
    "probe_result": (c_void_p, c_void_p),
    "probe_error": (c_char_p, c_void_p),
    "record_format": (c_void_p, c_void_p, c_char_p),
    "server_new": (c_void_p,),
    "server_free": (None, c_void_p),
    "server_set": (c_int, c_void_p, c_char_p, c_char_p),
    "server_add_key": (c_int, c_void_p, c_char_p),
    "server_set_log": (None, c_void_p, LogFunction, c_void_p),
    "server_start": (c_int, c_void_p),
    "server_port": (c_int, c_void_p),
    "server_error": (c_char_p, c_void_p),
}


def _candidates() -> Iterator[str]:
    if named := os.environ.get("SONDE_LIBRARY"):
        yield named
        return
    yield SONAME
    # The loader knows none of these, nor /usr/local before ldconfig has run.
    server = shutil.which("sonded")
    prefixes = [Path(server).resolve().parent.parent] if server else []
    prefixes += [Path(sys.prefix), Path(os.path.expanduser("~/.local")), Path("/usr/local")]
    for prefix in prefixes:
        for folder in ("lib", "lib64", f"lib/{sysconfig.get_config_var('MULTIARCH')}"):
            if os.path.exists(path := prefix / folder / SONAME):
                yield str(path)


@functools.cache
def library() -> ctypes.CDLL:
    problems = []
    for candidate in _candidates():
        try:
            loaded = ctypes.CDLL(candidate, use_errno=True)
            for name, (result, *arguments) in _SIGNATURES.items():
                function = getattr(loaded, f"sonde_{name}")
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as problem:
            problems.append(str(problem))
        else:
            return loaded
    raise LibraryNotFoundError(f"cannot load libsonde: {'; '.join(problems)}\n{_HOW_TO_INSTALL}")


def take_text(address: int | None) -> str:
    """Copies and frees a string that the library allocated."""
    if not address:
        raise MemoryError
    try:
        return ctypes.string_at(address).decode()
    finally:
        library().sonde_free(address)


def generate_key() -> str:
    """A new shared key, as sonde-keygen prints it."""
    return take_text(library().sonde_key_generate())


def library_version() -> str:
    return str(library().sonde_version().decode())
