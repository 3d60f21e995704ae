"""The lab's topology: near, any routers, and far, in a row."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from .emulator import Emulator
from .errors import LabError, LabUnavailableError
from .host import Host
from .machine import SEARCH_PATH
from .namespace import Namespace

MAX_ROUTERS = 30
_PROGRAMS = ("ip", "mount", "nft", "nsenter", "setpriv", "sysctl", "taskset", "unshare")
_NAME_SOURCES = "passwd: files\ngroup: files\nservices: files\nprotocols: files\nhosts: files\n"
_NEAR_SIDE, _FAR_SIDE, _SECOND = 1, 2, 3


def _addresses(link: int, number: int) -> tuple[str, str]:
    """Each link is a subnet of the ranges that are reserved for documentation."""
    return f"192.0.2.{8 * link + number}", f"2001:db8:{link + 1}::{number}"


def _with_prefixes(link: int, number: int) -> tuple[str, str]:
    ipv4, ipv6 = _addresses(link, number)
    return f"{ipv4}/29", f"{ipv6}/64"


def _assign(link: int, number: int, device: str) -> list[str]:
    return [f"address add {address} dev {device}" for address in _with_prefixes(link, number)]


class Lab:
    """Hosts with no route to anything but each other. Use it in a `with`, or close it.

    The first link is the emulated `path` (`reverse` on the way back, if given); every other link,
    and with no `path` the first too, is a veth pair. With `spin`, and more than one processor,
    the emulator takes one for itself and keeps time to microseconds.

    `far` resolves to IPv4 and IPv6; `far4` and `far6` to one of them. So for every host.
    """

    def __init__(
        self,
        bin_dir: Path,
        path: str | None = None,
        reverse: str | None = None,
        *,
        routers: int = 0,
        mtu: int = 1500,
        spin: bool = False,
    ) -> None:
        if not 0 <= routers <= MAX_ROUTERS:
            raise LabError(f"a lab has 0 to {MAX_ROUTERS} routers")
        cpus = sorted(os.sched_getaffinity(0))
        self.spinning = spin and path is not None and len(cpus) > 1
        spin_cpu = cpus.pop() if self.spinning else None
        self._emulator: Emulator | None = None
        self._cleanup = contextlib.ExitStack()
        with self._cleanup:
            self._create_hosts(routers, cpus if self.spinning else [])
            if path is not None:
                program = bin_dir / "lab-emulator"
                self._emulator = Emulator(program, self.near, self.hosts[1], spin_cpu)
                self._emulator.set_path(path, reverse)
            for link in range(routers + 1):
                self._connect(link, mtu)
            self._add_routes()
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def path(self) -> Emulator:
        if self._emulator is None:
            raise LabError("this lab has no emulated path")
        return self._emulator

    def set_link_mtu(self, link: int, mtu: int) -> None:
        """Link 0 starts at near. Unlike a path's `mtu=`, this limit is known to the hosts."""
        self.hosts[link].ip(f"link set to-far mtu {mtu}")
        self.hosts[link + 1].ip(f"link set to-near mtu {mtu}")

    def add_far_addresses(self) -> tuple[str, str]:
        """Gives far a second IPv4 and IPv6 address, which it does not prefer as a source."""
        link = len(self.routers)
        ipv4, ipv6 = _assign(link, _SECOND, "to-near")
        self.far.ip(ipv4, f"{ipv6} nodad preferred_lft 0")
        return _addresses(link, _SECOND)

    def _create_hosts(self, routers: int, cpus: list[int]) -> None:
        missing = [name for name in _PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]
        if missing:
            raise LabUnavailableError(f"not installed: {', '.join(missing)}")
        users = None
        if os.geteuid() != 0:
            users = Namespace(["--user", "--map-root-user"])
            self._cleanup.callback(users.close)

        self.hosts: list[Host] = []
        for index, name in enumerate(["near", *(f"router{n + 1}" for n in range(routers)), "far"]):
            host = Host(name, users, cpus)
            self._cleanup.callback(host.close)
            host.ipv4, host.ipv6 = (
                _addresses(index - 1, _FAR_SIDE) if index else _addresses(0, _NEAR_SIDE)
            )
            self.hosts.append(host)
        self.near, *self.routers, self.far = self.hosts
        self._boot_hosts()

    def _boot_hosts(self) -> None:
        names = ["127.0.0.1 localhost", "::1 localhost"]
        for host in self.hosts:
            names += [
                f"{host.ipv4} {host.name} {host.name}4",
                f"{host.ipv6} {host.name} {host.name}6",
            ]
        # The mounts keep the files alive, so nothing is left on disk to clean up later.
        with tempfile.TemporaryDirectory(prefix="sonde-lab-") as etc:
            for name, text in (
                ("hosts", "\n".join(names) + "\n"),
                ("nsswitch.conf", _NAME_SOURCES),
            ):
                Path(etc, name).write_text(text)
                Path(etc, name).chmod(0o644)
            try:
                for host in self.hosts:
                    host.boot(Path(etc))
            except LabError as error:
                reason = str(error).splitlines()[-1]
                raise LabUnavailableError(f"cannot set up a host: {reason}") from error

    def _connect(self, link: int, mtu: int) -> None:
        left, right = self.hosts[link : link + 2]
        if link > 0 or self._emulator is None:
            left.ip(f"link add to-far type veth peer name to-near netns {right.namespace.pid}")
        for host, device, number in ((left, "to-far", _NEAR_SIDE), (right, "to-near", _FAR_SIDE)):
            ipv4, ipv6 = _assign(link, number, device)
            # The long queue leaves all dropping to the model, even when the emulator is held up.
            host.ip(f"link set {device} mtu {mtu} txqueuelen 20000 up", ipv4, f"{ipv6} nodad")

    def _add_routes(self) -> None:
        if not self.routers:
            return
        for router in self.routers:
            router.sysctl({"net.ipv4.ip_forward": 1, "net.ipv6.conf.all.forwarding": 1})
        for index, host in enumerate(self.hosts):
            towards_near = [(link, index - 1, _NEAR_SIDE) for link in range(index - 1)]
            towards_far = [
                (link, index, _FAR_SIDE) for link in range(index + 1, len(self.hosts) - 1)
            ]
            host.ip(
                *(
                    f"route add {subnet} via {gateway}"
                    for link, own_link, side in towards_near + towards_far
                    for subnet, gateway in zip(_with_prefixes(link, 0), _addresses(own_link, side))
                )
            )
