#!/bin/sh
# Usage: run.sh PROGRAM SEEDS RESULTS [FLAG...], with absolute paths.
# Runs a fuzzer in a scratch folder. RESULTS gets its log and any input that fails.
set -eu
program=$1 seeds=$2 results=$3
shift 3

# Every input is written and flushed, which a disk would slow a hundredfold.
parent=/dev/shm
[ -w "$parent" ] || parent=${TMPDIR:-/tmp}
scratch=$(mktemp -d "$parent/cryokern-fuzz-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM
mkdir -p "$results" "$scratch/corpus"
cd "$scratch"

if "$program" -max_len=4096 -timeout=60 -malloc_limit_mb=2100 -artifact_prefix="$results/" "$@" \
    corpus "$seeds" >"$results/log" 2>&1; then
    echo "$(basename "$results"): $(tail -n 1 "$results/log"), no finding"
else
    tail -n 60 "$results/log" >&2
    exit 1
fi
