"""Both ends work without privileges, over both address families, in every direction."""

from pathlib import Path

import pytest

QUICK = {"abw": ("--pairs", "10"), "tcp": ("-t", "0.3")}
# Counts, because on a busy machine a probe may rightly decline to state a rate.
COUNT = {"abw": "received", "tcp": "bytes"}
DIRECTIONS = {"": {"forward"}, "-R": {"reverse"}, "--bidir": {"forward", "reverse"}}

pytestmark = pytest.mark.parametrize("name", ["abw", "tcp"])


def test_on_loopback(nobody, name):
    server = nobody.serve()
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{server.process.pid}/status").read_text()
    record = nobody.measure(name, *QUICK[name], f"127.0.0.1:{server.port}")
    assert record["status"] == "ok"
    assert record["forward"][COUNT[name]] > 0


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_across_a_path(nobody, make_lab, name, family):
    lab = make_lab("rate=10M rtt=4ms queue=10ms")
    nobody.serve(on=lab.far)
    other_family = "ipv6" if family == "ipv4" else "ipv4"
    lab.far.drop(f"meta nfproto {other_family}")
    for flag, directions in DIRECTIONS.items():
        arguments = [*QUICK[name], *flag.split(), f"--{family}", "far"]
        record = nobody.measure(name, *arguments, on=lab.near)
        assert record.keys() & {"forward", "reverse"} == directions
        assert all(record[direction][COUNT[name]] > 0 for direction in directions)


def test_from_behind_nat_to_a_second_address(nobody, make_lab, name):
    lab = make_lab("rate=10M rtt=4ms queue=10ms", routers=1)
    lab.routers[0].masquerade()
    ipv4, ipv6 = lab.add_far_addresses()
    nobody.serve(on=lab.far)
    for target in (ipv4, f"[{ipv6}]:5210"):
        record = nobody.measure(name, *QUICK[name], "-R", target, on=lab.near)
        assert record["reverse"][COUNT[name]] > 0
