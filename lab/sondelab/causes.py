"""The causes of a slow transfer, each staged in a lab's router, and how to judge a diagnosis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .host import Host
from .lab import Lab

# True beside many causes, and never the cause of these.
SIDE_EFFECTS = ("bufferbloat", "asymmetric")
MARK = 26
# In nftables' terms: a datagram's kind and sequence number, as docs/protocol.md lays them out.
IS_PROBE = "meta l4proto udp @th,72,8 5"
SEQUENCE = "@th,192,64"


@dataclass(frozen=True)
class Site:
    """The router's way out in one direction, and the rate of any limit there."""

    router: Host
    device: str
    mbit: int
    seed: int

    def tc(self, *lines: str) -> None:
        script = "".join(line.replace("DEV", f"dev {self.device}") + "\n" for line in lines)
        self.router.check(["tc", "-batch", "-"], script)

    def rule(self, text: str) -> None:
        self.router.rewrite(f'oifname "{self.device}" {text}')

    def lose(self, one_in: int, match: str = "") -> None:
        """Probes are picked by their sequence number, so that a seed loses the same ones."""
        picked = f"jhash {SEQUENCE} mod {one_in} seed {self.seed} 0"
        self.rule(f"{match} {IS_PROBE} {picked} drop")
        self.rule(f"{match} {IS_PROBE} accept")
        self.rule(f"{match} numgen random mod {one_in} 0 drop")

    def shape(self, *matches: str, protocol: str = "ip") -> None:
        """Gives each u32 match a queue of its own."""
        self.tc("qdisc add DEV root handle 7: htb")
        for n, match in enumerate(matches, 1):
            self.tc(
                f"class add DEV parent 7: classid 7:{n} htb rate {self.mbit}mbit quantum 1600",
                f"qdisc add DEV parent 7:{n} bfifo limit {self.mbit * 5}k",
                f"filter add DEV parent 7: protocol {protocol} u32 match {match} classid 7:{n}",
            )

    def police(self, match: str = "") -> None:
        self.rule(f"{match} limit rate over {self.mbit * 83}/second burst 40 packets drop")

    def bucket(self, size: str) -> None:
        self.tc(f"qdisc add DEV root tbf rate {self.mbit}mbit burst {size} latency 40ms")

    @property
    def port(self) -> str:
        """The client's, which alone differs from flow to flow."""
        return "sport" if self.device == "to-far" else "dport"


def _remark(site: Site) -> None:
    site.rule(f"ip dscp {MARK} ip dscp set 8")
    site.shape("ip tos 32 0xfc")


@dataclass(frozen=True)
class Cause:
    code: str  # of the finding that must come first
    stage: Callable[[Site], None]
    has_hop: bool = False
    options: tuple[str, ...] = ()
    target: str = "far4"
    beside: tuple[str, ...] = ()  # findings that are true as well


CAUSES = {
    "shaper": Cause("shaper", lambda site: site.bucket("32k"), has_hop=True),
    "large-bucket": Cause("shaper", lambda site: site.bucket("2m"), has_hop=True),
    "policer": Cause("policer", Site.police, has_hop=True),
    "loss": Cause("loss-limited", lambda site: site.lose(100)),
    "bit-errors": Cause(
        "loss-limited", lambda site: site.lose(25, "meta length > 600"), has_hop=True
    ),
    "black-hole": Cause(
        "mtu-black-hole", lambda site: site.rule("meta length > 1350 drop"), has_hop=True
    ),
    "udp-shaped": Cause("protocol-limit", lambda site: site.shape("ip protocol 17 0xff")),
    "udp-policed": Cause("protocol-limit", lambda site: site.police("meta l4proto udp")),
    "tcp-shaped": Cause("protocol-limit", lambda site: site.shape("ip protocol 6 0xff")),
    "tcp-policed": Cause("protocol-limit", lambda site: site.police("meta l4proto tcp")),
    "per-flow": Cause(
        "per-flow-limit",
        lambda site: site.shape(*(f"ip {site.port} {2 * n} 0x3e" for n in range(32))),
    ),
    "bad-member": Cause(
        "uneven-paths",
        lambda site: site.lose(25, "jhash th sport . th dport mod 2 seed 1 0"),
    ),
    "remarked": Cause("dscp-remarked", _remark, options=("--dscp", str(MARK)), beside=("shaper",)),
    "slow-ipv6": Cause(
        "family-differs",
        lambda site: site.shape("u32 0 0", protocol="ipv6"),
        target="far",
        beside=("shaper",),
    ),
}


def stage(lab: Lab, cause: Cause, router: int, direction: str, mbit: int, seed: int = 1) -> int:
    """Routers count from 1 at near. Returns the hop at which the fault first shows."""
    forward = direction == "forward"
    # A rule would take an offloaded burst for one packet.
    lab.far.ip("link set to-near gso_max_segs 1")
    lab.near.ip("link set to-far gso_max_segs 1")
    cause.stage(Site(lab.routers[router - 1], "to-far" if forward else "to-near", mbit, seed))
    return router + 1 if forward else len(lab.routers) - router + 2


def judge(record: Any, cause: Cause | None, direction: str, hop: int) -> str:
    """One of right, unplaced, unexplained, missed and false. A healthy path has no cause."""
    allowed = (*SIDE_EFFECTS, *(cause.beside if cause else ()))
    named = [one for one in record["findings"] if one["code"] not in allowed]
    if not cause:
        return "false" if named else "right"
    true = [(cause.code, direction), ("unexplained", direction)]
    if any((one["code"], one.get("direction")) not in true for one in named):
        return "false"
    if not named or named[0]["code"] != cause.code:
        return "unexplained" if named else "missed"
    first = named[0]
    if first.get("hop", hop) != hop or not first.get("after_hop", 0) < hop <= first.get(
        "by_hop", hop
    ):
        return "false"
    return "unplaced" if cause.has_hop and "hop" not in first else "right"
