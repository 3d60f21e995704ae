"""Stored records in the library's output formats."""

import ctypes
import json
from ctypes import c_char_p, c_void_p


def formatted(bin_dir, record, name):
    sonde = ctypes.CDLL(str(bin_dir.parent / "lib/libsonde.so"))
    sonde.sonde_record_parse.restype = sonde.sonde_record_format.restype = c_void_p
    handle = c_void_p(sonde.sonde_record_parse(json.dumps(record).encode(), None))
    text = c_void_p(sonde.sonde_record_format(handle, c_char_p(name.encode())))
    assert text, record
    try:
        return ctypes.string_at(text).decode()
    finally:
        sonde.sonde_free(text)
        sonde.sonde_record_free(handle)
