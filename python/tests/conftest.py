import importlib
import os
import subprocess
from collections import Counter

import numpy as np
import pytest

import cryokern

# Otherwise JAX takes most of the GPU's memory, and leaves too little for the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.line(f"{count} x {reason}")


def require_gpu(package):
    try:
        cryokern.devices()
        return importlib.import_module(package)
    except (cryokern.DeviceError, ImportError) as error:
        if os.environ.get("CRYOKERN_REQUIRE_GPU") == "1":
            raise
        pytest.skip(str(error))


class NumPy:
    """Where a test's arrays live, and how they get there and back."""

    backend = "cpu"

    def put(self, array):
        return array.copy()

    def get(self, array):
        return np.asarray(array)

    def address(self, array):
        return array.ctypes.data


class Torch:
    def __init__(self, torch, backend):
        self.package, self.backend = torch, backend

    def put(self, array):
        return self.package.tensor(array, device=self.backend)

    def get(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def ones(self, shape):
        return self.package.ones(shape, device=self.backend)

    def new_stream(self):
        return self.package.cuda.Stream()

    def on(self, stream):
        return self.package.cuda.stream(stream)

    def is_idle(self, stream):
        return stream.query()

    def synchronize(self):
        self.package.cuda.synchronize()


class CuPy:
    backend = "cuda"

    def __init__(self, cupy):
        self.package = cupy

    def put(self, array):
        return self.package.asarray(array)

    def get(self, array):
        return array.get()

    def address(self, array):
        return array.data.ptr

    def ones(self, shape):
        return self.package.ones(shape, np.float32)

    def new_stream(self):
        return self.package.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return stream

    def is_idle(self, stream):
        return stream.done

    def synchronize(self):
        self.package.cuda.runtime.deviceSynchronize()


PLACES = {
    "numpy": NumPy,
    "torch-cpu": lambda: Torch(pytest.importorskip("torch"), "cpu"),
    "torch-gpu": lambda: Torch(require_gpu("torch"), "cuda"),
    "cupy-gpu": lambda: CuPy(require_gpu("cupy")),
}


@pytest.fixture(params=PLACES)
def place(request):
    return PLACES[request.param]()


@pytest.fixture(params=["torch-gpu", "cupy-gpu"])
def gpu(request):
    return PLACES[request.param]()


@pytest.fixture(params=["torch-cpu", "torch-gpu"])
def device(request):
    """The name of a device of PyTorch's."""
    return PLACES[request.param]().backend


@pytest.fixture
def torch_gpu():
    return require_gpu("torch")


@pytest.fixture
def cupy():
    return require_gpu("cupy")


@pytest.fixture(autouse=True)
def no_earlier_noise():
    """Whether a function's noise repeats must not depend on the tests that came before."""
    cryokern._doubts._drawn_by_functions.clear()


@pytest.fixture
def stack():
    return np.random.default_rng(1).normal(3, 1, (5, 32, 32)).astype(np.float32)


@pytest.fixture
def compile_c(tmp_path, pytestconfig):
    """Compiles a source file against cryokern.h."""

    def compile_c(source, *flags):
        output = tmp_path / "compiled"
        include = pytestconfig.rootpath / "include"
        subprocess.run(["cc", f"-I{include}", source, "-o", output, *flags], check=True)
        return output

    return compile_c
