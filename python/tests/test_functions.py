"""Each function, on every kind of array, against formulas or worked examples."""

import numpy as np
import pytest
from formulas import assert_close, blend, distances, edge_function, masked, worked_example

import cryokern as crk


def test_soft_mask_returns_a_new_array_of_the_same_kind(place, stack):
    images = place.put(stack)
    output = crk.soft_mask(images, 10, 3)
    assert type(output) is type(images)
    assert_close(place.get(output), masked(stack, 10, 3))
    assert np.array_equal(place.get(images), stack)


def test_in_place_on_a_slice_touches_just_that_slice(place):
    pixels = np.stack([worked_example(31, 33)] * 3)
    images = place.put(pixels)
    middle = images[1:2]
    assert crk.soft_mask(middle, 10, 3, out=middle) is middle
    assert_close(place.get(images)[1], masked(pixels[1], 10, 3))
    assert np.array_equal(place.get(images)[::2], pixels[::2])


@pytest.mark.parametrize(
    ("shape", "coverage", "value"),
    [((31, 33), (317, 200, 506), 10.121159), ((32, 32, 32), (4169, 4924, 23675), 9.922532)],
)
def test_background_and_coverage(place, shape, coverage, value):
    report = crk.Report()
    image = place.put(worked_example(*shape))
    values = crk.background(image, 10, 3, volume=len(shape) == 3, report=report)
    assert_close(place.get(values), value)
    assert_close(report[0]["mean"], value)
    assert report.coverage() == coverage


def test_leading_axes_count_images(place, stack):
    channels = np.stack([stack, stack + 1])
    report = crk.Report()
    assert_close(
        place.get(crk.soft_mask(place.put(channels), 9, report=report)), masked(channels, 9, 5)
    )
    assert_close(report[0]["mean"], masked(channels, 9, 5)[..., 0, 0])


def test_an_empty_stack_gives_an_empty_stack(place, stack):
    assert tuple(crk.resize(place.put(stack[:0]), 16).shape) == (0, 16, 16)


def test_an_oblong_image_is_resized_by_its_longest_side(place):
    def wave(ny, nx):
        y, x = np.mgrid[:ny, :nx]
        return np.cos(2 * np.pi * (3 * x / nx + 2 * y / ny)).astype(np.float32)

    assert_close(place.get(crk.resize(place.put(wave(40, 30)), 20)), wave(20, 15))
    with pytest.raises(crk.ArgumentError, match="16 or 20"):
        crk.resize(place.put(wave(40, 30)), 18)


def test_fills(place, stack):
    images, values, others = place.put(stack), np.arange(5, dtype=np.float32), stack[::-1].copy()
    for fill, expected in [
        (np.float32(-2), -2),
        (place.put(values), values[:, None, None]),
        (place.put(others), others),
    ]:
        output = crk.soft_mask(images, 10, fill=fill)
        assert_close(place.get(output), masked(stack, 10, 5, expected))


def test_noise_follows_the_seed_and_the_image_number(place, stack):
    def noisy(images, **options):
        return place.get(crk.soft_mask(place.put(images), 8, fill="noise", **options))

    whole = noisy(stack, seed=2**63 + 7)
    assert np.array_equal(noisy(stack[2:], seed=2**63 + 7, first_image=2), whole[2:])
    assert not np.array_equal(noisy(stack, seed=7), whole)


def test_centres_and_radii_per_image(place, stack):
    radii, centers = [6, 7, 8.5, 9, 10], [(x, -0.5 * x) for x in range(5)]
    output = place.get(crk.soft_mask(place.put(stack), radii, center=centers))
    for image, result, radius, center in zip(stack, output, radii, centers, strict=True):
        assert_close(result, masked(image, radius, 5, center=center))


def test_one_centre_in_a_volume(place):
    volume = worked_example(12, 16, 20)
    output = crk.soft_mask(place.put(volume), 4, 2, center=[3, -2, 1], volume=True)
    weight = edge_function(distances(volume.shape, (3, -2, 1)), 4, 2)
    assert_close(place.get(output), blend(volume, weight))


@pytest.mark.parametrize("psi", [30, [30, 30]])
def test_helical_angles(place, psi):
    volumes = place.put(np.stack([worked_example(32, 32, 32)] * 2))
    values = crk.background(volumes, 12, 3, tube_radius=5, psi=psi, tilt=70, volume=True)
    assert_close(place.get(values), [9.954191] * 2)


@pytest.mark.parametrize("invert", [False, True])
def test_apply_mask(place, stack, invert):
    weights = np.random.default_rng(2).random((32, 32)).T
    output = crk.apply_mask(place.put(stack), weights, invert=invert)
    assert_close(place.get(output), blend(stack, weights if invert else 1 - weights))


def test_statistics_and_normalize(place):
    image = place.put(worked_example(31, 33))
    found = crk.statistics(image, 10)
    expected = {"outside": 706, "mean": 10.083924, "deviation": 5.787195, "residual": 4.913238}
    for name, value in {**expected, "ramp_x": 0.253493, "ramp_y": -0.125163}.items():
        assert_close(found[name], value)
    assert_close(place.get(crk.normalize(image, 10))[0, 0], -1.609016)
    assert_close(place.get(crk.normalize(image, 10, ramp=False))[0, 0], -1.742454)


def test_particle_statistics(place, stack):
    images, report = place.put(stack), crk.Report()
    assert crk.process(images, [crk.ParticleStatistics(10)], report=report) is images
    particles = stack[:, distances((32, 32)) <= 10]
    assert_close(report[0]["mean"], particles.mean(1))
    assert_close(report[0]["deviation"], particles.std(1))
    assert np.array_equal(report[0]["minimum"], stack.min((1, 2)))
    assert np.array_equal(report[0]["maximum"], stack.max((1, 2)))


@pytest.mark.parametrize(("option", "count"), [("white_dust", 1), ("black_dust", 2)])
def test_dust(place, stack, option, count):
    stack[:, 16, 14:17] = (100, -100, -100)
    report = crk.Report()
    crk.normalize(place.put(stack), 10, report=report, **{option: 8})
    assert report[0]["dust"].tolist() == [count] * 5


@pytest.mark.parametrize(
    ("function", "settings", "pixel"),
    [
        (crk.lowpass, {"resolution": 8, "pixel_size": 2}, 8.945890),
        (crk.lowpass, {"resolution": np.float32(8), "pixel_size": np.array(2, "f4")}, 8.945890),
        (crk.lowpass, {"shell": 8}, 8.945890),
        (crk.highpass, {"resolution": 4, "pixel_size": 1}, -2.070890),
        (crk.bfactor, {"b": 200, "pixel_size": 2}, 9.065246),
        (crk.resize, {"size": 16}, 10.854815),
    ],
)
def test_fourier_steps(place, function, settings, pixel):
    output = function(place.put(worked_example(32, 32)), **settings)
    assert_close(place.get(output)[3, 5], pixel)


def test_window_takes_sides_in_array_order(place, stack):
    assert np.array_equal(place.get(crk.window(place.put(stack), [8, 20])), stack[:, 12:20, 6:26])


def test_a_window_may_lie_off_the_centre(place, stack):
    moved = crk.process(place.put(stack), [crk.Window(8, center=(3, -5))])
    assert np.array_equal(place.get(moved), stack[:, 7:15, 15:23])


def test_a_cutoff_is_the_tools_and_relions():
    """32.5 shells in doubles, but RELION reads 1.3 as a float32. The limit is the last shell."""
    image = worked_example(200, 200)
    assert np.array_equal(crk.lowpass(image, 8, 1.3), crk.lowpass(image, shell=32))
    assert np.array_equal(crk.lowpass(image, 2.59, 1.3), crk.lowpass(image, shell=100))
    with pytest.raises(ValueError, match="Nyquist"):
        crk.lowpass(image, 2.58, 1.3)


def test_make_mask(place):
    volume = np.zeros((32, 32, 32), np.float32)
    volume[16, 16, 16] = 1
    mask = place.get(crk.make_mask(place.put(volume), 0.5, extend=3, edge=6, volume=True))
    assert_close(mask.sum(dtype=np.float64), 794.091611)
    inverse = crk.make_mask(place.put(volume), 0.5, 3, 6, invert=True, volume=True)
    assert_close(place.get(inverse), 1 - mask)


def test_process_equals_its_steps_one_by_one(place, stack):
    steps = [crk.Resize(24), crk.Lowpass(8, 2), crk.Normalize(8), crk.Invert(), crk.Mask(8, 2)]
    options = {"backend": "reference"}
    filtered = crk.lowpass(crk.resize(stack, 24, **options), shell=6, **options)
    expected = masked(-crk.normalize(filtered, 8, **options), 8, 2)
    assert_close(place.get(crk.process(place.put(stack), steps)), expected)


def test_plans_are_kept_but_only_a_few(stack):
    crk.clear_cache()
    crk.soft_mask(stack, 10)
    (first,) = crk._call._plans.idle.values()
    crk.soft_mask(stack[:2], 10)
    assert list(crk._call._plans.idle.values()) == [first]
    for radius in range(1, 20):
        assert_close(crk.soft_mask(stack, radius), masked(stack, radius, 5))
    assert len(crk._call._plans.idle) == 8
