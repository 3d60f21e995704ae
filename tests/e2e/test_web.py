"""sonde-tcp and sonde-check against a web server."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

SERVER = Path(__file__).with_name("web_server.py")
BRIEF = ("-n", "2M")


@pytest.fixture
def serve(tools):
    """Returns HOST:PORT of a new server, on a lab host or on loopback."""

    def start(*certificate, on=None, address="127.0.0.1"):
        address = on.ipv4 if on and address == "127.0.0.1" else address
        server = (on or tools.local).start([sys.executable, SERVER, address, *certificate])
        host = f"[{address}]" if ":" in address else address
        return f"{host}:{int(server.stdout.readline())}"

    return start


@pytest.fixture
def site(serve):
    return f"http://{serve()}"


@pytest.fixture
def certificate(tmp_path):
    path = tmp_path / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-"]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


def findings(record):
    return {finding["code"]: finding for finding in record["findings"]}


def shape(host, rate="20mbit"):
    """Makes a queue on the way back, which Reno keeps filled."""
    tbf = f"tc qdisc add dev to-near root tbf rate {rate} burst 16k latency 60ms"
    host.check(tbf.split())


def use_reno(lab):
    lab.far.sysctl({"net.ipv4.tcp_congestion_control": "reno"})


def test_a_download_is_the_reverse_direction(tools, site):
    record = tools.measure("tcp", *BRIEF, "-P", 2, f"{site}/file")
    assert (record["target"], record["url"]) == ("127.0.0.1", f"{site}/file")
    assert record["options"]["reverse"]
    assert "forward" not in record
    assert record["reverse"]["bytes"] >= 2 << 20
    assert len(record["reverse"]["streams"]) == 2


@pytest.mark.exact_path
def test_check_traces_by_tcp_and_places_the_queue(nobody, serve, make_lab):
    lab = make_lab(routers=3)
    use_reno(lab)
    shape(lab.routers[1])
    lab.far.drop("meta l4proto udp", "icmp type echo-request")
    record = nobody.measure("check", f"http://{serve(on=lab.far)}/file", on=lab.near)
    assert record["reverse"]["throughput_bps"] == pytest.approx(19.1e6, rel=0.1)
    assert (record["reverse"]["limited_by"], record["forward"]["hop_count"]) == ("path", 4)
    queue = findings(record)["download-queue"]
    assert (queue["after_hop"], queue["by_hop"]) == (1, 2)


@pytest.mark.exact_path
def test_a_silent_router_widens_the_place(tools, serve, make_lab):
    lab = make_lab(routers=3)
    use_reno(lab)
    shape(lab.routers[1])
    lab.routers[1].drop("icmp type time-exceeded", hook="output")
    record = tools.measure("check", f"http://{serve(on=lab.far)}/file", on=lab.near)
    queue = findings(record)["download-queue"]
    assert (queue["after_hop"], queue["by_hop"]) == (1, 3)


@pytest.mark.exact_path
def test_a_slow_server_is_not_blamed_on_the_path_or_the_window(tools, serve, make_lab):
    lab = make_lab("rate=100M rtt=20ms")
    url = f"http://{serve(on=lab.far)}/slow"
    record = tools.measure("tcp", "-t", 1.5, url, on=lab.near)
    assert "limited_by" not in record["reverse"]
    assert findings(record).keys() - {"not-settled"} == {"server-or-path"}


@pytest.mark.exact_path
@pytest.mark.parametrize(
    ("host", "setting", "remedy"),
    [
        ("near", {"net.ipv4.tcp_rmem": "4096 131072 131072"}, "net.ipv4.tcp_rmem"),
        ("near", {"net.ipv4.tcp_window_scaling": 0}, "net.ipv4.tcp_window_scaling=1"),
        ("far", {"net.ipv4.tcp_window_scaling": 0}, "a middlebox strips"),
    ],
)
def test_a_small_window_is_named(tools, serve, make_lab, host, setting, remedy):
    lab = make_lab("rate=100M rtt=60ms")
    getattr(lab, host).sysctl(setting)
    record = tools.measure("check", f"http://{serve(on=lab.far)}/file", on=lab.near)
    assert remedy in findings(record)["window-limited"]["remedy"]


@pytest.mark.parametrize(("host", "remedy"), [("near", "tcp_sack=1"), ("far", "firewall")])
def test_missing_sack_is_named(tools, serve, make_lab, host, remedy):
    lab = make_lab()
    getattr(lab, host).sysctl({"net.ipv4.tcp_sack": 0})
    url = f"http://{serve(on=lab.far, address=lab.far.ipv6)}/file"
    record = tools.measure("tcp", "-6", *BRIEF, url, on=lab.near)
    assert remedy in findings(record)["sack-off"]["remedy"]


def test_a_short_file_gives_a_rate_with_a_warning(tools, serve, make_lab):
    lab = make_lab("rate=100M rtt=40ms")
    record = tools.measure("tcp", f"http://{serve(on=lab.far)}/file/1000000", on=lab.near)
    assert findings(record).keys() == {"short-file"}
    assert record["reverse"]["throughput_bps"] < 100e6


def test_a_redirect_is_followed_and_named(tools, serve, site):
    mirror = f"http://{serve(address='127.0.0.2')}/file"
    record = tools.measure("tcp", *BRIEF, f"{site}/to/{mirror}")
    assert record["target"] == "127.0.0.2"
    assert mirror in findings(record)["redirected"]["message"]


@pytest.mark.parametrize(
    ("path", "status", "code", "words"),
    [
        ("missing", 4, "http", "status 404"),
        ("private", 4, "http", "access is denied"),
        ("loop", 4, "http", "loop"),
        ("to/file:///dev/zero", 4, "http", "http:// or https://"),
        ("file/0", 5, "no-data", "too little"),
        ("file/5000", 5, "no-data", "too little"),
        ("cut/3000000", 5, "closed", "closed the connection after"),
        ("stuck", 5, "silence", "sent no file"),
    ],
)
def test_what_is_not_a_long_file_is_an_error(tools, site, path, status, code, words):
    outcome = tools.probe("tcp", "--silence", 2, f"{site}/{path}")
    assert (outcome.status, outcome.record["error"]["code"]) == (status, code)
    assert words in outcome.record["error"]["message"]


def test_https_needs_a_trusted_certificate_for_that_host(tools, serve, certificate, monkeypatch):
    url, other = (f"https://{serve(certificate, address=f'127.0.0.{n}')}/file" for n in (1, 2))
    outcome = tools.probe("check", url)
    assert (outcome.status, outcome.record["error"]["code"]) == (3, "certificate")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert tools.measure("tcp", *BRIEF, url)["reverse"]["bytes"] >= 2 << 20
    assert tools.probe("tcp", other).record["error"]["code"] == "certificate"


@pytest.mark.parametrize(
    ("probe", "arguments", "status"),
    [
        ("tcp", (*BRIEF, "http://alice:sesame@{}/private?token=abracadabra"), 0),
        ("check", ("http://alice:sesame@{}/missing?token=abracadabra",), 4),
        ("tcp", ("ftp://alice:sesame@{}/file",), 2),
        ("tcp", ("http://alice:sesame/@{}/file",), 2),
        ("tcp", ("http://alice:sesame@{}/file", "127.0.0.1"), 2),
        ("rtt", ("http://alice:sesame@{}/file",), 2),
    ],
)
def test_credentials_are_sent_and_never_shown(tools, serve, probe, arguments, status):
    server = serve()
    outcome = tools.probe(probe, "--debug", *(word.format(server) for word in arguments))
    assert outcome.status == status
    for secret in "alice", "sesame", "abracadabra":
        assert secret not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    "words",
    [
        "tcp --bidir",
        "tcp --congestion cubic",
        "tcp --port 80",
        "tcp --ssh 127.0.0.1",
        "check --light",
        "check --iperf3",
    ],
)
def test_options_that_need_a_sonded_are_refused(tools, site, words):
    outcome = tools.probe(*words.split(), f"{site}/file")
    assert outcome.status == 2
    assert f"{words.split()[1]} does not go with a URL" in outcome.record["error"]["message"]


def test_samples_timeouts_and_signals_work_as_for_a_host(tools, site):
    series = tools.run("sonde-tcp", "--format", "jsonl", "--count", 2, *BRIEF, f"{site}/file")
    assert [json.loads(line)["sample"] for line in series.stdout.splitlines()] == [1, 2]
    outcome = tools.probe("check", "--timeout", 0.5, f"{site}/stuck")
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "timeout")
    probe = tools.start("sonde-tcp", "-t", 60, "-i", 0.1, f"{site}/slow")
    assert "seconds" in probe.process.stdout.readline()
    probe.process.send_signal(signal.SIGINT)
    outcome = probe.wait()
    assert outcome.status == -signal.SIGINT
    assert "throughput" in outcome.stdout


def test_a_bare_host_is_traced_on_the_port_that_answers(nobody, serve, make_lab):
    lab = make_lab(routers=2)
    lab.far.drop("meta l4proto udp", "icmp type echo-request")
    record = nobody.probe("check", serve(on=lab.far), on=lab.near).record
    assert (record["rtt"]["method"], record["forward"]["hop_count"]) == ("tcp", 3)
    assert "sonde check https://" in findings(record)["no-sonded"]["remedy"]


def test_the_library_does_without_libcurl(prefix):
    library = next(prefix.rglob("libsonde.so"))
    assert "curl" not in subprocess.check_output(["ldd", library], text=True)
