#!/bin/bash
# Installs the Python package of the latest commit in each documented way, and masks with it.
# shellcheck source=tests/install/common.sh
source tests/install/common.sh
build_like_a_stranger
unset PYTHONPATH

prepare() {
    git clone "$checkout" source
    "${PYTHON:-python3}" -m venv venv
}

package_works() {
    venv/bin/python - <<'PYTHON'
import importlib.metadata, importlib.resources
import cryokern, numpy

assert cryokern.__version__ == importlib.metadata.version("cryokern")
assert importlib.resources.files("cryokern").joinpath("py.typed").is_file()
image = numpy.zeros((64, 64), numpy.float32)
image[32, 32] = image[0, 0] = 1
masked = cryokern.soft_mask(image, radius=20)
assert masked[32, 32] == 1 and abs(masked[0, 0] - 0.0004) < 1e-5
PYTHON
    venv/bin/pip uninstall --yes cryokern
}

from_the_tree() {
    (cd source && ../venv/bin/pip install .)
    package_works
}

from_a_wheel() {
    venv/bin/pip wheel --no-deps --wheel-dir wheels ./source
    rm -rf source
    venv/bin/pip install --no-index wheels/cryokern-*-py3-none-linux_*.whl
    package_works
}

from_git() {
    venv/bin/pip install "git+file://$checkout"
    package_works
}

check "a clone and a virtual environment" prepare
check "pip install ." from_the_tree
check "a wheel" from_a_wheel
check "pip install git+file://" from_git
conclude
