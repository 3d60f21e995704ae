"""A STAMP reflector on loopback whose packets are Scapy's. It prints its port when ready."""

import argparse
import socket
import time

from scapy.contrib.stamp import STAMPSessionReflectorTestUnauthenticated as Reply
from scapy.contrib.stamp import STAMPSessionSenderTestUnauthenticated as Request
from scapy.layers.inet import UDP

FROM_1900 = 2208988800

parser = argparse.ArgumentParser()
parser.add_argument("--stateless", action="store_true")
parser.add_argument("--length", type=int, default=44)
parser.add_argument("--hold", type=float, default=0)
parser.add_argument("--lose-requests", type=int, nargs="*", default=[])
parser.add_argument("--lose-replies", type=int, nargs="*", default=[])
options = parser.parse_args()

with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
    udp.bind(("127.0.0.1", 0))
    udp.settimeout(30)
    print(udp.getsockname()[1], flush=True)
    seen = 0
    while True:
        data, sender = udp.recvfrom(2048)
        received_at = time.time() + FROM_1900
        request = UDP(bytes(UDP(sport=sender[1], dport=862, chksum=0) / data))[Request]
        assert len(data) == 44 and request.mbz == 0 and request.err_estimate.multiplier != 0
        assert abs(float(request.ts) - received_at) < 30
        if request.seq in options.lose_requests:
            continue
        time.sleep(options.hold)
        reply = Reply(
            seq=request.seq if options.stateless else seen,
            ts=time.time() + FROM_1900,
            ts_rx=received_at,
            seq_sender=request.seq,
            ts_sender=request.ts,
            err_estimate_sender=request.err_estimate,
        )
        seen += 1
        if request.seq not in options.lose_replies:
            udp.sendto(bytes(reply)[: options.length], sender)
