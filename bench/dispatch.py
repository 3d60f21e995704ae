"""Finds the benchmarks in this package and runs those that were asked for."""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import platform
from pathlib import Path
from types import ModuleType

from sondelab.cli import DEFAULT_BIN_DIR

from .common import Settings, require_packages


def find_benchmarks() -> dict[str, ModuleType]:
    names = sorted(found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = {name: importlib.import_module(f".{name}", __package__) for name in names}
    return {name.replace("_", "-"): one for name, one in modules.items() if hasattr(one, "run")}


def summary(module: ModuleType) -> str:
    return (module.__doc__ or "").partition("\n")[0]


def parse_arguments(benchmarks: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:18}{summary(module)}" for name, module in benchmarks.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Reproduces the figures in the docs. Build first, and leave the machine idle.",
        epilog=f"benchmarks:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="BENCHMARK", help="default: all")
    add("--runs", type=int, metavar="N", help="runs of each case")
    add("--only", default="", metavar="TEXT", help="just the cases whose name contains TEXT")
    add("--bin-dir", type=Path, default=DEFAULT_BIN_DIR, metavar="DIR", help="default: build/bin")
    add("--output-dir", type=Path, metavar="DIR", help="for plots (default: build/bench)")
    add("--data", type=Path, metavar="DIR", help="public data sets (see docs/analysis.md)")
    add("--dump", action="store_true", help="abw-witness: save each packet's times as CSV")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in benchmarks:
            parser.error(f"no benchmark is called {name}; there are: {', '.join(benchmarks)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs takes a number from 1")
    if not (arguments.bin_dir / "sonded").exists():
        parser.error(f"{arguments.bin_dir} has no sonded: run scripts/test first, which builds it")
    return arguments


def main() -> int:
    benchmarks = find_benchmarks()
    arguments = parse_arguments(benchmarks)
    require_packages("lab", "test", "bench")
    bin_dir = arguments.bin_dir.resolve()
    output_dir = arguments.output_dir or bin_dir.parent / "bench"
    output_dir.mkdir(parents=True, exist_ok=True)
    settings = Settings(
        bin_dir, output_dir, arguments.runs, arguments.only, arguments.data, arguments.dump
    )
    print(f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} processors")
    usual = [name for name, module in benchmarks.items() if not hasattr(module, "ONLY_BY_NAME")]
    for name in arguments.names or usual:
        print(f"\n## {name}\n\n{summary(benchmarks[name])}\n", flush=True)
        benchmarks[name].run(settings)
    return 0
