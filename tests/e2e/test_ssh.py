"""--ssh, against a real sshd in the lab."""

import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from peers import eventually, is_alive, need

SMALL = ("-n", "100K")

# Gives the far host accounts of its own, so that nothing depends on this machine's.
START_SSHD = """
set -e
cd "$1"
mount -t tmpfs none /run
mkdir -m 755 /run/sshd
printf 'root:*:0:0::%s:/bin/sh\\nsshd:*:99:99::/run/sshd:/bin/false\\n' "$1" >passwd
mount --bind passwd /etc/passwd
mount --bind /dev/null /etc/shadow
exec "$2" -De -f /dev/null -h "$1/key" -oAuthorizedKeysFile=key.pub -oStrictModes=no \
    -oPermitRootLogin=yes -oPidFile=none
"""


@pytest.fixture
def site(make_lab, bin_dir, tmp_path):
    sshd = need("sshd", "ssh", "ssh-keygen")
    if os.geteuid() != 0:
        pytest.skip("sshd needs the real root in the lab")
    lab = make_lab()
    lab.far.check(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"])
    server = lab.far.start(["sh", "-c", START_SSHD, "sh", tmp_path, sshd])
    assert any("listening on ::" in line for line in server.stderr)
    (tmp_path / "known").write_text("* " + (tmp_path / "key.pub").read_text())
    (tmp_path / "config").write_text(
        f"IdentityFile {tmp_path}/key\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/known\n"
        "Host alias\nHostName far4\nRequestTTY force\n"
    )
    # A login script that talks, and a name that a shell would trip over.
    wrapper = tmp_path / "it's $(here)"
    wrapper.write_text(f'#!/bin/sh\nprintf Welcome\necho $$ >pid\nexec {bin_dir}/sonded "$@"\n')
    wrapper.chmod(0o755)
    options = ("--ssh-config", tmp_path / "config", "--remote-path", f"~/{wrapper.name}")
    return SimpleNamespace(
        near=lab.near, options=options, pid=lambda: int((tmp_path / "pid").read_text())
    )


def processes_of(host):
    """{id: command line} of what runs on a lab host, but for the process that holds it."""
    found = {}
    network = os.readlink(f"/proc/{host.namespace.pid}/ns/net")
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(folder / "ns/net") == network and int(folder.name) != host.namespace.pid:
                found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        except OSError:
            continue
    return found


def test_a_probe_brings_its_own_far_end(tools, site):
    record = tools.measure("tcp", *SMALL, *site.options, "--ssh", "root@alias", on=site.near)
    assert (record["target"], record["forward"]["bytes"]) == ("far4", 102400)
    eventually(lambda: not is_alive(site.pid()) and not processes_of(site.near), 10)

    options = (*SMALL, *site.options, "--ssh", "far4", "--count", 2, "far6:6000")
    assert [each["family"] for each in tools.measure("tcp", *options, on=site.near)] == ["ipv6"] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_server_is_private_and_ends_with_the_client(tools, site, number):
    options = ("-t", 60, "-i", 0.1, "-b", "1M", "-p", 6000, *site.options, "--ssh", "far")
    job = tools.start("sonde-tcp", *options, on=site.near)
    assert job.process.stdout.readline()
    unauthenticated = tools.probe("tcp", "far:6000", on=site.near)
    assert unauthenticated.record["error"]["code"] == "key"
    lines = [*processes_of(site.near).values(), Path(f"/proc/{site.pid()}/cmdline").read_text()]
    assert any(line.startswith("ssh ") and "BatchMode=yes" in line for line in lines)
    assert not any(len(word) >= 64 and word.isalnum() for line in lines for word in line.split())

    job.process.send_signal(number)
    assert job.wait().status == -number
    eventually(lambda: not is_alive(site.pid()) and not processes_of(site.near), 10)


def test_a_failed_login_or_start_is_explained(tools, site, tmp_path):
    def message(*options):
        outcome = tools.probe("tcp", *site.options, *options, "--ssh", "far", on=site.near)
        assert (outcome.status, outcome.record["error"]["code"]) == (3, "ssh")
        assert outcome.record["target"] == "far"
        return outcome.record["error"]["message"]

    assert "--remote-path" in message("--remote-path", "/nonesuch")
    assert "port 22" in message("-p", 22)
    (tmp_path / "key.pub").write_text("")
    assert "Permission denied" in message()
    (tmp_path / "known").write_text("")
    assert "Host key verification failed" in message()


def test_the_timeout_covers_a_login_that_hangs(tools, make_lab):
    need("ssh")
    lab = make_lab()
    lab.far.drop("tcp dport 22")
    outcome = tools.probe("tcp", "--ssh-config=none", "--ssh=far", "--timeout=1", on=lab.near)
    assert (outcome.status, outcome.record["error"]["code"]) == (5, "timeout")
    eventually(lambda: not processes_of(lab.near), 10)


@pytest.mark.parametrize(
    "name", ["-V", "me@-V", "-l@far", "far;x", "$(x)@far", "a b", "far\n", "me@", "@far", "far:22"]
)
def test_a_host_name_is_never_an_option_or_shell_text(tools, bin_dir, name):
    command = ["env", "PATH=/nonesuch", bin_dir / "sonde-tcp", "--ssh", name]
    done = tools.local.run(command)
    assert done.returncode == 2
    assert "--ssh takes [USER@]HOST" in done.stderr


def test_one_shot_never_serves_without_a_key(tools):
    outcome = tools.run("sonded", "--one-shot", "-B", "127.0.0.1", "-p", 0)
    assert (outcome.status, outcome.stdout) == (1, "")


@pytest.mark.usefixtures("plain_build")
def test_the_static_server_needs_no_other_file(tools, bin_dir, tmp_path):
    if not (bin_dir / "sonded-static").exists() or os.geteuid() != 0:
        pytest.skip("needs root and a build with -DSONDE_STATIC_SONDED=ON")
    (tmp_path / "key").write_text(key := tools.run("sonde-keygen").stdout)
    subprocess.run(["cp", bin_dir / "sonded-static", tmp_path], check=True)
    command = ["chroot", tmp_path, "/sonded-static", "--one-shot", "-B", "127.0.0.1", "-p", 0]
    server = tools.local.start(command, stdin=subprocess.PIPE)
    print(key, file=server.stdin, flush=True)
    target = f"127.0.0.1:{server.stdout.readline().split()[-1]}"
    assert tools.measure("tcp", *SMALL, "--key-file", tmp_path / "key", target)["status"] == "ok"
    server.stdin.close()
    assert server.wait(timeout=20) == 0


def test_a_sweep_brings_its_far_end_or_runs_from_there(tools, site, bin_dir, tmp_path):
    def status(name, *words):
        grid = ("--vary=streams=1,2", "-t1", "-b5M", "--rest=0", "--out", tmp_path / name)
        return tools.run("sonde-sweep", "tcp", *grid, *site.options, *words, on=site.near).status

    assert status("to", "--ssh", "far") == 0
    tools.serve(on=site.near)
    assert status("from", "--pair", "root@far,near", "--remote-path", bin_dir / "sonde-sweep") == 0
