"""Writes captures of made-up TCP transfers, whose true figures are known."""

from __future__ import annotations

import ipaddress
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

EPOCH = 1_700_000_000
FIN, SYN, ACK = 1, 2, 16
LINK_TYPES = {"ethernet": 1, "sll": 113, "sll2": 276, "raw": 101, "null": 0}


@dataclass(frozen=True)
class Packet:
    time: float  # from EPOCH
    headers: bytes  # IP and TCP; the payload is never kept, as with a short snap length
    payload: int


@dataclass
class Connection:
    """Seen at the client, which sends `segments` evenly over `seconds`, each acknowledged."""

    client: str = "192.0.2.1"
    server: str = "192.0.2.2"
    client_port: int = 40000
    server_port: int = 5201
    start: float = 0
    seconds: float = 1
    segments: int = 100
    size: int = 1000
    rtt: float = 0.001
    first: int = 1000  # the client's initial sequence number
    offloaded: bool = False  # the IP length is 0
    extension: bool = False  # IPv6 with a destination options header
    sent: int = 0
    window: int = 65535  # of the packets that are made next

    def __post_init__(self) -> None:
        self._ends = [ipaddress.ip_address(end).packed for end in (self.client, self.server)]

    def packet(self, time: float, back: bool, flags: int, at: int, payload: int = 0) -> Packet:
        """`at` is the client's sequence number from 0 at its SYN, or the server's ack of it."""
        step = -1 if back else 1
        ports = (self.client_port, self.server_port)[::step]
        numbers = ((self.first + at) % 2**32, 7 + (not flags & SYN))[::step]
        tcp = struct.pack("!HHIIBBHI", *ports, *numbers, 5 << 4, flags, self.window, 0)
        addresses = b"".join(self._ends[::step])
        self.sent += 1
        if len(addresses) == 8:
            length = 0 if self.offloaded else 40 + payload
            ip = struct.pack("!BBHHHBBH", 0x45, 0, length, self.sent % 2**16, 0, 64, 6, 0)
        else:
            tcp = b"\x06\x01" + bytes(14) + tcp if self.extension else tcp
            length = 0 if self.offloaded else len(tcp) + payload
            ip = struct.pack("!IHBB", 6 << 28, length, 60 if self.extension else 6, 64)
        return Packet(self.start + time, ip + addresses + tcp, payload)

    def packets(self) -> Iterator[Packet]:
        yield self.packet(0, False, SYN, 0)
        yield self.packet(self.rtt, True, SYN | ACK, 1)
        yield self.packet(self.rtt, False, ACK, 1)
        gap = self.seconds / self.segments
        for i in range(self.segments):
            yield self.packet(self.rtt + i * gap, False, ACK, 1 + i * self.size, self.size)
            yield self.packet(self.rtt + (i + 1) * gap, True, ACK, 1 + (i + 1) * self.size)
        end = 1 + self.segments * self.size
        yield self.packet(self.rtt + self.seconds, False, FIN | ACK, end)
        yield self.packet(2 * self.rtt + self.seconds, True, FIN | ACK, end + 1)


def link_header(link: str, packet: Packet, vlans: tuple[int, ...]) -> bytes:
    is_ipv4 = packet.headers[0] >> 4 == 4
    kind = b"\x08\x00" if is_ipv4 else b"\x86\xdd"
    if link == "ethernet":
        return bytes(12) + b"".join(struct.pack("!HH", 0x8100, vlan) for vlan in vlans) + kind
    cooked = {"sll": bytes(14) + kind, "sll2": kind + bytes(18), "raw": b""}
    return cooked.get(link, struct.pack("=I", 2 if is_ipv4 else 24))


def pcap(
    packets: Iterable[Packet], link: str = "ethernet", vlans: tuple[int, ...] = (), order: str = "<"
) -> Iterator[bytes]:
    """The file's header, and then one item for each packet."""
    yield struct.pack(f"{order}IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, LINK_TYPES[link])
    for packet in packets:
        frame = link_header(link, packet, vlans) + packet.headers
        time = divmod(EPOCH * 10**6 + round(packet.time * 1e6), 10**6)
        yield struct.pack(f"{order}IIII", *time, len(frame), len(frame) + packet.payload) + frame


def pcapng(packets: Iterable[Packet]) -> Iterator[bytes]:
    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack(f"<II{len(body)}sI", kind, len(body) + 12, body, len(body) + 12)

    yield block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    yield block(1, struct.pack("<HHI", LINK_TYPES["raw"], 0, 262144))
    for packet in packets:
        time = divmod(EPOCH * 10**6 + round(packet.time * 1e6), 2**32)
        kept = len(packet.headers)
        yield block(6, struct.pack("<5I", 0, *time, kept, kept + packet.payload) + packet.headers)
