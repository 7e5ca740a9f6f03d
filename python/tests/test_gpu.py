"""Streams, graphs and devices."""

import gc

import numpy as np
import pytest
from formulas import assert_close, correlation, halves, masked

import cryokern as crk


@pytest.fixture
def plan(gpu):
    with crk.Plan((32, 32), [crk.Mask(10)], backend="cuda", max_pending=12) as plan:
        yield plan


def test_the_plain_kernels(gpu, stack):
    with crk.Plan((32, 32), [crk.Mask(10)], backend="cuda", plain_kernels=True) as plan:
        assert "plain" in plan.describe()
        assert_close(gpu.get(plan.run(gpu.put(stack))), masked(stack, 10, 5))


def delay(ballast):
    """Queues about 100 ms of work, or more on a slower GPU."""
    for _ in range(150):
        ballast += 1


@pytest.mark.parametrize("call", ["function", "plan", "queued"])
def test_a_run_takes_its_turn_on_the_current_stream(gpu, plan, stack, call):
    run = {
        "function": lambda x: crk.soft_mask(x, 10, out=x),
        "plan": lambda x: plan.run(x, x),
        "queued": lambda x: plan.run(x, x, wait=False),
    }[call]
    source, images, stream = gpu.put(stack), gpu.put(stack), gpu.new_stream()
    ballast = gpu.ones((1 << 28,))
    # The first round loads kernels and makes plans, either of which may wait for the whole GPU.
    for warm in False, True:
        images *= 0
        gpu.synchronize()
        with gpu.on(stream):
            delay(ballast)
            images += source
            assert not (warm and gpu.is_idle(stream))
            run(images)
            assert not (warm and call == "queued" and gpu.is_idle(stream))
            images *= 2
            plan.finish()
        gpu.synchronize()
        assert_close(gpu.get(images), 2 * masked(stack, 10, 5))


@pytest.mark.parametrize("plain", [False, True])
def test_an_fsc_is_queued_without_a_wait(gpu, plain):
    shape, step = (32, 32, 32), crk.FSC(9, 4)
    first, second = halves(shape)
    expected = crk.fsc(first, second, radius=9, edge=4, volume=True, backend="reference")
    images, source, partners = gpu.put(first), gpu.put(second), gpu.put(second)
    curves = gpu.put(np.zeros((4, 17), np.float32))
    stream, ballast = gpu.new_stream(), gpu.ones((1 << 28,))
    with crk.Plan(shape, [step], volume=True, backend="cuda", plain_kernels=plain) as plan:
        for warm in False, True:
            partners *= 0
            curves *= 0
            gpu.synchronize()
            with gpu.on(stream):
                delay(ballast)
                partners += source
                plan.run(images, curves, partners=partners, wait=False)
                assert not (warm and gpu.is_idle(stream))
                assert plan.judge(curves) == expected.verdict()
            gpu.synchronize()
            assert_close(gpu.get(curves), expected.curves)
    assert_close(gpu.get(curves)[crk.Curve.UNMASKED], correlation(first, second))


def test_queued_runs_may_change_stream_and_pass_max_pending(gpu, plan, stack):
    images = gpu.put(stack)
    gpu.synchronize()
    streams, outputs = [gpu.new_stream(), gpu.new_stream()], []
    for stream in streams:
        with gpu.on(stream):
            outputs += [plan.run(images, wait=False) for _ in range(5)]
    assert sum(plan.coverage()) == 10 * stack.size
    for output in outputs:
        assert_close(gpu.get(output), masked(stack, 10, 5))


def test_a_stream_lasts_until_its_runs_are_checked(gpu, plan, stack):
    images = gpu.put(stack)
    gpu.synchronize()
    with gpu.on(gpu.new_stream()):
        plan.run(images, images, wait=False)
    gc.collect()
    plan.finish()
    assert_close(gpu.get(images), masked(stack, 10, 5))


def test_closing_checks_what_was_queued(gpu, plan, stack):
    stack[2, 0, 0] = np.nan
    plan.run(gpu.put(stack), wait=False)
    with pytest.raises(crk.NonFiniteError, match="image 2 "):
        plan.close()


def test_a_function_takes_more_images_than_a_plan_by_default(gpu):
    images = np.random.default_rng(3).random((70000, 4, 4), np.float32)
    assert_close(gpu.get(crk.soft_mask(gpu.put(images), 1, 1)), masked(images, 1, 1))


def test_a_cuda_plan_takes_host_arrays_too(gpu, plan, stack):
    on_gpu = plan.run(gpu.put(stack), wait=False)
    assert np.array_equal(plan.run(stack), gpu.get(on_gpu))


def test_a_wrong_device(gpu, plan, stack):
    with pytest.raises(ValueError, match="on GPU 0, which takes backend='cuda' and device=0"):
        crk.Plan((32, 32), [crk.Mask(10)], backend="cpu").run(gpu.put(stack))
    with pytest.raises(ValueError, match="out is in host memory but the images are on GPU 0"):
        plan.run(gpu.put(stack), stack)


def test_two_packages_do_not_mix(torch_gpu, cupy, stack):
    with pytest.raises(TypeError, match="two packages"):
        crk.soft_mask(torch_gpu.tensor(stack, device="cuda"), 10, out=cupy.asarray(stack))


def test_devices(torch_gpu):
    first = crk.devices()[0]
    assert first.name == torch_gpu.cuda.get_device_name(0)
    assert first.capability == torch_gpu.cuda.get_device_capability(0)
    assert crk.built_for()


def test_a_graph_is_checked_after_each_replay(torch_gpu, stack):
    images = torch_gpu.tensor(stack, device="cuda")
    report, graph = crk.Report(), torch_gpu.cuda.CUDAGraph()
    with crk.Plan((32, 32), [crk.Mask(10)], backend="cuda") as plan:
        plan.run(images)
        gc.collect()  # Freeing an earlier test's plan would break the capture.
        with torch_gpu.cuda.graph(graph):
            output = plan.run(images, wait=False, report=report)
        for offset in 1, 2:
            images += 1
            graph.replay()
            plan.finish()
            expected = masked(stack + offset, 10, 5)
            assert_close(output.cpu().numpy(), expected)
            assert_close(report[0]["mean"], expected[:, 0, 0])
        with pytest.raises(crk.CoverageError, match="did not run"):
            plan.finish()
