"""Each fault gives its own message, the right exit status and a valid record, in good time."""

import contextlib
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sondelab import LabUnavailableError
from sondelab.faults import FAULTS, PHASES, SUBJECTS, find_cell, run_cell

USAGE, UNREACHABLE, BROKE_OFF = 2, 3, 5
SILENCE = ("--silence", "1500ms")
# Slow enough that a fault can be placed in the middle of either probe.
SLOW_PATH = "rate=4M rtt=20ms"

QUICK = {"abw": ("--pairs", "10"), "tcp": ("-t", "0.3")}
ENDLESS = {"abw": (), "tcp": ("-t", "40", "-i", "0.1")}
# Counts, because on a busy machine a probe may rightly decline to state a rate.
COUNT = {"abw": "received", "tcp": "bytes"}
BYTES_TO_MIDDLE = {"abw": 60_000, "tcp": 300_000}


@pytest.fixture(params=["abw", "tcp"])
def name(request):
    return request.param


def assert_failed(outcome, status, code, words):
    """The record and stderr tell the same story."""
    assert outcome.status == status, outcome
    error = outcome.record["error"]
    assert outcome.record["status"] == ("partial" if status == BROKE_OFF else "error")
    assert error["code"] == code
    assert words in error["message"]
    assert error["message"] in outcome.stderr
    if status != BROKE_OFF:
        assert "forward" not in outcome.record


def assert_serves(tools, lab, name):
    assert tools.measure(name, *QUICK[name], "far", on=lab.near)["forward"][COUNT[name]] > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--no-such-option", "127.0.0.1"], "--no-such-option"),
        (["--por", "1", "127.0.0.1"], "--por"),
        (["--port", "70000", "127.0.0.1"], "port"),
        (["--timeout", "soon", "127.0.0.1"], "timeout"),
        (["127.0.0.1", "--timeout"], "timeout"),
        (["-4", "-6", "127.0.0.1"], "6"),
        ([], ""),
    ],
)
def test_a_bad_option_is_named(tools, name, arguments, words):
    assert_failed(tools.probe(name, *arguments), USAGE, "usage", words)


def test_json_holds_when_it_follows_the_bad_option(tools, name):
    outcome = tools.run(f"sonde-{name}", "--no-such-option", "-J", "127.0.0.1")
    assert_failed(outcome, USAGE, "usage", "--no-such-option")


def test_an_unknown_host(tools, make_lab, name):
    outcome = tools.probe(name, "nowhere.invalid", on=make_lab().near)
    assert_failed(outcome, UNREACHABLE, "unknown-host", "nowhere.invalid")


def test_a_refused_port(tools, name):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        outcome = tools.probe(name, f"127.0.0.1:{port}")
    assert_failed(outcome, UNREACHABLE, "connection-refused", str(port))


def test_a_host_without_a_route(tools, make_lab, name):
    lab = make_lab()
    lab.near.ip("link set to-far down")
    assert_failed(tools.probe(name, "far4", on=lab.near), UNREACHABLE, "no-route", "far4")


def test_a_silent_host(tools, make_lab, name):
    outcome = tools.probe(name, *SILENCE, "far", on=make_lab("loss=100%").near)
    assert_failed(outcome, UNREACHABLE, "no-answer", "far")


@contextlib.contextmanager
def other_service(greeting):
    """Says `greeting` to one client, or hangs up on it if that is None."""

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            if greeting is not None:
                client.sendall(greeting)
                while client.recv(4096):
                    pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    "greeting",
    [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x1b[2J\xff" * 100, b"", None],
    ids=["web", "binary", "mute", "hangs-up"],
)
def test_a_far_end_that_is_not_sonded(tools, name, greeting):
    with other_service(greeting) as target:
        outcome = tools.probe(name, *SILENCE, target)
    assert_failed(outcome, UNREACHABLE, "not-sonded", "sonded")
    assert "\x1b" not in outcome.stderr


@pytest.mark.parametrize("side", ["near", "far"])
def test_blocked_udp_stops_abw_and_names_the_port(tools, make_lab, side):
    lab = make_lab(SLOW_PATH)
    tools.serve(on=lab.far)
    host = getattr(lab, side)
    host.drop("meta l4proto udp")
    outcome = tools.probe("abw", *SILENCE, "far", on=lab.near)
    assert_failed(outcome, UNREACHABLE, "udp-blocked", "5210")
    host.clear_rules()
    assert_serves(tools, lab, "abw")


def test_blocked_udp_does_not_stop_tcp(tools, make_lab):
    lab = make_lab(SLOW_PATH)
    tools.serve(on=lab.far)
    lab.far.drop("meta l4proto udp")
    forward = tools.measure("tcp", *QUICK["tcp"], "far", on=lab.near)["forward"]
    assert forward["bytes"] > 0
    assert "loaded_loss_ratio" not in forward


def test_an_interrupt_prints_the_part_measured(tools, make_lab, name):
    lab = make_lab(SLOW_PATH)
    tools.serve(on=lab.far)
    probe = tools.start_probe(name, *ENDLESS[name], "far", on=lab.near)
    lab.path.wait_until(lambda seen: seen.delivered_bytes > BYTES_TO_MIDDLE[name])
    probe.process.send_signal(signal.SIGINT)
    outcome = probe.wait()
    assert (outcome.status, outcome.record["status"]) == (-signal.SIGINT, "partial")
    assert outcome.record["rtt"]["min_s"] >= 0.02
    assert_serves(tools, lab, name)


def test_the_timeout_holds(tools, make_lab):
    lab = make_lab(SLOW_PATH)
    tools.serve(on=lab.far)
    outcome = tools.start_probe("tcp", "-t", 40, "--timeout", 1.5, "far", on=lab.near).wait(20)
    assert_failed(outcome, BROKE_OFF, "timeout", "1.5")
    assert outcome.record["forward"]["bytes"] > 0


@pytest.mark.parametrize("arguments", [("--packets", 1), ("--gap", 1)], ids=["between", "within"])
def test_the_timeout_ends_a_series_alike_wherever_it_falls(tools, target, arguments):
    outcome = tools.probe("rtt", *arguments, "--every", 60, "--timeout", 0.5, target)
    assert outcome.status == BROKE_OFF
    assert len(outcome.record) == 1


# Each fault, probe and phase at least once; `scripts/bench faults` runs all of the matrix.
COVER = (
    "check / results / server out of descriptors",
    "check / set-up / stop client",
    "tcp / queue / idle entries expire",
    "udp / set-up / cut path",
    "rtt / data / stop server",
    "mtu / results / flush entries",
    "tcp -R / data / cut path",
    "tcp --bidir / data / pause server",
    "tcp / set-up / pause server",
    "rtt / data / pause server",
    "tcp -R / data / pause client",
    "udp / throughout / strays",
    "udp -R / data / step client clock +3600 s",
    "udp / data / step server clock +0.5 s",
    "abw / data / step client clock -0.5 s",
    "rtt / data / step server clock -3600 s",
    "udp / data / reorder first datagrams",
    "rtt / data / duplicate first datagrams",
    "abw -R / set-up / lose first datagrams",
    "tcp / data / reset one stream",
    "tcp / data / fill scratch disk",
    "tcp / data / kill server",
    "udp -R / data / kill client",
    "abw / queue / reset control",
    "tcp / set-up / server out of descriptors",
    "udp / set-up / server out of descriptors",
    "host / connect / server out of descriptors",
    "host / results / client out of descriptors",
    "trace / data / close stdout",
    "mtu / connect / fill output disk",
    "trace / throughout / nobody, read-only",
)


@pytest.fixture(scope="module")
def trials(request, bin_dir, prefix):
    """The chosen cells mostly wait, so they run side by side."""
    chosen = [
        item.callspec.params["cell"]
        for item in request.session.items
        if getattr(item, "function", None) is test_a_cell_of_the_matrix
    ]
    with ThreadPoolExecutor(12) as pool:
        return {
            name: pool.submit(run_cell, find_cell(name), bin_dir, prefix / "bin", timed=False)
            for name in chosen
        }


@pytest.mark.parametrize("cell", COVER)
def test_a_cell_of_the_matrix(trials, cell):
    try:
        result = trials[cell].result()
    except LabUnavailableError as error:
        pytest.skip(str(error))
    assert not result.problems, (result.outcome, result.server_log)


def test_the_cover_leaves_nothing_out():
    cells = [find_cell(name) for name in COVER]
    assert {cell.fault.name for cell in cells} == {fault.name for fault in FAULTS}
    assert {cell.subject.name for cell in cells} == {subject.name for subject in SUBJECTS}
    assert {cell.phase for cell in cells} >= set(PHASES)
