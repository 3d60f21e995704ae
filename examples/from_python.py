"""The Python package, with rows as they come: python3 from_python.py HOST"""

import sys

import sonde


def show(row: sonde.Record) -> None:
    print(f"{row['end_s']:4.1f} s {row['throughput_bps'] / 1e6:10.1f} Mbit/s")


if len(sys.argv) != 2:
    sys.exit(__doc__)
try:
    record = sonde.measure("tcp", sys.argv[1], streams=4, time=1, interval=0.25, on_interval=show)
except sonde.Error as error:
    sys.exit(str(error))
print("forward.throughput_bps", record["forward"]["throughput_bps"])
