"""What `cmake --install` leaves works from wherever it is moved to."""

import subprocess
from pathlib import Path

from sondelab import Tools

MANUALS = Path(__file__).resolve().parents[2] / "man"


def test_tools_and_manuals_are_there_and_the_lab_is_not(prefix):
    programs = {path.name for path in (prefix / "bin").iterdir()}
    assert programs >= {"sonde", "sonded", "sonde-abw", "sonde-tcp", "sonde-keygen"}
    installed = {page.name for page in prefix.glob("share/man/man?/*")}
    assert installed == {page.name for page in MANUALS.glob("*.[1-8]")}
    assert not list(prefix.rglob("lab*"))


def test_the_header_and_both_libraries_are_there(prefix):
    assert (prefix / "include/sonde/sonde.h").exists()
    assert {"libsonde.so", "libsonde.a"} <= {path.name for path in prefix.rglob("libsonde*")}


def test_no_tool_needs_the_build_folder(prefix):
    programs = [path for path in (prefix / "bin").iterdir() if path.name != "sonded-static"]
    libraries = subprocess.check_output(["ldd", *programs], text=True)
    assert "not found" not in libraries
    assert all(str(prefix) in line for line in libraries.splitlines() if "libsonde" in line)


def test_the_dispatcher_finds_its_tools(prefix, target):
    outcome = Tools(prefix / "bin").run("sonde", "tcp", "-J", "-n", "1M", target)
    assert outcome.status == 0, outcome
    assert outcome.record["forward"]["bytes"] == 1 << 20
