"""Each fault gives its own message, the right exit status and a valid record, in good time."""

import contextlib
import signal
import socket
import threading

import pytest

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


class Midway:
    """A probe in the middle of its test."""

    def __init__(self, tools, lab, name, direction):
        self.name, self.direction = name, direction
        self.server = tools.serve(on=lab.far)
        flags = ["-R"] if direction == "reverse" else []
        self.probe = tools.start_probe(name, *ENDLESS[name], *SILENCE, *flags, "far", on=lab.near)
        lab.path.wait_until(lambda seen: seen.delivered_bytes > BYTES_TO_MIDDLE[name], direction)

    def assert_kept(self, record, lab):
        assert record["status"] == "partial"
        assert record["rtt"]["min_s"] >= 0.02
        if self.name == "tcp":
            carried = lab.path.counters(self.direction).delivered_bytes
            assert BYTES_TO_MIDDLE["tcp"] / 4 < record[self.direction]["bytes"] <= carried


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_path_that_dies(tools, make_lab, name, direction):
    lab = make_lab(SLOW_PATH)
    midway = Midway(tools, lab, name, direction)
    lab.path.cut()
    outcome = midway.probe.wait(timeout=9)  # less than the default silence
    assert_failed(outcome, BROKE_OFF, "silence", "1.5")
    midway.assert_kept(outcome.record, lab)
    lab.path.set_path(SLOW_PATH)
    assert_serves(tools, lab, name)


def test_a_server_that_dies(tools, make_lab, name):
    lab = make_lab(SLOW_PATH)
    midway = Midway(tools, lab, name, "forward")
    midway.server.process.kill()
    outcome = midway.probe.wait()
    assert_failed(outcome, BROKE_OFF, "closed", "")
    midway.assert_kept(outcome.record, lab)


def test_an_interrupt_prints_the_part_measured(tools, make_lab, name):
    lab = make_lab(SLOW_PATH)
    midway = Midway(tools, lab, name, "forward")
    midway.probe.process.send_signal(signal.SIGINT)
    outcome = midway.probe.wait()
    assert outcome.status == -signal.SIGINT
    midway.assert_kept(outcome.record, lab)
    assert_serves(tools, lab, name)


def test_the_server_outlives_a_killed_client(tools, make_lab, name):
    lab = make_lab(SLOW_PATH)
    Midway(tools, lab, name, "reverse").probe.process.kill()
    assert_serves(tools, lab, name)


def test_the_timeout_holds(tools, make_lab):
    lab = make_lab(SLOW_PATH)
    tools.serve(on=lab.far)
    outcome = tools.start_probe("tcp", "-t", 40, "--timeout", 1.5, "far", on=lab.near).wait(20)
    assert_failed(outcome, BROKE_OFF, "timeout", "1.5")
    assert outcome.record["forward"]["bytes"] > 0
