"""Which files -o and --plot write to: none that holds something else, and the one with the name."""

import json
import signal

import pytest

from peers import eventually

FORMATS = ["text", "json", "jsonl", "csv", "prometheus", "influx", "nagios"]
SMALL = ("-n", "100K")
FLOWS = "ts,te,td,sa,da,sp,dp,pr,ipkt,ibyt\n"
FLOW = (
    "2026-01-01 00:00:00,2026-01-01 00:00:10,10,192.0.2.1,10.0.{}.{},40000,443,TCP,9000,9000000\n"
)
FOREIGN = [
    "c2VjcmV0LWtleS1zZWNyZXQta2V5LXNlY3JldC1rZXk\n",
    "[host far]\n[probe rtt]\nevery = 5min\n",
    '{\n\t"start": {},\n\t"end": {}\n}\n',
    '{"start": {}, "end": {}}\n',
    "[1, 2]",
    "# HELP node_load1 Load\nnode_load1 1\n",
    FLOWS,
]


def write(tools, form, path, target, *more):
    return tools.run("sonde-tcp", *SMALL, "--format", form, "-o", path, *more, target)


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_holds_something_else_is_left_alone(tools, target, tmp_path, form):
    others = [write(tools, other, "-", target).stdout for other in FORMATS if other != form]
    appended = write(tools, "json", "-", target).stdout * 2
    path = tmp_path / "file"
    for text in [*others, *FOREIGN, appended]:
        for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig")):
            path.write_bytes(content)
            outcome = write(tools, form, path, target)
            assert outcome.status == (3 if form == "nagios" else 1), content
            assert "name a new file" in outcome.stdout + outcome.stderr
            assert path.read_bytes() == content


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_blank_or_of_the_same_format_is_taken(tools, target, tmp_path, form):
    path = tmp_path / "file"
    path.write_text("\n")
    for more in [("--count", 2), (), ()]:
        assert write(tools, form, path, target, *more).status == 0
        text = path.read_text(encoding="utf-8-sig")
        assert not text.startswith("\n")
        path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))


@pytest.mark.parametrize("between", ["\n", "Mon Mar  2 10:00:00 UTC 2026\n"])
def test_documents_with_lines_between_them_are_not_replaced(tools, target, tmp_path, between):
    path = tmp_path / "log"
    write(tools, "json", path, target)
    log = path.read_text() + between + path.read_text()
    path.write_text(log)
    assert (write(tools, "json", path, target).status, path.read_text()) == (1, log)


def test_every_tool_knows_its_own_text(tools, target, tmp_path):
    (tmp_path / "flows").write_text(FLOWS + FLOW.format(0, 1))
    sweep = ("sonde-sweep", "tcp", target, *SMALL, "--vary=streams=1", "--repeat=1")
    commands = [
        ("sonde-host",),
        ("sonde-flow", tmp_path / "flows"),
        ("sonde-flow", "--min-bytes=1G", tmp_path / "flows"),
        (*sweep, "--dry-run"),
        (*sweep, "--out", tmp_path / "sweep"),
        ("sonde-sweep", "--report", tmp_path / "sweep"),
        ("sonde-sweep", "--compare", *[tmp_path / "sweep"] * 2, "--out", tmp_path / "both"),
    ]
    for number, (tool, *words) in enumerate(commands):
        assert tools.run(tool, *words, "-o", tmp_path / str(number)).status == 0, words
        assert write(tools, "text", tmp_path / str(number), target).status == 0, words


@pytest.mark.parametrize("probe", ["tcp", "udp"])
def test_rows_of_intervals_follow_the_name_and_are_known_as_text(tools, target, tmp_path, probe):
    path = tmp_path / "log"
    job = tools.start(f"sonde-{probe}", "-t", 30, "-i", 0.1, "-b", "1M", "-o", path, target)
    eventually(lambda: path.exists() and path.read_text())
    path.unlink()
    eventually(lambda: path.exists() and path.read_text())
    job.process.kill()
    job.wait()
    assert write(tools, "text", path, target).status == 0


def test_the_tools_own_input_is_left_alone(tools, target, tmp_path):
    path, link = tmp_path / "result", tmp_path / "link"
    write(tools, "json", path, target)
    link.symlink_to(path)
    before = path.read_bytes()
    for tool, *words in [("sonde-tcp", "-F", link, target), ("sonde-exec", "-F", link, "true")]:
        outcome = tools.run(tool, "-J", "-o", path, *words)
        assert (outcome.status, path.read_bytes()) == (1, before)
        assert "another option names the same file" in outcome.stderr


def samples_in(path, form):
    text = path.read_text()
    if form == "json":
        return len(json.loads(text))
    lines = text.splitlines()
    return len(lines) - (form == "csv" and lines[0].startswith("time,"))


def start_series(tools, form, path, target):
    options = ("--every", 0.1, "--count", 600, "--format", form, "-o", path)
    job = tools.start("sonde-tcp", *SMALL, *options, target)
    eventually(lambda: path.exists() and path.read_text())
    return job


@pytest.mark.parametrize("how", ["renamed", "deleted", "emptied"])
@pytest.mark.parametrize("form", ["text", "json", "jsonl", "csv", "influx"])
def test_records_go_to_the_file_that_has_the_name(tools, target, tmp_path, form, how):
    path = tmp_path / "log"
    job = start_series(tools, form, path, target)
    if how == "renamed":
        path.rename(tmp_path / "old")
    elif how == "deleted":
        path.unlink()
    else:
        path.write_text("")
    eventually(lambda: path.exists() and path.read_text())
    job.process.terminate()
    outcome = job.wait()
    assert (outcome.status, outcome.stdout) == (-signal.SIGTERM, "")
    assert samples_in(path, form) > 0
    assert path.read_text().startswith({"csv": "time,", "json": "["}.get(form, ""))
    if (how, form) == ("renamed", "jsonl"):
        lines = ((tmp_path / "old").read_text() + path.read_text()).splitlines()
        assert [json.loads(line)["sample"] for line in lines] == list(range(1, len(lines) + 1))


@pytest.mark.parametrize("form", ["json", "jsonl", "text"])
def test_another_file_that_takes_the_name_is_left_alone(tools, target, tmp_path, form):
    path, key = tmp_path / "log", tmp_path / "key"
    job = start_series(tools, form, path, target)
    key.write_text(FOREIGN[0])
    key.rename(path)
    outcome = job.wait()
    assert (outcome.status, path.read_text()) == (1, FOREIGN[0])
    assert outcome.stdout


def test_a_file_that_cannot_be_read_is_not_replaced(nobody, prefix):
    folder = prefix / "open-to-all"
    folder.mkdir()
    folder.chmod(0o777)
    key = folder / "key"
    key.write_text(FOREIGN[0])
    key.chmod(0o222)
    for form in ("json", "prometheus"):
        outcome = nobody.run("sonde-host", "--format", form, "-o", key)
        assert outcome.status == 1 and "Permission denied" in outcome.stderr
    assert key.stat().st_size == len(FOREIGN[0])


@pytest.mark.parametrize("name", ["plot.png", "plot.svg"])
def test_a_plot_replaces_only_a_picture(tools, target, tmp_path, name):
    path = tmp_path / name
    path.write_text(FOREIGN[0])
    command = ("sonde-tcp", "-t", 0.3, "-i", 0.1, "-b", "1M", "--plot", path, target)
    assert (tools.run(*command).status, path.read_text()) == (2, FOREIGN[0])
    path.unlink()
    assert [tools.run(*command).status for _ in range(2)] == [0, 0]


def test_an_exposition_of_many_records_has_them_all(tools, tmp_path):
    flows, path = tmp_path / "flows", tmp_path / "flows.prom"
    flows.write_text(FLOWS + "".join(FLOW.format(*divmod(n, 250)) for n in range(1000)))
    assert tools.run("sonde-flow", "--format=prometheus", "-o", path, flows).status == 0
    assert path.read_text().count("\nsonde_success{") == 1000
