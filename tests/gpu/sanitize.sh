#!/bin/sh
# sanitize.sh WORKLOAD [TOOL...]
# Runs the program's three parts under compute-sanitizer's tools, by default all four, and fails
# unless all are clean. The tools take turns, as a slow one's kernels would starve the others.
set -u
sanitizer=${COMPUTE_SANITIZER:-compute-sanitizer}
workload=$1
shift
[ $# -gt 0 ] || set -- memcheck initcheck synccheck racecheck
parts='tuned plain audit'
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

status=0
for tool in "$@"; do
    # Races and barriers are a kernel's own affair, and cuFFT's would take most of the time.
    case $tool in
    racecheck | synccheck) flags='--kernel-name kernel_substring=crk_' ;;
    *) flags= ;;
    esac
    for part in $parts; do
        # shellcheck disable=SC2086
        ("$sanitizer" --tool "$tool" $flags --error-exitcode 1 --print-limit 5 \
            "$workload" "$part" >"$logs/$part" 2>&1 && touch "$logs/$tool-$part.clean") &
    done
    wait
    for part in $parts; do
        if [ -e "$logs/$tool-$part.clean" ]; then
            echo "$tool, $part: clean"
        else
            echo "$tool, $part: FAILED"
            head -n 30 "$logs/$part"
            status=1
        fi
        tail -n 2 "$logs/$part"
    done
done
exit $status
