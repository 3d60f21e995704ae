"""The installed library, its examples and its packages, used from outside the checkout."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sondelab import Tools

pytestmark = pytest.mark.usefixtures("plain_build")

ROOT = Path(__file__).resolve().parents[2]
FORBIDDEN = re.compile(
    r"_*(exit|Exit|quick_exit|abort|assert_fail|err|errx|warn|warnx|error|raise|signal|sigaction"
    r"|sysv_signal|v?[fd]?printf|f?puts|putchar|perror|v?syslog|stdout|stderr|setlocale)(_chk)?"
)


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed; scripts/test --all installs it")


def assert_measures(output, key="forward.capacity_bps"):
    assert int(re.search(rf"^{key} (\d+)$", output, re.MULTILINE)[1]) > 0


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libsonde.so.0")).parent


@pytest.fixture(scope="module")
def sources(prefix):
    return prefix / "share/doc/sonde/examples"


@pytest.fixture(scope="module")
def examples(prefix, sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    run("cmake", "-S", sources, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    return folder


def test_the_library_has_a_soname_and_versioned_symbols_and_never_exits_or_prints(libdir):
    library = libdir / "libsonde.so"
    assert "[libsonde.so.0]" in run("readelf", "--dynamic", library)
    assert "sonde_probe_run@@SONDE_" in run("nm", "--dynamic", "--defined-only", library)
    used = re.findall(r" U (\w+)", run("nm", "--dynamic", "--undefined-only", library))
    assert "malloc" in used
    assert [name for name in used if FORBIDDEN.fullmatch(name)] == []


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(sources, libdir, target, tmp_path, static):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
    asked = ["pkg-config", "--cflags", "--libs", "sonde", *["--static"] * static]
    flags = run(*asked, env=environment)
    flags = flags.replace("-lsonde", "-l:libsonde.a") if static else f"{flags} -Wl,-rpath,{libdir}"
    strict = ["-std=c99", "-pedantic", "-Werror"]
    run("cc", *strict, sources / "blocking.c", *flags.split(), "-o", tmp_path / "blocking")
    assert_measures(run(tmp_path / "blocking", target))


def test_many_probes_in_the_callers_loop(examples, target):
    records = list(map(json.loads, run(examples / "event_loop", *[target] * 8).splitlines()))
    assert [record["status"] for record in records] == ["ok"] * 8
    assert len({record["id"] for record in records}) == 8


def test_an_embedded_server(examples, tools, tmp_path):
    command, pipe = [examples / "embedded_server", "127.0.0.1"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        port, key = server.stdout.readline().split()
        (tmp_path / "key").write_text(key)
        options = ("-n", "1M", "-p", port, "127.0.0.1")
        assert tools.probe("tcp", *options).status == 4
        assert tools.measure("tcp", "--key-file", tmp_path / "key", *options)["status"] == "ok"
    assert server.returncode == 0


def test_from_cpp(examples, target):
    need("c++")
    assert_measures(run(examples / "from_cpp", target), "forward.throughput_bps")


def build_consumer(folder, lines, library, *options):
    shutil.copy(ROOT / "examples/blocking.c", folder)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(Consumer C)\n{lines}\n"
        f"add_executable(blocking blocking.c)\ntarget_link_libraries(blocking {library})\n"
    )
    run("cmake", "-S", folder, "-B", folder / "build", *options)
    run("cmake", "--build", folder / "build", "--target", "blocking", "--parallel", "2")
    return folder / "build/blocking"


def test_the_static_library_through_find_package(prefix, target, tmp_path):
    lines = "find_package(Sonde 0.1 REQUIRED COMPONENTS static)"
    program = build_consumer(tmp_path, lines, "Sonde::sonde_static", f"-DSonde_ROOT={prefix}")
    assert "libsonde" not in run("readelf", "--dynamic", program)
    assert_measures(run(program, target))


def test_fetch_content(target, tmp_path):
    need("git")
    # A repository of the files as they are now, committed or not.
    repository = tmp_path / "repository"
    for folder in ("cmake", "include", "src"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ("init --initial-branch main", "add .", "commit --no-gpg-sign --message all"):
        run(*git, *step.split())
    lines = f"""include(FetchContent)
        FetchContent_Declare(Sonde GIT_REPOSITORY {repository.as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(Sonde)"""
    assert_measures(run(build_consumer(tmp_path, lines, "Sonde::sonde"), target))


def test_a_subproject_installs_the_library_with_the_tools(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(Consumer C)\nadd_subdirectory({ROOT} sonde)"
    )
    for has_tools in (False, True):
        run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DSONDE_TOOLS={has_tools}")
        rules = "".join(path.read_text() for path in tmp_path.rglob("cmake_install.cmake"))
        assert ("/bin/sonded" in rules, "/libsonde.so.0" in rules) == (has_tools, has_tools)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="does not apply to other processors")
def test_the_static_librarys_object_links_with_m32(tmp_path):
    """Without a C library, which few machines have for 32 bits."""
    public = '__attribute__((visibility("default")))'
    (tmp_path / "part.c").write_text(f"int own; {public} int part(void) {{ return own; }}")
    (tmp_path / "main.c").write_text("int own, part(void); void _start(void) { own = part(); }")
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(Narrow C)
        include({ROOT}/cmake/MergeObjects.cmake)
        add_library(part OBJECT part.c)
        merge_objects(merged.o part)
        add_executable(main main.c merged.o)
        target_link_options(main PRIVATE -nostdlib)""")
    flags = "-DCMAKE_C_FLAGS=-m32 -fPIC -fvisibility=hidden -fno-common"
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", flags)
    run("cmake", "--build", tmp_path / "build")
    assert "ELF32" in run("readelf", "--file-header", tmp_path / "build/main")


def test_the_deb_installs_and_measures(bin_dir, tmp_path):
    need("dpkg-shlibdeps", "file")
    run("cpack", "-B", tmp_path, cwd=bin_dir.parent)
    package = next(tmp_path.glob("sonde_*.deb"))
    assert "libsodium" in run("dpkg-deb", "--field", package, "Depends")
    assert "Inst sonde" in run("apt-get", "install", "--simulate", "--reinstall", package)

    # Into a root of its own, so that the machine stays as it is.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    forces = "--force-depends,not-root,script-chrootless,bad-path"
    run("dpkg", f"--root={root}", f"--log={tmp_path}/log", forces, "--install", package)
    installed = Tools(root / "usr/bin")
    try:
        record = installed.measure("abw", f"127.0.0.1:{installed.serve().port}")
    finally:
        installed.close()
    assert record["forward"]["capacity_bps"] > 0


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("sonde ab", "abw"),
        ("sonde abw --pai", "--pairs"),
        ("sonde abw --repl", "--replay"),
        ("sonde abw --replay loc", ""),
        ("sonde-tcp --format jso", "json jsonl"),
        ("sonde check https", "https://"),
        ("sonded --no-", "--no-limits"),
        ("sonde-tcp --key-file loc", ""),
    ],
)
def test_shell_completion(prefix, line, offered):
    words = line.split()
    script = 'source "$0"; complete -p "$1" >/dev/null || exit; COMP_WORDS=("$@")\n'
    script += 'COMP_CWORD=$(($# - 1)); _sonde; echo "${COMPREPLY[*]}"'
    file = prefix / "share/bash-completion/completions" / words[0]
    environment = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert run("bash", "-c", script, file, *words, env=environment).strip() == offered
