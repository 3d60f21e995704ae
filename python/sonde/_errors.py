"""An exception for each of the library's statuses."""

from __future__ import annotations

from typing import Any

Record = dict[str, Any]


class Error(Exception):
    """`record` has what was measured before the failure, or is None if there was no probe."""

    def __init__(self, message: str, record: Record | None = None) -> None:
        super().__init__(message)
        self.record = record

    @property
    def code(self) -> str | None:
        """The record's error code, one of those in sonde(7)."""
        return _code(self.record)


class LibraryNotFoundError(Error):
    """libsonde is not installed, or cannot be loaded."""


class UsageError(Error, ValueError):
    """An unknown probe or option, or a bad value."""


class UnreachableError(Error):
    """An unknown name, a refused connection, silence or blocked UDP."""


class RefusedError(Error):
    """The far end said no: key, limit, queue or version."""


class PartialError(Error):
    """The measurement broke off or timed out."""


class CancelledError(PartialError):
    """The measurement was cancelled."""


_BY_STATUS = {2: UsageError, 3: UnreachableError, 4: RefusedError, 5: PartialError}


def _code(record: Record | None) -> str | None:
    return str(record["error"]["code"]) if record and "error" in record else None


def error_for(status: int, message: bytes, record: Record | None = None) -> Error:
    kind = CancelledError if _code(record) == "cancelled" else _BY_STATUS.get(status, Error)
    return kind(message.decode(errors="replace"), record)
