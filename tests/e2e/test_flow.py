"""sonde-flow on generated captures and exports."""

import gzip
import json
import lzma
import os
import struct
import subprocess
from dataclasses import replace

import pytest

from sondelab.captures import ACK, Connection, Packet, pcap, pcapng

V6 = {"client": "2001:db8::1", "server": "2001:db8::2"}


@pytest.fixture
def flow(bin_dir):
    """Feeds the bytes to sonde-flow; gives its records, exit status and messages."""

    def run(data, *options, status=0, zone="UTC0"):
        data = data if isinstance(data, bytes) else b"".join(data)
        done = subprocess.run(
            [bin_dir / "sonde-flow", "--min-bytes", "0", "-J", *map(str, options)],
            input=data,
            capture_output=True,
            check=False,
            env={**os.environ, "TZ": zone},
        )
        run.stderr = done.stderr.decode()
        assert done.returncode == status, run.stderr
        return json.loads(done.stdout)

    return run


def together(*connections):
    return sorted((p for each in connections for p in each.packets()), key=lambda p: p.time)


FORMS = {
    "plain": lambda: pcap(Connection().packets()),
    "big-endian": lambda: pcap(Connection().packets(), order=">"),
    "gzip": lambda: gzip.compress(b"".join(pcap(Connection().packets()))),
    "xz": lambda: lzma.compress(b"".join(pcap(Connection().packets()))),
    "xz-streams": lambda: map(lzma.compress, pcap(Connection().packets())),
    "pcapng": lambda: pcapng(Connection().packets()),
    "vlan": lambda: pcap(Connection().packets(), vlans=(7,)),
    "qinq": lambda: pcap(Connection(**V6).packets(), vlans=(5, 7)),
    "sll": lambda: pcap(Connection().packets(), "sll"),
    "sll2": lambda: pcap(Connection(**V6).packets(), "sll2"),
    "raw": lambda: pcap(Connection(**V6).packets(), "raw"),
    "loopback": lambda: pcap(Connection().packets(), "null"),
    "extension": lambda: pcap(Connection(**V6, extension=True).packets()),
    "length-0": lambda: pcap(Connection(offloaded=True).packets()),
    "length-0-v6": lambda: pcap(Connection(**V6, offloaded=True, extension=True).packets()),
    "wrap": lambda: pcap(Connection(first=2**32 - 50_500).packets()),
    "twice": lambda: pcap(p for p in Connection().packets() for _ in range(2)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_capture_gives_the_same_figures(flow, form):
    (record,) = flow(FORMS[form](), "--flows")
    assert (record["probe"], record["status"]) == ("flow", "ok")
    assert record["time"] == "2023-11-14T22:13:20.000Z"
    assert (record["source_port"], record["target_port"]) == (40000, 5201)
    assert record["rtt"] == {"min_s": 0.001}
    forward = record["forward"]
    assert (forward["bytes"], forward["throughput_bps"]) == (100_000, 800_000)
    assert (forward["retransmits"], forward["packets"]) == (0, 103)


@pytest.mark.parametrize("is_taken", [False, True])
@pytest.mark.parametrize("probe_bytes", [1, 1000])
def test_zero_window_probes_are_not_retransmissions(flow, probe_bytes, is_taken):
    one = Connection(segments=10)
    packets, at = list(one.packets())[:-2], 10_001
    one.window = 0
    for second in (2, 3, 4):
        packets.append(one.packet(second, True, ACK, at))
        packets.append(one.packet(second + 0.5, False, ACK, at, probe_bytes))
    one.window, at = 65535, at + is_taken * probe_bytes
    packets.append(one.packet(5, True, ACK, at))
    packets += [one.packet(second, False, ACK, at, 1000) for second in (6, 7)]  # once resent
    packets.append(one.packet(8, True, ACK, at + 1000))
    (record,) = flow(pcap(packets), "--flows")
    assert (record["forward"]["bytes"], record["forward"]["retransmits"]) == (at + 999, 1)


def as_udp(packet):
    headers = packet.headers
    length = struct.pack("!H", len(headers) - 20 + packet.payload)
    return replace(packet, headers=headers[:9] + b"\x11" + headers[10:24] + length + headers[26:])


CUTS = {
    "overlapping": [slice(0, 300), slice(100, 500), slice(450, None)],
    "the same twice": [slice(None)] * 2,
    "one inside another": [slice(None), slice(50, 150)],
    "cut within an instant": [slice(0, 2), slice(2, 4), slice(4, None)],
}


@pytest.mark.parametrize("is_udp", [False, True])
@pytest.mark.parametrize("cuts", CUTS)
def test_packets_that_files_share_count_once(flow, tmp_path, cuts, is_udp):
    long = Connection(client_port=40001, seconds=200, segments=200)
    packets = [*together(Connection(), long), long.packet(200.5, False, ACK, 1, 1000)]
    packets = [*map(as_udp, packets)] if is_udp else packets
    paths = [tmp_path / str(n) for n in range(len(CUTS[cuts]))]
    for path, cut in zip(paths, CUTS[cuts]):
        path.write_bytes(b"".join(pcap(packets[cut])))
    whole = flow(pcap(packets), "--flows")
    assert len(whole) == 2
    assert flow(b"", "--flows", *paths) == whole


def test_files_of_one_time_from_different_links_lose_nothing(flow, tmp_path):
    packets = [*map(as_udp, Connection().packets())]
    for link in range(3):
        (tmp_path / str(link)).write_bytes(b"".join(pcap(packets[link::3])))
    (whole,), (parts,) = flow(pcap(packets)), flow(b"", *tmp_path.iterdir())
    assert (parts["forward"]["bytes"], flow.stderr) == (whole["forward"]["bytes"], "")


def test_retransmissions_count_once_and_missed_packets_still_count(flow):
    connection = Connection()
    packets = list(connection.packets())
    del packets[43]
    packets.insert(30, connection.packet(0.14, False, ACK, 1001, 1000))
    forward = flow(pcap(packets))[0]["forward"]
    assert (forward["bytes"], forward["retransmits"], forward["missed_bytes"]) == (100_000, 1, 1000)


def test_a_copy_from_the_other_side_of_a_router_is_no_retransmission(flow):
    packets = list(Connection().packets())
    routed = [
        replace(p, time=p.time + 0.2, headers=p.headers[:8] + b"\x3f" + p.headers[9:])
        for p in packets
        if p.payload
    ]
    forward = flow(pcap(sorted(packets + routed, key=lambda p: p.time)))[0]["forward"]
    assert (forward["bytes"], forward["retransmits"]) == (100_000, 0)
    assert forward["captured_twice"] == 100


def datagram(time, ip_id, ttl=64):
    ip = struct.pack("!BBHHHBBH8B", 0x45, 0, 1028, ip_id, 0, ttl, 17, 0, 192, 0, 2, 1, 192, 0, 2, 2)
    return Packet(time, ip + struct.pack("!HHHH", 40000, 5201, 1008, 0), 1000)


@pytest.mark.parametrize(
    ("at", "copies"),
    [
        (lambda i: [datagram(i / 1000, 0), datagram(i / 1000 + 0.02, 0, ttl=63)], 100),
        (lambda i: [datagram(i / 1000, i + 1)] * (2 if i else 1), 99),
        (lambda i: [datagram(i / 1000, 1)], 0),
    ],
    ids=["router", "mirror", "one-id"],
)
def test_udp_that_was_captured_twice_counts_once(flow, at, copies):
    packets = sorted((packet for i in range(100) for packet in at(i)), key=lambda p: p.time)
    forward = flow(pcap(packets))[0]["forward"]
    assert (forward["bytes"], forward["captured_twice"]) == (100_000, copies)


def test_a_capture_that_begins_late_guesses_the_server_and_has_no_rtt(flow):
    (record,) = flow(pcap(list(Connection().packets())[4:]))
    assert (record["target_port"], record["initiator"]) == (5201, "guessed")
    assert record["forward"]["bytes"] == 99_000
    assert "rtt" not in record


def test_ports_used_again_make_a_new_connection(flow):
    records = flow(pcap(together(Connection(), Connection(start=2, first=2**31))), "--flows")
    assert [record["forward"]["bytes"] for record in records] == [100_000] * 2


def test_parallel_streams_are_one_transfer_and_nothing_else_joins_them(flow):
    def streams(start):
        return [
            Connection(client_port=41000 + start + i, start=start + i / 4, seconds=10 - i / 4)
            for i in range(8)
        ]

    others = [
        Connection(client_port=42000, seconds=10, segments=10, size=20),
        Connection(client_port=42001, seconds=30),
        Connection(client_port=42002, start=3, seconds=7),
        Connection(client_port=42003, seconds=10, server_port=2811),
    ]
    capture = b"".join(pcap(together(*streams(0), *streams(70), *others)))
    records = flow(capture)
    assert sorted(record["streams"] for record in records) == [1, 1, 1, 1, 8, 8]
    assert [r["forward"]["throughput_bps"] for r in flow(capture, "--min-bytes", "500K")] == [
        640_000
    ] * 2
    assert len(flow(capture, "--flows")) == 20
    assert len(flow(capture, "--filter", "tcp port 2811")) == 1
    assert [r["id"] for r in flow(capture)] == [record["id"] for record in records]


def test_a_control_channel_does_not_join_by_way_of_a_starved_stream(flow):
    connections = [
        Connection(client_port=41000, seconds=10, segments=10, size=250),
        Connection(client_port=41001, start=0.01, seconds=10, segments=100, size=1000),
        Connection(client_port=41002, start=0.02, seconds=10, segments=900, size=1000),
    ]
    records = flow(b"".join(pcap(together(*connections))))
    assert sorted(record["streams"] for record in records) == [1, 2]


def test_the_text_form_ranks_transfers_across_files(tools, tmp_path):
    small, large = Connection(segments=2000), Connection(segments=3000, server="192.0.2.9")
    header, *packets = pcap(together(small, large, Connection(server_port=22)))
    for name, part in (("a", packets[:5000]), ("b", packets[5000:])):
        (tmp_path / name).write_bytes(header + b"".join(part))
    lines = tools.run("sonde-flow", tmp_path / "a", tmp_path / "b").stdout.splitlines()
    assert [line.split()[3:7] for line in lines[1:3]] == [
        ["192.0.2.9:5201", "1", "2.86", "MB"],
        ["192.0.2.2:5201", "1", "1.91", "MB"],
    ]
    assert lines[3] == "Transfers: 2, and 1 under 1.00 MB (--min-bytes)."


def test_a_capture_cut_mid_packet_keeps_what_came_before(flow):
    parts = list(pcap(Connection().packets()))
    before = b"".join(parts[:24])
    (record,) = flow(before + parts[24][:30], status=5)
    assert (record["status"], record["forward"]["bytes"]) == ("partial", 10_000)
    assert f"packet 23, at offset {len(before) + 30}" in record["error"]["message"]

    zipped = gzip.compress(b"".join(parts))
    (record,) = flow(zipped[: len(zipped) // 2], status=5)
    assert 0 < record["forward"]["bytes"] < 100_000
    assert "gzip data is cut off" in record["error"]["message"]
    zipped = lzma.compress(b"".join(parts))
    for data, words in (zipped[:-200], "cut off"), (zipped[:-1] + b"?", "damaged"):
        (record,) = flow(data, status=5)
        assert record["forward"]["bytes"] > 0
        assert f"xz data is {words}" in record["error"]["message"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"\x7fELF\x02\x01\x01", "not a pcap"),
        (b"Dear colleague,\n", "no header line"),
        (b"ts,td,sa,da,sp,dp,pr,ipkt\n", "no column has the byte count"),
        (next(pcap([]))[:20] + b"\x69\0\0\0", "802.11"),
        (next(pcap([]))[:10], "truncated"),
        (b"\x0c\xa5\x02\x00" + bytes(100), "plain file"),
    ],
)
def test_what_cannot_be_read_is_named(flow, data, words):
    (record,) = flow(data, status=1)
    assert record["status"] == "error"
    assert words in record["error"]["message"]
    assert words in flow.stderr


def test_a_full_table_evicts_and_says_so(flow):
    many = [Connection(client_port=30000 + i, segments=10) for i in range(20)]
    records = flow(pcap(together(*many)), "--flows", "--max-flows", 5)
    evicted = [r for r in records if any(f["code"] == "evicted" for f in r["findings"])]
    assert f"(--max-flows): {len(evicted)}\n" in flow.stderr
    assert sum(r.get("forward", {}).get("bytes", 0) for r in records) == 200_000


OLD = """ts,te,td,sa,da,sp,dp,pr,flg,fwd,stos,ipkt,ibyt,opkt,obyt,in,out,ra,tr
2024-07-01 14:00:00,2024-07-01 14:01:00,60.000,192.0.2.2,192.0.2.1,443,50000,TCP,...AP.S.,0,0,4000,6000000,0,0,1,2,192.0.2.7,x
2024-07-01 14:01:00,2024-07-01 14:01:20,   20.000,192.0.2.2,192.0.2.1,  443,50000,TCP  ,...AP..F,0,0,1400,2000000,0,0,1,2,192.0.2.7,x
Summary
flows,bytes,packets,avg_bps,avg_pps,avg_bpp
2,8000000,5400,800000,67,1481
"""  # noqa: E501
NEW = """firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows
2024-07-01 14:01:00.000,20.000,6,192.0.2.2,443,192.0.2.1,50000,1400,2000000,1
2024-07-01 14:00:00.000,60.000,6,192.0.2.2,443,192.0.2.1,50000,4000,6000000,1
"""
FAST = """cnt,af,firstSeen,lastSeen,proto,srcAddr,srcPort,dstAddr,dstPort,srcAS,dstAS,input,output,flags,srcTos,packets,bytes
1,2,1719835200000,1719835260000,6,192.0.2.2,443,192.0.2.1,50000,0,0,1,2,...AP.S.,0,4000,6000000
2,2,1719835260000,1719835280000,6,192.0.2.2,443,192.0.2.1,50000,0,0,1,2,...AP..F,0,1400,2000000
"""  # noqa: E501
SAVED = "Flows\r\n\r\n" + NEW.upper().replace(",", ";").replace(".000", ",000").replace(
    "\n", "\r\n"
)
OBJECTS = [
    {"first": first, "last": last, "proto": 6, "src4_addr": "192.0.2.2", "dst4_addr": "192.0.2.1"}
    | {"src_port": 443, "dst_port": 50000, "in_packets": size // 1500, "in_bytes": size}
    for first, last, size in [
        ("2024-07-01T14:00:00.000", "2024-07-01T14:01:00.000", 6_000_000),
        ("2024-07-01T14:01:00.000", "2024-07-01T14:01:20.000", 2_000_000),
    ]
]


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(OBJECTS).encode(),
        json.dumps(OBJECTS, indent=1).encode("utf-16"),
        "\n".join(map(json.dumps, OBJECTS)).encode(),
        NEW.replace("packets,bytes", "inPackets,inBytes").encode(),
        NEW.replace("\n2024", "\n\x00\x00\x002024").encode(),
        OLD.encode(),
        NEW.encode(),
        FAST.encode(),
        SAVED.encode("utf-16"),
        NEW.replace(",6,", ",6.0,").replace("00,1\n", "00.0,1\n").encode(),
        ("# ours\n" + FAST.replace("\n1,", "\n#N/A,").replace("\n2,", "\n#REF!,")).encode(),
    ],
)
def test_every_form_of_csv_joins_the_pieces_of_a_flow(flow, data):
    (record,) = flow(data, zone="CEST-2")
    assert record["time"] == "2024-07-01T12:00:00.000Z"
    assert (record["source"], record["target_port"], record["pieces"]) == ("192.0.2.1", 443, 2)
    assert (record["reverse"]["bytes"], record["reverse"]["throughput_bps"]) == (8 * 10**6, 800_000)
    assert record["options"] == {"protocol": "tcp", "counted": "ip"}
    assert "retransmits" not in record["reverse"]
    assert flow(data, "--sampled")[0]["sampled"] is True


def test_nfdumps_names_for_the_reply_are_read(flow):
    (record,) = flow(
        OLD.replace("opkt,obyt", "outPackets,outBytes").replace("000,0,0,1", "000,9,500,1").encode()
    )
    assert record["forward"]["bytes"] == 1000


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2024-07-01 14:01", "2024-02-31 14:01", "is not a start time"),
        ("2024-07-01 14:01:00.000", "2024070114", "is not a start time"),
        (",2000000,", ",2000\u00e9000,", "is not a byte count"),
        (",2000000,", ",2000\x00000,", "zero byte"),
        (",2000000,", ',"2000000,', "quote"),
    ],
)
def test_a_damaged_value_is_not_mended(flow, old, new, words):
    (record,) = flow(NEW.replace(old, new).encode(), status=5)
    assert record["reverse"]["bytes"] == 6_000_000
    assert "line 2" in flow.stderr and words in flow.stderr


def test_json_without_flows_is_an_error_unless_it_is_an_empty_list(flow):
    assert flow(b"[\n]\n") == []
    assert "has no flow" in flow(b'[{"speed": 1}]', status=1)[0]["error"]["message"]


def test_a_bad_row_is_named_and_the_others_kept(flow):
    (record,) = flow(NEW.replace(",2000000,", ",2.0 M,").encode(), status=5)
    assert record["reverse"]["bytes"] == 6_000_000
    assert "line 2: '2.0 M' is not a byte count" in record["error"]["message"]


def test_two_routers_that_export_one_flow_do_not_double_it(flow):
    records = flow((OLD + OLD.replace("192.0.2.7", "192.0.2.8")).encode())
    assert [record["reverse"]["bytes"] for record in records] == [8_000_000] * 2


def test_a_row_cut_inside_its_byte_count_is_not_believed(flow):
    (record,) = flow(NEW.removesuffix("000,1\n").encode(), status=5)
    assert record["reverse"]["bytes"] == 2_000_000
    assert "line 3: the row is cut off" in record["error"]["message"]


def test_a_row_that_fits_no_header_is_named(flow):
    header, later, earlier = NEW.splitlines(keepends=True)
    for text, words in (
        (earlier + header + later, "line 1: a row stands above the first header"),
        (header + later + earlier.replace("000,1\n", ",000,1\n"), "line 3: the row has more cells"),
    ):
        (record,) = flow(text.encode(), status=5)
        assert record["reverse"]["bytes"] == 2_000_000
        assert words in record["error"]["message"]


def test_a_flow_exported_late_does_not_split_a_transfer(flow):
    rows = """firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows
2024-07-01 14:10:00.000,20.000,6,192.0.2.1,50000,192.0.2.2,443,1400,2000000,1
2024-07-01 14:05:00.000,1.000,17,192.0.2.3,50000,192.0.2.4,53,20,4000,1
2024-07-01 14:10:00.000,20.000,6,192.0.2.1,50001,192.0.2.2,443,1400,2000000,1
"""
    (record,) = flow(rows.encode(), "--min-bytes", "1M")
    assert (record["streams"], record["forward"]["throughput_bps"]) == (2, 1_600_000)


def test_a_flow_exported_coming_in_and_going_out_counts_once(flow):
    header, later, earlier = NEW.splitlines(keepends=True)
    (record,) = flow((header + earlier * 2 + later * 2).encode())
    assert record["reverse"]["bytes"] == 8_000_000


def test_exports_that_cover_the_same_time_give_no_throughput(flow):
    (record,) = flow((NEW + NEW).encode())
    assert "throughput_bps" not in record["reverse"]
    assert [finding["code"] for finding in record["findings"]] == ["exported-twice"]


@pytest.mark.parametrize(
    ("options", "status", "part"),
    [
        (["nagios"], 0, "SONDE OK - flow: [no-transfers]\n"),
        (["nagios", "--warning=throughput_bps=1M:"], 3, "throughput_bps was not measured"),
        (["prometheus"], 0, 'code="no-transfers"} 1\n'),
    ],
)
def test_a_monitor_hears_that_there_was_no_transfer(bin_dir, options, status, part):
    done = subprocess.run(
        [bin_dir / "sonde-flow", "--format", *options],
        input=b"".join(pcap(Connection().packets())),
        capture_output=True,
        check=False,
    )
    assert done.returncode == status
    assert part in done.stdout.decode()
