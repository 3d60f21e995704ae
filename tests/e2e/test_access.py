"""Who gets in: the key handshake, reloading keys, and giving up root."""

import os
import re
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from mock_peers import PREAMBLE, MockClient, Peer, digest, frame, mock_server, relay
from peers import eventually

OLD, NEW = "a1" * 32, "b2" * 32
QUICK = ("--packets", 1)
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r\nsonded: forged"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def key_file(tmp_path):
    def write(*keys, name=None):
        path = tmp_path / (name or keys[0][:2])
        path.write_text("\n".join(keys) + "\n")
        return path

    return write


@pytest.fixture
def keyed(tools, key_file):
    return tools.serve("--key-file", key_file(OLD, name="server"))


def ping(tools, server, *options):
    return tools.probe("rtt", *QUICK, *options, f"127.0.0.1:{server.port}")


def verdict(outcome):
    return outcome.status, outcome.record.get("error", {}).get("code")


def reload(server):
    """Returns the line that the server logs."""
    before = len(server.log)
    server.process.send_signal(signal.SIGHUP)
    return eventually(lambda: re.search(r".*(keys|reload).*\n", server.log[before:]))[0]


def with_blank_seal(framed):
    return frame(framed[4:] + bytes(32))


def has_control_characters(text):
    return bool(re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\\u00[0189]|^sonded: forged", text, re.M))


# ---- The handshake


def test_only_the_right_key_is_served(tools, keyed, key_file):
    assert verdict(ping(tools, keyed, "--key-file", key_file(NEW))) == (4, "key")
    assert verdict(ping(tools, keyed)) == (4, "key")
    assert keyed.log.count("127.0.0.1: refused: ") == 2
    assert verdict(ping(tools, keyed, "--key-file", key_file(OLD))) == (0, None)


def test_a_recorded_connection_is_refused(keyed):
    first = MockClient(keyed.port, OLD)
    assert first.ask()["type"] == "start"
    second = MockClient(keyed.port, greets=False)
    second.write(first.sent)
    second.read(16)
    assert second.expect("start", "refused")["code"] == "key"


def test_a_repeated_request_is_refused(keyed):
    client = MockClient(keyed.port, OLD)
    request = client.encode("request", probe="rtt")
    client.write(request)
    assert client.expect("start")
    client.finish()
    client.write(request)
    assert client.expect("start", "refused")["code"] == "key"


def test_a_request_without_a_seal_is_refused_and_the_refusal_signs_nothing(keyed):
    client = MockClient(keyed.port, OLD)
    client.sealing_key = None
    client.send("request", probe="rtt", padding="longer than a seal")
    refusal = client.read_frame()
    assert b'"key"' in refusal and refusal.endswith(bytes(32))
    assert client.expect("start") is None


KEYED, KEYLESS = b'"keyed":true', b'"keyed":null'


@pytest.mark.parametrize(
    "changes",
    [
        {"to_server": (b'"packets":"1"', b'"packets":"9"')},
        {"to_client": (b'"kernel"', b'"kernal"')},
        {"to_server": (b'"nonce"', b'"nonse"')},
        {"to_client": (b'"nonce"', b'"nonse"')},
        {"to_server": (KEYED, KEYLESS)},
        {"to_client": (KEYED, KEYLESS)},
    ],
    ids=["request", "start", "client-hello", "server-hello", "keyless-client", "keyless-server"],
)
def test_a_change_on_the_path_is_noticed(tools, keyed, key_file, changes):
    with relay(keyed.port, **changes) as target:
        outcome = tools.probe("rtt", *QUICK, "--key-file", key_file(OLD), target)
    assert verdict(outcome) == (4, "key")
    assert "rtt" not in outcome.record


def test_the_relay_itself_changes_nothing(tools, keyed, key_file):
    with relay(keyed.port) as target:
        assert tools.measure("host", "--rtt", "1ms", "--key-file", key_file(OLD), target)


def test_an_open_server_cannot_be_passed_off_as_keyed(tools, sonded, key_file):
    with relay(sonded.port, (KEYED, KEYLESS), (b'"keyed":false', b'"keyed": true')) as target:
        outcome = tools.probe("rtt", *QUICK, "--key-file", key_file(OLD), "--silence", 1, target)
    assert outcome.status != 0 and "target_version" not in outcome.record
    assert "rtt" not in sonded.log


@pytest.mark.parametrize("with_the_hello", [False, True])
def test_a_refusal_before_the_key_is_seen_keeps_its_cause(tools, key_file, with_the_hello):
    def serve(connection):
        server = Peer(connection)
        refusal = with_blank_seal(server.encode("refused", code="busy", message="no room"))
        if with_the_hello:
            server.write(PREAMBLE + server.encode("hello", nonce="00", keyed=True) + refusal)
        else:
            server.greet(True)
            server.read_frame()
            server.write(refusal)
        server.read(1 << 16)

    with mock_server(serve) as target:
        outcome = tools.probe("rtt", *QUICK, "--key-file", key_file(OLD), target)
    assert verdict(outcome) == (4, "busy") and "no room" in outcome.stderr


@pytest.mark.parametrize(
    "trick", ["unsealed", "blank-seal", "with-the-hello", "wrong-key", "sent-back"]
)
def test_a_server_without_the_key_is_not_believed(tools, key_file, trick):
    def serve(connection):
        server = Peer(connection)
        start = {"token": "00" * 8, "version": "1", "kernel": "1"}
        if trick == "with-the-hello":
            hello = server.encode("hello", nonce="00", keyed=True)
            server.write(PREAMBLE + hello + server.encode("start", **start))
            server.read(16), server.read_frame()
        else:
            own, theirs = server.greet(True)
        request = server.read_frame()
        if trick == "wrong-key":
            hellos = struct.pack(">Q", 2) + digest(theirs) + digest(own)
            server.sealing_key = digest(hellos, bytes.fromhex(NEW))
        answer = frame(request) if trick == "sent-back" else server.encode("start", **start)
        server.write(with_blank_seal(answer) if trick == "blank-seal" else answer)
        server.expect()

    with mock_server(serve) as target:
        outcome = tools.probe("rtt", *QUICK, "--key-file", key_file(OLD), target)
    assert verdict(outcome) == (4, "key")
    assert "target_version" not in outcome.record


def test_a_start_before_the_hello_ends_the_handshake(tools, key_file):
    asked = []

    def serve(connection):
        server = Peer(connection)
        start = server.encode("start", token="00" * 8, version="1", kernel="1")
        server.write(PREAMBLE + start + server.encode("hello", nonce="00", keyed=True))
        connection.shutdown(socket.SHUT_WR)
        server.read(16)
        asked.append(server.expect("request"))

    with mock_server(serve) as target:
        outcome = tools.probe("rtt", *QUICK, "--key-file", key_file(OLD), target)
    assert verdict(outcome)[1] == "closed" and asked == [None]
    assert "target_version" not in outcome.record


# ---- Text from the other end


@pytest.mark.parametrize("stage", ["refused", "end", "host"])
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_servers_text_has_no_escape_codes(tools, stage, form):
    def serve(connection):
        server = Peer(connection)
        server.greet(False)
        server.expect("request")
        if stage != "refused":
            server.send("start", token="00" * 8, version=ESCAPES, kernel=ESCAPES)
        texts = {"congestion": ESCAPES, "interface": {"name": ESCAPES}, ESCAPES: 1}
        server.send(stage, code=ESCAPES[:20], message=ESCAPES, **texts)
        server.expect()

    with mock_server(serve) as target:
        outcome = tools.run("sonde-host", "--rtt", "1ms", "--format", form, target)
    assert "?[2J" in outcome.stdout + outcome.stderr
    assert not has_control_characters(outcome.stdout + outcome.stderr)


def test_a_clients_text_has_no_escape_codes_in_the_log(sonded):
    client = MockClient(sonded.port)
    client.ask(ESCAPES)
    client.ask("rtt", **{ESCAPES: "1"})
    client.ask("rtt", packets=ESCAPES)
    client.start()
    client.finish(code="local", message=ESCAPES)
    eventually(lambda: sonded.log.count("?[2J") == 4)
    assert not has_control_characters(sonded.log)


# ---- Starting and reloading


def test_only_an_open_server_says_that_it_is(tools, sonded, keyed):
    assert "open to anyone" in sonded.log
    assert "open" not in keyed.log + tools.serve("--allow", "127.0.0.1").log
    assert "no --key-file" in reload(sonded)
    assert ping(tools, sonded).status == 0


def test_keys_rotate_without_a_restart(tools, keyed, key_file):
    def served():
        return [ping(tools, keyed, "--key-file", key_file(key)).status for key in (OLD, NEW)]

    running = MockClient(keyed.port, OLD)
    running.start(silence="120")
    key_file(OLD, NEW, name="server")
    assert "2 in use" in reload(keyed)
    assert served() == [0, 0]
    key_file(NEW, name="server")
    assert "1 in use" in reload(keyed)
    assert served() == [4, 0]
    assert "code" not in running.finish()
    assert "withdrawn" in running.ask()["message"]


def test_a_bad_key_file_leaves_the_old_keys(tools, key_file):
    first, second = key_file(OLD, name="first"), key_file(OLD, name="second")
    server = tools.serve("--key-file", first, "--key-file", second)
    key_file(NEW, name="first")
    for spoil, words in [
        (lambda: second.write_text(f"{NEW}\n{NEW[:-1]}"), "second, line 2"),
        (lambda: second.write_text(""), "holds no key"),
        (second.unlink, "No such file"),
        (lambda: os.mkfifo(second), "not a regular file"),
    ]:
        spoil()
        line = reload(server)
        assert "keeping the old keys" in line and words in line
    assert ping(tools, server, "--key-file", key_file(OLD)).status == 0
    assert ping(tools, server, "--key-file", key_file(NEW)).status == 4
    assert NEW[:16] not in server.log


def test_sigterm_ends_running_and_waiting_tests(tools, sonded, target):
    words = [tools.bin_dir / "sonde-tcp", "-t", 60, "-b", "1M", "-i", 0.1, target]
    running = tools.local.start(words)
    next(line for line in running.stdout if "0.00-0.1" in line)
    waiting = MockClient(sonded.port)
    assert waiting.ask("tcp")["type"] == "queued"
    assert sonded.stop() == -signal.SIGTERM
    assert waiting.expect("refused")["code"] == "busy"
    stdout, stderr = running.communicate(timeout=20)
    assert running.returncode == 5 and "shutting down" in stderr and "partial" in stdout.lower()
    assert "tcp broke off" in sonded.log


# ---- Root


def process_status(server):
    text = Path(f"/proc/{server.process.pid}/status").read_text()
    return {name: value.split() for name, value in re.findall(r"(\w+):(.*)", text)}


@needs_root
@pytest.mark.parametrize(("port", "capabilities"), [(5210, 0), (443, 1 << 10)])
def test_root_becomes_the_user(tools, make_lab, port, capabilities):
    lab = make_lab()
    server = tools.serve("--user", "nobody", "--port", port, on=lab.far)
    status = process_status(server)
    uid, gid = (subprocess.check_output(["id", flag, "nobody"], text=True) for flag in ("-u", "-g"))
    assert set(status["Uid"]) == {uid.strip()} and set(status["Gid"]) == {gid.strip()}
    assert "0" not in status["Groups"]
    assert int(status["CapPrm"][0], 16) == capabilities
    assert "root" not in server.log
    record = tools.measure("udp", "-n", "10K", "--bidir", f"far:{port}", on=lab.near)
    assert record["reverse"]["received"] > 0


@needs_root
def test_keys_are_read_as_root_and_reloaded_as_the_user(tools, key_file):
    with tempfile.NamedTemporaryFile("w", buffering=1) as file:
        file.write(OLD + "\n")
        server = tools.serve("--user", "nobody", "--key-file", file.name)
        assert "SIGHUP will not reload" in server.log
        file.write(NEW + "\n")
        assert "Permission denied" in reload(server)
        assert ping(tools, server, "--key-file", key_file(OLD)).status == 0
        Path(file.name).chmod(0o644)
        assert "2 in use" in reload(server)


def test_a_user_that_cannot_be_had_stops_the_start(tools, nobody):
    for runner, user in ((tools, "no-such-user"), (nobody, "root")):
        outcome = runner.run("sonded", "-B", "127.0.0.1", "-p", 0, "--user", user)
        assert outcome.status == 2 and "--user" in outcome.stderr


@needs_root
def test_root_is_told_that_it_need_not_be(sonded):
    assert "give --user" in sonded.log
