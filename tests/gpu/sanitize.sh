#!/bin/sh
# sanitize.sh WORKLOAD
# Runs the program's three parts under compute-sanitizer's four tools, all at once, and fails unless
# all are clean.
set -u
sanitizer=${COMPUTE_SANITIZER:-compute-sanitizer}
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
runs=

for tool in memcheck racecheck initcheck synccheck; do
    for part in tuned plain audit; do
        runs="$runs $tool-$part"
        ("$sanitizer" --tool "$tool" --error-exitcode 1 --print-limit 5 "$1" "$part" \
            >"$logs/$tool-$part" 2>&1 && touch "$logs/$tool-$part.clean") &
    done
done
wait

status=0
for run in $runs; do
    if [ -e "$logs/$run.clean" ]; then
        echo "$run: clean"
    else
        echo "$run: FAILED"
        head -n 30 "$logs/$run"
        status=1
    fi
    tail -n 2 "$logs/$run"
done
exit $status
