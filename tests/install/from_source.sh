#!/bin/bash
# Installs the latest commit without nvcc, from its archive with gcc and from a clone with clang,
# and uses each installation after its sources are gone. Clang only links gcc's objects here, which
# is where its installation differs; CI compiles with it elsewhere.
# shellcheck source=tests/install/common.sh
source tests/install/common.sh
build_like_a_stranger

unpack_archive() {
    make -C "$checkout" dist BUILD="$work/dist"
    mkdir source
    tar -xzf "$work"/dist/cryokern-*.tar.gz -C source --strip-components=1
}

clone() {
    git clone "$checkout" source
}

# installs FETCH COMPILER PREFIX
installs() {
    "$1"
    make -C source -j"$(nproc)" install CC="$2" WERROR=1 PREFIX="$3" BUILD="$shared_build"
    keep_only_objects
    mv source/examples sources-of-examples
    rm -rf source
}

# With no shared library at all, down to libtiff's own dependencies.
links_a_static_program() {
    compile c++ -static sources-of-examples/average.cpp -o average -- --static cryokern
    ./average in.mrcs average.mrc
    compile cc -static sources-of-examples/mask.c -o mask -Wl,-u,crk_reader_open \
        -- --static cryokern
    mask_example_works ./mask
}

names_runtime() {
    [[ " $(pkg-config --static --libs cryokern) " == *" $1 "* ]]
}

# try NAME FETCH COMPILER
try() {
    mkdir "$work/$1" && cd "$work/$1" || exit 1
    local prefix="$PWD/my programs"
    use_prefix "$prefix"
    check "$1: make install with $3" installs "$2" "$3" "$prefix"
    check "$1: the main job" main_job_runs "$prefix"
    check "$1: the examples" examples_run "$prefix" sources-of-examples
}

try archive unpack_archive gcc
check "archive: cc -static" links_a_static_program
try clone clone clang
check "clone: pkg-config names clang's OpenMP runtime" names_runtime -lomp
conclude
