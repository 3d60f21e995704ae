"""sonded inside a Python program."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable, Sequence

from ._errors import Error, UsageError, error_for
from ._library import LogFunction, library
from ._options import Value, settings


def _free(handle: int, _log: object) -> None:
    """Takes the log's callback so that it lives as long as the thread that calls it."""
    library().sonde_server_free(handle)


class Server:
    """Serves on threads of the library until it is closed, its `with` is left or Python exits.

    It takes sonded's options; `port=0` takes a free port, which `port` then names. With `key`,
    one or several, only clients that have one are served. `log` gets each line on the server's
    thread, which admits no client meanwhile; it must not close the server.
    """

    def __init__(
        self,
        *,
        key: str | Sequence[str] | None = None,
        log: Callable[[str], object] | None = None,
        **options: Value,
    ) -> None:
        self._handle = library().sonde_server_new()
        if not self._handle:
            raise Error(f"cannot make a server: {os.strerror(ctypes.get_errno())}")
        callback = None
        if log is not None:
            callback = LogFunction(lambda _, line: log(line.decode(errors="replace")))
            library().sonde_server_set_log(self._handle, callback, None)
        # Bound to the class, so that a server that nobody keeps goes on serving until exit.
        self._free = weakref.finalize(Server, _free, self._handle, callback)
        try:
            for name, value in settings(options):
                self._check(library().sonde_server_set(self._handle, name, value))
            for text in _keys(key):
                self._check(library().sonde_server_add_key(self._handle, text))
            self._check(library().sonde_server_start(self._handle))
        except BaseException:
            self.close()
            raise
        self.port: int = library().sonde_server_port(self._handle)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the running tests, whose clients keep partial results, and closes the port."""
        self._free()

    def _check(self, status: int) -> None:
        if status != 0:
            raise error_for(status, library().sonde_server_error(self._handle))


def _keys(key: str | Sequence[str] | None) -> list[bytes]:
    keys = [text for _, text in settings({"key": key})]
    if key is not None and not keys:
        raise UsageError("key is an empty list; leave it out to serve every client")
    return keys
