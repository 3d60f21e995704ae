#!/usr/bin/env bash
# Usage: names_are_unique.sh PROGRAM... ARCHIVE.a...
# Fails if a name is defined twice among the archives, or there and in a library that a PROGRAM loads.
# The linker would take the first without a word, and calls would reach the wrong function.
set -euo pipefail

names() {
    nm --portability --extern-only --defined-only "$@" 2>/dev/null |
        awk '$2 ~ /^[BDRTW]$/ { sub(/@.*/, "", $1); print $1 }'
}

programs=()
while [[ $1 != *.a ]]; do
    programs+=("$1")
    shift
done
ours=$(names "$@")
mapfile -t libraries < <(ldd "${programs[@]}" | awk '$2 == "=>" && $1 !~ /^libsonde/ && !seen[$3]++ { print $3 }')
twice=$({ echo "$ours" && names --dynamic "${libraries[@]}" | sort -u; } | sort | uniq -d)
[[ -n $ours && -z $twice ]] || {
    echo "Defined twice: $twice"
    exit 1
}
