"""The Python package: from the checkout against the built library, and as pip installs it."""

import datetime
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from ipaddress import ip_network
from pathlib import Path

import pytest

import sonde

pytestmark = pytest.mark.usefixtures("plain_build")

ROOT = Path(__file__).resolve().parents[2]
SLOW = {"time": 60, "rate": "10M", "interval": 0.05}


@pytest.fixture(autouse=True)
def library(bin_dir, monkeypatch):
    path = next(bin_dir.parent.glob("lib*/libsonde.so.0"))
    monkeypatch.setenv("SONDE_LIBRARY", str(path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    return path


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, text=True, capture_output=True, timeout=120, **options)


def test_measure_returns_the_record(target):
    record = sonde.measure("abw", target, reverse=True, pairs=20)
    assert record["reverse"]["capacity_bps"] > 0 and "forward" not in record
    assert record["source_version"] == sonde.library_version()


def test_options_take_python_values(target):
    record = sonde.measure(
        "tcp",
        target,
        streams=4,
        bytes=1e6,
        no_delay=True,
        reverse=False,
        window=None,
        max_wait=datetime.timedelta(seconds=30),
        label={"site": "Zürich", "rack": 7},
    )
    assert len(record["forward"]["streams"]) == 4 and record["forward"]["bytes"] == 1_000_000
    assert record["options"]["no_delay"] is True
    assert record["labels"] == {"site": "Zürich", "rack": "7"}


@pytest.mark.parametrize(
    ("probe", "options", "cause"),
    [
        ("speed", {}, "no probe 'speed'.* abw"),
        ("tcp", {"stream": 4}, "stream"),
        ("tcp", {"streams": 500}, "from 1 to 128"),
        ("tcp", {"streams": 1.5}, "whole number"),
        ("tcp", {"time": float("nan")}, "--time"),
        ("tcp", {"streams": object()}, "streams cannot be of type object"),
        ("tcp", {"congestion": "reno\0x"}, "zero byte"),
        ("rtt", {"icmp": True, "stamp": True}, "give one of them"),
    ],
)
def test_a_mistake_is_named(target, probe, options, cause):
    with pytest.raises(sonde.UsageError, match=cause):
        sonde.measure(probe, target, **options)


def test_a_bad_key_is_named(target):
    with pytest.raises(sonde.Error, match="64 hexadecimal digits"):
        sonde.measure("tcp", target, key="short")


def test_intervals_come_while_it_runs_and_cancelling_keeps_them(target):
    with sonde.Measurement("tcp", target, **SLOW) as measurement:
        rows = measurement.intervals()
        first, second = next(rows), next(rows)
        assert first["end_s"] == second["start_s"] and first["direction"] == "forward"
        threading.Thread(target=measurement.cancel).start()
        with pytest.raises(sonde.CancelledError) as caught:
            measurement.result()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.record["status"]) == ("cancelled", "partial")
    # The total is then what was acknowledged, which the receiver's latest row can be ahead of.
    assert error.record["forward"]["bytes"] >= first["bytes"] > 0
    kept = error.record["forward"]["intervals"][:2]
    assert [row["bytes"] for row in kept] == [first["bytes"], second["bytes"]]
    measurement.cancel()
    with pytest.raises(sonde.UsageError, match="closed"):
        measurement.result()


def test_a_callback_that_raises_ends_the_test_and_leaks_nothing(target):
    before = os.listdir("/proc/self/fd")
    with pytest.raises(ZeroDivisionError):
        sonde.measure("udp", target, on_interval=lambda _: 1 / 0, **SLOW)
    assert os.listdir("/proc/self/fd") == before
    assert sonde.measure("tcp", target, bytes="10K", max_wait=20)["status"] == "ok"


def test_each_sample_is_an_event(target):
    with sonde.Measurement("rtt", target, packets=2, wait=10, every=0.1, count=3) as measurement:
        samples = [record for kind, record in measurement.events() if kind == "record"]
        assert len({sample["id"] for sample in samples}) == 3
        assert measurement.result() == samples[-1]


def test_ctrl_c_gets_through(target):
    script = (
        "import signal, sonde\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"sonde.measure('tcp', {target!r}, on_interval=print, **{SLOW})"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", "-c", script], **pipes) as child:
        assert "throughput_bps" in child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=30)[1]


def test_an_embedded_server_checks_keys_logs_and_stops():
    key, lines = sonde.generate_key(), []
    allowed = [ip_network("192.0.2.0/24"), "127.0.0.0/8"]
    with sonde.Server(bind="127.0.0.1", port=0, key=key, allow=allowed, log=lines.append) as server:
        host = f"127.0.0.1:{server.port}"
        assert sonde.measure("tcp", host, key=key, bytes="10K")["forward"]["bytes"] > 0
        with pytest.raises(sonde.RefusedError) as refused:
            sonde.measure("tcp", host, key=sonde.generate_key())
        assert refused.value.code == "key"
        with pytest.raises(sonde.Error, match=str(server.port)):
            sonde.Server(bind="127.0.0.1", port=server.port)
        with pytest.raises(sonde.PartialError) as broken:
            sonde.measure("tcp", host, key=key, on_interval=lambda _: server.close(), **SLOW)
    assert broken.value.record["forward"]["bytes"] > 0
    assert any("127.0.0.1" in line and "tcp" in line for line in lines)
    with pytest.raises(sonde.UnreachableError) as gone:
        sonde.measure("tcp", host)
    assert gone.value.code == "connection-refused"


@pytest.mark.parametrize("key", ["", []])
def test_an_empty_key_does_not_open_the_server_to_all(key):
    with pytest.raises(sonde.Error, match="key"):
        sonde.Server(bind="127.0.0.1", port=0, key=key)


def test_python_exits_with_a_server_and_a_test_still_running():
    done = python(
        "-c",
        "import gc, sonde\nport = sonde.Server(bind='127.0.0.1', port=0, log=print).port\n"
        f"gc.collect()\ntest = sonde.Measurement('tcp', '127.0.0.1', port=port, **{SLOW})\n"
        "next(test.intervals())",
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_missing_library_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("SONDE_LIBRARY", str(tmp_path / "libsonde.so.0"))
    error = python("-c", "import sonde; sonde.generate_key()").stderr
    assert "LibraryNotFoundError" in error and str(tmp_path) in error
    assert "cmake --install" in error


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(ROOT / "python", folder / "python")
    for name in ("pyproject.toml", "CMakeLists.txt", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ("init --quiet", "add .", "commit --quiet --no-gpg-sign --message all"):
        subprocess.run([*git, *step.split()], check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("origin", ["checkout", "git"])
def test_pip_installs_it_and_it_finds_the_library_beside_the_tools(
    origin, prefix, target, tmp_path
):
    source = ROOT if origin == "checkout" else git_url(tmp_path / "repository")
    site = tmp_path / "site"
    offline = ("--no-index", "--no-build-isolation", "--no-cache-dir")
    done = python("-m", "pip", "install", *offline, "--target", site, source)
    assert done.returncode == 0, done.stdout + done.stderr
    version = sonde.library_version()
    assert {path.name for path in site.iterdir()} == {"sonde", f"sonde-{version}.dist-info"}
    assert (site / "sonde/py.typed").exists()

    example = prefix / "share/doc/sonde/examples/from_python.py"
    done = python(example, target, env={"PYTHONPATH": str(site), "PATH": str(prefix / "bin")})
    assert done.returncode == 0, done.stderr
    assert "Mbit/s" in done.stdout and int(done.stdout.split()[-1]) > 0
