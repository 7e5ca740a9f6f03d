#!/bin/bash
# Installs the current build, with CUDA if it has it, and links against it in every offered way.
# shellcheck source=tests/install/common.sh
source tests/install/common.sh

prefix=$work/prefix
lib=$prefix/lib
examples=$checkout/examples
use_prefix "$prefix"

make_here() {
    "${MAKE:-make}" -C "$checkout" "$@"
}

files_in() {
    (cd "$1" && find . ! -type d | sort)
}

installs() {
    make_here install PREFIX="$prefix" DESTDIR=
    test -s "$prefix/share/man/man1/cryokern.1"
    [[ $("$prefix/bin/cryokern" --version) == *"$(pkg-config --modversion cryokern)"* ]]
    "$prefix/bin/cryokern-bench" --help
}

stages_and_uninstalls() {
    local stage="$work/a packager's stage" settings
    settings=(DESTDIR="$stage" PREFIX=/opt/cryokern)
    make_here install "${settings[@]}"
    diff <(files_in "$prefix") <(files_in "$stage/opt/cryokern")
    grep -x prefix=/opt/cryokern "$stage/opt/cryokern/lib/pkgconfig/cryokern.pc"
    touch "$stage/opt/cryokern/lib/libother.a"
    make_here uninstall "${settings[@]}"
    [[ $(files_in "$stage") == ./opt/cryokern/lib/libother.a ]]
}

# exports_just LIBRARY HEADER...
exports_just() {
    readelf -d "$lib/$1" | grep "soname: \[$1\.[0-9]*\]"
    diff <(nm -D --defined-only --format=just-symbols "$lib/$1" | sort) \
        <(cd "$prefix/include" && grep -ohP '^CRK_API .*?\Kcrk_\w+(?=\()' "${@:2}" | sort)
}

headers_stand_alone() {
    for header in "$prefix"/include/*.h; do
        xargs cc -std=c99 -fsyntax-only -xc "$header" <<<"$strict"
        xargs c++ -std=c++11 -fsyntax-only -xc++ "$header" <<<"$strict"
    done
}

# links_whole_archive COMPILER PACKAGE: every member is linked, so nothing can be missing unseen.
links_whole_archive() {
    compile "$1" "$examples/mask.c" -o static -Xlinker --whole-archive "$lib/lib${2/-/_}.a" \
        -Xlinker --no-whole-archive -Xlinker --as-needed -- --static "$2"
    lacks_libraries static libcryokern
    mask_example_works ./static
}

computing_needs_no_file_library() {
    compile cc "$examples/mask.c" -o shared -- cryokern-compute
    mask_example_works ./shared
    lacks_libraries shared 'libtiff|libz\.'
    compile cc "$examples/mask.c" -o static "$lib/libcryokern.a" -Wl,--as-needed -- --static cryokern
    lacks_libraries static 'libtiff|libz\.|libcryokern'
}

# Without a GPU, the CUDA-only archive must say so and compute nothing.
cuda_archive_needs_no_fftw() {
    compile cc "$examples/mask.c" -o cuda-only -Wl,--whole-archive "$lib/libcryokern_cuda.a" \
        -Wl,--no-whole-archive -- cryokern-cuda
    lacks_libraries cuda-only 'fftw|libtiff'
    if ./cuda-only 2>message; then
        mask_example_works ./cuda-only
    else
        grep -E 'driver|GPU' message
    fi
}

nvcc_links_statically() {
    compile "$NVCC" "$examples/reconstruct.cu" -o reconstruct "$lib/libcryokern.a" \
        -Xlinker --as-needed -- --static cryokern
    lacks_libraries reconstruct libcryokern
}

check "make install" installs
check "DESTDIR and make uninstall" stages_and_uninstalls
check "libcryokern.so exports its headers' functions" exports_just libcryokern.so \
    cryokern{,_images,_maps,_output,_stacks,_star}.h
check "so does libcryokern_compute.so" exports_just libcryokern_compute.so cryokern{,_maps}.h
check "the headers are C99 and C++11" headers_stand_alone
check "pkg-config --static is enough for gcc" links_whole_archive gcc cryokern
check "pkg-config --static is enough for clang" links_whole_archive clang cryokern-compute
check "a program that only computes links no file library" computing_needs_no_file_library
check "the main job" main_job_runs "$prefix"
CUDACXX=$NVCC check "the examples, with CMake" examples_run "$prefix" "$examples"
if [[ $CUDA == 1 ]]; then
    check "the CUDA-only archive needs no FFTW" cuda_archive_needs_no_fftw
    check "pkg-config --static is enough for nvcc" nvcc_links_statically
    examples/reconstruct 2>reason >/dev/null
    if [[ $? == 77 && ${CRYOKERN_REQUIRE_GPU:-0} != 1 ]]; then
        skip "the reconstruction example: $(<reason)"
    else
        check "the reconstruction example" examples/reconstruct
    fi
else
    skip "linking with CUDA, which this build leaves out"
fi
conclude
