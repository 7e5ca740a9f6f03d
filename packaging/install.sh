#!/bin/bash
# The work of `make install` and `make uninstall`, which pass their settings in the environment.
# shellcheck disable=SC2153 # the upper-case names all come from make
set -euo pipefail
umask 022

major=${VERSION%%.*}
bin=$DESTDIR$BINDIR
lib=$DESTDIR$LIBDIR
include=$DESTDIR$INCLUDEDIR
man=$DESTDIR$MANDIR/man1
package=$lib/cmake/cryokern
tools=(cryokern cryokern-bench cryokern-mpi)
headers=(cryokern{,_images,_io,_maps,_output,_stacks,_star}.h)

# Writes the template $1 to $2 with each @NAME@ replaced, given NAME=VALUE arguments.
fill() {
    local text target=$2 setting
    text=$(<"packaging/$1")
    shift 2
    for setting in "VERSION=$VERSION" "MAJOR=$major" "$@"; do
        text=${text//"@${setting%%=*}@"/"${setting#*=}"}
    done
    printf '%s\n' "$text" >"$target"
}

# A folder as a pkg-config file has it: escaped, and relative to the prefix so that it can move.
pc_folder() {
    local folder=${1/#"$PREFIX/"/\$\{prefix\}/}
    printf '%s' "$folder" | sed 's/[ #"'\'']/\\&/g'
}

# install_library NAME DESCRIPTION PRIVATE_LIBS
install_library() {
    local name=lib$1
    install -m 644 "$BUILD/$name.a" "$lib"
    if [[ -e $BUILD/$name.so ]]; then
        install -m 755 "$BUILD/$name.so" "$lib/$name.so.$VERSION"
        ln -sf "$name.so.$VERSION" "$lib/$name.so.$major"
        ln -sf "$name.so.$major" "$lib/$name.so"
    fi
    # An archive with no shared twin needs its dependencies even without --static.
    local public='' private=" $3"
    [[ -e $BUILD/$name.so ]] || { public=$private private=''; }
    fill cryokern.pc.in "$lib/pkgconfig/${1/_/-}.pc" "NAME=${1/_/-}" "DESCRIPTION=$2" \
        "LIBS=-l$1$public" "PRIVATE_LIBS=$private" "PREFIX=$(pc_folder "${PREFIX%/}")" \
        "LIBDIR=$(pc_folder "$LIBDIR")" "INCLUDEDIR=$(pc_folder "$INCLUDEDIR")"
}

install_all() {
    local runtime="${CUDA_LIBS:+$CUDA_LIBS }$OPENMP_LIBS -lpthread -lm" tool
    mkdir -p "$bin" "$include" "$man" "$lib/pkgconfig" "$package"
    for tool in "${tools[@]}"; do
        [[ $tool == cryokern-mpi && $MPI != 1 ]] || install -m 755 "$BUILD/$tool" "$bin"
    done
    install -m 644 "${headers[@]/#/include/}" "$include"
    install -m 644 docs/cryokern.1 "$man"

    install_library cryokern "with MRC, TIFF and STAR files" "$STATIC_IO_LIBS $FFTW_LIBS $runtime"
    install_library cryokern_compute "without files" "$FFTW_LIBS $runtime"
    if [[ $CUDA == 1 ]]; then
        install_library cryokern_cuda "on the GPU alone, without files or FFTW" "$runtime"
    fi
    fill cryokern-config.cmake.in "$package/cryokern-config.cmake" "CUDA=$CUDA" \
        "RUNTIME_LIBS=${runtime//-Xlinker /-Wl,}" "FFTW_LIBS=$FFTW_LIBS" "IO_LIBS=$IO_LIBS" \
        "LIB_TO_INCLUDE=$(realpath -m --relative-to="$lib" "$include")"
    fill cryokern-config-version.cmake.in "$package/cryokern-config-version.cmake"
}

remove_all() {
    rm -f "${tools[@]/#/"$bin/"}" "${headers[@]/#/"$include/"}" "$man/cryokern.1" \
        "$lib"/libcryokern{,_compute,_cuda}.a "$lib"/pkgconfig/cryokern{,-compute,-cuda}.pc \
        "$lib"/libcryokern{,_compute}.so{,".$major",".$VERSION"} \
        "$package"/cryokern-config{,-version}.cmake
    [[ ! -d $package ]] || rmdir --ignore-fail-on-non-empty "$package"
}

for name in BINDIR LIBDIR INCLUDEDIR MANDIR; do
    if [[ ${!name} != /* ]]; then
        echo "$name would be ${!name}; give an absolute path, as in PREFIX=\$HOME/.local" >&2
        exit 1
    fi
done

# Installing removes first, so that no part of an earlier build stays beside the new one.
remove_all
if [[ $1 == install ]]; then
    install_all
    echo "Installed cryokern $VERSION in $DESTDIR$PREFIX."
fi
