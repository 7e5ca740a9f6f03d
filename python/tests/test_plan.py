"""A plan's life, and its behaviour among threads and processes."""

import gc
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from formulas import assert_close, masked

import cryokern as crk


def test_a_plan_runs_many_batches_and_sums_their_coverage(place, stack):
    with crk.Plan((32, 32), [crk.Mask(7.5, 2.5), crk.Window(20)], backend=place.backend) as plan:
        assert (plan.shape, plan.output_shape, plan.backend) == ((32, 32), (20, 20), place.backend)
        assert place.backend in plan.describe()
        for part in stack[:2], stack[2:], stack[0]:
            output = plan.run(place.put(part))
            assert_close(place.get(output), masked(part, 7.5, 2.5)[..., 6:26, 6:26])
        assert plan.coverage(0) == (6 * 177, 6 * 128, 6 * 719)
        assert plan.coverage() == (6 * 400, 0, 0)
    with pytest.raises(ValueError, match="closed"):
        plan.run(place.put(stack))


def test_the_two_halves_make_the_soft_mask(place, stack):
    images, values = place.put(stack), place.put(np.zeros(5, np.float32))
    measure = crk.Plan((32, 32), [crk.Background(10)], backend=place.backend)
    blend = crk.Plan((32, 32), [crk.Mask(10, fill="values")], backend=place.backend)
    assert measure.run(images, background_values=values, wait=False) is images
    output = blend.run(images, fill_values=values)
    measure.finish()
    assert_close(place.get(output), masked(stack, 10, 5))


def test_fill_images_have_the_shape_of_their_step(place, stack):
    plan = crk.Plan((32, 32), [crk.Window(16), crk.Mask(4, fill="images")], backend=place.backend)
    fills = stack[:, :16, :16].copy()
    output = plan.run(place.put(stack), fill_images=place.put(fills))
    assert_close(place.get(output), masked(stack[:, 8:24, 8:24], 4, 5, fills))


def test_reading_a_report_finishes_its_run(place, stack):
    plan = crk.Plan((32, 32), [crk.Mask(7.5, 2.5)], backend=place.backend)
    reports = [crk.Report() for _ in range(3)]
    for count, report in enumerate(reports, 1):
        plan.run(place.put(stack[:count]), wait=False, report=report)
    del plan, reports[1]
    gc.collect()
    assert [report.coverage().inside for report in reports] == [177, 3 * 177]


def test_a_pickled_plan_gives_the_same_pixels(stack):
    steps = [crk.Mask(crk.PER_IMAGE, fill="noise"), crk.WeightMask(np.eye(32), 1.5)]
    plan = crk.Plan((32, 32), steps, backend="cpu", seed=5)
    twin = pickle.loads(pickle.dumps(plan))
    radii = range(1, 6)
    assert np.array_equal(twin.run(stack, radius=radii), plan.run(stack, radius=radii))


def test_threads_may_share_a_plan_and_the_functions(place, stack):
    plan = crk.Plan((32, 32), [crk.Mask(10)], backend=place.backend)

    def work(offset):
        images = place.put(stack + offset)
        return place.get(plan.run(images)), place.get(crk.soft_mask(images, 10))

    with ThreadPoolExecutor(4) as pool:
        for offset, outputs in enumerate(pool.map(work, range(64))):
            assert_close(np.stack(outputs), np.stack([masked(stack + offset, 10, 5)] * 2))


def test_the_interpreter_lock_is_released():
    """Only then can another thread see a run that is half done."""
    images = np.ones((200, 128, 128), np.float32)
    plan = crk.Plan(
        (128, 128), [crk.Lowpass(shell=9), crk.Invert()], backend="reference", threads=1
    )
    worker = threading.Thread(target=plan.run, args=(images, images))
    seen = set()
    worker.start()
    while worker.is_alive():
        seen.add(tuple((images[::199, 0, 0] < 0).tolist()))
    assert (True, False) in seen


@pytest.mark.parametrize(
    "runtime", ["", "cryokern._fork._dismiss = None"], ids=["this OpenMP", "an old OpenMP"]
)
def test_a_forked_child_can_work_after_its_parent(runtime):
    program = f"""
import os, signal, cryokern, numpy
{runtime}
images = numpy.ones((64, 128, 128), numpy.float32)
plan = cryokern.Plan((128, 128), [cryokern.Lowpass(shell=9)], backend="cpu", threads=2)
plan.run(images)
cryokern.soft_mask(images, 40, threads=2)
if os.fork() == 0:
    signal.alarm(20)
    cryokern.soft_mask(plan.run(images), 40, threads=2)
    os._exit(0)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_gpu_package_is_imported():
    program = "import sys, cryokern; assert not {'torch', 'cupy', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
