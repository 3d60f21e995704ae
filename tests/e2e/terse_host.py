"""Answers UDP over IPv4 with "port unreachable" that quotes only the 8 bytes of RFC 792."""

import socket
import struct


def checksum(message):
    return 0xFFFF - sum(struct.unpack(f">{len(message) // 2}H", message)) % 0xFFFF


with socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_UDP) as udp:
    icmp = socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_ICMP)
    print("ready", flush=True)
    while True:
        packet, sender = udp.recvfrom(28)
        rest = bytes(4) + packet
        icmp.sendto(struct.pack(">BBH", 3, 3, checksum(b"\3\3" + rest)) + rest, sender)
