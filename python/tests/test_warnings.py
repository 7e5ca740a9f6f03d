"""Noise that repeats, and settings that are seldom meant. Any other warning fails a test."""

import multiprocessing
import warnings

import numpy as np
import pytest

import cryokern as crk

NOISY = [
    crk.Mask(8, fill="noise"),
    crk.WeightMask(np.eye(32), crk.ColoredNoise([1, 2, 3])),
    crk.Normalize(10, black_dust=1),
]


@pytest.mark.parametrize("step", NOISY)
def test_a_run_takes_the_seed_that_a_plan_would(place, stack, step):
    def once(plan_seed, **run):
        plan = crk.Plan((32, 32), [step], backend=place.backend, seed=plan_seed)
        return place.get(plan.run(place.put(stack), **run))

    assert np.array_equal(once(3, seed=2**64 - 1), once(2**64 - 1))
    assert np.array_equal(once(3, seed=0), once(0))
    assert not np.array_equal(once(3), once(0))
    crk.clear_cache()
    for seed in range(10):
        output = crk.process(place.put(stack), [step], seed=np.int64(seed))
        assert np.array_equal(place.get(output), once(seed))
    assert len(crk._call._plans.idle) == 1


@pytest.mark.parametrize("step", NOISY)
def test_noise_that_repeats(place, stack, step):
    images, plan = place.put(stack), crk.Plan((32, 32), [step], backend=place.backend)
    for run in plan.run, lambda x, **options: crk.process(x, [step], **options):
        for varied in [{"seed": 0}, {"first_image": 0}, {"keys": range(5)}] * 2:
            default = place.get(run(images, **varied))
        run(images[:0])
        assert np.array_equal(place.get(run(images)), default)
        with pytest.warns(crk.ImageWarning, match="repeats the noise.*keys=") as caught:
            assert np.array_equal(place.get(run(images)), default)
        assert caught[0].filename == __file__
    plan.run(images)
    with pytest.warns(crk.ImageWarning, match="repeats"):
        crk.process(images, [crk.Invert(), step])


def first_calls_of_a_worker():
    images = np.random.default_rng(0).random((2, 32, 32), np.float32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        crk.soft_mask(images, 8, fill="noise", keys=[4, 9], threads=1)
        crk.soft_mask(images, 8, fill="noise", threads=1)
        crk.Plan((32, 32), NOISY[2:], backend="cpu", threads=1).run(images)
    return [str(warning.message).partition(";")[0] for warning in caught]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_is_warned_at_its_first_call(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(first_calls_of_a_worker).get(120) == [
            f"{what} has the same noise in every worker process"
            for what in ("the fill", "what replaces dust")
        ]


def one_is_low(images):
    images = images + 0
    images[3] -= 20
    return images


DOUBTFUL = [
    (lambda x: crk.lowpass(x[..., None], shell=4), r"one pixel wide.*images\[..., 0\]"),
    (lambda x: crk.soft_mask(x, 0.85), "Mask: a radius is under a pixel"),
    (lambda x: crk.normalize(x, [9, 9, 0.4, 9, 9]), "Normalize: a radius is under a pixel"),
    (lambda x: crk.fsc(x, x, radius=0.5), "FSC: a radius is under a pixel"),
    (lambda x: crk.apply_mask(x, np.zeros((32, 32))), "mask is empty"),
    (lambda x: crk.apply_mask(x, np.ones((32, 32)), invert=True), "mask is empty"),
    (lambda x: crk.fsc(x, x, np.zeros((32, 32))), "FSC: the mask is empty"),
    (lambda x: crk.make_mask(one_is_low(x), 3, 2, 2), "an image's mask is empty"),
    (lambda x: crk.make_mask(x, 5, -3, invert=True), "an image's mask is empty"),
]


@pytest.mark.parametrize(("call", "words"), DOUBTFUL)
def test_every_call_warns_of_a_doubtful_setting(place, stack, call, words):
    for _ in range(2):
        with pytest.warns(crk.ImageWarning, match=words) as caught:
            call(place.put(stack))
        assert [warning.filename for warning in caught] == [__file__]


def test_their_neighbours_pass_in_silence(place, stack):
    images = place.put(stack)
    crk.lowpass(images[:, :1], shell=4)
    crk.soft_mask(images, [1, -1, 1, 1, 1])
    crk.soft_mask(images, -1)
    crk.normalize(images, 0, tube_radius=5)
    crk.fsc(images, images)
    crk.apply_mask(images, np.eye(32))
    crk.make_mask(images, float(stack.max((1, 2)).min()))


def test_a_plan_warns_once(place, stack):
    plan = crk.Plan((32, 32), [crk.Mask(0.5), crk.MakeMask(99)], backend=place.backend)
    with pytest.warns(crk.ImageWarning) as caught:
        for _ in range(3):
            plan.run(place.put(stack), wait=False)
            plan.finish()
    assert sorted(str(warning.message)[:5] for warning in caught) == ["MakeM", "Mask:"]
