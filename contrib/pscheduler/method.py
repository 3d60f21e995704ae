#!/usr/bin/env python3
"""Installed once for each method, as tool/sonde/METHOD and test/abw/METHOD."""

import sys
from pathlib import Path

# The folder belongs to the package manager.
sys.dont_write_bytecode = True

from sonde_pscheduler import main  # noqa: E402

path = Path(__file__).resolve()
sys.exit(main.answer(path.parents[1].name, path.name))
