"""A batch through Python takes within 5% of the C time. `pytest -s` shows the figures."""

import ctypes
import statistics
import time
from ctypes import c_double, c_int, c_void_p
from pathlib import Path

import numpy as np
import pytest
from conftest import NumPy

import cryokern as crk
from cryokern._abi import LIBRARY_PATH, lib

SIDE, RADIUS = 256, 102


@pytest.fixture
def c_side(compile_c):
    # The loader finds the library by its soname, as the package has already loaded it.
    built = compile_c(Path(__file__).with_name("timed.c"), "-O2", "-shared", "-fPIC", LIBRARY_PATH)
    library = ctypes.CDLL(str(built))
    library.plan_mask.restype = c_void_p
    library.seconds_of_run.restype = c_double
    library.seconds_of_run.argtypes = [c_void_p, c_void_p, c_void_p, c_int]
    return library


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(c_side, place, images, out):
    """Median seconds in C, through a Plan and through soft_mask, taken in turns."""
    on_gpu = place.backend == "cuda"
    threads = 0 if on_gpu else 1
    c_plan = c_side.plan_mask(SIDE, RADIUS, on_gpu)
    plan = crk.Plan((SIDE, SIDE), [crk.Mask(RADIUS)], backend=place.backend, threads=threads)
    rounds = [
        (
            c_side.seconds_of_run(c_plan, place.address(images), place.address(out), len(images)),
            seconds_of(lambda: plan.run(images, out)),
            seconds_of(lambda: crk.soft_mask(images, RADIUS, out=out, threads=threads)),
        )
        for _ in range(101)
    ]
    lib.crk_plan_destroy(c_plan)
    assert min(map(min, rounds)) > 0, lib.crk_last_error()
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    figures = "C {:.1f}, Plan {:.1f}, soft_mask {:.1f} us".format(*(1e6 * t for t in medians))
    print(f"\n{type(place).__name__}, {len(images)} images of {SIDE} px: {figures}")
    return medians


def test_a_batch_on_the_gpu(gpu, c_side):
    one = gpu.ones((1, SIDE, SIDE))
    race(c_side, gpu, one, one)
    images = gpu.ones((8192, SIDE, SIDE))
    in_c, *in_python = race(c_side, gpu, images, gpu.ones(images.shape))
    assert max(in_python) <= 1.05 * in_c


def test_the_cost_of_a_call_on_the_cpu(c_side):
    """A busy machine's long runs vary by more than 5%, so this takes the cost from short ones."""
    images = np.ones((1, SIDE, SIDE), np.float32)
    in_c, *in_python = race(c_side, NumPy(), images, images.copy())
    assert max(in_python) - in_c <= 0.05 * 256 * in_c
