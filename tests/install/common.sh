# shellcheck shell=bash
# What the installation tests share. They start in the checkout and work in a folder outside it.
set -uo pipefail

# shellcheck disable=SC2034 # for the scripts that source this
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1
strict='-Wall -Wextra -Wpedantic -Werror'
passed=0 failed=0 skipped=0

# check WHAT COMMAND...: runs the command, a function that stops at its first failure, and shows
# its trace only if it fails.
check() {
    (
        set -ex
        "${@:2}"
    ) >"$work/log" 2>&1
    local status=$?
    if ((status == 0)); then
        passed=$((passed + 1))
        echo "ok      $1"
    else
        failed=$((failed + 1))
        echo "FAILED  $1"
        tail -n 40 "$work/log"
    fi
}

skip() {
    skipped=$((skipped + 1))
    echo "skipped $1"
}

conclude() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0))
}

# Later builds take no settings from the make that started this, and are quick rather than fast.
build_like_a_stranger() {
    unset MAKEFLAGS MFLAGS MAKELEVEL BUILD CC CUDA SANITIZE PREFIX DESTDIR
    export NVCC='' CUDA=0 CFLAGS=-O0
    local folder=${SHARED_OBJECTS:-$work/objects}
    # Checks that make runs at the same time take turns with that folder.
    mkdir -p "$(dirname "$folder")"
    exec 9>"$folder.lock" && flock 9
    shared_build=$folder/$(git -C "$checkout" rev-parse HEAD)
    [[ -d $shared_build ]] || rm -rf "$folder"
}

# Every way to fetch a commit gives the same sources, so one build's objects can serve the next.
# They are dated ahead, as a fresh copy of the sources would otherwise look newer. The next build
# still links its own libraries, so it fails if it lacks a source file or a header.
keep_only_objects() {
    find "$shared_build" -mindepth 1 -maxdepth 1 ! -name obj -exec rm -r {} +
    find "$shared_build" -name '*.o' -exec touch -d tomorrow {} +
}

use_prefix() {
    export PKG_CONFIG_PATH=$1/lib/pkgconfig LD_LIBRARY_PATH=$1/lib CMAKE_PREFIX_PATH=$1
}

# compile COMPILER-AND-FLAGS... -- PKG-CONFIG-ARGUMENTS...
compile() {
    local command=() flags
    while [[ $1 != -- ]]; do
        command+=("$1")
        shift
    done
    flags=$(pkg-config --cflags --libs "${@:2}")
    xargs "${command[@]}" <<<"$flags"
}

# The corner's 1 is spread over the background, whose weights sum to about 2500.
mask_example_works() {
    [[ $("$1") == "centre 1, corner 0.00040" ]]
}

# lacks_libraries FILE PATTERN
lacks_libraries() {
    local loaded
    loaded=$(ldd "$1")
    [[ ! $loaded =~ $2 ]]
}

# main_job_runs PREFIX
main_job_runs() {
    "$1/bin/cryokern" simulate in.mrcs
    "$1/bin/cryokern" process in.mrcs out.mrcs --angpix 2 --lowpass 8A --normalize \
        --mask-diameter 40px --verify --report report.json
    grep -q '"complete": true' report.json
}

# examples_run PREFIX SOURCES, after the main job.
examples_run() {
    cmake -S "$2" -B examples -DCMAKE_C_FLAGS="$strict" -DCMAKE_CXX_FLAGS="$strict"
    cmake --build examples --parallel "$(nproc)"
    mask_example_works examples/mask
    examples/average in.mrcs average.mrc
    "$1/bin/cryokern" info average.mrc
}
