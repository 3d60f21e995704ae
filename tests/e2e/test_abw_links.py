"""sonde-abw on fast and varying links: offload and its fallbacks, traffic, memory and stalls."""

import json
import re
import sys
from pathlib import Path

import pytest

from peers import eventually

FAST = "rate=10G batch=50us offload=on"
WAYS = {"forward": [], "reverse": ["-R"]}
HOSTS = {"near", "far4"}
MOST_RESIDENT_KB = 32 << 10


def findings(record):
    return {finding["code"]: finding for finding in record.get("findings", [])}


def rounds_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()[1:]]


def trains_of(file):
    return [train for one in rounds_of(file) for train in one["trains"]]


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "trains.jsonl"


@pytest.mark.parametrize("way", WAYS)
def test_a_fast_path_is_measured_in_bursts(tools, make_lab, saved, way):
    # A veth pair keeps up with the sender however busy the machine is, which the emulator does not.
    lab = make_lab()
    tools.serve(on=lab.far)
    figures = tools.measure("abw", *WAYS[way], "--save", saved, "far4", on=lab.near)[way]
    assert figures["offload"] == "on"
    assert any("burst" in train for train in trains_of(saved))
    assert any("runs" in one["arrived"] for one in rounds_of(saved))
    assert figures["received"] > figures["sent"] / 2


def test_a_slow_path_is_measured_in_single_packets(tools, make_lab):
    lab = make_lab("rate=2M queue=1s offload=on")
    tools.serve(on=lab.far)
    assert tools.measure("abw", "--pairs", 20, "far4", on=lab.near)["forward"]["offload"] == "off"
    assert lab.path.counters().offloaded == 0


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["released", "unable"])
def test_a_server_without_offload_gets_single_packets(tools, make_lab, saved, kind, way):
    lab = make_lab()
    tools.serve(on=lab.far)
    script = Path(__file__).with_name("offload_relay.py")
    assert lab.far.start([sys.executable, script, lab.far.ipv4, 5211, kind]).stdout.readline()
    divert = "type nat hook prerouting priority -100; tcp dport 5210 redirect to 5211"
    lab.far.check(["nft", f"table ip relay {{ chain divert {{ {divert}; }}; }}"])

    record = tools.measure("abw", *WAYS[way], "--save", saved, "far4", on=lab.near)
    assert record[way]["offload"] == "unavailable"
    assert not any("burst" in train for train in trains_of(saved))
    if limited := findings(record).get("host-limited"):
        assert ("too old" if kind == "released" else "far4 lacks") in limited["remedy"]
    assert "(offload is unavailable)" in tools.run("sonde-abw", "--replay", saved).stdout
    if kind == "released":
        counts = [[train["count"] for train in one["trains"]] for one in rounds_of(saved)]
        assert max(map(max, counts)) <= 384 and max(map(sum, counts)) <= 512
        assert record[way]["bytes"] <= 960 * 9000


@pytest.mark.parametrize("budget", [100 << 10, 3 << 20])
def test_the_budget_caps_a_fast_path(tools, make_lab, budget):
    lab = make_lab(FAST)
    tools.serve(on=lab.far)
    record = tools.measure("abw", "--budget", budget, "--bidir", "far4", on=lab.near)
    for way in WAYS:
        assert record[way]["bytes"] <= budget
        # The rest is the control connection, the echoes and the search for the MTU.
        assert 0 <= lab.path.counters(way).bytes - record[way]["bytes"] <= 60_000 + budget / 50


@pytest.mark.parametrize("way", WAYS)
def test_the_quota_counts_every_packet_of_a_burst(tools, saved, way):
    quota = 64 << 20
    server = tools.serve("--max-bytes", quota)
    target = f"127.0.0.1:{server.port}"
    record = tools.measure("abw", *WAYS[way], "--budget", "8M", "--save", saved, target)
    assert any("burst" in train for train in trains_of(saved))
    eventually(lambda: "abw done" in server.log)
    outcome = tools.probe("tcp", "-n", quota - record[way]["bytes"] + 1, target)
    assert (outcome.status, outcome.record["status"]) == (4, "error")
    assert "--max-bytes" in outcome.stderr


def test_the_quota_ends_a_test_before_the_round_that_would_pass_it(tools, make_lab):
    lab = make_lab(FAST)
    tools.serve("--max-bytes", "1M", on=lab.far)
    outcome = tools.probe("abw", "-R", "--budget", "64M", "far4", on=lab.near)
    assert outcome.record["error"]["code"] == "limit"
    assert lab.path.counters("reverse").bytes <= (1 << 20) + 30_000


@pytest.mark.parametrize("way", WAYS)
def test_a_stall_of_a_second_is_no_failure(tools, make_lab, tmp_path, way):
    # 24 Mbit/s, with no grants for one second in every 1.5.
    trace = tmp_path / "trace"
    trace.write_text("".join(f"{ms}\n{ms}\n" for ms in [*range(1, 500), 1500]))
    paths = [f"trace={trace} queue=1s delay=5ms", "rate=100M delay=5ms"]
    lab = make_lab(*(paths if way == "forward" else reversed(paths)))
    tools.serve(on=lab.far)
    record = tools.measure("abw", *WAYS[way], "far4", on=lab.near)
    assert record["status"] == "ok" and record[way]["available_bps"] > 0


@pytest.mark.parametrize("name", ["wifi", "grants"])
def test_an_idle_radio_has_a_variable_rate_and_no_congestion(tools, name):
    # Saved across the lab's "rate=120M wifi=20%" and "rate=30M grant=4ms".
    saved = Path(__file__).parent / "data" / f"trains-{name}.jsonl"
    record = tools.measure("abw", "--replay", saved)
    assert set(findings(record)) == {"variable-rate"}
    assert record["forward"]["cross_bps"] == 0


@pytest.mark.parametrize("way", WAYS)
def test_a_host_limit_names_the_host(tools, make_lab, way):
    lab = make_lab()
    tools.serve(on=lab.far)
    record = tools.measure("abw", *WAYS[way], "far4", on=lab.near)
    finding = findings(record)["host-limited"]
    sender, receiver = ("near", "far4") if way == "forward" else ("far4", "near")
    named = {f"The sender, {sender},": sender, f"The receiver, {receiver},": receiver}
    assert [host for words, host in named.items() if words in finding["message"]] == [
        finding["host"]
    ]
    assert record[way]["lower_bound"] is True


@pytest.mark.usefixtures("plain_build")
def test_a_small_socket_buffer_loses_nothing_unaccounted(tools, make_lab, bin_dir, saved):
    lab = make_lab()
    tools.serve(on=lab.far)
    preload = f"LD_PRELOAD={bin_dir.parent / 'tests' / 'libstock_buffers.so'}"
    probe = [bin_dir / "sonde-abw", "-J", "-R", "--budget", "16M", "--save", saved, "far4"]
    record = json.loads(lab.near.check(["env", preload, *probe]))
    assert max(train["count"] * train["size"] for train in trains_of(saved)) > 2 * 212992
    for one in rounds_of(saved):
        assert one["arrived"]["drops"] > 0 or not one["arrived"]["missing"]
    assert record["reverse"]["lower_bound"] is True
    assert findings(record)["host-limited"]["host"] in HOSTS


@pytest.mark.usefixtures("plain_build")
def test_stacked_devices_leave_the_kernels_timestamps(tools, make_lab, bin_dir):
    """Each of the three layers timestamps each packet, and a long train's would fill the buffer."""
    lab = make_lab()
    tools.serve(on=lab.far)
    lab.near.ip(
        "address flush dev to-far",
        "link add bridge0 up type bridge",
        "link set to-far master bridge0",
        "link add top up link bridge0 type macvlan",
        f"address add {lab.near.ipv4}/29 dev top",
    )
    preload = f"LD_PRELOAD={bin_dir.parent / 'tests' / 'libstock_buffers.so'}"
    shaper = ["tbf", "rate", "100mbit", "burst", 3000, "limit", "4m"]
    lab.near.check(["tc", "qdisc", "add", "dev", "to-far", "root", *shaper])
    probe = [bin_dir / "sonde-abw", "-J", "-l", 256, "--budget", "8M", "far4"]
    record = json.loads(lab.near.check(["env", preload, *probe]))
    assert record["forward"]["timestamps"] == "kernel"


def peak_resident_kb(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


@pytest.mark.usefixtures("plain_build")
@pytest.mark.parametrize("options", [[], ["--budget", "128M"], ["--budget", "128M", "-l", 256]])
def test_both_ends_stay_under_32_mb(tools, sonded, target, options):
    # The probe is still there to be looked at while it waits for its second turn.
    again = ("--every", "1h", "--count", 2, "--format", "jsonl")
    probe = tools.start("sonde-abw", *options, "--bidir", "--trains", *again, target)
    assert json.loads(probe.process.stdout.readline())["status"] == "ok"
    assert peak_resident_kb(probe.process) < MOST_RESIDENT_KB
    assert peak_resident_kb(sonded.process) < MOST_RESIDENT_KB


def test_a_kernel_shaper_that_passes_offloaded_bursts_whole(tools, make_lab):
    lab = make_lab(routers=1)
    tools.serve(on=lab.far)
    tbf = "tc qdisc add dev to-far root tbf rate 10mbit burst 64k latency 50ms"
    lab.routers[0].check(tbf.split())
    figures = tools.measure("abw", "far4", on=lab.near)["forward"]
    assert 5e6 < figures["capacity_bps"] < 20e6, figures
