"""Unattended runs: files that grow or are replaced, --quiet, --lock, --splay and --timeout."""

import csv
import fcntl
import json
import os
import signal
import stat
import subprocess

import pytest

SMALL = ("-n", "100K")


@pytest.fixture
def gone(tools):
    """A HOST whose server has stopped."""
    server = tools.serve()
    server.stop()
    tools.servers.remove(server)
    return f"127.0.0.1:{server.port}"


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def test_csv_has_one_header_and_records_failures(tools, target, gone, tmp_path):
    path = tmp_path / "tcp.csv"
    options = (*SMALL, "--format", "csv", "-o", path, "--quiet", '--label=site=a,"b"')
    quiet = tools.run("sonde-tcp", *options, "--bidir", "--count", 2, target)
    assert (quiet.status, quiet.stdout, quiet.stderr) == (0, "", "")
    failed = tools.run("sonde-tcp", *options, gone)
    assert (failed.status, failed.stdout) == (3, "")
    assert "refused" in failed.stderr

    rows = rows_of(path)
    assert [row["direction"] for row in rows] == ["forward", "reverse"] * 2 + [""]
    assert [row["bytes"] for row in rows] == ["102400"] * 4 + [""]
    assert rows[-1]["error.code"] == "connection-refused"
    assert json.loads(rows[-1]["labels"]) == {"site": 'a,"b"'}


def test_a_stream_gets_one_header_one_exposition_and_one_verdict(tools, target):
    def output(name):
        return tools.run("sonde-tcp", *SMALL, "--count", 3, "--format", name, target).stdout

    assert len(list(csv.DictReader(output("csv").splitlines()))) == 3
    assert output("prometheus").count("\nsonde_success{") == 1
    assert output("nagios").count("\n") == 1


STRANGE_FILES = {
    "another probe's log": lambda abw: abw,
    "another probe's header": lambda abw: abw.splitlines()[0],
    "another probe in columns that all have": lambda _: "time,probe,status\n2026-01-01,abw,ok\n",
    "another table": lambda _: "time,bytes\n2026-01-01,5\n",
    "JSON Lines": lambda _: '{"schema":1,"probe":"tcp","time":"2026-01-01"}\n',
    "an endless header": lambda _: "time,probe" + ",bytes" * 5000 + "\n",
}


@pytest.mark.parametrize("kind", STRANGE_FILES)
def test_csv_of_another_kind_is_refused_before_any_traffic(tools, sonded, target, tmp_path, kind):
    path = tmp_path / "shared.csv"
    path.write_text(STRANGE_FILES[kind](tools.run("sonde-abw", "--format", "csv").stdout))
    before = path.read_bytes(), sonded.log
    outcome = tools.run("sonde-tcp", "--format", "csv", "-o", path, target)
    assert outcome.status == 1
    assert "not a CSV log of this probe" in outcome.stderr
    assert (path.read_bytes(), sonded.log) == before


HEADERS = {
    "older": lambda names: [name for name in names if not name.startswith("rtt.")],
    "newer": lambda names: [*names[:8], "future_bps", *names[8:], 'a "note", of\nmine'],
    "reordered": lambda names: names[::-1],
}


@pytest.mark.parametrize("has_rows", [True, False])
@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("tool", ["tcp", "sweep"])
def test_csv_goes_on_in_the_columns_of_the_file(tools, target, tmp_path, tool, kind, has_rows):
    path = tmp_path / "tcp.csv"
    options = (*SMALL, "--bidir", '--label=site=a,"b"', "--format", "csv")
    earlier = csv.DictReader(tools.run("sonde-tcp", *options, target).stdout.splitlines())
    names = HEADERS[kind](earlier.fieldnames)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, names, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(earlier if has_rows else [])
    before = path.read_bytes()

    sweep = ("tcp", "--vary=streams=1", "--repeat=1", "--out", tmp_path / "sweep")
    words = sweep if tool == "sweep" else ()
    assert tools.run(f"sonde-{tool}", *words, *options, "-o", path, target).status == 0
    assert path.read_bytes().startswith(before)
    added = rows_of(path)[2 * has_rows :]
    assert [row["direction"] for row in added] == ["forward", "reverse"]
    for row in added:
        assert (row["probe"], row["bytes"], row.get("future_bps", "")) == ("tcp", "102400", "")
        assert json.loads(row["labels"])["site"] == 'a,"b"'


def test_csv_whose_first_row_was_cut_short_goes_on(tools, gone, tmp_path):
    path = tmp_path / "tcp.csv"
    path.write_text("time,probe,status\n2026-01-01,tc")
    for _ in range(2):
        assert tools.run("sonde-tcp", "--format", "csv", "-o", path, gone).status == 3
    probes = [line.partition(",")[2] for line in path.read_text().splitlines()]
    assert probes == ["probe,status", "tc", "tcp,error", "tcp,error"]


def test_json_does_not_replace_a_reordered_csv_log(tools, gone, tmp_path):
    path = tmp_path / "tcp.csv"
    path.write_text('"status","probe","time"\n')
    assert "log of records" in tools.run("sonde-tcp", "-J", "-o", path, gone).stderr
    assert path.read_text() == '"status","probe","time"\n'


def test_csv_that_a_spreadsheet_saved_goes_on(tools, target, tmp_path):
    path = tmp_path / "tcp.csv"
    command = ("sonde-tcp", *SMALL, "--format", "csv", "-o", path, target)
    tools.run(*command)
    table = list(csv.reader(path.read_text().splitlines()))
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(table)
    path.write_bytes(path.read_bytes().rstrip())
    assert tools.run(*command).status == 0
    assert len(rows_of(path)) == 2


def test_jobs_can_share_a_new_file(tools, gone, tmp_path):
    path = tmp_path / "tcp.csv"
    options = ("--format", "csv", "-o", path, "--count", 20, gone)
    for job in [tools.start("sonde-tcp", *options) for _ in range(6)]:
        job.wait()
    assert [row["status"] for row in rows_of(path)] == ["error"] * 120


@pytest.mark.parametrize("name", ["csv", "json", "jsonl", "influx", "prometheus"])
def test_a_full_file_keeps_no_half_record(tools, bin_dir, target, tmp_path, name):
    path = tmp_path / name
    options = (*SMALL, "--format", name, "-o", path, target)
    tools.run("sonde-tcp", *options)
    before = path.read_bytes()
    room = 100 if name in ("json", "prometheus") else len(before) + 100
    done = tools.local.run(["prlimit", f"--fsize={room}", bin_dir / "sonde-tcp", *options])
    assert done.returncode == 1
    assert f"cannot write to {path}" in done.stderr
    assert "102400" in done.stdout
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == [name]


def test_a_json_file_is_always_one_whole_document(tools, bin_dir, target, gone, tmp_path):
    path = tmp_path / "out.json"
    tools.run("sonde-tcp", *SMALL, "-J", "-o", path, target)
    with path.open() as reader:
        assert tools.run("sonde-tcp", "-J", "-o", path, "--count", 3, gone).status == 3
        assert json.load(reader)["status"] == "ok"
    assert [each["status"] for each in json.loads(path.read_text())] == ["error"] * 3

    limit = f"--fsize={path.stat().st_size + 100}"
    done = tools.local.run(
        ["prlimit", limit, bin_dir / "sonde-tcp", "-Jo", path, "--count=9", gone]
    )
    assert (done.returncode, len(json.loads(path.read_text()))) == (1, 3)

    dry_run = ("tcp", target, "--vary=streams=1,2", "--dry-run")
    assert tools.run("sonde-sweep", *dry_run, "-J", "-o", path).status == 0
    assert json.loads(path.read_text()) == []


def test_a_full_disk_keeps_whole_rows(tools, make_lab, tmp_path):
    host = make_lab().near
    host.check(["mount", "-t", "tmpfs", "-o", "size=4k", "none", tmp_path])
    options = ("--format", "csv", "-o", tmp_path / "csv", "--count", 1000, "far")
    outcome = tools.run("sonde-tcp", *options, on=host)
    assert outcome.status == 1
    assert "No space left" in outcome.stderr
    text = host.check(["cat", tmp_path / "csv"])
    header, *rows = csv.reader(text.splitlines())
    assert text.endswith("\n")
    assert {len(row) for row in rows} == {len(header)}


def test_prometheus_replaces_the_file_that_a_link_leads_to(tools, target, gone, tmp_path):
    path, link = tmp_path / "real.prom", tmp_path / "link.prom"
    tools.run("sonde-tcp", *SMALL, "--format", "prometheus", "-o", path, target)
    path.chmod(0o640)
    link.symlink_to(path)
    with path.open() as reader:
        assert tools.run("sonde-tcp", *SMALL, "--format=prometheus", "-o", link, gone).status == 3
        (success,) = (line for line in reader if line.startswith("sonde_success"))
    assert success.replace("} 1", "} 0") in path.read_text()
    assert "sonde_tcp" not in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize("name", ["text", "json", "jsonl", "csv", "prometheus", "influx", "nagios"])
def test_quiet_prints_only_failures(tools, target, gone, name):
    options = (*SMALL, "--quiet", "--format", name, "--count", 1)
    good, bad = (tools.run("sonde-tcp", *options, host) for host in (target, gone))
    assert (good.status, good.stdout, good.stderr) == (0, "", "")
    assert "refused" in bad.stdout


def test_a_job_waits_for_the_lock(tools, sonded, target, tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        log = sonded.log
        waiting = tools.start_probe("tcp", *SMALL, "--lock", lock.name, target)
        late = tools.probe("tcp", "--lock", lock.name, "--timeout", 0.3, target)
        assert (late.status, late.record["error"]["code"]) == (5, "timeout")
        assert lock.name in late.stderr
        assert sonded.log == log
    assert waiting.wait().status == 0
    assert tools.probe("tcp", "--lock", tmp_path / "no" / "lock", target).status == 1


def test_a_job_holds_the_lock_until_it_ends(tools, target, tmp_path):
    path = tmp_path / "lock"
    job = tools.start("sonde-tcp", "-t", 60, "-i", 0.1, "-b", "1M", "--lock", path, target)
    assert job.process.stdout.readline()
    with path.open() as lock:
        with pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        job.process.kill()
        fcntl.flock(lock, fcntl.LOCK_EX)


def test_the_splay_delays_the_start_and_yields_to_a_signal(tools, target, tmp_path):
    assert tools.probe("tcp", *SMALL, "--splay", "50ms", target).status == 0
    assert tools.probe("tcp", "--splay", 10, "--timeout", 5, target).status == 2
    os.mkfifo(tmp_path / "fifo")
    job = tools.start_probe("tcp", "--splay", "1d", "-o", tmp_path / "fifo", target)
    with (tmp_path / "fifo").open() as output:
        job.process.terminate()
        assert json.load(output)["error"]["code"] == "cancelled"
    assert job.wait().status == -signal.SIGTERM


def test_the_timeout_holds_when_nobody_reads_the_output(tools, bin_dir, gone, small_pipe):
    command = [bin_dir / "sonde-tcp", "-J", "--count", 10**6, "--timeout", 1, gone]
    job = tools.local.start(command, stdout=small_pipe[1], stderr=subprocess.DEVNULL)
    assert job.wait(timeout=30) == 5


@pytest.mark.parametrize("form", ["json", "prometheus", "jsonl", "text"])
def test_a_file_that_is_not_text_is_left_alone(tools, target, tmp_path, form):
    path, content = tmp_path / "sonde.db", b"SQLite format 3\0" + bytes(100)
    path.write_bytes(content)
    outcome = tools.run("sonde-tcp", *SMALL, "--format", form, "-o", path, target)
    assert outcome.status == 1 and "other than text" in outcome.stderr
    assert path.read_bytes() == content


@pytest.mark.parametrize("other", ["json", "text"])
@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_another_format_does_not_spoil_a_log(tools, target, tmp_path, form, other):
    path = tmp_path / "log"
    assert tools.run("sonde-tcp", *SMALL, "--format", form, "-o", path, target).status == 0
    log = path.read_text()
    outcome = tools.run("sonde-tcp", *SMALL, "--format", other, "-o", path, target)
    assert outcome.status == 1 and "log of records" in outcome.stderr
    assert path.read_text() == log
