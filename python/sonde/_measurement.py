"""One run of a probe, on a thread of the library."""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import select
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ._errors import Error, Record, UsageError, error_for
from ._library import library, take_text
from ._options import Value, encode, settings

_Kind = Literal["record", "interval", "progress"]
_NONE, _DONE = 0, 1
_KINDS: dict[int, _Kind] = {2: "record", 3: "interval", 4: "progress"}


class Event(NamedTuple):
    """A finished record (one a sample under `every`), a row of a running test, or a message."""

    kind: _Kind
    record: Record


def _read(address: int) -> Record:
    record: Record = json.loads(take_text(library().sonde_record_format(address, b"jsonl")))
    return record


def _new_probe(name: str) -> int:
    if handle := library().sonde_probe_new(encode("probe", name)):
        return int(handle)
    cause = os.strerror(ctypes.get_errno())
    listed = itertools.takewhile(bool, map(library().sonde_probe_name, itertools.count()))
    names = [known.decode() for known in listed]
    if name not in names:
        raise UsageError(f"there is no probe {name!r}; there are {', '.join(names)}")
    raise Error(f"cannot make the probe {name}: {cause}")


class Measurement:
    """Starts at once. Closing it, or leaving its `with`, cancels what still runs.

    `cancel` is safe from any thread and from a signal handler. The rest is for one thread.
    """

    def __init__(
        self, probe: str, host: str | None = None, *, key: str | None = None, **options: Value
    ) -> None:
        self._handle = _new_probe(probe)
        self._free = weakref.finalize(self, library().sonde_probe_free, self._handle)
        # Keeps `cancel` from a handle that is being freed. Reentrant for signal handlers.
        self._lock = threading.RLock()
        self._is_done = False
        try:
            for name, value in settings({"target": host, **options}):
                self._check(library().sonde_probe_set(self._handle, name, value))
            if key is not None:
                self._check(library().sonde_probe_set_key(self._handle, encode("key", key)))
            self._check(library().sonde_probe_start(self._handle))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Measurement:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def events(self) -> Iterator[Event]:
        """Each event as it comes, until the run is over. `result` then says how it ended."""
        record = ctypes.c_void_p()
        while not self._is_done:
            kind = library().sonde_probe_next(self._open_handle(), ctypes.byref(record))
            if kind == _DONE:
                self._is_done = True
            elif kind == _NONE:
                # In Python and not in the library, so that Ctrl-C gets through.
                waiter = select.poll()
                waiter.register(library().sonde_probe_fd(self._handle), select.POLLIN)
                waiter.poll()
            elif kind in _KINDS and record.value:
                yield Event(_KINDS[kind], _read(record.value))

    def intervals(self) -> Iterator[Record]:
        """The rows of a tcp or udp test as they come."""
        return (event.record for event in self.events() if event.kind == "interval")

    def result(self) -> Record:
        """Waits for the end and returns the last record, or raises an Error that carries it."""
        for _ in self.events():
            pass
        self._check(library().sonde_probe_status(self._open_handle()))
        return _read(library().sonde_probe_result(self._handle))

    def cancel(self) -> None:
        """Makes `result` raise CancelledError, unless the run is over."""
        with self._lock:
            if self._free.alive:
                library().sonde_probe_cancel(self._handle)

    def close(self) -> None:
        with self._lock:
            self._free()

    def _open_handle(self) -> int:
        if not self._free.alive:
            raise UsageError("the measurement is closed")
        return self._handle

    def _check(self, status: int) -> None:
        if status != 0:
            address = library().sonde_probe_result(self._handle)
            record = _read(address) if address else None
            raise error_for(status, library().sonde_probe_error(self._handle), record)


def measure(
    probe: str,
    host: str | None = None,
    *,
    key: str | None = None,
    on_interval: Callable[[Record], object] | None = None,
    **options: Value,
) -> Record:
    """Runs a probe and returns its record, or raises an Error that carries it.

    `on_interval` gets each row in the caller's thread. What it raises ends the test.
    """
    with Measurement(probe, host, key=key, **options) as measurement:
        if on_interval:
            for row in measurement.intervals():
                on_interval(row)
        return measurement.result()
