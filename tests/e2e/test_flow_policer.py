"""sonde-flow on made-up captures at the sender of a transfer through a token bucket."""

import heapq
import json
import random
import subprocess

import pytest

from sondelab.captures import ACK, Connection, pcap

MSS, HEADERS, RTT = 1448, 40, 0.04


def transfer(rate, bucket, queue=0.0, loss=0.0, seed=1, offload=1, segments=3000):
    """Sends a window each round trip, holes first, and halves it after a loss."""
    dice, connection = random.Random(seed), Connection()
    size, tokens, before = MSS + HEADERS, bucket, 0.0
    arrived, missing, fresh, in_order, window = set(), [], 0, 0, 10
    packets, acks, now = [], [], 0.0
    while in_order < segments:
        flight = [heapq.heappop(missing) for _ in range(min(window, len(missing)))]
        new = min(window - len(flight), segments - fresh)
        flight, fresh = [*flight, *range(fresh, fresh + new)], fresh + new
        end, whole = now + RTT, True
        for i, number in enumerate(flight):
            if i % offload == 0 or number != flight[i - 1] + 1:
                now += 2e-5 * offload
                run = 0
            else:
                packets.pop()
            run += 1
            packets.append((now, False, number + 1 - run, run * MSS))
            tokens, before = min(bucket, tokens + (now - before) * rate / 8), now
            wait = max(0, size - tokens) * 8 / rate
            if wait > queue or dice.random() < loss:
                heapq.heappush(missing, number)
                whole = False
                continue
            tokens -= size
            arrived.add(number)
            while in_order in arrived:
                in_order += 1
            end = now + wait + RTT
            acks.append((end, True, in_order, 0))
        now = end + dice.uniform(0, 1e-3)
        window = window + 4 if whole else max(4, window * 7 // 10)
    packets = sorted(packets + acks, key=lambda p: p[0])
    return (connection.packet(t, back, ACK, 1 + n * MSS, length) for t, back, n, length in packets)


@pytest.fixture
def flow(bin_dir):
    def run(packets, form="jsonl"):
        command = [bin_dir / "sonde-flow", "--format", form]
        done = subprocess.run(
            command, input=b"".join(pcap(packets)), capture_output=True, check=True
        )
        return json.loads(done.stdout) if form == "jsonl" else done.stdout.decode()

    return run


@pytest.mark.parametrize("offload", [1, 8])
@pytest.mark.parametrize(("rate", "bucket"), [(2e6, 30e3), (5e6, 100e3), (8e6, 500e3)])
def test_a_policer_is_named_with_its_rate_and_bucket(flow, rate, bucket, offload):
    record = flow(transfer(rate, bucket, offload=offload))
    assert [(f["code"], f["direction"]) for f in record["findings"]] == [("policer", "forward")]
    assert record["forward"]["capacity_bps"] == pytest.approx(rate, rel=0.03)
    assert record["forward"]["bucket_bytes"] == pytest.approx(bucket, rel=0.15)


def test_the_table_shows_the_policer(flow):
    assert "policed at 5" in flow(transfer(5e6, 100e3), "text")


@pytest.mark.parametrize(
    "path",
    [
        {"rate": 1e10, "bucket": 1e9, "loss": 0.01},
        {"rate": 1e10, "bucket": 1e9, "loss": 0.1},
        {"rate": 5e6, "bucket": 1500, "queue": 0.02},
        {"rate": 1e8, "bucket": 1500, "queue": 0.001},
        {"rate": 5e6, "bucket": 100e3, "queue": 0.01},
        {"rate": 5e6, "bucket": 100e3, "queue": 0.1, "loss": 0.01},
    ],
)
def test_random_loss_a_queue_and_a_shaper_are_no_policer(flow, path):
    for seed in range(5):
        record = flow(transfer(**path, seed=seed))
        assert record["forward"]["retransmits"] >= 8
        assert not record.get("findings"), seed
        assert "capacity_bps" not in record["forward"]
