#!/bin/bash
# Installs the Python package of the latest commit in each documented way, and runs the main job.
# shellcheck source=tests/install/common.sh
source tests/install/common.sh
build_like_a_stranger
unset PYTHONPATH
export BUILD=$shared_build PIP_DISABLE_PIP_VERSION_CHECK=1

prepare() {
    git clone "$checkout" source
    "${PYTHON:-python3}" -m venv venv
}

package_works() {
    venv/bin/python "$checkout/tests/install/main_job.py" "$checkout/data"
    venv/bin/pip uninstall --yes cryokern
    keep_only_objects
}

# This one has pip fetch what the build and the package need. The others reuse those.
from_git() {
    venv/bin/pip install --no-compile "git+file://$checkout"
    package_works
    venv/bin/pip install --no-compile hatchling
}

# install_offline WHAT
install_offline() {
    venv/bin/pip install --no-index --no-build-isolation --no-cache-dir "$1"
    package_works
}

from_a_wheel() {
    venv/bin/pip wheel --no-deps --no-build-isolation --wheel-dir wheels ./source
    keep_only_objects
    mv source elsewhere
    install_offline wheels/cryokern-*-py3-none-linux_*.whl
    mv elsewhere source
}

# The tree has been built in by now, and its library must stay out of the sdist.
from_the_sdist() {
    (cd source && ../venv/bin/python -m hatchling build --target sdist --directory ../sdist)
    [[ $(tar -tf sdist/cryokern-*.tar.gz) != *libcryokern.so* ]]
    install_offline sdist/cryokern-*.tar.gz
}

from_the_archive() {
    make -C "$checkout" dist BUILD="$work/dist"
    install_offline dist/cryokern-*.tar.gz
}

check "a clone and a virtual environment" prepare
check "pip install git+file://" from_git
check "pip install ." install_offline ./source
check "a wheel" from_a_wheel
check "the sdist" from_the_sdist
check "the archive of make dist" from_the_archive
conclude
