"""What every tool shares: the dispatcher, keys, output, signals and the man pages."""

import json
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = sorted(main.stem for main in (ROOT / "tools").glob("*.c"))
SMALL = ("-n", "1M")


def test_sonde_lists_every_tool(tools):
    listed = re.findall(r"^  (\S+) +\S", tools.run("sonde").stdout, re.MULTILINE)
    assert sorted(f"sonde-{name}" for name in listed) == [name for name in TOOLS if "-" in name]


def test_sonde_runs_a_tool_and_options_may_follow_the_host(tools, target):
    outcome = tools.run("sonde", "tcp", target, "-RJn1M", "--label=site=Genève")
    assert outcome.record["labels"] == {"site": "Genève"}
    assert "reverse" in outcome.record
    assert outcome.stderr == ""
    assert tools.run("sonde", "nonesuch").status == 2


@pytest.mark.parametrize("tool", [name for name in TOOLS if name != "sonde"])
def test_the_man_pages_have_every_option(tools, tool):
    pages = (ROOT / "man" / f"{tool}.1").read_text()
    if tool != "sonded":
        pages += (ROOT / "man" / "sonde.7").read_text()
    usage = tools.run(tool, "--help").stdout
    if "COMMAND --help" in usage:
        commands = re.findall(r"^  ([a-z]+) ", usage, re.MULTILINE)
        usage = "".join(tools.run(tool, command, "--help").stdout for command in commands)
    options = re.findall(r"^ +(?:-\w, )?--(\S+)", usage, re.MULTILINE)
    assert "help" in options
    assert [name for name in options if not re.search(rf" -{name}(\s|$)", pages)] == []


def test_the_header_the_library_and_the_man_page_name_the_same_functions(bin_dir):
    header = (ROOT / "include/sonde/sonde.h").read_text()
    declared = set(re.findall(r"^SONDE_API [^(]*\b(sonde_\w+)\(", header, re.MULTILINE))
    assert set(re.findall(r"Fn (sonde_\w+)", (ROOT / "man/libsonde.3").read_text())) == declared
    for library, which in (("libsonde.so", "--dynamic"), ("libsonde.a", "--extern-only")):
        command = ["nm", "--defined-only", which, bin_dir.parent / "lib" / library]
        symbols = subprocess.check_output(command, text=True)
        assert set(re.findall(r" [BDRT] ([a-z]\w+)", symbols)) == declared


def test_the_man_pages_refer_to_pages_that_exist():
    pages = {page.name: page.read_text() for page in (ROOT / "man").glob("*.[0-9]")}
    references = re.findall(r"Xr (\S*sonde\S*) (\d)", "".join(pages.values()))
    assert {".".join(reference) for reference in references} <= set(pages)


def test_the_man_page_has_every_error_code():
    codes = re.findall(r'\{"([a-z-]+)", SONDE_', (ROOT / "src/lib/base/failure.c").read_text())
    documented = set(re.findall(r"[a-z-]+", (ROOT / "man/sonde.7").read_text().split("EXIT")[1]))
    assert codes
    assert set(codes) <= documented


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--rev", "127.0.0.1"], "no option --rev"),
        (["-s"], "sonded"),
        (["127.0.0.1", "--port"], "--port needs a value"),
        (["--bidir=1", "127.0.0.1"], "takes no value"),
        (["127.0.0.1", "127.0.0.2"], "one HOST"),
        (["-6", "127.0.0.1"], "IPv4 address"),
        (["-R", "--bidir", "127.0.0.1"], "contradict"),
        (["--label", "1=2", "127.0.0.1"], "KEY=VALUE"),
        ([], "HOST"),
    ],
)
def test_bad_usage_is_named_in_a_record(tools, arguments, words):
    outcome = tools.probe("abw", *arguments)
    assert (outcome.status, outcome.record["error"]["code"]) == (2, "usage")
    assert words in outcome.stderr


def test_a_key_from_keygen_opens_the_server_however_it_was_saved(tools, tmp_path):
    key, other, resaved = tmp_path / "key", tmp_path / "other", tmp_path / "resaved"
    assert tools.run("sonde-keygen", "-o", key).status == 0
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    secret = key.read_text().strip()
    assert tools.run("sonde-keygen", "-o", key).status == 1
    other.write_text(tools.run("sonde", "keygen").stdout)
    server = tools.serve("--key-file", key)
    target = f"127.0.0.1:{server.port}"

    for encoding in ("ascii", "utf-8-sig", "utf-16"):
        resaved.write_bytes(f"# ours\r\n{secret.upper()} \r\n".encode(encoding))
        assert secret not in json.dumps(tools.measure("tcp", *SMALL, "--key-file", resaved, target))
    assert tools.probe("tcp", "--key-file", other, target).status == 4
    assert tools.probe("tcp", target).status == 4
    missing = tools.probe("tcp", "--key-file", tmp_path / "missing", target)
    assert (missing.status, missing.record["error"]["code"]) == (1, "input")
    assert secret not in server.log


def test_a_second_server_on_the_port_fails(tools, sonded):
    outcome = tools.run("sonded", "-B", "127.0.0.1", "-p", sonded.port)
    assert outcome.status == 1
    assert f"port {sonded.port}" in outcome.stderr


def test_jsonl_is_appended_and_json_replaced(tools, target, tmp_path):
    for name in ("jsonl", "jsonl", "json", "json"):
        options = ("--format", name, "-o", tmp_path / name, "--count", 2)
        assert tools.run("sonde-tcp", *SMALL, *options, target).stdout == ""
    lines = (tmp_path / "jsonl").read_text().splitlines()
    assert [json.loads(line)["sample"] for line in lines] == [1, 2, 1, 2]
    assert len(json.loads((tmp_path / "json").read_text())) == 2


def test_json_to_dev_stdout_keeps_the_log_that_it_leads_to(bin_dir, target, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as appended:
        command = [bin_dir / "sonde-tcp", *SMALL, "-J", "-o", "/dev/stdout", target]
        subprocess.run(command, stdout=appended, check=True)
    assert log.read_text().startswith("earlier\n{")


def test_an_output_that_cannot_be_written_is_a_local_failure(tools, target, tmp_path):
    outcome = tools.probe("tcp", "-o", tmp_path / "no" / "file", target)
    assert (outcome.status, outcome.record["error"]["code"]) == (1, "local")
    full = tools.probe("tcp", *SMALL, "-o", "/dev/full", target)
    assert full.status == 1
    assert "No space left" in full.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_prints_the_partial_result_and_ends_the_process(tools, target, number):
    probe = tools.start("sonde-tcp", "-t", 60, "-i", 0.1, "-b", "10M", target)
    assert probe.process.stdout.readline()
    probe.process.send_signal(number)
    outcome = probe.wait()
    assert outcome.status == -number
    assert "partial: interrupted" in outcome.stdout


def test_the_timeout_keeps_what_was_measured(tools, target):
    outcome = tools.probe("tcp", "-t", 60, "-b", "10M", "--timeout", 2, target)
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "timeout")
    assert outcome.record["forward"]["bytes"] > 0


@pytest.mark.parametrize(
    ("probe", "letter", "ours"),
    [("abw", "-b", "--pairs"), ("rtt", "-i", "--gap"), ("trace", "-n", "--numeric")],
)
def test_a_letter_of_the_probes_forerunner_names_its_equivalent(tools, probe, letter, ours):
    outcome = tools.run(f"sonde-{probe}", letter)
    assert outcome.status == 2 and ours in outcome.stderr
