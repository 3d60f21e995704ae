"""Python values as the text that the library's options take."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Union

from ._errors import UsageError

_ADDRESSES = (IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_Scalar = Union[
    str, float, timedelta, os.PathLike[str], IPv4Address, IPv6Address, IPv4Network, IPv6Network
]
Value = Union[_Scalar, Sequence[_Scalar], Mapping[str, _Scalar], None]


def encode(name: str, value: object) -> bytes:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool):
        return b"true" if value else b"false"
    if isinstance(value, float):
        # Without an exponent or a ".0", so that 1e6 also serves as a count.
        return format(Decimal(str(value)).normalize(), "f").encode()
    if isinstance(value, (int, *_ADDRESSES)):
        return str(value).encode()
    if not isinstance(value, (str, os.PathLike)):
        raise UsageError(f"{name} cannot be of type {type(value).__name__}")
    if b"\0" in (text := os.fsencode(value)):
        raise UsageError(f"{name} holds a zero byte")
    return text


def settings(options: Mapping[str, Value]) -> Iterator[tuple[bytes, bytes]]:
    """A list or a dictionary repeats its option, and None leaves it out."""
    for name, value in options.items():
        flag = encode("an option's name", name.replace("_", "-"))
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield flag, encode(name, key) + b"=" + encode(name, item)
        elif isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
            for item in value:
                yield flag, encode(name, item)
        elif value is not None:
            yield flag, encode(name, value)
