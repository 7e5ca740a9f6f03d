#!/bin/sh
# check_kernels.sh BUDGETS "ARCHITECTURES" "SOURCES" REPORT...
# Reads what `nvcc -Xptxas -v` printed. Fails on a spill, a stack frame, a kernel over its register
# budget or without one, an architecture with no kernel, and on printf or assert in the sources.
# BUDGETS has lines of "kernel-name-prefix registers"; the longest prefix that fits a kernel counts.
set -eu
budgets=$1 architectures=$2 sources=$3
shift 3
status=0

# The report does not show these, and the library has no use for them on the host either.
# shellcheck disable=SC2086
if grep -nHE '(^|[^[:alnum:]_])(v?printf|assert|__assert_fail) *\(' $sources; then
    echo "FAILED: release kernels may not call printf or assert"
    status=1
fi

cat "$@" | c++filt | awk -v architectures="$architectures" -f "$(dirname "$0")/check_kernels.awk" \
    "$budgets" - || status=1
exit $status
