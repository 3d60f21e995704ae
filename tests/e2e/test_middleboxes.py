"""sonde-tcp behind a router that rewrites handshakes."""

import pytest

pytestmark = pytest.mark.exact_path

SYN = "tcp flags & syn == syn"
LONG = "rate=40M rtt=60ms queue=60ms"
LOSSY = "rate=20M rtt=20ms loss=2%"


@pytest.fixture
def behind(tools, make_lab):
    def run(path, rewrites, *options, far=None):
        lab = make_lab(path, routers=1)
        lab.routers[0].rewrite(*(f"{SYN} {rule}" for rule in rewrites))
        lab.near.sysctl({"net.ipv4.tcp_ecn": 1})
        lab.far.sysctl({"net.ipv4.tcp_ecn": 2, **(far or {})})
        tools.serve(on=lab.far)
        return tools.measure("tcp", "-C", "reno", "-t", "2", *options, "far4", on=lab.near)

    return run


def causes(record):
    return {f["code"]: f for f in record.get("findings", []) if f["code"] != "not-settled"}


@pytest.mark.parametrize(("direction", "options"), [("forward", []), ("reverse", ["-R"])])
def test_a_stripped_window_scale_is_no_small_buffer(behind, direction, options):
    record = behind(LONG, ["reset tcp option window"], *options)
    assert record[direction]["stripped_options"] == "window_scaling"
    assert list(causes(record)) == ["tcp-options-stripped"], record


def test_a_window_scale_stripped_from_the_answer_alone(behind):
    record = behind(LONG, ["tcp sport 5210 reset tcp option window"])
    assert list(causes(record)) == ["tcp-options-stripped"], record


def test_a_host_without_window_scaling_is_no_middlebox(behind):
    record = behind(LONG, [], far={"net.ipv4.tcp_window_scaling": 0, "net.ipv4.tcp_sack": 0})
    assert not {"stripped_options", "unclamped_mss_bytes"} & set(record["forward"])
    assert list(causes(record)) == ["window-limited"], record
    assert "scaling on at far4" in causes(record)["window-limited"]["remedy"]


def test_stripped_sack_under_loss(behind):
    record = behind(LOSSY, ["reset tcp option sack-perm"])
    assert list(causes(record)) == ["tcp-options-stripped"], record
    assert "SACK" in causes(record)["tcp-options-stripped"]["message"]


def test_changes_that_cost_nothing_are_only_recorded(behind):
    rewrites = [f"reset tcp option {name}" for name in ("window", "timestamp")]
    rewrites += ["tcp option maxseg size set 1452"]
    record = behind("rate=5M rtt=10ms queue=30ms", rewrites)
    assert record["forward"]["stripped_options"] == "window_scaling timestamps"
    assert record["forward"]["receiver"]["negotiated"]["ecn"]
    assert record["forward"]["unclamped_mss_bytes"] == 1460
    assert not causes(record), record


@pytest.mark.parametrize("options", [[], ["-R"]])
def test_a_far_too_small_mss(behind, options):
    record = behind("rate=5M rtt=20ms queue=30ms", ["tcp option maxseg size set 536"], *options)
    assert "from 1448 to 524" in causes(record)["mss-clamped"]["message"]


def test_an_mss_that_was_asked_for_is_no_clamp(behind):
    record = behind("rate=5M rtt=20ms queue=30ms", [], "-R", "-M", "536")
    assert "unclamped_mss_bytes" not in record["reverse"]
