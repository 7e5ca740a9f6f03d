"""The FSC, the automatic mask, the amplitude spectrum and the linear edge."""

import math
import pickle

import numpy as np
import pytest
from formulas import (
    assert_close,
    blend,
    correlation,
    distances,
    edge_function,
    halves,
    shell_sums,
)

import cryokern as crk

CUBE = (32, 32, 32)


def sphere(shape, radius, edge):
    return 1 - edge_function(distances(shape), radius, edge)


def last_shell(curve, limit):
    return int(np.argmax(np.r_[curve, -1] < limit)) - 1


@pytest.mark.parametrize("shape", [CUBE, (27, 27, 27), (48, 48)])
@pytest.mark.parametrize("as_array", [False, True])
def test_the_curves_follow_their_formulas(place, shape, as_array):
    first, second = halves(shape)
    mask = sphere(shape, 9, 4)
    how = {"mask": place.put(np.float32(mask))} if as_array else {"radius": 9, "edge": 4}
    result = crk.fsc(place.put(first), place.put(second), volume=len(shape) == 3, **how)
    assert type(result.curves) is type(place.put(first))
    rows = result.unmasked, result.masked, result.randomized, result.corrected
    unmasked, masked, randomized, corrected = map(place.get, rows)
    assert_close(unmasked, correlation(first, second))
    assert_close(masked, correlation(first * mask, second * mask))
    start = last_shell(unmasked, 0.8) + 1
    assert 2 < start < len(unmasked) - 4
    assert randomized[1] > 0.8 and np.abs(randomized[start + 2 :]).mean() < 0.25
    m, q = masked[start + 2 :], randomized[start + 2 :]
    assert_close(corrected, np.r_[masked[: start + 2], (m - q) / (1 - q)])
    verdict = result.verdict()
    assert verdict[:3] == (last_shell(corrected, 0.143), last_shell(unmasked, 0.143), start)
    assert verdict.resolution(1.5) == shape[0] * 1.5 / verdict.shell


def test_a_batch_and_its_random_phases(place):
    pairs = np.stack([halves((40, 40), seed) for seed in range(6)], 1).reshape(2, 2, 3, 40, 40)
    first, second = map(place.put, pairs)
    result = crk.fsc(first, second, radius=12, randomize_from=4, seed=5)
    curves = place.get(result.curves)
    assert curves.shape == (2, 3, 4, 21)
    assert_close(curves[1, 2, crk.Curve.UNMASKED], correlation(*pairs[:, 1, 2]))
    assert result.verdict(1, 2).randomized_from == 4
    alone = crk.fsc(first[1, 2], second[1, 2], radius=12, randomize_from=4, seed=5, first_image=5)
    assert np.array_equal(place.get(alone.curves), curves[1, 2])
    other = place.get(crk.fsc(first, second, radius=12, randomize_from=4, seed=6).curves)
    assert np.array_equal(other[:, :, :2], curves[:, :, :2])
    assert np.abs(other[:, :, 2] - curves[:, :, 2]).max() > 0.1
    with pytest.raises(ValueError, match="one pair"):
        result.verdict()


def test_each_verdict():
    first, second = halves(CUBE)

    def verdict(*arrays, **how):
        return crk.fsc(*arrays, volume=True, **how).verdict()

    assert verdict(first, second, radius=9).mask == "fine"
    assert verdict(first, second).mask == "absent"
    assert verdict(first, second, 1 - sphere(CUBE, 10, 3)).mask == "harmful"
    assert verdict(first, first, radius=9).mask == "untested"
    assert verdict(first, -second).resolution(1) == math.inf
    curves = np.float32([[1, 0.5, 0, 0], [1, 1, 1, 0], [1, 0.2, 0.2, 0], [1, 1, 1, 0]])
    assert crk.Plan((6, 6), [crk.FSC(2)]).judge(curves) == (2, 1, 1, "too_tight", 6)


def test_a_plan_writes_the_curves_as_its_output(place):
    first, second = halves(CUBE)
    mask = sphere(CUBE, 9, 4)
    step = pickle.loads(pickle.dumps(crk.FSC(weights=mask)))
    with crk.Plan(CUBE, [step], volume=True, backend=place.backend) as plan:
        out = place.put(np.full(plan.output_shape, np.nan, np.float32))
        assert plan.run(place.put(first), out, partners=place.put(second)) is out
        assert plan.judge(out).mask == "fine"
        assert sum(plan.coverage()) == 32 * 32 * 17
    assert_close(place.get(out)[crk.Curve.MASKED], correlation(first * mask, second * mask))


def test_a_mask_may_be_outside_its_range_by_rounding():
    first, second = halves((32, 32))
    mask = np.float32(distances((32, 32)) < 9)
    rounded = crk.fsc(first, second, mask * (1 + 1e-6) - 5e-7)
    assert np.array_equal(rounded.curves, crk.fsc(first, second, mask).curves)
    with pytest.raises(crk.ArgumentError, match="must lie in"):
        crk.fsc(first, second, mask * 1.001)


def test_a_nan_spoils_only_its_pair(place):
    first, second = np.stack([halves((24, 24), seed) for seed in range(2)], 1)
    second[0, 3, 4] = np.nan
    with pytest.raises(crk.NonFiniteError, match="image 0 ") as caught:
        crk.fsc(place.put(first), place.put(second), radius=8)
    assert_close(place.get(caught.value.output.unmasked)[1], correlation(first[1], second[1]))


def test_a_wrong_fsc_is_refused(stack):
    with pytest.raises(ValueError, match="partners has shape"):
        crk.fsc(stack, stack[1:])
    with pytest.raises(ValueError, match="the mask has shape"):
        crk.fsc(stack, stack, np.ones((8, 8)))
    with pytest.raises(ValueError, match="only one"):
        crk.fsc(stack, stack, np.ones((32, 32)), radius=4)
    for mask in 10, "auto":
        with pytest.raises(ValueError, match="give an array"):
            crk.fsc(stack, stack, mask)
    with pytest.raises(ValueError, match="give a radius too"):
        crk.fsc(stack, stack, np.ones((32, 32)), center=(1, 2))
    with pytest.raises(ValueError, match="tests a mask"):
        crk.fsc(stack, stack, randomize_from=4)
    with pytest.raises(ValueError, match="one radius for all"):
        crk.fsc(stack, stack, radius=[4] * 5)
    with pytest.raises(crk.ArgumentError, match="randomize_from"):
        crk.fsc(stack, stack, radius=4, randomize_from=17)
    with pytest.raises(ValueError, match="needs partners="):
        crk.process(stack, [crk.FSC()])
    with pytest.raises(crk.ArgumentError, match="plan of its own"):
        crk.Plan((32, 32), [crk.Invert(), crk.FSC()])
    with pytest.raises(ValueError, match="give it an FSC"):
        crk.Plan((32, 32), [crk.Invert()]).judge(stack[0])


def molecule(seed=0):
    """A ball and a small one beside it, in noise."""
    balls = sphere(CUBE, 5, 2) + (distances(CUBE, (11, 11, 11)) < 2)
    return np.float32(balls + np.random.default_rng(seed).normal(0, 0.05, CUBE))


def test_the_automatic_mask_follows_the_rule(place):
    density = place.put(molecule())
    smooth = crk.lowpass(density, 15, 2, volume=True)
    values = np.sort(np.float64(place.get(smooth)), axis=None)
    low, median, top = (values[int(t * (values.size - 1))] for t in (0.16, 0.5, 0.9999))
    p = top - median
    threshold = float(np.float32(median + min(max(4 * (median - low), 0.2 * p), 0.5 * p)))
    settings = crk.choose_mask(density, 2, volume=True)
    assert settings == (15, threshold, 2.5, 6)

    def mask(*arguments, **keywords):
        return place.get(crk.make_mask(*arguments, volume=True, **keywords))

    expected = mask(smooth, threshold, 2.5, 6)
    assert expected[16, 16, 16] == 1 and expected[0, 0, 0] == 0
    assert np.array_equal(mask(density, "auto", pixel_size=2), expected)
    assert np.array_equal(mask(density, **settings._asdict(), pixel_size=2), expected)
    assert np.array_equal(mask(density, "auto", 0, 0, pixel_size=2), place.get(smooth) >= threshold)


def test_each_map_has_its_own_threshold_and_pieces(place):
    maps = place.put(np.stack([molecule(), 64 * molecule()]))
    both = place.get(crk.make_mask(maps, "auto", pixel_size=5, volume=True))
    assert np.array_equal(both[0], both[1]) and both[0, 27, 27, 27] == 1
    assert crk.make_mask(maps, "auto", pixel_size=5, min_piece=0.5, volume=True, out=maps) is maps
    large = place.get(maps)
    assert np.all(large[:, 16, 16, 16] == 1) and np.all(large[:, 27, 27, 27] == 0)
    kept = crk.make_mask(place.put(molecule()), 0.6, min_piece=1, volume=True)
    assert np.array_equal(place.get(kept), (molecule() >= 0.6) & (distances(CUBE) < 8))


def test_doubtful_maps(stack):
    with pytest.warns(crk.ImageWarning, match="no clear solvent"):
        crk.make_mask(stack, "auto", pixel_size=2)
    with pytest.warns(crk.ImageWarning, match="seems to be negative"):
        crk.make_mask(-molecule(), "auto", pixel_size=2, volume=True)
    with pytest.raises(crk.ArgumentError, match="flat"):
        crk.make_mask(0 * stack, "auto", pixel_size=2)
    with pytest.raises(ValueError, match="needs pixel_size"):
        crk.make_mask(stack, "auto")
    with pytest.raises(ValueError, match="a number or 'auto'"):
        crk.make_mask(stack, "best", pixel_size=2)
    with pytest.raises(ValueError, match="choose_mask"):
        crk.process(stack, [crk.MakeMask("auto")])
    with pytest.raises(ValueError, match="give one"):
        crk.choose_mask(stack, 2)
    stack[1, 2, 3] = np.nan
    for how in {"threshold": "auto", "pixel_size": 2}, {"threshold": 3, "min_piece": 1}:
        with pytest.raises(crk.NonFiniteError):
            crk.make_mask(stack, **how)


def test_the_amplitude_spectrum(place):
    density = molecule()
    amplitudes = np.abs(np.fft.rfftn(np.float64(density), norm="forward"))
    expected = shell_sums(amplitudes, 32) / shell_sums(np.ones_like(amplitudes), 32)
    assert_close(place.get(crk.amplitude_spectrum(place.put(density), volume=True)), expected)


def test_the_linear_edge_gives_cryodrgns_window(place, stack):
    weight = np.clip((2 * distances((32, 32)) / 32 - 0.85) / 0.14, 0, 1)
    images, window = (
        place.put(stack),
        {"radius": 0.425 * 32, "edge": 0.07 * 32, "profile": "linear"},
    )
    assert_close(place.get(crk.soft_mask(images, fill=0, **window)), blend(stack, weight, 0))
    assert_close(place.get(crk.background(images, **window)), blend(stack, weight)[:, 0, 0])
    masked = place.get(crk.fsc(images[0], images[1], **window).masked)
    assert_close(masked, correlation(*stack[:2] * (1 - weight)))
    with pytest.raises(ValueError, match="'cosine' or 'linear'"):
        crk.soft_mask(images, 10, profile="gaussian")
