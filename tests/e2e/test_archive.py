"""The archive, through sonde-history's import, export, list and prune."""

import contextlib
import csv
import json
import shutil
import sqlite3
import time
from pathlib import Path

import pytest

from records import DAY, START, exported, failure, imported, record, save, trace, transfer

FIXTURES = Path(__file__).parent.parent / "fixtures"
DATA = Path(__file__).parent / "data"
FEW = [transfer(START + 60 * n, labels={"site": 'Genève "{ a\\'}) for n in range(3)]


def query(archive, sql):
    with contextlib.closing(sqlite3.connect(archive)) as database:
        return database.execute(sql).fetchall()


def assert_sound(archive):
    assert query(archive, "PRAGMA integrity_check") == [("ok",)]
    assert query(archive, "SELECT count(*) FROM records") == query(
        archive, "SELECT count(*) FROM samples"
    )


def many(folder, count, target="far"):
    records = (transfer(START + n, target=target) for n in range(count))
    return save(folder / f"{target}.jsonl", records)


@pytest.mark.later_keys
def test_records_come_back_whole_and_only_once(tools, tmp_path):
    odd = record(START - 5, "future", forward={"bytes": 2**63 - 1}, extra=[{"a": None}])
    del odd["id"]
    for _ in range(2):
        archive = imported(tools, tmp_path, [*FEW, odd])
    assert exported(tools, archive) == [odd, *FEW]
    assert query(archive, "PRAGMA journal_mode") == [("wal",)]


LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in FEW)


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(FEW).encode(),
        json.dumps(FEW, indent=2).encode(),
        json.dumps(FEW, indent=0).encode(),
        "".join(json.dumps(one, indent=2) for one in FEW).encode(),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r").encode(),
        LINES.encode("utf-16"),
        ("\ufeff" + LINES).encode("utf-16-be"),
    ],
    ids=["array", "indented", "unindented", "joined", "windows", "mac", "utf16", "utf16be"],
)
def test_json_as_it_is_saved(tools, tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    assert tools.run("sonde-history", "import", tmp_path / "a.db", tmp_path / "saved").status == 0
    assert exported(tools, tmp_path / "a.db") == FEW


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"schema": 1, "probe": "tc', "cut off"),
        ('{"schema": 1, "probe":', "cut off"),
        ('{"schema": 1 2}', "near '2'"),
        ("hello", "not a JSON object"),
        (json.dumps({**FEW[0], "schema": 2}), "newer Sonde"),
        (json.dumps({**FEW[0], "time": "noon"}), '"time"'),
        (json.dumps({**FEW[0], "time": "2026-01-01T00:00:00"}), '"time"'),
        (json.dumps({**FEW[0], "schema": "1"}), 'the number "schema"'),
    ],
)
def test_a_bad_line_is_named_and_costs_only_itself(tools, tmp_path, bad, cause):
    (tmp_path / "in").write_text(LINES.replace("\n", f"\n{bad}\n", 1))
    outcome = tools.run("sonde-history", "import", tmp_path / "a.db", tmp_path / "in")
    assert outcome.status == 1
    assert "in:2: " in outcome.stderr
    assert cause in outcome.stderr
    assert exported(tools, tmp_path / "a.db") == FEW


def test_a_time_that_another_program_rewrote_is_the_same_time(tools, tmp_path):
    times = ["2026-01-01 00:00:00+00:00", "2026-01-01T05:30:00.0+05:30", "2025-12-31T17:00:00-0700"]
    archive = imported(tools, tmp_path, [{**FEW[0], "time": time} for time in times])
    assert query(archive, "SELECT time FROM records") == [(START * 1000,)]


def test_iperf3_results_are_added_once(tools, tmp_path):
    call = ["sonde-history", "import", tmp_path / "a.db", *DATA.glob("iperf3-[tu]*.json")]
    assert tools.run(*call).stdout == "2 added, 0 there already\n"
    assert tools.run(*call).stdout == "0 added, 2 there already\n"
    truth = json.loads((DATA / "iperf3-tcp.json").read_text())["end"]["sum_received"]
    rates = [one["forward"]["throughput_bps"] for one in exported(tools, tmp_path / "a.db")]
    assert round(truth["bits_per_second"]) in rates


def test_failures_join_the_series_of_the_successes(tools, tmp_path):
    options = {"reverse": True}
    success = record(START + 1, options=options, reverse={"throughput_bps": 5, "lower_bound": True})
    records = [failure(START, options=options), success, failure(START + 2, "key", options=options)]
    archive = imported(tools, tmp_path, records)
    assert query(archive, "SELECT direction, family FROM series") == [("reverse", "ipv4")]
    assert query(archive, "SELECT flags, throughput_bps FROM samples") == [
        (3, None),
        (8, 5),
        (1, None),
    ]


def test_export_selects_and_formats(tools, tmp_path):
    archive = imported(tools, tmp_path, [*FEW, trace(START, "192.0.2.1", target="other")])
    assert exported(tools, archive, "--target=far", "--since=2026-01-01T00:01:00Z") == FEW[1:]
    export = ["sonde-history", "export", archive]
    assert "--probe" in tools.run(*export, "--format=csv").stderr
    rows = csv.DictReader(tools.run(*export, "--format=csv", "--probe=tcp").stdout.splitlines())
    assert [row["throughput_bps"] for row in rows] == ["90000000"] * 3
    lines = tools.run(*export, "--format=influx", "--probe=tcp").stdout.splitlines()
    assert [int(line.split()[-1]) for line in lines] == [(START + 60 * n) * 10**9 for n in range(3)]


def test_prune_deletes_the_old_and_gives_back_the_space(tools, tmp_path):
    archive = imported(tools, tmp_path, [transfer(START + DAY)])
    tools.run("sonde-history", "import", archive, many(tmp_path, 5000, "gone"))
    size = archive.stat().st_size
    for unclear in ("30", "2026-02-30", "1/2/2026", "6m", "6M", "6 m", "6ms", "6mo"):
        assert tools.run("sonde-history", "prune", "--before", unclear, archive).status == 2
    outcome = tools.run("sonde-history", "prune", "--dry-run", "--before=2026-01-02", archive)
    assert outcome.stdout == "5000 of 5001 would be deleted: those before 2026-01-02 00:00 UTC\n"
    outcome = tools.run("sonde-history", "prune", "--before=2026-01-02", archive)
    assert outcome.stdout == "5000 deleted\n"
    assert exported(tools, archive) == [transfer(START + DAY)]
    assert query(archive, "SELECT target FROM series") == [("far",)]
    assert archive.stat().st_size < size / 10


def test_a_foreign_or_newer_file_is_refused_untouched(tools, tmp_path):
    newer = imported(tools, tmp_path, FEW)
    query(newer, "PRAGMA user_version = 2")
    query(tmp_path / "other.db", "CREATE TABLE records (x)")
    causes = {newer: "newer Sonde", tmp_path / "other.db": "another program's"}
    for path, cause in {**causes, tmp_path / "in.jsonl": "not a Sonde archive"}.items():
        before = path.read_bytes()
        outcome = tools.run("sonde-history", "import", path, tmp_path / "in.jsonl")
        assert (outcome.status, path.read_bytes()) == (1, before)
        assert cause in outcome.stderr
    assert tools.run("sonde-history", "list", tmp_path / "absent.db").status == 1
    assert not (tmp_path / "absent.db").exists()


def test_writers_that_start_together_lose_nothing(tools, tmp_path):
    archive = tmp_path / "a.db"
    files = [many(tmp_path, 2500, f"host{n}") for n in range(3)]
    writers = [tools.start("sonde-history", "import", archive, file) for file in files * 2]
    assert [writer.wait().status for writer in writers] == [0] * 6
    assert query(archive, "SELECT count(*) FROM records") == [(7500,)]
    assert_sound(archive)


def test_writers_may_race_to_make_the_archive(tools, tmp_path):
    file = save(tmp_path / "in.jsonl", FEW)
    for archive in (tmp_path / f"{n}.db" for n in range(15)):
        writers = [tools.start("sonde-history", "import", archive, file) for _ in range(4)]
        assert [writer.wait().stderr for writer in writers] == [""] * 4
        assert query(archive, "PRAGMA auto_vacuum") == [(2,)]


def test_kills_lose_nothing_committed(tools, tmp_path):
    archive, file, count = imported(tools, tmp_path, FEW), many(tmp_path, 15000, "other"), len(FEW)
    for delay_ms in range(5, 150, 13):
        writer = tools.start("sonde-history", "import", archive, file)
        time.sleep(delay_ms / 1000)
        writer.process.kill()
        writer.wait()
        assert exported(tools, archive, "--target=far") == FEW
        before, [(count,)] = count, query(archive, "SELECT count(*) FROM records")
        assert count >= before
        assert_sound(archive)
    tools.run("sonde-history", "import", archive, file)
    assert query(archive, "SELECT count(*) FROM records") == [(15003,)]


def test_a_full_disk_is_named_and_the_archive_stays_usable(tools, make_lab, tmp_path):
    host, disk, file = make_lab().near, tmp_path / "disk", many(tmp_path, 12000)
    disk.mkdir()
    host.check(["mount", "-t", "tmpfs", "-o", "size=2M", "none", disk])
    full = tools.run("sonde-history", "import", disk / "a.db", file, on=host)
    added = int(full.stdout.split()[0])
    assert (full.status, 0 < added < 12000) == (1, True)
    assert "the disk is full" in full.stderr
    host.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=1000"])
    assert tools.run("sonde-history", "export", disk / "a.db", on=host).stdout.count("\n") == added
    host.check(["mount", "-o", "remount,size=50M", disk])
    again = tools.run("sonde-history", "import", disk / "a.db", file, on=host)
    assert again.stdout == f"{12000 - added} added, {added} there already\n"


@pytest.mark.parametrize("how", ["by another file", "by the archive", "under a copy"])
def test_prune_frees_a_full_disk(tools, make_lab, tmp_path, how):
    host, disk = make_lab().near, tmp_path / "disk"
    disk.mkdir()
    host.check(["mount", "-t", "tmpfs", "-o", "size=6M", "none", disk])
    kept, archive = transfer(START + 300 * DAY), disk / "sonde.db"
    host.check(["cp", imported(tools, tmp_path, [kept]), archive])
    file = many(tmp_path, 30000 if how == "by the archive" else 5000)
    outcome = tools.run("sonde-history", "import", archive, file, on=host)
    assert outcome.status == (how == "by the archive")
    if how == "under a copy":
        host.check(["rm", f"{archive}-wal", f"{archive}-shm"])
    assert host.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "count=2000"]).returncode

    pruned = tools.run("sonde-history", "prune", "--before=2026-06-01", archive, on=host)
    assert (pruned.status, pruned.stdout) == (0, f"{outcome.stdout.split()[0]} deleted\n"), pruned
    assert json.loads(tools.run("sonde-history", "export", archive, on=host).stdout) == kept
    after = tmp_path / "after.db"
    host.check(["cp", archive, after])
    assert after.stat().st_size < 100_000
    assert query(after, "PRAGMA integrity_check") + query(after, "PRAGMA journal_mode") == [
        ("ok",),
        ("wal",),
    ]


def test_the_first_format_still_opens(tools, tmp_path):
    """Never remake this file: it stands for the archives that users have."""
    archive = Path(shutil.copy(FIXTURES / "archive-format-1.db", tmp_path / "sonde.db"))
    old = exported(tools, archive)
    assert [one["probe"] for one in old] == ["tcp", "rtt", "trace", "tcp"]
    imported(tools, tmp_path, [*old, transfer(START + DAY)])
    assert len(exported(tools, archive)) == 5
    assert tools.run("sonde-history", "list", archive).stdout.splitlines() == [
        "2026-01-01 to 2026-01-01  near -> far  rtt forward ipv4: rtt.median_s",
        "2026-01-01 to 2026-01-02  near -> far  tcp forward ipv4: throughput_bps",
        "2026-01-01 to 2026-01-01  near -> far  trace forward ipv4: route hop_count",
    ]
