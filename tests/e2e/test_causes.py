"""sonde-check's experiments, against each cause in a real router."""

import pytest

from sondelab.causes import CAUSES, judge, stage

pytestmark = pytest.mark.exact_path


@pytest.fixture
def lab(tools, make_lab):
    made = make_lab("rate=30M rtt=30ms queue=30ms", routers=3)
    for router in made.routers:
        router.sysctl({"net.ipv4.icmp_ratelimit": 0})
    tools.serve(on=made.far)
    return made


@pytest.mark.parametrize("name", CAUSES)
def test_the_cause_comes_first_with_its_hop(tools, lab, name):
    cause = CAUSES[name]
    hop = stage(lab, cause, 2, "reverse", 4)
    record = tools.measure("check", "-R", "-C", "reno", *cause.options, cause.target, on=lab.near)
    # By chance a policer drops all of a router's few probes, which then seems to ration its ICMP.
    # The seeded test_diagnosis holds its exact hop.
    allowed = ("right", "unplaced") if name == "policer" else ("right",)
    assert judge(record, cause, "reverse", hop) in allowed, record


def test_a_router_that_rations_icmp_is_not_blamed(tools, lab):
    lab.routers[2].sysctl({"net.ipv4.icmp_ratelimit": 1000})
    stage(lab, CAUSES["policer"], 2, "reverse", 4)
    record = tools.measure("check", "-R", "-C", "reno", "far4", on=lab.near)
    [finding] = record["findings"]
    # The second hop clears the first. The third is placed only if some of its probes get through.
    cleared = finding["hop"] - 1 if "hop" in finding else finding.get("after_hop")
    assert (finding["code"], cleared) == ("policer", 2), record


def test_a_healthy_screen_says_what_was_tested(tools, lab):
    screen = tools.run("sonde-check", "-R", "-t", "1", "-P", "2", "far4", on=lab.near).stdout
    assert screen.splitlines()[1].startswith("verdict: no findings. TCP gets "), screen
    words = " ".join(screen.split())
    for said in "The check took", "a policer or shaper", "2 streams", "MSS 1448", "retransmits":
        assert said in words, screen
    assert "bottleneck before hop 4" in words
    assert "route, reverse 1 " in words
