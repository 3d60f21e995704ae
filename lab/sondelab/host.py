"""A lab host or router: its own network, mounts and name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from .machine import Machine
from .namespace import Namespace

_SETTINGS = {
    # One test must not colour the next, nor this machine's buffer limits any test.
    "net.ipv4.tcp_no_metrics_save": "1",
    "net.ipv4.tcp_rmem": "4096 131072 134217728",
    "net.ipv4.tcp_wmem": "4096 16384 134217728",
    # Addresses work at once, and the links stay quiet.
    "net.ipv6.conf.default.accept_dad": "0",
    "net.ipv6.conf.default.router_solicitations": "0",
}

_MOUNTS = """
set -e
mount --bind "$1/hosts" /etc/hosts
[ ! -e /etc/nsswitch.conf ] || mount --bind "$1/nsswitch.conf" /etc/nsswitch.conf
# A name cache would ask the real machine's resolver.
[ ! -d /var/run/nscd ] || mount -t tmpfs none /var/run/nscd
# Shows this host's devices in /sys/class/net. Some containers refuse it.
mount -t sysfs none /sys || true
echo "$2" >/proc/sys/kernel/hostname || hostname "$2"
"""


class Host(Machine):
    """Its devices are `to-near` and `to-far`. `ipv4` and `ipv6` are those facing near, if any."""

    def __init__(self, name: str, users: Namespace | None, cpus: Sequence[int] = ()) -> None:
        super().__init__()
        self.name = name
        self.ipv4 = self.ipv6 = ""
        self.cpus = cpus
        self._as_root = (
            ["nsenter", f"--target={users.pid}", "--user", "--preserve-credentials"]
            if users
            else []
        )
        self.namespace = Namespace(["--mount", "--uts"], self._as_root)

    def prefix(self, nobody: bool = False) -> list[str]:
        words = [*self._as_root, "nsenter", f"--target={self.namespace.pid}"]
        words += ["--net", "--mount", "--uts", "--wd"]
        if self.cpus:
            words += ["taskset", "--cpu-list", ",".join(map(str, self.cpus))]
        if nobody and self._as_root:
            # A user namespace has only one user, so that one gives up its powers instead.
            return [*words, "setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        return words + super().prefix(nobody)

    def boot(self, etc: Path) -> None:
        """Takes its names from the files in `etc` alone, and applies the lab's settings."""
        self.check(["sh", "-c", _MOUNTS, "sh", etc, self.name])
        self.sysctl(_SETTINGS)
        self.ip("link set lo up")

    def ip(self, *commands: str) -> str:
        return self.check(["ip", "-batch", "-"], "\n".join(commands) + "\n")

    def sysctl(self, settings: Mapping[str, object]) -> None:
        """Changes settings under `net.`, which are this host's own."""
        if not all(name.startswith("net.") for name in settings):
            raise ValueError("only net.* settings belong to a lab host")
        self.check(["sysctl", "-q", *(f"{name}={value}" for name, value in settings.items())])

    def drop(self, *matches: str, hook: str = "input") -> None:
        """Silently discards packets that fit any nftables match, such as `udp dport 5210`."""
        self._add_rules("filter", hook, 0, [f"{match} drop" for match in matches])

    def rewrite(self, *rules: str) -> None:
        """Makes a router apply nftables rules to what it forwards, as a middlebox does."""
        self._add_rules("filter", "forward", 0, rules)

    def masquerade(self) -> None:
        """Makes a router hide the hosts on its near side behind its own address."""
        self._add_rules("nat", "postrouting", 100, ['oifname "to-far" masquerade'])

    def clear_rules(self) -> None:
        self.check(["nft", "add table inet lab; delete table inet lab"])

    def _add_rules(self, kind: str, hook: str, priority: int, rules: Sequence[str]) -> None:
        chain = f"inet lab {kind}_{hook}"
        script = [
            "add table inet lab",
            f"add chain {chain} {{ type {kind} hook {hook} priority {priority}; }}",
            *(f"add rule {chain} {rule}" for rule in rules),
        ]
        self.check(["nft", "; ".join(script)])

    def close(self) -> None:
        super().close()
        self.namespace.close()
