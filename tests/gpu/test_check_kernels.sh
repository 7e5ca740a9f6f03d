#!/bin/sh
# test_check_kernels.sh "ARCHITECTURES" REPORT
# Shows that check_kernels.sh fails for each fault in bad_kernels.cu, whose report it is given.
set -eu
here=$(dirname "$0")
budgets=$(mktemp)
trap 'rm -f "$budgets"' EXIT
printf '%s\n' 'sound 32' 'sound_but_greedy 2' 'chatty 255' 'stacked 255' 'spilling 255' >"$budgets"

if output=$("$here/check_kernels.sh" "$budgets" "$1 1" "$here/bad_kernels.cu" "$2"); then
    echo "FAILED: check_kernels.sh passed the bad kernels"
    exit 1
fi
for fault in 'sound_but_greedy uses .* over its budget of 2' 'unlisted has no register budget' \
    'stacked for .* stack frame' 'spilling for .* spills' 'printf("here' 'assert(data' \
    'no kernel was compiled for sm_1$'; do
    if ! echo "$output" | grep -q -- "$fault"; then
        printf 'FAILED: check_kernels.sh did not report "%s":\n%s\n' "$fault" "$output"
        exit 1
    fi
done
if echo "$output" | grep 'FAILED: sound '; then
    exit 1
fi
echo "check_kernels.sh finds each planted fault"
