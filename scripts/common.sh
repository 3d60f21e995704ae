# shellcheck shell=bash
# What the scripts share: installing packages and building. Sourced, never run.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)

say() {
    printf '== %s\n' "$*" >&2
}

fail() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# usage STATUS: prints the comment at the top of the script.
usage() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck' >&$(($1 ? 2 : 1))
    exit "$1"
}

packages_for() {
    local purpose
    for purpose; do
        sed -n "s/^$purpose //p" "$root/scripts/packages.txt"
    done | xargs
}

is_installed() {
    [[ $(dpkg-query --show --showformat=' ${db:Status-Status}' "$1" 2>/dev/null) == *' installed'* ]]
}

# require PURPOSE...: installs the missing packages of those rows of packages.txt.
require() {
    local package missing=()
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of:"
        say "$(packages_for "$@")"
        return
    fi
    for package in $(packages_for "$@"); do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID == 0)); then
        say "Installing ${missing[*]}"
        "$root/scripts/install-packages" "${missing[@]}" >&2
    elif command -v sudo >/dev/null; then
        say "Installing ${missing[*]} (with sudo)"
        sudo "$root/scripts/install-packages" "${missing[@]}" >&2
    else
        fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    fi
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# configure FOLDER [CMAKE-OPTION...]: SONDE_WERROR=ON in the environment makes warnings errors.
configure() {
    local folder=$root/$1 options=("${@:2}")
    if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        options+=(-G Ninja)
    fi
    quietly cmake -S "$root" -B "$folder" -DBUILD_TESTING=ON \
        ${SONDE_WERROR:+"-DSONDE_WERROR=$SONDE_WERROR"} "${options[@]}"
}

# build FOLDER [TARGET...]
build() {
    say "Building in $1/"
    quietly cmake --build "$root/$1" --parallel "$jobs" ${2:+--target "${@:2}"}
}

# run_tests FOLDER [CTEST-OPTION...]: also repeats why any test was skipped, which CTest hides.
run_tests() (
    cd "$root/$1"
    # A test that only waits takes one slot, and one that fills a processor takes three.
    ctest --parallel $((3 * jobs)) --output-on-failure --no-tests=error "${@:2}"
    sed -n 's/^SKIPPED \[[0-9]*\] [^ ]* /Skipped: /p' Testing/Temporary/LastTest.log | sort -u
)
