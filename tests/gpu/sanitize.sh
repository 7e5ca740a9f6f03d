#!/bin/sh
# sanitize.sh WORKLOAD
# Runs the program under compute-sanitizer's four tools at once, and fails unless all are clean.
set -u
sanitizer=${COMPUTE_SANITIZER:-compute-sanitizer}
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
tools='memcheck racecheck initcheck synccheck'

for tool in $tools; do
    ("$sanitizer" --tool "$tool" --error-exitcode 1 --print-limit 5 "$1" >"$logs/$tool" 2>&1 &&
        touch "$logs/$tool.clean") &
done
wait

status=0
for tool in $tools; do
    if [ -e "$logs/$tool.clean" ]; then
        echo "$tool: clean"
    else
        echo "$tool: FAILED"
        head -n 30 "$logs/$tool"
        status=1
    fi
    tail -n 2 "$logs/$tool"
done
exit $status
